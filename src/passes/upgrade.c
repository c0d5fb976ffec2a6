/* Goes one opset at a time, so that each adapter knows just two versions of one operator. */
#include "passes/upgrade.h"

#include <inttypes.h>

#include "infer/infer.h"
#include "ir/check.h"
#include "ir/clone.h"
#include "passes/inline.h"
#include "passes/upgrade_steps.h"

typedef struct {
    hn_model *model;
    hn_arena *scratch;
    int final_opset;
    hone_error *err;
} upgrader;

typedef HN_VEC(hn_node *) node_list;

static bool is_standard(const char *domain)
{
    return hn_streq(hn_domain_canonical(domain), HN_DOMAIN_ONNX);
}

/* Those of a function, or with NULL those of the main graph. */
static void list_nodes(const upgrader *u, const hn_function *function, node_list *nodes)
{
    hn_graphs roots =
        function ? hn_function_graphs(u->scratch, function) : (hn_graphs){&u->model->graph, 1, 1};
    nodes->count = 0;
    for (size_t i = 0; i < roots.count; i++)
        HN_EACH_NODE_DEEP (node, roots.items[i])
            if (is_standard(node->domain))
                HN_PUSH(u->scratch, *nodes, node);
}

/* ONNX Runtime had some operators before the standard took them over as they were. */
static hone_status check_unknown(const upgrader *u, const hn_node *node)
{
    hn_op op = hn_op_find(node->domain, node->op_type);
    bool early = op == HN_OP_LayerNormalization || op == HN_OP_ThresholdedRelu;
    if (!hn_model_function(u->model, node))
        return early ? HONE_OK
                     : hn_fail(u->err, HONE_ERROR_MODEL, "hone does not know that operator");
    if (hn_schema_find(op, u->final_opset))
        return hn_fail(u->err, HONE_ERROR_MODEL,
                       "it calls a local function whose name the standard has taken since");
    return HONE_OK;
}

static hone_status take_step(const hn_step *step)
{
    hn_node *node = step->node;
    hn_adapter *adapter = hn_adapter_find(node->op, step->opset);
    if (!adapter)
        return hn_fail(step->err, HONE_ERROR_MODEL,
                       "hone does not know what opset %d changed in it", step->opset);
    for (int i = 0; i < node->attr_count && adapter != hn_adapt_nothing; i++)
        if (node->attrs[i].reference)
            return hn_fail(step->err, HONE_ERROR_MODEL,
                           "its attribute '%s' is left to the function's callers",
                           node->attrs[i].name);
    bool had_valid_types = hn_node_check_types(node, NULL) == HONE_OK;
    HN_TRY(adapter(step));
    node->schema = hn_schema_find(node->op, step->opset);
    return had_valid_types ? hn_node_check_types(node, step->err) : HONE_OK;
}

static hone_status advance(const upgrader *u, const hn_step *step)
{
    hn_node *node = step->node;
    if (node->op != HN_OP_UNKNOWN)
        return hn_schema_find(node->op, step->opset) == node->schema ? HONE_OK : take_step(step);
    HN_TRY(check_unknown(u, node));
    const hn_schema *adopted = hn_schema_find(hn_op_find(node->domain, node->op_type), step->opset);
    if (adopted)
        HN_TRY(hn_node_fits(node, adopted, u->err));
    hn_node_bind(node);
    return HONE_OK;
}

static hone_status blame(const upgrader *u, const hn_node *node)
{
    const hn_function *function = node->graph->function;
    return hn_fail(u->err, HONE_ERROR_MODEL, "cannot upgrade %s%s to opset %d: %s",
                   hn_node_label(u->scratch, node),
                   function ? hn_format(u->scratch, " in function '%s'", function->name) : "",
                   u->final_opset, hn_message(u->err));
}

static void import(const upgrader *u, hn_function *function, int opset)
{
    if (!function)
        hn_model_import(u->model, HN_DOMAIN_ONNX, opset);
    for (size_t i = 0; function && i < function->opsets.count; i++)
        if (is_standard(function->opsets.items[i].domain))
            function->opsets.items[i].version = opset;
}

/* A function, or with NULL the main graph. */
static hone_status upgrade_scope(const upgrader *u, hn_function *function)
{
    int64_t first = hn_graph_opset(function ? function->body : u->model->graph, HN_DOMAIN_ONNX);
    if (first > u->final_opset)
        return hn_fail(u->err, HONE_ERROR_MODEL, "function '%s' is at opset %" PRId64 " already",
                       function ? function->name : "", first);
    hn_step step = {.opset = first < 1 ? u->final_opset : (int)first,
                    .final_opset = u->final_opset,
                    .upsample_mark = hn_model_tick(u->model),
                    .err = u->err};
    node_list nodes = {0};
    while (step.opset < u->final_opset) {
        import(u, function, ++step.opset);
        list_nodes(u, function, &nodes);
        for (size_t i = 0; i < nodes.count; i++) {
            step.node = nodes.items[i];
            if (advance(u, &step) != HONE_OK)
                return blame(u, step.node);
        }
    }
    import(u, function, u->final_opset);
    list_nodes(u, function, &nodes);
    for (size_t i = 0; i < nodes.count; i++) {
        hn_node *node = nodes.items[i];
        if (node->schema && hn_node_fits(node, node->schema, u->err) != HONE_OK)
            return blame(u, node);
        hn_node_bind(node);
    }
    return HONE_OK;
}

static hone_status upgrade_functions(const upgrader *u)
{
    for (size_t i = 0; i < u->model->functions.count; i++)
        HN_TRY(upgrade_scope(u, u->model->functions.items[i]));
    return HONE_OK;
}

/* Inside a function neither types nor the callers' attributes are known. */
static bool must_inline(const upgrader *u)
{
    if (!u->model->functions.count)
        return false;
    HN_EACH_NODE_DEEP (node, u->model->graph)
        if (node->op == HN_OP_UNKNOWN && is_standard(node->domain) &&
            hn_schema_find(hn_op_find(node->domain, node->op_type), u->final_opset) &&
            hn_model_function(u->model, node))
            return true;
    upgrader trial = {hn_model_clone(u->model), u->scratch, u->final_opset, NULL};
    bool fails = upgrade_functions(&trial) != HONE_OK;
    hn_model_free(trial.model);
    return fails;
}

static hone_status upgrade_model(const upgrader *u)
{
    if (must_inline(u)) {
        size_t inlined;
        HN_TRY(hn_inline_functions(u->model, HN_SPARE_KERNELS, &inlined, u->err));
        (void)hn_infer_model(u->model, NULL); /* an adapter that misses a type says so */
    }
    HN_TRY(upgrade_functions(u));
    return upgrade_scope(u, NULL);
}

hone_status hn_upgrade_opset(hn_model *model, int opset, hone_error *err)
{
    int64_t current = hn_opsets_version(&model->opsets, HN_DOMAIN_ONNX);
    int newest = hn_domain_newest_opset(HN_DOMAIN_ONNX);
    if (opset == current && opset > 0)
        return HONE_OK;
    if (opset < 1 || opset > newest)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "there is no opset %d; hone knows 1 to %d", opset,
                       newest);
    if (opset < current)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "the model is at opset %" PRId64 ", and hone does not lower opsets; export "
                       "it again at opset %d",
                       current, opset);
    upgrader u = {model, hn_arena_new(), opset, err};
    hone_status status = upgrade_model(&u);
    hn_arena_free(u.scratch);
    return status;
}
