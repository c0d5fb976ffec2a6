/* y = alpha * x @ w + beta * c becomes
 *
 *     xq, x_scale, x_zero = DynamicQuantizeLinear(x)
 *     y = Cast(MatMulInteger(xq, wq, x_zero, 0)) * (x_scale * (alpha * w_scales)) + beta * c
 *
 * and y = Gather(table, i) becomes Cast(Gather(wq, i)) * Gather(w_scales, i). */
#include "quant/emit/forms.h"
#include "quant/emit/nodes.h"

static hn_value *values_of(hn_weight *w)
{
    return hn_weight_constant(w, "quantized", w->codes.values);
}

/* A tied table is stored once, by rows. The runtime folds the Transpose as it loads the model. */
static hn_value *columns_of(hn_weight *w)
{
    hn_value *values = values_of(w);
    void **slot = hn_map_slot(&w->emitted, hn_bytes_of("columns"));
    if (!*slot)
        *slot = w->lookups ? hn_insert_after(values, "columns", HN_OP_Transpose, NULL) : values;
    return *slot;
}

/* Optional, but some settings of ONNX Runtime 1.24 compute wrongly without it. */
static hn_value *zero_point_of(hn_weight *w)
{
    return hn_weight_constant(w, "zero_point", w->codes.zero_points);
}

static hn_value *scales_of(const hn_layer *layer)
{
    hn_weight *w = layer->weight;
    if (layer->alpha != 1)
        return hn_make_scaled(w->value, "scale", w->codes.scales, layer->alpha);
    return hn_weight_constant(w, "scale", w->codes.scales);
}

/* The node that gives the codes, scale and zero point of x. There is one for each activation in
 * each graph, since the runtime fuses no nodes across a subgraph's edge. */
static const hn_node *quantize_input(const hn_layer *layer, hn_map *activations)
{
    hn_graph *graph = layer->node->graph;
    const uintptr_t key[] = {(uintptr_t)layer->x, (uintptr_t)graph, (uintptr_t)layer->channel_axis};
    void **slot = hn_map_slot(activations, HN_KEY(key));
    if (*slot)
        return *slot;
    hn_value *x = hn_layer_input(layer);
    hn_node *node = *slot = hn_node_new(graph, layer->node, HN_OP_DynamicQuantizeLinear, 1, 3);
    hn_node_set_input(node, 0, x);
    hn_node_set_output(node, 0, hn_make_value(graph, x, "quantized"));
    hn_node_set_output(node, 1, hn_make_value(graph, x, "scale"));
    hn_node_set_output(node, 2, hn_make_value(graph, x, "zero_point"));
    node->name = hn_output(node, 0)->name;
    return node;
}

static hn_value *as_float(hn_node *place, hn_value *integers)
{
    return hn_with_int(hn_insert_before(place, "real", HN_OP_Cast, integers, NULL), "to", HN_FLOAT);
}

static void emit_product(const hn_layer *layer, const hn_node *x)
{
    hn_node *node = layer->node;
    hn_value *columns = columns_of(layer->weight);
    hn_value *step = hn_insert_before(node, "step", HN_OP_Mul, hn_output(x, 1), scales_of(layer));
    hn_value *sums = hn_insert_before(node, "sums", HN_OP_MatMulInteger, hn_output(x, 0), columns);
    hn_node_set_input(sums->producer, 2, hn_output(x, 2));
    hn_node_set_input(sums->producer, 3, zero_point_of(layer->weight));
    hn_value *y = hn_insert_before(node, "product", HN_OP_Mul, as_float(node, sums), step);
    hn_replace_layer(layer, sums->producer, y);
}

static void emit_attention(const hn_layer *layer, const hn_node *x)
{
    hn_node *node = layer->node;
    hn_weight *w = layer->weight;
    hn_value *y =
        hn_insert_before(node, "attended", HN_OP_MS_QAttention, hn_output(x, 0), columns_of(w));
    hn_value *bias =
        layer->addend ? layer->addend : hn_make_scaled(w->value, "bias", w->codes.scales, 0);
    hn_value *scales = scales_of(layer), *mask = hn_input(node, 3), *past = hn_input(node, 4);
    hn_value *const more[] = {
        bias, hn_output(x, 1), scales, mask, hn_output(x, 2), zero_point_of(w), past};
    for (int i = 0; i < (int)HN_COUNT(more); i++)
        if (more[i])
            hn_node_set_input(y->producer, 2 + i, more[i]);
    hn_copy_attributes(node, y->producer);
    hn_value *present = hn_output(node, 1);
    if (present) {
        hn_node_set_output(node, 1, NULL);
        hn_node_set_output(y->producer, 1, present);
    }
    hn_replace_layer(layer, y->producer, y);
}

static void emit_lookup(const hn_layer *layer)
{
    hn_node *node = layer->node;
    hn_weight *w = layer->weight;
    hn_value *rows = hn_insert_before(node, "rows", HN_OP_Gather, values_of(w), layer->x);
    const hn_tensor *column = hn_tensor_reshaped(node->graph->model->arena, w->codes.scales, 2,
                                                 (int64_t[]){(int64_t)w->filters, 1});
    hn_value *scales = hn_weight_constant(w, "row_scale", column);
    hn_value *steps = hn_insert_before(node, "step", HN_OP_Gather, scales, layer->x);
    hn_value *y = as_float(node, rows);
    double zero = hn_tensor_double(w->codes.zero_points, 0);
    if (zero != 0)
        y = hn_insert_before(node, "centred", HN_OP_Sub, y,
                             hn_make_scalar(w->value, "centre", HN_FLOAT, zero));
    hn_replace_layer(layer, rows->producer, hn_insert_before(node, "scaled", HN_OP_Mul, y, steps));
}

void hn_emit_dynamic(const hn_layer *layer, hn_map *activations)
{
    if (layer->kind == HN_LAYER_LOOKUP)
        emit_lookup(layer);
    else if (layer->kind == HN_LAYER_ATTENTION)
        emit_attention(layer, quantize_input(layer, activations));
    else
        emit_product(layer, quantize_input(layer, activations));
}
