#include "quant/emit/nodes.h"

const char *hn_make_name(const hn_value *base, const char *role)
{
    hn_model *model = base->graph->model;
    return hn_model_fresh_name(model, hn_format(model->arena, "%s_%s", base->name, role));
}

hn_value *hn_make_value(hn_graph *graph, const hn_value *base, const char *role)
{
    return hn_value_new(graph, hn_make_name(base, role));
}

hn_value *hn_make_constant(const hn_value *base, const char *role, const hn_tensor *tensor)
{
    hn_value *value = hn_make_value(base->graph, base, role);
    hn_value_set_initializer(value, tensor);
    return value;
}

hn_value *hn_make_scalar(const hn_value *base, const char *role, hn_dtype dtype, double number)
{
    return hn_make_constant(base, role, hn_tensor_scalar(base->graph->model->arena, dtype, number));
}

hn_value *hn_make_int64s(const hn_value *base, const char *role, const int64_t *items, size_t count)
{
    return hn_make_constant(base, role, hn_tensor_int64s(base->graph->model->arena, items, count));
}

hn_value *hn_make_scaled(const hn_value *base, const char *role, const hn_tensor *tensor,
                         double factor)
{
    hn_tensor *result =
        hn_tensor_new(base->graph->model->arena, tensor->dtype, tensor->rank, tensor->dims);
    for (size_t i = 0; i < tensor->count; i++)
        hn_tensor_set_double(result, i, hn_tensor_double(tensor, i) * factor);
    return hn_make_constant(base, role, result);
}

/* The node is named as its output. */
static hn_value *insert(hn_place place, hn_op op, hn_value *a, hn_value *b, hn_value *output)
{
    hn_node *node = hn_node_new(place.graph, place.before, op, b ? 2 : 1, 1);
    hn_node_set_input(node, 0, a);
    if (b)
        hn_node_set_input(node, 1, b);
    hn_node_set_output(node, 0, output);
    node->name = output->name;
    return output;
}

hn_value *hn_insert_node(hn_place place, hn_op op, hn_value *a, hn_value *b, hn_value *output)
{
    insert(place, op, a, b, output)->producer->name = hn_make_name(output, hn_op_name(op));
    return output;
}

hn_value *hn_insert_before(hn_node *node, const char *role, hn_op op, hn_value *a, hn_value *b)
{
    return insert(hn_place_before(node), op, a, b,
                  hn_make_value(node->graph, node->outputs[0], role));
}

hn_value *hn_insert_after(hn_value *a, const char *role, hn_op op, hn_value *b)
{
    hn_place place = {a->graph, a->producer ? a->producer->next : a->graph->first};
    return insert(place, op, a, b, hn_make_value(a->graph, a, role));
}

hn_value *hn_with_int(hn_value *output, const char *name, int64_t number)
{
    hn_attr_set_int(output->producer, name, number);
    return output;
}

hn_value *hn_insert_slice(hn_node *place, hn_value *x, int64_t axis, int64_t start, int64_t end)
{
    hn_value *y = hn_insert_before(place, "part", HN_OP_Slice, x, NULL);
    hn_node_set_input(y->producer, 1, hn_make_int64s(y, "start", &start, 1));
    hn_node_set_input(y->producer, 2, hn_make_int64s(y, "end", &end, 1));
    hn_node_set_input(y->producer, 3, hn_make_int64s(y, "axis", &axis, 1));
    return y;
}

void hn_set_axis(hn_node *node, int64_t axis)
{
    if (hn_schema_attr(node->schema, "axes"))
        hn_attr_set_ints(node, "axes", &axis, 1);
    else
        hn_node_set_input(node, 1, hn_make_int64s(node->outputs[0], "axes", &axis, 1));
}

void hn_set_more_inputs(hn_node *node, int first, hn_value *const *inputs, int count)
{
    for (int i = 0; i < count; i++)
        if (inputs[i])
            hn_node_set_input(node, first + i, inputs[i]);
}

void hn_copy_attributes(const hn_node *from, hn_node *to)
{
    for (int i = 0; i < from->attr_count; i++)
        if (hn_schema_attr(to->schema, from->attrs[i].name))
            hn_attr_set(to, from->attrs[i]);
}

hn_value *hn_insert_scaling(hn_place place, hn_op op, hn_value *x, hn_scaling scaling,
                            hn_value *output)
{
    hn_node *node = hn_insert_node(place, op, x, scaling.scale, output)->producer;
    const hn_tensor *scale = hn_constant(scaling.scale);
    if (scaling.zero_point)
        hn_node_set_input(node, 2, scaling.zero_point);
    if (scale ? scale->count > 1 : scaling.scale->type->shape.rank > 0)
        hn_attr_set_int(node, "axis", scaling.axis);
    return output;
}

hn_value *hn_insert_dequantize(hn_place place, hn_value *codes, hn_scaling scaling,
                               const hn_value *base)
{
    hn_value *output = hn_make_value(place.graph, base, "dequantized");
    return hn_insert_scaling(place, HN_OP_DequantizeLinear, codes, scaling, output);
}

hn_value *hn_detach_output(hn_value *value, const char *role)
{
    hn_node *node = value->producer;
    hn_value *other = hn_make_value(node->graph, value, role);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] == value)
            hn_node_set_output(node, i, other);
    return other;
}

void hn_replace_node(hn_node *old, hn_value *result)
{
    hn_value *output = hn_output(old, 0);
    hn_node_set_output(old, 0, NULL);
    hn_node_set_output(result->producer, 0, output);
    result->removed = true;
    hn_remove_with_constants(old);
}

void hn_remove_with_constants(hn_node *node)
{
    for (int i = 0; i < node->input_count; i++)
        hn_replace_input(node, i, NULL);
    hn_node_remove(node);
}

void hn_drop_constant(hn_value *value)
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
    hn_drop_constant(source);
}

void hn_replace_input(hn_node *node, int index, hn_value *value)
{
    hn_value *old = hn_input(node, index);
    hn_node_set_input(node, index, value);
    hn_drop_constant(old);
}
