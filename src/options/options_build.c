#include "options/setting.h"

static hone_status set_goal(const hn_setting *s)
{
    static const char *const goals[] = {"latency", "size"};
    int index;
    HN_TRY(hn_choose_word(s, goals, HN_COUNT(goals), &index));
    s->options->build.for_size = index == 1;
    return HONE_OK;
}

const hn_option hn_build_options[] = {
    {"no-optimize", hn_set_switch, HN_FIELD(no_optimize)},
    {"no-quant", hn_set_switch, HN_FIELD(no_quant)},
    {"goal", .set = set_goal},
    {"no-compile", hn_set_switch, HN_FIELD(build.no_compile)},
    {"rebuild", hn_set_switch, HN_FIELD(build.rebuild)},
    {"trust-config", hn_set_switch, HN_FIELD(build.trust_config)},
    {"time-limit", hn_set_integer, HN_FIELD(build.time_limit), 1, 1000000},
    {"max-optim-iterations", hn_set_integer, HN_FIELD(build.max_optim_iterations), 1, 100},
    {0},
};
