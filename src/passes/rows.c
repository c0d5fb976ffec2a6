/* Computing only the rows that are read.
 *
 * A classifier reads one token of its last layer, and a generator the last. All that lies between
 * that pick and the last mixing of tokens works row by row, so the pick can come first. */
#include "passes/region.h"

/* The bounds keep the cost of a walk constant. */
enum { MOST_NODES = 96, MOST_READERS = 8 };

typedef struct {
    hn_patch *patch;
    int axis; /* of the rows, from the end, so that broadcasting leaves it alone */
    hn_dim rows;
    HN_VEC(hn_node *) nodes; /* each after its readers */
    hn_map inside;           /* the same nodes */
    hn_region picked;        /* only its counterparts, which are the picked rows */
} stretch;

static bool is_attention(const hn_node *node)
{
    return node->op == HN_OP_MS_MultiHeadAttention || node->op == HN_OP_Attention;
}

static bool has_input_from(const hn_node *node, int first)
{
    for (int i = first; i < node->input_count; i++)
        if (hn_input(node, i))
            return true;
    return false;
}

static bool works_by_rows(const hn_node *node, int axis)
{
    int rank = hn_rank(hn_input(node, 0));
    switch (node->op) {
    case HN_OP_MatMul:
        return rank >= 2 && hn_rank(hn_input(node, 1)) == 2;
    case HN_OP_LayerNormalization:
    case HN_OP_RMSNormalization:
        return hn_axis_of(node) > rank + axis;
    case HN_OP_MS_BiasGelu:
    case HN_OP_MS_FastGelu:
    case HN_OP_MS_SkipLayerNormalization:
    case HN_OP_MS_SkipSimplifiedLayerNormalization:
        return true;
    case HN_OP_MS_MultiHeadAttention:
        return axis == -2 && rank == 3 && hn_input(node, 2) && !hn_input(node, 4) &&
               !has_input_from(node, 6) && !hn_attr_int(node, "unidirectional");
    case HN_OP_Attention:
        return axis == -2 && !has_input_from(node, 4) && !hn_attr_int(node, "is_causal") &&
               node->schema->since <= 24;
    default:
        return hn_broadcasts(node) || hn_op_has(node->op, HN_TRAIT_UNARY);
    }
}

/* Whether the input's rows are the result's, unless it is broadcast along them. */
static bool follows_rows(const hn_node *node, int input)
{
    if (is_attention(node))
        return input == 0 || input == (node->op == HN_OP_Attention ? 3 : 5);
    return node->op != HN_OP_MatMul || input == 0;
}

static bool is_broadcast(const stretch *s, const hn_value *value)
{
    int rank = hn_rank(value);
    return rank >= 0 && (rank < -s->axis || hn_dim_is(hn_dim_at(value, s->axis), 1));
}

static bool has_the_rows(const stretch *s, const hn_value *value)
{
    return hn_rank(value) >= -s->axis && hn_dim_same(hn_dim_at(value, s->axis), s->rows);
}

static bool is_read_by_rows(const stretch *s, const hn_value *value)
{
    if (value->use_count > MOST_READERS || (value->uses && !has_the_rows(s, value)))
        return false;
    HN_EACH_USE (use, value) {
        const hn_node *reader = use->node;
        if (!hn_map_get(&s->inside, HN_KEY(reader)) ||
            !follows_rows(reader, (int)(use - reader->inputs)))
            return false;
    }
    return true;
}

static bool can_join(const stretch *s, const hn_node *node)
{
    if (!node || node->graph != s->patch->root->graph || hn_map_get(&s->inside, HN_KEY(node)) ||
        !node->schema || node->input_count > MOST_READERS || !works_by_rows(node, s->axis))
        return false;
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && !is_read_by_rows(s, node->outputs[i]))
            return false;
    for (int i = 0; i < node->input_count; i++) {
        const hn_value *input = hn_input(node, i);
        if (input && follows_rows(node, i) && !is_broadcast(s, input) && !has_the_rows(s, input))
            return false;
    }
    return true;
}

/* A node joins once its last reader has. */
static void grow(stretch *s, const hn_value *value)
{
    hn_node *node = value ? value->producer : NULL;
    if (s->nodes.count == MOST_NODES || !can_join(s, node))
        return;
    HN_PUSH(s->inside.arena, s->nodes, node);
    *hn_map_slot(&s->inside, HN_KEY(node)) = node;
    for (int i = 0; i < node->input_count; i++)
        grow(s, hn_input(node, i));
}

static hn_value *pick_rows(stretch *s, hn_value *value, hn_bounds rows)
{
    hn_patch *p = s->patch;
    hn_value **known = hn_region_counterpart(&s->picked, value);
    if (*known || is_broadcast(s, value))
        return *known ? *known : value;
    hn_bounds *bounds = hn_whole_bounds(p, value);
    bounds[hn_rank(value) + s->axis] = rows;
    return *known = hn_new_slice(p, value, bounds);
}

static bool copy_for_rows(stretch *s, hn_node *node, hn_bounds rows)
{
    hn_absorb(s->patch, node);
    hn_node *copy = hn_begin_copy(s->patch, node);
    for (int i = 0; i < node->input_count; i++)
        if (hn_input(node, i) && follows_rows(node, i))
            hn_node_set_input(copy, i, pick_rows(s, hn_input(node, i), rows));
    return hn_region_finish_copy(&s->picked, node, copy);
}

/* The single row that the root picks. */
static bool picked_row(hn_patch *p, int *axis, int64_t *row)
{
    const hn_node *root = p->root;
    const hn_tensor *index = hn_constant(hn_input(root, 1));
    hn_cut cut;
    if (root->op == HN_OP_Gather && index && index->count == 1 && index->rank <= 1) {
        *axis = hn_axis_of(root);
        *row = hn_tensor_int(index, 0);
        return *axis >= 0 && *row < INT32_MAX;
    }
    if (!hn_cut_of(p, root, &cut) || !hn_dim_is(hn_dim_sub(p->dims, cut.end, cut.start), 1))
        return false;
    hn_dim from_end = hn_dim_sub(p->dims, cut.start, hn_dim_at(cut.source, cut.axis));
    *axis = cut.axis;
    *row = hn_dim_is_const(cut.start) ? cut.start.constant : from_end.constant;
    return hn_dim_is_const(cut.start) || hn_dim_is_const(from_end);
}

static hn_value *pick_first(hn_patch *p)
{
    hn_value *x = hn_bound(p, "x");
    int axis;
    int64_t row;
    if (!x->producer || x->use_count > 1 || !picked_row(p, &axis, &row) || axis == hn_rank(x) - 1 ||
        hn_dim_is(hn_dim_at(x, axis), 1))
        return NULL;
    hn_arena *scratch = hn_scratch(p);
    stretch s = {p, axis - hn_rank(x), hn_dim_at(x, axis), .inside = {.arena = scratch},
                 .picked = {p, .places = {.arena = scratch}}};
    *hn_map_slot(&s.inside, HN_KEY(p->root)) = p->root;
    grow(&s, x);
    bool pays = false;
    for (size_t i = 0; i < s.nodes.count; i++)
        pays |= s.nodes.items[i]->op == HN_OP_MatMul;
    if (!pays)
        return NULL;
    hn_bounds rows = {row, row == -1 ? INT64_MAX : row + 1, 1};
    for (size_t i = s.nodes.count; i-- > 0;)
        if (!copy_for_rows(&s, s.nodes.items[i], rows))
            return NULL;
    hn_value *picked = *hn_region_counterpart(&s.picked, x);
    return hn_rank(p->result) == hn_rank(x)
               ? picked
               : hn_new_with_list(p, HN_OP_Squeeze, picked, "axes", &(int64_t){axis}, 1);
}

const hn_rule hn_row_rules[] = {
    {.name = "pick-row-first",
     .capability = HN_CAP_UNREAD_ROW_ELIMINATION,
     .phase = HN_PHASE_LOWER,
     .flags = HN_KEEPS_SHAPE,
     .from = "Gather|Slice(x, ...)",
     .build = pick_first},
    {0},
};
