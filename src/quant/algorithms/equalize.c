/* Smoothing for static quantization: which activations get gains, and what takes them. */
#include "ops/traits.h"
#include "quant/algorithms/equalize_gains.h"
#include "quant/algorithms/ranges.h"
#include "quant/algorithms/smoothing.h"
#include "quant/algorithms/static_plan.h"
#include "quant/values.h"

/* The share of the noise that a change must get below. One that adds a node must do more. */
#define WORTH_FOLDING 0.8
#define WORTH_A_NODE 0.5
/* With one scale for a whole weight, a small expected benefit turns out to be a loss. */
#define WORTH_PER_TENSOR 0.25

typedef struct activation {
    hn_value *value;
    hn_layer_list readers;
    bool read_by_others;
    int axis;
    size_t wide_readers;
    const hn_quant_recipe *recipe; /* of the narrowest grid that it lies on */

    /* What can divide the channels at no cost, if anything; and the values on the way from it. */
    hn_layer *source;
    hn_affine affine;
    hn_values path;
} activation;

static hn_layer *adjustable_layer(const hn_static_plan *plan, const hn_node *node)
{
    const hn_plan_step *step =
        node && hn_output(node, 0) ? hn_plan_of(plan, node->outputs[0])->step : NULL;
    return step && step->chosen && step->layer && hn_may_take_gains(plan, step->layer) ? step->layer
                                                                                       : NULL;
}

static void find_readers(const hn_static_plan *plan, activation *a)
{
    HN_EACH_USE (use, a->value) {
        hn_layer *layer = adjustable_layer(plan, use->node);
        if (layer && use == use->node->inputs && layer->channels &&
            layer->channel_axis == a->axis && use->node->graph == a->value->graph) {
            HN_PUSH(plan->arena, a->readers, layer);
            a->wide_readers += hn_plan_of(plan, use->node->outputs[0])->step->wide;
        } else {
            a->read_by_others |= hn_reads_data(use);
        }
    }
    const hn_value_plan *planned = hn_plan_of(plan, a->value);
    bool wide = a->wide_readers == a->readers.count && (!planned->made || planned->step->wide);
    a->recipe = wide ? plan->wide_recipe : plan->recipe;
}

/* Whether a positive gain for each channel of the input comes out as the same gain. */
static bool passes_gains(const hn_node *node, int axis)
{
    if (node->op == HN_OP_Relu || (node->op == HN_OP_MaxPool && axis == 1))
        return true;
    if (!hn_op_has(node->op, HN_TRAIT_RESHAPE) || axis != -1)
        return false;
    hn_shape from = hn_input(node, 0)->type->shape, to = node->outputs[0]->type->shape;
    return from.rank > 0 && to.rank > 0 &&
           hn_dim_same(from.dims[from.rank - 1], to.dims[to.rank - 1]);
}

static size_t channel_count(const activation *a)
{
    return a->readers.items[0]->channels->count;
}

/* Whether equalization can change these constants. A shift cannot pass a Relu. */
static bool takes_gains(hn_affine affine, bool passes_relu)
{
    const hn_tensor *gain = hn_constant_at(affine.gain), *shift = hn_constant_at(affine.shift);
    /* Only dynamic int8 and int4 smooth into EmbedLayerNormalization. */
    return gain && gain->dtype == HN_FLOAT && gain->rank == 1 && (!shift || shift->rank == 1) &&
           !(affine.shift.node && passes_relu) &&
           affine.gain.node->op != HN_OP_MS_EmbedLayerNormalization;
}

static hn_layer *layer_behind(const hn_static_plan *plan, const hn_value *value)
{
    const hn_node *node = value->producer;
    if (hn_plan_of(plan, value)->step->is_bias)
        node = hn_input(node, hn_constant(hn_input(node, 0)) != NULL)->producer;
    hn_layer *layer = adjustable_layer(plan, node);
    return layer && hn_layer_result(layer) == value ? layer : NULL;
}

static void find_source(const hn_static_plan *plan, activation *a)
{
    hn_value *value = a->value;
    bool passes_relu = false;
    HN_PUSH(plan->arena, a->path, value);
    while (value->producer && passes_gains(value->producer, a->axis)) {
        passes_relu |= value->producer->op == HN_OP_Relu;
        value = hn_input(value->producer, 0);
        if (hn_count_data_uses(value) != 1)
            return;
        HN_PUSH(plan->arena, a->path, value);
    }
    hn_node *node = value->producer;
    if (!node || node->outputs[0] != value)
        return;
    hn_layer *layer = layer_behind(plan, value);
    hn_affine affine = hn_affine_of(value, channel_count(a));
    bool spatial = hn_layer_kind_of(node->op) == HN_LAYER_CONVOLUTION ||
                   node->op == HN_OP_InstanceNormalization;
    if (layer && a->axis == (spatial ? 1 : -1) && (spatial || layer->weight->groups == 1) &&
        hn_weight_outputs(layer->weight) == channel_count(a) && !layer->keeps_addend)
        a->source = layer;
    else if (a->axis == -1 && !hn_plan_of(plan, value)->step->chosen &&
             takes_gains(affine, passes_relu))
        a->affine = affine;
}

void hn_rescale_filters(hn_arena *arena, hn_layer *layer, const float *gains, const float *shifts)
{
    if (shifts)
        hn_layer_ensure_bias(arena, layer);
    hn_weight *w = layer->weight;
    float *inverse = HN_ARRAY(arena, float, hn_weight_outputs(w));
    for (size_t i = 0; i < hn_weight_outputs(w); i++) {
        inverse[i] = (w->filter_gains ? w->filter_gains[i] : 1) / gains[i];
        if (layer->bias)
            layer->bias[i] = (layer->bias[i] - (shifts ? shifts[i] : 0)) / gains[i];
    }
    w->filter_gains = inverse;
}

static void apply(const hn_static_plan *plan, const activation *a, hn_balance balance, bool folds)
{
    const hn_quant_recipe *recipe = a->recipe;
    hn_set_smoothing(plan->arena, a->readers, balance.gains, balance.shifts,
                     (hn_smoothing){a->affine, .needs_mul = !folds});
    if (a->source)
        hn_rescale_filters(plan->arena, a->source, balance.gains, NULL);
    for (size_t i = 0; folds && i < a->path.count; i++) {
        hn_plan_of(plan, a->path.items[i])->equalized = true;
        hn_plan_of(plan, a->path.items[i])->range = balance.range;
    }
    for (size_t i = 0; !folds && i < a->readers.count; i++)
        a->readers.items[i]->input_grid =
            hn_grid_over(balance.range, recipe->activation_type, recipe->symmetric);
}

static hn_balance choose_balance(const hn_static_plan *plan, const activation *a, bool folds)
{
    const hn_observed *observed = hn_calibration_find(plan->calibration, a->value->name);
    hn_activation seen = {a->readers, a->readers.items[0]->channels, a->source,
                          hn_stated_range_of(observed, a->recipe), plan->calibration->samples};
    bool may_center = !a->source && (!folds || a->affine.shift.node), centers_free = folds;
    for (size_t i = 0; i < a->readers.count; i++) {
        may_center &= a->readers.items[i]->bias || a->readers.items[i]->may_add_bias;
        centers_free &= a->readers.items[i]->bias != NULL;
    }
    hn_balance best = hn_find_balance(plan->arena, &seen, a->recipe, false);
    if (may_center) {
        hn_balance centered = hn_find_balance(plan->arena, &seen, a->recipe, true);
        if (centered.noise < best.noise * (centers_free ? 1 : WORTH_A_NODE))
            best = centered;
    }
    double limit = folds ? WORTH_FOLDING : WORTH_A_NODE;
    return best.noise < (plan->recipe->per_channel ? limit : WORTH_PER_TENSOR) ? best
                                                                               : (hn_balance){0};
}

static void equalize(hn_static_plan *plan, activation *a)
{
    find_readers(plan, a);
    if (a->readers.count == 0)
        return;
    if (!a->read_by_others)
        find_source(plan, a);
    bool is_float = !hn_plan_of(plan, a->value)->made && !hn_dequantizes(a->value->producer);
    bool one_width = a->wide_readers == 0 || a->wide_readers == a->readers.count;
    bool may_insert =
        is_float && one_width && a->axis == -1 && plan->placement != HN_PLACE_EVERYWHERE;
    bool folds = a->source || a->affine.gain.node;
    if (!folds && !may_insert)
        return;
    hn_balance balance = choose_balance(plan, a, folds);
    if (balance.gains)
        apply(plan, a, balance, folds);
}

void hn_equalize(hn_static_plan *plan)
{
    hn_map seen = {.arena = plan->arena};
    for (size_t i = 0; i < plan->layers.count; i++) {
        hn_layer *layer = plan->layers.items[i];
        if (!layer->channels || hn_map_get(&seen, HN_KEY(layer->x)))
            continue;
        *hn_map_slot(&seen, HN_KEY(layer->x)) = layer;
        equalize(plan, &(activation){.value = layer->x, .axis = layer->channel_axis});
    }
    hn_equalize_streams(plan);
}
