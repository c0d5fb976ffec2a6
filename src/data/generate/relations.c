#include "data/generate/relations.h"

#include "ops/traits.h"

enum { MOST_OF_A_KIND = 256 };

typedef struct {
    hn_arena *arena;
    hn_dims *pool;
    hn_map seen;
    hn_relations found[HN_RELATION_KINDS];
    hn_relation_kind equality; /* for the node at hand */
} collector;

/* Two inputs' axes that must be the same size. */
static const struct {
    hn_op op;
    int first, first_axis, second, second_axis;
} matching_axes[] = {
    {HN_OP_ConvTranspose, 0, 1, 1, 0},
    {HN_OP_BatchNormalization, 0, 1, 1, 0},
    {HN_OP_InstanceNormalization, 0, 1, 1, 0},
    {HN_OP_LayerNormalization, 0, -1, 1, -1},
    {HN_OP_RMSNormalization, 0, -1, 1, -1},
    {HN_OP_LSTM, 0, -1, 1, -1},
    {HN_OP_GRU, 0, -1, 1, -1},
    {HN_OP_RNN, 0, -1, 1, -1},
};

bool hn_axis_size(const hn_value *value, int64_t axis, hn_dim *out)
{
    int rank = value ? value->type->shape.rank : 0;
    if (axis < -rank || axis >= rank)
        return false;
    *out = value->type->shape.dims[axis < 0 ? axis + rank : axis];
    return true;
}

static void require(collector *c, hn_relation_kind kind, hn_dim a, hn_dim b)
{
    if (hn_dim_same(a, b) || (hn_dim_is_const(a) && hn_dim_is_const(b)) || hn_dim_has_unknown(a) ||
        hn_dim_has_unknown(b) || c->found[kind].count == MOST_OF_A_KIND)
        return;
    int64_t key[] = {kind, (intptr_t)a.terms, a.constant, (intptr_t)b.terms, b.constant};
    void **seen = hn_map_slot(&c->seen, HN_KEY(key));
    if (!*seen)
        HN_PUSH(c->arena, c->found[kind], (hn_relation){kind, a, b});
    *seen = c;
}

static void match_axes(collector *c, const hn_value *first, int64_t first_axis,
                       const hn_value *second, int64_t second_axis)
{
    hn_dim a, b;
    if (hn_axis_size(first, first_axis, &a) && hn_axis_size(second, second_axis, &b))
        require(c, c->equality, a, b);
}

/* A symbol could also stretch from 1, but a size of 1 tells little. */
static void match_broadcast(collector *c, hn_shape a, hn_shape b, int skipped_at_end)
{
    for (int i = 1 + skipped_at_end; i <= a.rank && i <= b.rank; i++) {
        hn_dim x = a.dims[a.rank - i], y = b.dims[b.rank - i];
        if (hn_dim_highest(x) > 1 && hn_dim_highest(y) > 1)
            require(c, c->equality, x, y);
    }
}

static hn_shape shape_of(const hn_value *value)
{
    return value ? value->type->shape : (hn_shape){0};
}

static void match_elementwise(collector *c, const hn_node *node)
{
    const int most_compared = 3;
    for (int i = 1; i < node->input_count; i++)
        for (int k = 0; k < i && k < most_compared; k++)
            match_broadcast(c, shape_of(hn_input(node, k)), shape_of(hn_input(node, i)), 0);
}

static void match_concat(collector *c, const hn_node *node)
{
    int rank = shape_of(hn_input(node, 0)).rank;
    int64_t joined = hn_attr_int(node, "axis");
    for (int i = 1; i < node->input_count; i++)
        for (int axis = 0; axis < rank; axis++)
            if (axis != joined && axis - rank != joined)
                match_axes(c, hn_input(node, 0), axis, hn_input(node, i), axis);
}

/* A Squeeze in a branch is there for the case that the size is 1. */
static void match_element_counts(collector *c, const hn_node *node)
{
    hn_shape in = shape_of(hn_input(node, 0)), out = shape_of(hn_output(node, 0));
    if (in.ranked && out.ranked && (node->op == HN_OP_Reshape || c->equality == HN_EQUALS))
        require(c, c->equality, hn_dim_product(c->pool, in.dims, in.rank),
                hn_dim_product(c->pool, out.dims, out.rank));
}

static void match_channels(collector *c, const hn_node *node, const hn_value *weight)
{
    hn_dim channels, per_group, groups = hn_dim_const(hn_attr_int_or(node, "group", 1));
    if (hn_axis_size(hn_input(node, 0), 1, &channels) && hn_axis_size(weight, 1, &per_group))
        require(c, c->equality, channels, hn_dim_mul(c->pool, per_group, groups));
}

static void match_expansion(collector *c, const hn_value *data, const hn_value *target)
{
    int64_t rank = target->elements ? hn_shape_count(target->type->shape) : 0;
    match_broadcast(c, shape_of(data), (hn_shape){true, (int)rank, target->elements}, 0);
}

/* A constant index or count needs an axis that is long enough. */
static void require_reach(collector *c, const hn_node *node, int64_t beyond)
{
    const hn_tensor *wanted = hn_constant(hn_input(node, 1));
    hn_dim size;
    if (!wanted || wanted->count != 1 ||
        !hn_axis_size(hn_input(node, 0), hn_attr_int(node, "axis"), &size))
        return;
    int64_t reach = hn_tensor_int(wanted, 0);
    if (reach > INT32_MIN && reach < INT32_MAX)
        require(c, HN_AT_LEAST, size, hn_dim_const(reach < 0 ? -reach : reach + beyond));
}

static void require_room(collector *c, const hn_value *output, int first_axis)
{
    hn_shape shape = shape_of(output);
    for (int i = first_axis; i < shape.rank; i++)
        require(c, HN_ROOMY, shape.dims[i], hn_dim_const(2));
}

static void visit_by_operator(collector *c, const hn_node *node)
{
    const hn_value *first = hn_input(node, 0), *second = hn_input(node, 1);
    switch (node->op) {
    case HN_OP_MatMul:
    case HN_OP_MatMulInteger:
        match_axes(c, first, -1, second, shape_of(second).rank > 1 ? -2 : -1);
        match_broadcast(c, shape_of(first), shape_of(second), 2);
        break;
    case HN_OP_Gemm:
        match_axes(c, first, !hn_attr_int(node, "transA"), second, hn_attr_int(node, "transB"));
        break;
    case HN_OP_Conv:
    case HN_OP_ConvInteger:
    case HN_OP_QLinearConv:
        match_channels(c, node, node->op == HN_OP_QLinearConv ? hn_input(node, 3) : second);
        require_room(c, hn_output(node, 0), 2);
        break;
    case HN_OP_MaxPool:
    case HN_OP_AveragePool:
    case HN_OP_LpPool:
        require_room(c, hn_output(node, 0), 2);
        break;
    case HN_OP_Concat:
        match_concat(c, node);
        break;
    case HN_OP_Expand:
        match_expansion(c, first, second);
        break;
    case HN_OP_Reshape:
    case HN_OP_Squeeze:
    case HN_OP_SpaceToDepth:
        match_element_counts(c, node);
        break;
    case HN_OP_Gather:
    case HN_OP_TopK:
        require_reach(c, node, node->op == HN_OP_Gather);
        break;
    default:
        break;
    }
}

static void visit(collector *c, const hn_node *node)
{
    c->equality = node->graph->owner ? HN_EQUALS_IF_TAKEN : HN_EQUALS;
    hn_shape made = shape_of(hn_output(node, 0));
    for (int i = 0; i < made.rank; i++)
        if (!hn_dim_name(made.dims[i]))
            require(c, HN_AT_LEAST, made.dims[i], hn_dim_const(1));
    if (hn_op_has(node->op, HN_TRAIT_BROADCAST) && node->schema->since >= 7)
        match_elementwise(c, node);
    for (size_t i = 0; i < HN_COUNT(matching_axes); i++)
        if (matching_axes[i].op == node->op)
            match_axes(c, hn_input(node, matching_axes[i].first), matching_axes[i].first_axis,
                       hn_input(node, matching_axes[i].second), matching_axes[i].second_axis);
    visit_by_operator(c, node);
}

hn_relations hn_relations_of(hn_arena *arena, const hn_model *model)
{
    collector c = {.arena = arena, .pool = model->dims, .seen = {.arena = arena}};
    HN_EACH_NODE_DEEP (node, model->graph)
        visit(&c, node);
    hn_relations all = {0};
    for (int kind = 0; kind < HN_RELATION_KINDS; kind++)
        for (size_t i = 0; i < c.found[kind].count; i++)
            HN_PUSH(arena, all, c.found[kind].items[i]);
    return all;
}
