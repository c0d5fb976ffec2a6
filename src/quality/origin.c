#include "quality/origin.h"

#include "infer/infer.h"
#include "ir/clone.h"
#include "ir/order.h"
#include "measure/lookup.h"
#include "ops/traits.h"

enum { MOST_IN_TAIL = 4096, MOST_DECIDING = 8, MOST_EARLIER = 16 };

typedef struct hn_value_facts {
    bool is_data;            /* it depends on the inputs' elements, not only on their shapes */
    const hn_node *selector; /* the last in its tail */
    size_t selected_at;
} facts;

typedef HN_VEC(const hn_value *) values;

/* Kinds of operators */

static bool is_data(const hn_dataflow *flow, const hn_value *value)
{
    return value && value->id < flow->value_ids && flow->facts[value->id].is_data;
}

static bool is_float_data(const hn_dataflow *flow, const hn_value *value)
{
    return is_data(flow, value) && value->type->kind == HN_TYPE_TENSOR &&
           hn_dtype_is_real(value->type->dtype);
}

static bool gathers(const hn_node *node)
{
    return HN_IS_ONE_OF(node, HN_OP_Gather, HN_OP_GatherElements, HN_OP_GatherND, HN_OP_Compress);
}

static bool only_moves(const hn_node *node)
{
    return hn_op_has(node->op, HN_TRAIT_RESHAPE) || gathers(node) || hn_quantizes(node) ||
           hn_dequantizes(node) ||
           HN_IS_ONE_OF(node, HN_OP_Identity, HN_OP_Cast, HN_OP_CastLike, HN_OP_Dropout,
                        HN_OP_Transpose, HN_OP_Slice, HN_OP_Split, HN_OP_Concat, HN_OP_Expand,
                        HN_OP_Tile, HN_OP_Pad, HN_OP_DepthToSpace, HN_OP_ML_ZipMap);
}

static bool averages(const hn_node *node)
{
    return HN_IS_ONE_OF(node, HN_OP_Resize, HN_OP_Upsample, HN_OP_ReduceMean,
                        HN_OP_GlobalAveragePool, HN_OP_AveragePool, HN_OP_BatchNormalization);
}

static bool selects(const hn_node *node)
{
    if (node->op != HN_OP_TopK)
        return HN_IS_ONE_OF(node, HN_OP_NonMaxSuppression, HN_OP_NonZero, HN_OP_Compress,
                            HN_OP_Unique);
    const hn_tensor *k = hn_constant(hn_input(node, 1));
    return (k && k->count ? hn_tensor_int(k, 0) : hn_attr_int_or(node, "k", 0)) != 1;
}

static bool decides(const hn_node *node)
{
    return selects(node) ||
           HN_IS_ONE_OF(node, HN_OP_TopK, HN_OP_ArgMax, HN_OP_ArgMin, HN_OP_Hardmax, HN_OP_Greater,
                        HN_OP_GreaterOrEqual, HN_OP_Less, HN_OP_LessOrEqual, HN_OP_Sign,
                        HN_OP_ML_Binarizer);
}

static bool normalizes(const hn_node *node)
{
    const hn_value *divisor = node->op == HN_OP_Div ? hn_input(node, 1) : NULL;
    while (divisor && HN_IS_ONE_OF(divisor->producer, HN_OP_Expand, HN_OP_Clip, HN_OP_Max))
        divisor = hn_input(divisor->producer, 0);
    const hn_node *source = divisor ? divisor->producer : NULL;
    return HN_IS_ONE_OF(source, HN_OP_Sqrt, HN_OP_ReduceL2, HN_OP_ReduceSum, HN_OP_Pow) ||
           HN_IS_ONE_OF(node, HN_OP_LayerNormalization, HN_OP_RMSNormalization,
                        HN_OP_LpNormalization, HN_OP_MS_SkipLayerNormalization,
                        HN_OP_MS_SkipSimplifiedLayerNormalization) ||
           hn_streq(node->op_type, "SimplifiedLayerNormalization");
}

/* The tail of a model is what follows its last layers. A decision before those, such as the choice
 * of an expert, is not judged. */
static bool is_in_tail(const hn_dataflow *flow, const hn_node *node)
{
    if (normalizes(node) ||
        (gathers(node) && !is_data(flow, hn_input(node, 0)) &&
         is_float_data(flow, hn_output(node, 0)) && !flow->facts[hn_input(node, 1)->id].selector))
        return false;
    return hn_op_has(node->op,
                     HN_TRAIT_UNARY | HN_TRAIT_BROADCAST | HN_TRAIT_REDUCE | HN_TRAIT_SHAPE_ONLY) ||
           only_moves(node) || averages(node) || decides(node) || node->subgraphs ||
           HN_IS_ONE_OF(node, HN_OP_Softmax, HN_OP_LogSoftmax, HN_OP_MaxPool, HN_OP_OneHot,
                        HN_OP_ML_LabelEncoder, HN_OP_ML_CategoryMapper,
                        HN_OP_ML_ArrayFeatureExtractor, HN_OP_SequenceConstruct,
                        HN_OP_SequenceInsert, HN_OP_ConcatFromSequence);
}

/* The forward pass */

/* -1 if there is none. */
static int first_unknown_axis(hn_shape shape)
{
    for (int i = 0; i < shape.rank; i++) {
        if (hn_dim_has_unknown(shape.dims[i]))
            return i;
    }
    return -1;
}

static void inherit(const hn_dataflow *flow, facts *made, const hn_value *from)
{
    if (!is_data(flow, from))
        return;
    const facts *known = &flow->facts[from->id];
    made->is_data = true;
    if (known->selected_at > made->selected_at) {
        made->selector = known->selector;
        made->selected_at = known->selected_at;
    }
}

static void trace_graph(hn_dataflow *flow, const hn_graph *graph, size_t *clock)
{
    for (size_t i = 0; i < graph->inputs.count; i++)
        flow->facts[graph->inputs.items[i].value->id].is_data =
            hn_is_required_input(graph->inputs.items[i].value);
    HN_EACH_NODE (node, graph) {
        facts made = {.is_data = hn_op_has(node->op, HN_TRAIT_RANDOM) && node->op != HN_OP_Dropout};
        for (int i = 0; i < node->input_count; i++)
            inherit(flow, &made, hn_input(node, i));
        for (const hn_graph *inner = node->subgraphs; inner; inner = inner->sibling) {
            trace_graph(flow, inner, clock);
            for (size_t i = 0; i < inner->outputs.count; i++)
                inherit(flow, &made, inner->outputs.items[i]->use.value);
        }
        if (hn_op_has(node->op, HN_TRAIT_SHAPE_ONLY))
            made.is_data = made.selector && first_unknown_axis(hn_input(node, 0)->type->shape) >= 0;
        if (made.is_data && selects(node))
            made = (facts){true, node, ++*clock};
        for (int i = 0; i < node->output_count; i++) {
            if (node->outputs[i])
                flow->facts[node->outputs[i]->id] = (facts){.is_data = made.is_data};
            if (node->outputs[i] && made.is_data && is_in_tail(flow, node))
                flow->facts[node->outputs[i]->id] = made;
        }
    }
}

const hn_dataflow *hn_dataflow_new(hn_arena *arena, const hn_model *model)
{
    hn_model *copy = hn_model_clone_in(arena, model);
    if (hn_graph_sort(copy->graph, NULL) == HONE_OK)
        (void)hn_infer_model(copy, NULL); /* what is wrong, the runtime will say */
    hn_dataflow *flow = HN_NEW(arena, hn_dataflow);
    *flow = (hn_dataflow){
        arena, copy, HN_ARRAY(arena, facts, copy->value_ids), {.arena = arena}, copy->value_ids};
    size_t clock = 0;
    trace_graph(flow, copy->graph, &clock);
    hn_map_node_outputs(&flow->values, copy->graph);
    for (size_t i = 0; i < copy->graph->outputs.count; i++) {
        hn_value *value = copy->graph->outputs.items[i]->use.value;
        *hn_map_slot(&flow->values, hn_bytes_of(value->name)) = value;
    }
    return flow;
}

/* Walking back */

typedef struct walk {
    const hn_dataflow *flow;
    values queue;
    hn_map seen;
} walk;

static void visit(walk *w, const hn_value *value)
{
    if (!is_data(w->flow, value) || w->queue.count == MOST_IN_TAIL)
        return;
    void **seen = hn_map_slot(&w->seen, HN_KEY(value));
    if (!*seen)
        HN_PUSH(w->flow->arena, w->queue, value);
    *seen = w;
}

/* The value and those behind it, the nearest first. */
static values walk_back(const hn_dataflow *flow, const hn_value *start, bool tail_only)
{
    walk w = {flow, .seen = {.arena = flow->arena}};
    visit(&w, start);
    for (size_t at = 0; at < w.queue.count; at++) {
        const hn_value *value = w.queue.items[at];
        const hn_node *node = value->producer ? value->producer : value->graph->owner;
        if (!node || (tail_only && !is_in_tail(flow, node)))
            continue;
        for (int i = 0; i < node->input_count; i++)
            visit(&w, hn_input(node, i));
        for (const hn_graph *g = node->subgraphs; g && value->producer; g = g->sibling)
            for (size_t i = 0; i < g->outputs.count; i++)
                visit(&w, g->outputs.items[i]->use.value);
    }
    return w.queue;
}

static bool can_be_shown(const hn_dataflow *flow, const hn_value *value)
{
    return is_float_data(flow, value) && value->producer && value->graph == flow->model->graph;
}

hn_feeders hn_earlier_floats(const hn_dataflow *flow, const hn_value *value)
{
    values behind = walk_back(flow, value, false);
    hn_feeders found = {0};
    for (size_t i = 1; i < behind.count && found.count < MOST_EARLIER; i++) {
        if (can_be_shown(flow, behind.items[i]) && !only_moves(behind.items[i]->producer))
            HN_PUSH(flow->arena, found, (hn_feeder){.value = behind.items[i]});
    }
    return found;
}

static void add_feeder(const hn_dataflow *flow, hn_feeders *found, const hn_node *reader, int input)
{
    const hn_value *value = hn_input(reader, input);
    if (!is_float_data(flow, value) || flow->facts[value->id].selector)
        return;
    if (value->graph != flow->model->graph) {
        hn_feeders outside = hn_earlier_floats(flow, value);
        value = outside.count ? outside.items[0].value : NULL;
    }
    for (size_t i = 0; i < found->count; i++)
        value = found->items[i].value == value ? NULL : value;
    if (can_be_shown(flow, value) && found->count < MOST_DECIDING)
        HN_PUSH(flow->arena, *found, (hn_feeder){value, reader->op, input});
}

hn_feeders hn_deciding_floats(const hn_dataflow *flow, const hn_value *value)
{
    values tail = walk_back(flow, value, true);
    hn_feeders found = {0};
    for (size_t at = 0; at < tail.count; at++) {
        const hn_node *node = tail.items[at]->producer;
        if (!node ||
            !(decides(node) || (gathers(node) && flow->facts[tail.items[at]->id].selector)))
            continue;
        for (int i = 0; i < node->input_count; i++)
            add_feeder(flow, &found, node, i);
    }
    return found;
}

/* Describing a value */

/* The input that carries most of what comes out. */
static const hn_value *main_input(const hn_dataflow *flow, const hn_value *value, int *data_inputs)
{
    const hn_node *node = value->producer;
    const hn_value *first = NULL;
    *data_inputs = 0;
    for (int i = 0; node->op == HN_OP_If && i < node->output_count; i++) {
        if (node->outputs[i] == value && (size_t)i < node->subgraphs->outputs.count)
            return node->subgraphs->outputs.items[i]->use.value;
    }
    for (int i = node->op == HN_OP_Where; i < node->input_count; i++) {
        *data_inputs += is_data(flow, hn_input(node, i));
        first = !first && is_data(flow, hn_input(node, i)) ? hn_input(node, i) : first;
    }
    return first;
}

static void take_width(hn_origin *o, const hn_value *value, int64_t axis, bool in_place)
{
    hn_shape shape = value->type->shape;
    axis += axis < 0 ? shape.rank : 0;
    if (o->width || axis < 0 || axis >= shape.rank)
        return;
    o->width = hn_dim_is_const(shape.dims[axis]) ? shape.dims[axis].constant : 0;
    o->axis = in_place && shape.rank == o->shape.rank && o->axis < 0 ? (int)axis : o->axis;
}

static bool keeps_linear(const hn_node *node, int data_inputs)
{
    return only_moves(node) || averages(node) ||
           HN_IS_ONE_OF(node, HN_OP_Add, HN_OP_Sub, HN_OP_Sum, HN_OP_Neg, HN_OP_If, HN_OP_Where) ||
           (HN_IS_ONE_OF(node, HN_OP_Mul, HN_OP_Div) && data_inputs == 1);
}

static void follow_chain(const hn_dataflow *flow, const hn_value *value, hn_origin *o)
{
    bool in_place = true, only_moved = true;
    int data_inputs;
    o->linear = true;
    for (; value && value->producer; value = main_input(flow, value, &data_inputs)) {
        const hn_node *node = value->producer;
        if (!is_in_tail(flow, node)) {
            bool convolves = hn_contains_nocase(node->op_type, "conv");
            take_width(o, value, convolves ? 1 : -1, in_place);
            o->normalized = normalizes(node);
            o->linear &= !o->normalized;
            return;
        }
        (void)main_input(flow, value, &data_inputs);
        if (HN_IS_ONE_OF(node, HN_OP_Softmax, HN_OP_LogSoftmax))
            take_width(o, value, hn_attr_int_or(node, "axis", -1), in_place);
        bool is_choice = decides(node) && !(selects(node) && is_float_data(flow, value));
        o->decided |= only_moved && (is_choice || value->type->dtype == HN_BOOL);
        o->counts |= only_moved && hn_op_has(node->op, HN_TRAIT_SHAPE_ONLY);
        o->counts |= only_moved && node->op == HN_OP_ReduceSum && !is_float_data(flow, value);
        o->linear &= keeps_linear(node, data_inputs);
        only_moved &= only_moves(node);
        in_place &= node->op != HN_OP_Transpose && !hn_op_has(node->op, HN_TRAIT_RESHAPE);
    }
}

/* A selection's size is a number of its own, which inference follows through the tail. */
static int find_row_axis(const hn_node *selector, hn_shape shape)
{
    const hn_value *made = hn_output(selector, 0) ? hn_output(selector, 0) : hn_output(selector, 1);
    hn_shape picks = made ? made->type->shape : (hn_shape){0};
    int64_t axis = selector->op == HN_OP_NonZero ? 1 : hn_attr_int_or(selector, "axis", 0);
    axis += axis < 0 ? picks.rank : 0;
    bool known = axis >= 0 && axis < picks.rank;
    if (known && axis < shape.rank && hn_dim_same(shape.dims[axis], picks.dims[axis]))
        return (int)axis;
    for (int i = 0; known && i < shape.rank; i++) {
        if (hn_dim_same(shape.dims[i], picks.dims[axis]))
            return i;
    }
    if (first_unknown_axis(shape) >= 0)
        return first_unknown_axis(shape);
    if (!shape.ranked)
        return 0;
    /* Detections are often padded to a fixed number. */
    return selector->op == HN_OP_NonMaxSuppression && shape.rank >= 2 ? 1 : -1;
}

hn_origin hn_origin_of(const hn_dataflow *flow, const hn_value *value)
{
    hn_origin o = {value->type->shape, .axis = -1, .computed = is_data(flow, value)};
    if (!o.shape.ranked && value->declared)
        o.shape = value->declared->shape;
    follow_chain(flow, value, &o);
    values tail = walk_back(flow, value, true);
    bool any_decision = false;
    for (size_t i = 0; i < tail.count; i++) {
        const hn_node *node = tail.items[i]->producer;
        o.squashed |= HN_IS_ONE_OF(node, HN_OP_Sigmoid, HN_OP_HardSigmoid, HN_OP_Softmax);
        o.joined |= node && node->op == HN_OP_Concat;
        any_decision |= node && decides(node);
    }
    o.counts &= any_decision;
    /* Integers that are merely rounded floats, such as pixels, are quantities. */
    bool is_rounded = false;
    for (size_t i = 0; i < tail.count && !any_decision; i++)
        is_rounded |= is_float_data(flow, tail.items[i]);
    hn_dtype dtype = value->type->dtype ? value->type->dtype
                     : value->declared  ? value->declared->dtype
                                        : HN_UNDEFINED;
    o.decided |= !value->type->inner && dtype && !hn_dtype_is_float(dtype) && !is_rounded;
    const hn_node *selector = flow->facts[value->id].selector;
    o.row_axis =
        selector && !o.counts && !value->type->inner ? find_row_axis(selector, o.shape) : -1;
    o.selector = o.row_axis >= 0 ? selector : NULL;
    o.grouped = o.selector && selector->op != HN_OP_NonZero && selector->op != HN_OP_Compress;
    return o;
}
