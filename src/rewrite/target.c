#include "rewrite/target.h"

enum { MOST_TYPES = 8 };

bool hn_target_is_cpu(const hn_target *target)
{
    return target->own_operators && hn_streq(target->provider, "CPUExecutionProvider");
}

static hn_support ask(const hn_target *target, const hn_graph *graph, hn_op op,
                      hn_support_query query)
{
    for (size_t i = 0; i < target->avoided.count; i++)
        if (hn_streq_nocase(target->avoided.items[i], hn_op_name(op)))
            return HN_SUPPORT_NO;
    if (!target->provider)
        return HN_SUPPORT_YES;
    query.provider = target->provider;
    query.device = target->device;
    query.domain = hn_op_domain(op);
    query.op_type = hn_op_name(op);
    int64_t opset = hn_graph_opset(graph, query.domain);
    query.opset = opset ? opset : 1;
    hn_support_answer answer = hn_support_ask(&query);
    return answer.reason == HN_REASON_MISSING_QDQ ? HN_SUPPORT_YES : answer.support;
}

hn_support hn_target_has(const hn_target *target, const hn_graph *graph, hn_op op)
{
    return ask(target, graph, op, (hn_support_query){0});
}

static hn_dtype dtype_of(const hn_value *value)
{
    return value && value->type->kind == HN_TYPE_TENSOR ? value->type->dtype : HN_UNDEFINED;
}

hn_support hn_target_runs(const hn_target *target, const hn_node *node)
{
    if (node->op == HN_OP_UNKNOWN)
        return HN_SUPPORT_UNKNOWN;
    hn_dtype inputs[MOST_TYPES], outputs[MOST_TYPES];
    for (int i = 0; i < MOST_TYPES; i++) {
        inputs[i] = dtype_of(hn_input(node, i));
        outputs[i] = dtype_of(hn_output(node, i));
    }
    return ask(
        target, node->graph, node->op,
        (hn_support_query){
            .inputs = inputs,
            .outputs = outputs,
            .input_count = node->input_count < MOST_TYPES ? node->input_count : MOST_TYPES,
            .output_count = node->output_count < MOST_TYPES ? node->output_count : MOST_TYPES});
}
