/* Products of one input with several weights, such as a layer's queries, keys and values, as one
 * wider product. That starts the threads once, and costs a Split. */
#include "passes/axes.h"
#include "tensor/layout.h"

enum { MOST_PROJECTIONS = 4 };

typedef struct {
    const hn_tensor *weights[MOST_PROJECTIONS], *biases[MOST_PROJECTIONS];
    hn_value *products[MOST_PROJECTIONS], *sums[MOST_PROJECTIONS];
    int64_t widths[MOST_PROJECTIONS];
    int count, biased;
} projections;

static void note_bias(projections *all, int i)
{
    hn_node *add = hn_sole_reader(all->products[i]);
    if (!add || add->op != HN_OP_Add || add->graph != all->products[i]->graph || !add->outputs[0])
        return;
    const hn_tensor *bias = hn_constant(hn_input(add, hn_input(add, 0) == all->products[i]));
    if (!bias || bias->rank != 1 || bias->dims[0] != all->widths[i])
        return;
    all->biases[i] = bias;
    all->sums[i] = add->outputs[0];
    all->biased++;
}

/* A weight that others read too would be stored twice. */
static bool is_projection(const hn_patch *p, const hn_use *use)
{
    const hn_node *node = use->node;
    if (!node || node->op != HN_OP_MatMul || use != node->inputs || node->graph != p->root->graph)
        return false;
    const hn_tensor *weight = hn_constant(hn_input(node, 1));
    return weight && weight->rank == 2 && weight->count > 0 && hn_input(node, 1)->use_count == 1 &&
           hn_node_is_used(node);
}

static hn_value *merge_projections(hn_patch *p)
{
    hn_value *x = hn_bound(p, "x");
    projections all = {0};
    if (!hn_is_fusible_float(x) || hn_rank(x) < 1 || x->use_count > (size_t)4 * MOST_PROJECTIONS ||
        !is_projection(p, p->root->inputs))
        return NULL;
    HN_EACH_USE (use, x) {
        if (!is_projection(p, use))
            continue;
        if (all.count == MOST_PROJECTIONS)
            return hn_refuse(p, "more than %d products read '%s'", MOST_PROJECTIONS, x->name);
        int i = all.count++;
        all.weights[i] = hn_constant(hn_input(use->node, 1));
        all.widths[i] = all.weights[i]->dims[1];
        all.products[i] = use->node->outputs[0];
        note_bias(&all, i);
    }
    if (all.count < 2)
        return NULL;
    hn_arena *arena = p->model->arena;
    bool biased = all.biased == all.count;
    hn_let(p, "weights", hn_new_constant(p, hn_tensor_concat(arena, all.weights, all.count, 1)));
    if (biased)
        hn_let(p, "biases", hn_new_constant(p, hn_tensor_concat(arena, all.biases, all.count, 0)));
    hn_value *wide = hn_emit(p, biased ? "MatMul(x, weights) + biases" : "MatMul(x, weights)");
    const hn_node *split =
        wide ? hn_new_split(p, wide, hn_rank(x) - 1, all.widths, all.count) : NULL;
    for (int i = 0; split && i < all.count; i++) {
        /* The root's result must be replaced, though it then goes with the sum that reads it. */
        hn_replace(p, all.products[i], split->outputs[i]);
        if (biased)
            hn_replace(p, all.sums[i], split->outputs[i]);
    }
    return split ? p->result : NULL;
}

const hn_rule hn_projection_rules[] = {
    {.name = "merge-projections",
     .capability = HN_CAP_MERGED_PROJECTIONS,
     .phase = HN_PHASE_LOWER,
     .from = "MatMul(x, #w)",
     .build = merge_projections},
    {0},
};
