#include "quant/algorithms/outliers.h"

#include <math.h>

#include "quant/algorithms/input_noise.h"
#include "quant/algorithms/roles.h"
#include "quant/algorithms/rounding.h"
#include "quant/calibrate/calibration.h"
#include "quant/values.h"

/* By what factor the expected noise must fall: for any change, and for each node that it adds. */
#define LEAST_BENEFIT 1.05
#define NODE_BENEFIT 1.25

/* A fixed scale may raise the noise by this factor. Its range has a margin for other samples. */
#define FIXED_NOISE 2.0
#define FIXED_MARGIN 1.1F
enum { FEWEST_ROWS_TO_FIX = 256 };

/* The layers of the group that read what `layer` reads. */
static hn_layer_list readers_like(hn_arena *arena, hn_layer_list layers, const hn_layer *layer)
{
    hn_layer_list readers = {0};
    for (size_t i = 0; i < layers.count; i++)
        if (layers.items[i]->x == layer->x)
            HN_PUSH(arena, readers, layers.items[i]);
    return readers;
}

static hn_smoothing smoothing_for(const hn_layer *layer, size_t readers, bool centres)
{
    bool folds;
    hn_affine affine = hn_affine_behind(layer, &folds);
    folds &= affine.gain.node && hn_count_data_uses(layer->x) == readers &&
             (!centres || affine.shift.node);
    return folds ? (hn_smoothing){.fold = affine} : (hn_smoothing){.needs_mul = true};
}

static bool has_biases(hn_layer_list layers)
{
    for (size_t i = 0; i < layers.count; i++)
        if (!hn_bias_of(layers.items[i]).node)
            return false;
    return true;
}

/* Its noise, raised for the nodes that it adds. */
static double cost_of(hn_arena *arena, hn_layer_list layers, const hn_treatment *t)
{
    bool centres = t->shifts != NULL;
    const hn_layer *first = layers.items[0];
    bool needs_mul =
        smoothing_for(first, readers_like(arena, layers, first).count, centres).needs_mul;
    int nodes = needs_mul * (1 + centres) + (centres && !has_biases(layers));
    int changes = (t->gains != NULL) + (t->float_inputs.count > 0);
    return hn_expected_noise(t) * pow(LEAST_BENEFIT, changes) *
           pow(NODE_BENEFIT, t->gains ? nodes : 0);
}

/* A table's rows need all their codes, and QAttention takes no float part. */
static bool may_keep_floats(const hn_quant_job *job, hn_layer_list layers, const hn_treatment *t)
{
    for (size_t i = 0; i < layers.count; i++)
        if (layers.items[i]->weight->lookups || layers.items[i]->kind != HN_LAYER_PRODUCT)
            return false;
    return job->recipe->float_channels && t->profile->rows > 0;
}

static hn_treatment best_treatment(const hn_quant_job *job, hn_layer_list layers,
                                   hn_treatment plain, hn_input_rounding rounding)
{
    plain.rounding = rounding;
    hn_treatment best = plain, centred = plain;
    centred.shifts = plain.profile->means;
    centred.corrects_bias = true;
    double least = cost_of(job->arena, layers, &plain);
    for (int i = 0; job->recipe->equalization && i < 2 + 2 * may_keep_floats(job, layers, &plain);
         i++) {
        hn_treatment other =
            (i < 2 ? hn_with_gains : hn_with_float_inputs)(job->arena, i % 2 ? centred : plain);
        double cost = cost_of(job->arena, layers, &other);
        if (cost < least) {
            least = cost;
            best = other;
        }
    }
    return best;
}

/* The input whose bound the node's first result inherits, or NULL. Attention gives a weighted mean
 * of its values. */
static const hn_value *bounding_input(const hn_node *node)
{
    bool has_constant = hn_constant(hn_input(node, 1)) != NULL;
    switch (node->op) {
    case HN_OP_Attention:
    case HN_OP_MS_MultiHeadAttention:
    case HN_OP_MS_GroupQueryAttention:
        return hn_input(node, hn_input(node, 2) ? 2 : 0);
    case HN_OP_MatMul:
        if (hn_made_by(hn_input(node, 0), HN_OP_Softmax) && !has_constant)
            return hn_input(node, 1);
        return has_constant ? hn_input(node, 0) : NULL;
    case HN_OP_Add:
    case HN_OP_Mul:
        return has_constant || hn_constant(hn_input(node, 0)) ? hn_input(node, !has_constant)
                                                              : NULL;
    case HN_OP_Gemm:
    case HN_OP_MS_Attention:
        return has_constant ? hn_input(node, 0) : NULL;
    default:
        return hn_role_of(node).kind == HN_ROLE_MOVE ? hn_input(node, 0) : NULL;
    }
}

/* Whether no input of the model can make it much larger than calibration saw it. */
static bool is_bounded(const hn_value *x)
{
    enum { MOST_STEPS = 24 };
    for (int i = 0; i < MOST_STEPS && x && x->producer; i++, x = bounding_input(x->producer))
        if (HN_IS_ONE_OF(x->producer, HN_OP_LayerNormalization, HN_OP_RMSNormalization,
                         HN_OP_SimplifiedLayerNormalization, HN_OP_MS_SkipLayerNormalization,
                         HN_OP_MS_SkipSimplifiedLayerNormalization,
                         HN_OP_MS_EmbedLayerNormalization, HN_OP_Sigmoid, HN_OP_Tanh))
            return x == x->producer->outputs[0];
    return false;
}

static bool may_fix_scale(const hn_quant_job *job, const hn_product_group *group)
{
    for (size_t i = 0; i < group->layers.count; i++) {
        const hn_layer *layer = group->layers.items[i];
        if (!is_bounded(layer->x) || !hn_calibration_channels(job->calibration, layer))
            return false;
    }
    return group->profile->rows >= FEWEST_ROWS_TO_FIX;
}

/* The least that an activation function can give, or minus infinity. */
static double lower_bound(const hn_value *x)
{
    while (x->producer && hn_role_of(x->producer).kind == HN_ROLE_MOVE)
        x = hn_input(x->producer, 0);
    const hn_node *node = x->producer;
    switch (node ? node->op : HN_OP_UNKNOWN) {
    case HN_OP_Relu:
    case HN_OP_Sigmoid:
    case HN_OP_Softmax:
        return 0;
    case HN_OP_Gelu:
    case HN_OP_MS_Gelu:
    case HN_OP_MS_BiasGelu:
    case HN_OP_MS_FastGelu:
        return -0.171;
    case HN_OP_MS_QuickGelu:
        return hn_attr_float(node, "alpha") > 0 ? -0.279 / hn_attr_float(node, "alpha") : -INFINITY;
    case HN_OP_HardSwish:
        return -0.375;
    default:
        return -INFINITY;
    }
}

/* What cannot go far below 0 gets most of the grid for its positive side, and needs no Abs. Unless
 * it stays at or above 0, its peak then needs a floor, so that the lowest value fits. That is too
 * coarse for tokens far smaller than calibration saw, so it is only for a recipe that
 * `trusts_ranges`. */
static void scale_by_token(hn_layer *layer, const hn_treatment *t, bool trusts_ranges)
{
    const double floor_share = 0.5, most_below = 0.5, least_peak = 1e-20;
    double bound = lower_bound(layer->x), low = t->gains ? 0 : bound;
    for (size_t i = 0; t->gains && i < t->profile->count; i++) {
        double own = (bound - (t->shifts ? t->shifts[i] : 0)) / t->gains[i];
        low = own < low ? own : low; /* fmin() here crashes GCC 12 for Arm */
    }
    if (layer->weight->kernel_run) {
        /* The kernels widen a token's step until both sides fit. Their bound on a run leaves room
         * for three quarters of the codes on one side. */
        bool leans = low == 0 || (t->energies && -low < hn_usual_peak(t) / 3);
        layer->input_grid = (hn_grid){HN_UINT8, 1, leans ? 64 : 128};
        return;
    }
    double below = low == 0                       ? 0
                   : trusts_ranges && t->energies ? -low / (floor_share * hn_usual_peak(t))
                                                  : INFINITY;
    layer->one_sided = below < most_below;
    int32_t zero = layer->one_sided ? (int32_t)ceil(UINT8_MAX * below / (1 + below)) : 128;
    layer->input_grid = (hn_grid){HN_UINT8, 1.0F / (float)(UINT8_MAX - zero), zero};
    double floor = layer->one_sided && zero ? -low * (UINT8_MAX - zero) / zero : 0;
    layer->least_peak = (float)fmax(floor, least_peak);
}

/* Its rounding must not fail, which it might with more inputs. */
static bool can_treat(const hn_product_group *group)
{
    for (size_t i = 0; i < group->layers.count; i++)
        if (group->layers.items[i]->weight->tensor->dtype != HN_FLOAT)
            return false;
    return group->profile && group->profile->count <= HN_SAFE_INPUTS;
}

/* It has no energies if nothing is known. */
static hn_treatment choose_treatment(const hn_quant_job *job, const hn_product_group *group,
                                     hn_activation_scale *scale)
{
    hn_layer_list layers = group->layers;
    hn_activation_scale wanted = job->recipe->activation_scale;
    *scale = wanted == HN_SCALE_TENSOR ? wanted : HN_SCALE_TOKEN;
    hn_treatment plain = {group->profile, .energies = can_treat(group)
                                                          ? hn_input_energies(job->arena, layers)
                                                          : NULL};
    if (!plain.energies)
        return plain;
    plain.block_bits = layers.items[0]->weight->block_bits;
    plain.corrects_bias = group->profile->rows > 0 && has_biases(layers);
    hn_treatment best = best_treatment(job, layers, plain,
                                       layers.items[0]->weight->block_size ? HN_ROUNDS_BY_BLOCK
                                       : wanted == HN_SCALE_TENSOR         ? HN_ROUNDS_AS_A_WHOLE
                                                                           : HN_ROUNDS_BY_TOKEN);
    if (wanted != HN_SCALE_FIXED || !may_fix_scale(job, group))
        return best;
    hn_treatment fixed = best_treatment(job, layers, plain, HN_ROUNDS_AS_A_WHOLE);
    if (!(hn_expected_noise(&fixed) < FIXED_NOISE * hn_expected_noise(&best)))
        return best;
    *scale = HN_SCALE_FIXED;
    return fixed;
}

void hn_prepare_inputs(const hn_quant_job *job, const hn_product_group *group)
{
    hn_activation_scale scale;
    hn_treatment t = choose_treatment(job, group, &scale);
    for (size_t i = 0; i < group->layers.count; i++) {
        hn_layer *layer = group->layers.items[i];
        if (t.gains && !layer->smoothing) {
            hn_layer_list readers = readers_like(job->arena, group->layers, layer);
            hn_set_smoothing(job->arena, readers, t.gains, t.shifts,
                             smoothing_for(layer, readers.count, t.shifts != NULL));
        }
        layer->weight->float_inputs = t.float_inputs;
        layer->weight->corrects_bias = t.corrects_bias;
        layer->input_scale = scale;
        if (scale == HN_SCALE_TOKEN) {
            scale_by_token(layer, &t, job->recipe->activation_scale == HN_SCALE_FIXED);
        } else if (scale == HN_SCALE_FIXED) {
            hn_range seen = hn_treated_range(&t);
            layer->input_grid = hn_grid_over(
                (hn_range){seen.low * FIXED_MARGIN, seen.high * FIXED_MARGIN}, HN_UINT8, false);
        }
    }
}
