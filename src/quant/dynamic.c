/* y = alpha * x @ w + beta * c becomes
 *
 *     xq, x_scale, x_zero = DynamicQuantizeLinear(x)
 *     y = Cast(MatMulInteger(xq, wq, x_zero, 0)) * (x_scale * (alpha * w_scales)) + beta * c */
#include "quant/dynamic.h"

#include "quant/weights.h"

/* A MatMul or a Gemm. */
typedef struct product {
    hn_node *node;
    hn_value *x, *w, *c; /* c may be NULL */
    bool transpose_x, transpose_w;
    float alpha, beta;
} product;

typedef struct int8_weight {
    hn_int8_matrix matrix;
    hn_value *values, *zero_point, *scales; /* made on first use */
} int8_weight;

typedef struct quantizer {
    hn_model *model;
    hn_arena *scratch;
    bool reduce_range;
    hn_map weights;     /* to int8_weight */
    hn_map activations; /* to the DynamicQuantizeLinear node */
} quantizer;

hone_status hn_dynamic_check_op_types(hn_strings op_types, hone_error *err)
{
    for (size_t i = 0; i < op_types.count; i++) {
        const char *name = op_types.items[i];
        if (!hn_streq_nocase(name, "MatMul") && !hn_streq_nocase(name, "Gemm"))
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "--op-types: dynamic quantization covers MatMul and Gemm, not '%s'",
                           name);
    }
    return HONE_OK;
}

static bool is_product(const hn_node *node)
{
    return node->op == HN_OP_MatMul || node->op == HN_OP_Gemm;
}

static product product_of(hn_node *node)
{
    product p = {.node = node, .x = node->inputs[0].value, .w = node->inputs[1].value, .alpha = 1};
    if (node->op == HN_OP_Gemm) {
        p.transpose_x = hn_attr_int(node, "transA") != 0;
        p.transpose_w = hn_attr_int(node, "transB") != 0;
        p.alpha = hn_attr_float(node, "alpha");
        p.beta = hn_attr_float(node, "beta");
        p.c = p.beta != 0 ? hn_input(node, 2) : NULL;
    }
    return p;
}

static const char *obstacle(const product *p)
{
    const hn_tensor *w = hn_constant(p->w);
    if (!w && p->w->initializer)
        return "its weight is a graph input too, which a caller may override";
    if (!w && hn_made_by(p->w, HN_OP_DequantizeLinear))
        return "quantized already";
    if (!w)
        return hn_constant(p->x) ? "its weight is on the left" : "it has no constant weight";
    if (w->dtype != HN_FLOAT)
        return "its weight is not float32";
    return w->rank == 2 && w->count > 0 ? NULL : "its weight is not a matrix";
}

static hn_value *new_value(quantizer *q, hn_graph *graph, const hn_value *base, const char *role)
{
    const char *hint = hn_format(q->scratch, "%s_%s", base->name, role);
    return hn_value_new(graph, hn_model_fresh_name(q->model, hint));
}

static hn_value *new_constant(quantizer *q, const hn_value *base, const char *role,
                              const hn_tensor *tensor)
{
    hn_value *value = new_value(q, base->graph, base, role);
    hn_value_set_initializer(value, tensor);
    return value;
}

/* A node before the product, with `b` NULL for one input. Returns its output. */
static hn_value *emit(quantizer *q, const product *p, const char *role, hn_op op, hn_value *a,
                      hn_value *b)
{
    hn_node *node = hn_node_new(p->node->graph, p->node, op, 1, 1);
    hn_node_set_input(node, 0, a);
    if (b)
        hn_node_set_input(node, 1, b);
    hn_value *output = new_value(q, node->graph, hn_output(p->node, 0), role);
    hn_node_set_output(node, 0, output);
    node->name = output->name;
    return output;
}

static const hn_tensor *scaled(hn_arena *arena, const hn_tensor *tensor, float factor)
{
    hn_tensor *result = hn_tensor_new(arena, tensor->dtype, tensor->rank, tensor->dims);
    for (size_t i = 0; i < tensor->count; i++)
        hn_tensor_set_double(result, i, hn_tensor_double(tensor, i) * factor);
    return result;
}

static int8_weight *weight_of(quantizer *q, const product *p)
{
    const uintptr_t key[] = {(uintptr_t)p->w, p->transpose_w};
    void **slot = hn_map_slot(&q->weights, HN_KEY(key));
    if (*slot)
        return *slot;
    int8_weight *weight = *slot = HN_NEW(q->scratch, int8_weight);
    hn_arena *arena = q->model->arena;
    weight->matrix = hn_quantize_columns(arena, hn_constant(p->w), p->transpose_w, q->reduce_range);
    if (!weight->matrix.problem) {
        weight->values = new_constant(q, p->w, "quantized", weight->matrix.values);
        /* Optional, but some settings of ONNX Runtime 1.24 compute wrongly without it. */
        weight->zero_point =
            new_constant(q, p->w, "zero_point", hn_tensor_scalar(arena, HN_INT8, 0));
    }
    return weight;
}

static hn_value *scales_of(quantizer *q, const product *p, int8_weight *weight)
{
    if (p->alpha != 1)
        return new_constant(q, p->w, "scale",
                            scaled(q->model->arena, weight->matrix.scales, p->alpha));
    if (!weight->scales)
        weight->scales = new_constant(q, p->w, "scale", weight->matrix.scales);
    return weight->scales;
}

/* One for each activation in each graph: the runtime fuses no nodes across a subgraph's edge. */
static const hn_node *activation_of(quantizer *q, const product *p)
{
    hn_graph *graph = p->node->graph;
    const uintptr_t key[] = {(uintptr_t)p->x, (uintptr_t)graph, p->transpose_x};
    void **slot = hn_map_slot(&q->activations, HN_KEY(key));
    if (*slot)
        return *slot;
    hn_value *x = p->transpose_x ? emit(q, p, "input", HN_OP_Transpose, p->x, NULL) : p->x;
    hn_node *node = *slot = hn_node_new(graph, p->node, HN_OP_DynamicQuantizeLinear, 1, 3);
    hn_node_set_input(node, 0, x);
    hn_node_set_output(node, 0, new_value(q, graph, x, "quantized"));
    hn_node_set_output(node, 1, new_value(q, graph, x, "scale"));
    hn_node_set_output(node, 2, new_value(q, graph, x, "zero_point"));
    node->name = hn_output(node, 0)->name;
    return node;
}

static hn_value *bias_of(quantizer *q, const product *p)
{
    if (p->beta == 1)
        return p->c;
    hn_arena *arena = q->model->arena;
    if (hn_constant(p->c))
        return new_constant(q, p->c, "scaled", scaled(arena, hn_constant(p->c), p->beta));
    hn_value *beta = new_constant(q, p->c, "beta", hn_tensor_scalar(arena, HN_FLOAT, p->beta));
    return emit(q, p, "bias", HN_OP_Mul, p->c, beta);
}

static void drop_if_unused(hn_value *value)
{
    if (!value || value->removed || value->use_count > 0 || !hn_constant(value))
        return;
    if (value->producer)
        hn_node_remove(value->producer);
    else if (!value->is_input)
        hn_value_remove_initializer(value);
}

/* The new nodes take over the product's output, and its name goes to the one that multiplies. */
static void replace(const product *p, hn_node *multiply, hn_node *last)
{
    hn_value *y = hn_output(p->node, 0), *c = hn_input(p->node, 2);
    hn_node_set_output(p->node, 0, NULL);
    hn_output(last, 0)->removed = true;
    hn_node_set_output(last, 0, y);
    if (*p->node->name)
        multiply->name = p->node->name;
    multiply->extra = p->node->extra;
    hn_node_remove(p->node);
    drop_if_unused(p->w);
    drop_if_unused(c);
}

static void rewrite(quantizer *q, const product *p, int8_weight *weight)
{
    const hn_node *x = activation_of(q, p);
    hn_value *scale = emit(q, p, "step", HN_OP_Mul, hn_output(x, 1), scales_of(q, p, weight));
    hn_value *sums = emit(q, p, "sums", HN_OP_MatMulInteger, hn_output(x, 0), weight->values);
    hn_node_set_input(sums->producer, 2, hn_output(x, 2));
    hn_node_set_input(sums->producer, 3, weight->zero_point);
    hn_value *real = emit(q, p, "real", HN_OP_Cast, sums, NULL);
    hn_attr_set_int(real->producer, "to", HN_FLOAT);
    hn_value *y = emit(q, p, "product", HN_OP_Mul, real, scale);
    if (p->c)
        y = emit(q, p, "biased", HN_OP_Add, y, bias_of(q, p));
    replace(p, sums->producer, y->producer);
}

static void visit_product(quantizer *q, hn_quant_scope *scope, hn_node *node)
{
    product p = product_of(node);
    const char *reason = obstacle(&p);
    if (!reason)
        reason = hn_quant_exclusion(scope, node);
    int8_weight *weight = reason ? NULL : weight_of(q, &p);
    hn_quant_record(scope, node, weight ? weight->matrix.problem : reason);
    if (weight && !weight->matrix.problem)
        rewrite(q, &p, weight);
}

hone_status hn_quantize_dynamic(hn_model *model, hn_quant_scope *scope,
                                const hn_quant_recipe *recipe, const hn_calibration *calibration,
                                hone_error *err)
{
    (void)calibration;
    (void)err;
    hn_arena *scratch = hn_arena_new();
    quantizer q = {model, scratch, recipe->reduce_range, {.arena = scratch}, {.arena = scratch}};
    hn_model_require_ir(model, hn_opset_ir_version(HN_DYNAMIC_OPSET));
    HN_EACH_NODE_DEEP (node, model->graph) {
        if (is_product(node))
            visit_product(&q, scope, node);
        else if (hn_quant_has_weights(node))
            hn_quant_record(scope, node, "dynamic quantization covers MatMul and Gemm");
    }
    for (size_t i = 0; i < model->functions.count; i++) {
        HN_EACH_NODE_DEEP (node, model->functions.items[i]->body) {
            if (is_product(node))
                hn_quant_record(scope, node, "it is inside a local function");
        }
    }
    hn_arena_free(scratch);
    return HONE_OK;
}
