/* Layer and RMS normalization. The statistics fuse first, with a scale of ones; the fused node then
 * takes in the constant scale and shift that follow it. */
#include "passes/rules.h"

/* `name` without its leading 1s, if it then broadcasts to the norm's scale. */
static hn_value *along_scale(hn_patch *p, const char *name)
{
    hn_value *value = hn_bound(p, name);
    const hn_tensor *tensor = hn_constant(value), *scale = hn_constant(hn_bound(p, "scale"));
    int rank = tensor->rank;
    while (rank > 0 && tensor->dims[tensor->rank - rank] == 1)
        rank--;
    if (rank > scale->rank || !hn_fits_within(tensor, scale) ||
        hn_bound(p, "scale")->type->dtype != p->result->type->dtype)
        return NULL;
    value = hn_new_reshaped(p, value, rank, tensor->dims + tensor->rank - rank);
    hn_let(p, name, value);
    return value;
}

/* The ones that the fusion stored make way for a scale that the file held already. */
static hn_value *absorb_scale(hn_patch *p)
{
    double old;
    const hn_value *scale = hn_bound(p, "scale");
    if (hn_uniform_number(scale, &old) && old == 1)
        hn_grow(p, -(int64_t)hn_constant(scale)->size);
    if (!along_scale(p, "c"))
        return NULL;
    hn_op op = hn_bound_node(p, "norm")->op;
    if (op == HN_OP_MS_SkipSimplifiedLayerNormalization)
        return hn_emit(p, "Any<like norm>(x, skip, scale * c)");
    if (op == HN_OP_LayerNormalization && hn_bound(p, "shift"))
        return hn_emit(p, "Any<like norm>(x, scale * c, shift * c)");
    return hn_emit(p, "Any<like norm>(x, scale * c)");
}

static hn_value *absorb_shift(hn_patch *p)
{
    if (!along_scale(p, "c"))
        return NULL;
    return hn_emit(p, "Any<like norm>(x, scale, scale * 0 + shift + c)");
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

const hn_rule hn_norm_rules[] = {
    {.name = "layer-norm",
     .capability = HN_CAP_LAYER_NORM_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = OVER_ROOT(CENTRED, VARIANCE),
     .when = CAN_FUSE_LAYER_NORM,
     .to = LAYER_NORM},
    {.name = "layer-norm-by-moments",
     .capability = HN_CAP_LAYER_NORM_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = CENTRED " / Sqrt(" FAST_VARIANCE ")",
     .when = CAN_FUSE_LAYER_NORM,
     .to = LAYER_NORM},
    /* With the scale applied before the quotient is complete. */
    {.name = "layer-norm-scaled-early",
     .capability = HN_CAP_LAYER_NORM_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = "#gamma * " CENTRED " / Sqrt((" VARIANCE " | " FAST_VARIANCE "))",
     .when = CAN_FUSE_LAYER_NORM,
     .to = LAYER_NORM " * gamma"},
    /* As TensorFlow writes it. */
    {.name = "layer-norm-distributed",
     .capability = HN_CAP_LAYER_NORM_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = "x * (gain: (#gamma / Sqrt(" VARIANCE "))) + #beta - mean * gain",
     .when = CAN_FUSE_LAYER_NORM,
     .to = LAYER_NORM " * gamma + beta"},
    {.name = "layer-norm-scale",
     .capability = HN_CAP_LAYER_NORM_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = "(norm: LayerNormalization(x, #scale, #shift?)) * #c",
     .build = absorb_scale},
    {.name = "layer-norm-shift",
     .capability = HN_CAP_LAYER_NORM_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = "(norm: LayerNormalization(x, #scale, #shift or 0)) + #c",
     .build = absorb_shift},
    {.name = "layer-norm-fed-scale",
     .capability = HN_CAP_LAYER_NORM_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = "Mul(norm: LayerNormalization(_, scale: 1), operand)",
     .when = FITS_SCALE,
     .to = "with_input(norm, 1, operand)"},
    {.name = "layer-norm-fed-shift",
     .capability = HN_CAP_LAYER_NORM_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = "Add(norm: LayerNormalization(_, scale), operand)",
     .when = FITS_SCALE,
     .to = "with_input(norm, 2, operand)"},
    {.name = "rms-norm",
     .capability = HN_CAP_FUSE_RMSNORM,
     .phase = HN_PHASE_FUSE,
     .from = OVER_ROOT("x", MEAN_SQUARE),
     .when = CAN_FUSE_RMS_NORM,
     .to = RMS_NORM},
    {.name = "rms-norm-scaled-early",
     .capability = HN_CAP_FUSE_RMSNORM,
     .phase = HN_PHASE_FUSE,
     .from = "#gamma * x / Sqrt(" MEAN_SQUARE ")",
     .when = CAN_FUSE_RMS_NORM,
     .to = RMS_NORM " * gamma"},
    {.name = "rms-norm-fed-scale",
     .capability = HN_CAP_FUSE_RMSNORM,
     .phase = HN_PHASE_FUSE,
     .from = "Mul(norm: (RMSNormalization(_, scale: 1) | "
             "ms.SkipSimplifiedLayerNormalization(_, _, scale: 1)), operand)",
     .when = FITS_SCALE,
     .to = "if norm is RMSNormalization then with_input(norm, 1, operand) "
           "else with_input(norm, 2, operand)"},
    {.name = "rms-norm-scale",
     .capability = HN_CAP_FUSE_RMSNORM,
     .phase = HN_PHASE_FUSE,
     .from = "(norm: (RMSNormalization(x, #scale) | "
             "ms.SkipSimplifiedLayerNormalization(x, skip, #scale))) * #c",
     .build = absorb_scale},
    {0},
};
