/* Sequences of known length. Each becomes a SequenceConstruct, which its readers see through. */
#include "ir/order.h"
#include "passes/axes.h"

/* An edit copies the list, so a long row of edits to a long list would take quadratic time. */
enum { MOST_ITEMS = 1024 };

static hn_value *construct(hn_patch *p, hn_value *const *items, size_t count)
{
    hn_node *node = hn_begin_node(p, HN_OP_SequenceConstruct, 1);
    hn_set_inputs(node, items, (int)count);
    return hn_finish_node(p, node);
}

/* A constant position among `count` items, counted from the front; -1 if it is none. */
static int position_of(const hn_value *position, int count)
{
    const hn_tensor *tensor = hn_constant(position);
    return tensor && tensor->count == 1 ? hn_axis_within(hn_tensor_int(tensor, 0), count) : -1;
}

static bool appends(const hn_node *node)
{
    return node && node->op == HN_OP_SequenceInsert && !hn_input(node, 2);
}

/* Only the last of a row of appends does the work, for all of them. */
static hn_value *list_appended(hn_patch *p)
{
    if (appends(hn_sole_reader(p->result)))
        return NULL;
    size_t added = 1;
    const hn_value *start = hn_input(p->root, 0);
    for (; appends(start->producer) && start->use_count == 1; added++)
        start = hn_input(start->producer, 0);
    if (!hn_made_by(start, HN_OP_SequenceEmpty) && !hn_made_by(start, HN_OP_SequenceConstruct))
        return NULL;
    size_t given = (size_t)start->producer->input_count;
    if (given > MOST_ITEMS + added)
        return NULL;
    hn_value **items = HN_ARRAY(hn_scratch(p), hn_value *, given + added);
    for (size_t i = 0; i < given; i++)
        items[i] = hn_input(start->producer, (int)i);
    const hn_node *node = p->root;
    for (size_t i = added; i-- > 0; node = hn_input(node, 0)->producer)
        items[given + i] = hn_input(node, 1);
    return construct(p, items, given + added);
}

static hn_value *edit_list(hn_patch *p)
{
    const hn_node *list = hn_bound_node(p, "list");
    hn_value *item = hn_bound(p, "item");
    const hn_tensor *position = hn_constant(hn_bound(p, "position"));
    int count = list->input_count;
    if (count > MOST_ITEMS)
        return NULL;
    int at = position ? position_of(hn_bound(p, "position"), count) : count - 1;
    if (item && position && position->count == 1 && hn_tensor_int(position, 0) == count)
        at = count;
    hn_values items = {0};
    for (int i = 0; i <= count; i++) {
        if (i == at && item)
            HN_PUSH(hn_scratch(p), items, item);
        if (i < count && (i != at || item))
            HN_PUSH(hn_scratch(p), items, hn_input(list, i));
    }
    return at >= 0 && items.count > 0 ? construct(p, items.items, items.count) : NULL;
}

static bool readers_see_through(const hn_value *sequence)
{
    HN_EACH_USE (use, sequence) {
        hn_op op = use->node ? use->node->op : HN_OP_UNKNOWN;
        if (op != HN_OP_SequenceLength && op != HN_OP_ConcatFromSequence &&
            !(op == HN_OP_SequenceAt && hn_constant(hn_input(use->node, 1))))
            return false;
    }
    return true;
}

/* The sizes of parts that are equal but for the last. Empty if there are none to be had. */
static hn_ints cut_evenly(hn_patch *p, hn_dim length, int64_t size)
{
    if (!hn_dim_is_const(length) || length.constant < 1 || size < 1 ||
        (length.constant - 1) / size >= MOST_ITEMS)
        return (hn_ints){0};
    int count = (int)((length.constant - 1) / size + 1);
    int64_t *sizes = HN_ARRAY(hn_scratch(p), int64_t, count);
    for (int i = 0; i < count; i++)
        sizes[i] = i < count - 1 ? size : length.constant - i * size;
    return (hn_ints){sizes, count};
}

static hn_value *split_to_list(hn_patch *p)
{
    hn_value *x = hn_bound(p, "x");
    int axis = hn_axis_of(p->root);
    hn_ints sizes;
    if (!readers_see_through(p->result) || !hn_node_ints(p->root, "split", &sizes))
        return NULL;
    if (hn_rank(hn_bound(p, "sizes")) != 1)
        sizes = cut_evenly(p, hn_dim_at(x, axis), sizes.count ? sizes.items[0] : 1);
    if (sizes.count < 2)
        return sizes.count ? construct(p, &x, 1) : NULL;
    const hn_node *split = hn_new_split(p, x, axis, sizes.items, sizes.count);
    return split ? construct(p, split->outputs, (size_t)sizes.count) : NULL;
}

static hn_value *join_items(hn_patch *p)
{
    const hn_node *list = hn_bound_node(p, "list");
    int64_t axis = hn_attr_int(p->root, "axis");
    hn_value **parts = HN_ARRAY(hn_scratch(p), hn_value *, list->input_count);
    for (int i = 0; i < list->input_count; i++) {
        parts[i] = hn_input(list, i);
        if (hn_attr_int(p->root, "new_axis"))
            parts[i] = hn_new_with_list(p, HN_OP_Unsqueeze, parts[i], "axes", &axis, 1);
    }
    return list->input_count == 1 ? parts[0]
                                  : hn_new_concat(p, parts, (size_t)list->input_count, axis);
}

#define SEES_THROUGH .capability = HN_CAP_SEQUENCE_ELIMINATION, .flags = HN_SHARES | HN_KEEPS_SHAPE

const hn_rule hn_sequence_rules[] = {
    {.name = "sequence-appends",
     .capability = HN_CAP_SEQUENCE_ELIMINATION,
     .flags = HN_KEEPS_SHAPE,
     .from = "SequenceInsert(_, _)",
     .build = list_appended},
    {.name = "sequence-edit",
     SEES_THROUGH,
     .from = "(SequenceInsert(list: SequenceConstruct(...), item, #position) | "
             "SequenceErase(list: SequenceConstruct(...), #position?))",
     .build = edit_list},
    {.name = "split-to-sequence",
     .capability = HN_CAP_SEQUENCE_ELIMINATION,
     .flags = HN_KEEPS_SHAPE,
     .from = "SplitToSequence(x, #sizes?)",
     .when = "known(axis(root)) && "
             "(rank(sizes) == 1 || root.keepdims != 0 && (!given(sizes) || rank(sizes) == 0))",
     .build = split_to_list},
    {.name = "item-of-unbound",
     SEES_THROUGH,
     .from = "SequenceAt(SplitToSequence<keepdims = 0, axis = axis>(x), position)",
     .when = "rank(position) == 0",
     .to = "Gather<axis = axis>(x, position)"},
    {.name = "sequence-item",
     SEES_THROUGH,
     .from = "SequenceAt(list: SequenceConstruct(...), #position)",
     .when = "product(shape(position)) == 1 && given(input(list, number(position)))",
     .to = "input(list, number(position))"},
    {.name = "sequence-length",
     .capability = HN_CAP_SEQUENCE_ELIMINATION,
     .flags = HN_SHARES,
     .from = "SequenceLength(list: SequenceConstruct|SequenceEmpty(...))",
     .to = "inputs(list)"},
    {.name = "sequence-concat",
     SEES_THROUGH,
     .from = "ConcatFromSequence(list: SequenceConstruct(...))",
     .build = join_items},
    {0},
};
