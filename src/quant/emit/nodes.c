#include "quant/emit/nodes.h"

hn_value *hn_splice_value(hn_graph *graph, const hn_value *base, const char *role)
{
    const char *hint = hn_format(graph->model->arena, "%s_%s", base->name, role);
    return hn_value_new(graph, hn_model_fresh_name(graph->model, hint));
}

hn_value *hn_splice_constant(const hn_value *base, const char *role, const hn_tensor *tensor)
{
    hn_value *value = hn_splice_value(base->graph, base, role);
    hn_value_set_initializer(value, tensor);
    return value;
}

static hn_value *make(hn_value *output, hn_node *before, hn_op op, hn_value *a, hn_value *b)
{
    hn_node *node = hn_node_new(output->graph, before, op, b ? 2 : 1, 1);
    hn_node_set_input(node, 0, a);
    if (b)
        hn_node_set_input(node, 1, b);
    hn_node_set_output(node, 0, output);
    node->name = output->name;
    return output;
}

hn_value *hn_splice_before(hn_node *place, const char *role, hn_op op, hn_value *a, hn_value *b)
{
    return make(hn_splice_value(place->graph, hn_output(place, 0), role), place, op, a, b);
}

hn_value *hn_splice_after(hn_value *a, const char *role, hn_op op, hn_value *b)
{
    hn_node *before = a->producer ? a->producer->next : a->graph->first;
    return make(hn_splice_value(a->graph, a, role), before, op, a, b);
}

void hn_splice_replace(hn_node *old, hn_node *heir, hn_value *result)
{
    hn_value *output = hn_output(old, 0);
    hn_node_set_output(old, 0, NULL);
    hn_node_set_output(result->producer, 0, output);
    result->removed = true;
    if (*old->name)
        heir->name = old->name;
    heir->extra = old->extra;
    for (int i = 0; i < old->input_count; i++) {
        hn_value *input = hn_input(old, i);
        hn_node_set_input(old, i, NULL);
        hn_splice_drop(input);
    }
    hn_node_remove(old);
}

void hn_splice_drop(hn_value *value)
{
    if (!value || value->removed || value->use_count > 0 || value->is_input)
        return;
    hn_value *source = hn_made_by(value, HN_OP_Transpose) ? hn_input(value->producer, 0) : NULL;
    if (!hn_constant(source ? source : value))
        return;
    if (value->producer)
        hn_node_remove(value->producer);
    else
        hn_value_remove_initializer(value);
    hn_splice_drop(source);
}
