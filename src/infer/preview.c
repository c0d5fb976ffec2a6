/* The operators of ONNX's preview domains. They have no schemas here, so they go by name. */
#include "infer/rule.h"

/* After the rate and the step come the tensors, their gradients, and then their state. Each tensor
 * and each piece of state has an output. */
static hone_status infer_optimizer(hn_infer *in)
{
    int tensors = in->node->input_count - 2 - in->node->output_count;
    for (int i = 0; tensors > 0 && i < in->node->output_count; i++)
        hn_set_type(in, i, hn_input_type(in, 2 + i + (i < tensors ? 0 : tensors)), NULL);
    return HONE_OK;
}

static hone_status infer_flex_attention(hn_infer *in)
{
    hn_type type = {HN_TYPE_TENSOR, hn_input_type(in, 0)->dtype,
                    .shape = HN_SHAPE(hn_input_dim(in, 0, 0), hn_input_dim(in, 0, 1),
                                      hn_input_dim(in, 0, 2), hn_input_dim(in, 2, 3))};
    hn_set_type(in, 0, &type, NULL);
    return HONE_OK;
}

hn_infer_rule *hn_preview_rule(const hn_node *node)
{
    static const struct {
        const char *domain, *name;
        hn_infer_rule *rule;
    } rules[] = {
        {"ai.onnx.preview", "FlexAttention", infer_flex_attention},
        {"ai.onnx.preview.training", "Adagrad", infer_optimizer},
        {"ai.onnx.preview.training", "Adam", infer_optimizer},
        {"ai.onnx.preview.training", "Momentum", infer_optimizer},
    };
    for (size_t i = 0; i < HN_COUNT(rules); i++)
        if (hn_streq(node->domain, rules[i].domain) && hn_streq(node->op_type, rules[i].name))
            return hn_graph_opset(node->graph, node->domain) == 1 ? rules[i].rule : NULL;
    return NULL;
}
