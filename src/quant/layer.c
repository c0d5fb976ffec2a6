#include "quant/layer.h"

#include <math.h>

/* The matrix behind a Transpose that swaps its axes, or else the value itself. */
static hn_value *source_of(hn_value *weight)
{
    const hn_node *transpose = hn_made_by(weight, HN_OP_Transpose);
    const hn_tensor *matrix = transpose ? hn_constant(hn_input(transpose, 0)) : NULL;
    if (!matrix || matrix->rank != 2)
        return weight;
    hn_ints perm = hn_attr_ints(transpose, "perm");
    return perm.count == 0 || perm.items[0] == 1 ? hn_input(transpose, 0) : weight;
}

bool hn_has_stored_weights(const hn_node *node)
{
    return hn_constant(source_of(hn_input(node, 1))) != NULL;
}

static const char *why_not_stored(const hn_node *node)
{
    const hn_value *weight = hn_input(node, 1);
    if (weight->initializer)
        return "its weight is a graph input too, which a caller may override";
    if (hn_made_by(weight, HN_OP_Transpose))
        weight = hn_input(weight->producer, 0);
    if (hn_dequantizes(weight->producer))
        return "quantized already";
    return hn_constant(hn_input(node, 0)) ? "its weight is on the left"
                                          : "it has no constant weight";
}

static bool shape_convolution(hn_qdq_layer *layer, size_t count)
{
    int64_t groups = hn_attr_int(layer->node, "group");
    if (layer->rank < 3 || groups < 1 || layer->dims[0] % groups != 0)
        return false;
    size_t outer = (size_t)(layer->dims[0] / groups), inner = (size_t)layer->dims[1];
    size_t taps = count / (size_t)layer->dims[0] / inner, group = outer * inner * taps;
    bool forward = layer->node->op == HN_OP_Conv;
    layer->groups = (size_t)groups;
    layer->taps = taps;
    layer->filters = forward ? outer : inner;
    layer->inputs = forward ? inner : outer;
    layer->to = forward ? (hn_weight_strides){group, inner * taps, taps}
                        : (hn_weight_strides){group, taps, inner * taps};
    layer->filter_axis = forward ? 0 : groups == 1 ? 1 : -1;
    layer->has_channels = forward;
    layer->channel_axis = 1;
    layer->may_add_bias = true;
    return true;
}

static bool shape_product(hn_qdq_layer *layer, size_t count)
{
    bool gemm = layer->node->op == HN_OP_Gemm;
    if (layer->rank < 2 || (gemm && layer->rank > 2))
        return false;
    size_t rows = (size_t)layer->dims[layer->rank - 2];
    size_t columns = (size_t)layer->dims[layer->rank - 1];
    bool by_rows = gemm && hn_attr_int(layer->node, "transB") != 0;
    layer->groups = count / rows / columns;
    layer->filters = by_rows ? rows : columns;
    layer->inputs = by_rows ? columns : rows;
    layer->to = by_rows ? (hn_weight_strides){0, columns, 1}
                        : (hn_weight_strides){rows * columns, 1, columns};
    layer->filter_axis = layer->rank > 2 ? -1 : !by_rows;
    layer->has_channels = layer->rank == 2;
    layer->channel_axis = gemm && hn_attr_int(layer->node, "transA") != 0 ? 0 : -1;
    layer->may_add_bias = gemm;
    return true;
}

/* Each element of a normalization's scale is a filter with one weight. */
static bool shape_normalization(hn_qdq_layer *layer, size_t count)
{
    layer->filters = count;
    layer->to = (hn_weight_strides){0, 1, 0};
    return layer->rank == 1;
}

static bool find_shape(hn_qdq_layer *layer, size_t count)
{
    switch (layer->node->op) {
    case HN_OP_Conv:
    case HN_OP_ConvTranspose:
        return shape_convolution(layer, count);
    case HN_OP_Gemm:
    case HN_OP_MatMul:
        return shape_product(layer, count);
    default:
        return shape_normalization(layer, count);
    }
}

/* NULL unless the value is a finite constant with one element in all, or one for each filter. */
static double *read_bias(hn_arena *arena, const hn_qdq_layer *layer, const hn_value *value,
                         double gain)
{
    const hn_tensor *tensor = hn_constant(value);
    size_t count = hn_layer_outputs(layer);
    if (!tensor || tensor->dtype != HN_FLOAT || !hn_tensor_is_finite(tensor))
        return NULL;
    bool row = tensor->count == count && tensor->rank > 0 &&
               (size_t)tensor->dims[tensor->rank - 1] == count;
    if (!row && tensor->count != 1)
        return NULL;
    double *bias = HN_ARRAY(arena, double, count);
    for (size_t i = 0; i < count; i++)
        bias[i] = gain * hn_tensor_double(tensor, row ? i : 0);
    return bias;
}

static void take_add(hn_arena *arena, hn_qdq_layer *layer)
{
    const hn_value *product = layer->node->outputs[0];
    hn_node *add = hn_sole_reader(product);
    layer->may_add_bias = true;
    if (!add || add->op != HN_OP_Add || add->graph != layer->node->graph)
        return;
    const hn_value *other = add->inputs[add->inputs[0].value == product].value;
    const hn_tensor *row = hn_constant(other);
    if (row && (row->rank <= 1 || row->rank <= product->type->shape.rank))
        layer->bias = read_bias(arena, layer, other, 1);
    layer->bias_add = layer->bias ? add : NULL;
}

static const char *take_gemm_terms(hn_arena *arena, hn_qdq_layer *layer)
{
    float alpha = hn_attr_float(layer->node, "alpha"), beta = hn_attr_float(layer->node, "beta");
    const hn_value *addend = beta != 0 ? hn_input(layer->node, 2) : NULL;
    if (!isfinite(alpha) || !isfinite(beta))
        return "its alpha or beta is not finite";
    layer->bias = read_bias(arena, layer, addend, beta);
    layer->loose_addend = addend && !layer->bias;
    if (alpha != 1) {
        float *gains = HN_ARRAY(arena, float, layer->filters);
        for (size_t i = 0; i < layer->filters; i++)
            gains[i] = alpha;
        layer->filter_gains = gains;
    }
    return NULL;
}

static const char *find_bias(hn_arena *arena, hn_qdq_layer *layer, bool takes_add)
{
    if (layer->node->op == HN_OP_Gemm)
        return take_gemm_terms(arena, layer);
    if (layer->node->op == HN_OP_MatMul && takes_add && layer->rank == 2)
        take_add(arena, layer);
    if (!hn_input(layer->node, 2))
        return NULL;
    layer->bias = read_bias(arena, layer, hn_input(layer->node, 2), 1);
    return layer->bias ? NULL : "its bias is not a finite constant";
}

const char *hn_layer_describe(hn_arena *arena, hn_node *node, bool takes_add, hn_qdq_layer *layer)
{
    hn_value *stored = source_of(hn_input(node, 1));
    const hn_tensor *weights = hn_constant(stored);
    if (!weights)
        return why_not_stored(node);
    if (weights->dtype != HN_FLOAT)
        return "its weight is not float32";
    *layer = (hn_qdq_layer){.node = node,
                            .stored = stored,
                            .rank = weights->rank,
                            .dims = weights->dims,
                            .groups = 1,
                            .inputs = 1,
                            .taps = 1,
                            .filter_axis = -1};
    bool turned = stored != hn_input(node, 1);
    if (turned) {
        const int64_t swapped[] = {weights->dims[1], weights->dims[0]};
        layer->dims = HN_COPY(arena, int64_t, swapped, 2);
    }
    if (weights->count == 0 || !find_shape(layer, weights->count))
        return "its weight is empty or of an unusual rank";
    layer->from = layer->to;
    if (turned)
        layer->from = layer->filter_axis == 1 ? (hn_weight_strides){0, layer->inputs, 1}
                                              : (hn_weight_strides){0, 1, layer->filters};
    return find_bias(arena, layer, takes_add);
}

bool hn_layer_ensure_bias(hn_arena *arena, hn_qdq_layer *layer)
{
    if (!layer->bias && layer->may_add_bias)
        layer->bias = HN_ARRAY(arena, double, hn_layer_outputs(layer));
    return layer->bias != NULL;
}

static size_t panels_in_group(const hn_qdq_layer *layer)
{
    return (layer->filters + HN_PANEL_WIDTH - 1) / HN_PANEL_WIDTH;
}

size_t hn_panel_count(const hn_qdq_layer *layer)
{
    return layer->groups * panels_in_group(layer);
}

hn_panel hn_panel_at(const hn_qdq_layer *layer, size_t index)
{
    size_t first = index % panels_in_group(layer) * HN_PANEL_WIDTH, rest = layer->filters - first;
    return (hn_panel){index / panels_in_group(layer), first,
                      rest < HN_PANEL_WIDTH ? rest : HN_PANEL_WIDTH};
}
