#include "passes/inline.h"

#include "ir/clone.h"
#include "ir/order.h"
#include "kernels/operators.h"

/* All inlining together may add this many nodes, and a multiple of those in the file. */
enum { FREE_NODES = 200000, GROWTH = 16 };

/* Protobuf's readers stop at 100 nested messages, and each subgraph takes three. */
enum { DEEPEST_READABLE = 30 };

typedef struct callee callee;

struct callee {
    hn_function *function;
    HN_VEC(callee *) calls, callers; /* an entry for each call */
    hn_graphs roots;
    size_t pending;             /* calls of functions that are not measured yet */
    double size, expanded_size; /* nodes as it stands, and with every call inlined */
    double graph_references;    /* each copies a graph that the caller gives */
    int depth;
    hn_truth fits_opsets;
    bool needed;
};

typedef struct {
    hn_model *model;
    hn_inlining which;
    hn_arena *scratch;
    callee *callees;
    hn_map by_name;
    hn_text key;
    double budget;
    size_t inlined;
    hone_error *err;
} inliner;

/* Who calls whom */

static hn_bytes key_of(inliner *in, const char *domain, const char *name, const char *overload)
{
    const char *parts[] = {hn_domain_canonical(domain), name, overload};
    in->key.size = 0;
    for (size_t i = 0; i < HN_COUNT(parts); i++)
        hn_text_append(&in->key, parts[i], strlen(parts[i]) + 1);
    return hn_text_bytes(&in->key);
}

static callee *callee_of(inliner *in, const hn_node *node)
{
    if (node->op != HN_OP_UNKNOWN)
        return NULL;
    return hn_map_get(&in->by_name, key_of(in, node->domain, node->op_type, node->overload));
}

static int deepest_within(const hn_graph *root)
{
    int deepest = 0;
    HN_EACH_GRAPH (graph, root)
        if (hn_graph_depth(graph) > deepest)
            deepest = hn_graph_depth(graph);
    return deepest;
}

static void survey_graph(inliner *in, callee *c, hn_graph *root)
{
    c->depth += deepest_within(root) + (root != c->function->body);
    HN_EACH_NODE_DEEP (node, root) {
        c->size++;
        for (int i = 0; i < node->attr_count; i++)
            c->graph_references +=
                node->attrs[i].reference && hn_attr_holds_graphs(&node->attrs[i]);
        callee *called = callee_of(in, node);
        if (called) {
            HN_PUSH(in->scratch, c->calls, called);
            HN_PUSH(in->scratch, called->callers, c);
        }
    }
}

static hone_status survey(inliner *in)
{
    size_t count = in->model->functions.count;
    for (size_t i = count; i-- > 0;) { /* of two with one name the first counts */
        hn_function *f = in->model->functions.items[i];
        in->callees[i] = (callee){.function = f, .fits_opsets = HN_MAYBE};
        *hn_map_slot(&in->by_name, key_of(in, f->domain, f->name, f->overload)) = &in->callees[i];
    }
    for (callee *c = in->callees; c < in->callees + count; c++) {
        HN_TRY(hn_graph_sort(c->function->body, in->err));
        c->roots = hn_function_graphs(in->scratch, c->function);
        for (size_t i = 0; i < c->roots.count; i++)
            survey_graph(in, c, c->roots.items[i]);
        c->pending = c->calls.count;
        c->expanded_size = c->size;
        in->budget += GROWTH * c->size;
    }
    return HONE_OK;
}

/* Each function that is left unmeasured calls another such, so following those ends in a cycle. */
static hone_status fail_recursion(const inliner *in, callee *c)
{
    while (!c->needed) {
        c->needed = true;
        size_t i = 0;
        while (!c->calls.items[i]->pending)
            i++;
        c = c->calls.items[i];
    }
    return hn_fail(in->err, HONE_ERROR_MODEL,
                   "function '%s' calls itself, directly or through others, which ONNX forbids",
                   c->function->name);
}

/* From the leaves up and without recursion, as a chain of calls may be very long. */
static hone_status measure(inliner *in)
{
    size_t count = in->model->functions.count;
    HN_VEC(callee *) measured = {0};
    for (size_t i = 0; i < count; i++)
        if (!in->callees[i].pending)
            HN_PUSH(in->scratch, measured, &in->callees[i]);
    for (size_t next = 0; next < measured.count; next++) {
        const callee *c = measured.items[next];
        for (size_t i = 0; i < c->callers.count; i++) {
            callee *caller = c->callers.items[i];
            caller->expanded_size += c->expanded_size;
            if (--caller->pending == 0)
                HN_PUSH(in->scratch, measured, caller);
        }
    }
    for (size_t i = 0; i < count; i++)
        if (in->callees[i].pending)
            return fail_recursion(in, &in->callees[i]);
    return HONE_OK;
}

/* Opsets */

static bool keeps_meaning(inliner *in, const hn_node *node)
{
    int64_t own = hn_graph_opset(node->graph, node->domain);
    int64_t outer = hn_opsets_version(&in->model->opsets, node->domain);
    if (outer == 0 || outer == own)
        return true;
    if (callee_of(in, node))
        return !hn_schema_find(hn_op_find(node->domain, node->op_type), outer);
    return node->schema && hn_schema_find(node->op, outer) == node->schema;
}

/* Adds the imports that the function's nodes need, unless one of them conflicts. */
static bool merge_opsets(inliner *in, const callee *c)
{
    for (size_t i = 0; i < c->roots.count; i++)
        HN_EACH_NODE_DEEP (node, c->roots.items[i])
            if (!keeps_meaning(in, node))
                return false;
    for (size_t i = 0; i < c->roots.count; i++)
        HN_EACH_NODE_DEEP (node, c->roots.items[i]) {
            int64_t own = hn_graph_opset(node->graph, node->domain);
            if (own && !hn_opsets_version(&in->model->opsets, node->domain))
                hn_model_import(in->model, node->domain, own);
        }
    return true;
}

/* One call */

static bool may_inline(inliner *in, const hn_node *call, callee *c)
{
    if (in->which == HN_SPARE_KERNELS && hn_streq(call->domain, HK_DOMAIN))
        return false;
    double given = 0;
    int depth = hn_graph_depth(call->graph);
    for (const hn_graph *graph = call->subgraphs; graph; graph = graph->sibling) {
        given += (double)hn_graph_count_deep(graph) + 1;
        depth = deepest_within(graph) > depth ? deepest_within(graph) : depth;
    }
    double defaults = c->roots.count > 1 ? c->size : 0;
    double copied = c->graph_references * (given + defaults);
    if (c->expanded_size + copied > in->budget || depth + c->depth > DEEPEST_READABLE)
        return false;
    if (c->fits_opsets == HN_MAYBE)
        c->fits_opsets = merge_opsets(in, c) ? HN_YES : HN_NO;
    if (c->fits_opsets == HN_YES)
        in->budget -= c->size + copied;
    return c->fits_opsets == HN_YES;
}

/* Has the node that makes `result` make `output` instead. */
static void take_over(hn_value *result, hn_value *output)
{
    hn_node *producer = result->producer;
    int index = 0;
    while (producer->outputs[index] != result)
        index++;
    hn_node_set_output(producer, index, output);
    while (result->uses)
        hn_use_set(result->uses, output);
    result->removed = true;
}

static void pass_on(inliner *in, hn_node *call, hn_value *result, hn_value *output)
{
    enum { IDENTITY_OF_ANY_TYPE = 16 };
    if (!hn_opsets_version(&in->model->opsets, HN_DOMAIN_ONNX))
        hn_model_import(in->model, HN_DOMAIN_ONNX, IDENTITY_OF_ANY_TYPE);
    hn_node *identity = hn_node_new(call->graph, call, HN_OP_Identity, 1, 1);
    hn_node_set_input(identity, 0, result);
    hn_node_set_output(identity, 0, output);
}

/* Values from `first_copy` on were made by the splice. */
static hone_status connect_outputs(inliner *in, hn_node *call, hn_value **results,
                                   size_t first_copy)
{
    hn_map successors = {.arena = in->scratch}; /* for a value that is returned twice */
    for (int i = 0; i < call->output_count; i++) {
        hn_value *output = call->outputs[i], *result = results[i];
        if (output && output->uses && !result)
            return hn_fail(in->err, HONE_ERROR_MODEL, "%s: its output '%s' is an omitted input",
                           hn_node_label(in->scratch, call), output->name);
        if (!output || !result)
            continue;
        hn_node_set_output(call, i, NULL);
        if (result->removed) {
            pass_on(in, call, hn_map_get(&successors, HN_KEY(result->id)), output);
        } else if (result->id < first_copy || !result->producer) {
            pass_on(in, call, result, output);
        } else {
            take_over(result, output);
            if (i + 1 < call->output_count)
                *hn_map_slot(&successors, HN_KEY(result->id)) = output;
        }
    }
    return HONE_OK;
}

static hone_status inline_call(inliner *in, hn_node *call, const hn_function *function)
{
    const hn_graph *body = function->body;
    if ((size_t)call->input_count > body->inputs.count ||
        (size_t)call->output_count > body->outputs.count)
        return hn_fail(in->err, HONE_ERROR_MODEL,
                       "%s: it has %d inputs and %d outputs, and its function only %zu and %zu",
                       hn_node_label(in->scratch, call), call->input_count, call->output_count,
                       body->inputs.count, body->outputs.count);
    hn_value **arguments = HN_ARRAY(in->scratch, hn_value *, body->inputs.count);
    hn_value **results = HN_ARRAY(in->scratch, hn_value *, body->outputs.count);
    for (int i = 0; i < call->input_count; i++)
        arguments[i] = hn_input(call, i);
    size_t first_copy = in->model->value_ids;
    hn_graph_splice(body, arguments, call, call->graph, call, results);
    HN_TRY(connect_outputs(in, call, results, first_copy));
    hn_node_remove(call);
    in->inlined++;
    return HONE_OK;
}

/* From the top down, so that a call's attributes never refer to another's. */
static hone_status inline_graph(inliner *in, hn_graph *graph)
{
    for (hn_node *node = graph->first; node;) {
        callee *c = callee_of(in, node);
        if (c && may_inline(in, node, c)) {
            const hn_node *before = node->prev;
            HN_TRY(inline_call(in, node, c->function));
            node = before ? before->next : graph->first;
            continue;
        }
        for (hn_graph *inner = node->subgraphs; inner; inner = inner->sibling)
            HN_TRY(inline_graph(in, inner));
        node = node->next;
    }
    return HONE_OK;
}

/* What is left */

static void mark_needed(inliner *in)
{
    HN_VEC(callee *) found = {0};
    HN_EACH_NODE_DEEP (node, in->model->graph) {
        callee *c = callee_of(in, node);
        if (c)
            HN_PUSH(in->scratch, found, c);
    }
    while (found.count) {
        callee *c = found.items[--found.count];
        for (size_t i = 0; !c->needed && i < c->calls.count; i++)
            HN_PUSH(in->scratch, found, c->calls.items[i]);
        c->needed = true;
    }
}

static void set_domain(hn_map *domains, const char *domain, void *value)
{
    *hn_map_slot(domains, hn_bytes_of(domain)) = value;
}

/* Drops the functions that are not needed, and the imports of domains that only they were in. */
static void drop_unneeded(inliner *in)
{
    hn_model *model = in->model;
    hn_map emptied = {.arena = in->scratch};
    for (callee *c = in->callees; c < in->callees + model->functions.count; c++)
        if (!hn_domain_newest_opset(c->function->domain))
            set_domain(&emptied, c->function->domain, c);
    HN_KEEP_IF(model->functions, i, in->callees[i].needed);
    if (model->functions.count || !hn_opsets_version(&model->opsets, HN_DOMAIN_ONNX))
        return;
    HN_EACH_NODE_DEEP (node, model->graph)
        if (node->op == HN_OP_UNKNOWN)
            set_domain(&emptied, node->domain, NULL);
    HN_KEEP_IF(model->opsets, i, !hn_map_get(&emptied, hn_bytes_of(model->opsets.items[i].domain)));
}

static hone_status inline_model(inliner *in)
{
    HN_TRY(survey(in));
    HN_TRY(measure(in));
    HN_TRY(inline_graph(in, in->model->graph));
    mark_needed(in);
    drop_unneeded(in);
    return HONE_OK;
}

hone_status hn_inline_functions(hn_model *model, hn_inlining which, size_t *inlined,
                                hone_error *err)
{
    *inlined = 0;
    if (!model->functions.count)
        return HONE_OK;
    hn_arena *scratch = hn_arena_new();
    inliner in = {.model = model,
                  .which = which,
                  .scratch = scratch,
                  .callees = HN_ARRAY(scratch, callee, model->functions.count),
                  .by_name = {.arena = scratch},
                  .key = {.arena = scratch},
                  .budget = FREE_NODES + GROWTH * (double)hn_graph_count_deep(model->graph),
                  .err = err};
    hone_status status = inline_model(&in);
    *inlined = in.inlined;
    hn_arena_free(scratch);
    return status;
}
