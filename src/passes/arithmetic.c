/* Neutral operands, operators that undo or repeat each other, and constants in a row. */
#include <math.h>

#include "passes/rules.h"

/* Whether ONNX Runtime has a Clip of the type at this opset. */
static bool can_clip(const hn_patch *p)
{
    hn_dtype dtype = p->result->type->dtype;
    bool has_kernel =
        dtype == HN_DOUBLE || (hn_dtype_is_integer(dtype) && hn_dtype_bits(dtype) != 16);
    return hn_is_fusible_float(p->result) ||
           (has_kernel && hn_graph_schema(p->root->graph, HN_OP_Clip)->since >= 12);
}

static bool same_bounds(hn_clamp a, hn_clamp b)
{
    return a.low == b.low && a.high == b.high;
}

static hn_value *merge_clamps(hn_patch *p)
{
    hn_clamp outer, inner;
    if (!hn_clamp_of(p->root, &outer) || !hn_clamp_of(outer.input->producer, &inner))
        return NULL;
    hn_clamp both = {.low = fmin(fmax(inner.low, outer.low), outer.high),
                     .high = fmin(fmax(inner.high, outer.low), outer.high)};
    if (same_bounds(both, inner))
        return outer.input;
    hn_absorb(p, outer.input->producer);
    if (same_bounds(both, outer))
        return hn_new_with_input(p, p->root, outer.input_index, inner.input);
    if (!can_clip(p))
        return hn_refuse(p, "ONNX Runtime has no Clip of this type at this opset");
    hn_let(p, "x", inner.input);
    hn_let_number(p, "low", both.low);
    hn_let_number(p, "high", both.high);
    return hn_emit(p,
                   "if opset() < 11 then Clip<min = low, max = high>(x) else Clip(x, low, high)");
}

/* A Clip without bounds still takes an infinity to the largest finite number. */
static hn_value *skip_open_clamp(hn_patch *p)
{
    const hn_node *node = p->root;
    hn_clamp clamp;
    if (!hn_clamp_of(node, &clamp))
        return NULL;
    bool bare = node->op == HN_OP_Clip && hn_dtype_is_integer(p->result->type->dtype) &&
                !hn_input(node, 1) && !hn_input(node, 2);
    return bare || (clamp.low == -INFINITY && clamp.high == INFINITY) ? clamp.input : NULL;
}

/* Regrouping moves the last bit, which turns into a whole step where a size or an index is
 * computed in floats. */
static bool last_bit_matters(const hn_value *x, const hn_value *result)
{
    HN_EACH_USE (use, result)
        if (use->node && HN_OP_AMONG(use->node->op, HN_OP_Cast, HN_OP_Ceil, HN_OP_Equal,
                                     HN_OP_Floor, HN_OP_Round))
            return true;
    const hn_node *cast = hn_made_by(x, HN_OP_Cast);
    return cast && hn_input(cast, 0)->type->dtype == HN_INT64;
}

/* What the two rules for constants `a` and `b` in a row have in common. */
static bool may_regroup(hn_patch *p)
{
    const hn_tensor *a = hn_constant(hn_bound(p, "a")), *b = hn_constant(hn_bound(p, "b"));
    if (p->root->schema->since < 7 || !hn_dtype_is_plain(p->result->type->dtype))
        return false;
    if (!hn_fits_within(a, b) && !hn_fits_within(b, a))
        return hn_refuse(p, "the merged constant would be larger than both") != NULL;
    if (hn_dtype_is_real(a->dtype) && last_bit_matters(hn_bound(p, "x"), p->result))
        return hn_refuse(p, "its result may be rounded to whole numbers") != NULL;
    return hn_rewrite_weight(p, hn_bound(p, a->count > b->count ? "a" : "b"));
}

/* A factor so far from 1 that a product may leave the type's range. */
static bool is_extreme(const hn_value *factor, hn_dtype dtype)
{
    hn_magnitudes range = hn_magnitudes_of(hn_constant(factor));
    double limit = sqrt(hn_dtype_largest(dtype));
    return range.most > limit || range.least < 1 / limit;
}

static hn_value *merge_factors(hn_patch *p)
{
    hn_dtype dtype = p->result->type->dtype;
    hn_value *product = may_regroup(p) ? hn_emit(p, "a * b") : NULL;
    if (!hn_constant(product))
        return NULL;
    if (hn_dtype_is_real(dtype) &&
        (is_extreme(hn_bound(p, "a"), dtype) || is_extreme(product, dtype)))
        return hn_refuse(p, "a product might overflow or vanish");
    hn_let(p, "product", product);
    return hn_emit(p, "x * product");
}

/* Adding and subtracting a large number is a way to round, and a tiny last term guards a Log. */
static hn_value *merge_terms(hn_patch *p)
{
    hn_dtype dtype = p->result->type->dtype;
    hn_value *sum = may_regroup(p) ? hn_emit(p, "a + b") : NULL;
    if (!hn_constant(sum))
        return NULL;
    double first = hn_magnitudes_of(hn_constant(hn_bound(p, "a"))).most;
    double last = hn_magnitudes_of(hn_constant(hn_bound(p, "b"))).most;
    double largest_harmless = hn_dtype_bits(dtype) > 16 ? 64 : 8;
    if (hn_dtype_is_real(dtype) && (first > largest_harmless || last < first / 256))
        return hn_refuse(p, "the sum would be rounded differently");
    hn_let(p, "sum", sum);
    return hn_emit(p, "x + sum");
}

#define SIMPLIFICATION .capability = HN_CAP_ARITHMETIC_SIMPLIFICATION, .flags = HN_KEEPS_SHAPE

const hn_rule hn_arithmetic_rules[] = {
    {.name = "neutral-operand",
     SIMPLIFICATION,
     .from = "Add|Sub|Or|Xor(x, 0) | Mul|Div|Pow|And(x, 1)",
     .to = "x"},
    {.name = "single-operand",
     SIMPLIFICATION,
     .from = "Sum|Max|Min|Mean(x) | Max|Min|And|Or(x, x)",
     .to = "x"},
    {.name = "double-negation",
     .capability = HN_CAP_ARITHMETIC_SIMPLIFICATION,
     .flags = HN_KEEPS_SHAPE | HN_SHARES,
     .from = "Neg(Neg(x)) | Not(Not(x)) | BitwiseNot(BitwiseNot(x))",
     .to = "x"},
    {.name = "idempotent",
     SIMPLIFICATION,
     .from = "Abs(x: Abs|Relu(_)) | Sign(x: Sign(_)) | Ceil|Floor|Round(x: Ceil|Floor|Round(_))",
     .to = "x"},
    /* Of minus infinity the power is infinite, and the root is NaN. */
    {.name = "square-root",
     SIMPLIFICATION,
     .from = "Pow(x, 0.5)",
     .when = "is_nonnegative(x) || refuse('the base may be negative')",
     .to = "Sqrt(x)"},
    {.name = "decided-where",
     .capability = HN_CAP_ARITHMETIC_SIMPLIFICATION,
     .from = "Where(1, x, _) | Where(0, _, x) | Where(_, x, x)",
     .to = "x"},
    {.name = "not-where",
     .capability = HN_CAP_NOT_WHERE_FUSION,
     .flags = HN_KEEPS_SHAPE | HN_SHARES,
     .from = "Where(Not(condition), a, b)",
     .to = "Where(condition, b, a)"},
    {.name = "open-clamp", SIMPLIFICATION, .from = "Clip|Min|Max(...)", .build = skip_open_clamp},
    {.name = "clamp-chain",
     SIMPLIFICATION,
     .from = "Relu|Clip|Min|Max(...)",
     .build = merge_clamps},
    {.name = "factor-chain",
     .capability = HN_CAP_ARITHMETIC_SIMPLIFICATION,
     .phase = HN_PHASE_COMBINE,
     .flags = HN_KEEPS_SHAPE,
     .from = "(x * #a) * #b",
     .build = merge_factors},
    {.name = "term-chain",
     .capability = HN_CAP_ARITHMETIC_SIMPLIFICATION,
     .phase = HN_PHASE_COMBINE,
     .flags = HN_KEEPS_SHAPE,
     .from = "(x + #a) + #b",
     .build = merge_terms},
    /* The logarithm of a scale that is not positive is not finite, so the engine declines. */
    {.name = "exp-scale",
     .capability = HN_CAP_EXP_POSITIVE_SCALE_FOLDING,
     .phase = HN_PHASE_COMBINE,
     .from = "Exp(x + #bias) * #scale",
     .to = "Exp(x + (bias + Log(scale)))"},
    {0},
};
