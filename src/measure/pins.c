#include "measure/pins.h"

#include "infer/infer.h"
#include "ir/clone.h"
#include "ir/order.h"
#include "measure/lookup.h"

/* Whether a last-bit change of a float input can change the result by far more. */
static bool amplifies(const hn_node *node)
{
    if (HN_IS_ONE_OF(node, HN_OP_ArgMax, HN_OP_ArgMin, HN_OP_Ceil, HN_OP_Cos, HN_OP_Equal,
                     HN_OP_Floor, HN_OP_Greater, HN_OP_GreaterOrEqual, HN_OP_Hardmax, HN_OP_Less,
                     HN_OP_LessOrEqual, HN_OP_Log, HN_OP_Mod, HN_OP_NonMaxSuppression,
                     HN_OP_NonZero, HN_OP_Reciprocal, HN_OP_Round, HN_OP_Sign, HN_OP_Sin, HN_OP_Tan,
                     HN_OP_TopK))
        return true;
    if (node->op == HN_OP_Cast)
        return !hn_dtype_is_float(node->outputs[0]->type->dtype);
    /* A norm's divisor is a sum over many elements, and does not come near zero by chance. */
    return node->op == HN_OP_Div && !hn_constant(hn_input(node, 1)) &&
           !hn_made_by(hn_input(node, 1), HN_OP_Sqrt);
}

static const hn_node *sigmoid_behind(const hn_value *value)
{
    const hn_node *node = value ? value->producer : NULL;
    if (HN_IS_ONE_OF(node, HN_OP_Flatten, HN_OP_Gather, HN_OP_Identity, HN_OP_Reshape, HN_OP_Resize,
                     HN_OP_Slice, HN_OP_Squeeze, HN_OP_Transpose, HN_OP_Unsqueeze, HN_OP_MaxPool))
        return sigmoid_behind(hn_input(node, 0));
    return node && node->op == HN_OP_Sigmoid ? node : NULL;
}

hn_strings hn_sigmoid_outputs(hn_arena *arena, const hn_model *model)
{
    hn_strings names = {0};
    for (size_t i = 0; i < model->graph->outputs.count; i++) {
        const hn_value *value = model->graph->outputs.items[i]->use.value;
        if (sigmoid_behind(value))
            HN_PUSH(arena, names, hn_strdup(arena, value->name));
    }
    return names;
}

static bool makes_an_output(const hn_node *sigmoid)
{
    const hn_graph *graph = sigmoid->graph;
    for (size_t i = 0; sigmoid->op == HN_OP_Sigmoid && i < graph->outputs.count; i++) {
        if (sigmoid_behind(graph->outputs.items[i]->use.value) == sigmoid)
            return true;
    }
    return false;
}

hn_model *hn_pin_reference(hn_arena *arena, const hn_model *model, bool all, hn_pins *pins)
{
    hn_model *copy = hn_model_clone(model);
    *pins = (hn_pins){0};
    if (hn_graph_sort(copy->graph, NULL) == HONE_OK)
        (void)hn_infer_model(copy, NULL); /* a value of unknown type is not pinned */
    HN_EACH_NODE (node, copy->graph) {
        bool is_pinned = (all && amplifies(node)) || makes_an_output(node);
        for (int i = 0; i < node->input_count && is_pinned; i++) {
            hn_value *value = hn_input(node, i);
            if (!value || !value->producer || value->output_count || hn_constant(value) ||
                value->type->kind != HN_TYPE_TENSOR || !hn_dtype_is_real(value->type->dtype))
                continue;
            hn_pin pin = {hn_strdup(arena, value->name), value->type->dtype};
            HN_PUSH(arena, *pins, pin);
            hn_graph_add_output(copy->graph, value,
                                hn_tensor_type(copy->arena, pin.dtype, (hn_shape){0}));
        }
    }
    return copy;
}

/* A value keeps its name through a rewrite only if it keeps its meaning. */
hn_model *hn_pin_candidate(const hn_model *model, const hn_pins *pins)
{
    hn_model *copy = hn_model_clone(model);
    hn_graph *graph = copy->graph;
    hn_map values = {.arena = copy->arena};
    HN_EACH_INITIALIZER (value, graph)
        *hn_map_slot(&values, hn_bytes_of(value->name)) = value;
    hn_map_node_outputs(&values, graph);

    for (size_t i = 0; i < pins->count; i++) {
        hn_pin pin = pins->items[i];
        hn_value *own = hn_map_get(&values, hn_bytes_of(pin.name));
        hn_value *given = hn_value_new(graph, hn_format(copy->arena, HN_PIN_PREFIX "%s", pin.name));
        const hn_type *type = hn_tensor_type(copy->arena, pin.dtype, (hn_shape){0});
        hn_graph_add_input(graph, given, type);
        if (!own) { /* it was fused away, and has nothing to show */
            hn_node *identity = hn_node_new(graph, NULL, HN_OP_Identity, 1, 1);
            hn_node_set_input(identity, 0, given);
            own = hn_value_new(graph, pin.name);
            hn_node_set_output(identity, 0, own);
        } else if (own->producer) {
            hn_value_redirect_readers(own, given);
        }
        hn_graph_add_output(graph, own, type);
    }
    return copy;
}
