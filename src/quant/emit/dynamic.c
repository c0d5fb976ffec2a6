/* With a scale for each token, x @ w becomes
 *
 *     peak = Max(ReduceMax(Abs(x)), least)
 *     Cast(MatMulInteger(QuantizeLinear(x / peak, step), wq)) * (step * w_scales) * peak
 *
 * A fixed scale needs no peak. With one for the tensor, DynamicQuantizeLinear finds the step.
 * Gather(table, i) becomes Cast(Gather(wq, i)) * Gather(w_scales, i). */
#include "quant/emit/products.h"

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

static hn_value *scales_times(hn_weight *w, double factor)
{
    void **slot = hn_map_slot(&w->emitted, HN_KEY(factor));
    return *slot = *slot ? *slot : hn_make_scaled(w->value, "scale", w->codes.scales, factor);
}

typedef struct activation {
    hn_value *codes, *step, *zero_point;
    hn_value *peak; /* of each token, or NULL */
} activation;

static hn_value *peak_of(const hn_layer *layer, hn_value *x)
{
    hn_node *place = layer->node;
    hn_value *sizes = layer->one_sided ? x : hn_insert_before(place, "sizes", HN_OP_Abs, x, NULL);
    hn_value *largest = hn_insert_before(place, "largest", HN_OP_ReduceMax, sizes, NULL);
    /* ONNX Runtime 1.24 does not reduce a negative axis of an empty tensor. */
    hn_set_axis(largest->producer, layer->rank > 0 ? layer->rank - 1 : -1);
    return hn_insert_before(place, "peak", HN_OP_Max, largest,
                            hn_make_scalar(largest, "least", HN_FLOAT, layer->least_peak));
}

static activation quantize_as_tensor(const hn_layer *layer, hn_value *x)
{
    hn_graph *graph = layer->node->graph;
    activation a = {hn_make_value(graph, x, "quantized"), hn_make_value(graph, x, "scale"),
                    hn_make_value(graph, x, "zero_point"), NULL};
    hn_node *node = hn_node_new(graph, layer->node, HN_OP_DynamicQuantizeLinear, 1, 3);
    hn_node_set_input(node, 0, x);
    hn_node_set_output(node, 0, a.codes);
    hn_node_set_output(node, 1, a.step);
    hn_node_set_output(node, 2, a.zero_point);
    node->name = a.codes->name;
    return a;
}

static activation quantize_on_grid(const hn_layer *layer, hn_value *x)
{
    const hn_value *base = layer->node->outputs[0];
    activation a = {.step = hn_make_scalar(base, "input_scale", HN_FLOAT, layer->input_grid.scale),
                    .zero_point =
                        hn_make_scalar(base, "input_zero", HN_UINT8, layer->input_grid.zero_point),
                    .peak = layer->input_scale == HN_SCALE_TOKEN ? peak_of(layer, x) : NULL};
    if (a.peak)
        x = hn_insert_before(layer->node, "unit", HN_OP_Div, x, a.peak);
    a.codes = hn_insert_before(layer->node, "input", HN_OP_QuantizeLinear, x, a.step);
    hn_node_set_input(a.codes->producer, 2, a.zero_point);
    return a;
}

/* There is one for each activation in each graph, since the runtime fuses no nodes across a
 * subgraph's edge. */
static const activation *quantize_input(hn_dynamic_emitter *e, const hn_layer *layer)
{
    const uintptr_t key[] = {(uintptr_t)layer->x, (uintptr_t)layer->node->graph,
                             (uintptr_t)layer->channel_axis};
    void **slot = hn_map_slot(&e->activations, HN_KEY(key));
    if (!*slot) {
        activation a = (layer->input_scale == HN_SCALE_TENSOR
                            ? quantize_as_tensor
                            : quantize_on_grid)(layer, hn_layer_input(layer));
        *slot = HN_COPY(e->activations.arena, activation, &a, 1);
    }
    return *slot;
}

static hn_value *as_float(hn_node *place, hn_value *integers)
{
    return hn_with_int(hn_insert_before(place, "real", HN_OP_Cast, integers, NULL), "to", HN_FLOAT);
}

/* This operator would multiply a bias by the peaks too. */
static hn_emitted own_product(const hn_layer *layer, const activation *x, hn_value **bias)
{
    hn_weight *w = layer->weight;
    hn_value *y = hn_insert_before(layer->node, "product", HN_OP_MS_MatMulIntegerToFloat, x->codes,
                                   columns_of(w));
    double factor = (double)layer->alpha * (x->peak ? layer->input_grid.scale : 1);
    hn_set_more_inputs(y->producer, 2,
                       (hn_value *[]){x->peak ? x->peak : x->step, scales_times(w, factor),
                                      x->zero_point, zero_point_of(w), x->peak ? NULL : *bias},
                       5);
    *bias = x->peak ? *bias : NULL;
    return (hn_emitted){y->producer, y};
}

/* The runtime fuses the form with one scale for the tensor by itself. */
hn_emitted hn_dynamic_product(hn_dynamic_emitter *e, const hn_layer *layer, hn_value **bias)
{
    const activation *x = quantize_input(e, layer);
    hn_node *node = layer->node;
    hn_weight *w = layer->weight;
    bool as_tensor = layer->input_scale == HN_SCALE_TENSOR;
    if (e->own_operators && !as_tensor)
        return own_product(layer, x, bias);
    hn_value *columns = columns_of(w);
    hn_value *step = as_tensor ? hn_insert_before(node, "step", HN_OP_Mul, x->step,
                                                  scales_times(w, layer->alpha))
                               : scales_times(w, (double)layer->alpha * layer->input_grid.scale);
    hn_value *sums = hn_insert_before(node, "sums", HN_OP_MatMulInteger, x->codes, columns);
    hn_set_more_inputs(sums->producer, 2, (hn_value *[]){x->zero_point, zero_point_of(w)}, 2);
    hn_value *y = hn_insert_before(node, "product", HN_OP_Mul, as_float(node, sums), step);
    if (x->peak)
        y = hn_insert_before(node, "restored", HN_OP_Mul, y, x->peak);
    return (hn_emitted){sums->producer, y};
}

hn_emitted hn_dynamic_attention(hn_dynamic_emitter *e, const hn_layer *layer)
{
    const activation *x = quantize_input(e, layer);
    hn_node *node = layer->node;
    hn_weight *w = layer->weight;
    hn_value *y = hn_insert_before(node, "attended", HN_OP_MS_QAttention, x->codes, columns_of(w));
    hn_set_more_inputs(y->producer, 2,
                       (hn_value *[]){layer->addend ? layer->addend : scales_times(w, 0), x->step,
                                      scales_times(w, 1), hn_input(node, 3), x->zero_point,
                                      zero_point_of(w), hn_input(node, 4)},
                       7);
    hn_copy_attributes(node, y->producer);
    hn_value *present = hn_output(node, 1);
    if (present) {
        hn_node_set_output(node, 1, NULL);
        hn_node_set_output(y->producer, 1, present);
    }
    return (hn_emitted){y->producer, y};
}

hn_emitted hn_dynamic_lookup(const hn_layer *layer)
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
    return (hn_emitted){rows->producer, hn_insert_before(node, "scaled", HN_OP_Mul, y, steps)};
}
