/* Changes of type that lose nothing. */
#include <math.h>

#include "passes/ranges.h"
#include "passes/rules.h"

static hn_value *skip_idle_cast(hn_patch *p)
{
    hn_value *x = hn_bound(p, "x");
    return x->type->dtype && x->type->dtype == p->result->type->dtype ? x : NULL;
}

/* The binary digits that a plain type keeps of a whole number. */
static int digits(hn_dtype dtype)
{
    if (hn_dtype_is_real(dtype))
        return 1 - ilogb(hn_dtype_epsilon(dtype));
    return dtype == HN_BOOL ? 1 : hn_dtype_bits(dtype) - hn_dtype_is_signed(dtype);
}

/* Whether every value of one plain type is a value of another. */
static bool holds(hn_dtype wide, hn_dtype narrow)
{
    if (digits(wide) < digits(narrow))
        return false;
    if (hn_dtype_is_real(narrow))
        return hn_dtype_is_real(wide) && hn_dtype_largest(wide) >= hn_dtype_largest(narrow);
    return hn_dtype_is_real(wide) || hn_dtype_is_signed(wide) || !hn_dtype_is_signed(narrow);
}

static hn_value *skip_widening(hn_patch *p)
{
    hn_dtype from = hn_bound(p, "x")->type->dtype, via = hn_bound(p, "wide")->type->dtype;
    hn_dtype to = p->result->type->dtype;
    if (!hn_dtype_is_plain(from) || !hn_dtype_is_plain(via) || !hn_dtype_is_plain(to))
        return NULL;
    /* Out of range an integer wraps, which a float need not. */
    bool may_wrap = hn_dtype_is_integer(from) && hn_dtype_is_real(via) && hn_dtype_is_integer(to) &&
                    !holds(to, from);
    if (!holds(via, from) || may_wrap)
        return hn_refuse(p, "the way through %s changes values", hn_dtype_name(via));
    return hn_emit(p, "Cast<like narrow>(x)");
}

static hn_value *name_the_type(hn_patch *p)
{
    hn_dtype dtype = hn_bound(p, "example")->type->dtype;
    hn_let_number(p, "dtype", dtype);
    return dtype ? hn_emit(p, "Cast<like cast, to = dtype>(x)") : NULL;
}

static bool same_constant(const hn_value *a, const hn_value *b)
{
    return a == b || (a && b && hn_tensor_equal(hn_constant(a), hn_constant(b)));
}

static bool same_grid(const hn_node *a, const hn_node *b)
{
    bool per_tensor = hn_constant(hn_input(a, 1))->count == 1;
    return same_constant(hn_input(a, 1), hn_input(b, 1)) &&
           same_constant(hn_input(a, 2), hn_input(b, 2)) &&
           (per_tensor || hn_attr_int(a, "axis") == hn_attr_int(b, "axis")) &&
           hn_attr_int(a, "block_size") == hn_attr_int(b, "block_size");
}

/* A float has the digits to give back a code of up to 16 bits, unless the step is extreme. */
static hn_value *skip_requantization(hn_patch *p)
{
    hn_value *codes = hn_bound(p, "codes"), *real = hn_bound(p, "real");
    const hn_tensor *step = hn_constant(hn_bound(p, "step"));
    hn_dtype dtype = codes->type->dtype;
    if (dtype != p->result->type->dtype || !same_grid(p->root, real->producer))
        return hn_refuse(p, "the two grids differ");
    if (!hn_dtype_is_integer(dtype) || hn_dtype_bits(dtype) > 16 || step->dtype != HN_FLOAT ||
        real->type->dtype != HN_FLOAT || !hn_tensor_is_finite(step))
        return NULL;
    hn_magnitudes range = hn_magnitudes_of(step);
    return range.least > 1e-30 && range.most < 1e30 ? codes : NULL;
}

const hn_rule hn_cast_rules[] = {
    {.name = "idle-cast",
     .capability = HN_CAP_CAST_ELIMINATION,
     .flags = HN_KEEPS_SHAPE,
     .from = "Cast(x)",
     .build = skip_idle_cast},
    {.name = "cast-chain",
     .capability = HN_CAP_CAST_ELIMINATION,
     .flags = HN_KEEPS_SHAPE | HN_SHARES,
     .from = "narrow: Cast(wide: Cast(x))",
     .build = skip_widening},
    {.name = "cast-like",
     .capability = HN_CAP_CAST_ELIMINATION,
     .flags = HN_KEEPS_SHAPE,
     .from = "cast: CastLike(x, example)",
     .build = name_the_type},
    {.name = "requantization",
     .capability = HN_CAP_DOUBLE_QDQ_PAIRS_REMOVER,
     .flags = HN_KEEPS_SHAPE | HN_SHARES,
     .from = "QuantizeLinear<precision = 0>(real: DequantizeLinear(codes, #_, #_?), #step, #_?)",
     .build = skip_requantization},
    {0},
};
