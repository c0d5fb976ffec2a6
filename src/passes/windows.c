/* Convolutions and pools that take over the Pad before them or the activation after them. */
#include <math.h>

#include "passes/axes.h"

/* Whether the root's own padding has the effect of that fill. */
static bool pads_alike(hn_patch *p, double fill)
{
    const hn_node *node = p->root;
    if (node->op == HN_OP_Conv)
        return fill == 0;
    if (hn_attr_int(node, "ceil_mode") || !hn_all_are(hn_attr_ints(node, "dilations"), 1))
        return false;
    if (node->op == HN_OP_AveragePool)
        return fill == 0 && node->schema->since >= 7 &&
               (hn_attr_int(node, "count_include_pad") ||
                hn_all_are(hn_attr_ints(node, "pads"), 0));
    return !hn_output(node, 1) &&
           (fill == -INFINITY || (fill <= 0 && hn_is_nonnegative(hn_bound(p, "x"))));
}

/* The root's `pads` with the widths added. NULL where they are not spatial, or would crop. */
static const int64_t *joint_pads(hn_patch *p, const int64_t *widths, int rank)
{
    int spatial = rank - 2;
    hn_ints own = hn_attr_ints(p->root, "pads"), kernel = hn_attr_ints(p->root, "kernel_shape");
    bool pools = p->root->op != HN_OP_Conv;
    if (widths[0] || widths[1] || widths[rank] || widths[rank + 1] ||
        (own.count && own.count != 2 * spatial) || (pools && kernel.count != spatial))
        return NULL;
    int64_t *pads = HN_ARRAY(hn_scratch(p), int64_t, 2 * (size_t)spatial);
    for (int i = 0; i < 2 * spatial; i++) {
        int64_t added = widths[i < spatial ? i + 2 : i + 4], had = own.count ? own.items[i] : 0;
        if (added < 0 || added > HN_LARGEST_SIZE || had > HN_LARGEST_SIZE)
            return NULL;
        pads[i] = had + added;
        if (pools && pads[i] >= kernel.items[i % spatial]) /* a window must meet the data */
            return NULL;
    }
    return pads;
}

static hn_value *absorb_pad(hn_patch *p)
{
    const hn_node *pad = hn_bound_node(p, "padded");
    const char *automatic = hn_attr_string(p->root, "auto_pad");
    int rank = hn_rank(pad->outputs[0]);
    double fill = hn_attr_float(pad, "value");
    if (rank < 3 || (hn_input(pad, 2) && !hn_uniform_number(hn_input(pad, 2), &fill)))
        return NULL;
    if (hn_starts_with(automatic, "SAME") || !pads_alike(p, fill))
        return hn_refuse(p, "%s pads in another way", p->root->op_type);
    const int64_t *widths = hn_pad_amounts(hn_scratch(p), pad);
    const int64_t *pads = widths ? joint_pads(p, widths, rank) : NULL;
    if (!pads)
        return hn_refuse(p, "%s cannot pad by these widths", p->root->op_type);
    if (p->root->op == HN_OP_AveragePool && p->root->schema->since >= 19 &&
        !hn_all_are((hn_ints){pads, 2 * (rank - 2)}, pads[0]))
        return hn_refuse(p, "ONNX Runtime 1.24 miscounts uneven padding from opset 19 on");

    hn_node *node = hn_begin_copy(p, p->root);
    hn_node_set_input(node, 0, hn_bound(p, "x"));
    hn_attr_remove(node, "auto_pad");
    hn_attr_set_ints(node, "pads", pads, 2 * (rank - 2));
    if (node->op == HN_OP_AveragePool)
        hn_attr_set_int(node, "count_include_pad", 1);
    return hn_finish_node(p, node);
}

/* In the order that FusedConv takes them. Returns their number, or -1 if they are not constant. */
static int activation_parameters(const hn_node *node, float *parameters)
{
    hn_clamp clamp;
    if (node->op == HN_OP_Clip) {
        if (!hn_clamp_of(node, &clamp))
            return -1;
        parameters[0] = (float)clamp.low;
        parameters[1] = (float)clamp.high;
        return 2;
    }
    parameters[0] = hn_attr_float(node, "alpha");
    parameters[1] = hn_attr_float(node, "beta");
    return node->op == HN_OP_HardSigmoid ? 2 : node->op == HN_OP_LeakyRelu;
}

static hn_value *fuse_activation(hn_patch *p)
{
    const hn_node *conv = hn_bound_node(p, "conv");
    float *parameters = HN_ARRAY(p->model->arena, float, 2);
    int count = activation_parameters(p->root, parameters);
    if (count < 0 || p->result->type->dtype != HN_FLOAT || hn_is_dequantized(hn_input(conv, 1)))
        return NULL;
    hn_node *node = hn_begin_node(p, HN_OP_MS_FusedConv, 1);
    for (int i = conv->input_count; i-- > 0;)
        hn_node_set_input(node, i, hn_input(conv, i));
    for (int i = 0; i < conv->attr_count; i++)
        hn_attr_set(node, conv->attrs[i]);
    hn_attr_set_string(node, "activation", p->root->op_type);
    if (count > 0)
        hn_attr_set(node, (hn_attr){"activation_params", HN_ATTR_FLOATS, (size_t)count,
                                    .floats = parameters});
    return hn_finish_node(p, node);
}

const hn_rule hn_window_rules[] = {
    {.name = "pad-window",
     .capability = HN_CAP_PAD_FUSION,
     .phase = HN_PHASE_COMBINE,
     .flags = HN_KEEPS_SHAPE | HN_SHARES,
     .from = "Conv|AveragePool|MaxPool(padded: Pad<mode = 'constant'>(x, ...), ...)",
     .build = absorb_pad},
    {.name = "conv-activation",
     .capability = HN_CAP_CONV_ACTIVATION_FUSION,
     .phase = HN_PHASE_LOWER,
     .flags = HN_KEEPS_SHAPE,
     .from = "Relu|LeakyRelu|Clip|Sigmoid|HardSigmoid|Tanh(conv: Conv(...), ...)",
     .build = fuse_activation},
    {0},
};
