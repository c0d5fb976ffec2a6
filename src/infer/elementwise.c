/* Operators that work element by element, and the integer arithmetic that shapes are made with. */
#include "infer/rule.h"

static bool put_truth(hn_truth truth, bool negated, hn_dim *out)
{
    *out = hn_dim_const((truth == HN_YES) != negated);
    return truth != HN_MAYBE;
}

static hn_dim negative(hn_dims *pool, hn_dim a)
{
    return hn_dim_times(pool, a, -1);
}

static bool truncated_quotient(hn_dims *pool, hn_dim a, hn_dim b, hn_dim *out)
{
    hn_dim zero = hn_dim_const(0);
    if (hn_dim_is(b, 0))
        return false;
    if (hn_dim_divide(pool, a, b, out))
        return true;
    if (hn_dim_lowest(b) < 0 && hn_dim_highest(b) > 0)
        return false;
    if (hn_dim_lowest(b) < 0) {
        a = negative(pool, a);
        b = negative(pool, b);
    }
    hn_dim above = hn_dim_floor_div(pool, hn_dim_max(pool, a, zero), b);
    hn_dim below = hn_dim_floor_div(pool, hn_dim_max(pool, negative(pool, a), zero), b);
    *out = hn_dim_sub(pool, above, below);
    return true;
}

static bool remainder_of(const hn_infer *in, hn_dim a, hn_dim b, hn_dim *out)
{
    const int64_t exact = INT64_C(1) << 53; /* ONNX Runtime's fmod goes through doubles */
    hn_dim quotient;
    if (hn_dim_is(b, 0) || hn_dim_magnitude(a) > exact || hn_dim_magnitude(b) > exact)
        return false;
    if (!hn_attr_int(in->node, "fmod"))
        quotient = hn_dim_floor_div(in->pool, a, b);
    else if (!truncated_quotient(in->pool, a, b, &quotient))
        return false;
    *out = hn_dim_sub(in->pool, a, hn_dim_mul(in->pool, quotient, b));
    return true;
}

static bool compare(hn_dims *pool, hn_op op, hn_dim a, hn_dim b, hn_dim *out)
{
    switch (op) {
    case HN_OP_Equal:
    case HN_OP_Xor:
        return put_truth(hn_dim_equal(pool, a, b), op == HN_OP_Xor, out);
    case HN_OP_LessOrEqual:
    case HN_OP_Greater:
        return put_truth(hn_dim_at_most(pool, a, b), op == HN_OP_Greater, out);
    case HN_OP_GreaterOrEqual:
    case HN_OP_Less:
        return put_truth(hn_dim_at_most(pool, b, a), op == HN_OP_Less, out);
    default:
        return false;
    }
}

static bool combine(const hn_infer *in, hn_dim a, hn_dim b, hn_dim *out)
{
    static hn_dim (*const total[HN_OP_COUNT])(hn_dims *, hn_dim, hn_dim) = {
        [HN_OP_Add] = hn_dim_add, [HN_OP_Sub] = hn_dim_sub, [HN_OP_Mul] = hn_dim_mul,
        [HN_OP_Min] = hn_dim_min, [HN_OP_Max] = hn_dim_max, [HN_OP_And] = hn_dim_min,
        [HN_OP_Or] = hn_dim_max};
    hn_op op = in->node->op;
    if (total[op]) {
        *out = total[op](in->pool, a, b);
        return true;
    }
    if (op == HN_OP_Div)
        return truncated_quotient(in->pool, a, b, out);
    return op == HN_OP_Mod ? remainder_of(in, a, b, out) : compare(in->pool, op, a, b, out);
}

static bool operand_at(const hn_infer *in, int input, hn_shape output, int position, hn_dim *out)
{
    hn_list list = hn_input_list(in, input);
    if (!hn_list_is_tracked(list))
        return false;
    hn_view view = hn_view_broadcast(hn_input_shape(in, input), output.rank);
    *out = hn_list_at(in, list, hn_view_index(&view, output, position));
    return true;
}

static bool choose(const hn_infer *in, hn_shape shape, int position, hn_dim *out)
{
    hn_dim condition, other;
    if (operand_at(in, 0, shape, position, &condition) && hn_dim_is_const(condition))
        return operand_at(in, condition.constant ? 1 : 2, shape, position, out);
    return operand_at(in, 1, shape, position, out) && operand_at(in, 2, shape, position, &other) &&
           hn_dim_same(*out, other);
}

static bool element_at(const hn_infer *in, hn_shape shape, int position, hn_dim *out)
{
    if (in->node->op == HN_OP_Where)
        return choose(in, shape, position, out);
    if (!operand_at(in, 0, shape, position, out))
        return false;
    for (int i = 1; i < in->node->input_count; i++) {
        hn_dim operand;
        if (!operand_at(in, i, shape, position, &operand) || !combine(in, *out, operand, out))
            return false;
    }
    return true;
}

/* The inputs from `first` on, `step` apart and before `end`. *shape borrows from `axes`. */
static hone_status broadcast_inputs(hn_infer *in, int first, int step, int end, hn_axes *axes,
                                    hn_shape *shape)
{
    bool ranked = true;
    axes->rank = 0;
    for (int i = first; i < end; i += step) {
        hn_shape operand = hn_input_shape(in, i);
        ranked &= operand.ranked;
        HN_TRY(hn_broadcast(in, axes, operand));
    }
    *shape = ranked ? hn_axes_shape(axes) : HN_UNRANKED;
    return HONE_OK;
}

hone_status hn_infer_broadcast(hn_infer *in)
{
    if (hn_attr_int(in->node, "broadcast")) /* before opset 7 only the second input stretches */
        return hn_infer_same_shape(in);
    hn_axes axes;
    hn_shape shape;
    HN_TRY(broadcast_inputs(in, 0, 1, in->node->input_count, &axes, &shape));
    int count = hn_tracked_count(in, 0, shape);
    if (count == 0)
        return hn_set_shape(in, 0, shape);
    hn_elements elements = {0};
    for (int i = 0; i < count; i++) {
        hn_dim element;
        if (element_at(in, shape, i, &element))
            hn_elements_put(&elements, i, element);
    }
    return hn_set_elements(in, 0, shape, &elements);
}

/* Each operand is followed by its scale and zero point. */
static hone_status infer_quantized_broadcast(hn_infer *in)
{
    bool where = in->node->op == HN_OP_MS_QLinearWhere;
    hn_axes axes;
    hn_shape shape;
    HN_TRY(broadcast_inputs(in, where, 3, 5, &axes, &shape));
    if (!shape.ranked || (where && !hn_input_shape(in, 0).ranked))
        return HONE_OK;
    if (where)
        HN_TRY(hn_broadcast(in, &axes, hn_input_shape(in, 0)));
    return hn_set_axes(in, 0, &axes);
}

static bool transform(const hn_infer *in, hn_dim a, hn_dim *out)
{
    switch (in->node->op) {
    case HN_OP_Neg:
        *out = negative(in->pool, a);
        return true;
    case HN_OP_Abs:
        *out = hn_dim_max(in->pool, a, negative(in->pool, a));
        return true;
    case HN_OP_Relu:
        *out = hn_dim_max(in->pool, a, hn_dim_const(0));
        return true;
    case HN_OP_Not:
        *out = hn_dim_sub(in->pool, hn_dim_const(1), a);
        return true;
    default: /* a cast */
        if (hn_output_dtype(in, 0) == HN_BOOL && hn_input_type(in, 0)->dtype != HN_BOOL)
            return put_truth(hn_dim_equal(in->pool, a, hn_dim_const(0)), true, out);
        *out = a;
        return true;
    }
}

static hone_status infer_unary(hn_infer *in)
{
    hn_shape shape = hn_input_shape(in, 0);
    hn_list source = hn_input_list(in, 0);
    if (!hn_list_is_tracked(source) || hn_tracked_count(in, 0, shape) == 0)
        return hn_infer_same_shape(in);
    hn_elements elements = {0};
    for (int i = 0; i < source.count; i++) {
        hn_dim element;
        if (transform(in, hn_list_at(in, source, i), &element))
            hn_elements_put(&elements, i, element);
    }
    return hn_set_elements(in, 0, shape, &elements);
}

static hone_status infer_identity(hn_infer *in)
{
    const hn_value *x = hn_input(in->node, 0);
    if (!x->elements && hn_list_is_tracked(hn_input_list(in, 0)))
        return hn_set_reshaped(in, 0, x->type->shape);
    hn_set_type(in, 0, x->type, x->elements);
    return HONE_OK;
}

static hone_status infer_dynamic_quantize(hn_infer *in)
{
    HN_TRY(hn_infer_same_shape(in));
    HN_TRY(hn_set_shape(in, 1, HN_SCALAR));
    return hn_set_shape(in, 2, HN_SCALAR);
}

static hone_status infer_string_split(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    if (!x.ranked)
        return HONE_OK;
    hn_axes axes = hn_axes_of(x);
    hn_axes_add(&axes, hn_open_dim(in, 0, x.rank));
    HN_TRY(hn_set_axes(in, 0, &axes));
    return hn_set_shape(in, 1, x);
}

/* An operator with a trait needs a row only if it differs from the rest: see rule_for(). */
hn_infer_rules hn_elementwise_shapes = {
    [HN_OP_StringConcat] = hn_infer_broadcast,
    [HN_OP_MS_QLinearAdd] = infer_quantized_broadcast,
    [HN_OP_MS_QLinearMul] = infer_quantized_broadcast,
    [HN_OP_MS_QLinearWhere] = infer_quantized_broadcast,
    [HN_OP_Abs] = infer_unary,
    [HN_OP_Cast] = infer_unary,
    [HN_OP_CastLike] = infer_unary,
    [HN_OP_Neg] = infer_unary,
    [HN_OP_Not] = infer_unary,
    [HN_OP_Relu] = infer_unary,
    [HN_OP_Identity] = infer_identity,
    [HN_OP_DynamicQuantizeLinear] = infer_dynamic_quantize,
    [HN_OP_StringSplit] = infer_string_split,
    [HN_OP_Dropout] = hn_infer_same_shapes,
    [HN_OP_Bernoulli] = hn_infer_same_shape,
    [HN_OP_BitCast] = hn_infer_same_shape,
    [HN_OP_DequantizeLinear] = hn_infer_same_shape,
    [HN_OP_GeGLU] = hn_infer_same_shape,
    [HN_OP_PRelu] = hn_infer_same_shape,
    [HN_OP_QuantizeLinear] = hn_infer_same_shape,
    [HN_OP_RegexFullMatch] = hn_infer_same_shape,
    [HN_OP_SwiGLU] = hn_infer_same_shape,
    [HN_OP_MS_BiasGelu] = hn_infer_same_shape,
    [HN_OP_MS_DequantizeLinear] = hn_infer_same_shape,
    [HN_OP_MS_FastGelu] = hn_infer_same_shape,
    [HN_OP_MS_QLinearLeakyRelu] = hn_infer_same_shape,
    [HN_OP_MS_QLinearSigmoid] = hn_infer_same_shape,
    [HN_OP_MS_QuantizeLinear] = hn_infer_same_shape,
};
