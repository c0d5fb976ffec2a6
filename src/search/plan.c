#include "search/plan.h"

const char *hn_precision_words(hn_precision precision)
{
    return precision == HN_PRECISION_FP32      ? "float"
           : precision == HN_PRECISION_DYNAMIC ? "dynamic int8"
           : precision == HN_PRECISION_INT8    ? "static int8"
                                               : hn_precision_names[precision];
}

const char *hn_plan_name(hn_arena *arena, const hn_plan *plan)
{
    if (plan->untouched && plan->precision == HN_PRECISION_FP32)
        return "the input";
    hn_text name = {.arena = arena};
    hn_text_printf(&name, "%s%s", hn_precision_words(plan->precision),
                   plan->standard_operators ? ", standard operators" : "");
    for (int i = 0; i < HN_CAP_COUNT; i++) {
        if (plan->flipped[i])
            hn_text_printf(&name, ", %s%s", hn_capabilities[i].use == HN_BY_LEVEL ? "no " : "",
                           hn_capabilities[i].name);
    }
    hn_text_printf(&name, "%s%s%s", plan->range == HN_FULL_RANGE ? ", full range" : "",
                   plan->percentile ? ", percentile" : "",
                   plan->unequalized ? ", no equalization" : "");
    hn_text_printf(&name, "%s%s", plan->no_float_channels ? ", no float channels" : "",
                   plan->scale == HN_SCALE_FIXED    ? ", fixed scales"
                   : plan->scale == HN_SCALE_TENSOR ? ", one scale for each tensor"
                                                    : "");
    if (plan->kernel_run && plan->precision == HN_PRECISION_FP32)
        hn_text_printf(&name, ", kernels");
    else if (plan->kernel_run)
        hn_text_printf(&name, ", kernels with runs of %d", plan->kernel_run);
    if (plan->wide.count)
        hn_text_printf(&name, ", %zu wide layer%s", plan->wide.count,
                       plan->wide.count == 1 ? "" : "s");
    if (plan->block_size)
        hn_text_printf(&name, ", blocks of %d", plan->block_size);
    if (plan->kept.count)
        hn_text_printf(&name, ", %zu layer%s in float", plan->kept.count,
                       plan->kept.count == 1 ? "" : "s");
    return hn_text_string(&name);
}

hn_plan hn_plan_keeping(hn_arena *arena, hn_plan plan, hn_strings layers, bool widens)
{
    hn_strings all = {0}, *kept = widens ? &plan.wide : &plan.kept;
    for (size_t i = 0; i < kept->count; i++)
        HN_PUSH(arena, all, kept->items[i]);
    for (size_t i = 0; i < layers.count; i++)
        HN_PUSH(arena, all, hn_strdup(arena, layers.items[i]));
    *kept = all;
    return plan;
}

bool hn_plans_optimize_alike(const hn_plan *a, const hn_plan *b)
{
    return a->untouched == b->untouched && a->standard_operators == b->standard_operators &&
           memcmp(a->flipped, b->flipped, sizeof a->flipped) == 0;
}
