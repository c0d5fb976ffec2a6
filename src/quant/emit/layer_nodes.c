/* What the forms of a layer have in common: its constants, its smoothing and its input. */
#include "quant/algorithms/smoothing.h"
#include "quant/emit/nodes.h"

hn_value *hn_weight_constant(hn_weight *weight, const char *role, const hn_tensor *tensor)
{
    void **slot = hn_map_slot(&weight->emitted, hn_bytes_of(role));
    if (!*slot)
        *slot = hn_make_constant(weight->value, role, tensor);
    return *slot;
}

hn_value *hn_weight_codes(hn_weight *weight, hn_scaling *scaling)
{
    hn_value *values = hn_weight_constant(weight, "quantized", weight->codes.values);
    scaling->scale = hn_weight_constant(weight, "scale", weight->codes.scales);
    const hn_tensor *zeros = weight->codes.zero_points;
    scaling->zero_point = zeros ? hn_weight_constant(weight, "zero_point", zeros) : NULL;
    scaling->axis = weight->filter_axis;
    return values;
}

const hn_tensor *hn_smoothed_row(const hn_weight *weight, const hn_tensor *row, const float *shifts)
{
    hn_arena *arena = weight->value->graph->model->arena;
    hn_tensor *result =
        row ? hn_tensor_new(arena, row->dtype, row->rank, row->dims)
            : hn_tensor_new(arena, HN_FLOAT, 1, (int64_t[]){(int64_t)weight->inputs});
    for (size_t i = 0; i < result->count; i++) {
        double element = row ? hn_tensor_double(row, i) : shifts ? 0 : 1;
        hn_tensor_set_double(result, i,
                             (element - (shifts ? shifts[i] : 0)) / weight->input_gains[i]);
    }
    return result;
}

/* With a role the new constant is named after the node's output, and without after the old one. */
static void fold(const hn_weight *weight, hn_node_input at, const float *shifts, const char *role)
{
    const hn_tensor *row = hn_smoothed_row(weight, hn_constant_at(at), shifts);
    const hn_value *old = hn_input(at.node, at.index),
                   *base = role || !old ? at.node->outputs[0] : old;
    hn_replace_input(at.node, at.index, hn_make_constant(base, role ? role : "smoothed", row));
}

void hn_fold_smoothing(const hn_layer *layer, bool is_static)
{
    hn_smoothing *smoothing = layer->smoothing;
    if (!smoothing || !smoothing->fold.gain.node || smoothing->result)
        return;
    const hn_weight *w = layer->weight;
    fold(w, smoothing->fold.gain, NULL, is_static ? "gains" : NULL);
    if (hn_constant_at(smoothing->fold.shift) || w->input_shifts)
        fold(w, smoothing->fold.shift, w->input_shifts, is_static ? "offsets" : NULL);
    smoothing->result = layer->x;
}

hn_value *hn_layer_input(const hn_layer *layer)
{
    if (layer->channel_axis != 0)
        return layer->x;
    return hn_insert_before(layer->node, "input", HN_OP_Transpose, layer->x, NULL);
}
