/* Convolutions as nodes of hone's kernels, which keep ONNX's layout until layout.c changes it. */
#include "quant/algorithms/round_conv.h"
#include "quant/kernels/kernels.h"
#include "quant/kernels/steps.h"
#include "rewrite/facts.h"

hn_arithmetic hn_coarsest_arithmetic(const hn_quant_recipe *recipe)
{
    return recipe->mode == HN_QUANT_NONE ? HN_IN_FLOATS : HN_IN_BYTES;
}

hn_node *hn_new_kernel(hn_node *old, const char *op_type, hn_value *x)
{
    hn_node *node = hn_node_new_named(old->graph, old, HK_DOMAIN, op_type, 1, 1);
    hn_node_set_input(node, HK_X, x);
    hn_node_set_output(node, 0, hn_make_value(old->graph, old->outputs[0], "kernel"));
    node->name = *old->name ? old->name : hn_make_name(old->outputs[0], op_type);
    node->extra = old->extra;
    return node;
}

/* It sets every list, so that few nodes need a function of their own. */
void hn_copy_window(const hn_node *from, hn_ints taps, hn_node *to)
{
    static const int64_t ones[] = {1, 1}, zeros[] = {0, 0, 0, 0};
    hn_attr_set_ints(to, "kernel_shape", taps.items, taps.count);
    static const char *const lists[] = {"strides", "dilations"};
    for (size_t i = 0; i < HN_COUNT(lists); i++) {
        hn_ints list = hn_attr_ints(from, lists[i]);
        hn_attr_set_ints(to, lists[i], list.count ? list.items : ones, taps.count);
    }
    const char *auto_pad = hn_attr_string(from, "auto_pad");
    hn_ints pads = hn_attr_ints(from, "pads");
    if (hn_starts_with(auto_pad, "SAME"))
        hn_attr_set_string(to, "auto_pad", auto_pad);
    else
        hn_attr_set_ints(to, "pads",
                         pads.count && !hn_streq(auto_pad, "VALID") ? pads.items : zeros,
                         2 * taps.count);
}

/* Returns the kernel that stands for `old`. */
static hn_node *replace(hn_node *old, hn_value *x, hn_ints taps, size_t groups, hn_conv_form form,
                        hn_conv_constants constants)
{
    static const char *const op_types[] = {HK_FLOAT_CONV, HK_WORD_CONV, HK_BYTE_CONV};
    static const char *const roles[] = {HK_CONV_INPUT_NAMES};
    hn_node *node = hn_new_kernel(old, op_types[form.arithmetic], x);
    const hn_tensor *tensors[HK_CONV_INPUTS] = {[HK_CONV_WEIGHTS] = constants.weights,
                                                [HK_CONV_SCALES] = constants.scales,
                                                [HK_CONV_BIAS] = constants.bias,
                                                [HK_CONV_GAINS] = constants.gains,
                                                [HK_CONV_MEANS] = constants.means};
    for (int i = 0; i < HK_CONV_INPUTS; i++)
        if (tensors[i])
            hn_node_set_input(node, i, hn_make_constant(old->outputs[0], roles[i], tensors[i]));
    hn_copy_window(old, taps, node);
    hn_attr_set_int(node, "group", (int64_t)groups);
    if (form.arithmetic == HN_IN_BYTES) {
        hn_attr_set_int(node, "run", (int64_t)form.run);
        hn_attr_set_int(node, "zero_point", constants.zero_point);
    }
    hn_attr_set_int(node, "winograd", form.winograd);
    hn_replace_node(old, node->outputs[0]);
    return node;
}

static void replace_conv(const hn_quant_job *job, hn_planned_conv conv)
{
    hn_node *old = conv.layer->node;
    const hn_weight *w = conv.layer->weight;
    const char *reason = hn_quant_exclusion(job->scope, old);
    hn_arithmetic coarsest = reason ? HN_IN_FLOATS : hn_coarsest_arithmetic(job->recipe);
    if (coarsest == HN_IN_BYTES && hn_quant_is_wide(job->scope, old))
        coarsest = HN_IN_WORDS;
    hn_conv_form form =
        hn_choose_conv_form(conv.layer, conv.result, coarsest, (size_t)job->recipe->kernel_run);
    hn_conv_constants constants;
    while (!hn_round_conv(job, conv.layer, form, &constants)) {
        reason = HN_NOT_FINITE;
        form = (hn_conv_form){.arithmetic = HN_IN_FLOATS};
    }
    /* Where nothing is to be quantized, a kernel is all that a layer can get. */
    if (!reason && form.arithmetic == HN_IN_FLOATS && coarsest != HN_IN_FLOATS)
        reason = "it is as fast in float";
    hn_quant_record(job->scope, old, reason);
    replace(old, hn_input(old, 0), (hn_ints){w->tensor->dims + 2, w->tensor->rank - 2}, w->groups,
            form, constants);
}

/* A scale and a shift of each channel are a depthwise convolution with one tap. The runtime would
 * take them pixel by pixel. */
static void replace_affine(hn_node *node, const hn_regions *regions)
{
    static const int64_t ones[] = {1, 1};
    hn_arena *arena = node->graph->model->arena;
    hn_value *y = node->outputs[0], *x = hn_input(node, hn_constant(hn_input(node, 0)) != NULL);
    if (!hn_dim_is_const(hn_dim_at(y, 1)) || hn_rank(x) != hn_rank(y) ||
        !hn_dim_same(hn_dim_at(x, 1), hn_dim_at(y, 1)))
        return;
    const int64_t dims[] = {hn_dim_at(y, 1).constant, 1};
    hn_tensor *scales = hn_tensor_filled(arena, HN_FLOAT, 2, dims, 1);
    hn_tensor *shifts = hn_tensor_new(arena, HN_FLOAT, 1, dims);
    if (dims[0] < 1 || dims[0] > HK_MOST_INPUTS ||
        !hn_apply_affine(node, x, scales->count, hn_tensor_data(scales), hn_tensor_data(shifts)))
        return;
    hn_fuse_conv(replace(node, x, (hn_ints){ones, hn_rank(y) - 2}, scales->count,
                         (hn_conv_form){.arithmetic = HN_IN_FLOATS},
                         (hn_conv_constants){scales, .bias = shifts}),
                 regions);
}

void hn_emit_convs(const hn_quant_job *job, const hn_regions *regions)
{
    for (size_t i = 0; i < regions->convs.count; i++) {
        hn_planned_conv conv = regions->convs.items[i];
        if (conv.layer->reason)
            hn_quant_record(job->scope, conv.layer->node, conv.layer->reason);
        else
            replace_conv(job, conv);
    }
    /* Fusing renames values, so it waits until all statistics have been looked up. */
    HN_EACH_NODE_DEEP (node, job->model->graph)
        if (hn_is_conv_kernel(node))
            hn_fuse_conv(node, regions);
    HN_EACH_NODE_DEEP (node, job->model->graph)
        if (!node->removed && HN_IS_ONE_OF(node, HN_OP_BatchNormalization, HN_OP_Mul, HN_OP_Add) &&
            hn_is_in_region(regions, node))
            replace_affine(node, regions);
}

void hn_watch_convs(hn_arena *arena, const hn_model *model, const hn_quant_recipe *recipe,
                    hn_watches *watches)
{
    hn_arithmetic coarsest = hn_coarsest_arithmetic(recipe);
    hn_regions regions = hn_plan_regions(arena, model, coarsest);
    for (size_t i = 0; i < regions.convs.count; i++) {
        hn_planned_conv conv = regions.convs.items[i];
        if (!conv.layer->reason &&
            hn_choose_conv_form(conv.layer, conv.result, coarsest, HK_LONG_RUN).run)
            HN_PUSH(arena, *watches, hn_watch_conv(conv.layer, recipe));
    }
}
