/* Rotary position embedding: pairs of elements of each head, turned by an angle for each position.
 * A pair is an element of each half of the head, or if interleaved two neighbours. */
#include "passes/axis_map.h"

/* Elements of the last axis of `base`. */
typedef struct {
    hn_value *base;
    int64_t start, step, count;
} stripe;

/* -1 unless the last axis has a fixed size. */
static int64_t width_of(const hn_value *value)
{
    return hn_rank(value) > 0 && hn_dim_is_const(hn_dim_at(value, -1))
               ? hn_dim_at(value, -1).constant
               : -1;
}

static bool is_last_axis(int64_t axis, const hn_value *value)
{
    return hn_rank(value) > 0 && hn_axis_within(axis, hn_rank(value)) == hn_rank(value) - 1;
}

static stripe stripe_of(hn_value *value)
{
    stripe whole = {value, 0, 1, width_of(value)}, part = whole;
    const hn_node *node = value->producer;
    if (!node || (node->op != HN_OP_Slice && node->op != HN_OP_Split) ||
        width_of(hn_input(node, 0)) < 0)
        return whole;
    part.base = hn_input(node, 0);
    if (node->op == HN_OP_Split) {
        for (int i = 0; node->outputs[i] != value; i++) {
            if (width_of(node->outputs[i]) < 0)
                return whole;
            part.start += width_of(node->outputs[i]);
        }
        return is_last_axis(hn_attr_int(node, "axis"), value) ? part : whole;
    }
    hn_ints starts, axes, steps;
    if (!hn_node_ints(node, "starts", &starts) || !hn_node_ints(node, "axes", &axes) ||
        !hn_node_ints(node, "steps", &steps) || starts.count != 1 || axes.count != 1 ||
        !is_last_axis(axes.items[0], value))
        return whole;
    part.start = starts.items[0] + (starts.items[0] < 0 ? width_of(part.base) : 0);
    part.step = steps.count ? steps.items[0] : 1;
    return part.start >= 0 && part.start < width_of(part.base) ? part : whole;
}

/* The head that `first` and `second` are the two members of each pair of. */
static hn_value *head_of_pairs(hn_patch *p, bool interleaved)
{
    hn_value *x = hn_bound(p, "x"), *members[] = {hn_bound(p, "first"), hn_bound(p, "second")};
    stripe first = stripe_of(members[0]), second = stripe_of(members[1]);
    if (first.base != second.base || first.count < 1 || first.count != second.count ||
        first.step != (interleaved ? 2 : 1) || second.step != first.step ||
        second.start != first.start + (interleaved ? 1 : first.count))
        return NULL;
    bool whole = first.start == 0 && width_of(first.base) == 2 * first.count;
    if (x && !(whole && x == first.base)) {
        stripe head = stripe_of(x);
        if (head.base != first.base || head.start != first.start || head.step != 1 ||
            head.count != 2 * first.count)
            return NULL;
    }
    for (int i = 0; i < 2; i++)
        if (members[i]->producer->op == HN_OP_Slice)
            hn_absorb(p, members[i]->producer);
    if (x || whole)
        return x ? x : first.base;
    hn_let(p, "base", first.base);
    hn_let_ints(p, "from", &first.start, 1);
    hn_let_ints(p, "to", (int64_t[]){first.start + 2 * first.count}, 1);
    return hn_emit(p, "Slice<starts = from, ends = to, axes = [3]>(base)");
}

static bool constant_has_equal_pairs(const hn_tensor *table, bool interleaved)
{
    size_t width = table->rank ? (size_t)table->dims[table->rank - 1] : 1;
    size_t apart = interleaved ? 1 : width / 2;
    if (width % 2 != 0 || !hn_dtype_is_plain(table->dtype))
        return false;
    for (size_t i = 0; i < table->count; i++)
        if (i / apart % 2 == 0 && hn_tensor_double(table, i) != hn_tensor_double(table, i + apart))
            return false;
    return true;
}

/* The input whose rows (along the last axis) the node only maps, picks or repeats; or NULL. */
static hn_value *rows_come_from(const hn_node *node)
{
    double scale = 1;
    hn_value *in = hn_input(node, 0);
    hn_ints axes;
    if (hn_is_scaling(node, &scale, &in) || hn_op_has(node->op, HN_TRAIT_UNARY))
        return in;
    if (width_of(in) != width_of(node->outputs[0]))
        return NULL;
    if (node->op == HN_OP_Slice && hn_node_ints(node, "axes", &axes) && axes.count > 0) {
        for (int i = 0; i < axes.count; i++)
            if (is_last_axis(axes.items[i], in))
                return NULL;
        return in;
    }
    bool keeps_rows = hn_op_has(node->op, HN_TRAIT_RESHAPE) || node->op == HN_OP_Expand ||
                      (node->op == HN_OP_Gather && !is_last_axis(hn_attr_int(node, "axis"), in));
    return keeps_rows ? in : NULL;
}

/* The fused operators take one angle for each pair, so both members must have the same. */
static bool has_equal_pairs(const hn_value *table, bool interleaved)
{
    while (table->producer && hn_output(table->producer, 0) == table &&
           rows_come_from(table->producer))
        table = rows_come_from(table->producer);
    const hn_node *node = table->producer;
    if (!node)
        return hn_constant(table) && constant_has_equal_pairs(hn_constant(table), interleaved);
    const hn_value *in = hn_input(node, 0);
    bool along_last = is_last_axis(hn_attr_int(node, "axis"), in);
    if (node->op == HN_OP_Gather && along_last && hn_rank(hn_input(node, 1)) == 1)
        return has_equal_pairs(hn_input(node, 1), interleaved);
    if (hn_op_has(node->op, HN_TRAIT_RESHAPE))
        return interleaved && width_of(in) == 2 && has_equal_pairs(in, true);
    bool doubles = width_of(table) == 2 * width_of(in) &&
                   (node->op == HN_OP_Expand || node->op == HN_OP_Tile ||
                    (node->op == HN_OP_Concat && along_last && hn_input(node, 1) == in));
    return doubles && (!interleaved || width_of(in) == 1);
}

/* The table's size along an axis of the rank-4 head. */
static hn_dim table_dim(const hn_value *table, int axis)
{
    return axis - 4 >= -hn_rank(table) ? hn_dim_at(table, axis - 4) : hn_dim_const(1);
}

/* 2 for [batch, heads, positions, size], 1 if the middle two are swapped, else 0. */
static int position_axis(const hn_value *x, const hn_value *table)
{
    for (int axis = 2; axis >= 1; axis--)
        if (hn_dim_same(table_dim(table, axis), hn_dim_at(x, axis)) &&
            hn_dim_is(table_dim(table, 3 - axis), 1))
            return axis;
    return 0;
}

/* One angle for each pair: [batch, positions, pairs], or for the runtime one row for each. */
static hn_value *pair_table(hn_patch *p, hn_value *table, hn_value *x, int positions,
                            bool interleaved)
{
    int64_t pairs = width_of(x) / 2;
    hn_let(p, "table", table);
    hn_let_ints(p, "last", (int64_t[]){hn_rank(table) - 1}, 1);
    if (width_of(table) != pairs) {
        hn_let_ints(p, "stop", (int64_t[]){interleaved ? 2 * pairs : pairs}, 1);
        hn_let(p, "table",
               hn_emit(p, interleaved
                              ? "Slice<starts = [0], ends = stop, axes = last, steps = [2]>(table)"
                              : "Slice<starts = [0], ends = stop, axes = last>(table)"));
    }
    hn_let_ints(p, "rows", (int64_t[]){-1, pairs}, 2);
    if (hn_can_make(p, HN_OP_MS_RotaryEmbedding))
        return hn_emit(p, "Reshape(table, rows)");
    hn_value *sizes[] = {hn_size_of(p, table_dim(table, 0), x),
                         hn_size_of(p, hn_dim_at(x, positions), x), hn_new_ints(p, &pairs, 1)};
    hn_let(p, "own", hn_new_concat(p, sizes, 3, 0));
    sizes[0] = hn_size_of(p, hn_dim_at(x, 0), x);
    hn_let(p, "full", hn_new_concat(p, sizes, 3, 0));
    return hn_emit(p, "Expand(Reshape(table, own), full)");
}

/* The runtime's operator looks its rows up, from an offset or one by one. */
static hn_value *row_numbers(hn_patch *p, const hn_value *table, hn_value *x, int positions)
{
    if (hn_dim_is(table_dim(table, 0), 1))
        return hn_emit(p, "[0]");
    hn_value *sizes[] = {hn_size_of(p, hn_dim_at(x, 0), x),
                         hn_size_of(p, hn_dim_at(x, positions), x)};
    hn_let(p, "batch", sizes[0]);
    hn_let(p, "count", sizes[1]);
    hn_let(p, "grid", hn_new_concat(p, sizes, 2, 0));
    return hn_emit(p, "Reshape(Range(0, Squeeze<axes = [0]>(batch * count), 1), grid)");
}

static bool tables_fit(const hn_value *x, const hn_value *cos, const hn_value *sin, bool full_width,
                       bool interleaved)
{
    hn_dim batch = table_dim(cos, 0);
    return hn_shape_same(cos->type->shape, sin->type->shape) && hn_rank(cos) <= 4 &&
           (hn_dim_is(batch, 1) || hn_dim_same(batch, hn_dim_at(x, 0))) &&
           width_of(cos) == width_of(x) / (full_width ? 1 : 2) &&
           (!full_width ||
            (has_equal_pairs(cos, interleaved) && has_equal_pairs(sin, interleaved)));
}

static hn_value *make_rotary(hn_patch *p)
{
    hn_value *cos = hn_bound(p, "cos"), *sin = hn_bound(p, "sin");
    const hn_node *join = hn_bound_node(p, "join");
    bool full_width = hn_bound(p, "x") != NULL, interleaved = hn_bound(p, "interleaved") != NULL;
    if (hn_rank(p->result) != 4 || !hn_is_fusible_float(p->result) ||
        !is_last_axis(hn_attr_int(join, "axis"), join->outputs[0]) ||
        (interleaved && width_of(join->outputs[0]) != 2))
        return NULL;
    hn_value *x = head_of_pairs(p, interleaved);
    if (hn_rank(x) != 4)
        return NULL;
    if (p->target->provider && hn_streq(p->target->provider, "QNNExecutionProvider"))
        return hn_refuse(p, "QNN runs the parts, and leaves this form of the operator to the CPU");
    int positions = position_axis(x, cos);
    if (!positions || !hn_dim_is_const(hn_dim_at(x, 3 - positions)) ||
        !tables_fit(x, cos, sin, full_width, interleaved))
        return hn_refuse(p,
                         "its tables are not known to hold one angle for each position and pair");

    hn_let(p, "x", x);
    hn_let(p, "cos", pair_table(p, cos, x, positions, interleaved));
    hn_let(p, "sin", pair_table(p, sin, x, positions, interleaved));
    hn_let_number(p, "interleaved", interleaved);
    if (positions == 1)
        hn_let(p, "x", hn_emit(p, "Transpose<perm = [0, 2, 1, 3]>(x)"));
    if (hn_can_make(p, HN_OP_MS_RotaryEmbedding))
        hn_let(p, "rows", row_numbers(p, cos, x, positions));
    hn_let(p, "turned",
           hn_emit(p, hn_can_make(p, HN_OP_MS_RotaryEmbedding)
                          ? "ms.RotaryEmbedding<interleaved = interleaved>(x, rows, cos, sin)"
                          : "RotaryEmbedding<interleaved = interleaved>(x, cos, sin)"));
    return hn_emit(p, positions == 1 ? "Transpose<perm = [0, 2, 1, 3]>(turned)" : "turned");
}

/* Before the heads are split off, the split can merge into the attention that follows. */
static hn_value *turn_before_splitting(hn_patch *p)
{
    hn_axis_map map;
    hn_value *x = hn_bound(p, "x");
    if (hn_rank(x) != 4 || !hn_dim_is_const(hn_dim_at(x, 1)) ||
        hn_attr_int(p->root, "rotary_embedding_dim") != 0 || !hn_map_trace(p, x, 0, &map) ||
        map.length == 0)
        return NULL;
    hn_map_join_heads(p, &map);
    if (!hn_map_is_in_order(&map))
        return NULL;
    hn_let(p, "joined", hn_map_build(p, &map, true));
    hn_value *turned = hn_emit(p, "Any<like rotary, num_heads = dim(x, 1)>(joined, ...)");
    if (!turned || !hn_map_split_heads(p, turned, hn_dim_at(x, 1).constant, &map))
        return NULL;
    return hn_map_build(p, &map, true);
}

#define TURNED_FIRST "first * cos - second * sin"
#define TURNED_SECOND "second * cos + first * sin"

const hn_rule hn_rotary_rules[] = {
    {.name = "rotary",
     .capability = HN_CAP_ROTARY_EMBEDDING_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = "x * cos + (join: Concat(-second, first)) * sin | "
             "join: Concat(" TURNED_FIRST ", " TURNED_SECOND ")",
     .build = make_rotary},
    {.name = "rotary-interleaved",
     .capability = HN_CAP_ROTARY_EMBEDDING_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = "x * cos + sin * interleaved: Reshape("
             "join: Concat(Reshaping(-second, ...), Reshaping(first, ...)), _) | "
             "interleaved: Reshape(join: Concat("
             "Reshaping(" TURNED_FIRST ", ...), Reshaping(" TURNED_SECOND ", ...)), _)",
     .build = make_rotary},
    {.name = "rotary-before-heads",
     .capability = HN_CAP_ROTARY_EMBEDDING_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = "rotary: RotaryEmbedding|ms.RotaryEmbedding(x, ...)",
     .build = turn_before_splitting},
    {0},
};
