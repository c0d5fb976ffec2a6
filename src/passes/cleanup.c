/* Identities, common subexpressions and constant branches. */
#include "passes/rules.h"

static bool swaps_inputs(const hn_node *node)
{
    /* Max and Min are left out: which of 0 and -0 they return depends on the order. */
    return node->input_count == 2 && hn_op_has(node->op, HN_TRAIT_COMMUTATIVE) &&
           node->op != HN_OP_Max && node->op != HN_OP_Min && node->schema->since >= 7 &&
           hn_input(node, 0)->id > hn_input(node, 1)->id;
}

static const hn_value *ordered_input(const hn_node *node, int index)
{
    return hn_input(node, swaps_inputs(node) ? 1 - index : index);
}

static uint64_t hash_node(const hn_node *node)
{
    uint64_t hash = node->op;
    for (int i = 0; i < node->input_count; i++) {
        size_t id = ordered_input(node, i) ? ordered_input(node, i)->id : SIZE_MAX;
        hash = hn_hash(&id, sizeof id, hash);
    }
    for (int i = 0; i < node->attr_count; i++) { /* a sum, as their order means nothing */
        const hn_attr *attr = &node->attrs[i];
        if (attr->kind == HN_ATTR_INT || attr->kind == HN_ATTR_INTS)
            hash += hn_hash(attr->ints, attr->count * sizeof *attr->ints, (uint8_t)*attr->name);
        else if (attr->kind == HN_ATTR_FLOAT || attr->kind == HN_ATTR_FLOATS)
            hash += hn_hash(attr->floats, attr->count * sizeof *attr->floats, (uint8_t)*attr->name);
        else if (attr->kind == HN_ATTR_STRING && attr->count)
            hash += hn_hash(attr->strings[0].data, attr->strings[0].size, (uint8_t)*attr->name);
        else if (attr->kind == HN_ATTR_TENSOR && attr->count)
            hash += hn_tensor_hash(attr->tensors[0]);
    }
    return hash;
}

static bool computes_the_same(const hn_node *a, const hn_node *b)
{
    if (a->op != b->op || a->input_count != b->input_count || a->output_count != b->output_count ||
        a->attr_count != b->attr_count)
        return false;
    for (int i = 0; i < a->input_count; i++)
        if (ordered_input(a, i) != ordered_input(b, i))
            return false;
    for (int i = 0; i < a->output_count; i++)
        if (!a->outputs[i] != !b->outputs[i])
            return false;
    for (int i = 0; i < a->attr_count; i++) {
        const hn_attr *other = hn_attr_find(b, a->attrs[i].name);
        if (!other || !hn_attr_equal(&a->attrs[i], other))
            return false;
    }
    return true;
}

static hn_value *reuse_twin(hn_patch *p)
{
    hn_node *node = p->root;
    /* Runtimes want a DequantizeLinear for each reader, to fuse it with that reader. */
    if (node->subgraphs || hn_is_random(node) || node->op == HN_OP_DequantizeLinear)
        return NULL;
    uint64_t hash = hash_node(node);
    void **slot = hn_map_slot(hn_memo(p), HN_KEY(hash));
    const hn_node *twin = *slot;
    if (!twin || twin == node || twin->removed || !hn_graph_within(node->graph, twin->graph) ||
        !computes_the_same(node, twin)) {
        *slot = node;
        return NULL;
    }
    return hn_replace_outputs(p, twin->outputs);
}

static hn_value *inline_taken_branch(hn_patch *p)
{
    const hn_tensor *condition = hn_constant(hn_bound(p, "condition"));
    if (condition->count != 1 || condition->dtype != HN_BOOL)
        return NULL;
    const hn_graph *branch =
        hn_attr_graph(p->root, hn_tensor_int(condition, 0) ? "then_branch" : "else_branch");
    if (branch->inputs.count || branch->outputs.count != (size_t)p->root->output_count)
        return NULL;
    hn_value **results = HN_ARRAY(hn_scratch(p), hn_value *, branch->outputs.count);
    hn_inline_graph(p, branch, results);
    return hn_replace_outputs(p, results);
}

const hn_rule hn_cleanup_rules[] = {
    {.name = "identity",
     .capability = HN_CAP_IDENTITY_ELIMINATION,
     .flags = HN_KEEPS_SHAPE,
     .from = "Identity(x)",
     .to = "x"},
    {.name = "idle-dropout",
     .capability = HN_CAP_IDENTITY_ELIMINATION,
     .flags = HN_KEEPS_SHAPE,
     .from = "Dropout(x, ...)",
     .when = "!is_random(root)",
     .to = "x"},
    {.name = "constant-if",
     .capability = HN_CAP_BRANCH_INLINING,
     .flags = HN_KEEPS_SHAPE,
     .from = "If(#condition)",
     .build = inline_taken_branch},
    {.name = "common-subexpression",
     .capability = HN_CAP_COMMON_SUBEXPRESSION_ELIMINATION,
     .flags = HN_KEEPS_SHAPE,
     .from = "Any(...)",
     .build = reuse_twin},
    {0},
};
