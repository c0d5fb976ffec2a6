#include "quant/emit/qdq_nodes.h"

const char *hn_qdq_name(const hn_value *base, const char *role)
{
    hn_model *model = base->graph->model;
    return hn_model_fresh_name(model, hn_format(model->arena, "%s_%s", base->name, role));
}

hn_scaling hn_qdq_scaling(const hn_value *base, hn_grid grid)
{
    hn_arena *arena = base->graph->model->arena;
    hn_value *scale =
        hn_splice_constant(base, "scale", hn_tensor_scalar(arena, HN_FLOAT, grid.scale));
    const hn_tensor *zero_point = hn_tensor_scalar(arena, grid.dtype, grid.zero_point);
    return (hn_scaling){scale, hn_splice_constant(base, "zero_point", zero_point), 0};
}

hn_value *hn_put_node(hn_place place, hn_op op, hn_value *a, hn_value *b, hn_value *output)
{
    hn_node *node = hn_node_new(place.graph, place.before, op, 1, 1);
    hn_node_set_input(node, 0, a);
    if (b)
        hn_node_set_input(node, 1, b);
    hn_node_set_output(node, 0, output);
    node->name = hn_qdq_name(output, node->op_type);
    return output;
}

static hn_value *put_scaled(hn_place place, hn_op op, hn_value *input, hn_scaling scaling,
                            hn_value *output)
{
    hn_node *node = hn_put_node(place, op, input, scaling.scale, output)->producer;
    const hn_tensor *scale = hn_constant(scaling.scale);
    if (scaling.zero_point)
        hn_node_set_input(node, 2, scaling.zero_point);
    if (scale ? scale->count > 1 : scaling.scale->type->shape.rank > 0)
        hn_attr_set_int(node, "axis", scaling.axis);
    return output;
}

hn_value *hn_put_quantize(hn_place place, hn_value *real, hn_scaling scaling, hn_value *output)
{
    return put_scaled(place, HN_OP_QuantizeLinear, real, scaling, output);
}

hn_value *hn_put_dequantize(hn_place place, hn_value *codes, hn_scaling scaling, hn_value *output)
{
    return put_scaled(place, HN_OP_DequantizeLinear, codes, scaling, output);
}

hn_value *hn_take_over(hn_value *value, const char *role)
{
    hn_node *node = value->producer;
    hn_value *other = hn_splice_value(node->graph, value, role);
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i] == value)
            hn_node_set_output(node, i, other);
    }
    return other;
}

void hn_replace_input(hn_node *node, int index, hn_value *value)
{
    hn_value *old = hn_input(node, index);
    hn_node_set_input(node, index, value);
    hn_splice_drop(old);
}

void hn_remove_with_constants(hn_node *node)
{
    for (int i = 0; i < node->input_count; i++)
        hn_replace_input(node, i, NULL);
    hn_node_remove(node);
}
