/* Models in operator form (QLinearConv and the like) as QDQ, which every provider reads. */
#include "quant/emit/forms.h"
#include "quant/emit/nodes.h"
#include "rewrite/facts.h"

/* Each operand is three inputs in a row: codes, scale and zero point. */
typedef struct form {
    hn_op from, to;
    int first, operands; /* the first operand's input, and their number; 0 for all that follow */
    int result;          /* the input with the result's scale */
    int bias;            /* its input, or 0 */
} form;

static const form forms[] = {
    {HN_OP_QLinearConv, HN_OP_Conv, 0, 2, 6, 8},
    {HN_OP_QLinearMatMul, HN_OP_MatMul, 0, 2, 6, 0},
    {HN_OP_MS_QLinearConv, HN_OP_Conv, 0, 2, 6, 8},
    {HN_OP_MS_QGemm, HN_OP_Gemm, 0, 2, 7, 6},
    {HN_OP_MS_QLinearAdd, HN_OP_Add, 0, 2, 6, 0},
    {HN_OP_MS_QLinearMul, HN_OP_Mul, 0, 2, 6, 0},
    {HN_OP_MS_QLinearAveragePool, HN_OP_AveragePool, 0, 1, 3, 0},
    {HN_OP_MS_QLinearGlobalAveragePool, HN_OP_GlobalAveragePool, 0, 1, 3, 0},
    {HN_OP_MS_QLinearLeakyRelu, HN_OP_LeakyRelu, 0, 1, 3, 0},
    {HN_OP_MS_QLinearSigmoid, HN_OP_Sigmoid, 0, 1, 3, 0},
    {HN_OP_MS_QLinearSoftmax, HN_OP_Softmax, 0, 1, 3, 0},
    {HN_OP_MS_QLinearReduceMean, HN_OP_ReduceMean, 0, 1, 3, 0},
    {HN_OP_MS_QLinearConcat, HN_OP_Concat, 2, 0, 0, 0},
    {HN_OP_MS_QLinearWhere, HN_OP_Where, 1, 2, 7, 0},
};

static const form *form_of(const hn_node *node)
{
    for (size_t i = 0; i < HN_COUNT(forms); i++) {
        if (forms[i].from == node->op)
            return &forms[i];
    }
    return NULL;
}

bool hn_has_qlinear(const hn_model *model)
{
    HN_EACH_NODE_DEEP (node, model->graph)
        if (form_of(node))
            return true;
    return false;
}

static int operand_count(const hn_node *node, const form *f)
{
    return f->operands ? f->operands : (node->input_count - f->first) / 3;
}

static bool is_single(const hn_value *scale)
{
    return hn_shape_count(scale->type->shape) == 1;
}

/* Before opset 13, Softmax ran over all axes from `axis` on. */
static bool softmax_flattens(const hn_node *node)
{
    int64_t axis = hn_attr_int(node, "axis");
    return hn_attr_int(node, "opset") < 13 && axis != -1 && axis != hn_rank(hn_input(node, 0)) - 1;
}

static const char *obstacle(const hn_node *node, const form *f)
{
    if (!hn_output(node, 0) || !hn_input(node, 0))
        return "it lacks an input or its output";
    for (int i = 0; i < operand_count(node, f); i++) {
        const hn_value *scale = hn_input(node, f->first + 3 * i + 1);
        if (!hn_input(node, f->first + 3 * i) || !scale || scale->type->dtype != HN_FLOAT)
            return "its scales are not float32";
        bool is_weight = i == 1 && (f->bias || f->to == HN_OP_MatMul);
        if (!is_single(scale) && (!is_weight || hn_rank(scale) != 1))
            return "its scales vary along an axis that DequantizeLinear cannot name";
    }
    const hn_value *result = hn_input(node, f->result);
    if (result && !is_single(result))
        return "its result has several scales";
    if (hn_attr_int(node, "channels_last") && hn_rank(hn_input(node, 0)) < 3)
        return "its channels come last, and its rank is not known";
    return NULL;
}

static hn_scaling scaling_at(const hn_node *node, int index, int axis)
{
    return (hn_scaling){hn_input(node, index), hn_input(node, index + 1), axis};
}

/* The operators take one zero point with many scales, or the reverse; DequantizeLinear does not. */
static hn_value *shaped_like(hn_value *value, const hn_value *other)
{
    const hn_tensor *tensor = hn_constant(value), *like = hn_constant(other);
    if (!value || !tensor || !like || tensor->count != 1 ||
        (tensor->rank >= like->rank && like->count == 1))
        return value;
    hn_tensor *wide =
        hn_tensor_new(value->graph->model->arena, tensor->dtype, like->rank, like->dims);
    for (size_t i = 0; i < wide->count; i++)
        hn_tensor_set_double(wide, i, hn_tensor_double(tensor, 0));
    return hn_make_constant(value, "each", wide);
}

static int filter_axis(const hn_node *node, const form *f)
{
    if (f->to == HN_OP_MatMul)
        return hn_rank(hn_input(node, 3)) == 2 ? 1 : -1;
    return f->to == HN_OP_Gemm && hn_attr_int(node, "transB") == 0;
}

static hn_value *dequantize_operand(hn_node *node, const form *f, int index)
{
    int at = f->first + 3 * index;
    hn_scaling scaling = scaling_at(node, at + 1, filter_axis(node, f));
    scaling.zero_point = shaped_like(scaling.zero_point, scaling.scale);
    scaling.scale = shaped_like(scaling.scale, scaling.zero_point);
    hn_value *codes = hn_input(node, at);
    return hn_insert_dequantize(hn_place_before(node), codes, scaling, codes);
}

static hn_value *times(hn_node *node, hn_value *a, hn_value *b)
{
    const hn_tensor *x = hn_constant(a), *y = hn_constant(b);
    hn_value *product = x && y ? hn_make_scaled(b, "product", y, hn_tensor_double(x, 0))
                               : hn_insert_node(hn_place_before(node), HN_OP_Mul, a, b,
                                                hn_make_value(node->graph, b, "product"));
    product->type = b->type;
    return product;
}

/* QGemm adds its bias to the integer sums, so alpha scales that too. */
static hn_value *dequantize_bias(hn_node *node, const form *f)
{
    hn_value *codes = hn_input(node, f->bias);
    hn_value *scale = times(node, hn_input(node, 1), hn_input(node, 4));
    float alpha = f->to == HN_OP_Gemm ? hn_attr_float(node, "alpha") : 1;
    if (alpha != 1) {
        hn_value *unscaled = scale, *gain = hn_make_scalar(codes, "alpha", HN_FLOAT, alpha);
        scale = times(node, gain, unscaled);
        hn_drop_constant(gain);
        hn_drop_constant(unscaled);
    }
    hn_scaling scaling = {scale, NULL, hn_rank(codes) == 1 ? 0 : -1};
    return hn_insert_dequantize(hn_place_before(node), codes, scaling, codes);
}

static hn_value *insert_unary(hn_node *before, hn_op op, hn_value *input, const char *role)
{
    hn_value *output = hn_make_value(before->graph, before->outputs[0], role);
    return hn_insert_node(hn_place_before(before), op, input, NULL, output);
}

/* Moves the channels from the last axis to the second, or back. */
static hn_value *move_channels(hn_node *node, hn_value *value, bool to_last)
{
    int rank = hn_rank(hn_input(node, 0));
    int64_t *perm = HN_ARRAY(node->graph->model->arena, int64_t, rank);
    for (int i = 1; i < rank; i++)
        perm[i] = 1 + (i - 1 + (to_last ? 1 : rank - 2)) % (rank - 1);
    hn_value *moved = insert_unary(node, HN_OP_Transpose, value, "transposed");
    hn_attr_set_ints(moved->producer, "perm", perm, rank);
    return moved;
}

static void copy_attributes(const hn_node *from, hn_node *to)
{
    hn_copy_attributes(from, to);
    hn_ints axes = hn_attr_ints(from, "axes");
    if (axes.count > 0 && !hn_attr_find(to, "axes")) {
        hn_arena *arena = from->graph->model->arena;
        const hn_tensor *list = hn_tensor_int64s(arena, axes.items, (size_t)axes.count);
        hn_node_set_input(to, 1, hn_make_constant(to->outputs[0], "axes", list));
    }
}

/* The float operator, before `node`. Returns its result in the layout of the node's. */
static hn_value *compute(hn_node *node, const form *f, hn_value **inputs, int count)
{
    bool channels_last = hn_attr_int(node, "channels_last") != 0;
    bool flattens = f->to == HN_OP_Softmax && softmax_flattens(node);
    hn_value *x = inputs[0], *shape = flattens ? insert_unary(node, HN_OP_Shape, x, "shape") : NULL;
    if (channels_last)
        x = move_channels(node, x, false);
    if (flattens) {
        x = insert_unary(node, HN_OP_Flatten, x, "rows");
        hn_attr_set_int(x->producer, "axis", hn_attr_int(node, "axis"));
    }
    hn_value *y = insert_unary(node, f->to, x, "real");
    hn_node *real = y->producer;
    for (int i = 1; i < count; i++)
        hn_node_set_input(real, i, inputs[i]);
    copy_attributes(node, real);
    real->name = *node->name ? node->name : real->name;
    real->extra = node->extra;
    if (flattens) {
        hn_attr_set_int(real, "axis", -1);
        y = insert_unary(node, HN_OP_Reshape, y, "shaped");
        hn_node_set_input(y->producer, 1, shape);
    }
    return channels_last ? move_channels(node, y, true) : y;
}

static void convert(hn_node *node, const form *f)
{
    hn_arena *arena = node->graph->model->arena;
    hn_value **inputs = HN_ARRAY(arena, hn_value *, node->input_count);
    int count = 0;
    if (f->to == HN_OP_Where)
        inputs[count++] = hn_input(node, 0);
    for (int i = 0; i < operand_count(node, f); i++)
        inputs[count++] = dequantize_operand(node, f, i);
    if (f->bias && hn_input(node, f->bias))
        inputs[count++] = dequantize_bias(node, f);
    hn_value *real = compute(node, f, inputs, count), *y = node->outputs[0];
    hn_scaling scaling = scaling_at(node, f->result, 0);
    if (!scaling.scale) {
        hn_replace_node(node, real);
        return;
    }
    if (!scaling.zero_point && y->type->dtype == HN_INT8)
        scaling.zero_point = hn_make_scalar(y, "zero_point", HN_INT8, 0);
    hn_node_set_output(node, 0, NULL);
    hn_insert_scaling(hn_place_before(node), HN_OP_QuantizeLinear, real, scaling, y);
    hn_remove_with_constants(node);
}

void hn_qlinear_to_qdq(hn_model *model, hn_quant_scope *scope)
{
    HN_EACH_NODE_DEEP (node, model->graph) {
        const form *f = form_of(node);
        if (!f)
            continue;
        const char *reason = obstacle(node, f);
        hn_quant_record(scope, node, reason);
        if (!reason)
            convert(node, f);
    }
}
