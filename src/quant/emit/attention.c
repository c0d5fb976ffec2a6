/* ONNX Runtime's Attention multiplies by its weights itself, in float or with one scale for the
 * whole input. Any other form needs the product apart, and MultiHeadAttention for the rest. */
#include "quant/emit/products.h"

/* Attention stacks the keys and values of its cache along a first axis. */
static hn_value *part_of_cache(hn_node *node, int index)
{
    hn_value *past = hn_input(node, 4);
    return past ? hn_insert_before(node, "past", HN_OP_Gather, past,
                                   hn_make_scalar(node->outputs[0], "part", HN_INT64, index))
                : NULL;
}

static void stack_cache(hn_node *node, hn_node *attention)
{
    hn_value *present = hn_output(node, 1), *parts[2];
    for (int i = 0; i < 2; i++) {
        hn_value *part = hn_make_value(node->graph, present, i ? "value" : "key");
        hn_node_set_output(attention, 1 + i, part);
        parts[i] = hn_insert_before(node, "present", HN_OP_Unsqueeze, part, NULL);
        hn_set_axis(parts[i]->producer, 0);
    }
    hn_node_set_output(node, 1, NULL);
    hn_insert_node(hn_place_before(node), HN_OP_Concat, parts[0], parts[1], present);
    hn_with_int(present, "axis", 0);
}

hn_value *hn_attend(const hn_layer *layer, hn_value *projected)
{
    hn_node *node = layer->node;
    int64_t width = (int64_t)layer->weight->filters / 3;
    hn_value *parts[3], *key_cache = part_of_cache(node, 0), *value_cache = part_of_cache(node, 1);
    for (int i = 0; i < 3; i++)
        parts[i] = hn_insert_slice(node, projected, -1, i * width, (i + 1) * width);
    hn_value *y =
        hn_insert_before(node, "attended", HN_OP_MS_MultiHeadAttention, parts[0], parts[1]);
    hn_set_more_inputs(y->producer, 2,
                       (hn_value *[]){parts[2], NULL, hn_input(node, 3), hn_input(node, 5),
                                      key_cache, value_cache},
                       6);
    hn_copy_attributes(node, y->producer);
    if (hn_output(node, 1))
        stack_cache(node, y->producer);
    return y;
}
