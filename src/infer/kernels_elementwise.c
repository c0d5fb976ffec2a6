/* Kernels that compute each element from the same element of their operands. */
#include <math.h>

#include "infer/kernels_fold.h"
#include "tensor/arith.h"

/* Integers of every type are held as their bits, sign-extended, so that arithmetic wraps. */
static uint64_t bits_at(const hn_tensor *tensor, size_t index)
{
    return (uint64_t)hn_tensor_int(tensor, index);
}

static bool is_negative(hn_dtype dtype, uint64_t bits)
{
    return hn_dtype_is_signed(dtype) && (int64_t)bits < 0;
}

static bool is_less(hn_dtype dtype, uint64_t a, uint64_t b)
{
    return hn_dtype_is_signed(dtype) ? (int64_t)a < (int64_t)b : a < b;
}

/* Casts */

/* The widest integers go there straight, as a detour through double would round twice. */
static hn_tensor *to_float(hn_arena *arena, const hn_tensor *x)
{
    if (x->dtype != HN_INT64 && x->dtype != HN_UINT64)
        return hn_tensor_convert(arena, x, HN_FLOAT);
    hn_tensor *out = hn_tensor_new(arena, HN_FLOAT, x->rank, x->dims);
    float *values = hn_tensor_data(out);
    for (size_t i = 0; i < x->count; i++)
        values[i] = x->dtype == HN_UINT64 ? (float)bits_at(x, i) : (float)hn_tensor_int(x, i);
    return out;
}

static hn_evaluation fold_cast(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0);
    hn_dtype from = x->dtype, to = fold->expected->dtype;
    if (from == to)
        return hn_fold_return(fold, x);
    if (!hn_dtype_is_plain(from) || !hn_dtype_is_plain(to))
        return HN_NO_KERNEL;
    if (hn_dtype_is_real(from) && hn_dtype_is_integer(to))
        for (size_t i = 0; i < x->count; i++)
            if (!hn_integer_holds(to, hn_tensor_double(x, i)))
                return HN_UNDEFINED_RESULT;
    /* ONNX Runtime reaches the 16-bit floats through float, and so rounds twice. */
    if (hn_dtype_is_real(to) && hn_dtype_bits(to) == 16 && from != HN_FLOAT)
        x = to_float(fold->scratch, x);
    return hn_fold_return(fold, to == HN_FLOAT ? to_float(fold->arena, x)
                                               : hn_tensor_convert(fold->arena, x, to));
}

/* One operand */

static double negative(double x)
{
    return -x;
}

static double reciprocal(double x)
{
    return 1 / x;
}

static double relu(double x)
{
    return x < 0 ? 0 : x;
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double sign(double x)
{
    return (x > 0) - (x < 0);
}

typedef double real_function(double);

static real_function *real_function_of(hn_op op)
{
    static real_function *const functions[HN_OP_COUNT] = {
        [HN_OP_Abs] = fabs,    [HN_OP_Acos] = acos,       [HN_OP_Acosh] = acosh,
        [HN_OP_Asin] = asin,   [HN_OP_Asinh] = asinh,     [HN_OP_Atan] = atan,
        [HN_OP_Atanh] = atanh, [HN_OP_Ceil] = ceil,       [HN_OP_Cos] = cos,
        [HN_OP_Cosh] = cosh,   [HN_OP_Erf] = erf,         [HN_OP_Exp] = exp,
        [HN_OP_Expm1] = expm1, [HN_OP_Floor] = floor,     [HN_OP_Log] = log,
        [HN_OP_Log1p] = log1p, [HN_OP_Neg] = negative,    [HN_OP_Reciprocal] = reciprocal,
        [HN_OP_Relu] = relu,   [HN_OP_Round] = nearbyint, [HN_OP_Sigmoid] = sigmoid,
        [HN_OP_Sign] = sign,   [HN_OP_Sin] = sin,         [HN_OP_Sinh] = sinh,
        [HN_OP_Sqrt] = sqrt,   [HN_OP_Tan] = tan,         [HN_OP_Tanh] = tanh,
    };
    return functions[op];
}

static bool integer_function(hn_op op, hn_dtype dtype, uint64_t x, uint64_t *out)
{
    bool below_zero = is_negative(dtype, x);
    switch (op) {
    case HN_OP_Abs:
        *out = below_zero ? 0 - x : x;
        return true;
    case HN_OP_Neg:
        *out = 0 - x;
        return true;
    case HN_OP_Relu:
        *out = below_zero ? 0 : x;
        return true;
    case HN_OP_Sign:
        *out = below_zero ? UINT64_MAX : x != 0;
        return true;
    case HN_OP_Not:
        *out = !x;
        return true;
    case HN_OP_BitwiseNot:
        *out = ~x;
        return true;
    default:
        return false;
    }
}

static hn_evaluation fold_unary(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0);
    hn_op op = fold->node->op;
    if (hn_dtype_is_real(x->dtype)) {
        /* What these make of a NaN depends on the type and on the runtime's version. */
        bool compares = op == HN_OP_Relu || op == HN_OP_Sign;
        if (!real_function_of(op) || (compares && hn_tensor_has_nan(x)))
            return HN_NO_KERNEL;
        return hn_fold_return(fold, hn_tensor_map(fold->arena, real_function_of(op), x, x->dtype));
    }
    uint64_t result;
    if (!hn_dtype_is_plain(x->dtype) || !integer_function(op, x->dtype, 0, &result))
        return HN_NO_KERNEL;
    hn_tensor *out = hn_tensor_new(fold->arena, x->dtype, x->rank, x->dims);
    for (size_t i = 0; i < x->count; i++) {
        integer_function(op, x->dtype, bits_at(x, i), &result);
        hn_tensor_set_int(out, i, (int64_t)result);
    }
    return hn_fold_return(fold, out);
}

static hn_evaluation fold_classification(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0);
    if (!hn_dtype_is_real(x->dtype))
        return HN_NO_KERNEL;
    bool nan = fold->node->op == HN_OP_IsNaN;
    bool above = hn_attr_int(fold->node, "detect_positive") != 0;
    bool below = hn_attr_int(fold->node, "detect_negative") != 0;
    hn_tensor *out = hn_tensor_new(fold->arena, HN_BOOL, x->rank, x->dims);
    bool *found = hn_tensor_data(out);
    for (size_t i = 0; i < x->count; i++) {
        double value = hn_tensor_double(x, i);
        found[i] = nan ? isnan(value) : isinf(value) && (value > 0 ? above : below);
    }
    return hn_fold_return(fold, out);
}

/* Two operands */

/* One step of an operator: for Clip and the variadic ones, `op` is not the node's own. */
typedef struct {
    hn_op op;
    const hn_tensor *a, *b;
    bool fmod, leftward;
} pair;

static hn_evaluation divide(const pair *p, uint64_t a, uint64_t b, uint64_t *out)
{
    hn_dtype dtype = p->a->dtype;
    bool is_signed = hn_dtype_is_signed(dtype);
    if (b == 0 || (is_signed && b == UINT64_MAX && a == UINT64_MAX << (hn_dtype_bits(dtype) - 1)))
        return HN_UNDEFINED_RESULT;
    if (p->op == HN_OP_Div) {
        *out = is_signed ? (uint64_t)((int64_t)a / (int64_t)b) : a / b;
        return HN_EVALUATED;
    }
    uint64_t size_a = is_negative(dtype, a) ? 0 - a : a, size_b = is_negative(dtype, b) ? 0 - b : b;
    if (p->fmod && (double)(size_a > size_b ? size_a : size_b) >= HN_EXACT_INTEGERS)
        return HN_NO_KERNEL;
    *out = is_signed ? (uint64_t)((int64_t)a % (int64_t)b) : a % b;
    if (!p->fmod && *out && is_negative(dtype, *out) != is_negative(dtype, b))
        *out += b;
    return HN_EVALUATED;
}

static hn_evaluation shift(const pair *p, uint64_t a, uint64_t b, uint64_t *out)
{
    if (b >= (uint64_t)hn_dtype_bits(p->a->dtype))
        return HN_UNDEFINED_RESULT;
    if (p->leftward)
        *out = a << b;
    else
        *out = is_negative(p->a->dtype, a) ? ~(~a >> b) : a >> b;
    return HN_EVALUATED;
}

static hn_evaluation combine_integers(const pair *p, uint64_t a, uint64_t b, uint64_t *out)
{
    switch (p->op) {
    case HN_OP_Add:
        *out = a + b;
        break;
    case HN_OP_Sub:
        *out = a - b;
        break;
    case HN_OP_Mul:
        *out = a * b;
        break;
    case HN_OP_Min:
    case HN_OP_Max:
        *out = is_less(p->a->dtype, a, b) == (p->op == HN_OP_Min) ? a : b;
        break;
    case HN_OP_And:
    case HN_OP_BitwiseAnd:
        *out = a & b;
        break;
    case HN_OP_Or:
    case HN_OP_BitwiseOr:
        *out = a | b;
        break;
    case HN_OP_Xor:
    case HN_OP_BitwiseXor:
        *out = a ^ b;
        break;
    case HN_OP_Div:
    case HN_OP_Mod:
        return divide(p, a, b, out);
    case HN_OP_BitShift:
        return shift(p, a, b, out);
    default:
        return HN_NO_KERNEL;
    }
    return HN_EVALUATED;
}

static bool is_comparison(hn_op op)
{
    return op == HN_OP_Equal || op == HN_OP_Less || op == HN_OP_LessOrEqual ||
           op == HN_OP_Greater || op == HN_OP_GreaterOrEqual;
}

static bool compare(const pair *p, size_t i, size_t k)
{
    bool less, equal, greater;
    if (hn_dtype_is_real(p->a->dtype)) {
        double a = hn_tensor_double(p->a, i), b = hn_tensor_double(p->b, k);
        less = a < b;
        equal = a == b;
        greater = a > b;
    } else {
        uint64_t a = bits_at(p->a, i), b = bits_at(p->b, k);
        less = is_less(p->a->dtype, a, b);
        equal = a == b;
        greater = !less && !equal;
    }
    if (equal)
        return p->op != HN_OP_Less && p->op != HN_OP_Greater;
    bool wants_less = p->op == HN_OP_Less || p->op == HN_OP_LessOrEqual;
    return p->op != HN_OP_Equal && (wants_less ? less : greater);
}

static hn_evaluation combine_elements(const pair *p, size_t i, size_t k, hn_tensor *out, size_t at)
{
    if (is_comparison(p->op)) {
        hn_tensor_set_int(out, at, compare(p, i, k));
    } else if (p->op == HN_OP_Pow) {
        double power = pow(hn_tensor_double(p->a, i), hn_tensor_double(p->b, k));
        if (!hn_integer_holds(out->dtype, power))
            return HN_UNDEFINED_RESULT;
        if (fabs(power) >= HN_EXACT_INTEGERS || fabs(hn_tensor_double(p->b, k)) > INT32_MAX)
            return HN_NO_KERNEL;
        hn_tensor_set_double(out, at, power);
    } else if (hn_dtype_is_real(p->a->dtype)) {
        if (p->op != HN_OP_Mod || !p->fmod)
            return HN_NO_KERNEL;
        hn_tensor_set_double(out, at, fmod(hn_tensor_double(p->a, i), hn_tensor_double(p->b, k)));
    } else {
        uint64_t result;
        hn_evaluation outcome = combine_integers(p, bits_at(p->a, i), bits_at(p->b, k), &result);
        if (outcome != HN_EVALUATED)
            return outcome;
        hn_tensor_set_int(out, at, (int64_t)result);
    }
    return HN_EVALUATED;
}

static bool find_arith(hn_op op, hn_arith *out)
{
    static const hn_op ops[] = {
        [HN_ADD] = HN_OP_Add, [HN_SUB] = HN_OP_Sub, [HN_MUL] = HN_OP_Mul, [HN_DIV] = HN_OP_Div,
        [HN_POW] = HN_OP_Pow, [HN_MIN] = HN_OP_Min, [HN_MAX] = HN_OP_Max};
    for (size_t i = 0; i < HN_COUNT(ops); i++) {
        *out = (hn_arith)i;
        if (ops[i] == op)
            return true;
    }
    return false;
}

/* Leaves the result in the first output, and gives back the memory of the one that was there. */
static hn_evaluation combine(const hn_fold *fold, hn_op op, const hn_tensor *a, const hn_tensor *b)
{
    hn_walk over_a, over_b;
    hn_dtype result = is_comparison(op) ? HN_BOOL : a->dtype;
    if (!hn_dtype_is_plain(a->dtype) || !hn_dtype_is_plain(b->dtype) ||
        (a->dtype != b->dtype && op != HN_OP_Pow) || result != fold->expected->dtype ||
        !hn_fold_walk(fold, a, &over_a) || !hn_fold_walk(fold, b, &over_b))
        return HN_NO_KERNEL;

    const hn_tensor *earlier = fold->outputs[0];
    hn_evaluation outcome = HN_EVALUATED;
    hn_arith arith;
    if (hn_dtype_is_real(a->dtype) && find_arith(op, &arith)) {
        outcome = hn_fold_return(fold, hn_tensor_arith(fold->arena, arith, a, b, result));
    } else {
        pair p = {op, a, b, .fmod = hn_attr_int(fold->node, "fmod") != 0,
                  .leftward = hn_streq(hn_attr_string(fold->node, "direction"), "LEFT")};
        hn_tensor *out = hn_fold_result(fold);
        for (size_t at = 0; at < out->count && outcome == HN_EVALUATED; at++)
            outcome = combine_elements(&p, hn_walk_next(&over_a), hn_walk_next(&over_b), out, at);
    }
    if (earlier)
        hn_arena_release(fold->arena, earlier->data);
    return outcome;
}

static hn_evaluation fold_binary(const hn_fold *fold)
{
    if (hn_attr_find(fold->node, "axis")) /* the broadcasting of opsets before 7 */
        return HN_NO_KERNEL;
    return combine(fold, fold->node->op, hn_fold_input(fold, 0), hn_fold_input(fold, 1));
}

static hn_evaluation fold_variadic(const hn_fold *fold)
{
    hn_op op = fold->node->op, step = op == HN_OP_Sum || op == HN_OP_Mean ? HN_OP_Add : op;
    int count = fold->node->input_count;
    const hn_tensor *total = hn_fold_input(fold, 0);
    if (count == 1)
        return hn_fold_return(fold, total);
    for (int i = 1; i < count; i++) {
        hn_evaluation outcome = combine(fold, step, total, hn_fold_input(fold, i));
        if (outcome != HN_EVALUATED)
            return outcome;
        total = fold->outputs[0];
    }
    if (op != HN_OP_Mean)
        return HN_EVALUATED;
    return combine(fold, HN_OP_Div, total, hn_tensor_scalar(fold->scratch, total->dtype, count));
}

/* A bound that is left out is the type's largest finite value, which clips infinities. */
static const hn_tensor *clip_bound(const hn_fold *fold, hn_dtype dtype, bool upper)
{
    const char *name = upper ? "max" : "min";
    if (fold->node->schema->since < 11)
        return hn_tensor_scalar(fold->scratch, dtype, hn_attr_float(fold->node, name));
    const hn_tensor *bound = hn_fold_input(fold, upper ? 2 : 1);
    if (bound)
        return bound->count == 1 ? hn_tensor_reshaped(fold->scratch, bound, 0, NULL) : NULL;
    if (!hn_dtype_is_real(dtype))
        return hn_fold_input(fold, 0); /* an integer is bounded by itself */
    return hn_tensor_scalar(fold->scratch, dtype, (upper ? 1 : -1) * hn_dtype_largest(dtype));
}

static hn_evaluation fold_clip(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0);
    if (!hn_dtype_is_plain(x->dtype) || fold->node->schema->since < 6)
        return HN_NO_KERNEL;
    const hn_tensor *low = clip_bound(fold, x->dtype, false);
    const hn_tensor *high = clip_bound(fold, x->dtype, true);
    if (!low || !high || hn_tensor_has_nan(x) || hn_tensor_has_nan(low) || hn_tensor_has_nan(high))
        return HN_NO_KERNEL;
    hn_evaluation outcome = combine(fold, HN_OP_Max, x, low);
    if (outcome != HN_EVALUATED || high == x)
        return outcome;
    return combine(fold, HN_OP_Min, fold->outputs[0], high);
}

hn_kernel *hn_elementwise_kernel(hn_op op)
{
    static hn_kernel *const kernels[HN_OP_COUNT] = {
        [HN_OP_Add] = fold_binary,
        [HN_OP_And] = fold_binary,
        [HN_OP_BitShift] = fold_binary,
        [HN_OP_BitwiseAnd] = fold_binary,
        [HN_OP_BitwiseNot] = fold_unary,
        [HN_OP_BitwiseOr] = fold_binary,
        [HN_OP_BitwiseXor] = fold_binary,
        [HN_OP_Cast] = fold_cast,
        [HN_OP_CastLike] = fold_cast,
        [HN_OP_Clip] = fold_clip,
        [HN_OP_Div] = fold_binary,
        [HN_OP_IsInf] = fold_classification,
        [HN_OP_IsNaN] = fold_classification,
        [HN_OP_Max] = fold_variadic,
        [HN_OP_Mean] = fold_variadic,
        [HN_OP_Min] = fold_variadic,
        [HN_OP_Mod] = fold_binary,
        [HN_OP_Mul] = fold_binary,
        [HN_OP_Not] = fold_unary,
        [HN_OP_Or] = fold_binary,
        [HN_OP_Pow] = fold_binary,
        [HN_OP_Sub] = fold_binary,
        [HN_OP_Sum] = fold_variadic,
        [HN_OP_Xor] = fold_binary,
    };
    if (is_comparison(op))
        return fold_binary;
    return real_function_of(op) ? fold_unary : kernels[op];
}
