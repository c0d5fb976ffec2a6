/* Constant folding: natively where hone has a kernel, else through the target's evaluator. */
#include "infer/kernels.h"
#include "passes/rules.h"

static bool reads_only_constants(const hn_node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (hn_input(node, i) && !hn_constant(hn_input(node, i)))
            return false;
    return node->input_count > 0 && !node->subgraphs;
}

/* A narrow weight that is widened at run time is how a model says "quantized". */
static bool widens_a_weight(const hn_node *node)
{
    const size_t table_size = 256;
    if (node->op != HN_OP_Cast && node->op != HN_OP_CastLike)
        return node->op == HN_OP_DequantizeLinear;
    const hn_tensor *weight = hn_constant(hn_input(node, 0));
    hn_dtype wide = node->outputs[0]->type->dtype;
    return weight->rank >= 2 && weight->count >= table_size && weight->dtype != HN_BOOL &&
           hn_dtype_is_float(wide) && hn_dtype_bits(wide) > hn_dtype_bits(weight->dtype);
}

/* Releases of ONNX Runtime differ on whether Attention masks its scores before it caps them, and
 * on how they number those stages. The model may run on another release than the one at hand. */
static bool depends_on_the_release(const hn_node *node)
{
    if (node->op != HN_OP_Attention)
        return false;
    int64_t stage = hn_output(node, 3) ? hn_attr_int(node, "qk_matmul_output_mode") : 0;
    return stage == 1 || stage == 2 || (hn_attr_float(node, "softcap") != 0 && hn_input(node, 3));
}

static int64_t stored_bytes(const hn_tensor *tensor)
{
    size_t size = tensor->size;
    for (size_t i = 0; tensor->strings && i < tensor->count; i++)
        size += tensor->strings[i].size + 2;
    return (int64_t)size;
}

/* An input leaves the file with its last reader; readers that will all fold share the credit. */
static int64_t freed_bytes(const hn_node *node)
{
    const size_t most_sharers = 64;
    int64_t freed = 0;
    for (int i = 0; i < node->input_count; i++) {
        const hn_value *input = hn_input(node, i);
        bool leaves = input && input->use_count <= most_sharers;
        for (const hn_use *use = leaves ? input->uses : NULL; use && leaves; use = use->next)
            leaves = use->node && (use->node == node || reads_only_constants(use->node));
        if (leaves)
            freed += stored_bytes(hn_constant(input)) / (int64_t)input->use_count;
    }
    return freed;
}

/* -1 if inference does not know. */
static int64_t expected_bytes(const hn_node *node)
{
    const int64_t huge = (int64_t)1 << 40;
    int64_t total = 0;
    for (int i = 0; i < node->output_count; i++) {
        const hn_type *type = node->outputs[i] ? node->outputs[i]->type : NULL;
        if (!type)
            continue;
        double count = type->shape.ranked ? 1 : -1;
        for (int axis = 0; axis < type->shape.rank && count >= 0; axis++) {
            hn_dim dim = type->shape.dims[axis];
            count = hn_dim_is_const(dim) ? count * (double)dim.constant : -1;
        }
        if (count < 0)
            return -1;
        double bytes = count * (type->dtype == HN_STRING ? 16 : hn_dtype_bits(type->dtype)) / 8;
        total += bytes < (double)huge ? (int64_t)bytes : huge;
    }
    return total;
}

/* The node by itself, with its inputs as initializers. */
static hn_model *isolate(const hn_node *node)
{
    const hn_model *source = node->graph->model;
    hn_model *model = hn_model_new();
    model->ir_version = source->ir_version;
    for (size_t i = 0; i < source->opsets.count; i++)
        HN_PUSH(model->arena, model->opsets, source->opsets.items[i]);
    model->graph->name = "folding";
    hn_node *copy =
        hn_node_new(model->graph, NULL, node->op, node->input_count, node->output_count);
    for (int i = 0; i < node->attr_count; i++)
        hn_attr_set(copy, node->attrs[i]);
    for (int i = 0; i < node->input_count; i++) {
        if (!hn_input(node, i))
            continue;
        hn_value *input = hn_value_new(model->graph, hn_model_fresh_name(model, "in"));
        hn_value_set_initializer(input, hn_constant(hn_input(node, i)));
        hn_node_set_input(copy, i, input);
    }
    for (int i = 0; i < node->output_count; i++) {
        if (!node->outputs[i])
            continue;
        hn_node_set_output(copy, i, hn_value_new(model->graph, hn_model_fresh_name(model, "out")));
        hn_graph_add_output(model->graph, copy->outputs[i], NULL);
    }
    return model;
}

static bool evaluate_on_target(hn_patch *p, const hn_tensor **outputs)
{
    const hn_node *node = p->root;
    /* The runtime's own operators check their inputs less, and can crash on odd ones. */
    if (!p->target->evaluate || hn_streq(node->domain, HN_DOMAIN_MICROSOFT))
        return false;
    hn_model *model = isolate(node);
    const hn_tensor **given = HN_ARRAY(hn_scratch(p), const hn_tensor *, node->output_count);
    bool evaluated = p->target->evaluate(p->target->user, model, p->model->arena, given);
    hn_model_free(model);
    for (int i = 0, next = 0; evaluated && i < node->output_count; i++)
        outputs[i] = node->outputs[i] ? given[next++] : NULL;
    return evaluated;
}

static bool makes_only_tensors(const hn_node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->type->kind != HN_TYPE_TENSOR)
            return false;
    return true;
}

static hn_value *fold(hn_patch *p)
{
    hn_node *node = p->root;
    if (!reads_only_constants(node) || hn_is_random(node) || !makes_only_tensors(node) ||
        hn_awaits_outer_concat(node))
        return NULL;
    if (widens_a_weight(node))
        return hn_refuse(p, "folding it would undo the quantization of a weight");
    if (depends_on_the_release(node))
        return hn_refuse(p, "releases of ONNX Runtime disagree on its result");
    int64_t freed = freed_bytes(node), expected = expected_bytes(node), actual = 0;
    if (expected >= 0 && !hn_grow(p, expected - freed))
        return NULL;

    const hn_tensor **outputs = HN_ARRAY(hn_scratch(p), const hn_tensor *, node->output_count);
    hn_evaluation outcome = expected >= 0 ? hn_evaluate(node, outputs) : HN_NO_KERNEL;
    if (outcome == HN_UNDEFINED_RESULT)
        return hn_refuse(p, "its result is undefined for these inputs");
    if (outcome == HN_NO_KERNEL && !evaluate_on_target(p, outputs))
        return hn_refuse(p, "neither hone nor ONNX Runtime can compute it");
    for (int i = 0; i < node->output_count; i++) {
        if (!node->outputs[i])
            continue;
        if (!outputs[i] || hn_dtype_ir_version(outputs[i]->dtype) > p->model->ir_version)
            return hn_refuse(p, "its result cannot be stored in this model");
        actual += stored_bytes(outputs[i]);
        hn_replace(p, node->outputs[i], hn_new_constant(p, outputs[i]));
    }
    return hn_grow(p, actual - (expected >= 0 ? expected : freed)) ? p->result : NULL;
}

const hn_rule hn_folding_rules[] = {
    {.name = "fold",
     .capability = HN_CAP_CONSTANT_FOLDING,
     .flags = HN_KEEPS_SHAPE,
     .from = "Any(...)",
     .build = fold},
    {0},
};
