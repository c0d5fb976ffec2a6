#include "passes/attention.h"

static bool keeps_last_two_axes(const hn_node *node)
{
    const hn_value *in = hn_input(node, 0), *out = node->outputs[0];
    return hn_op_has(node->op, HN_TRAIT_RESHAPE) && hn_rank(in) >= 2 && hn_rank(out) >= 2 &&
           hn_dim_same(hn_dim_at(in, -1), hn_dim_at(out, -1)) &&
           hn_dim_same(hn_dim_at(in, -2), hn_dim_at(out, -2));
}

/* Half-precision models widen the scores for the Softmax; the fused kernels do so by themselves. */
static bool only_changes_form(const hn_node *node)
{
    return keeps_last_two_axes(node) ||
           (node->op == HN_OP_Cast && hn_is_fusible_float(hn_input(node, 0)) &&
            hn_is_fusible_float(node->outputs[0]));
}

static bool may_carry_scores(const hn_node *node, int input)
{
    double scale = 1;
    hn_value *operand;
    switch (node->op) {
    case HN_OP_Add:
    case HN_OP_Max:
        return node->input_count == 2;
    case HN_OP_Sub:
        return input == 0;
    case HN_OP_Where:
        return input > 0;
    default:
        if (hn_is_scaling(node, &scale, &operand))
            return operand == hn_input(node, input);
        return input == 0 && only_changes_form(node);
    }
}

/* Each node is visited once: a bias that several layers share can be a deep graph itself. */
static hn_node *trace_scores(hn_value *scores, hn_attention *a, uint64_t seen)
{
    hn_node *node = scores->producer;
    if (!node || node->mark == seen || node->op == HN_OP_MatMul)
        return node && node->op == HN_OP_MatMul ? node : NULL;
    node->mark = seen;
    for (int i = 0; i < node->input_count && a->step_count < HN_MOST_SCORE_STEPS; i++) {
        if (!may_carry_scores(node, i))
            continue;
        a->steps[a->step_count++] = (hn_score_step){node, i};
        hn_node *product = trace_scores(hn_input(node, i), a, seen);
        if (product)
            return product;
        a->step_count--;
    }
    return NULL;
}

hn_node *hn_attention_trace_scores(hn_value *scores, hn_attention *out)
{
    out->step_count = 0;
    return trace_scores(scores, out, hn_model_tick(scores->graph->model));
}

bool hn_leads_to_softmax(const hn_value *scores)
{
    for (int step = 0; step < HN_MOST_SCORE_STEPS && scores; step++) {
        const hn_node *reader = NULL;
        HN_EACH_USE (use, scores)
            if (use->node && use->node->op != HN_OP_Shape)
                reader = use->node;
        if (!reader || reader->op == HN_OP_Softmax || reader->op == HN_OP_MatMul)
            return reader && reader->op == HN_OP_Softmax;
        scores = hn_output(reader, 0);
    }
    return false;
}

static bool is_nan_guard(const hn_node *node)
{
    double fill;
    const hn_node *test =
        node->op == HN_OP_Where ? hn_made_by(hn_input(node, 0), HN_OP_IsNaN) : NULL;
    return test && hn_input(test, 0) == hn_input(node, 2) &&
           hn_uniform_number(hn_input(node, 1), &fill) && fill == 0;
}

static hn_node *find_softmax(hn_patch *p, hn_attention *a)
{
    hn_node *node = hn_input(p->root, 0)->producer;
    for (int step = 0; node && node->op != HN_OP_Softmax; step++) {
        bool guard = is_nan_guard(node);
        if (step == HN_MOST_SCORE_STEPS || (!guard && !only_changes_form(node)))
            return NULL;
        hn_absorb(p, node);
        if (guard)
            hn_absorb(p, hn_input(node, 0)->producer);
        a->nan_guard |= guard;
        node = hn_input(node, guard ? 2 : 0)->producer;
    }
    return node;
}

/* The axes between the first and the last two count the heads. 0 unless their sizes are fixed. */
static int64_t head_axes(const hn_value *value)
{
    int rank = hn_rank(value);
    int64_t count =
        hn_shape_count((hn_shape){true, rank > 3 ? rank - 3 : 0, value->type->shape.dims + 1});
    return count > 0 ? count : 0;
}

/* With batch and heads in one axis, the heads are its last factor if that and the head size were
 * one axis in the source. Calling everything batch is right too, only slower. */
static int64_t merged_heads(const hn_attention *a)
{
    for (int i = 0; i < a->step_count; i++) {
        const hn_value *stage = a->steps[i].node->outputs[0];
        if (hn_rank(stage) == 4 && head_axes(stage))
            return head_axes(stage);
    }
    const hn_axis_map *q = &a->query;
    if (q->first[1] == 0 || q->first[2] == q->count)
        return 1;
    hn_factor last = q->factors[q->first[1] - 1];
    bool beside_size = last.place + 1 == q->factors[q->first[2]].place;
    return beside_size && hn_dim_is_const(last.size) ? last.size.constant : 1;
}

static bool as_four_axes(hn_patch *p, hn_axis_map *map, int64_t heads)
{
    hn_dim dims[] = {{0}, hn_dim_const(heads), map->dims[map->rank - 2], map->dims[map->rank - 1]};
    hn_dim lead = hn_dim_product(p->dims, map->dims, map->rank - 2);
    return hn_dim_divide(p->dims, lead, dims[1], &dims[0]) && hn_map_regroup(p, map, 4, dims);
}

static bool has_repeats(const hn_axis_map *map)
{
    for (int i = 0; i < map->count; i++)
        if (map->factors[i].place == HN_REPEATED)
            return true;
    return false;
}

/* Grouped attention repeats each key head for several query heads in a row. */
static void drop_repeated_heads(hn_patch *p, hn_axis_map *map)
{
    int last = map->first[2] - 1;
    if (last < map->first[1] || map->factors[last].place != HN_REPEATED)
        return;
    hn_dim dims[] = {map->dims[0], hn_dim_floor_div(p->dims, map->dims[1], map->factors[last].size),
                     map->dims[2], map->dims[3]};
    memmove(&map->factors[last], &map->factors[last + 1],
            (size_t)(--map->count - last) * sizeof(hn_factor));
    hn_map_regroup(p, map, 4, dims);
}

/* A chain that cannot be regrouped into heads is left in place, and its result taken as it is. */
static bool trace_operand(hn_patch *p, hn_value *value, unsigned reach, int64_t heads,
                          hn_axis_map *map)
{
    const unsigned attempts[] = {reach, reach & ~(unsigned)HN_THROUGH_EXPANDS, HN_NO_FURTHER};
    for (size_t i = 0; i < HN_COUNT(attempts); i++) {
        if (!hn_map_trace(p, value, attempts[i], map) || !as_four_axes(p, map, heads))
            continue;
        drop_repeated_heads(p, map);
        if (!has_repeats(map) && hn_dim_is_const(map->dims[1]))
            return true;
    }
    return false;
}

/* Keys may lack the last of the query's head axes, which MatMul then broadcasts. 0 otherwise. */
static int64_t heads_of_keys(const hn_value *keys, const hn_value *query, int64_t heads)
{
    int rank = hn_rank(query), axis = 1;
    if (hn_rank(keys) != rank || rank <= 3)
        return hn_rank(keys) == rank ? heads : 0;
    while (axis < rank - 2 && hn_dim_same(hn_dim_at(keys, axis), hn_dim_at(query, axis)))
        axis++;
    while (axis < rank - 2 && hn_dim_is(hn_dim_at(keys, axis), 1))
        axis++;
    return axis == rank - 2 ? head_axes(keys) : 0;
}

static bool trace_keys(hn_patch *p, const hn_node *product, unsigned reach, hn_attention *a)
{
    hn_value *key = hn_input(product, 1), *value = hn_input(p->root, 1);
    int64_t key_heads = heads_of_keys(key, hn_input(product, 0), a->heads);
    int64_t value_heads = heads_of_keys(value, hn_input(p->root, 0), a->heads);
    if (!key_heads || !value_heads ||
        !trace_operand(p, key, reach | HN_THROUGH_SCALES, key_heads, &a->key) ||
        !trace_operand(p, value, reach, value_heads, &a->value))
        return false;
    hn_map_permute(&a->key, (int64_t[]){0, 1, 3, 2});
    a->shared_heads = a->key.dims[1].constant;
    return hn_dim_same(a->key.dims[1], a->value.dims[1]);
}

static bool find_operands(hn_patch *p, const hn_node *product, hn_attention *a)
{
    hn_value *query = hn_input(product, 0);
    if (hn_rank(query) < 2 || hn_rank(p->result) < 2 ||
        !hn_map_trace(p, query, HN_THROUGH_SCALES, &a->query))
        return hn_refuse(p, "the shape of its queries is not known") != NULL;
    a->heads = hn_rank(query) == 3 ? merged_heads(a) : head_axes(query);
    if (!a->heads || !trace_operand(p, query, HN_THROUGH_SCALES, a->heads, &a->query))
        return hn_refuse(p, "the number of heads is not fixed") != NULL;
    if (hn_rank(p->result) > 3 && head_axes(p->result) != a->heads)
        return hn_refuse(p, "its scores are regrouped into other heads") != NULL;
    if (!trace_keys(p, product, HN_THROUGH_EXPANDS, a) && !trace_keys(p, product, 0, a))
        return hn_refuse(p, "its keys and values do not have the heads of its queries") != NULL;
    if (!hn_dim_is_const(a->query.dims[3]) || !hn_dim_is_const(a->value.dims[3]) ||
        !hn_dim_same(a->query.dims[3], a->key.dims[3]))
        return hn_refuse(p, "the size of a head is not fixed; pass --dim") != NULL;
    a->scale = a->query.scale * a->key.scale;
    return true;
}

bool hn_attention_find(hn_patch *p, hn_attention *out)
{
    *out = (hn_attention){0};
    hn_node *softmax = find_softmax(p, out);
    if (!softmax)
        return false;
    int rank = hn_rank(softmax->outputs[0]);
    if (rank < 2 || hn_axis_within(hn_attr_int(softmax, "axis"), rank) != rank - 1)
        return hn_refuse(p, "its Softmax is not known to be over the last axis") != NULL;
    if (!hn_is_fusible_float(p->result))
        return hn_refuse(p, "runtimes fuse only float and float16") != NULL;
    hn_node *product = hn_attention_trace_scores(hn_input(softmax, 0), out);
    if (!product)
        return hn_refuse(p, "the scores '%s' are not a MatMul that is scaled, biased and masked",
                         hn_input(softmax, 0)->name) != NULL;
    if (hn_input(product, 0)->type->dtype != p->result->type->dtype)
        return hn_refuse(p, "its two MatMuls are of different types") != NULL;
    hn_absorb(p, softmax);
    hn_absorb(p, product);
    for (int i = 0; i < out->step_count; i++)
        hn_absorb(p, out->steps[i].node);
    return find_operands(p, product, out);
}
