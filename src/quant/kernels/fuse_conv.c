/* What a convolution kernel takes over from the nodes around it. */
#include <math.h>

#include "quant/kernels/layout.h"
#include "quant/kernels/regions.h"
#include "quant/kernels/steps.h"
#include "quant/values.h"
#include "rewrite/facts.h"

static size_t filters_of(const hn_node *node)
{
    return (size_t)hn_constant(hn_input(node, HK_CONV_WEIGHTS))->dims[0];
}

static bool fuse_residual(hn_node *node)
{
    hn_node *sum = hn_follower(node);
    if (!sum || !HN_IS_ONE_OF(sum, HN_OP_Add, HN_OP_Sum) || sum->input_count != 2)
        return false;
    hn_value *y = node->outputs[0], *residual = hn_other_input(sum, y);
    if (!hn_shape_same(hn_shape_of(residual), hn_shape_of(y)))
        return false;
    hn_node_set_input(node, HK_CONV_RESIDUAL, residual);
    hn_take_outputs(node, sum);
    return true;
}

static void set_activation(hn_node *node, const char *name, double alpha, double beta)
{
    hn_attr_set_string(node, "activation", name);
    hn_attr_set_float(node, "alpha", (float)alpha);
    hn_attr_set_float(node, "beta", (float)beta);
}

/* y * Sigmoid(y) and y * HardSigmoid(y), which older opsets have no operator for. */
static bool fuse_self_gate(hn_node *node)
{
    hn_value *y = node->outputs[0];
    HN_EACH_USE (use, y) {
        hn_node *share = use->node;
        if (y->use_count != 2 || !HN_IS_ONE_OF(share, HN_OP_Sigmoid, HN_OP_HardSigmoid))
            continue;
        hn_node *product = share->graph == node->graph ? hn_follower(share) : NULL;
        if (!product || product->op != HN_OP_Mul || hn_other_input(product, share->outputs[0]) != y)
            return false;
        if (share->op == HN_OP_Sigmoid)
            set_activation(node, "swish", 1, 0);
        else
            set_activation(node, "hard_swish", hn_attr_float(share, "alpha"),
                           hn_attr_float(share, "beta"));
        hn_take_outputs(node, product);
        hn_node_remove(share);
        return true;
    }
    return false;
}

static void fuse_activation(hn_node *node)
{
    hn_node *next = fuse_self_gate(node) ? NULL : hn_follower(node);
    if (!next)
        return;
    hn_clamp clamp;
    float alpha = hn_attr_float(next, "alpha");
    if (hn_activation_of(next) && next->input_count == 1)
        set_activation(node, hn_activation_of(next), alpha, 0);
    else if (hn_clamp_of(next, &clamp))
        set_activation(node, "clip", clamp.low, clamp.high);
    else if (next->op == HN_OP_Sigmoid)
        set_activation(node, "sigmoid", 0, 0);
    else if (next->op == HN_OP_LeakyRelu)
        set_activation(node, "leaky_relu", alpha, 0);
    else if (next->op == HN_OP_HardSigmoid)
        set_activation(node, "hard_sigmoid", alpha, hn_attr_float(next, "beta"));
    else if (next->op == HN_OP_HardSwish)
        set_activation(node, "hard_swish", 1.0 / 6, 0.5);
    else
        return;
    hn_take_outputs(node, next);
}

/* NULL unless it is a constant with one element in all, or one for each channel of the picture. */
static const hn_tensor *by_channel(const hn_value *value, const hn_value *picture, size_t channels)
{
    const hn_tensor *tensor = hn_constant(value);
    int axis = tensor ? tensor->rank - hn_rank(picture) + 1 : 0;
    if (!tensor || axis > 1 || !hn_tensor_is_finite(tensor))
        return NULL;
    bool fits = tensor->count == channels && axis >= 0 && (size_t)tensor->dims[axis] == channels;
    return fits || tensor->count == 1 ? tensor : NULL;
}

bool hn_apply_affine(const hn_node *node, const hn_value *x, size_t channels, float *scales,
                     float *shifts)
{
    bool is_norm = node->op == HN_OP_BatchNormalization && hn_can_run_channels_last(node);
    const hn_tensor *operand = HN_IS_ONE_OF(node, HN_OP_Mul, HN_OP_Add)
                                   ? by_channel(hn_other_input(node, x), x, channels)
                                   : NULL;
    for (size_t i = 0; (is_norm || operand) && i < channels; i++) {
        double given[5] = {operand ? hn_tensor_double(operand, i % operand->count) : 0};
        for (int k = 1; is_norm && k < 5; k++)
            given[k] = hn_tensor_double(hn_constant(hn_input(node, k)), i);
        double scale = is_norm ? given[1] / sqrt(given[4] + hn_attr_float(node, "epsilon"))
                       : node->op == HN_OP_Mul ? given[0]
                                               : 1;
        double shift = is_norm ? given[2] - given[3] * scale : node->op == HN_OP_Add ? given[0] : 0;
        scales[i] = (float)(scales[i] * scale);
        shifts[i] = (float)(shifts[i] * scale + shift);
    }
    return is_norm || operand;
}

static void fuse_affine(hn_node *node)
{
    hn_arena *arena = node->graph->model->arena;
    const int64_t count = (int64_t)filters_of(node);
    hn_tensor *scales = hn_tensor_filled(arena, HN_FLOAT, 1, &count, 1);
    hn_tensor *shifts = hn_tensor_new(arena, HN_FLOAT, 1, &count);
    const hn_value *before = node->outputs[0];
    for (hn_node *next; (next = hn_follower(node)) &&
                        hn_apply_affine(next, node->outputs[0], scales->count,
                                        hn_tensor_data(scales), hn_tensor_data(shifts));)
        hn_take_outputs(node, next);
    hn_value *y = node->outputs[0];
    if (y == before)
        return;
    hn_node_set_input(node, HK_CONV_RESULT_SCALE, hn_make_constant(y, "scale", scales));
    hn_node_set_input(node, HK_CONV_RESULT_SHIFT, hn_make_constant(y, "shift", shifts));
}

/* The node of the region that makes its input for it alone, or NULL. */
static const hn_node *private_source(const hn_node *node, const hn_regions *regions)
{
    const hn_value *x = hn_input(node, HK_X);
    return x->use_count == 1 && x->graph == node->graph && hn_is_in_region(regions, x->producer)
               ? x->producer
               : NULL;
}

static bool is_gate_of(const hn_value *gate, const hn_value *picture)
{
    int rank = hn_rank(picture);
    return hn_rank(gate) == rank && hn_dim_same(hn_dim_at(gate, 0), hn_dim_at(picture, 0)) &&
           hn_dim_same(hn_dim_at(gate, 1), hn_dim_at(picture, 1)) &&
           hn_shape_count(hn_axes_between(gate, 2, rank)) == 1;
}

static bool is_pointwise(const hn_node *node)
{
    return hn_has_dense_window(node) && hn_all_are(hn_attr_ints(node, "kernel_shape"), 1) &&
           hn_all_are(hn_attr_ints(node, "pads"), 0) && hn_attr_int(node, "group") == 1;
}

/* The two ends of squeeze-and-excite. */
static void fuse_input(hn_node *node, const hn_regions *regions)
{
    const hn_node *source = private_source(node, regions);
    if (!source || !is_pointwise(node))
        return;
    if (hn_averages_picture(source)) {
        hn_attr_set_int(node, "squeeze", 1);
        hn_read_instead(node, HK_X, hn_input(source, 0));
    }
    for (int i = 0; source->op == HN_OP_Mul && !source->removed && i < 2; i++) {
        hn_value *gate = hn_input(source, i), *picture = hn_input(source, !i);
        if (!hn_is_float_picture(picture) || !is_gate_of(gate, picture))
            continue;
        hn_node_set_input(node, HK_CONV_GATE, gate);
        hn_read_instead(node, HK_X, picture);
    }
}

void hn_fuse_conv(hn_node *node, const hn_regions *regions)
{
    bool residual_first = fuse_residual(node);
    hn_attr_set_int(node, "residual_first", residual_first);
    fuse_activation(node);
    fuse_affine(node);
    if (!residual_first)
        fuse_residual(node);
    fuse_input(node, regions);
}
