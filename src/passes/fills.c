/* Operators that repeat a tensor or write around or over it: Expand, Tile, Pad and ScatterND. */
#include "base/checked.h"
#include "passes/axes.h"

/* A constant target can leave to `x` whichever symbolic sizes that has already. NULL, without
 * declining, if the result has others. */
static hn_value *expand_by_constant(hn_patch *p)
{
    int rank = hn_rank(p->result);
    if (rank < 0)
        return NULL;
    const hn_value *x = hn_bound(p, "x");
    int64_t *target = HN_ARRAY(hn_scratch(p), int64_t, rank);
    for (int i = 0; i < rank; i++) {
        hn_dim dim = hn_dim_at(p->result, i);
        if (!hn_dim_is_const(dim) &&
            !(rank - i <= hn_rank(x) && hn_dim_same(hn_dim_at(x, i - rank), dim)))
            return NULL;
        target[i] = hn_dim_is_const(dim) ? dim.constant : 1;
    }
    hn_let_ints(p, "fixed", target, rank);
    return hn_emit(p, "Expand(x, fixed)");
}

static hn_value *expand_once(hn_patch *p)
{
    hn_value *expanded = expand_by_constant(p);
    return expanded ? expanded : hn_emit(p, "Expand(x, target)");
}

/* Whether broadcasting against the other inputs gives `narrow` the shape of input `index`. */
static bool others_widen(const hn_node *node, int index, const hn_value *narrow)
{
    const hn_value *wide = hn_input(node, index);
    int own_axes = node->op == HN_OP_MatMul ? 2 : 0, rank = narrow ? hn_rank(narrow) : 0;
    for (int back = 1; back <= hn_rank(wide); back++) {
        hn_dim size = hn_dim_at(wide, -back);
        bool given = back <= rank && hn_dim_same(hn_dim_at(narrow, -back), size);
        for (int i = 0; !given && back > own_axes && i < node->input_count; i++) {
            const hn_value *other = hn_input(node, i);
            given = i != index && back <= hn_rank(other) &&
                    (hn_dim_is(size, 1) || hn_dim_same(hn_dim_at(other, -back), size));
        }
        if (!given)
            return false;
    }
    return rank >= 0 && hn_rank(wide) >= own_axes;
}

static hn_value *fill_of(hn_patch *p, const hn_node *filler)
{
    const hn_tensor *fill = hn_attr_tensor(filler, "value");
    if (!fill)
        return hn_new_constant(p, hn_tensor_scalar(p->model->arena, HN_FLOAT, 0));
    return hn_new_reshaped(p, hn_new_constant(p, fill), 0, NULL);
}

static hn_value *leave_to_broadcasting(hn_patch *p)
{
    const int most_inputs = 16;
    const hn_node *node = p->root;
    if ((node->op != HN_OP_MatMul && !hn_broadcasts(node)) || node->input_count > most_inputs)
        return NULL;
    for (int i = node->op == HN_OP_PRelu; i < node->input_count; i++) {
        const hn_node *expand = hn_made_by(hn_input(node, i), HN_OP_Expand);
        const hn_node *filler = hn_made_by(hn_input(node, i), HN_OP_ConstantOfShape);
        if ((!expand && !filler) || !others_widen(node, i, expand ? hn_input(expand, 0) : NULL))
            continue;
        return hn_new_with_input(p, node, i, expand ? hn_input(expand, 0) : fill_of(p, filler));
    }
    return NULL;
}

/* A negative amount cuts, which a later one cannot undo. */
static hn_value *add_pads(hn_patch *p)
{
    int64_t *first = hn_pad_amounts(hn_scratch(p), hn_bound_node(p, "inner")),
            *second = hn_pad_amounts(hn_scratch(p), p->root);
    if (!first || !second)
        return NULL;
    int count = 2 * hn_rank(p->result);
    for (int i = 0; i < count; i++)
        if (first[i] < 0 || second[i] < 0 || !hn_checked_add(first[i], second[i], &first[i]))
            return NULL;
    hn_let_ints(p, "sums", first, count);
    return hn_emit(p, "Pad<like inner, pads = sums>(x, _, fill)");
}

const hn_rule hn_fill_rules[] = {
    /* This one applies where the engine can prove that the shape stays. */
    {.name = "idle-expand",
     .capability = HN_CAP_EXPAND_ELIMINATION,
     .from = "Expand|Tile(x, _)",
     .to = "x"},
    {.name = "expand-chain",
     .capability = HN_CAP_EXPAND_ELIMINATION,
     .flags = HN_SHARES,
     .from = "Expand(Expand(x, _), target)",
     .build = expand_once},
    {.name = "expand-to-constant",
     .capability = HN_CAP_SHAPE_FOLDING,
     .from = "Expand(x, target)",
     .when = "!is_constant(target)",
     .build = expand_by_constant},
    {.name = "tile-chain",
     .capability = HN_CAP_EXPAND_ELIMINATION,
     .from = "Tile(Tile(x, #first), #second)",
     .to = "Tile(x, first * second)"},
    {.name = "expand-to-broadcast",
     .capability = HN_CAP_EXPAND_ELIMINATION,
     .flags = HN_KEEPS_SHAPE,
     .from = "Broadcast(...)",
     .build = leave_to_broadcasting},
    {.name = "expand-into-matmul",
     .capability = HN_CAP_EXPAND_ELIMINATION,
     .phase = HN_PHASE_COMBINE,
     .flags = HN_KEEPS_SHAPE,
     .from = "MatMul(...)",
     .build = leave_to_broadcasting},
    {.name = "idle-pad",
     .capability = HN_CAP_PAD_ELIMINATION,
     .flags = HN_KEEPS_SHAPE,
     .from = "Pad(x, ...)",
     .when = "min(root.pads) == 0 && max(root.pads) == 0",
     .to = "x"},
    {.name = "pad-chain",
     .capability = HN_CAP_PAD_ELIMINATION,
     .flags = HN_KEEPS_SHAPE,
     .from = "Pad<mode = 'constant'>("
             "inner: Pad<mode = 'constant'>(x, _?, fill?, ...), _?, outer_fill?, ...)",
     .when = "inner.value == root.value && "
             "(fill == outer_fill || number(fill) == number(outer_fill) || "
             " (!given(fill) || number(fill) == 0) && "
             " (!given(outer_fill) || number(outer_fill) == 0))",
     .build = add_pads},
    /* The engine proves that the updates have the data's shape, so a Range is long enough. */
    {.name = "scatter-everywhere",
     .capability = HN_CAP_SLICE_ELIMINATION,
     .flags = HN_SHARES,
     .from = "ScatterND(data, (#indices | counted: Reshaping(Range(0, _, 1), ...)), updates)",
     .when = "(lists_every_position(indices, data) || rank(counted) == 2 && dim(counted, 1) == 1) "
             "&& (root.reduction == '' || root.reduction == 'none')",
     .to = "updates"},
    {0},
};
