#include "quant/layer.h"

#include <math.h>

#include "quant/values.h"

hn_layer_kind hn_layer_kind_of(hn_op op)
{
    if (op == HN_OP_Conv || op == HN_OP_ConvTranspose)
        return HN_LAYER_CONVOLUTION;
    if (op == HN_OP_Gemm || op == HN_OP_MatMul)
        return HN_LAYER_PRODUCT;
    if (op == HN_OP_InstanceNormalization || op == HN_OP_LayerNormalization ||
        op == HN_OP_RMSNormalization)
        return HN_LAYER_NORMALIZATION;
    if (op == HN_OP_MS_Attention)
        return HN_LAYER_ATTENTION;
    return op == HN_OP_Gather ? HN_LAYER_LOOKUP : HN_LAYER_NONE;
}

hn_value *hn_matrix_transposed_by(const hn_node *node)
{
    if (!node || node->op != HN_OP_Transpose)
        return NULL;
    const hn_tensor *tensor = hn_constant(hn_input(node, 0));
    hn_ints perm = hn_attr_ints(node, "perm");
    bool swaps = tensor && tensor->rank == 2 && (perm.count == 0 || perm.items[0] == 1);
    return swaps ? hn_input(node, 0) : NULL;
}

static hn_value *weight_input(const hn_node *node)
{
    return hn_input(node, node->op != HN_OP_Gather);
}

hn_value *hn_stored_weight(const hn_node *node)
{
    hn_value *matrix = hn_matrix_transposed_by(weight_input(node)->producer);
    return matrix ? matrix : weight_input(node);
}

static const char *why_not_constant(const hn_layer *layer)
{
    const hn_value *weight = weight_input(layer->node);
    if (weight->initializer)
        return "its weight is a graph input too, which a caller may override";
    if (hn_made_by(weight, HN_OP_Transpose))
        weight = hn_input(weight->producer, 0);
    if (hn_dequantizes(weight->producer))
        return "quantized already";
    return hn_constant(layer->x) ? "its weight is on the left" : "it has no constant weight";
}

static bool shape_convolution(hn_layer *layer, hn_weight *w)
{
    const int64_t *dims = w->tensor->dims;
    int64_t groups = hn_attr_int(layer->node, "group");
    if (w->tensor->rank < 3 || groups < 1 || dims[0] % groups != 0)
        return false;
    size_t outer = (size_t)(dims[0] / groups), inner = (size_t)dims[1];
    size_t taps = w->tensor->count / (size_t)dims[0] / inner, group = outer * inner * taps;
    bool forward = layer->node->op == HN_OP_Conv;
    w->groups = (size_t)groups;
    w->taps = taps;
    w->filters = forward ? outer : inner;
    w->inputs = forward ? inner : outer;
    w->strides =
        forward ? (hn_strides){group, inner * taps, taps} : (hn_strides){group, taps, inner * taps};
    w->filter_axis = forward ? 0 : groups == 1 ? 1 : -1;
    layer->has_channels = forward;
    layer->channel_axis = 1;
    layer->may_add_bias = true;
    return true;
}

/* A MatMul may have a batch of matrices, each of which is a group. */
static bool shape_matrix(hn_layer *layer, hn_weight *w)
{
    const hn_node *node = layer->node;
    bool gemm = node->op == HN_OP_Gemm, looks_up = layer->kind == HN_LAYER_LOOKUP;
    int rank = w->tensor->rank;
    if (rank < 2 || (gemm && rank > 2))
        return false;
    bool by_rows = looks_up || (gemm && hn_attr_int(node, "transB") != 0);
    w->transposed = by_rows != (w->value != weight_input(node));
    w->inputs = (size_t)w->tensor->dims[rank - 2 + w->transposed];
    w->filters = (size_t)w->tensor->dims[rank - 1 - w->transposed];
    w->groups = w->tensor->count / w->inputs / w->filters;
    w->strides = w->transposed ? (hn_strides){0, w->inputs, 1}
                               : (hn_strides){w->inputs * w->filters, 1, w->filters};
    w->filter_axis = rank > 2 ? -1 : !by_rows;
    layer->has_channels = rank == 2 && !looks_up;
    layer->channel_axis = gemm && hn_attr_int(node, "transA") != 0 ? 0 : -1;
    layer->may_add_bias = gemm;
    return true;
}

static bool find_shape(hn_layer *layer, hn_weight *w)
{
    if (layer->kind == HN_LAYER_CONVOLUTION)
        return shape_convolution(layer, w);
    if (layer->kind != HN_LAYER_NORMALIZATION)
        return shape_matrix(layer, w);
    w->filters = w->tensor->count;
    w->strides = (hn_strides){0, 1, 0};
    return w->tensor->rank == 1;
}

static const char *find_weight(hn_arena *arena, hn_layer *layer, hn_quant_mode mode)
{
    hn_value *value = hn_stored_weight(layer->node);
    const hn_tensor *tensor = hn_constant(value);
    if (!tensor)
        return why_not_constant(layer);
    if (tensor->dtype != HN_FLOAT && !(tensor->dtype == HN_FLOAT16 && mode == HN_QUANT_BLOCKS))
        return "its weight is not float32";
    if (mode != HN_QUANT_STATIC && (tensor->rank != 2 || tensor->count == 0))
        return "its weight is not a matrix";
    hn_weight w = {value,
                   tensor,
                   .groups = 1,
                   .inputs = 1,
                   .taps = 1,
                   .filter_axis = -1,
                   .emitted.arena = arena};
    if (tensor->count == 0 || !find_shape(layer, &w))
        return "its weight is empty or of an unusual rank";
    layer->weight = HN_COPY(arena, hn_weight, &w, 1);
    return NULL;
}

hn_layer *hn_layer_new(hn_arena *arena, hn_node *node, hn_quant_mode mode)
{
    hn_layer layer = {hn_layer_kind_of(node->op), node, .alpha = 1, .beta = 1};
    layer.x = hn_input(node, layer.kind == HN_LAYER_LOOKUP);
    layer.rank = layer.x ? layer.x->type->shape.rank : 0;
    if (node->op == HN_OP_Gemm) {
        layer.alpha = hn_attr_float(node, "alpha");
        layer.beta = hn_attr_float(node, "beta");
    }
    layer.addend = layer.beta != 0 ? hn_input(node, 2) : NULL;
    layer.reason = find_weight(arena, &layer, mode);
    return HN_COPY(arena, hn_layer, &layer, 1);
}

/* NULL unless the value is a finite constant with one element in all, or one for each filter. */
static double *read_bias(hn_arena *arena, const hn_layer *layer, const hn_value *value)
{
    const hn_tensor *tensor = hn_constant(value);
    size_t count = hn_weight_outputs(layer->weight);
    if (!tensor || tensor->dtype != HN_FLOAT || !hn_tensor_is_finite(tensor))
        return NULL;
    bool row = hn_is_row(value, count);
    if (!row && tensor->count != 1)
        return NULL;
    double *bias = HN_ARRAY(arena, double, count);
    for (size_t i = 0; i < count; i++)
        bias[i] = layer->beta * hn_tensor_double(tensor, row ? i : 0);
    return bias;
}

static void take_add(hn_arena *arena, hn_layer *layer)
{
    const hn_value *product = layer->node->outputs[0];
    hn_node *add = hn_sole_reader(product);
    layer->may_add_bias = true;
    if (!add || add->op != HN_OP_Add || add->graph != layer->node->graph)
        return;
    const hn_value *other = add->inputs[add->inputs[0].value == product].value;
    const hn_tensor *row = hn_constant(other);
    if (row && (row->rank <= 1 || row->rank <= product->type->shape.rank))
        layer->bias = read_bias(arena, layer, other);
    layer->bias_add = layer->bias ? add : NULL;
}

const char *hn_layer_read_bias(hn_arena *arena, hn_layer *layer, bool takes_add)
{
    hn_weight *w = layer->weight;
    if (!isfinite(layer->alpha) || !isfinite(layer->beta))
        return "its alpha or beta is not finite";
    if (layer->alpha != 1) {
        float *gains = HN_ARRAY(arena, float, w->filters);
        for (size_t i = 0; i < w->filters; i++)
            gains[i] = layer->alpha;
        w->filter_gains = gains;
    }
    layer->bias = read_bias(arena, layer, layer->addend);
    if (layer->node->op == HN_OP_MatMul && takes_add && w->tensor->rank == 2)
        take_add(arena, layer);
    layer->keeps_addend = layer->addend && !layer->bias;
    bool fits = !layer->keeps_addend || layer->node->op == HN_OP_Gemm;
    return fits ? NULL : "its bias is not a finite constant";
}

void hn_layer_ensure_bias(hn_arena *arena, hn_layer *layer)
{
    if (!layer->bias && layer->may_add_bias)
        layer->bias = HN_ARRAY(arena, double, hn_weight_outputs(layer->weight));
}

hn_node_input hn_bias_of(const hn_layer *layer)
{
    const hn_value *product = layer->node->outputs[0];
    hn_node *reader = hn_sole_reader(product);
    hn_op op = reader && layer->kind == HN_LAYER_PRODUCT ? reader->op : HN_OP_UNKNOWN;
    hn_node_input bias = {reader, 1};
    if (layer->addend)
        bias = (hn_node_input){layer->node, 2};
    else if (op == HN_OP_Add)
        bias.index = hn_input(reader, 0) == product;
    else if (op == HN_OP_MS_SkipLayerNormalization)
        bias.index = 4;
    else if (op != HN_OP_MS_BiasGelu && op != HN_OP_MS_FastGelu)
        return (hn_node_input){0};
    bool is_row = hn_is_row(hn_input(bias.node, bias.index), layer->weight->filters);
    return is_row ? bias : (hn_node_input){0};
}

void hn_share_weights(hn_arena *arena, hn_layer_list layers)
{
    hn_map shared = {.arena = arena};
    for (size_t i = 0; i < layers.count; i++) {
        hn_layer *layer = layers.items[i];
        hn_weight *w = layer->weight;
        if (layer->reason)
            continue;
        const void *source = w->input_gains || w->filter_gains ? (void *)w : w->value;
        const uintptr_t key[] = {(uintptr_t)source, w->groups,     w->filters,
                                 w->strides.filter, w->transposed, (uintptr_t)w->filter_axis};
        void **slot = hn_map_slot(&shared, HN_KEY(key));
        w = layer->weight = *slot = *slot ? *slot : w;
        w->lookups += layer->kind == HN_LAYER_LOOKUP;
        HN_PUSH(arena, w->layers, layer);
    }
}
