/* Calls of local functions. The body is inferred afresh for each call and then forgets what it
 * learnt, since that need not hold for another call. */
#include "infer/merge.h"
#include "ir/check.h"

/* Functions that each call the next one twice are exponentially large once expanded. */
enum { MOST_NODES_VISITED = 1 << 16 };

bool hn_resolve_references(const hn_call *call, const hn_node *node, hn_node *out)
{
    *out = *node;
    bool refers = false;
    for (int i = 0; i < node->attr_count; i++)
        refers |= node->attrs[i].reference != NULL;
    if (!refers || !call)
        return !refers;
    out->attrs = HN_ARRAY(call->arena, hn_attr, node->attr_count);
    out->attr_count = 0;
    for (int i = 0; i < node->attr_count; i++) {
        const hn_attr *own = &node->attrs[i];
        const hn_attr *attr =
            own->reference ? hn_call_attr(call->node, call->function, own->reference) : own;
        if (!attr)
            continue;
        if (attr != own && hn_attr_holds_graphs(attr))
            return false;
        out->attrs[out->attr_count] = *attr;
        out->attrs[out->attr_count++].name = own->name;
    }
    return !node->schema || hn_node_fits(out, node->schema, NULL) == HONE_OK;
}

static void forget(hn_graph *body)
{
    HN_EACH_GRAPH (graph, body) {
        HN_EACH_VALUE (value, graph) {
            value->type = &hn_unknown_type;
            value->elements = NULL;
        }
        HN_EACH_NODE (node, graph)
            node->inferred_at = 0;
    }
}

/* The outermost call is always within its budget. */
static bool may_enter(const hn_call *call)
{
    if (!call->outer)
        return true;
    if (*call->budget == 0 || call->scope > HN_DEEPEST_NESTING)
        return false;
    for (const hn_call *outer = call->outer; outer; outer = outer->outer)
        if (outer->function == call->function)
            return false;
    size_t cost = hn_graph_count_deep(call->function->body) + 1;
    *call->budget -= cost < *call->budget ? cost : *call->budget;
    return true;
}

static hone_status infer_body(hn_infer *in, const hn_call *call)
{
    hn_graph *body = call->function->body;
    for (size_t i = 0; i < body->inputs.count; i++) {
        const hn_value *argument = hn_input(in->node, (int)i);
        if (argument)
            hn_value_learn(call->arena, body->inputs.items[i].value, argument->type,
                           argument->elements);
    }
    hone_status status = hn_infer_graph(body, call, in->err);
    if (status != HONE_OK)
        return hn_fail(in->err, status, "in its function, %s", hn_message(in->err));
    for (size_t i = 0; i < body->outputs.count; i++) {
        const hn_value *result = body->outputs.items[i]->use.value;
        if (result)
            hn_set_either(in, (int)i, result, result);
    }
    return HONE_OK;
}

hone_status hn_infer_call(hn_infer *in, const hn_function *function)
{
    size_t budget = MOST_NODES_VISITED;
    hn_call call = {.outer = in->call,
                    .node = in->node,
                    .function = function,
                    .budget = in->call ? in->call->budget : &budget,
                    .scope = hn_scope_of(in, in->node->graph) + 1};
    /* A function's own nodes are inferred outside of any call only by those who rewrite it. */
    if ((!in->call && in->node->graph->function) || !may_enter(&call))
        return HONE_OK;
    call.arena = in->call ? in->call->arena : hn_arena_new();
    forget(function->body);
    hone_status status = infer_body(in, &call);
    forget(function->body);
    if (!in->call)
        hn_arena_free(call.arena);
    return status;
}
