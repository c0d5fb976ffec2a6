#include "quant/algorithms/equalize.h"

#include <math.h>

#include "ops/traits.h"
#include "quant/algorithms/equalize_gains.h"

/* The share of the noise that a change must get below. One that adds a node must earn its time. */
#define WORTH_FOLDING 0.8
#define WORTH_A_NODE 0.5
/* With one scale for a whole weight, small gains that the model promises turn out to be losses. */
#define WORTH_PER_TENSOR 0.25

typedef struct activation {
    hn_value *value;
    HN_VEC(hn_qdq_layer *) readers;
    bool read_by_others;
    int axis;

    /* What can divide the channels at no cost, if anything; and the values on the way from it. */
    hn_qdq_layer *source;
    hn_node *scaler;
    int scale_input, bias_input; /* of the scaler; the latter is 0 if it can take no shift */
    HN_VEC(hn_value *) path;
} activation;

static bool reads_shape_only(const hn_use *use)
{
    return use->node && hn_op_has(use->node->op, HN_TRAIT_SHAPE_ONLY);
}

/* Gains for weights that several layers share would store them once for each. */
static hn_qdq_layer *adjustable_layer(const hn_qdq_plan *plan, const hn_node *node)
{
    const hn_qdq_step *step =
        node && hn_output(node, 0) ? hn_site(plan, node->outputs[0])->step : NULL;
    return step && step->chosen && step->layer && hn_input(node, 1)->use_count == 1 ? step->layer
                                                                                    : NULL;
}

static void find_readers(const hn_qdq_plan *plan, activation *a)
{
    HN_EACH_USE (use, a->value) {
        hn_qdq_layer *layer = adjustable_layer(plan, use->node);
        if (layer && use == use->node->inputs && layer->channels &&
            layer->channel_axis == a->axis && use->node->graph == a->value->graph)
            HN_PUSH(plan->arena, a->readers, layer);
        else
            a->read_by_others |= !reads_shape_only(use);
    }
}

static bool has_one_reader(const hn_value *value)
{
    size_t readers = 0;
    HN_EACH_USE (use, value)
        readers += !reads_shape_only(use);
    return readers == 1;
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

static bool is_row(const hn_value *value, size_t count)
{
    const hn_tensor *tensor = hn_constant(value);
    return tensor && tensor->dtype == HN_FLOAT && tensor->rank == 1 && tensor->count == count;
}

static void find_scaler(activation *a, hn_node *node, bool shifts_pass)
{
    static const struct {
        hn_op op;
        int scale, bias;
    } scalers[] = {{HN_OP_LayerNormalization, 1, 2},
                   {HN_OP_RMSNormalization, 1, 0},
                   {HN_OP_SimplifiedLayerNormalization, 1, 0},
                   {HN_OP_MS_SkipLayerNormalization, 2, 3},
                   {HN_OP_MS_SkipSimplifiedLayerNormalization, 2, 0},
                   {HN_OP_Mul, 0, 0},
                   {HN_OP_Mul, 1, 0}};
    for (size_t i = 0; i < HN_COUNT(scalers); i++) {
        const hn_value *bias = scalers[i].bias ? hn_input(node, scalers[i].bias) : NULL;
        if (node->op != scalers[i].op ||
            !is_row(hn_input(node, scalers[i].scale), channel_count(a)) ||
            (bias && !is_row(bias, channel_count(a))) || (scalers[i].bias && !shifts_pass))
            continue;
        a->scaler = node;
        a->scale_input = scalers[i].scale;
        a->bias_input = scalers[i].bias;
    }
}

static hn_qdq_layer *layer_behind(const hn_qdq_plan *plan, const hn_value *value)
{
    const hn_node *node = value->producer;
    if (hn_site(plan, value)->step->absorbed)
        node = hn_input(node, hn_constant(hn_input(node, 0)) != NULL)->producer;
    hn_qdq_layer *layer = adjustable_layer(plan, node);
    return layer && hn_layer_result(layer) == value ? layer : NULL;
}

static void find_source(const hn_qdq_plan *plan, activation *a)
{
    hn_value *value = a->value;
    bool only_reshapes = true;
    HN_PUSH(plan->arena, a->path, value);
    while (value->producer && passes_gains(value->producer, a->axis)) {
        only_reshapes &= value->producer->op != HN_OP_Relu;
        value = hn_input(value->producer, 0);
        if (!has_one_reader(value))
            return;
        HN_PUSH(plan->arena, a->path, value);
    }
    hn_node *node = value->producer;
    if (!node || node->outputs[0] != value)
        return;
    hn_qdq_layer *layer = layer_behind(plan, value);
    bool spatial = node->op == HN_OP_Conv || node->op == HN_OP_ConvTranspose ||
                   node->op == HN_OP_InstanceNormalization;
    if (layer && a->axis == (spatial ? 1 : -1) && (spatial || layer->groups == 1) &&
        hn_layer_outputs(layer) == channel_count(a) && !layer->loose_addend)
        a->source = layer;
    else if (a->axis == -1 && !hn_site(plan, value)->step->chosen)
        find_scaler(a, node, only_reshapes);
}

/* (row - shifts) / gains, where a missing row is all `absent`. */
static const hn_tensor *balanced(hn_arena *arena, const hn_tensor *row, double absent,
                                 const float *gains, const float *shifts, size_t count)
{
    hn_tensor *result = hn_tensor_new(arena, HN_FLOAT, 1, (int64_t[]){(int64_t)count});
    for (size_t i = 0; i < count; i++) {
        double element = row ? hn_tensor_double(row, i) : absent;
        hn_tensor_set_double(result, i, (element - (shifts ? shifts[i] : 0)) / gains[i]);
    }
    return result;
}

static void fold_into_scaler(const activation *a, hn_balance balance)
{
    hn_node *node = a->scaler;
    hn_arena *arena = node->graph->model->arena;
    const hn_tensor *scale = hn_constant(hn_input(node, a->scale_input));
    const hn_tensor *bias = a->bias_input ? hn_constant(hn_input(node, a->bias_input)) : NULL;
    scale = balanced(arena, scale, 1, balance.gains, NULL, scale->count);
    hn_replace_input(node, a->scale_input, hn_splice_constant(node->outputs[0], "gains", scale));
    if (!bias && !balance.shifts)
        return;
    bias = balanced(arena, bias, 0, balance.gains, balance.shifts, scale->count);
    hn_replace_input(node, a->bias_input, hn_splice_constant(node->outputs[0], "offsets", bias));
}

static void fold_into_layer(hn_arena *arena, hn_qdq_layer *layer, const float *gains)
{
    float *inverse = HN_ARRAY(arena, float, hn_layer_outputs(layer));
    for (size_t i = 0; i < hn_layer_outputs(layer); i++) {
        inverse[i] = (layer->filter_gains ? layer->filter_gains[i] : 1) / gains[i];
        if (layer->bias)
            layer->bias[i] /= gains[i];
    }
    layer->filter_gains = inverse;
}

static void add_smoothing(const hn_qdq_plan *plan, const activation *a, hn_balance balance)
{
    hn_arena *arena = a->value->graph->model->arena;
    const hn_quant_recipe *recipe = plan->recipe;
    hn_smoothing *smoothing = HN_NEW(plan->arena, hn_smoothing);
    smoothing->gains = balanced(arena, NULL, 1, balance.gains, NULL, channel_count(a));
    if (balance.shifts)
        smoothing->offsets =
            balanced(arena, NULL, 0, balance.gains, balance.shifts, channel_count(a));
    for (size_t i = 0; i < a->readers.count; i++) {
        a->readers.items[i]->smoothing = smoothing;
        a->readers.items[i]->input_grid =
            hn_grid_over(balance.range, recipe->activation_type, recipe->symmetric);
    }
}

static void apply(hn_qdq_plan *plan, const activation *a, hn_balance balance)
{
    for (size_t i = 0; i < a->readers.count; i++) {
        hn_qdq_layer *reader = a->readers.items[i];
        reader->input_gains = balance.gains;
        reader->input_shifts = balance.shifts;
        if (balance.shifts)
            hn_layer_ensure_bias(plan->arena, reader);
    }
    if (!a->source && !a->scaler) {
        add_smoothing(plan, a, balance);
        return;
    }
    if (a->source)
        fold_into_layer(plan->arena, a->source, balance.gains);
    else
        fold_into_scaler(a, balance);
    for (size_t i = 0; i < a->path.count; i++) {
        hn_site(plan, a->path.items[i])->equalized = true;
        hn_site(plan, a->path.items[i])->range = balance.range;
    }
}

static hn_balance choose_balance(const hn_qdq_plan *plan, const activation *a)
{
    const hn_observed *observed = hn_calibration_find(plan->calibration, a->value->name);
    /* The elements of one sample are neither all alike nor independent. */
    double samples = fmax((double)plan->calibration->samples, 1);
    double elements = (double)a->readers.items[0]->channels->elements;
    hn_junction junction = {a->readers.items, a->readers.count, a->source,
                            hn_range_of(observed, plan->recipe), sqrt(samples * elements)};
    bool folds = a->source || a->scaler;
    bool may_center = !a->source && (!a->scaler || a->bias_input), centers_free = folds;
    for (size_t i = 0; i < a->readers.count; i++) {
        may_center &= a->readers.items[i]->bias || a->readers.items[i]->may_add_bias;
        centers_free &= a->readers.items[i]->bias != NULL;
    }
    hn_balance best = hn_find_balance(plan->arena, &junction, plan->recipe, false);
    if (may_center) {
        hn_balance centered = hn_find_balance(plan->arena, &junction, plan->recipe, true);
        if (centered.noise < best.noise * (centers_free ? 1 : WORTH_A_NODE))
            best = centered;
    }
    double limit = folds ? WORTH_FOLDING : WORTH_A_NODE;
    return best.noise < (plan->recipe->per_channel ? limit : WORTH_PER_TENSOR) ? best
                                                                               : (hn_balance){0};
}

static void equalize(hn_qdq_plan *plan, activation *a)
{
    find_readers(plan, a);
    if (a->readers.count == 0)
        return;
    if (!a->read_by_others)
        find_source(plan, a);
    bool is_float = !hn_site(plan, a->value)->made && !hn_dequantizes(a->value->producer);
    bool may_insert = is_float && a->axis == -1 && plan->placement != HN_PLACE_EVERYWHERE;
    if (!a->source && !a->scaler && !may_insert)
        return;
    hn_balance balance = choose_balance(plan, a);
    if (balance.gains)
        apply(plan, a, balance);
}

void hn_equalize(hn_qdq_plan *plan)
{
    hn_map seen = {.arena = plan->arena};
    for (hn_qdq_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (!step->chosen || !step->layer || !step->layer->channels)
            continue;
        activation a = {.value = step->node->inputs[0].value, .axis = step->layer->channel_axis};
        void **slot = hn_map_slot(&seen, HN_KEY(a.value->id));
        if (*slot)
            continue;
        *slot = step;
        equalize(plan, &a);
    }
}
