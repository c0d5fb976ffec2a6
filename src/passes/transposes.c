/* Transposes that do nothing, merge with the node next to them, or cancel each other. */
#include "passes/region.h"

static hn_value *compose(hn_patch *p)
{
    hn_ints inner = hn_permutation(p, hn_bound_node(p, "inner"));
    hn_ints outer = hn_permutation(p, p->root);
    if (inner.count != outer.count || hn_rank(p->result) < 0)
        return NULL;
    return hn_new_transpose(p, hn_bound(p, "x"), hn_compose(p, inner, outer));
}

/* Reduces first where the axes that remain are then in order, or are transposed again anyway. */
static hn_value *reduce_first(hn_patch *p)
{
    hn_value *x = hn_bound(p, "x");
    hn_ints perm = hn_permutation(p, hn_bound_node(p, "transpose"));
    int64_t *axes, *order = HN_ARRAY(hn_scratch(p), int64_t, perm.count);
    int count = hn_rank(x) > 0 ? hn_permuted_axes(p, p->root, perm, &axes) : 0, kept = 0;
    if (count == 0)
        return NULL;
    for (int i = 0; i < perm.count; i++) {
        int64_t place = perm.items[i];
        for (int k = 0; k < count && place >= 0; k++)
            place = axes[k] == perm.items[i] ? -1 : place - (axes[k] < perm.items[i]);
        if (place >= 0)
            order[kept++] = place;
    }
    const hn_node *reader = hn_sole_reader(p->result);
    if (!hn_is_identity((hn_ints){order, kept}) && !(reader && reader->op == HN_OP_Transpose))
        return NULL;
    hn_node *reduce = hn_begin_copy(p, p->root);
    hn_node_set_input(reduce, 0, x);
    hn_set_ints(p, reduce, "axes", axes, count);
    return hn_new_transpose(p, hn_finish_node(p, reduce), (hn_ints){order, kept});
}

/* Transposes cancel across nodes that work as well in one layout as in another. The nodes are
 * rewritten only if fewer Transposes remain, so the rewriting ends. Each value of the region gets
 * the counterpart that a Transpose by `perm` would give. */
typedef struct {
    hn_region region;
    hn_ints perm, inverse;
} move;

static bool is_transpose(const hn_node *node)
{
    return node && node->op == HN_OP_Transpose;
}

static int layout_carriers(hn_patch *p, const hn_node *node)
{
    hn_ints axes;
    switch (node->op) {
    case HN_OP_Concat:
        return node->input_count;
    case HN_OP_Hardmax:
    case HN_OP_LogSoftmax:
    case HN_OP_Softmax: /* before, it spans every axis from `axis` on */
        return node->schema->since >= 13;
    case HN_OP_Split:
        return node->outputs[0] != NULL;
    case HN_OP_ArgMax:
    case HN_OP_ArgMin:
        return hn_attr_int(node, "keepdims") == 1;
    case HN_OP_Slice:
        return hn_node_ints(node, "axes", &axes) && axes.count > 0;
    case HN_OP_Pad:
        return hn_pad_amounts(hn_scratch(p), node) != NULL;
    default:
        if (hn_op_has(node->op, HN_TRAIT_REDUCE))
            return hn_attr_int(node, "keepdims") == 1 && hn_node_ints(node, "axes", &axes);
        return hn_elementwise_carriers(node);
    }
}

static hn_ints invert(hn_patch *p, hn_ints perm)
{
    int64_t *items = HN_ARRAY(hn_scratch(p), int64_t, perm.count);
    for (int i = 0; i < perm.count; i++)
        items[perm.items[i]] = i;
    return (hn_ints){items, perm.count};
}

/* Counting */

static bool is_one_element(const move *m, const hn_value *value)
{
    return hn_shape_count(hn_shape_of(value)) == 1 && hn_rank(value) <= m->perm.count;
}

/* Adds to *saved the Transposes that go at this leaf, less those that come. False if it is stuck.
 */
static bool count_leaf(const move *m, const hn_value *leaf, int *saved)
{
    hn_patch *p = m->region.patch;
    if (hn_constant(leaf) || is_one_element(m, leaf))
        return hn_rank(leaf) <= m->perm.count;
    if (hn_rank(leaf) != m->perm.count || hn_made_by(leaf, HN_OP_DequantizeLinear))
        return false;
    if (!is_transpose(leaf->producer)) {
        --*saved;
        return true;
    }
    const hn_value *x = hn_input(leaf->producer, 0);
    *saved += hn_region_owns(&m->region, leaf);
    *saved -= !hn_is_identity(hn_compose(p, hn_permutation(p, leaf->producer), m->perm));
    return !hn_region_holds(&m->region, x->producer);
}

/* Whether the use is a Transpose that gives the value's counterpart. */
static bool is_exit(const move *m, const hn_use *use)
{
    hn_patch *p = m->region.patch;
    const hn_node *reader = use->node;
    if (!reader || reader->op != HN_OP_Transpose || reader->graph != p->root->graph ||
        !reader->outputs[0] || use->value == p->result)
        return false;
    return hn_is_identity(hn_compose(p, m->inverse, hn_permutation(p, reader)));
}

/* Whether some reader goes on to need the value in its old layout. */
static bool escapes(const move *m, const hn_value *value)
{
    HN_EACH_USE (use, value)
        if (!hn_region_carries(&m->region, use) && !is_exit(m, use))
            return true;
    return false;
}

static bool count_output(const move *m, const hn_value *value, int *saved)
{
    const size_t most_uses = 64;
    if (hn_rank(value) != m->perm.count || value->use_count > most_uses)
        return false;
    HN_EACH_USE (use, value) {
        if (use->node && use->node->op == HN_OP_QuantizeLinear)
            return false;
        *saved += is_exit(m, use);
    }
    *saved -= escapes(m, value);
    return true;
}

static bool saves_transposes(const move *m)
{
    int saved = 0;
    for (size_t i = 0; i < m->region.nodes.count; i++) {
        const hn_node *node = m->region.nodes.items[i];
        for (int k = 0; k < node->output_count; k++)
            if (node->outputs[k] && !count_output(m, node->outputs[k], &saved))
                return false;
    }
    for (size_t i = 0; i < m->region.leaves.count; i++)
        if (!count_leaf(m, m->region.leaves.items[i], &saved))
            return false;
    return saved > 0;
}

/* Rewriting */

static hn_value *move_constant(move *m, hn_value *leaf)
{
    hn_patch *p = m->region.patch;
    const hn_tensor *tensor = hn_constant(leaf);
    if (!hn_region_owns(&m->region, leaf) && !hn_grow(p, (int64_t)tensor->size))
        return NULL;
    int missing = m->perm.count - tensor->rank;
    int64_t *dims = HN_ARRAY(hn_scratch(p), int64_t, m->perm.count);
    for (int i = 0; i < m->perm.count; i++)
        dims[i] = i < missing ? 1 : tensor->dims[i - missing];
    hn_value *moved = hn_new_transpose(p, hn_new_reshaped(p, leaf, m->perm.count, dims), m->perm);
    return hn_constant(moved) ? moved : NULL;
}

static hn_value *move_leaf(move *m, hn_value *leaf)
{
    hn_patch *p = m->region.patch;
    if (is_one_element(m, leaf))
        return leaf;
    if (hn_constant(leaf))
        return move_constant(m, leaf);
    if (!is_transpose(leaf->producer))
        return hn_new_transpose(p, leaf, m->perm);
    return hn_new_transpose(p, hn_input(leaf->producer, 0),
                            hn_compose(p, hn_permutation(p, leaf->producer), m->perm));
}

static void move_pads(const move *m, const hn_node *pad, hn_node *copy)
{
    hn_patch *p = m->region.patch;
    int rank = m->perm.count;
    const int64_t *amounts = hn_pad_amounts(hn_scratch(p), pad);
    int64_t *moved = HN_ARRAY(hn_scratch(p), int64_t, 2 * rank);
    for (int i = 0; i < rank; i++) {
        moved[i] = amounts[m->perm.items[i]];
        moved[rank + i] = amounts[rank + m->perm.items[i]];
    }
    hn_set_ints(p, copy, "pads", moved, 2 * rank);
    if (hn_input(copy, 3))
        hn_node_set_input(copy, 3, NULL);
}

static bool move_node(move *m, hn_node *node)
{
    hn_patch *p = m->region.patch;
    hn_node *copy = hn_region_begin_copy(&m->region, node);
    if (node->op == HN_OP_Pad) {
        move_pads(m, node, copy);
    } else if (hn_schema_attr(node->schema, "axis")) {
        if (hn_axis_of(node) < 0)
            return false;
        hn_attr_set_int(copy, "axis", m->inverse.items[hn_axis_of(node)]);
    } else if (!hn_elementwise_carriers(node)) {
        int64_t *axes;
        int count = hn_permuted_axes(p, node, m->inverse, &axes);
        if (count > 0)
            hn_set_ints(p, copy, "axes", axes, count);
    }
    return hn_region_finish_copy(&m->region, node, copy);
}

static void replace_readers(move *m, hn_value *value)
{
    hn_patch *p = m->region.patch;
    hn_value *moved = *hn_region_counterpart(&m->region, value);
    HN_EACH_USE (use, value)
        if (is_exit(m, use))
            hn_replace(p, use->node->outputs[0], moved);
    if (escapes(m, value))
        hn_replace(p, value, hn_new_transpose(p, moved, m->inverse));
}

static hn_value *move_region(hn_patch *p, hn_value *last, hn_ints perm)
{
    move m = {{p, .is_source = is_transpose, .carriers = layout_carriers}, .perm = perm};
    if (perm.count < 2 || hn_rank(last) != perm.count || !hn_region_gather(&m.region, last))
        return NULL;
    m.inverse = invert(p, perm);
    if (!saves_transposes(&m))
        return NULL;
    for (size_t i = 0; i < m.region.leaves.count; i++) {
        hn_value *leaf = m.region.leaves.items[i], *moved = move_leaf(&m, leaf);
        if (!moved)
            return NULL;
        *hn_region_counterpart(&m.region, leaf) = moved;
    }
    for (size_t i = 0; i < m.region.nodes.count; i++)
        if (!move_node(&m, m.region.nodes.items[i]))
            return NULL;
    for (size_t i = 0; i < m.region.nodes.count; i++) {
        const hn_node *node = m.region.nodes.items[i];
        for (int k = 0; k < node->output_count; k++)
            if (node->outputs[k])
                replace_readers(&m, node->outputs[k]);
    }
    return p->result;
}

static hn_value *cancel_upward(hn_patch *p)
{
    return move_region(p, hn_bound(p, "x"), hn_permutation(p, p->root));
}

/* One Transpose of the result serves for those of several operands. */
static hn_value *share_transpose(hn_patch *p)
{
    const hn_node *first = NULL;
    for (int i = 0; i < p->root->input_count; i++) {
        const hn_node *transpose = hn_made_by(hn_input(p->root, i), HN_OP_Transpose);
        if (!transpose || hn_rank(hn_input(transpose, 0)) != hn_rank(p->result))
            continue;
        if (first && hn_rank(p->result) > 0 && hn_node_is_used(p->root))
            return move_region(p, p->result, invert(p, hn_permutation(p, first)));
        first = transpose;
    }
    return NULL;
}

#define MOVING .capability = HN_CAP_TRANSPOSE_OPTIMIZER, .phase = HN_PHASE_COMBINE

const hn_rule hn_transpose_rules[] = {
    {.name = "idle-transpose",
     .capability = HN_CAP_TRANSPOSE_OPTIMIZER,
     .flags = HN_KEEPS_SHAPE,
     .from = "Transpose(x)",
     .when = "count(perm(root)) > 0 && perm(root) == range(0, count(perm(root)))",
     .to = "x"},
    {.name = "transpose-chain",
     .capability = HN_CAP_TRANSPOSE_OPTIMIZER,
     .flags = HN_SHARES | HN_KEEPS_SHAPE,
     .from = "Transpose(inner: Transpose(x))",
     .build = compose},
    {.name = "transpose-of-ones",
     MOVING,
     .from = "Transpose(x)",
     .when = "moves_only_ones(root)",
     .to = "x"},
    {.name = "transpose-as-reshape",
     MOVING,
     .flags = HN_SHARES | HN_KEEPS_SHAPE,
     .from = "(transpose: Transpose(Reshaping(x, ...)) | Reshaping(transpose: Transpose(x), ...))",
     .when = "moves_only_ones(transpose)",
     .build = hn_merge_into_reshape},
    {.name = "reduce-of-transpose",
     MOVING,
     .from = "Reduce<keepdims = 0>(transpose: Transpose(x), ...)",
     .build = reduce_first},
    {.name = "transpose-pair",
     MOVING,
     .flags = HN_KEEPS_SHAPE,
     .from = "Transpose(x)",
     .build = cancel_upward},
    {.name = "transposed-operands",
     MOVING,
     .flags = HN_KEEPS_SHAPE,
     .from = "Broadcast|Concat(...)",
     .build = share_transpose},
    {0},
};
