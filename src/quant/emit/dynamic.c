/* y = alpha * x @ w + beta * c becomes
 *
 *     xq, x_scale, x_zero = DynamicQuantizeLinear(x)
 *     y = Cast(MatMulInteger(xq, wq, x_zero, 0)) * (x_scale * (alpha * w_scales)) + beta * c
 *
 * and y = Gather(table, i) becomes Cast(Gather(wq, i)) * Gather(w_scales, i). Unsigned weights
 * are the same numbers about a zero point of 128. */
#include "quant/emit/dynamic.h"

#include "quant/algorithms/outliers.h"
#include "quant/algorithms/smoothing.h"
#include "quant/emit/nodes.h"
#include "tensor/layout.h"

enum { UNSIGNED_ZERO = 128 };

/* Each value is made on first use. */
typedef struct int8_weight {
    hn_int8_matrix matrix;
    hn_value *values, *columns, *zero_point, *scales, *row_scales;
} int8_weight;

typedef struct quantizer {
    hn_arena *arena, *scratch;
    bool reduce_range, is_unsigned;
    hn_map activations; /* to the DynamicQuantizeLinear node */
} quantizer;

hone_status hn_dynamic_check_op_types(hn_strings op_types, hone_error *err)
{
    return hn_check_layer_types(op_types, HN_QUANT_DYNAMIC, err);
}

static const hn_tensor *as_unsigned(hn_arena *arena, const hn_tensor *values)
{
    hn_tensor *shifted = hn_tensor_new(arena, HN_UINT8, values->rank, values->dims);
    uint8_t *to = hn_tensor_data(shifted);
    for (size_t i = 0; i < values->count; i++)
        to[i] = (uint8_t)(((const int8_t *)values->data)[i] + UNSIGNED_ZERO);
    hn_arena_release(arena, values->data);
    return shifted;
}

static int8_weight *convert(quantizer *q, hn_weight *weight)
{
    if (weight->converted)
        return weight->converted;
    int8_weight *w = weight->converted = HN_NEW(q->scratch, int8_weight);
    w->matrix = hn_matrix_to_int8(q->arena, weight->matrix, weight->gains,
                                  q->reduce_range && weight->products > 0);
    const hn_tensor *values = w->matrix.values;
    if (!values)
        return w;
    bool turns = weight->matrix.transposed && !weight->lookups;
    if (turns) {
        values = hn_tensor_transpose(q->arena, values, (int64_t[]){1, 0});
        hn_arena_release(q->arena, w->matrix.values->data);
    }
    if (q->is_unsigned)
        values = as_unsigned(q->arena, values);
    w->values = hn_splice_constant(weight->value, "quantized", values);
    w->columns = weight->lookups ? NULL : w->values;
    return w;
}

/* A tied table is stored once, by rows. The runtime folds the Transpose as it loads the model. */
static hn_value *columns_of(int8_weight *w)
{
    if (!w->columns)
        w->columns = hn_splice_after(w->values, "columns", HN_OP_Transpose, NULL);
    return w->columns;
}

/* Optional, but some settings of ONNX Runtime 1.24 compute wrongly without it. */
static hn_value *zero_point_of(quantizer *q, const hn_layer *layer, int8_weight *w)
{
    if (!w->zero_point)
        w->zero_point =
            hn_splice_constant(layer->weight->value, "zero_point",
                               q->is_unsigned ? hn_tensor_scalar(q->arena, HN_UINT8, UNSIGNED_ZERO)
                                              : hn_tensor_scalar(q->arena, HN_INT8, 0));
    return w->zero_point;
}

static hn_value *scales_of(quantizer *q, const hn_layer *layer, int8_weight *w)
{
    if (layer->alpha != 1)
        return hn_splice_constant(layer->weight->value, "scale",
                                  hn_tensor_times(q->arena, w->matrix.scales, layer->alpha));
    if (!w->scales)
        w->scales = hn_splice_constant(layer->weight->value, "scale", w->matrix.scales);
    return w->scales;
}

/* One for each activation in each graph: the runtime fuses no nodes across a subgraph's edge. */
static const hn_node *activation_of(quantizer *q, const hn_layer *layer)
{
    hn_graph *graph = layer->node->graph;
    const uintptr_t key[] = {(uintptr_t)layer->x, (uintptr_t)graph, layer->transpose_x};
    void **slot = hn_map_slot(&q->activations, HN_KEY(key));
    if (*slot)
        return *slot;
    hn_value *x = hn_layer_input(layer);
    hn_node *node = *slot = hn_node_new(graph, layer->node, HN_OP_DynamicQuantizeLinear, 1, 3);
    hn_node_set_input(node, 0, x);
    hn_node_set_output(node, 0, hn_splice_value(graph, x, "quantized"));
    hn_node_set_output(node, 1, hn_splice_value(graph, x, "scale"));
    hn_node_set_output(node, 2, hn_splice_value(graph, x, "zero_point"));
    node->name = hn_output(node, 0)->name;
    return node;
}

static hn_value *as_float(hn_node *place, hn_value *integers)
{
    hn_value *real = hn_splice_before(place, "real", HN_OP_Cast, integers, NULL);
    hn_attr_set_int(real->producer, "to", HN_FLOAT);
    return real;
}

static void rewrite_product(quantizer *q, const hn_layer *layer, int8_weight *w)
{
    hn_node *node = layer->node;
    const hn_node *x = activation_of(q, layer);
    hn_value *step =
        hn_splice_before(node, "step", HN_OP_Mul, hn_output(x, 1), scales_of(q, layer, w));
    hn_value *sums =
        hn_splice_before(node, "sums", HN_OP_MatMulInteger, hn_output(x, 0), columns_of(w));
    hn_node_set_input(sums->producer, 2, hn_output(x, 2));
    hn_node_set_input(sums->producer, 3, zero_point_of(q, layer, w));
    hn_value *y = hn_splice_before(node, "product", HN_OP_Mul, as_float(node, sums), step);
    if (layer->c)
        y = hn_splice_before(node, "biased", HN_OP_Add, y, hn_layer_bias(layer));
    hn_splice_replace(node, sums->producer, y);
}

static void rewrite_attention(quantizer *q, const hn_layer *layer, int8_weight *w)
{
    hn_node *node = layer->node;
    const hn_node *x = activation_of(q, layer);
    hn_value *bias = hn_input(node, 2);
    if (!bias)
        bias = hn_splice_constant(layer->weight->value, "bias",
                                  hn_tensor_times(q->arena, w->matrix.scales, 0));
    hn_value *const inputs[] = {hn_output(x, 0),
                                columns_of(w),
                                bias,
                                hn_output(x, 1),
                                scales_of(q, layer, w),
                                hn_input(node, 3),
                                hn_output(x, 2),
                                zero_point_of(q, layer, w),
                                hn_input(node, 4)};
    hn_value *y = hn_splice_before(node, "attended", HN_OP_MS_QAttention, inputs[0], NULL);
    hn_node *heir = y->producer;
    for (int i = 1; i < (int)HN_COUNT(inputs); i++)
        if (inputs[i])
            hn_node_set_input(heir, i, inputs[i]);
    for (int i = 0; i < node->attr_count; i++)
        if (hn_schema_attr(heir->schema, node->attrs[i].name))
            hn_attr_set(heir, node->attrs[i]);
    hn_value *present = hn_output(node, 1);
    if (present) {
        hn_node_set_output(node, 1, NULL);
        hn_node_set_output(heir, 1, present);
    }
    hn_splice_replace(node, heir, y);
}

static void rewrite_lookup(quantizer *q, const hn_layer *layer, int8_weight *w)
{
    hn_node *node = layer->node;
    const hn_weight *weight = layer->weight;
    if (!w->row_scales) {
        const int64_t dims[] = {(int64_t)weight->matrix.width, 1};
        w->row_scales = hn_splice_constant(weight->value, "row_scale",
                                           hn_tensor_reshaped(q->arena, w->matrix.scales, 2, dims));
    }
    hn_value *rows = hn_splice_before(node, "rows", HN_OP_Gather, w->values, layer->x);
    hn_value *steps = hn_splice_before(node, "step", HN_OP_Gather, w->row_scales, layer->x);
    hn_value *levels = as_float(node, rows);
    if (q->is_unsigned)
        levels = hn_splice_before(
            node, "centred", HN_OP_Sub, levels,
            hn_splice_constant(weight->value, "centre",
                               hn_tensor_scalar(q->arena, HN_FLOAT, UNSIGNED_ZERO)));
    hn_value *y = hn_splice_before(node, "scaled", HN_OP_Mul, levels, steps);
    hn_splice_replace(node, rows->producer, hn_undo_smoothing(layer, y));
}

static void quantize_layer(quantizer *q, hn_quant_scope *scope, const hn_layer *layer)
{
    int8_weight *w = layer->reason ? NULL : convert(q, layer->weight);
    hn_quant_record(scope, layer->node, w ? w->matrix.problem : layer->reason);
    if (!w || w->matrix.problem)
        return;
    if (layer->kind == HN_LAYER_PRODUCT)
        rewrite_product(q, layer, w);
    else if (layer->kind == HN_LAYER_ATTENTION)
        rewrite_attention(q, layer, w);
    else
        rewrite_lookup(q, layer, w);
}

void hn_quantize_lookup_to_int8(hn_arena *scratch, hn_quant_scope *scope, const hn_layer *layer)
{
    quantizer q = {.arena = layer->node->graph->model->arena, .scratch = scratch};
    quantize_layer(&q, scope, layer);
}

hone_status hn_quantize_dynamic(hn_model *model, hn_quant_scope *scope,
                                const hn_quant_recipe *recipe, const hn_calibration *calibration,
                                hone_error *err)
{
    (void)err;
    hn_arena *scratch = hn_arena_new();
    quantizer q = {model->arena,
                   scratch,
                   recipe->reduce_range,
                   recipe->weight_type == HN_UINT8,
                   {.arena = scratch}};
    hn_model_require_ir(model, hn_opset_ir_version(HN_DYNAMIC_OPSET));
    hn_layers layers = hn_find_layers(scratch, model, scope, HN_QUANT_DYNAMIC);
    if (recipe->equalization) {
        hn_profile_inputs(scratch, layers, calibration);
        hn_smooth_outliers(scratch, layers, HN_QUANT_DYNAMIC);
    }
    for (size_t i = 0; i < layers.count; i++)
        quantize_layer(&q, scope, &layers.items[i]);
    hn_arena_free(scratch);
    return HONE_OK;
}
