#include "quant/kernels/regions.h"

#include <math.h>

#include "kernels/operators.h"
#include "quant/kernels/layout.h"
#include "quant/values.h"
#include "rewrite/facts.h"

/* What an open axis of a picture, or of its channels, is taken to be. */
#define USUAL_SIDE 224.0
#define USUAL_CHANNELS 64.0

#define CYCLES_TO_TRANSPOSE 1.0 /* an element */
#define CYCLES_FOR_A_NODE 2000.0

/* A node that could be in a region. */
typedef struct member {
    hn_node *node;
    struct member *root; /* of its region, or one nearer to that; NULL for the root */
    bool is_needed;      /* it leads to a convolution, or shrinks the picture */
    double saving;       /* in cycles; at the root, of the whole region */
} member;

typedef struct planner {
    hn_arena *arena;
    HN_VEC(member *) all;
    hn_map by_node;
    hn_extent *extents; /* by value; 0 where it is no picture */
} planner;

static member *member_of(const planner *p, const hn_node *node)
{
    member *found = hn_map_get(&p->by_node, HN_KEY(node));
    return found && found->node ? found : NULL;
}

static member *root_of(member *m)
{
    while (m->root && m->root->root)
        m = m->root = m->root->root;
    return m->root ? m->root : m;
}

static double size_or(const hn_value *value, int axis, double otherwise)
{
    hn_dim dim = hn_dim_at(value, axis);
    return hn_dim_is_const(dim) ? (double)dim.constant : otherwise;
}

static hn_extent extent_of(const planner *p, const hn_value *value)
{
    hn_extent guess = p->extents[value->id];
    guess = guess.width > 0 ? guess : (hn_extent){USUAL_SIDE, USUAL_SIDE};
    if (!hn_is_float_picture(value))
        return guess;
    return (hn_extent){hn_rank(value) == 4 ? size_or(value, 2, guess.height) : 1,
                       size_or(value, -1, guess.width)};
}

/* Where sizes are open, only strides and scales tell a large picture from a small one. */
static void follow_extent(planner *p, const hn_node *node)
{
    if (!hn_is_float_picture(hn_output(node, 0)))
        return;
    hn_extent e = {0, 0};
    for (int i = 0; i < node->input_count; i++) {
        const hn_value *x = hn_input(node, i);
        if (hn_is_float_picture(x) && !hn_constant(x) && extent_of(p, x).width > e.width)
            e = extent_of(p, x);
    }
    hn_ints strides = hn_attr_ints(node, "strides");
    const hn_tensor *scales = node->op == HN_OP_Resize ? hn_constant(hn_input(node, 2)) : NULL;
    double *sides[] = {&e.width, &e.height};
    for (int i = 0; i < 2; i++) {
        double stride = i < strides.count ? (double)strides.items[strides.count - 1 - i] : 1;
        *sides[i] = ceil(node->op == HN_OP_ConvTranspose ? *sides[i] * stride : *sides[i] / stride);
        if (scales && scales->count == 4)
            *sides[i] *= hn_tensor_double(scales, (size_t)(3 - i));
    }
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            p->extents[node->outputs[i]->id] = e;
}

static bool comes_from_member(const planner *p, const hn_node *node, const hn_value *x)
{
    return x && x->graph == node->graph && member_of(p, x->producer);
}

static void consider(planner *p, hn_node *node, hn_arithmetic coarsest, hn_regions *out)
{
    member m = {.node = node};
    bool joins = false;
    if (node->op == HN_OP_Conv) {
        hn_planned_conv conv = {hn_layer_new(p->arena, node, HN_QUANT_STATIC),
                                extent_of(p, node->outputs[0])};
        conv.layer->reason = hn_conv_obstacle(conv.layer);
        if (!conv.layer->reason &&
            (!hn_is_float_picture(conv.layer->x) || !hn_is_float_picture(node->outputs[0])))
            conv.layer->reason = "the rank of its input is not known";
        HN_PUSH(p->arena, out->convs, conv);
        joins = m.is_needed = !conv.layer->reason;
        if (joins)
            m.saving = hn_runtime_conv_cycles(conv.layer, conv.result) -
                       hn_choose_conv_form(conv.layer, conv.result, coarsest, HK_LONG_RUN).cycles;
    } else if (hn_can_run_channels_last(node)) {
        for (int i = 0; i < hn_picture_inputs(node); i++)
            joins |= comes_from_member(p, node, hn_input(node, i));
        m.is_needed = hn_is_pool(node);
    }
    if (joins)
        HN_PUSH(p->arena, p->all,
                *hn_map_slot(&p->by_node, HN_KEY(node)) = HN_COPY(p->arena, member, &m, 1));
}

/* The layout changes back as early as it can, since what follows may well enlarge the picture. */
static void join_needed(planner *p)
{
    for (size_t i = p->all.count; i-- > 0;) {
        member *m = p->all.items[i];
        for (int k = 0; m->is_needed && k < hn_picture_inputs(m->node); k++) {
            const hn_value *x = hn_input(m->node, k);
            if (!comes_from_member(p, m->node, x))
                continue;
            member *source = member_of(p, x->producer), *a = root_of(source), *b = root_of(m);
            source->is_needed = true;
            a->root = a == b ? NULL : b;
        }
        m->node = m->is_needed ? m->node : NULL;
    }
    HN_KEEP_IF(p->all, i, p->all.items[i]->node);
}

static double cost_of_transposing(const planner *p, const hn_value *value)
{
    hn_extent e = extent_of(p, value);
    return CYCLES_FOR_A_NODE +
           CYCLES_TO_TRANSPOSE * e.height * e.width * size_or(value, 1, USUAL_CHANNELS);
}

/* Beside a Transpose of the model's own, a change of layout adds nothing. */
static double cost_of_borders(const planner *p, const hn_node *node, hn_map *entered)
{
    double cost = 0;
    for (int i = 0; i < hn_picture_inputs(node); i++) {
        hn_value *x = hn_input(node, i);
        if (!hn_is_float_picture(x) || hn_constant(x) || comes_from_member(p, node, x) ||
            hn_made_by(x, HN_OP_Transpose))
            continue;
        void **slot = hn_map_slot(entered, HN_KEY(x));
        cost += *slot ? 0 : cost_of_transposing(p, x);
        *slot = x;
    }
    for (int i = 0; i < node->output_count; i++) {
        bool leaves = false;
        HN_EACH_USE (use, node->outputs[i])
            leaves |= !use->node || (!member_of(p, use->node) && hn_reads_data(use) &&
                                     use->node->op != HN_OP_Transpose);
        cost += leaves ? cost_of_transposing(p, node->outputs[i]) : 0;
    }
    return cost;
}

hn_regions hn_plan_regions(hn_arena *arena, const hn_model *model, hn_arithmetic coarsest)
{
    hn_regions regions = {.members.arena = arena};
    planner p = {arena, .by_node.arena = arena,
                 .extents = HN_ARRAY(arena, hn_extent, model->value_ids)};
    HN_EACH_NODE_DEEP (node, model->graph) {
        follow_extent(&p, node);
        consider(&p, node, coarsest, &regions);
    }
    join_needed(&p);
    hn_map entered = {.arena = arena};
    for (size_t i = 0; i < p.all.count; i++) {
        member *m = p.all.items[i];
        root_of(m)->saving += (m->root ? m->saving : 0) - cost_of_borders(&p, m->node, &entered);
    }
    for (size_t i = 0; i < p.all.count; i++)
        if (root_of(p.all.items[i])->saving > 0)
            *hn_map_slot(&regions.members, HN_KEY(p.all.items[i]->node)) = p.all.items[i];
    for (size_t i = 0; i < regions.convs.count; i++) {
        hn_layer *layer = regions.convs.items[i].layer;
        if (!layer->reason && !hn_is_in_region(&regions, layer->node))
            layer->reason = "changing the layout would cost more than the kernels save";
    }
    return regions;
}
