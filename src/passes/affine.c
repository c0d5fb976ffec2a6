/* Scales and shifts per channel, carried by the weights of a layer beside them. */
#include "passes/rules.h"

/* A Conv, ConvTranspose, Gemm or MatMul with constant weights. Seen as [groups, A, B, taps], they
 * have the output channels along one of A and B, and the input channels along the other. */
typedef struct {
    hn_node *node;
    hn_value *weights;
    int64_t view[4];
    int out_axis;
    int trailing; /* the axes after the channels, in the layer's input and output */
} layer;

static bool is_convolution(const hn_node *node)
{
    return node->op == HN_OP_Conv || node->op == HN_OP_ConvTranspose;
}

static int64_t channels_along(const layer *l, int axis)
{
    return l->view[0] * l->view[axis];
}

static bool read_layer(hn_patch *p, layer *l)
{
    hn_node *node = hn_bound_node(p, "layer");
    hn_value *weights = hn_bound(p, "w");
    const hn_tensor *w = hn_constant(weights);
    int64_t groups = hn_attr_int_or(node, "group", 1);
    /* Before opset 7 operands broadcast by other rules. */
    if (hn_graph_opset(node->graph, HN_DOMAIN_ONNX) < 7 || !hn_dtype_is_real(w->dtype) ||
        !w->count || (is_convolution(node) ? w->rank < 3 : w->rank != 2) || groups < 1 ||
        w->dims[0] % groups)
        return false;
    int64_t taps = (int64_t)w->count / w->dims[0] / w->dims[1];
    *l = (layer){node,
                 weights,
                 {groups, w->dims[0] / groups, w->dims[1], taps},
                 node->op == HN_OP_Conv || hn_attr_int(node, "transB") ? 1 : 2,
                 w->rank - 2};
    return true;
}

/* The constant as a vector, of one element or of one for each channel. It declines if the constant
 * varies along another axis of an operand of that rank, or would give it more axes. */
static hn_value *per_channel(hn_patch *p, hn_value *constant, int rank, int trailing,
                             int64_t channels)
{
    const hn_tensor *tensor = hn_constant(constant);
    if (!tensor)
        return NULL;
    int64_t count = (int64_t)tensor->count;
    int axis = tensor->rank - 1 - trailing;
    bool along_channels = axis >= 0 && count == channels && tensor->dims[axis] == count;
    if (tensor->rank > rank || (count != 1 && !along_channels))
        return hn_refuse(p, "the constant is not one number for each channel");
    return hn_new_reshaped(p, constant, 1, &count);
}

/* The rank that the layer's input and output have at least. */
static int least_rank(const layer *l)
{
    if (l->node->op != HN_OP_MatMul)
        return l->trailing + 2;
    return hn_rank(l->node->outputs[0]) > 1 ? hn_rank(l->node->outputs[0]) : 1;
}

static hn_value *per_output(hn_patch *p, const layer *l, const char *name)
{
    return per_channel(p, hn_bound(p, name), least_rank(l), l->trailing,
                       channels_along(l, l->out_axis));
}

/* float16 runs out of digits near 0 long before the other types do. */
static bool keeps_digits(hn_patch *p, const hn_value *weights)
{
    if (p->result->type->dtype == HN_FLOAT16 &&
        hn_magnitudes_of(hn_constant(weights)).most < 0x1p-10)
        return hn_refuse(p, "the weights would become too small for float16") != NULL;
    return true;
}

/* Binds `w` to the weights times a vector along an axis of their view. */
static bool scale_weights(hn_patch *p, const layer *l, hn_value *gain, int axis)
{
    if (!hn_constant(gain) || !hn_rewrite_weight(p, l->weights))
        return false;
    int64_t dims[4] = {1, 1, 1, 1};
    if (hn_constant(gain)->count > 1) {
        dims[0] = l->view[0];
        dims[axis] = l->view[axis];
    }
    hn_let(p, "viewed", hn_new_reshaped(p, l->weights, 4, l->view));
    hn_let(p, "factors", hn_new_reshaped(p, gain, 4, dims));
    hn_value *scaled = hn_emit(p, "viewed * factors");
    const hn_tensor *old = hn_constant(l->weights);
    hn_let(p, "w", hn_new_reshaped(p, scaled, old->rank, old->dims));
    return scaled && keeps_digits(p, scaled);
}

/* Binds `offset` to what the layer adds to each channel. */
static bool bind_offset(hn_patch *p, const layer *l)
{
    int64_t channels = channels_along(l, l->out_axis);
    hn_dtype dtype = l->weights->type->dtype;
    hn_let(p, "offset", hn_new_constant(p, hn_tensor_new(p->model->arena, dtype, 1, &channels)));
    if (!hn_bound(p, "bias"))
        return true;
    hn_let(p, "bias", per_channel(p, hn_bound(p, "bias"), least_rank(l), 0, channels));
    hn_let(p, "offset", hn_emit(p, "offset + bias * (if layer is Gemm then layer.beta else 1)"));
    return hn_bound(p, "offset") != NULL;
}

/* The layer over `x` and `w`, with an offset. */
static hn_value *with_offset(hn_patch *p, const layer *l, hn_value *offset)
{
    hn_let(p, "offset", offset);
    if (is_convolution(l->node))
        return hn_emit(p, "Any<like layer>(x, w, offset)");
    return hn_emit(p, "Gemm<like layer, beta = 1>(x, w, offset)");
}

/* At inference BatchNormalization is an affine map of each channel. */
static bool is_inference(const hn_node *norm)
{
    return !hn_has_output_from(norm, 1) && hn_graph_opset(norm->graph, HN_DOMAIN_ONNX) >= 7 &&
           !hn_attr_int(norm, "training_mode");
}

static bool has_statistics_for(const hn_node *norm, int64_t channels)
{
    for (int i = 1; i < norm->input_count; i++)
        if (hn_rank(hn_input(norm, i)) != 1 ||
            !hn_dim_is(hn_dim_at(hn_input(norm, i), 0), channels))
            return false;
    return true;
}

static hn_value *absorb_batchnorm(hn_patch *p)
{
    layer l;
    if (!read_layer(p, &l) || !has_statistics_for(p->root, channels_along(&l, l.out_axis)))
        return NULL;
    if (!is_inference(p->root))
        return hn_refuse(p, "it normalizes by the statistics of the batch");
    if (l.node->op == HN_OP_MatMul && !hn_holds(p, HN_CAN_BE_GEMM("x", "w")))
        return NULL;
    hn_let(p, "gain", hn_emit(p, "scale / Sqrt(var + eps)"));
    if (!bind_offset(p, &l) || !scale_weights(p, &l, hn_bound(p, "gain"), l.out_axis))
        return NULL;
    return with_offset(p, &l, hn_emit(p, "(offset - mean) * gain + shift"));
}

static hn_value *absorb_scale(hn_patch *p)
{
    layer l;
    if (!read_layer(p, &l))
        return NULL;
    hn_let(p, "gain", per_output(p, &l, "gain"));
    if (!bind_offset(p, &l) || !scale_weights(p, &l, hn_bound(p, "gain"), l.out_axis))
        return NULL;
    if (!hn_bound(p, "bias"))
        return hn_emit(p, "Any<like layer>(x, w)");
    if (l.node->op == HN_OP_MatMul)
        return hn_emit(p, "MatMul(x, w) + offset * gain");
    return with_offset(p, &l, hn_emit(p, "offset * gain"));
}

static hn_value *absorb_shift(hn_patch *p)
{
    layer l;
    if (!read_layer(p, &l))
        return NULL;
    hn_let(p, "shift", per_output(p, &l, "shift"));
    return bind_offset(p, &l) ? with_offset(p, &l, hn_emit(p, "offset + shift")) : NULL;
}

static hn_value *absorb_input_scale(hn_patch *p)
{
    layer l;
    hn_value *x = hn_bound(p, "x"), *gain = hn_bound(p, "gain");
    if (!read_layer(p, &l))
        return NULL;
    /* A runtime finds GELU and the norms by their last factor, and gains more by fusing them. */
    if (hn_made_by(x, HN_OP_Mul) || hn_made_by(x, HN_OP_Div) || hn_made_by(x, HN_OP_Cast))
        return hn_refuse(p, "the factor may end an activation or a norm");
    if (hn_rank(gain) > 0 && (hn_attr_int(l.node, "transA") ||
                              !hn_shape_same(x->type->shape, hn_input(l.node, 0)->type->shape)))
        return hn_refuse(p, "the factor may change the shape, or run along the rows");
    int in_axis = 3 - l.out_axis;
    gain = per_channel(p, gain, least_rank(&l), l.trailing, channels_along(&l, in_axis));
    return scale_weights(p, &l, gain, in_axis) ? hn_emit(p, "Any<like layer>(x, w, ...)") : NULL;
}

/* What the layer makes of a shift of each input channel, for each output channel. */
static hn_value *response_to(hn_patch *p, const layer *l, const hn_tensor *shift)
{
    const hn_tensor *w = hn_constant(l->weights);
    int64_t channels = channels_along(l, l->out_axis);
    hn_tensor *sums = hn_tensor_new(p->model->arena, HN_DOUBLE, 1, &channels);
    double alpha = l->node->op == HN_OP_Gemm ? hn_attr_float(l->node, "alpha") : 1;
    for (size_t i = 0; i < w->count; i++) {
        int64_t cell = (int64_t)i / l->view[3], group = cell / l->view[2] / l->view[1];
        const int64_t at[] = {group, cell / l->view[2] % l->view[1], cell % l->view[2]};
        size_t out = (size_t)(group * l->view[l->out_axis] + at[l->out_axis]);
        size_t in = (size_t)(group * l->view[3 - l->out_axis] + at[3 - l->out_axis]);
        double term = alpha * hn_tensor_double(w, i) * hn_tensor_double(shift, in);
        hn_tensor_set_double(sums, out, hn_tensor_double(sums, out) + term);
    }
    return hn_new_constant(p, sums);
}

static hn_value *absorb_input_batchnorm(hn_patch *p)
{
    /* Beyond this the shift would cancel the leading digits of the products. */
    const double largest_shift = 16;
    const hn_node *norm = hn_bound_node(p, "norm");
    layer l;
    if (!read_layer(p, &l) || hn_attr_int(l.node, "transA") || !is_inference(norm) ||
        hn_dtype_bits(l.weights->type->dtype) <= 16 ||
        !has_statistics_for(norm, channels_along(&l, 3 - l.out_axis)))
        return NULL;
    if (!hn_all_are(hn_attr_ints(l.node, "pads"), 0) ||
        hn_starts_with(hn_attr_string(l.node, "auto_pad"), "SAME"))
        return hn_refuse(p, "the padding would be shifted too");
    if (l.node->op == HN_OP_MatMul && !hn_holds(p, HN_CAN_BE_GEMM("x", "w")))
        return NULL;
    hn_let(p, "gain", hn_emit(p, "scale / Sqrt(var + eps)"));
    const hn_tensor *shift = hn_constant(hn_emit(p, "shift - mean * gain"));
    if (!shift || hn_magnitudes_of(shift).most > largest_shift)
        return hn_refuse(p, "the shift is too large to be added after the products");
    if (!bind_offset(p, &l) || !scale_weights(p, &l, hn_bound(p, "gain"), 3 - l.out_axis))
        return NULL;
    hn_let(p, "response", response_to(p, &l, shift));
    return with_offset(p, &l, hn_emit(p, "offset + response"));
}

static hn_value *absorb_into_batchnorm(hn_patch *p)
{
    const hn_node *norm = hn_bound_node(p, "norm");
    int rank = hn_rank(norm->outputs[0]);
    int64_t channels = (int64_t)hn_constant(hn_bound(p, "scale"))->count;
    if (rank < 2 || !is_inference(norm) || !has_statistics_for(norm, channels))
        return NULL;
    hn_let(p, "c", per_channel(p, hn_bound(p, "operand"), rank, rank - 2, channels));
    return hn_emit(p, "if root is Add|Sub then Any<like norm>(x, scale, shift + c, ...) "
                      "else Any<like norm>(x, scale * c, shift * c, ...)");
}

#define CONVOLUTION "layer: Conv|ConvTranspose(x, #w, #bias?)"
#define PRODUCT "layer: Gemm|MatMul(x, #w, #bias?)"
#define NORM "norm: BatchNormalization(x, #scale, #shift, ...)"
#define NORM_OF(input) "BatchNormalization<epsilon = eps>(" input ", #scale, #shift, #mean, #var)"
#define ABSORBING(rule, its_capability, pattern, builder)                          \
    {                                                                              \
        .name = (rule), .capability = (its_capability), .phase = HN_PHASE_COMBINE, \
        .flags = HN_KEEPS_SHAPE, .from = (pattern), .build = (builder)             \
    }

const hn_rule hn_affine_rules[] = {
    ABSORBING("conv-batchnorm", HN_CAP_CONV_BN_FUSION, NORM_OF(CONVOLUTION), absorb_batchnorm),
    ABSORBING("conv-scale", HN_CAP_CONV_MUL_FUSION, CONVOLUTION " * #gain", absorb_scale),
    ABSORBING("conv-shift", HN_CAP_CONV_ADD_FUSION, CONVOLUTION " + #shift", absorb_shift),
    ABSORBING("scale-conv", HN_CAP_CONV_MUL_FUSION, "layer: Conv|ConvTranspose(x * #gain, #w, ...)",
              absorb_input_scale),
    ABSORBING("batchnorm-conv", HN_CAP_CONV_BN_FUSION,
              "layer: Conv(norm: " NORM_OF("x") ", #w, #bias?)", absorb_input_batchnorm),
    ABSORBING("batchnorm-matmul", HN_CAP_MATMUL_BN_FUSION,
              "layer: Gemm|MatMul(norm: " NORM_OF("x") ", #w, #bias?)", absorb_input_batchnorm),
    ABSORBING("matmul-batchnorm", HN_CAP_MATMUL_BN_FUSION, NORM_OF(PRODUCT), absorb_batchnorm),
    ABSORBING("matmul-scale", HN_CAP_MATMUL_SCALE_FUSION, PRODUCT " * #gain", absorb_scale),
    ABSORBING("matmul-bias-scale", HN_CAP_MATMUL_SCALE_FUSION,
              "(layer: MatMul(x, #w) + #bias) * #gain", absorb_scale),
    ABSORBING("gemm-shift", HN_CAP_MATMUL_ADD_FUSION, "layer: Gemm(x, #w, #bias) + #shift",
              absorb_shift),
    ABSORBING("scale-matmul", HN_CAP_MATMUL_SCALE_FUSION, "layer: Gemm|MatMul(x * #gain, #w, ...)",
              absorb_input_scale),
    ABSORBING("batchnorm-scale", HN_CAP_CONV_MUL_FUSION, NORM " * #operand", absorb_into_batchnorm),
    ABSORBING("batchnorm-shift", HN_CAP_CONV_ADD_FUSION, NORM " + #operand", absorb_into_batchnorm),
    {0},
};
