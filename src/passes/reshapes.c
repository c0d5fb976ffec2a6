/* Reshape, Flatten, Squeeze and Unsqueeze. */
#include "passes/region.h"

/* A Gather gives its result whatever shape the indices have. */
static hn_value *gather_in_shape(hn_patch *p, hn_value *x, int axis, hn_value *indices)
{
    int rank = hn_rank(p->result) - hn_rank(x) + 1;
    if (axis < 0 || rank < 0 || hn_rank(p->result) < 0 ||
        !hn_shape_same(hn_axes_between(x, 0, axis), hn_axes_between(p->result, 0, axis)) ||
        !hn_shape_same(hn_axes_between(x, axis + 1, hn_rank(x)),
                       hn_axes_between(p->result, axis + rank, hn_rank(p->result))))
        return NULL;
    const int64_t *dims = hn_fixed_dims(p, hn_axes_between(p->result, axis, axis + rank));
    if (!dims)
        return NULL;
    hn_let(p, "shaped", hn_new_reshaped(p, indices, rank, dims));
    hn_let_number(p, "axis", axis);
    return hn_emit(p, "Gather<axis = axis>(x, shaped)");
}

static hn_value *reshape_indices(hn_patch *p)
{
    return gather_in_shape(p, hn_bound(p, "x"), hn_axis_of(hn_bound_node(p, "gather")),
                           hn_bound(p, "indices"));
}

static hn_value *gather_one_entry(hn_patch *p)
{
    hn_cut range;
    if (!hn_cut_of(p, hn_bound_node(p, "slice"), &range) || !hn_dim_is_const(range.start) ||
        !hn_dim_is(range.end, range.start.constant + 1))
        return NULL;
    return gather_in_shape(p, range.source, range.axis, hn_new_ints(p, &range.start.constant, 1));
}

/* Reshapes around nodes that do not mind the shape */

static bool is_reshaping(const hn_node *node)
{
    return node && hn_op_has(node->op, HN_TRAIT_RESHAPE);
}

static bool is_row(const hn_value *value)
{
    return hn_rank(value) >= 0 && hn_leads_with_ones(value, 1);
}

static bool is_plain_gemm(const hn_node *node)
{
    const hn_value *bias = hn_input(node, 2);
    return node->op == HN_OP_Gemm && node->schema->since >= 7 && !hn_attr_int(node, "transA") &&
           !hn_attr_int(node, "transB") && hn_attr_float(node, "alpha") == 1 &&
           (!bias || (hn_attr_float(node, "beta") == 1 && hn_rank(bias) <= 1 && is_row(bias)));
}

static bool multiplies_rows(const hn_node *node)
{
    return (node->op == HN_OP_MatMul || is_plain_gemm(node)) && hn_rank(hn_input(node, 1)) == 2;
}

static int shapeless_carriers(hn_patch *p, const hn_node *node)
{
    (void)p;
    return multiplies_rows(node) ? 1 : hn_elementwise_carriers(node);
}

static bool same_rows(const hn_value *a, const hn_value *b)
{
    return hn_rank(a) > 0 && hn_rank(b) > 0 &&
           hn_shape_same(hn_axes_between(a, 0, hn_rank(a) - 1),
                         hn_axes_between(b, 0, hn_rank(b) - 1));
}

static bool keeps_rows_whole(const hn_value *reshaped)
{
    const hn_value *x = hn_input(reshaped->producer, 0);
    return hn_rank(x) > 0 && hn_rank(reshaped) > 0 &&
           hn_dim_same(hn_dim_at(x, -1), hn_dim_at(reshaped, -1));
}

/* What stands for a leaf once the region works on the input of `first`, or NULL. While rows stay
 * whole, a single row broadcasts alike in either shape; otherwise only a single element does. */
static hn_value *unreshaped(hn_patch *p, hn_value *leaf, const hn_value *first)
{
    const hn_value *frame = hn_input(first->producer, 0);
    bool by_rows = keeps_rows_whole(first);
    if (is_reshaping(leaf->producer)) {
        hn_value *x = hn_input(leaf->producer, 0);
        if (by_rows ? keeps_rows_whole(leaf) && same_rows(leaf, first) && same_rows(x, frame)
                    : hn_shape_same(hn_shape_of(leaf), hn_shape_of(first)) &&
                          hn_shape_same(hn_shape_of(x), hn_shape_of(frame)))
            return x;
    }
    if (hn_shape_count(hn_shape_of(leaf)) != 1 && !(by_rows && is_row(leaf)))
        return NULL;
    if (hn_rank(leaf) <= hn_rank(frame))
        return leaf;
    const hn_tensor *row = hn_constant(leaf);
    return row ? hn_new_reshaped(p, leaf, row->count != 1, &(int64_t){(int64_t)row->count}) : NULL;
}

static bool copy_unreshaped(hn_region *region, hn_node *node)
{
    hn_patch *p = region->patch;
    if (node->op != HN_OP_Gemm)
        return hn_region_finish_copy(region, node, hn_region_begin_copy(region, node));
    hn_absorb(p, node);
    hn_let(p, "rows", *hn_region_counterpart(region, hn_input(node, 0)));
    hn_let(p, "weight", hn_input(node, 1));
    hn_let(p, "bias", hn_input(node, 2));
    hn_value *product =
        hn_emit(p, hn_input(node, 2) ? "MatMul(rows, weight) + bias" : "MatMul(rows, weight)");
    *hn_region_counterpart(region, node->outputs[0]) = product;
    return product != NULL;
}

/* The leaf whose input gives the region its new shape. */
static const hn_value *first_reshaped(const hn_region *region)
{
    const hn_value *first = NULL;
    for (size_t i = 0; i < region->leaves.count; i++) {
        const hn_value *leaf = region->leaves.items[i];
        if (is_reshaping(leaf->producer) && (!first || (is_row(first) && !is_row(leaf))))
            first = leaf;
    }
    return first;
}

static hn_value *cancel_reshapes(hn_patch *p)
{
    hn_value *last = hn_input(p->root, 0);
    hn_region region = {p, .is_source = is_reshaping, .carriers = shapeless_carriers};
    if (last->elements || !hn_region_gather(&region, last))
        return NULL;
    const hn_value *first = first_reshaped(&region);
    int saved = 0;
    for (size_t i = 0; i < region.leaves.count; i++) {
        hn_value *leaf = region.leaves.items[i], *value = unreshaped(p, leaf, first);
        if (!value)
            return NULL;
        *hn_region_counterpart(&region, leaf) = value;
        saved += value != leaf && leaf->producer && hn_region_owns(&region, leaf);
    }
    for (size_t i = 0; i < region.nodes.count; i++) {
        hn_node *node = region.nodes.items[i];
        if ((multiplies_rows(node) && !keeps_rows_whole(first)) || !copy_unreshaped(&region, node))
            return NULL;
        saved -= node->op == HN_OP_Gemm && hn_input(node, 2);
    }
    hn_value *value = *hn_region_counterpart(&region, last);
    hn_value *shaped = hn_shaped_as_result(p, value);
    return saved + (shaped == value) > 0 ? shaped : NULL;
}

const hn_rule hn_reshape_rules[] = {
    /* These two apply where the engine can prove that the shape stays. */
    {.name = "idle-reshape",
     .capability = HN_CAP_RESHAPE_MERGEDRESHAPE,
     .from = "Reshape|Flatten(x, ...)",
     .to = "x"},
    {.name = "idle-squeeze",
     .capability = HN_CAP_UNSQUEEZE_ELIMINATION,
     .from = "Squeeze|Unsqueeze(x, ...)",
     .to = "x"},
    {.name = "reshape-chain",
     .capability = HN_CAP_RESHAPE_MERGEDRESHAPE,
     .flags = HN_SHARES | HN_KEEPS_SHAPE,
     .from = "Reshape|Flatten(Reshaping(x, ...), ...)",
     .build = hn_merge_into_reshape},
    {.name = "squeeze-chain",
     .capability = HN_CAP_UNSQUEEZE_ELIMINATION,
     .flags = HN_SHARES | HN_KEEPS_SHAPE,
     .from = "Squeeze|Unsqueeze(Reshaping(x, ...), ...)",
     .build = hn_merge_into_reshape},
    /* Axes that one node adds and the other drops, which needs no rank. */
    {.name = "squeeze-pair",
     .capability = HN_CAP_UNSQUEEZE_ELIMINATION,
     .flags = HN_SHARES | HN_KEEPS_SHAPE,
     .from = "Squeeze(inner: Unsqueeze(x, ...), ...) | Unsqueeze(inner: Squeeze(x, ...), ...)",
     .when = "count(root.axes) > 0 && inner.axes == root.axes",
     .to = "x"},
    /* The engine proves that `keepdims` alone gives the reshaped result. */
    {.name = "reshape-of-reduce",
     .capability = HN_CAP_UNSQUEEZE_ELIMINATION,
     .from = "Reshaping(reduce: Reduce|ArgMax|ArgMin(...), ...)",
     .to = "Any<like reduce, keepdims = (if reduce.keepdims == 0 then 1 else 0)>(...)"},
    {.name = "reshape-of-gather",
     .capability = HN_CAP_UNSQUEEZE_ELIMINATION,
     .from = "Reshaping(gather: Gather(x, #indices), ...)",
     .build = reshape_indices},
    {.name = "reshape-of-slice",
     .capability = HN_CAP_UNSQUEEZE_ELIMINATION,
     .phase = HN_PHASE_COMBINE,
     .from = "Reshaping(slice: Slice(x, ...), ...)",
     .build = gather_one_entry},
    {.name = "reshape-pair",
     .capability = HN_CAP_RESHAPE_MERGEDRESHAPE,
     .phase = HN_PHASE_COMBINE,
     .flags = HN_KEEPS_SHAPE,
     .from = "Reshaping(...)",
     .build = cancel_reshapes},
    {0},
};
