#include "data/generate/usage.h"

#include <math.h>

#include "data/generate/relations.h"
#include "ops/traits.h"

enum { MOST_SIGHTINGS = 2048, MOST_STEPS_BACK = 8, BY_ATTRIBUTE = 100, NONE = -1 };

/* A value that still holds the input's elements, perhaps moved about, cast or shifted. */
typedef struct {
    const hn_value *value;
    const hn_node *call; /* through which a function was entered, or NULL */
    int64_t offset;
    bool negated;
    bool whole; /* nothing was added to it or taken from it */
} sighting;

typedef struct {
    hn_arena *arena, *scratch;
    hn_dtype dtype;
    hn_usage usage;
    bool weighs, precedes_softmax; /* weak signs of a mask */
    HN_VEC(sighting) queue;
    hn_map seen;
} tracer;

/* What an operator's input is, and which axis of which other input bounds it. */
static const struct operand {
    hn_op op;
    int input;
    hn_input_role role;
    int bound_input, bound_axis;
} operands[] = {
    {HN_OP_Gather, 1, HN_ROLE_INDEX, 0, BY_ATTRIBUTE},
    {HN_OP_GatherElements, 1, HN_ROLE_INDEX, 0, BY_ATTRIBUTE},
    {HN_OP_Scatter, 1, HN_ROLE_INDEX, 0, BY_ATTRIBUTE},
    {HN_OP_ScatterElements, 1, HN_ROLE_INDEX, 0, BY_ATTRIBUTE},
    {HN_OP_SoftmaxCrossEntropyLoss, 1, HN_ROLE_INDEX, 0, 1},
    {HN_OP_NegativeLogLikelihoodLoss, 1, HN_ROLE_INDEX, 0, 1},
    {HN_OP_RotaryEmbedding, 3, HN_ROLE_INDEX, 1, 0},
    {HN_OP_RoiAlign, 2, HN_ROLE_INDEX, 0, 0},
    {HN_OP_ML_ArrayFeatureExtractor, 1, HN_ROLE_INDEX, 0, -1},
    {HN_OP_MS_GatherBlockQuantized, 1, HN_ROLE_INDEX, 0, 0},
    {HN_OP_MS_RotaryEmbedding, 1, HN_ROLE_INDEX, 2, 0},
    {HN_OP_MS_EmbedLayerNormalization, 0, HN_ROLE_INDEX, 2, 0},
    {HN_OP_MS_EmbedLayerNormalization, 1, HN_ROLE_INDEX, 4, 0},
    {HN_OP_MS_EmbedLayerNormalization, 8, HN_ROLE_INDEX, 3, 0},
    {HN_OP_LSTM, 4, HN_ROLE_LENGTH, 0, 0},
    {HN_OP_GRU, 4, HN_ROLE_LENGTH, 0, 0},
    {HN_OP_RNN, 4, HN_ROLE_LENGTH, 0, 0},
    {HN_OP_Split, 1, HN_ROLE_PARTS, 0, BY_ATTRIBUTE},
    {HN_OP_MS_EmbedLayerNormalization, 7, HN_ROLE_MASK, NONE, 0},
    {HN_OP_MS_Attention, 3, HN_ROLE_MASK, NONE, 0},
    {HN_OP_MS_MultiHeadAttention, 4, HN_ROLE_MASK, NONE, 0},
    {HN_OP_Reshape, 1, HN_ROLE_NEW_SHAPE, NONE, 0},
    {HN_OP_Expand, 1, HN_ROLE_ONE, NONE, 0},
    {HN_OP_Resize, 2, HN_ROLE_ONE, NONE, 0},
    {HN_OP_Upsample, 1, HN_ROLE_ONE, NONE, 0},
    {HN_OP_Slice, 4, HN_ROLE_ONE, NONE, 0},
    {HN_OP_Range, 2, HN_ROLE_ONE, NONE, 0},
    {HN_OP_Slice, 1, HN_ROLE_START, NONE, 0},
    {HN_OP_Range, 0, HN_ROLE_START, NONE, 0},
    {HN_OP_SequenceAt, 1, HN_ROLE_START, NONE, 0},
    {HN_OP_SequenceErase, 1, HN_ROLE_START, NONE, 0},
    {HN_OP_SequenceInsert, 2, HN_ROLE_START, NONE, 0},
    {HN_OP_CumSum, 1, HN_ROLE_START, NONE, 0},
    {HN_OP_Slice, 2, HN_ROLE_COUNT, NONE, 0},
    {HN_OP_Range, 1, HN_ROLE_COUNT, NONE, 0},
    {HN_OP_Tile, 1, HN_ROLE_COUNT, NONE, 0},
    {HN_OP_TopK, 1, HN_ROLE_COUNT, NONE, 0},
    {HN_OP_Pad, 1, HN_ROLE_COUNT, NONE, 0},
    {HN_OP_Loop, 0, HN_ROLE_COUNT, NONE, 0},
    {HN_OP_OneHot, 1, HN_ROLE_COUNT, NONE, 0},
    {HN_OP_Resize, 3, HN_ROLE_COUNT, NONE, 0},
    {HN_OP_ConstantOfShape, 0, HN_ROLE_COUNT, NONE, 0},
    {HN_OP_Div, 1, HN_ROLE_POSITIVE, NONE, 0},
    {HN_OP_Mod, 1, HN_ROLE_POSITIVE, NONE, 0},
    {HN_OP_Sqrt, 0, HN_ROLE_POSITIVE, NONE, 0},
    {HN_OP_Log, 0, HN_ROLE_POSITIVE, NONE, 0},
    {HN_OP_Reciprocal, 0, HN_ROLE_POSITIVE, NONE, 0},
    {HN_OP_BatchNormalization, 4, HN_ROLE_POSITIVE, NONE, 0},
    {HN_OP_QuantizeLinear, 1, HN_ROLE_POSITIVE, NONE, 0},
    {HN_OP_DequantizeLinear, 1, HN_ROLE_POSITIVE, NONE, 0},
    {HN_OP_Div, 0, HN_ROLE_SIGNED, NONE, 0},
    {HN_OP_Mod, 0, HN_ROLE_SIGNED, NONE, 0},
    {HN_OP_Abs, 0, HN_ROLE_SIGNED, NONE, 0},
    {HN_OP_Sign, 0, HN_ROLE_SIGNED, NONE, 0},
    {HN_OP_Relu, 0, HN_ROLE_SIGNED, NONE, 0},
};

/* The attributes that list what an operator can tell apart. */
static const char *const category_lists[] = {
    "keys_strings", "keys_int64s", "cats_strings",      "cats_int64s",
    "pool_strings", "pool_int64s", "string_vocabulary", "int64_vocabulary",
};

static void note(tracer *t, hn_input_role role)
{
    t->usage.role = role > t->usage.role ? role : t->usage.role;
}

static void note_bound(tracer *t, const sighting *s, hn_dim size)
{
    HN_PUSH(t->arena, t->usage.bounds, (hn_bound){size, s->offset});
}

/* A node's input; in a function's body, the argument that it stands for. */
static const hn_value *operand_of(const sighting *s, const hn_node *node, int index)
{
    const hn_value *value = hn_input(node, index);
    for (size_t i = 0; s->call && value && value->is_input && i < value->graph->inputs.count; i++)
        if (value->graph->inputs.items[i].value == value && !value->graph->owner)
            return hn_input(s->call, (int)i);
    return value;
}

/* NaN unless the value is one number, perhaps cast or repeated. */
static double number_in(const hn_value *value)
{
    for (int step = 0; value && step < MOST_STEPS_BACK; step++) {
        const hn_tensor *tensor = hn_constant(value);
        if (tensor)
            return tensor->count == 1 && hn_dtype_is_plain(tensor->dtype)
                       ? hn_tensor_double(tensor, 0)
                       : NAN;
        const hn_node *node = value->producer;
        bool same = node && (node->op == HN_OP_Cast || node->op == HN_OP_CastLike ||
                             node->op == HN_OP_Expand || hn_op_has(node->op, HN_TRAIT_RESHAPE));
        value = same ? hn_input(node, 0) : NULL;
    }
    return NAN;
}

static bool is_filler(double number)
{
    return number <= -1000;
}

static void follow(tracer *t, sighting s, const hn_value *value)
{
    if (!value || t->queue.count == MOST_SIGHTINGS)
        return;
    void **seen = hn_map_slot(&t->seen, HN_KEY(value));
    s.value = value;
    if (!*seen)
        HN_PUSH(t->scratch, t->queue, s);
    *seen = t;
}

static void follow_into(tracer *t, sighting s, const hn_graph *body, int index)
{
    if (body && (size_t)index < body->inputs.count)
        follow(t, s, body->inputs.items[index].value);
}

static bool moves_elements(const hn_node *node, int index)
{
    if (HN_OP_AMONG(node->op, HN_OP_Concat, HN_OP_Min, HN_OP_Max, HN_OP_And, HN_OP_Or))
        return true;
    if (index > 0)
        return node->op == HN_OP_Where;
    return HN_OP_AMONG(node->op, HN_OP_Transpose, HN_OP_Slice, HN_OP_Split, HN_OP_Gather,
                       HN_OP_GatherElements, HN_OP_GatherND, HN_OP_Expand, HN_OP_Tile, HN_OP_Pad,
                       HN_OP_Clip, HN_OP_ReduceMax, HN_OP_SequenceAt, HN_OP_ConcatFromSequence,
                       HN_OP_OptionalGetElement, HN_OP_StringNormalizer, HN_OP_MS_Tokenizer);
}

/* Sums shift an index, and 1 - x turns a mask around. */
static void follow_sum(tracer *t, sighting s, const hn_node *node, int index)
{
    double other = number_in(operand_of(&s, node, 1 - index));
    bool subtracted = node->op == HN_OP_Sub && index == 1;
    if (subtracted && other == 1) {
        t->weighs = true;
        s.negated = !s.negated;
    } else if (!subtracted && hn_dtype_is_integer(t->dtype) && fabs(other) < INT32_MAX) {
        s.offset += (int64_t)(node->op == HN_OP_Sub ? -other : other);
    } else {
        return;
    }
    s.whole = false;
    follow(t, s, hn_output(node, 0));
}

static void follow_through(tracer *t, sighting s, const hn_node *node, int index)
{
    const hn_function *function = hn_model_function(node->graph->model, node);
    bool same = HN_OP_AMONG(node->op, HN_OP_Cast, HN_OP_CastLike, HN_OP_Identity, HN_OP_Not) ||
                hn_op_has(node->op, HN_TRAIT_RESHAPE);
    if (function) {
        s.call = node;
        follow_into(t, s, function->body, index);
    } else if (node->op == HN_OP_Scan || (node->op == HN_OP_Loop && index > 0)) {
        follow_into(t, s, node->subgraphs, index);
    } else if (node->op == HN_OP_Add || node->op == HN_OP_Sub) {
        follow_sum(t, s, node, index);
    } else if ((same && index == 0) || moves_elements(node, index)) {
        s.whole &= same;
        s.negated ^= node->op == HN_OP_Not;
        for (int i = 0; i < node->output_count; i++)
            follow(t, s, node->outputs[i]);
    }
}

static void read_operand(tracer *t, const sighting *s, const hn_node *node,
                         const struct operand *operand)
{
    bool piece_of_shape = operand->role == HN_ROLE_NEW_SHAPE && !s->whole;
    note(t, piece_of_shape ? HN_ROLE_ONE : operand->role);
    if (operand->bound_input == NONE)
        return;
    int64_t axis =
        operand->bound_axis == BY_ATTRIBUTE ? hn_attr_int(node, "axis") : operand->bound_axis;
    hn_dim size;
    if (!hn_axis_size(operand_of(s, node, operand->bound_input), axis, &size))
        size = hn_dim_unknown(node->graph->model->dims);
    note_bound(t, s, size);
}

/* Each index is a tuple, whose members all stay below the shortest of their axes. */
static void read_index_tuples(tracer *t, const sighting *s, const hn_node *node)
{
    note(t, HN_ROLE_INDEX);
    hn_dim width, size;
    int64_t first = hn_attr_int(node, "batch_dims");
    bool known = hn_axis_size(s->value, -1, &width) && hn_dim_is_const(width);
    for (int64_t i = 0; first >= 0 && hn_axis_size(operand_of(s, node, 0), first + i, &size); i++)
        if (!known || i < width.constant)
            note_bound(t, s, size);
}

/* An integer that is compared with 0, 1, 2, ... is a length. */
static void read_comparison(tracer *t, const sighting *s, const hn_value *other)
{
    for (int step = 0; other && step < MOST_STEPS_BACK; step++) {
        const hn_tensor *list = hn_constant(other);
        const hn_node *node = other->producer;
        hn_dim size;
        if (list && list->count > 2 && hn_dtype_is_plain(list->dtype) &&
            hn_tensor_int(list, 0) == 0 &&
            hn_tensor_int(list, list->count - 1) == (int64_t)list->count - 1) {
            note(t, HN_ROLE_LENGTH);
            note_bound(t, s, hn_dim_const((int64_t)list->count));
        } else if (hn_made_by(other, HN_OP_Range)) {
            note(t, HN_ROLE_LENGTH);
            if (hn_axis_size(other, 0, &size))
                note_bound(t, s, size);
        }
        bool same = node && (node->op == HN_OP_Cast || hn_op_has(node->op, HN_TRAIT_RESHAPE) ||
                             moves_elements(node, 0));
        other = same ? hn_input(node, 0) : NULL;
    }
}

static void read_equality(tracer *t, const sighting *s, double other)
{
    if (other == 0 || other == 1)
        note(t, HN_ROLE_MASK);
    if (other >= 0 && other < INT32_MAX && !t->usage.has_pad) {
        t->usage.has_pad = true;
        t->usage.pad = (int64_t)other - s->offset;
    }
}

static void read_product(tracer *t, const sighting *s, const hn_value *other)
{
    bool scalar = hn_shape_count(s->value->type->shape) == 1;
    if (!other)
        return;
    if (is_filler(number_in(other)))
        note(t, HN_ROLE_MASK);
    else if (scalar && hn_shape_count(other->type->shape) != 1)
        note(t, HN_ROLE_POSITIVE);
    else
        t->weighs |= hn_dtype_is_real(other->type->dtype) && !hn_constant(other);
}

static void read_categories(tracer *t, const hn_node *node)
{
    for (size_t i = 0; i < HN_COUNT(category_lists) && !t->usage.choices; i++) {
        const hn_attr *list = hn_attr_find(node, category_lists[i]);
        if (list && list->count &&
            list->kind == (t->dtype == HN_STRING ? HN_ATTR_STRINGS : HN_ATTR_INTS))
            t->usage.choices = hn_attr_as_tensor(t->arena, list);
    }
    if (t->usage.choices)
        note(t, HN_ROLE_CHOICE);
}

static void read_special(tracer *t, const sighting *s, const hn_node *node, int index)
{
    const hn_value *other = index < 2 ? operand_of(s, node, 1 - index) : NULL;
    const hn_node *next = hn_output(node, 0) ? hn_sole_reader(hn_output(node, 0)) : NULL;
    double number = number_in(other);
    switch (node->op) {
    case HN_OP_GatherND:
    case HN_OP_ScatterND:
        if (index == 1)
            read_index_tuples(t, s, node);
        break;
    case HN_OP_OneHot:
        if (index == 0 && number >= 1 && number < INT32_MAX) {
            note(t, HN_ROLE_INDEX);
            note_bound(t, s, hn_dim_const((int64_t)number));
        }
        break;
    case HN_OP_Less:
    case HN_OP_LessOrEqual:
    case HN_OP_Greater:
    case HN_OP_GreaterOrEqual:
        if (hn_dtype_is_integer(t->dtype))
            read_comparison(t, s, other);
        t->weighs |= number >= 0 && number <= 1;
        break;
    case HN_OP_Equal:
        read_equality(t, s, number);
        break;
    case HN_OP_Cast:
        if (t->dtype == HN_STRING)
            note(t, HN_ROLE_NUMERAL);
        else if (hn_attr_int(node, "to") == HN_BOOL)
            note(t, HN_ROLE_MASK);
        break;
    case HN_OP_Where:
        if (index == 0 && is_filler(number))
            t->usage.inverted = !s->negated;
        break;
    case HN_OP_Mul:
        read_product(t, s, other);
        break;
    case HN_OP_Pow:
        if (index == 0 && number != floor(number))
            note(t, HN_ROLE_POSITIVE);
        break;
    case HN_OP_Add:
        t->precedes_softmax |= next && next->op == HN_OP_Softmax;
        break;
    default:
        read_categories(t, node);
    }
}

static void read_use(tracer *t, const sighting *s, const hn_node *node, int index)
{
    const hn_parameter *parameter = node->schema ? hn_schema_input(node->schema, index) : NULL;
    if (parameter && hn_streq(parameter->name, "axes"))
        note(t, HN_ROLE_POSITION);
    for (size_t i = 0; i < HN_COUNT(operands); i++)
        if (operands[i].op == node->op && operands[i].input == index)
            read_operand(t, s, node, &operands[i]);
    read_special(t, s, node, index);
    follow_through(t, *s, node, index);
}

/* For where the graph left doubt. Bytes that are multiplied are more likely pixels than a mask. */
static hn_input_role guessed_role(const tracer *t, const hn_value *input)
{
    bool integer = hn_dtype_is_integer(t->dtype), rows = input->type->shape.rank > 1;
    if (t->dtype == HN_BOOL)
        return HN_ROLE_MASK;
    if (hn_contains_nocase(input->name, "mask"))
        return t->precedes_softmax && !integer ? HN_ROLE_ADDITIVE_MASK : HN_ROLE_MASK;
    if (integer && hn_contains_nocase(input->name, "position"))
        return HN_ROLE_POSITION;
    if (integer && !rows && hn_contains_nocase(input->name, "length"))
        return HN_ROLE_LENGTH;
    return integer && rows && t->weighs && hn_dtype_bits(t->dtype) > 8 ? HN_ROLE_MASK
                                                                       : HN_ROLE_PLAIN;
}

hn_usage hn_usage_of(hn_arena *arena, const hn_value *input, hn_dtype dtype)
{
    hn_arena *scratch = hn_arena_new();
    tracer t = {.arena = arena, .scratch = scratch, .dtype = dtype, .seen = {.arena = scratch}};
    follow(&t, (sighting){.whole = true}, input);
    for (size_t i = 0; i < t.queue.count; i++) {
        sighting s = t.queue.items[i];
        HN_EACH_USE (use, s.value)
            if (use->node)
                read_use(&t, &s, use->node, (int)(use - use->node->inputs));
    }
    if (t.usage.role < HN_ROLE_POSITION)
        note(&t, guessed_role(&t, input));
    hn_arena_free(scratch);
    return t.usage;
}
