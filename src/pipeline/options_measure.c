#include "pipeline/setting.h"

const hn_option hn_measure_options[] = {
    {"warmup", hn_set_integer, HN_FIELD(warmup), 0, 1000000},
    {"iterations", hn_set_integer, HN_FIELD(iterations), 1, 10000000},
    {"op-tracing", hn_set_switch, HN_FIELD(measure.op_tracing)},
    {0},
};
