/* A value that is made as integers keeps its name and its readers, as the output of its
 * DequantizeLinear. */
#include <math.h>

#include "ir/order.h"
#include "quant/algorithms/smoothing.h"
#include "quant/emit/forms.h"
#include "quant/emit/from_codes.h"

typedef struct emitter {
    const hn_static_plan *plan;
    hn_arena *arena;    /* the model's */
    hn_map dequantized; /* from a value, a graph and a width to what is read in its place */
    hn_map codes;       /* from a constant and a width to its codes */
    HN_VEC(hn_rounded_constant) rounded; /* those that are to be stored only as codes */
    hn_values products;                  /* the results of layers that give floats */
} emitter;

static hn_scaling scaling_of(const hn_value *base, hn_grid grid)
{
    hn_value *scale = hn_make_scalar(base, "scale", HN_FLOAT, grid.scale);
    return (hn_scaling){scale, hn_make_scalar(base, "zero_point", grid.dtype, grid.zero_point), 0};
}

/* A QuantizeLinear and a DequantizeLinear. Without an `output`, one is named after `base`. */
static hn_value *insert_pair(hn_place place, hn_value *real, hn_scaling scaling,
                             const hn_value *base, hn_value *output)
{
    hn_value *codes = hn_make_value(place.graph, base, "quantized");
    hn_insert_scaling(place, HN_OP_QuantizeLinear, real, scaling, codes);
    if (!output)
        return hn_insert_dequantize(place, codes, scaling, base);
    return hn_insert_scaling(place, HN_OP_DequantizeLinear, codes, scaling, output);
}

static hn_value *encode(emitter *e, const hn_value *base, const hn_tensor *tensor, hn_grid grid)
{
    return hn_make_constant(base, "quantized", hn_grid_encode(e->arena, grid, tensor));
}

static hn_value *insert_constant(emitter *e, hn_place place, hn_value *value, hn_grid grid)
{
    hn_scaling scaling = scaling_of(value, grid);
    const uintptr_t key[] = {(uintptr_t)value, (uintptr_t)grid.dtype};
    void **codes = hn_map_slot(&e->codes, HN_KEY(key));
    if (!*codes)
        *codes = encode(e, value, hn_constant(value), grid);
    if (hn_plan_of(e->plan, value)->storage == HN_STORE_CODES)
        HN_PUSH(e->plan->arena, e->rounded,
                (hn_rounded_constant){value, *codes, scaling, .weight = NULL});
    return hn_insert_dequantize(place, *codes, scaling, value);
}

static bool is_on_grid(const hn_value *value, hn_grid grid)
{
    hn_grid own;
    return hn_dequantizes(value->producer) && hn_grid_of_node(value->producer, &own) &&
           own.dtype == grid.dtype;
}

/* The runtime fuses no nodes across the edge of a subgraph, so each graph gets its own. A value
 * that is made in the other width gets a second pair. QNN's provider takes the DequantizeLinear and
 * QuantizeLinear in the middle as one conversion. */
static hn_value *dequantized(emitter *e, const hn_plan_step *step, hn_value *value)
{
    hn_node *reader = step->node;
    const hn_value_plan *planned = hn_plan_of(e->plan, value);
    hn_grid grid = planned->grids[step->wide];
    if (value->graph == reader->graph &&
        (planned->made ? planned->step->wide == step->wide : is_on_grid(value, grid)))
        return value;
    const uintptr_t key[] = {(uintptr_t)value, (uintptr_t)reader->graph, step->wide};
    void **slot = hn_map_slot(&e->dequantized, HN_KEY(key));
    if (*slot)
        return *slot;
    hn_place place = hn_place_before(reader);
    if (hn_constant(value) && planned->storage != HN_STORE_FLOATS)
        return *slot = insert_constant(e, place, value, grid);
    return *slot = insert_pair(place, value, scaling_of(value, grid), value, NULL);
}

static void quantize_result(emitter *e, hn_value *value)
{
    const hn_value_plan *planned = hn_plan_of(e->plan, value);
    if (!planned->made || hn_quantizes(hn_sole_reader(value)))
        return;
    hn_place place = hn_place_after(value->producer);
    hn_scaling scaling = scaling_of(value, planned->grids[planned->step->wide]);
    insert_pair(place, hn_detach_output(value, "real"), scaling, value, value);
}

/* Layers */

static hn_value *smoothed(const hn_layer *layer)
{
    hn_smoothing *smoothing = layer->smoothing;
    if (smoothing->result)
        return smoothing->result;
    hn_place place = hn_place_before(layer->node);
    const hn_weight *w = layer->weight;
    hn_value *x = layer->x, *gains = hn_make_constant(x, "gains", hn_smoothed_row(w, NULL, NULL));
    hn_value *y =
        hn_insert_node(place, HN_OP_Mul, x, gains, hn_make_value(x->graph, x, "smoothed"));
    if (w->input_shifts) {
        hn_value *offsets =
            hn_make_constant(x, "offsets", hn_smoothed_row(w, NULL, w->input_shifts));
        y = hn_insert_node(place, HN_OP_Add, y, offsets, hn_make_value(x->graph, x, "centered"));
    }
    return smoothing->result = insert_pair(place, y, scaling_of(y, layer->input_grid), y, NULL);
}

static hn_value *insert_bias(emitter *e, const hn_layer *layer)
{
    const hn_value *base = layer->node->outputs[0];
    if (!layer->bias_codes.values) {
        int64_t count = (int64_t)hn_weight_outputs(layer->weight);
        hn_tensor *bias = hn_tensor_new(e->arena, HN_FLOAT, 1, &count);
        hn_tensor_write_doubles(bias, 0, bias->count, layer->bias);
        return hn_make_constant(base, "bias", bias);
    }
    hn_value *values = hn_make_constant(base, "bias_quantized", layer->bias_codes.values);
    hn_scaling scaling = {hn_make_constant(base, "bias_scale", layer->bias_codes.scales), NULL, 0};
    return hn_insert_scaling(hn_place_before(layer->node), HN_OP_DequantizeLinear, values, scaling,
                             hn_make_value(base->graph, base, "bias"));
}

/* Makes the node's output the sum of what it computes and `addend` times `gain`. */
static void add_after(hn_node *node, hn_value *addend, float gain)
{
    hn_place place = hn_place_after(node);
    hn_value *sum = node->outputs[0], *product = hn_detach_output(sum, "product");
    if (gain != 1) {
        hn_value *beta = hn_make_scalar(sum, "beta", HN_FLOAT, gain);
        addend = hn_insert_node(place, HN_OP_Mul, addend, beta,
                                hn_make_value(node->graph, sum, "addend"));
    }
    hn_insert_node(place, HN_OP_Add, product, addend, sum);
}

static void attach_bias(const hn_layer *layer, hn_value *bias)
{
    hn_node *node = layer->node;
    if (layer->bias_add) {
        hn_replace_input(layer->bias_add, hn_input(layer->bias_add, 0) == node->outputs[0], bias);
    } else if (node->op == HN_OP_MatMul) {
        add_after(node, bias, 1);
    } else {
        if (layer->keeps_addend)
            add_after(node, layer->addend, layer->beta);
        hn_replace_input(node, 2, bias);
    }
    if (node->op == HN_OP_Gemm) {
        hn_attr_remove(node, "alpha");
        hn_attr_remove(node, "beta");
    }
}

static hn_value *insert_weight(emitter *e, const hn_layer *layer)
{
    hn_weight *w = layer->weight;
    hn_place place = hn_place_before(layer->node);
    hn_value *floats = hn_input(layer->node, 1);
    hn_value *codes =
        w->rounded_at_load ? NULL : hn_weight_constant(w, "quantized", w->codes.values);
    hn_scaling scaling = {hn_weight_constant(w, "scale", w->codes.scales),
                          hn_weight_constant(w, "zero_point", w->codes.zero_points),
                          w->filter_axis};
    if (!codes)
        return insert_pair(place, hn_insert_gains(place, HN_OP_Mul, w, floats), scaling, w->value,
                           NULL);
    /* With 16-bit inputs, ONNX Runtime 1.32 fuses the weight into the product, and then fails to
     * find constants that lie outside the subgraph. It fuses nothing across the edge. */
    if (codes->graph != place.graph && hn_dtype_bits(layer->input_grid.dtype) == 16)
        place = (hn_place){codes->graph, codes->graph->first};
    if (hn_plan_of(e->plan, w->value)->storage == HN_STORE_CODES && layer->alpha != 0)
        HN_PUSH(e->plan->arena, e->rounded,
                (hn_rounded_constant){w->value, codes, scaling, w, floats != w->value});
    return hn_insert_dequantize(place, codes, scaling, w->value);
}

/* A constant that broadcasts along the channels of the layer's result. */
static hn_value *by_filter(emitter *e, const hn_layer *layer, const char *role,
                           const float *numbers)
{
    const hn_weight *w = layer->weight;
    int rank = layer->kind == HN_LAYER_CONVOLUTION ? w->tensor->rank - 1 : 1;
    int64_t *dims = HN_ARRAY(e->plan->arena, int64_t, (size_t)rank);
    for (int i = 0; i < rank; i++)
        dims[i] = i == 0 ? (int64_t)hn_weight_outputs(w) : 1;
    hn_tensor *tensor = hn_tensor_new(e->arena, HN_FLOAT, rank, dims);
    for (size_t i = 0; i < tensor->count; i++)
        hn_tensor_set_double(tensor, i, numbers[i]);
    return hn_make_constant(hn_layer_result(layer), role, tensor);
}

static void undo_rescaling(emitter *e, const hn_plan_step *step, hn_value *result)
{
    hn_rescaling r = step->rescaling;
    hn_value *gains = by_filter(e, step->layer, "gains", r.gains);
    hn_value *shifts = r.shifts ? by_filter(e, step->layer, "offsets", r.shifts) : NULL;
    hn_place place = hn_place_after(result->producer);
    hn_value *y = hn_detach_output(result, "rescaled");
    if (step->rounds_result)
        y = insert_pair(place, y, scaling_of(y, r.grid), y, NULL);
    y = hn_insert_node(place, HN_OP_Mul, y, gains,
                       shifts ? hn_make_value(place.graph, result, "centered") : result);
    if (shifts)
        hn_insert_node(place, HN_OP_Add, y, shifts, result);
}

static void emit_layer(emitter *e, const hn_plan_step *step)
{
    const hn_layer *layer = step->layer;
    hn_node *node = layer->node;
    hn_value *result = hn_layer_result(layer);
    bool needs_mul = layer->smoothing && layer->smoothing->needs_mul;
    hn_replace_input(node, 0, needs_mul ? smoothed(layer) : dequantized(e, step, layer->x));
    hn_replace_input(node, 1, insert_weight(e, layer));
    if (layer->bias)
        attach_bias(layer, insert_bias(e, layer));
    if (step->rescaling.gains)
        undo_rescaling(e, step, result);
    quantize_result(e, result);
    if (e->plan->placement == HN_PLACE_KERNELS && !hn_plan_of(e->plan, result)->made)
        HN_PUSH(e->plan->arena, e->products, result);
}

/* Other nodes */

/* A bound of a Clip; NaN if it is not a constant. */
static double bound_of(const hn_node *clip, int index, double absent)
{
    const hn_tensor *bound = hn_constant(hn_input(clip, index));
    if (!hn_input(clip, index))
        return absent;
    return bound && bound->count == 1 ? hn_tensor_double(bound, 0) : NAN;
}

static bool saturation_clamps(const hn_node *clamp, hn_grid grid)
{
    double low = clamp->op == HN_OP_Relu ? 0 : bound_of(clamp, 1, -INFINITY);
    double high = bound_of(clamp, 2, INFINITY), slack = 0.51;
    return hn_lowest_code(grid.dtype) - grid.zero_point + slack >= low / grid.scale &&
           hn_highest_code(grid.dtype) - grid.zero_point - slack <= high / grid.scale;
}

static bool fold_clamp(emitter *e, const hn_plan_step *step)
{
    hn_node *clamp = step->node;
    hn_value *input = hn_input(clamp, 0);
    const hn_value_plan *planned = hn_plan_of(e->plan, input);
    if (!planned->made || !planned->clamped || planned->step->wide != step->wide ||
        !saturation_clamps(clamp, planned->grids[step->wide]))
        return false;
    hn_replace_node(clamp, input);
    return true;
}

static void decompose_gate(emitter *e, const hn_plan_step *step)
{
    hn_node *node = step->node;
    hn_gate grids = hn_gate_of(e->plan, step);
    hn_place place = hn_place_before(node);
    hn_value *y = node->outputs[0], *x = dequantized(e, step, hn_input(node, 0));
    hn_value *codes = hn_input(x->producer, 0), *slope = hn_make_value(place.graph, y, "slope");
    hn_insert_scaling(place, HN_OP_DequantizeLinear, codes, scaling_of(slope, grids.slope), slope);
    const hn_tensor *beta = hn_tensor_scalar(e->arena, HN_FLOAT, grids.beta);
    hn_value *offset = hn_insert_dequantize(place, encode(e, y, beta, grids.offset),
                                            scaling_of(y, grids.offset), y);
    hn_value *line =
        hn_insert_node(place, HN_OP_Add, slope, offset, hn_make_value(place.graph, y, "line"));
    hn_scaling unit = scaling_of(line, grids.unit);
    hn_node_set_output(node, 0, NULL);
    if (node->op == HN_OP_HardSigmoid) {
        insert_pair(place, line, unit, y, y);
    } else {
        hn_value *gate =
            insert_pair(place, line, unit, line, hn_make_value(place.graph, y, "gate"));
        quantize_result(e, hn_insert_node(place, HN_OP_Mul, x, gate, y));
    }
    hn_node_remove(node);
}

static void emit_node(emitter *e, const hn_plan_step *step)
{
    hn_node *node = step->node;
    if (step->role.kind == HN_ROLE_CLAMP && fold_clamp(e, step))
        return;
    if (hn_step_is_decomposed(e->plan, step)) {
        decompose_gate(e, step);
        return;
    }
    for (int i = 0; i < node->input_count; i++) {
        if (hn_step_operand(step, i))
            hn_replace_input(node, i, dequantized(e, step, hn_input(node, i)));
    }
    for (int i = 0; i < node->output_count; i++)
        quantize_result(e, node->outputs[i]);
}

static bool reaches_quantize(const hn_value *value, int steps)
{
    HN_EACH_USE (use, value) {
        const hn_node *node = use->node;
        if (!node || use != node->inputs)
            continue;
        hn_role_kind kind = hn_role_of(node).kind;
        bool passes = steps > 0 && (kind == HN_ROLE_MOVE || kind == HN_ROLE_CLAMP);
        if (hn_quantizes(node) || (passes && reaches_quantize(node->outputs[0], steps - 1)))
            return true;
    }
    return false;
}

/* ONNX Runtime does not fuse a product that a QuantizeLinear and other nodes read, even with moves
 * and clamps before the QuantizeLinear. A Max of one input copies, and keeps the two apart. */
static void separate_product(hn_value *result)
{
    enum { MOST_STEPS = 8 };
    if (result->use_count < 2 || !reaches_quantize(result, MOST_STEPS))
        return;
    hn_place place = hn_place_after(result->producer);
    hn_insert_node(place, HN_OP_Max, hn_detach_output(result, "product"), NULL, result);
}

void hn_emit_qdq(const hn_static_plan *plan, const hn_model *model)
{
    emitter e = {plan, model->arena, .dequantized = {.arena = plan->arena},
                 .codes = {.arena = plan->arena}};
    const hn_plan_step *end = plan->steps + plan->step_count;
    for (size_t i = 0; i < plan->layers.count; i++)
        hn_fold_smoothing(plan->layers.items[i], true);
    /* These hold other numbers now, and a comparison of two models matches values by name. */
    for (const hn_plan_step *step = plan->steps; step < end; step++) {
        hn_value *value = hn_output(step->node, 0);
        if (value && hn_plan_of(plan, value)->equalized)
            hn_value_rename(value, hn_make_name(value, "equalized"));
    }
    for (const hn_plan_step *step = plan->steps; step < end; step++) {
        if (step->chosen && step->layer)
            emit_layer(&e, step);
        else if (step->chosen)
            emit_node(&e, step);
    }
    for (size_t i = 0; i < e.rounded.count; i++)
        hn_compute_from_codes(e.rounded.items[i]);
    for (size_t i = 0; i < e.products.count; i++)
        separate_product(e.products.items[i]);
    /* A decomposed gate reads its input's codes, and perhaps nothing reads their floats. */
    HN_EACH_NODE_DEEP (node, model->graph)
        if (hn_dequantizes(node) && !hn_node_is_used(node))
            hn_remove_with_constants(node);
}
