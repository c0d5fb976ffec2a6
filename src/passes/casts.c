/* Changes of type that lose nothing. */
#include "passes/rules.h"

const hn_rule hn_cast_rules[] = {
    {.name = "idle-cast",
     .capability = HN_CAP_CAST_ELIMINATION,
     .flags = HN_KEEPS_SHAPE,
     .from = "Cast(x)",
     .when = "type(x) == type(root)",
     .to = "x"},
    /* Out of range an integer wraps, which a float need not. */
    {.name = "cast-chain",
     .capability = HN_CAP_CAST_ELIMINATION,
     .flags = HN_KEEPS_SHAPE | HN_SHARES,
     .from = "narrow: Cast(wide: Cast(x))",
     .when = "is_plain(x) && is_plain(wide) && is_plain(root) && "
             "(type_holds(wide, x) && "
             " !(is_integer(x) && is_real(wide) && is_integer(root) && !type_holds(root, x)) || "
             " refuse('the way through ', type(wide), ' changes values'))",
     .to = "Cast<like narrow>(x)"},
    {.name = "cast-like",
     .capability = HN_CAP_CAST_ELIMINATION,
     .flags = HN_KEEPS_SHAPE,
     .from = "cast: CastLike(x, example)",
     .when = "known(type(example))",
     .to = "Cast<like cast, to = type(example)>(x)"},
    /* A float has the digits to give back a code of up to 16 bits, unless the step is extreme. */
    {.name = "requantization",
     .capability = HN_CAP_DOUBLE_QDQ_PAIRS_REMOVER,
     .flags = HN_KEEPS_SHAPE | HN_SHARES,
     .from = "QuantizeLinear<precision = 0>("
             "real: DequantizeLinear(codes, #old_step, #old_zero?), #step, #zero?)",
     .when = "(type(codes) == type(root) && step == old_step && "
             " (zero == old_zero || !given(zero) && !given(old_zero)) && "
             " (product(shape(step)) == 1 || real.axis == root.axis) && "
             " real.block_size == root.block_size || refuse('the two grids differ')) && "
             "is_integer(codes) && bits(codes) <= 16 && type(step) == 'float' && "
             "type(real) == 'float' && min_abs(step) > 1e-30 && max_abs(step) < 1e30",
     .to = "codes"},
    {0},
};
