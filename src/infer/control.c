/* Operators with subgraphs. An invalid node in a subgraph is no failure, as it may never run. */
#include "infer/merge.h"

/* A loop's body is inferred up to three times. To keep that from multiplying with each level, a
 * loop with this many levels of loops within it assumes nothing about the shapes it carries. */
enum { MOST_ATTEMPTS = 3, MOST_LEVELS_WITHIN = 3 };

static hn_value *parameter(const hn_graph *graph, int index)
{
    return graph->inputs.items[index].value;
}

static const hn_value *result(const hn_graph *graph, int index)
{
    return graph->outputs.items[index]->use.value;
}

static hone_status require_counts(hn_infer *in, const hn_graph *graph, int inputs, int outputs)
{
    if (!graph)
        return hn_invalid(in, "it lacks a subgraph");
    if (graph->inputs.count != (size_t)inputs || graph->outputs.count != (size_t)outputs)
        return hn_invalid(in, "its subgraph has %zu inputs and %zu outputs, and needs %d and %d",
                          graph->inputs.count, graph->outputs.count, inputs, outputs);
    return HONE_OK;
}

/* The condition if it is a constant, else HN_MAYBE. */
static hn_truth truth_of(const hn_value *value)
{
    if (!value->elements || hn_shape_count(value->type->shape) != 1 ||
        !hn_dim_is_const(value->elements[0]))
        return HN_MAYBE;
    return value->elements[0].constant ? HN_YES : HN_NO;
}

static hone_status infer_if(hn_infer *in)
{
    hn_graph *branches[] = {hn_attr_graph(in->node, "then_branch"),
                            hn_attr_graph(in->node, "else_branch")};
    for (int k = 0; k < 2; k++) {
        HN_TRY(require_counts(in, branches[k], 0, in->node->output_count));
        (void)hn_infer_graph(branches[k], in->call, NULL);
    }
    hn_truth condition = truth_of(hn_input(in->node, 0));
    const hn_graph *a = branches[condition == HN_NO], *b = branches[condition != HN_YES];
    for (int i = 0; i < in->node->output_count; i++)
        hn_set_either(in, i, result(a, i), result(b, i));
    return HONE_OK;
}

/* Gives a subgraph's input what holds for both types. True if that changes its type. */
static bool feed(const hn_infer *in, hn_value *input, const hn_type *a, const hn_type *b,
                 hn_trust trust)
{
    uint64_t before = input->changed_at;
    hn_axes room;
    hn_type type = hn_type_merge(in, input, a, b, trust, &room);
    hn_value_learn(in->arena, input, &type, NULL);
    return input->changed_at != before;
}

static bool has_loops_within(const hn_graph *graph, int levels)
{
    HN_EACH_NODE (node, graph) {
        int left = levels - (node->op == HN_OP_Loop || node->op == HN_OP_Scan);
        for (const hn_graph *inner = node->subgraphs; inner; inner = inner->sibling)
            if (left == 0 || has_loops_within(inner, left))
                return true;
    }
    return false;
}

/* A carried value keeps its kind and element type, however little is known of the next iteration's.
 */
static bool widen(const hn_infer *in, hn_value *state, hn_type next)
{
    if (next.kind != state->type->kind)
        return feed(in, state, state->type, state->type, HN_TRUST_NOTHING);
    next.dtype = state->type->dtype;
    return feed(in, state, state->type, &next, HN_TRUST_SCOPE);
}

/* Infers a body whose first `count` results come back as its inputs from `first` on, which hold
 * their initial types. Those are widened until an iteration is proved to keep them. */
static void infer_until_stable(const hn_infer *in, hn_graph *body, int first, int count)
{
    int attempts = has_loops_within(body, MOST_LEVELS_WITHIN) ? 1 : MOST_ATTEMPTS;
    for (bool widened = true; widened;) {
        for (int i = 0; attempts == 1 && i < count; i++) {
            hn_value *state = parameter(body, first + i);
            feed(in, state, state->type, state->type, HN_TRUST_NOTHING);
        }
        (void)hn_infer_graph(body, in->call, NULL);
        if (--attempts == 0)
            return;
        widened = false;
        for (int i = 0; i < count; i++)
            widened |= widen(in, parameter(body, first + i), *result(body, i)->type);
    }
}

/* The results of all iterations, stacked along `axis` and after `batch` unless that is NULL. */
static hone_status set_stacked(hn_infer *in, int output, const hn_type *each, hn_trust trust,
                               hn_dim iterations, int64_t axis, const hn_dim *batch)
{
    const hn_value *value = hn_output(in->node, output);
    if (!value)
        return HONE_OK;
    hn_type type = {HN_TYPE_TENSOR, each->kind == HN_TYPE_TENSOR ? each->dtype : HN_UNDEFINED,
                    .shape = HN_UNRANKED};
    hn_axes axes = {0};
    if (each->shape.ranked) {
        int place;
        HN_TRY(hn_axis(in, axis, each->shape.rank + 1, &place));
        if (batch)
            hn_axes_add(&axes, *batch);
        for (int i = 0; i <= each->shape.rank; i++) {
            hn_dim dim = i == place ? iterations : each->shape.dims[i - (i > place)];
            bool kept = i == place || hn_dim_is_trusted(in, value, dim, trust);
            hn_axes_add(&axes, kept ? dim : hn_open_dim(in, output, axes.rank));
        }
        type.shape = hn_axes_shape(&axes);
    }
    hn_set_type(in, output, &type, NULL);
    return HONE_OK;
}

/* The iteration's number and condition are scalars or vectors of one, as the body declares them. */
static void feed_counter(const hn_infer *in, hn_value *input, hn_dtype dtype)
{
    hn_shape declared = input->declared ? input->declared->shape : HN_UNRANKED;
    hn_dim one = hn_dim_const(1);
    hn_type type = {HN_TYPE_TENSOR, dtype, .shape = HN_UNRANKED};
    if (declared.ranked && declared.rank <= 1)
        type.shape = (hn_shape){true, declared.rank, &one};
    hn_value_learn(in->arena, input, &type, NULL);
}

static bool keeps_going(const hn_graph *body)
{
    const hn_value *condition = result(body, 0);
    while (hn_made_by(condition, HN_OP_Identity))
        condition = hn_input(condition->producer, 0);
    return condition == parameter(body, 1) || truth_of(condition) == HN_YES;
}

static hn_dim count_iterations(const hn_infer *in, const hn_graph *body)
{
    const hn_value *condition = hn_input(in->node, 1);
    hn_list most = hn_input_list(in, 0);
    if (most.count != 1 || (condition && truth_of(condition) != HN_YES) || !keeps_going(body))
        return hn_open_dim(in, -1, 0);
    return hn_dim_max(in->pool, hn_list_at(in, most, 0), hn_dim_const(0));
}

static hone_status infer_loop(hn_infer *in)
{
    const hn_node *node = in->node;
    hn_graph *body = hn_attr_graph(node, "body");
    int carried = node->input_count > 2 ? node->input_count - 2 : 0;
    if (carried > node->output_count)
        return hn_invalid(in, "it carries %d values and has %d outputs", carried,
                          node->output_count);
    HN_TRY(require_counts(in, body, carried + 2, node->output_count + 1));
    feed_counter(in, parameter(body, 0), HN_INT64);
    feed_counter(in, parameter(body, 1), HN_BOOL);
    for (int i = 2; i < carried + 2; i++)
        feed(in, parameter(body, i), hn_input_type(in, i), hn_input_type(in, i), HN_TRUST_SCOPE);
    infer_until_stable(in, body, 1, carried + 1);

    hn_dim iterations = count_iterations(in, body);
    for (int i = 0; i < carried; i++) {
        const hn_type *state = parameter(body, i + 2)->type, *last = result(body, i + 1)->type;
        /* What starts as an optional may come back as its content. */
        bool unwrapped = state->kind == HN_TYPE_OPTIONAL && last->kind != HN_TYPE_OPTIONAL;
        hn_set_trusted(in, i, unwrapped ? last : state,
                       unwrapped ? HN_TRUST_NOTHING : HN_TRUST_SCOPE);
    }
    /* After no iteration at all, ONNX Runtime gives symbolic sizes as 0. */
    hn_trust trust = hn_dim_lowest(iterations) > 0 ? HN_TRUST_SCOPE : HN_TRUST_FIXED;
    for (int i = carried; i < node->output_count; i++)
        HN_TRY(set_stacked(in, i, result(body, i + 1)->type, trust, iterations, 0, NULL));
    return HONE_OK;
}

static int64_t listed_axis(const hn_infer *in, const char *name, int index)
{
    hn_ints axes = hn_attr_ints(in->node, name);
    return index < axes.count ? axes.items[index] : 0;
}

/* Feeds a tensor without the axes in `dropped`. */
static void feed_slice(const hn_infer *in, hn_value *input, int index, uint64_t dropped)
{
    hn_shape x = hn_input_shape(in, index);
    hn_axes axes = {0};
    for (int i = 0; i < x.rank; i++)
        if (!(dropped >> i & 1))
            hn_axes_add(&axes, x.dims[i]);
    hn_type type = {HN_TYPE_TENSOR, hn_input_type(in, index)->dtype,
                    .shape = x.ranked ? hn_axes_shape(&axes) : HN_UNRANKED};
    hn_value_learn(in->arena, input, &type, NULL);
}

/* In opset 8 the first input is the lengths, and all others have a leading batch axis. */
static hone_status feed_scan(hn_infer *in, const hn_graph *body, int batched, int carried,
                             hn_dim *iterations)
{
    for (int i = 0; i + batched < in->node->input_count; i++) {
        hn_shape x = hn_input_shape(in, i + batched);
        uint64_t dropped = (uint64_t)batched;
        if (i >= carried && x.ranked) {
            int axis;
            int64_t stated = batched ? 1 : listed_axis(in, "scan_input_axes", i - carried);
            HN_TRY(hn_axis(in, stated, x.rank, &axis));
            HN_TRY(hn_unify(in, "the lengths of its inputs", iterations, x.dims[axis]));
            dropped |= UINT64_C(1) << axis;
        }
        feed_slice(in, parameter(body, i), i + batched, dropped);
    }
    return HONE_OK;
}

static hone_status infer_scan(hn_infer *in)
{
    const hn_node *node = in->node;
    hn_graph *body = hn_attr_graph(node, "body");
    int batched = node->schema->since < 9, inputs = node->input_count - batched;
    int64_t scanned = hn_attr_int(node, "num_scan_inputs");
    if (scanned < 1 || scanned > inputs || inputs - scanned > node->output_count)
        return hn_invalid(in, "it cannot scan %" PRId64 " of its %d inputs", scanned, inputs);
    HN_TRY(require_counts(in, body, inputs, node->output_count));
    int carried = inputs - (int)scanned;
    hn_dim iterations = hn_open_dim(in, -1, 0), batch = hn_input_dim(in, batched, 0);
    HN_TRY(feed_scan(in, body, batched, carried, &iterations));
    infer_until_stable(in, body, 0, carried);
    for (int i = 0; i < carried; i++) {
        const hn_type *state = parameter(body, i)->type;
        if (batched)
            HN_TRY(set_stacked(in, i, state, HN_TRUST_SCOPE, batch, 0, NULL));
        else
            hn_set_trusted(in, i, state, HN_TRUST_SCOPE);
    }
    for (int i = carried; i < node->output_count; i++)
        HN_TRY(set_stacked(in, i, result(body, i)->type, HN_TRUST_SCOPE, iterations,
                           listed_axis(in, "scan_output_axes", i - carried),
                           batched ? &batch : NULL));
    return HONE_OK;
}

static hone_status infer_sequence_map(hn_infer *in)
{
    hn_graph *body = hn_attr_graph(in->node, "body");
    HN_TRY(require_counts(in, body, in->node->input_count, in->node->output_count));
    for (int i = 0; i < in->node->input_count; i++) {
        const hn_type *type = hn_input_type(in, i);
        bool each = type->kind == HN_TYPE_SEQUENCE;
        type = each ? type->inner : type;
        feed(in, parameter(body, i), type, type, each ? HN_TRUST_NAMED : HN_TRUST_SCOPE);
    }
    (void)hn_infer_graph(body, in->call, NULL);
    for (int i = 0; i < in->node->output_count; i++)
        hn_set_container(in, i, HN_TYPE_SEQUENCE, result(body, i)->type);
    return HONE_OK;
}

hn_infer_rules hn_control_shapes = {
    [HN_OP_If] = infer_if,
    [HN_OP_Loop] = infer_loop,
    [HN_OP_Scan] = infer_scan,
    [HN_OP_SequenceMap] = infer_sequence_map,
};
