/* Layer and RMS normalization. The statistics fuse first, with a scale of ones; the fused node then
 * takes in the constant scale and shift that follow it. */
#include "passes/rules.h"

/* The constant `c` is added to the norm or multiplies it. */
static hn_value *absorb_constant(hn_patch *p)
{
    const hn_tensor *c = hn_constant(hn_bound(p, "c")), *scale = hn_constant(hn_bound(p, "scale"));
    if (!hn_fits_within(c, scale) || scale->dtype != p->result->type->dtype)
        return NULL;
    int rank = c->rank; /* without its leading 1s */
    while (rank > 0 && c->dims[c->rank - rank] == 1)
        rank--;
    hn_let(p, "c", hn_new_reshaped(p, hn_bound(p, "c"), rank, c->dims + c->rank - rank));
    if (p->root->op == HN_OP_Add || p->root->op == HN_OP_Sub)
        return hn_emit(p, "Any<like norm>(x, scale, scale * 0 + shift + c)");
    /* The ones that the fusion stored make way for a scale that the file held already. */
    if (hn_tensor_is_uniform(scale) && hn_tensor_double(scale, 0) == 1)
        hn_grow(p, -(int64_t)scale->size);
    return hn_emit(p, "if given(skip) then Any<like norm>(x, skip, scale * c) "
                      "else if given(shift) then Any<like norm>(x, scale * c, shift * c) "
                      "else Any<like norm>(x, scale * c)");
}

#define MEAN "(mean: ReduceMean(x, ...))"
#define CENTRED "(centred: (x - " MEAN "))"
#define VARIANCE "((power: ReduceMean(" CENTRED " * centred, ...)) + #eps)"
/* Flax takes the square of the mean from the mean of the squares, and clamps the difference. */
#define MOMENTS "(power: ReduceMean(x * x, ...)) - mean * mean"
#define FAST_VARIANCE "(" MOMENTS " + #eps | (Max(" MOMENTS ", 0) | Relu(" MOMENTS ")) + #eps)"
#define MEAN_SQUARE "((power: ReduceMean(x * x, ...)) + #eps)"
#define OVER_ROOT(top, of) top " / (Sqrt(" of ") | Pow(" of ", 0.5)) | " top " * Pow(" of ", -0.5)"

#define AXIS "first_reduced_axis(power)"
#define NORMALIZED_SHAPE "shape_from(x, " AXIS ")"

/* Four times the epsilon must still be a float; see RMS_NORM. */
// clang-format off
#define CAN_FUSE(over_trailing_axes) \
    HN_FUSIBLE("x") " && " \
    "(" over_trailing_axes " || " \
    " refuse('it does not average over the trailing axes, keeping them')) && " \
    "(number(eps) >= 0 && number(eps) <= 8.5070586659632215e37 || " \
    " refuse('its epsilon is not one small number')) && " \
    "(product(" NORMALIZED_SHAPE ") >= 1 && product(" NORMALIZED_SHAPE ") <= 1048576 || " \
    " refuse('the normalized axes have no fixed size; pass --dim'))"
// clang-format on
#define CAN_FUSE_LAYER_NORM CAN_FUSE("first_reduced_axis(mean) == " AXIS)
#define CAN_FUSE_RMS_NORM CAN_FUSE("known(" AXIS ")")

#define LAYER_NORM \
    "LayerNormalization<axis = " AXIS ", epsilon = eps>(x, ones(" NORMALIZED_SHAPE "))"

/* ONNX Runtime's plain RMS norm sits in the default domain, where ONNX's checker rejects it. Its
 * norm of a sum does as well, since x + x with four times the epsilon gives the same. */
#define RMS_NORM                                                                           \
    "(scale = ones(" NORMALIZED_SHAPE "); "                                                \
    " if can_make(ms.SkipSimplifiedLayerNormalization) && !can_make(RMSNormalization) && " \
    "    rank(scale) == 1 && rank(root) >= 2 && rank(root) <= 3 "                          \
    " then ms.SkipSimplifiedLayerNormalization<epsilon = (4 * number(eps))>(x, x, scale) " \
    " else RMSNormalization<axis = " AXIS ", epsilon = eps>(x, scale))"

/* A scale or shift that is fed or computed can only fill a free place, and must fit it exactly. */
#define FITS_SCALE \
    "!is_constant(operand) && type(operand) == type(scale) && shape(operand) == shape(scale)"

#define LAYER_NORM_FUSION .capability = HN_CAP_LAYER_NORM_FUSION, .phase = HN_PHASE_FUSE
#define RMS_NORM_FUSION .capability = HN_CAP_FUSE_RMSNORM, .phase = HN_PHASE_FUSE

const hn_rule hn_norm_rules[] = {
    {.name = "layer-norm",
     LAYER_NORM_FUSION,
     .from = OVER_ROOT(CENTRED, VARIANCE),
     .when = CAN_FUSE_LAYER_NORM,
     .to = LAYER_NORM},
    {.name = "layer-norm-by-moments",
     LAYER_NORM_FUSION,
     .from = CENTRED " / Sqrt(" FAST_VARIANCE ")",
     .when = CAN_FUSE_LAYER_NORM,
     .to = LAYER_NORM},
    /* With the scale applied before the quotient is complete. */
    {.name = "layer-norm-scaled-early",
     LAYER_NORM_FUSION,
     .from = "#gamma * " CENTRED " / Sqrt((" VARIANCE " | " FAST_VARIANCE "))",
     .when = CAN_FUSE_LAYER_NORM,
     .to = LAYER_NORM " * gamma"},
    /* As TensorFlow writes it. */
    {.name = "layer-norm-distributed",
     LAYER_NORM_FUSION,
     .from = "x * (gain: (#gamma / Sqrt(" VARIANCE "))) + #beta - mean * gain",
     .when = CAN_FUSE_LAYER_NORM,
     .to = LAYER_NORM " * gamma + beta"},
    {.name = "layer-norm-scale",
     LAYER_NORM_FUSION,
     .from = "(norm: LayerNormalization(x, #scale, #shift?)) * #c",
     .build = absorb_constant},
    {.name = "layer-norm-shift",
     LAYER_NORM_FUSION,
     .from = "(norm: LayerNormalization(x, #scale, #shift or 0)) + #c",
     .build = absorb_constant},
    {.name = "layer-norm-fed-scale",
     LAYER_NORM_FUSION,
     .from = "Mul(norm: LayerNormalization(_, scale: 1), operand)",
     .when = FITS_SCALE,
     .to = "with_input(norm, 1, operand)"},
    {.name = "layer-norm-fed-shift",
     LAYER_NORM_FUSION,
     .from = "Add(norm: LayerNormalization(_, scale), operand)",
     .when = FITS_SCALE,
     .to = "with_input(norm, 2, operand)"},
    {.name = "rms-norm",
     RMS_NORM_FUSION,
     .from = OVER_ROOT("x", MEAN_SQUARE),
     .when = CAN_FUSE_RMS_NORM,
     .to = RMS_NORM},
    {.name = "rms-norm-scaled-early",
     RMS_NORM_FUSION,
     .from = "#gamma * x / Sqrt(" MEAN_SQUARE ")",
     .when = CAN_FUSE_RMS_NORM,
     .to = RMS_NORM " * gamma"},
    {.name = "rms-norm-fed-scale",
     RMS_NORM_FUSION,
     .from = "Mul(norm: (RMSNormalization(_, scale: 1) | "
             "ms.SkipSimplifiedLayerNormalization(_, _, scale: 1)), operand)",
     .when = FITS_SCALE,
     .to = "if norm is RMSNormalization then with_input(norm, 1, operand) "
           "else with_input(norm, 2, operand)"},
    {.name = "rms-norm-scale",
     RMS_NORM_FUSION,
     .from = "(norm: (RMSNormalization(x, #scale) | "
             "ms.SkipSimplifiedLayerNormalization(x, skip, #scale))) * #c",
     .build = absorb_constant},
    {0},
};
