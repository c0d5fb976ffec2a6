#include "quant/algorithms/smoothing.h"

#include "quant/values.h"

/* Which inputs hold the gain and the shift; 0 for no shift. */
static const struct {
    hn_op op;
    int gain, shift;
} affine_ops[] = {
    {HN_OP_LayerNormalization, 1, 2},
    {HN_OP_RMSNormalization, 1, 0},
    {HN_OP_SimplifiedLayerNormalization, 1, 0},
    {HN_OP_MS_SkipLayerNormalization, 2, 3},
    {HN_OP_MS_SkipSimplifiedLayerNormalization, 2, 0},
    {HN_OP_MS_EmbedLayerNormalization, 5, 6},
    {HN_OP_Mul, 0, 0},
    {HN_OP_Mul, 1, 0},
};

hn_affine hn_affine_of(const hn_value *x, size_t channels)
{
    hn_node *node = x->producer;
    for (size_t i = 0; node && hn_output(node, 0) == x && i < HN_COUNT(affine_ops); i++) {
        int gain = affine_ops[i].gain, shift = affine_ops[i].shift;
        if (node->op == affine_ops[i].op && hn_is_row(hn_input(node, gain), channels) &&
            (!shift || !hn_input(node, shift) || hn_is_row(hn_input(node, shift), channels)))
            return (hn_affine){{node, gain}, {shift ? node : NULL, shift}};
    }
    return (hn_affine){0};
}

void hn_set_smoothing(hn_arena *arena, hn_layer_list readers, const float *gains,
                      const float *shifts, hn_smoothing smoothing)
{
    hn_smoothing *shared = HN_COPY(arena, hn_smoothing, &smoothing, 1);
    for (size_t i = 0; i < readers.count; i++) {
        hn_layer *reader = readers.items[i];
        reader->smoothing = shared;
        reader->weight->input_gains = gains;
        reader->weight->input_shifts = shifts;
        if (shifts)
            hn_layer_ensure_bias(arena, reader);
    }
}
