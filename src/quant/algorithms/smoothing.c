#include "quant/algorithms/smoothing.h"

#include <math.h>

#include "ops/traits.h"

/* Which inputs hold a normalization's gain and shift; 0 for none. */
static const struct {
    hn_op op;
    int gain, shift;
} norms[] = {
    {HN_OP_LayerNormalization, 1, 2},         {HN_OP_RMSNormalization, 1, 0},
    {HN_OP_MS_SkipLayerNormalization, 2, 3},  {HN_OP_MS_SkipSimplifiedLayerNormalization, 2, 0},
    {HN_OP_MS_EmbedLayerNormalization, 5, 6},
};

size_t hn_count_data_uses(const hn_value *value)
{
    size_t count = 0;
    HN_EACH_USE (use, value)
        count += !use->node || !hn_op_has(use->node->op, HN_TRAIT_SHAPE_ONLY);
    return count;
}

static bool is_per_channel(const hn_value *value, size_t channels)
{
    const hn_tensor *tensor = hn_constant(value);
    return tensor && hn_dtype_is_real(tensor->dtype) && tensor->rank > 0 &&
           tensor->count == channels && (size_t)tensor->dims[tensor->rank - 1] == channels;
}

/* Of an Add or a Mul, the input that is a constant for each channel. */
static hn_use *channel_operand(const hn_node *node, size_t channels)
{
    for (int i = 0; node && i < 2; i++)
        if (is_per_channel(hn_input(node, i), channels))
            return &node->inputs[i];
    return NULL;
}

/* A reshape keeps the channels, since the constants show that there were as many before it. */
hn_affine hn_affine_behind(const hn_value *x, size_t channels)
{
    hn_affine affine = {.only_feeds_x = true};
    if (x->producer && hn_op_has(x->producer->op, HN_TRAIT_RESHAPE)) {
        x = hn_input(x->producer, 0);
        affine.only_feeds_x = hn_count_data_uses(x) == 1;
    }
    hn_node *node = x->producer;
    for (size_t i = 0; node && hn_output(node, 0) == x && i < HN_COUNT(norms); i++) {
        if (node->op != norms[i].op || !is_per_channel(hn_input(node, norms[i].gain), channels))
            continue;
        hn_value *shift = norms[i].shift ? hn_input(node, norms[i].shift) : NULL;
        if (shift && !is_per_channel(shift, channels))
            return affine;
        affine.gain = &node->inputs[norms[i].gain];
        affine.shift = shift ? &node->inputs[norms[i].shift] : NULL;
        return affine;
    }
    affine.shift = channel_operand(hn_made_by(x, HN_OP_Add), channels);
    if (affine.shift) {
        x = hn_input(node, affine.shift == node->inputs);
        affine.only_feeds_x &= hn_count_data_uses(x) == 1;
    }
    affine.gain = channel_operand(hn_made_by(x, HN_OP_Mul), channels);
    return affine;
}

static hn_profile profile_of(hn_arena *arena, const hn_layer *layer,
                             const hn_calibration *calibration)
{
    const double usual_peak = 3, largest_square = 1e30;
    size_t count = layer->weight->matrix.depth;
    const hn_channels *seen = hn_calibration_channels(calibration, layer->x->name, -1);
    hn_affine affine = hn_affine_behind(layer->x, count);
    bool measured = seen && seen->count == count && seen->elements > 0;
    if (layer->transpose_x || !(measured || affine.gain))
        return (hn_profile){0};
    hn_profile p = {HN_ARRAY(arena, float, count), HN_ARRAY(arena, float, count)};
    for (size_t i = 0; i < count; i++) {
        double mean_square, peak;
        if (measured) {
            mean_square = hn_channel_mean_square(seen, i);
            peak = fmaxf(-seen->lows[i], seen->highs[i]);
        } else {
            double gain = hn_tensor_double(hn_constant(affine.gain->value), i);
            double mean = affine.shift ? hn_tensor_double(hn_constant(affine.shift->value), i) : 0;
            mean_square = gain * gain + mean * mean;
            peak = usual_peak * fabs(gain) + fabs(mean);
        }
        if (!(mean_square < largest_square))
            return (hn_profile){0};
        p.mean_squares[i] = (float)mean_square;
        p.peaks[i] = (float)peak;
    }
    return p;
}

/* Other inputs may wake a channel that looks idle, so each keeps a share of the average. */
static void hedge(hn_profile p, size_t count)
{
    const double share = 0.1;
    double average = 0;
    for (size_t i = 0; i < count; i++)
        average += p.mean_squares[i] / (double)count;
    for (size_t i = 0; i < count; i++)
        p.mean_squares[i] += (float)(average * share);
}

void hn_profile_inputs(hn_arena *arena, hn_layers layers, const hn_calibration *calibration)
{
    for (size_t i = 0; i < layers.count; i++) {
        const hn_layer *layer = &layers.items[i];
        if (layer->reason || layer->kind == HN_LAYER_LOOKUP || layer->weight->products > 1)
            continue;
        layer->weight->input = profile_of(arena, layer, calibration);
        if (layer->weight->input.peaks)
            hedge(layer->weight->input, layer->weight->matrix.depth);
    }
}
