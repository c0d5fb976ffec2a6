#include "data/feedback.h"

#include "ops/traits.h"

enum { MOST_STEPS = 256, FIRST_STATE_INPUT = 5 };

typedef struct tracer {
    const hn_model_inputs *inputs;
    const hn_type *type; /* of the output; may be NULL */
    hn_feedbacks found;
    int steps;
    bool is_recurrent; /* the state is an LSTM's or the like, which never grows */
} tracer;

const hn_feedback *hn_feedback_find(hn_feedbacks all, const char *name)
{
    for (size_t i = 0; i < all.count; i++) {
        if (hn_streq(all.items[i].output, name) || hn_streq(all.items[i].input->name, name))
            return &all.items[i];
    }
    return NULL;
}

static bool can_take(const tracer *t, const hn_model_input *input)
{
    return input && input->type->kind == HN_TYPE_TENSOR && input->type->shape.rank >= 2 &&
           hn_dtype_is_real(input->type->dtype) && !hn_feedback_find(t->found, input->name) &&
           !(t->type && hn_type_contradicts(t->type, input->type));
}

static bool only_moves(const hn_node *node)
{
    return hn_op_has(node->op, HN_TRAIT_RESHAPE) ||
           HN_OP_AMONG(node->op, HN_OP_Identity, HN_OP_Cast, HN_OP_Transpose, HN_OP_Slice,
                       HN_OP_Split, HN_OP_Gather, HN_OP_QuantizeLinear, HN_OP_DequantizeLinear);
}

static bool is_recurrent(const hn_node *node)
{
    return HN_OP_AMONG(node->op, HN_OP_LSTM, HN_OP_GRU, HN_OP_RNN, HN_OP_MS_DynamicQuantizeLSTM);
}

/* The input whose successor the output is, in an operator that carries a state by itself. */
static const hn_value *earlier_state(const hn_node *node, int output)
{
    static const char now[] = "present", before[] = "past";
    if (is_recurrent(node))
        return output ? hn_input(node, FIRST_STATE_INPUT + output - 1) : NULL;
    const hn_parameter *made = node->schema ? hn_schema_output(node->schema, output) : NULL;
    for (int i = 0; made && hn_starts_with(made->name, now) && i < node->input_count; i++) {
        const char *name = hn_schema_input(node->schema, i)->name;
        if (hn_starts_with(name, before) &&
            hn_streq(name + strlen(before), made->name + strlen(now)))
            return hn_input(node, i);
    }
    return NULL;
}

/* An input that is only passed through is no state: something must be added to it on the way, and
 * the model must compute with the result. `used` says that a later value has another reader. */
static const hn_model_input *trace(tracer *t, const hn_value *value, bool extended, bool used)
{
    if (!value || ++t->steps > MOST_STEPS)
        return NULL;
    const hn_node *node = value->producer;
    if (!node) {
        const hn_model_input *input =
            extended && !value->graph->owner ? hn_model_inputs_find(t->inputs, value->name) : NULL;
        return can_take(t, input) ? input : NULL;
    }
    used |= value->use_count > 1;
    if (only_moves(node))
        return trace(t, hn_input(node, 0), extended, used);
    int output = 0;
    while (node->outputs[output] != value)
        output++;
    const hn_model_input *found = trace(t, earlier_state(node, output), true, true);
    t->is_recurrent |= found && is_recurrent(node);
    for (int i = 0; !found && node->op == HN_OP_Concat && i < node->input_count; i++)
        found = trace(t, hn_input(node, i), extended || used, used);
    for (hn_graph *g = node->subgraphs; !found && node->op == HN_OP_If && g; g = g->sibling) {
        if ((size_t)output < g->outputs.count)
            found = trace(t, g->outputs.items[output]->use.value, extended, used);
    }
    return found;
}

static const hn_model_input *first_that_fits(const tracer *t)
{
    const hn_model_input *fitting = NULL;
    for (size_t i = 0; i < t->inputs->count; i++) {
        const hn_model_input *input = &t->inputs->items[i];
        if (can_take(t, input) && t->type && hn_shape_same(t->type->shape, input->type->shape))
            return input;
        fitting = !fitting && can_take(t, input) ? input : fitting;
    }
    return fitting;
}

/* The first open axis is the batch if it leads, or is named so. Of several others, attention keeps
 * its tokens on the last but one. */
static int growing_axis(hn_shape shape)
{
    int axis = -1;
    for (int i = 1; i < shape.rank && shape.rank >= 3; i++) {
        const char *name = hn_dim_name(shape.dims[i]);
        bool is_batch = name && hn_contains_nocase(name, "batch");
        if (!hn_dim_is_fixed(shape.dims[i]) && !is_batch && axis != shape.rank - 2)
            axis = i;
    }
    return axis;
}

hn_feedbacks hn_feedbacks_of(hn_arena *arena, const hn_model *model, const hn_model_inputs *inputs,
                             hn_strings stated)
{
    tracer t = {.inputs = inputs};
    const hn_graph *graph = model->graph;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const hn_value *value = graph->outputs.items[i]->use.value;
        t.type = graph->outputs.items[i]->type;
        t.steps = 0;
        t.is_recurrent = false;
        const hn_model_input *input = trace(&t, value, false, false);
        for (size_t k = 0; !input && k < stated.count; k++)
            input = hn_streq(stated.items[k], value->name) ? first_that_fits(&t) : NULL;
        if (input)
            HN_PUSH(arena, t.found,
                    (hn_feedback){value->name, input,
                                  t.is_recurrent ? -1 : growing_axis(input->type->shape)});
    }
    return t.found.count < graph->outputs.count ? t.found : (hn_feedbacks){0};
}
