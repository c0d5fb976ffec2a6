/* Transposes that do nothing, or that merge with the node next to them. */
#include "passes/axes.h"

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
     .capability = HN_CAP_TRANSPOSE_OPTIMIZER,
     .phase = HN_PHASE_COMBINE,
     .from = "Transpose(x)",
     .when = "moves_only_ones(root)",
     .to = "x"},
    {.name = "transpose-as-reshape",
     .capability = HN_CAP_TRANSPOSE_OPTIMIZER,
     .phase = HN_PHASE_COMBINE,
     .flags = HN_SHARES | HN_KEEPS_SHAPE,
     .from = "(transpose: Transpose(Reshaping(x, ...)) | Reshaping(transpose: Transpose(x), ...))",
     .when = "moves_only_ones(transpose)",
     .build = hn_merge_into_reshape},
    {.name = "reduce-of-transpose",
     .capability = HN_CAP_TRANSPOSE_OPTIMIZER,
     .phase = HN_PHASE_COMBINE,
     .from = "Reduce<keepdims = 0>(transpose: Transpose(x), ...)",
     .build = reduce_first},
    {0},
};
