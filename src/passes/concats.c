/* Concat, and what picks from one. A Concat may have very many inputs and readers, so each rule
 * does all its work in one pass over them. */
#include "ir/order.h"
#include "passes/axes.h"
#include "tensor/layout.h"

static int concat_axis(const hn_node *concat)
{
    return hn_axis_within(hn_attr_int(concat, "axis"), hn_rank(concat->outputs[0]));
}

static bool joins_along(const hn_node *node, const hn_node *concat)
{
    return node && node->op == HN_OP_Concat && node->graph == concat->graph && node->outputs[0] &&
           (hn_attr_int(node, "axis") == hn_attr_int(concat, "axis") ||
            (concat_axis(node) >= 0 && concat_axis(node) == concat_axis(concat)));
}

bool hn_awaits_outer_concat(const hn_node *node)
{
    const int64_t cheap_to_copy = 1024;
    const hn_node *outer = node->op == HN_OP_Concat ? hn_sole_reader(node->outputs[0]) : NULL;
    return outer && outer->op == HN_OP_Concat && outer->graph == node->graph &&
           hn_attr_int(outer, "axis") == hn_attr_int(node, "axis") &&
           hn_shape_count(node->outputs[0]->type->shape) > cheap_to_copy;
}

static hn_value *join(hn_patch *p, hn_values parts)
{
    int64_t axis = hn_attr_int(p->root, "axis");
    return parts.count == 1 ? parts.items[0] : hn_new_concat(p, parts.items, parts.count, axis);
}

/* Only the outermost of a nest does the work, for all of it. */
static hn_value *flatten_nest(hn_patch *p)
{
    bool nested = false;
    for (int i = 0; i < p->root->input_count; i++)
        nested |= joins_along(hn_input(p->root, i)->producer, p->root);
    if (!nested || joins_along(hn_sole_reader(p->result), p->root))
        return NULL;
    hn_values pending = {0}, parts = {0};
    size_t opened = 0;
    HN_PUSH(hn_scratch(p), pending, p->result);
    while (pending.count > 0) {
        hn_value *value = pending.items[--pending.count];
        if (value != p->result &&
            !(value->use_count == 1 && joins_along(value->producer, p->root))) {
            HN_PUSH(hn_scratch(p), parts, value);
            continue;
        }
        opened++;
        for (int i = value->producer->input_count; i-- > 0;)
            HN_PUSH(hn_scratch(p), pending, hn_input(value->producer, i));
    }
    return opened > 1 ? join(p, parts) : NULL;
}

/* Looks at the root's inputs from `at` on. Returns how many of them *whole can stand for, which
 * stays NULL if they can be left out; 0 if there is nothing to gain. */
typedef int (*run_finder)(hn_patch *p, int axis, int at, hn_value **whole);

static hn_value *shorten_runs(hn_patch *p, run_finder find)
{
    const hn_node *concat = p->root;
    int axis = concat_axis(concat), copied = 0;
    hn_values parts = {0};
    for (int at = 0; axis >= 0 && at < concat->input_count;) {
        hn_value *whole = NULL;
        int length =
            hn_rank(hn_input(concat, at)) == hn_rank(p->result) ? find(p, axis, at, &whole) : 0;
        while (length > 0 && copied < at)
            HN_PUSH(hn_scratch(p), parts, hn_input(concat, copied++));
        if (whole)
            HN_PUSH(hn_scratch(p), parts, whole);
        copied += length;
        at += length ? length : 1;
    }
    if (copied == 0)
        return NULL;
    while (copied < concat->input_count)
        HN_PUSH(hn_scratch(p), parts, hn_input(concat, copied++));
    return parts.count ? join(p, parts) : hn_input(concat, 0);
}

static int find_empty(hn_patch *p, int axis, int at, hn_value **whole)
{
    (void)whole;
    return hn_dim_is(hn_dim_at(hn_input(p->root, at), axis), 0);
}

/* Joining a large constant that others read would store it twice. */
static bool is_joinable(const hn_value *value)
{
    const size_t negligible = 64;
    const hn_tensor *tensor = hn_constant(value);
    return tensor && hn_dtype_is_plain(tensor->dtype) &&
           (value->use_count == 1 || tensor->size <= negligible);
}

static int find_constants(hn_patch *p, int axis, int at, hn_value **whole)
{
    int count = 0;
    while (is_joinable(hn_input(p->root, at + count)))
        count++;
    if (count < 2)
        return 0;
    const hn_tensor **tensors = HN_ARRAY(hn_scratch(p), const hn_tensor *, count);
    for (int i = 0; i < count; i++)
        tensors[i] = hn_constant(hn_input(p->root, at + i));
    *whole = hn_new_constant(p, hn_tensor_concat(p->model->arena, tensors, count, axis));
    return count;
}

static int find_split(hn_patch *p, int axis, int at, hn_value **whole)
{
    const hn_node *split = hn_made_by(hn_input(p->root, at), HN_OP_Split);
    if (!split || hn_axis_of(split) != axis)
        return 0;
    for (int i = 0; i < split->output_count; i++)
        if (!split->outputs[i] || hn_input(p->root, at + i) != split->outputs[i])
            return 0;
    *whole = hn_input(split, 0);
    return split->output_count;
}

static bool input_range(hn_patch *p, int axis, int at, hn_cut *range)
{
    const hn_value *input = hn_input(p->root, at);
    return input && hn_cut_of(p, input->producer, range) && range->axis == axis &&
           !range->drops_axis;
}

static bool is_cut_anew(const hn_cut *range, const hn_value *part)
{
    return hn_dim_is_const(range->start) && hn_dim_is_const(range->end) && part->use_count == 1;
}

/* Neighbouring ranges are their source if they cover it, or one Slice if all of them then go. */
static int find_ranges(hn_patch *p, int axis, int at, hn_value **whole)
{
    hn_cut first, next;
    if (!input_range(p, axis, at, &first))
        return 0;
    bool from_front = hn_dim_is(first.start, 0), anew = is_cut_anew(&first, hn_input(p->root, at));
    hn_dim end = first.end, size = hn_dim_at(first.source, axis);
    int count = 1;
    for (; (anew || from_front) && input_range(p, axis, at + count, &next) &&
           next.source == first.source && hn_dim_same(next.start, end);
         count++) {
        anew = anew && is_cut_anew(&next, hn_input(p->root, at + count));
        end = next.end;
    }
    if (from_front && hn_dim_same(end, size)) {
        *whole = first.source;
    } else if (anew && count > 1 && !hn_made_by(first.source, HN_OP_DequantizeLinear)) {
        hn_bounds *bounds = hn_whole_bounds(p, first.source);
        bounds[axis] = (hn_bounds){first.start.constant, end.constant, 1};
        *whole = hn_new_slice(p, first.source, bounds);
    }
    return *whole ? count : 0;
}

static hn_value *drop_empty_inputs(hn_patch *p)
{
    return shorten_runs(p, find_empty);
}

static hn_value *join_constants(hn_patch *p)
{
    return hn_awaits_outer_concat(p->root) ? NULL : shorten_runs(p, find_constants);
}

static hn_value *undo_split(hn_patch *p)
{
    return shorten_runs(p, find_split);
}

static hn_value *join_ranges(hn_patch *p)
{
    return shorten_runs(p, find_ranges);
}

/* Picking from a Concat */

/* The memo's place for the index of the input that covers this range. An empty one marks the node
 * as listed. */
static void **slot_for(hn_patch *p, const hn_node *concat, hn_dim start, hn_dim end)
{
    const hn_dim key[] = {hn_dim_const((int64_t)concat->outputs[0]->id), start, end};
    return hn_map_slot(hn_memo(p), HN_KEY(key));
}

static hn_value *input_covering(hn_patch *p, hn_node *concat, hn_dim start, hn_dim end)
{
    hn_dim offset = hn_dim_const(0), nowhere = hn_dim_const(-1);
    if (!*slot_for(p, concat, nowhere, nowhere)) {
        *slot_for(p, concat, nowhere, nowhere) = concat;
        for (int i = 0; i < concat->input_count; i++) {
            const hn_value *input = hn_input(concat, i);
            if (hn_rank(input) != hn_rank(concat->outputs[0]))
                break;
            hn_dim next = hn_dim_add(p->dims, offset, hn_dim_at(input, concat_axis(concat)));
            *slot_for(p, concat, offset, next) = &concat->inputs[i];
            offset = next;
        }
    }
    const hn_use *use = *slot_for(p, concat, start, end);
    return use ? use->value : NULL;
}

static hn_value *pick_input(hn_patch *p)
{
    hn_node *concat = hn_bound_node(p, "joined");
    hn_cut range;
    if (!hn_cut_of(p, p->root, &range) || range.axis != concat_axis(concat))
        return NULL;
    return hn_shaped_like(p, input_covering(p, concat, range.start, range.end), p->result);
}

static hn_value *undo_concat(hn_patch *p)
{
    const hn_node *split = p->root, *concat = hn_bound_node(p, "joined");
    if (concat->input_count != split->output_count || concat_axis(concat) < 0 ||
        concat_axis(concat) != hn_axis_of(split))
        return NULL;
    for (int i = 0; i < split->output_count; i++) {
        if (!split->outputs[i])
            return NULL;
        hn_replace(p, split->outputs[i], hn_input(concat, i));
    }
    return p->result; /* if the engine finds every shape the same */
}

#define CONCAT_ELIMINATION .capability = HN_CAP_CONCAT_SLICE_ELIMINATION, .flags = HN_KEEPS_SHAPE

const hn_rule hn_concat_rules[] = {
    {.name = "idle-concat", CONCAT_ELIMINATION, .from = "Concat(x)", .to = "x"},
    {.name = "concat-of-empty",
     CONCAT_ELIMINATION,
     .from = "Concat(...)",
     .build = drop_empty_inputs},
    {.name = "concat-of-split", CONCAT_ELIMINATION, .from = "Concat(...)", .build = undo_split},
    {.name = "concat-of-ranges", CONCAT_ELIMINATION, .from = "Concat(...)", .build = join_ranges},
    {.name = "concat-of-constants",
     CONCAT_ELIMINATION,
     .from = "Concat(...)",
     .build = join_constants},
    {.name = "concat-nest",
     .capability = HN_CAP_CONCAT_SLICE_ELIMINATION,
     .phase = HN_PHASE_COMBINE,
     .flags = HN_KEEPS_SHAPE,
     .from = "Concat(...)",
     .build = flatten_nest},
    {.name = "range-of-concat",
     .capability = HN_CAP_CONCAT_SLICE_ELIMINATION,
     .flags = HN_SHARES,
     .from = "Slice|Gather(joined: Concat(...), ...)",
     .build = pick_input},
    {.name = "split-of-concat",
     .capability = HN_CAP_CONCAT_SLICE_ELIMINATION,
     .flags = HN_SHARES,
     .from = "Split(joined: Concat(...), ...)",
     .build = undo_concat},
    {0},
};
