/* Equalization of a residual stream: the values that Add, Relu and MaxPool join between Convs. They
 * can take gains only all together. Every Conv that writes to the stream is divided by the gains,
 * and every Conv that reads from it is multiplied by them. */
#include <math.h>

#include "quant/algorithms/equalize_gains.h"
#include "quant/algorithms/smoothing.h"
#include "quant/algorithms/static_plan.h"
#include "quant/values.h"

/* The share of the noise that the gains must get below. */
#define WORTH_IT 0.8

typedef struct stream {
    hn_values values;
    hn_layer_list sources, readers;
    bool closed; /* nothing else makes or reads its values */
    bool wide;   /* all its nodes are */
} stream;

typedef HN_VEC(stream) streams;

typedef struct finder {
    const hn_static_plan *plan;
    bool *taken; /* by step */
    stream found;
} finder;

static hn_plan_step *chosen_step(const hn_static_plan *plan, const hn_node *node)
{
    hn_plan_step *step =
        node && hn_output(node, 0) ? hn_plan_of(plan, node->outputs[0])->step : NULL;
    return step && step->chosen ? step : NULL;
}

static bool passes_gains(const hn_plan_step *step)
{
    return step && HN_IS_ONE_OF(step->node, HN_OP_Add, HN_OP_Relu, HN_OP_MaxPool);
}

static void add_layer(finder *f, const hn_plan_step *step, hn_layer_list *list)
{
    if (!step || step->node->op != HN_OP_Conv || !hn_may_take_gains(f->plan, step->layer)) {
        f->found.closed = false;
        return;
    }
    f->found.wide &= step->wide;
    HN_PUSH(f->plan->arena, *list, step->layer);
}

static void add_value(finder *f, hn_value *value)
{
    for (size_t i = 0; i < f->found.values.count; i++)
        if (f->found.values.items[i] == value)
            return;
    HN_PUSH(f->plan->arena, f->found.values, value);
}

static void add_joint(finder *f, const hn_plan_step *step)
{
    f->taken[step - f->plan->steps] = true;
    f->found.wide &= step->wide;
    add_value(f, step->node->outputs[0]);
    for (int i = 0; i < step->node->input_count; i++)
        add_value(f, hn_input(step->node, i));
}

static void follow(finder *f, const hn_value *value)
{
    const hn_plan_step *maker = chosen_step(f->plan, value->producer);
    if (passes_gains(maker))
        add_joint(f, maker);
    else
        add_layer(f, maker, &f->found.sources);
    HN_EACH_USE (use, value) {
        const hn_plan_step *reader = chosen_step(f->plan, use->node);
        if (passes_gains(reader))
            add_joint(f, reader);
        else if (hn_reads_data(use))
            add_layer(f, reader && use == use->node->inputs ? reader : NULL, &f->found.readers);
    }
}

/* Otherwise an Add would broadcast one channel onto others. */
static bool has_one_layout(const stream *s)
{
    const hn_weight *first = s->sources.items[0]->weight;
    for (size_t i = 1; i < s->sources.count; i++) {
        const hn_weight *w = s->sources.items[i]->weight;
        if (w->tensor->rank != first->tensor->rank ||
            hn_weight_outputs(w) != hn_weight_outputs(first))
            return false;
    }
    return true;
}

/* With one scale for a whole weight, the gains would coarsen every source. */
static streams find_streams(const hn_static_plan *plan)
{
    streams all = {0};
    finder f = {plan, .taken = HN_ARRAY(plan->arena, bool, plan->step_count)};
    for (size_t i = 0; plan->recipe->per_channel && i < plan->step_count; i++) {
        const hn_plan_step *step = &plan->steps[i];
        if (!step->chosen || step->node->op != HN_OP_Add || f.taken[i])
            continue;
        f.found = (stream){.closed = true, .wide = true};
        add_joint(&f, step);
        for (size_t k = 0; k < f.found.values.count; k++)
            follow(&f, f.found.values.items[k]);
        if (f.found.closed && f.found.readers.count > 0 && has_one_layout(&f.found))
            HN_PUSH(plan->arena, all, f.found);
    }
    return all;
}

/* Within a stream, a value that takes its range from another has that one's channels too. */
static const char *observed_name(const hn_static_plan *plan, const hn_value *value)
{
    const hn_value *clamped = hn_plan_of(plan, value)->clamped;
    return (clamped ? clamped : value)->name;
}

void hn_add_stream_watches(const hn_static_plan *plan, hn_watches *watches)
{
    streams all = find_streams(plan);
    for (size_t i = 0; i < all.count; i++)
        for (size_t k = 0; k < all.items[i].values.count; k++)
            HN_PUSH(plan->arena, *watches,
                    (hn_watch){observed_name(plan, all.items[i].values.items[k]), .channels = true,
                               .axis = 1, .optional = true});
}

/* What each channel of a value needs of its grid. */
typedef struct extent {
    float *lows, *highs;
} extent;

static extent *extent_of(const stream *s, extent *extents, const hn_value *value)
{
    size_t i = 0;
    while (s->values.items[i] != value)
        i++;
    return &extents[i];
}

/* One for each value, or NULL if the statistics lack any. */
static extent *observed_extents(const hn_static_plan *plan, const stream *s, size_t count)
{
    extent *extents = HN_ARRAY(plan->arena, extent, s->values.count);
    for (size_t i = 0; i < s->values.count; i++) {
        const hn_value *value = s->values.items[i];
        const hn_channels *channels = hn_observed_channels(
            hn_calibration_find(plan->calibration, observed_name(plan, value)), 1);
        if (!channels || channels->count != count)
            return NULL;
        hn_range whole = hn_whole_range(plan, value);
        extent e = {HN_ARRAY(plan->arena, float, count), HN_ARRAY(plan->arena, float, count)};
        for (size_t k = 0; k < count; k++) {
            e.lows[k] = fminf(fmaxf(channels->lows[k], whole.low), whole.high);
            e.highs[k] = fminf(fmaxf(channels->highs[k], whole.low), whole.high);
        }
        extents[i] = e;
    }
    return extents;
}

/* A Relu gives 0 for whatever is lower than the addend is high. */
static void raise_lows(const stream *s, extent *extents, size_t count)
{
    for (size_t i = 0; i < s->values.count; i++) {
        const hn_value *addend = hn_addend_before_relu(s->values.items[i]);
        const float *highs = addend ? extent_of(s, extents, addend)->highs : NULL;
        for (size_t k = 0; highs && k < count; k++)
            extents[i].lows[k] = fmaxf(extents[i].lows[k], -highs[k]);
    }
}

/* The gains are chosen as for one activation. It has the moments that the readers see, and each of
 * its channels is as wide as that channel is in any value. */
static hn_balance find_balance(const hn_static_plan *plan, const stream *s, const extent *extents,
                               size_t count)
{
    hn_channels merged = {.axis = 1};
    for (size_t i = 0; i < s->readers.count; i++) {
        const hn_channels *channels = s->readers.items[i]->channels;
        if (!channels || channels->count != count)
            return (hn_balance){0};
        hn_channels_merge(plan->arena, &merged, channels);
    }
    hn_range range = {0, 0};
    for (size_t k = 0; k < merged.count; k++) {
        for (size_t i = 0; i < s->values.count; i++) {
            merged.lows[k] = fminf(merged.lows[k], extents[i].lows[k]);
            merged.highs[k] = fmaxf(merged.highs[k], extents[i].highs[k]);
        }
        range = (hn_range){fminf(range.low, merged.lows[k]), fmaxf(range.high, merged.highs[k])};
    }
    hn_activation seen = {s->readers, &merged, NULL, range, plan->calibration->samples};
    return hn_find_balance(plan->arena, &seen, s->wide ? plan->wide_recipe : plan->recipe, false);
}

static void apply(const hn_static_plan *plan, const stream *s, const extent *extents, size_t count,
                  hn_balance balance)
{
    hn_set_smoothing(plan->arena, s->readers, balance.gains, NULL, (hn_smoothing){0});
    for (size_t i = 0; i < s->sources.count; i++)
        hn_rescale_filters(plan->arena, s->sources.items[i], balance.gains, NULL);
    for (size_t i = 0; i < s->values.count; i++) {
        hn_range range = {0, 0};
        for (size_t k = 0; k < count; k++) {
            float factor = balance.margin / balance.gains[k];
            range.low = fminf(range.low, extents[i].lows[k] * factor);
            range.high = fmaxf(range.high, extents[i].highs[k] * factor);
        }
        hn_plan_of(plan, s->values.items[i])->equalized = true;
        hn_plan_of(plan, s->values.items[i])->range = range;
    }
}

static void equalize(const hn_static_plan *plan, const stream *s)
{
    size_t count = hn_weight_outputs(s->sources.items[0]->weight);
    extent *extents = observed_extents(plan, s, count);
    if (!extents)
        return;
    raise_lows(s, extents, count);
    hn_balance balance = find_balance(plan, s, extents, count);
    if (balance.gains && balance.noise < WORTH_IT)
        apply(plan, s, extents, count, balance);
}

void hn_equalize_streams(const hn_static_plan *plan)
{
    streams all = find_streams(plan);
    for (size_t i = 0; i < all.count; i++)
        equalize(plan, &all.items[i]);
}
