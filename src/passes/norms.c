/* Layer and RMS normalization. The statistics fuse first, with a scale of ones; the fused node then
 * takes in the constant scale and shift that follow it. */
#include <float.h>

#include "passes/rules.h"

/* The first of the trailing axes that a ReduceMean averages and keeps, or -1. */
static int first_reduced_axis(const hn_node *mean)
{
    int rank = hn_rank(hn_input(mean, 0));
    hn_ints axes;
    if (!hn_node_ints(mean, "axes", &axes) || axes.count == 0 || axes.count > rank ||
        !hn_attr_int(mean, "keepdims"))
        return -1;
    for (int i = 0; i < axes.count; i++) {
        int axis = hn_axis_within(axes.items[i], rank);
        if (axis < rank - axes.count)
            return -1;
        for (int k = 0; k < i; k++)
            if (hn_axis_within(axes.items[k], rank) == axis)
                return -1;
    }
    return rank - axes.count;
}

static hn_value *filled(hn_patch *p, hn_dtype dtype, hn_shape shape, double number)
{
    const int64_t most_elements = 1 << 20;
    int64_t count = hn_shape_count(shape);
    if (count < 1 || count > most_elements)
        return hn_refuse(p, "the normalized axes have no fixed size; pass --dim");
    int64_t *dims = HN_ARRAY(hn_scratch(p), int64_t, shape.rank);
    for (int i = 0; i < shape.rank; i++)
        dims[i] = shape.dims[i].constant;
    hn_tensor *tensor = hn_tensor_new(p->model->arena, dtype, shape.rank, dims);
    for (size_t i = 0; i < tensor->count; i++)
        hn_tensor_set_double(tensor, i, number);
    return hn_grow(p, (int64_t)tensor->size) ? hn_new_constant(p, tensor) : NULL;
}

/* Binds `axis`, `epsilon` and `ones`, and returns the last. */
static hn_value *bind_statistics(hn_patch *p)
{
    const hn_value *x = hn_bound(p, "x");
    const hn_node *mean = hn_bound_node(p, "mean");
    int axis = first_reduced_axis(hn_bound_node(p, "power")), rank = hn_rank(x);
    double epsilon;
    if (!hn_is_fusible_float(x))
        return hn_refuse(p, "runtimes fuse only float and float16");
    if (axis < 0 || (mean && first_reduced_axis(mean) != axis))
        return hn_refuse(p, "it does not average over the trailing axes, keeping them");
    if (!hn_uniform_number(hn_bound(p, "eps"), &epsilon) || !(epsilon >= 0) ||
        epsilon > FLT_MAX / 4)
        return hn_refuse(p, "its epsilon is not one small number");
    hn_let_number(p, "axis", axis - rank);
    hn_let_number(p, "epsilon", epsilon);
    hn_shape normalized = {true, rank - axis, x->type->shape.dims + axis};
    hn_value *ones = filled(p, x->type->dtype, normalized, 1);
    hn_let(p, "ones", ones);
    return ones;
}

static hn_value *make_layer_norm(hn_patch *p)
{
    if (!bind_statistics(p))
        return NULL;
    return hn_emit(p, "LayerNormalization<axis = axis, epsilon = epsilon>(x, ones)");
}

static hn_value *make_affine_layer_norm(hn_patch *p)
{
    hn_let(p, "normalized", make_layer_norm(p));
    return hn_emit(p, "normalized * gamma + beta");
}

static hn_value *make_scaled_layer_norm(hn_patch *p)
{
    hn_let(p, "normalized", make_layer_norm(p));
    return hn_emit(p, "normalized * gamma");
}

/* ONNX Runtime's plain RMS norm sits in the default domain, where ONNX's checker rejects it. Its
 * norm of a sum does as well, since x + x with four times the epsilon gives the same. */
static hn_value *make_rms_norm(hn_patch *p)
{
    const hn_value *ones = bind_statistics(p);
    if (!ones)
        return NULL;
    int rank = hn_rank(p->result);
    if (!hn_can_make(p, HN_OP_MS_SkipSimplifiedLayerNormalization) ||
        hn_can_make(p, HN_OP_RMSNormalization) || hn_rank(ones) != 1 || rank < 2 || rank > 3)
        return hn_emit(p, "RMSNormalization<axis = axis, epsilon = epsilon>(x, ones)");
    double epsilon = 0;
    hn_uniform_number(hn_bound(p, "eps"), &epsilon);
    hn_let_number(p, "epsilon", 4 * epsilon);
    return hn_emit(p, "ms.SkipSimplifiedLayerNormalization<epsilon = epsilon>(x, x, ones)");
}

static hn_value *make_scaled_rms_norm(hn_patch *p)
{
    hn_let(p, "normalized", make_rms_norm(p));
    return hn_emit(p, "normalized * gamma");
}

/* `name` without its leading 1s, if it then broadcasts to the norm's scale. */
static hn_value *along_scale(hn_patch *p, const char *name)
{
    hn_value *value = hn_bound(p, name);
    const hn_tensor *tensor = hn_constant(value), *scale = hn_constant(hn_bound(p, "scale"));
    int rank = tensor->rank;
    while (rank > 0 && tensor->dims[tensor->rank - rank] == 1)
        rank--;
    if (rank > scale->rank || hn_bound(p, "scale")->type->dtype != p->result->type->dtype)
        return NULL;
    for (int i = 1; i <= rank; i++)
        if (tensor->dims[tensor->rank - i] != 1 &&
            tensor->dims[tensor->rank - i] != scale->dims[scale->rank - i])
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

/* A scale or shift that is fed or computed can only fill a free place, and must fit it exactly. */
static hn_value *adopt(hn_patch *p, int place)
{
    const hn_node *norm = hn_bound_node(p, "norm");
    const hn_value *scale = hn_bound(p, "scale");
    hn_value *operand = hn_bound(p, "operand");
    if (hn_constant(operand) || operand->type->dtype != scale->type->dtype ||
        !hn_shape_same(operand->type->shape, scale->type->shape))
        return NULL;
    hn_node *copy = hn_begin_copy(p, norm);
    hn_node_set_input(copy, place, operand);
    return hn_finish_node(p, copy);
}

static hn_value *adopt_scale(hn_patch *p)
{
    return adopt(p,
                 hn_bound_node(p, "norm")->op == HN_OP_MS_SkipSimplifiedLayerNormalization ? 2 : 1);
}

static hn_value *adopt_shift(hn_patch *p)
{
    return adopt(p, 2);
}

#define MEAN "(mean: ReduceMean(x, ...))"
#define CENTRED "(centred: (x - " MEAN "))"
#define VARIANCE "((power: ReduceMean(" CENTRED " * centred, ...)) + #eps)"
/* Flax takes the square of the mean from the mean of the squares, and clamps the difference. */
#define MOMENTS "(power: ReduceMean(x * x, ...)) - mean * mean"
#define FAST_VARIANCE "(" MOMENTS " + #eps | (Max(" MOMENTS ", 0) | Relu(" MOMENTS ")) + #eps)"
#define MEAN_SQUARE "((power: ReduceMean(x * x, ...)) + #eps)"
#define OVER_ROOT(top, of) top " / (Sqrt(" of ") | Pow(" of ", 0.5)) | " top " * Pow(" of ", -0.5)"

const hn_rule hn_norm_rules[] = {
    {.name = "layer-norm",
     .capability = HN_CAP_LAYER_NORM_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = OVER_ROOT(CENTRED, VARIANCE),
     .build = make_layer_norm},
    {.name = "layer-norm-by-moments",
     .capability = HN_CAP_LAYER_NORM_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = CENTRED " / Sqrt(" FAST_VARIANCE ")",
     .build = make_layer_norm},
    /* With the scale applied before the quotient is complete. */
    {.name = "layer-norm-scaled-early",
     .capability = HN_CAP_LAYER_NORM_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = "#gamma * " CENTRED " / Sqrt((" VARIANCE " | " FAST_VARIANCE "))",
     .build = make_scaled_layer_norm},
    /* As TensorFlow writes it. */
    {.name = "layer-norm-distributed",
     .capability = HN_CAP_LAYER_NORM_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = "x * (gain: (#gamma / Sqrt(" VARIANCE "))) + #beta - mean * gain",
     .build = make_affine_layer_norm},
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
     .build = adopt_scale},
    {.name = "layer-norm-fed-shift",
     .capability = HN_CAP_LAYER_NORM_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = "Add(norm: LayerNormalization(_, scale), operand)",
     .build = adopt_shift},
    {.name = "rms-norm",
     .capability = HN_CAP_FUSE_RMSNORM,
     .phase = HN_PHASE_FUSE,
     .from = OVER_ROOT("x", MEAN_SQUARE),
     .build = make_rms_norm},
    {.name = "rms-norm-scaled-early",
     .capability = HN_CAP_FUSE_RMSNORM,
     .phase = HN_PHASE_FUSE,
     .from = "#gamma * x / Sqrt(" MEAN_SQUARE ")",
     .build = make_scaled_rms_norm},
    {.name = "rms-norm-fed-scale",
     .capability = HN_CAP_FUSE_RMSNORM,
     .phase = HN_PHASE_FUSE,
     .from = "Mul(norm: (RMSNormalization(_, scale: 1) | "
             "ms.SkipSimplifiedLayerNormalization(_, _, scale: 1)), operand)",
     .build = adopt_scale},
    {.name = "rms-norm-scale",
     .capability = HN_CAP_FUSE_RMSNORM,
     .phase = HN_PHASE_FUSE,
     .from = "(norm: (RMSNormalization(x, #scale) | "
             "ms.SkipSimplifiedLayerNormalization(x, skip, #scale))) * #c",
     .build = absorb_scale},
    {0},
};
