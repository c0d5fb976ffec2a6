/* Slice, Gather and Split. */
#include <stdlib.h>

#include "passes/axes.h"

static hn_value *skip_whole_gather(hn_patch *p)
{
    hn_cut range;
    if (!hn_cut_of(p, p->root, &range) || !hn_dim_is(range.start, 0) ||
        !hn_dim_same(range.end, hn_dim_at(range.source, range.axis)))
        return NULL;
    return hn_shaped_like(p, range.source, p->result);
}

/* NULL unless the bounds are constants on which the standard and the runtimes agree. */
static hn_bounds *read_bounds(hn_patch *p, const hn_node *slice)
{
    const hn_value *x = hn_input(slice, 0);
    hn_ints starts, ends, axes, steps;
    if (hn_rank(x) < 1 || !hn_node_ints(slice, "starts", &starts) ||
        !hn_node_ints(slice, "ends", &ends) || !hn_node_ints(slice, "axes", &axes) ||
        !hn_node_ints(slice, "steps", &steps) || ends.count != starts.count ||
        (axes.count && axes.count != starts.count) || (steps.count && steps.count != starts.count))
        return NULL;
    hn_bounds *bounds = hn_whole_bounds(p, x);
    bool *seen = HN_ARRAY(hn_scratch(p), bool, hn_rank(x));
    for (int i = 0; i < starts.count; i++) {
        int axis = hn_axis_within(axes.count ? axes.items[i] : i, hn_rank(x));
        hn_bounds b = {starts.items[i], ends.items[i], steps.count ? steps.items[i] : 1};
        if (axis < 0 || seen[axis] || b.step == 0 || b.step > HN_LARGEST_SIZE ||
            b.step < -HN_LARGEST_SIZE || (b.step < 0 && b.end >= HN_LARGEST_SIZE))
            return NULL;
        seen[axis] = true;
        bounds[axis] = b;
    }
    return bounds;
}

static int64_t first_index(hn_bounds b, int64_t size)
{
    int64_t index = b.start < 0 ? b.start + size : b.start;
    return index < 0 ? 0 : index >= size ? size - 1 : index;
}

static hn_bounds compose_on_fixed_axis(hn_bounds inner, hn_bounds outer, const int64_t sizes[3])
{
    if (sizes[2] == 0)
        return (hn_bounds){0, 0, 1};
    int64_t start = first_index(inner, sizes[0]) + first_index(outer, sizes[1]) * inner.step;
    int64_t step = sizes[2] > 1 ? inner.step * outer.step : 1;
    int64_t end = start + (sizes[2] - 1) * step + (step > 0 ? 1 : -1);
    return (hn_bounds){start, end < 0 ? INT64_MIN : end, step};
}

/* Whatever the size, forward Slices add up if their starts count from the front. */
static bool compose_on_any_axis(hn_bounds inner, hn_bounds outer, hn_bounds *both)
{
    const int64_t far = HN_LARGEST_SIZE;
    if (inner.step < 0 || outer.step < 0 || inner.start < 0 || outer.start < 0 ||
        inner.start >= far || outer.start >= far || inner.end <= -far || outer.end <= -far)
        return false;
    *both = (hn_bounds){inner.start + outer.start * inner.step, inner.end, inner.step * outer.step};
    if (outer.end >= far)
        return true;
    if (outer.end >= 0) {
        int64_t end = inner.start + outer.end * inner.step;
        both->end = end < inner.end ? end : inner.end;
        return inner.end >= 0;
    }
    both->end = outer.end + (inner.end < 0 ? inner.end : 0);
    return inner.step == 1 && (inner.end < 0 || inner.end >= far);
}

static hn_value *compose_slices(hn_patch *p)
{
    hn_value *x = hn_bound(p, "x"), *middle = hn_bound(p, "inner");
    hn_bounds *inner = read_bounds(p, middle->producer), *outer = read_bounds(p, p->root);
    if (!inner || !outer || hn_rank(p->result) != hn_rank(x))
        return NULL;
    for (int i = 0; i < hn_rank(x); i++) {
        const int64_t sizes[] = {hn_dim_at(x, i).constant, hn_dim_at(middle, i).constant,
                                 hn_dim_at(p->result, i).constant};
        if (hn_is_whole(inner[i]) || hn_is_whole(outer[i]))
            outer[i] = hn_is_whole(outer[i]) ? inner[i] : outer[i];
        else if (hn_dim_is_const(hn_dim_at(x, i)) && hn_dim_is_const(hn_dim_at(p->result, i)))
            outer[i] = compose_on_fixed_axis(inner[i], outer[i], sizes);
        else if (!compose_on_any_axis(inner[i], outer[i], &outer[i]))
            return NULL;
    }
    return hn_new_slice(p, x, outer);
}

/* Picking from a list of picks is picking from the list of indices. */
static hn_value *compose_gathers(hn_patch *p)
{
    hn_let(p, "indices", hn_emit(p, "Gather(first, second)"));
    const hn_tensor *indices = hn_constant(hn_bound(p, "indices"));
    if (!indices || !hn_grow(p, hn_sole_reader(hn_bound(p, "second")) ? 0 : (int64_t)indices->size))
        return NULL;
    return hn_emit(p, "Gather<axis = axis(root)>(x, indices)");
}

/* Pieces that tile an axis */

typedef struct {
    hn_node *node;
    int64_t start, end;
    bool drops_axis;
} piece;

typedef HN_VEC(piece) piece_list;

static int by_start(const void *left, const void *right)
{
    const piece *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->node->outputs[0]->id < b->node->outputs[0]->id ? -1 : a->node != b->node;
}

/* The readers that follow each other from the front of the axis to its end, or none. */
static piece_list find_tiling(hn_patch *p, const hn_value *x, int axis)
{
    piece_list pieces = {0};
    HN_EACH_USE (use, x) {
        hn_cut range;
        if (hn_cut_of(p, use->node, &range) && use == use->node->inputs && range.axis == axis &&
            use->node->graph == p->root->graph && hn_dim_is_const(range.start) &&
            hn_dim_is_const(range.end) && range.start.constant < range.end.constant)
            HN_PUSH(hn_scratch(p), pieces,
                    (piece){use->node, range.start.constant, range.end.constant, range.drops_axis});
    }
    if (pieces.count < 2)
        return (piece_list){0};
    qsort(pieces.items, pieces.count, sizeof(piece), by_start);
    int64_t end = 0;
    for (size_t i = 0; i < pieces.count; end = pieces.items[i++].end)
        if (pieces.items[i].start != end)
            return (piece_list){0};
    return hn_dim_is(hn_dim_at(x, axis), end) ? pieces : (piece_list){0};
}

/* Returns how many nodes that adds: a dropped axis takes a Squeeze, unless a reshape follows. */
static int replace_piece(hn_patch *p, piece old, hn_value *part, int64_t axis)
{
    hn_value *value = old.node->outputs[0];
    hn_replace(p, value,
               old.drops_axis ? hn_new_with_list(p, HN_OP_Squeeze, part, "axes", &axis, 1) : part);
    const hn_node *reader = hn_sole_reader(value);
    bool merges = reader && hn_op_has(reader->op, HN_TRAIT_RESHAPE) && reader->outputs[0] &&
                  hn_shaped_like(p, part, reader->outputs[0]);
    return old.drops_axis && !merges;
}

/* Only the first piece of an axis looks for the others, which keeps a sweep linear. */
static hn_value *split_once(hn_patch *p)
{
    hn_cut range;
    if (!hn_cut_of(p, p->root, &range) || range.source->use_count < 2 || range.source->elements ||
        hn_constant(range.source) || hn_made_by(range.source, HN_OP_DequantizeLinear))
        return NULL;
    const size_t key[] = {range.source->id, (size_t)range.axis};
    void **tried = hn_map_slot(hn_memo(p), HN_KEY(key));
    if (*tried)
        return NULL;
    *tried = p->root;

    piece_list pieces = find_tiling(p, range.source, range.axis);
    int64_t *sizes = HN_ARRAY(hn_scratch(p), int64_t, pieces.count);
    bool has_root = false;
    for (size_t i = 0; i < pieces.count; i++) {
        sizes[i] = pieces.items[i].end - pieces.items[i].start;
        has_root |= pieces.items[i].node == p->root;
    }
    const hn_node *split =
        has_root ? hn_new_split(p, range.source, range.axis, sizes, (int)pieces.count) : NULL;
    size_t nodes = 1;
    for (size_t i = 0; split && i < pieces.count; i++)
        nodes += (size_t)replace_piece(p, pieces.items[i], split->outputs[i], range.axis);
    return split && nodes <= pieces.count ? p->result : NULL;
}

static hn_value *slice_each_part(hn_patch *p)
{
    hn_value *x = hn_bound(p, "x");
    int axis = hn_axis_of(p->root);
    if (axis < 0)
        return hn_refuse(p, "the rank of its input is not known");
    hn_bounds *bounds = hn_whole_bounds(p, x);
    bounds[axis].end = 0;
    for (int i = 0; i < p->root->output_count; i++) {
        hn_value *part = p->root->outputs[i];
        if (!part || hn_rank(part) != hn_rank(x) || !hn_dim_is_const(hn_dim_at(part, axis)))
            return hn_refuse(p, "the sizes of its parts are not known");
        bounds[axis].start = bounds[axis].end;
        bounds[axis].end += hn_dim_at(part, axis).constant;
        hn_replace(p, part, hn_new_slice(p, x, bounds));
    }
    return p->result;
}

const hn_rule hn_slice_rules[] = {
    /* Going forward, a Slice that keeps the shape keeps everything. The engine compares them. */
    {.name = "idle-slice",
     .capability = HN_CAP_SLICE_ELIMINATION,
     .from = "Slice(x, ...)",
     .when = "count(root.steps) == 0 || min(root.steps) >= 0",
     .to = "x"},
    {.name = "idle-gather",
     .capability = HN_CAP_SLICE_ELIMINATION,
     .from = "Gather(x, #indices)",
     .build = skip_whole_gather},
    {.name = "idle-split",
     .capability = HN_CAP_SLICE_ELIMINATION,
     .flags = HN_KEEPS_SHAPE,
     .from = "Split(x, ...)",
     .when = "outputs(root) == 1",
     .to = "x"},
    {.name = "slice-chain",
     .capability = HN_CAP_SLICE_ELIMINATION,
     .flags = HN_KEEPS_SHAPE,
     .from = "Slice(inner: Slice(x, ...), ...)",
     .build = compose_slices},
    {.name = "gather-chain",
     .capability = HN_CAP_SLICE_ELIMINATION,
     .from = "Gather(inner: Gather(x, #first), #second)",
     .when = "axis(inner) == axis(root) && rank(first) == 1",
     .build = compose_gathers},
    {.name = "pieces-to-split",
     .capability = HN_CAP_GATHER_SLICE_TO_SPLIT_FUSION,
     .phase = HN_PHASE_COMBINE,
     .from = "Slice|Gather(...)",
     .build = split_once},
    {.name = "split-to-slices",
     .capability = HN_CAP_STATIC_SPLIT_TO_SLICE,
     .phase = HN_PHASE_LOWER,
     .from = "Split(x, ...)",
     .build = slice_each_part},
    {0},
};
