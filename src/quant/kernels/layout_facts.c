/* Which nodes can run with their channels last. */
#include "kernels/operators.h"
#include "ops/traits.h"
#include "quant/algorithms/conv_forms.h"
#include "quant/kernels/layout.h"
#include "quant/values.h"
#include "rewrite/facts.h"

bool hn_is_float_picture(const hn_value *value)
{
    return hn_is_float32(value) && (hn_rank(value) == 3 || hn_rank(value) == 4);
}

int hn_picture_inputs(const hn_node *node)
{
    return node->op == HN_OP_Concat || hn_op_has(node->op, HN_TRAIT_BROADCAST) ? node->input_count
                                                                               : 1;
}

static bool has_axes(const hn_node *node, hn_ints *axes)
{
    if (!hn_node_ints(node, "axes", axes))
        return false;
    for (int i = 0; i < axes->count; i++)
        if (hn_axis_within(axes->items[i], hn_rank(hn_input(node, 0))) < 0)
            return false;
    return axes->count > 0;
}

bool hn_averages_picture(const hn_node *node)
{
    hn_ints axes;
    if (node->op != HN_OP_ReduceMean || !has_axes(node, &axes) || !hn_attr_int(node, "keepdims"))
        return node->op == HN_OP_GlobalAveragePool;
    int rank = hn_rank(hn_input(node, 0)), spatial = 0;
    for (int i = 0; i < axes.count; i++)
        spatial |= 1 << hn_axis_within(axes.items[i], rank);
    return (rank == 3 && spatial == 4) || (rank == 4 && spatial == 4 + 8);
}

bool hn_is_pool(const hn_node *node)
{
    if (!HN_IS_ONE_OF(node, HN_OP_MaxPool, HN_OP_AveragePool))
        return node->op == HN_OP_GlobalMaxPool || hn_averages_picture(node);
    hn_ints pads = hn_attr_ints(node, "pads"), taps = hn_attr_ints(node, "kernel_shape");
    for (int i = 0; taps.count > 0 && i < pads.count; i++)
        if (pads.items[i] >= taps.items[i % taps.count])
            return false;
    /* Releases of the runtime differ in what these two do where they round up. */
    bool is_plain = !hn_attr_int(node, "count_include_pad") &&
                    hn_streq(hn_attr_string(node, "auto_pad"), "NOTSET");
    return node->output_count == 1 && hn_window_suits_kernels(node, taps) &&
           hn_all_are(hn_attr_ints(node, "dilations"), 1) &&
           (is_plain || !hn_attr_int(node, "ceil_mode"));
}

static bool broadcasts_alike(const hn_node *node, int rank)
{
    for (int i = 0; i < node->input_count; i++) {
        const hn_value *x = hn_input(node, i);
        bool is_scalar = hn_shape_count(hn_shape_of(x)) == 1;
        if (!hn_is_float32(x) || !(is_scalar || hn_constant(x) || hn_rank(x) == rank))
            return false;
    }
    return true;
}

static bool can_resize(const hn_node *node)
{
    const hn_value *x = hn_input(node, 0), *y = node->outputs[0];
    const char *mode = hn_attr_string(node, "mode");
    bool is_linear = hn_streq(mode, "linear") && hn_rank(x) == 4 && !hn_attr_int(node, "antialias");
    const hn_tensor *scales = hn_constant(hn_input(node, 2));
    bool scales_pixels = scales && scales->count == 4 && hn_tensor_double(scales, 0) == 1 &&
                         hn_tensor_double(scales, 1) == 1;
    return (hn_streq(mode, "nearest") ||
            (is_linear && (scales_pixels || hn_dim_same(hn_dim_at(x, 1), hn_dim_at(y, 1))))) &&
           !hn_attr_find(node, "axes") &&
           !hn_streq(hn_attr_string(node, "coordinate_transformation_mode"), "tf_crop_and_resize");
}

static bool has_constant_statistics(const hn_node *norm)
{
    hn_dim channels = hn_dim_at(norm->outputs[0], 1);
    if (!hn_dim_is_const(channels) || channels.constant < 1 || channels.constant > HK_MOST_INPUTS)
        return false;
    for (int i = 1; i < norm->input_count; i++)
        if (!hn_is_row(hn_input(norm, i), (size_t)channels.constant))
            return false;
    return norm->output_count == 1 && !hn_attr_int(norm, "training_mode");
}

bool hn_can_run_channels_last(const hn_node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (!hn_is_float_picture(node->outputs[i]))
            return false;
    if (node->output_count == 0 || node->input_count == 0)
        return false;
    int rank = hn_rank(node->outputs[0]);
    if (hn_op_has(node->op, HN_TRAIT_BROADCAST))
        return broadcasts_alike(node, rank);
    for (int i = 0; i < hn_picture_inputs(node); i++)
        if (!hn_is_float_picture(hn_input(node, i)) || hn_rank(hn_input(node, i)) != rank)
            return false;
    hn_ints axes;
    switch (node->op) {
    case HN_OP_Concat:
    case HN_OP_Split:
    case HN_OP_Softmax:
    case HN_OP_LogSoftmax:
        return hn_axis_of(node) >= 0;
    case HN_OP_Slice:
        return has_axes(node, &axes);
    case HN_OP_Pad:
        return !hn_input(node, 3);
    case HN_OP_Resize:
        return can_resize(node);
    case HN_OP_DepthToSpace:
        return hn_dim_is_const(hn_dim_at(node->outputs[0], 1));
    case HN_OP_BatchNormalization:
        return has_constant_statistics(node);
    default:
        return hn_is_pool(node) || hn_op_has(node->op, HN_TRAIT_UNARY) ||
               (hn_op_has(node->op, HN_TRAIT_REDUCE) && has_axes(node, &axes));
    }
}
