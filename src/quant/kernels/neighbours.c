/* What the fusions ask of, and do to, the nodes beside a kernel. */
#include "quant/kernels/steps.h"

static void drop_unread(hn_value *value)
{
    hn_node *node = value && !value->removed ? value->producer : NULL;
    if (!node || node->subgraphs) {
        hn_drop_constant(value);
    } else if (!hn_node_is_used(node)) {
        for (int i = 0; i < node->input_count; i++)
            hn_read_instead(node, i, NULL);
        hn_node_remove(node);
    }
}

void hn_read_instead(hn_node *node, int index, hn_value *value)
{
    hn_value *old = hn_input(node, index);
    if (old == value)
        return;
    hn_node_set_input(node, index, value);
    drop_unread(old);
}

hn_node *hn_follower(const hn_node *node)
{
    hn_node *reader = node->output_count == 1 ? hn_sole_reader(node->outputs[0]) : NULL;
    return reader && reader->graph == node->graph && hn_output(reader, 0) ? reader : NULL;
}

hn_value *hn_other_input(const hn_node *node, const hn_value *one)
{
    return hn_input(node, hn_input(node, 0) == one);
}

void hn_take_outputs(hn_node *node, hn_node *reader)
{
    hn_value *old = node->outputs[0];
    for (int i = 0; i < reader->output_count; i++) {
        hn_value *output = reader->outputs[i];
        hn_node_set_output(reader, i, NULL);
        hn_node_set_output(node, i, output);
    }
    hn_remove_with_constants(reader);
    old->removed = true;
}

const char *hn_activation_of(const hn_node *node)
{
    switch (node->op) {
    case HN_OP_Relu:
        return "relu";
    case HN_OP_Gelu:
        return hn_streq(hn_attr_string(node, "approximate"), "tanh") ? "gelu_tanh" : "gelu";
    case HN_OP_MS_Gelu:
    case HN_OP_MS_BiasGelu:
        return "gelu";
    case HN_OP_MS_FastGelu:
        return "gelu_tanh";
    case HN_OP_Swish:
    case HN_OP_MS_QuickGelu:
        return "swish";
    default:
        return NULL;
    }
}
