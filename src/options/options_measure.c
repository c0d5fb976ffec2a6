#include "measure/benchmark.h"
#include "options/setting.h"

/* Adds to those given before. */
static hone_status add_batch_sizes(const hn_setting *s)
{
    hn_batch_sizes *field = s->field;
    HN_VEC(int64_t) sizes = {0};
    for (size_t i = 0; i < field->count; i++)
        HN_PUSH(s->arena, sizes, field->items[i]);
    for (const char *at = s->value;; at++) {
        int64_t size;
        at = hn_read_digits(at + strspn(at, " "), &size);
        if (!at || (*at && *at != ',') || size < 1 || size > s->option->most)
            return hn_refuse_setting(s, "sizes from 1 to 1000000 between commas, as in 1,4,8");
        bool known = false;
        for (size_t i = 0; i < sizes.count; i++)
            known |= sizes.items[i] == size;
        if (!known)
            HN_PUSH(s->arena, sizes, size);
        if (!*at)
            break;
    }
    *field = (hn_batch_sizes){sizes.items, sizes.count};
    return HONE_OK;
}

const hn_option hn_measure_options[] = {
    {"warmup", hn_set_integer, HN_FIELD(warmup), 0, 1000000},
    {"iterations", hn_set_integer, HN_FIELD(iterations), 1, HN_MOST_ITERATIONS},
    {"duration", hn_set_seconds, HN_FIELD(measure.duration)},
    {"loads", hn_set_integer, HN_FIELD(measure.loads), 1, HN_MOST_LOADS},
    {"batch-size", add_batch_sizes, HN_FIELD(measure.batch_sizes), 1, 1000000},
    {"levels", hn_set_switch, HN_FIELD(measure.levels)},
    {"save-levels", hn_set_string, HN_FIELD(measure.save_levels)},
    {"op-tracing", hn_set_switch, HN_FIELD(measure.op_tracing)},
    {"top-k", hn_set_integer, HN_FIELD(measure.top_k), 1, 1000000},
    {"trace", hn_set_string, HN_FIELD(measure.trace)},
    {"monitor", hn_set_switch, HN_FIELD(measure.monitor)},
    {0},
};
