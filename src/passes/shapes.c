/* Shape arithmetic. Inference knows each element of such a tensor as a polynomial of dimensions;
 * these rules make the graph compute each polynomial once, from the earliest place that has it. */
#include "infer/infer.h"
#include "passes/axes.h"

static int element_count(const hn_value *value)
{
    return value->elements ? (int)hn_shape_count(value->type->shape) : -1;
}

static hn_value *fold_known_elements(hn_patch *p)
{
    const hn_value *value = p->result;
    int count = element_count(value);
    if (count < 0 || p->root->output_count != 1 || p->root->op == HN_OP_Constant ||
        !hn_fixed_dims(p, (hn_shape){true, count, value->elements}))
        return NULL;
    const int64_t *dims = hn_fixed_dims(p, hn_shape_of(value));
    hn_tensor *tensor = hn_tensor_new(p->model->arena, value->type->dtype, hn_rank(value), dims);
    for (int i = 0; i < count; i++)
        hn_tensor_set_int(tensor, (size_t)i, value->elements[i].constant);
    return hn_new_constant(p, tensor);
}

/* The memo's place for a scalar (rank 0) or vector (rank 1) of these elements. */
static void **slot_for(hn_patch *p, hn_dtype dtype, int rank, const hn_dim *elements, int count)
{
    hn_dim key[HN_MOST_ELEMENTS + 1] = {hn_dim_const((int64_t)dtype * 2 + rank)};
    memcpy(key + 1, elements, (size_t)count * sizeof *key);
    return hn_map_slot(hn_memo(p),
                       (hn_bytes){(const uint8_t *)key, (size_t)(count + 1) * sizeof *key});
}

static hn_value *earlier(hn_patch *p, int rank, const hn_dim *elements, int count)
{
    hn_value *value = *slot_for(p, p->result->type->dtype, rank, elements, count);
    bool usable = value && value != p->result && !value->removed &&
                  hn_graph_within(p->root->graph, value->graph);
    return usable ? value : NULL;
}

/* The axis from which `value` has these dimensions in a row, or -1. */
static int find_run(const hn_value *value, const hn_dim *dims, int count)
{
    for (int start = 0; start + count <= hn_rank(value); start++) {
        hn_shape run = {true, count, value->type->shape.dims + start};
        if (hn_shape_same(run, (hn_shape){true, count, dims}))
            return start;
    }
    return -1;
}

static hn_value *input_with(const hn_patch *p, const hn_dim *dims, int count)
{
    const size_t most_searched = 256;
    const hn_graph *main = p->model->graph;
    for (size_t i = 0; i < main->inputs.count && i < most_searched; i++) {
        hn_value *input = main->inputs.items[i].value;
        if (input->type->kind == HN_TYPE_TENSOR && find_run(input, dims, count) >= 0)
            return input;
    }
    return NULL;
}

static bool has_several_readers(const hn_value *value)
{
    int readers = 0;
    HN_EACH_USE (use, value) {
        readers += !use->node || !hn_op_has(use->node->op, HN_TRAIT_SHAPE_ONLY);
        if (readers > 1)
            return true;
    }
    return false;
}

/* Reading a value's shape keeps it from being fused away. The nearest ancestor with these
 * dimensions that several nodes read stays in any case. */
static hn_value *lasting_ancestor(hn_value *value, const hn_dim *dims, int count)
{
    for (int step = 0; step < 16 && value->producer && !has_several_readers(value); step++) {
        const hn_node *node = value->producer;
        int i = 0;
        while (i < node->input_count && find_run(hn_input(node, i), dims, count) < 0)
            i++;
        if (i == node->input_count || hn_input(node, i)->type->kind != HN_TYPE_TENSOR)
            return value;
        value = hn_input(node, i);
    }
    return value;
}

/* The tensor whose shape the value picks from, and by how many nodes. NULL if it does more. */
static hn_value *measured(const hn_value *value, int *nodes)
{
    for (*nodes = 1; value->producer; ++*nodes) {
        hn_op op = value->producer->op;
        if (op == HN_OP_Shape)
            return hn_input(value->producer, 0);
        if (op != HN_OP_Gather && op != HN_OP_Slice && !hn_op_has(op, HN_TRAIT_RESHAPE))
            break;
        value = hn_input(value->producer, 0);
    }
    return NULL;
}

/* Whether a new Shape of the value would give way at once to that of another. */
static bool shape_has_stand_in(hn_patch *p, const hn_value *value)
{
    const hn_value *twin = hn_rank(value) <= HN_MOST_ELEMENTS
                               ? earlier(p, 1, value->type->shape.dims, hn_rank(value))
                               : NULL;
    return twin && !(hn_made_by(twin, HN_OP_Shape) && hn_input(twin->producer, 0) == value);
}

/* Reads dimensions that stand in a row in some lasting tensor straight from its shape. */
static hn_value *read_dimensions(hn_patch *p, const hn_dim *dims, int count)
{
    int nodes;
    hn_value *old = measured(p->result, &nodes), *source = input_with(p, dims, count);
    if (old && (old->is_input || !source) && find_run(old, dims, count) >= 0)
        source = lasting_ancestor(old, dims, count);
    if (!source)
        return NULL;
    int start = find_run(source, dims, count);
    bool scalar = hn_rank(p->result) == 0, whole = !scalar && count == hn_rank(source);
    bool ranged = !scalar && hn_graph_schema(p->root->graph, HN_OP_Shape)->since >= 15;
    if (whole || ranged ? source == old && nodes <= 1
                        : old && nodes <= 2 && (source == old || shape_has_stand_in(p, source)))
        return NULL;

    hn_let(p, "source", source);
    hn_let_number(p, "start", start);
    hn_let_number(p, "end", start + count);
    if (whole)
        return hn_emit(p, "Shape(source)");
    if (ranged)
        return hn_emit(p, "Shape<start = start, end = end>(source)");
    hn_value *picked = hn_emit(p, "range(start, end)");
    hn_let(p, "axes", scalar ? hn_new_reshaped(p, picked, 0, NULL) : picked);
    return hn_emit(p, "Gather(Shape(source), axes)");
}

/* Joins constants and vectors at hand, in place of whatever computes the same at more length. */
static hn_value *join_pieces(hn_patch *p, const hn_dim *elements, int count)
{
    hn_value *pieces[HN_MOST_ELEMENTS];
    size_t piece_count = 0;
    for (int at = 0, length; at < count; at += length) {
        int64_t constants[HN_MOST_ELEMENTS];
        hn_value *piece = NULL;
        for (length = 0; at + length < count && hn_dim_is_const(elements[at + length]); length++)
            constants[length] = elements[at + length].constant;
        if (length > 0) {
            piece = hn_new_ints(p, constants, length);
        } else {
            for (length = count - at; length > 0 && !piece;)
                piece = earlier(p, 1, elements + at, length--);
            length++;
        }
        if (!piece)
            return NULL;
        pieces[piece_count++] = piece;
    }
    return hn_new_concat(p, pieces, piece_count, 0);
}

static hn_value *reuse_shape(hn_patch *p)
{
    const hn_dim *elements = p->result->elements;
    int count = element_count(p->result), rank = hn_rank(p->result);
    if (count < 1 || rank > 1 || p->root->output_count != 1 || !hn_in_order(p) ||
        hn_fixed_dims(p, (hn_shape){true, count, elements}))
        return NULL;

    hn_value *value = earlier(p, rank, elements, count);
    if (value)
        return value;
    *slot_for(p, p->result->type->dtype, rank, elements, count) = p->result;
    /* An Identity that is still there gives an output its name, and nothing is shorter. */
    if (p->result->type->dtype != HN_INT64 || p->root->op == HN_OP_Identity)
        return NULL;
    value = read_dimensions(p, elements, count);
    bool joins = !value && count > 1 && p->root->op != HN_OP_Concat && p->root->op != HN_OP_Shape;
    return joins && !input_with(p, elements, count) && !measured(p->result, &(int){0})
               ? join_pieces(p, elements, count)
               : value;
}

const hn_rule hn_shape_rules[] = {
    {.name = "known-shape",
     .capability = HN_CAP_SHAPE_FOLDING,
     .from = "Any(...)",
     .build = fold_known_elements},
    {.name = "shape-once",
     .capability = HN_CAP_SHAPE_FOLDING,
     .from = "Any(...)",
     .build = reuse_shape},
    {.name = "reshape-to-constant",
     .capability = HN_CAP_SHAPE_FOLDING,
     .flags = HN_KEEPS_SHAPE,
     .from = "Reshape(x, target)",
     .when = "!is_constant(target)",
     .build = hn_reshape_to_result},
    {0},
};
