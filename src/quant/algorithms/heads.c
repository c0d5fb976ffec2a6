/* A head is a layer that gives an output, or that no other layer follows, and its tail is the nodes
 * from there to the outputs. Their channels may be unlike quantities, such as pixels and scores, or
 * vary little about a large offset. One grid for all of them would round some to constants. */
#include <math.h>

#include "quant/algorithms/static_plan.h"
#include "quant/values.h"

/* The share of all multiplications that may run in float for the sake of exact results. */
#define LIGHT_SHARE (1.0 / 32)

/* In steps of the grid, a deviation below which a channel gets a scale of its own. Many channels
 * are mostly classes, and one that no sample showed needs all of the common range. */
#define LEAST_DEVIATION 4.0
#define LEAST_DEVIATION_OF_MANY 1.5
enum { MANY_CHANNELS = 32 };

/* In deviations, how far such a channel's range reaches to either side. */
#define REACH 16.0

/* A logit needs no finer step, however little it varies. */
#define FINE_FOR_LOGITS 0.25

enum {
    FEWEST_ELEMENTS = 8, /* from which to tell a channel's deviation */
    FEWEST_STEPS = 32    /* that a node of the tail must leave to each of its operands */
};

static hn_plan_step *step_of(const hn_static_plan *plan, const hn_node *node)
{
    return hn_output(node, 0) ? hn_plan_of(plan, node->outputs[0])->step : NULL;
}

/* Finding them */

static bool may_be_in_tail(const hn_plan_step *step)
{
    const hn_node *node = step->node;
    /* With other readers beside it, a mean is the start of a normalization. */
    if (node->op == HN_OP_ReduceMean)
        return hn_count_data_uses(hn_input(node, 0)) == 1;
    return step->role.kind != HN_ROLE_LAYER && !node->subgraphs && !hn_quantizes(node) &&
           !*hn_domain_canonical(node->domain) &&
           !HN_IS_ONE_OF(node, HN_OP_BatchNormalization, HN_OP_Einsum, HN_OP_GRU,
                         HN_OP_GroupNormalization, HN_OP_LSTM, HN_OP_RNN);
}

static bool makes_final_values(const hn_static_plan *plan, const hn_node *node);

/* The steps after its producer must be marked. */
static bool is_final(const hn_static_plan *plan, const hn_value *value)
{
    const hn_node *owner = value->graph->owner;
    HN_EACH_USE (use, value) {
        const hn_plan_step *reader = use->node ? step_of(plan, use->node) : NULL;
        bool ends = use->node
                        ? reader && reader->ends
                        : !owner || (owner->op == HN_OP_If && makes_final_values(plan, owner));
        if (!ends && hn_reads_data(use))
            return false;
    }
    return true;
}

static bool makes_final_values(const hn_static_plan *plan, const hn_node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && !is_final(plan, node->outputs[i]))
            return false;
    return true;
}

static bool multiplies_by_weights(const hn_node *node)
{
    hn_layer_kind kind = hn_layer_kind_of(node->op);
    const hn_tensor *weight = kind == HN_LAYER_CONVOLUTION || kind == HN_LAYER_PRODUCT
                                  ? hn_constant(hn_stored_weight(node))
                                  : NULL;
    return weight && hn_output(node, 0) && weight->dtype == HN_FLOAT && weight->count > 0 &&
           weight->rank >= 2 && (kind == HN_LAYER_CONVOLUTION || weight->rank == 2);
}

/* The value of which each element meets one slice of the weight, or the one that stands for it. */
static const char *counted_value(const hn_static_plan *plan, const hn_node *node)
{
    const hn_value *value = node->op == HN_OP_Conv ? node->outputs[0] : hn_input(node, 0);
    const hn_value *clamped = hn_plan_of(plan, value)->clamped;
    return (clamped ? clamped : value)->name;
}

/* Roughly, over all samples. */
static double multiplications(const hn_static_plan *plan, const hn_node *node)
{
    const hn_observed *observed = hn_calibration_find(plan->calibration, counted_value(plan, node));
    const hn_value *stored = hn_stored_weight(node);
    const hn_tensor *weight = hn_constant(stored);
    bool by_rows = node->op == HN_OP_Gemm && hn_attr_int(node, "transB") != 0;
    int64_t slices = weight->dims[by_rows != (stored != hn_input(node, 1))];
    return observed ? (double)observed->extremes.elements * (double)weight->count / (double)slices
                    : 0;
}

void hn_find_heads(hn_static_plan *plan)
{
    for (size_t i = plan->step_count; i-- > 0;) {
        hn_plan_step *step = &plan->steps[i];
        bool last = makes_final_values(plan, step->node);
        step->ends = last && may_be_in_tail(step);
        if (multiplies_by_weights(step->node)) {
            step->is_head =
                last || (step->node->outputs[0]->output_count && !step->node->graph->owner);
            plan->spare_work += LIGHT_SHARE * multiplications(plan, step->node);
        }
    }
    for (hn_plan_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        bool follows = step->is_head;
        for (int i = 0; step->ends && i < step->node->input_count; i++)
            follows |=
                hn_input(step->node, i) && hn_plan_of(plan, hn_input(step->node, i))->in_tail;
        for (int i = 0; follows && i < step->node->output_count; i++)
            if (step->node->outputs[i])
                hn_plan_of(plan, step->node->outputs[i])->in_tail = true;
    }
}

/* The head */

static const hn_value *result_of(const hn_plan_step *step)
{
    return step->layer ? hn_layer_result(step->layer) : step->node->outputs[0];
}

static int result_axis(const hn_node *node)
{
    return hn_layer_kind_of(node->op) == HN_LAYER_CONVOLUTION ? 1 : -1;
}

static bool filters_share_a_scale(const hn_static_plan *plan, const hn_layer *layer)
{
    return !hn_scales_per_channel(plan->recipe, layer->node->op) || layer->weight->filter_axis < 0;
}

/* Whether its result or its weights may get one scale. On an NPU the next node would round the
 * result of a head that stays in float. */
static bool needs_channels(const hn_static_plan *plan, const hn_plan_step *step)
{
    if (!step->is_head || !step->chosen)
        return step->is_head && plan->placement == HN_PLACE_EVERYWHERE;
    return step->rounds_result || filters_share_a_scale(plan, step->layer);
}

void hn_add_head_watches(const hn_static_plan *plan, hn_watches *watches)
{
    for (const hn_plan_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        const hn_node *node = step->node;
        if (needs_channels(plan, step))
            HN_PUSH(plan->arena, *watches,
                    (hn_watch){result_of(step)->name, .channels = true, .axis = result_axis(node),
                               .optional = true});
        /* So that the same heads are light, whatever is excluded. */
        if (plan->placement == HN_PLACE_KERNELS && !step->chosen && multiplies_by_weights(node) &&
            !hn_constant(hn_input(node, 0)))
            HN_PUSH(plan->arena, *watches, (hn_watch){counted_value(plan, node), .optional = true});
    }
}

static const hn_channels *result_channels(const hn_static_plan *plan, const hn_plan_step *step)
{
    const hn_observed *observed = hn_calibration_find(plan->calibration, result_of(step)->name);
    const hn_channels *channels = hn_observed_channels(observed, result_axis(step->node));
    if (channels && step->layer && channels->count != hn_weight_outputs(step->layer->weight))
        return NULL;
    return channels;
}

static bool holds_logits(const hn_value *value, int steps)
{
    HN_EACH_USE (use, value) {
        const hn_node *node = use->node;
        if (!hn_reads_data(use) ||
            HN_IS_ONE_OF(node, HN_OP_Sigmoid, HN_OP_Softmax, HN_OP_LogSoftmax))
            continue;
        if (!node || steps == 0 ||
            (hn_role_of(node).kind != HN_ROLE_MOVE && node->op != HN_OP_Concat))
            return false;
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i] && !holds_logits(node->outputs[i], steps - 1))
                return false;
    }
    return true;
}

/* Whether some channel's mean lies far beyond what any channel varies by. */
static bool has_offset(const hn_channels *channels)
{
    double offset = 0, variance = 0;
    for (size_t i = 0; i < channels->count; i++) {
        double mean = hn_channel_mean(channels, i);
        offset = fmax(offset, fabs(mean));
        variance = fmax(variance, hn_channel_mean_square(channels, i) - mean * mean);
    }
    return offset > REACH * sqrt(variance);
}

/* Whether a channel that varies little loses nothing by it: it is a logit, or one of many that are
 * added to a larger signal. */
static bool has_one_unit(const hn_value *result, const hn_channels *channels, hn_grid grid)
{
    enum { MOST_STEPS = 6 };
    const hn_node *add = hn_sole_reader(result);
    if (add && add->op == HN_OP_Add && !hn_constant(hn_input(add, hn_input(add, 0) == result)))
        return channels->count > MANY_CHANNELS && !has_offset(channels);
    return grid.scale <= FINE_FOR_LOGITS && holds_logits(result, MOST_STEPS);
}

/* Maps each channel that the grid would drown onto all of it. Returns no gains if there is none. */
static hn_rescaling find_rescaling(hn_arena *arena, const hn_channels *channels, hn_grid grid,
                                   bool shifts)
{
    double low = (double)(hn_lowest_code(grid.dtype) - grid.zero_point) * grid.scale;
    double high = (double)(hn_highest_code(grid.dtype) - grid.zero_point) * grid.scale;
    double least = channels->count > MANY_CHANNELS ? LEAST_DEVIATION_OF_MANY : LEAST_DEVIATION;
    hn_rescaling found = {HN_ARRAY(arena, float, channels->count),
                          shifts ? HN_ARRAY(arena, float, channels->count) : NULL, grid};
    bool any = false;
    for (size_t i = 0; i < channels->count; i++) {
        double from = channels->lows[i], to = channels->highs[i],
               mean = hn_channel_mean(channels, i);
        double deviation = sqrt(fmax(hn_channel_mean_square(channels, i) - mean * mean, 0));
        found.gains[i] = 1;
        if (from == to || to < low || from > high || deviation >= least * grid.scale)
            continue;
        double middle = (from + to) / 2, reach = fmax(REACH * deviation, to - from);
        from = middle - reach;
        to = middle + reach;
        double gain = shifts ? (to - from) / (high - low)
                             : fmax(low < 0 ? from / low : 0, high > 0 ? to / high : 0);
        if (!(gain < 0.5 && gain > 0x1p-40))
            continue;
        found.gains[i] = (float)gain;
        if (shifts)
            found.shifts[i] = (float)(from - low * gain);
        any = true;
    }
    return any ? found : (hn_rescaling){0};
}

/* The CPU runs a Conv in float unless its result is rounded. For a light head that is worth it: the
 * result is finer, and may pass all that calibration saw, as a rare detection does. */
static void spare_light_head(hn_static_plan *plan, hn_plan_step *step)
{
    bool runs_in_float =
        !step->role.has_kernel && hn_streq(plan->recipe->provider, "CPUExecutionProvider");
    double work = runs_in_float ? 0 : multiplications(plan, step->node);
    if (work <= plan->spare_work) {
        plan->spare_work -= work;
        step->rounds_result = false;
    }
}

/* Returns whether no one grid suits the result. */
static bool plan_head(hn_static_plan *plan, hn_plan_step *step)
{
    if (step->chosen && step->rounds_result && plan->placement == HN_PLACE_KERNELS)
        spare_light_head(plan, step);
    if (!needs_channels(plan, step) ||
        (!step->chosen && !hn_calibration_find(plan->calibration, result_of(step)->name)))
        return false;
    const hn_channels *channels = result_channels(plan, step);
    if (!channels) { /* saved statistics may lack them */
        step->rounds_result = false;
        return true;
    }
    const hn_quant_recipe *recipe = hn_step_recipe(plan, step);
    /* Where only the weights share a scale, it is their steps that count. */
    hn_dtype dtype = step->rounds_result ? recipe->activation_type : recipe->weight_type;
    hn_grid grid = hn_grid_over(hn_whole_range(plan, result_of(step)), dtype, recipe->symmetric);
    if (channels->elements < FEWEST_ELEMENTS || has_one_unit(result_of(step), channels, grid))
        return false;
    hn_layer *layer = step->chosen ? step->layer : NULL;
    hn_rescaling rescaling =
        find_rescaling(plan->arena, channels, grid, !layer || layer->bias || layer->may_add_bias);
    if (!rescaling.gains)
        return false;
    if (layer && hn_may_take_gains(plan, layer) && !layer->keeps_addend) {
        step->rescaling = rescaling;
        hn_rescale_filters(plan->arena, layer, rescaling.gains, rescaling.shifts);
    } else if (layer && filters_share_a_scale(plan, layer)) {
        step->reason = HN_UNLIKE;
    } else {
        step->rounds_result = false;
    }
    return true;
}

/* The tail */

/* The largest magnitude over the smallest that is not 0. */
static double contrast_of(const hn_tensor *tensor)
{
    double least = INFINITY, most = 0;
    for (size_t i = 0; i < tensor->count; i++) {
        double magnitude = fabs(hn_tensor_double(tensor, i));
        least = magnitude > 0 ? fmin(least, magnitude) : least;
        most = fmax(most, magnitude);
    }
    return most / least;
}

static bool drowns(const hn_static_plan *plan, const hn_plan_step *step, const hn_value *operand)
{
    hn_dtype dtype = hn_step_recipe(plan, step)->activation_type;
    if (HN_IS_ONE_OF(step->node, HN_OP_Mul, HN_OP_Div))
        return hn_constant(operand) &&
               contrast_of(hn_constant(operand)) * FEWEST_STEPS > ldexp(1, hn_dtype_bits(dtype));
    const hn_observed *part = hn_calibration_find(plan->calibration, operand->name);
    if (!HN_IS_ONE_OF(step->node, HN_OP_Add, HN_OP_Sub, HN_OP_Sum, HN_OP_Concat) || !part ||
        !hn_plan_of(plan, operand)->in_tail)
        return false;
    double span = (double)part->extremes.max - part->extremes.min;
    hn_grid grid = hn_grid_over(hn_whole_range(plan, step->node->outputs[0]), dtype, false);
    return span > 0 && span < FEWEST_STEPS * grid.scale;
}

static bool is_in_tail(const hn_static_plan *plan, const hn_plan_step *step)
{
    return plan->calibration && hn_output(step->node, 0) &&
           hn_plan_of(plan, step->node->outputs[0])->in_tail;
}

bool hn_joins_unlike(const hn_static_plan *plan, const hn_plan_step *step)
{
    for (int i = 0; !step->is_head && is_in_tail(plan, step) && i < step->node->input_count; i++) {
        const hn_value *input = hn_input(step->node, i);
        if (input && hn_is_float32(input) &&
            (hn_plan_of(plan, input)->unlike || drowns(plan, step, input)))
            return true;
    }
    return false;
}

void hn_plan_head_or_tail(hn_static_plan *plan, hn_plan_step *step)
{
    if (!is_in_tail(plan, step))
        return;
    if (step->is_head) {
        hn_plan_of(plan, result_of(step))->unlike = plan_head(plan, step);
        return;
    }
    bool unlike = !step->chosen && hn_joins_unlike(plan, step);
    for (int i = 0; i < step->node->output_count; i++)
        if (step->node->outputs[i])
            hn_plan_of(plan, step->node->outputs[i])->unlike = unlike;
}
