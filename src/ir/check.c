#include "ir/check.h"

#include <inttypes.h>

#include "ir/order.h"

static hone_status fits_count(const char *what, int given, int least, int most, bool open_ended,
                              hone_error *err)
{
    if (given < least)
        return hn_fail(err, HONE_ERROR_MODEL, "it has %d %s and needs at least %d", given, what,
                       least);
    if (given > most && !open_ended)
        return hn_fail(err, HONE_ERROR_MODEL, "it has %d %s and takes at most %d", given, what,
                       most);
    return HONE_OK;
}

static hone_status fits_attributes(const hn_node *node, const hn_schema *schema, hone_error *err)
{
    for (int i = 0; i < node->attr_count; i++) {
        const hn_attr *attr = &node->attrs[i];
        const hn_attr_spec *spec = hn_schema_attr(schema, attr->name);
        /* ONNX leaves names with two underscores to runtimes. */
        if (!spec && !hn_starts_with(attr->name, "__"))
            return hn_fail(err, HONE_ERROR_MODEL, "version %d of it has no attribute '%s'",
                           schema->since, attr->name);
        bool needs_value = attr->kind == HN_ATTR_GRAPH || attr->kind == HN_ATTR_TENSOR ||
                           attr->kind == HN_ATTR_SPARSE || attr->kind == HN_ATTR_TYPE;
        if (spec && !attr->reference && (attr->kind != spec->kind || (needs_value && !attr->count)))
            return hn_fail(err, HONE_ERROR_MODEL, "its attribute '%s' has the wrong type",
                           attr->name);
    }
    for (int i = 0; i < schema->attr_count; i++)
        if (schema->attrs[i].required && !hn_attr_find(node, schema->attrs[i].name))
            return hn_fail(err, HONE_ERROR_MODEL, "it lacks the required attribute '%s'",
                           schema->attrs[i].name);
    return HONE_OK;
}

hone_status hn_node_fits(const hn_node *node, const hn_schema *schema, hone_error *err)
{
    HN_TRY(fits_count("inputs", node->input_count, schema->min_inputs, schema->input_count,
                      hn_schema_input(schema, schema->input_count) != NULL, err));
    HN_TRY(fits_count("outputs", node->output_count, schema->min_outputs, schema->output_count,
                      hn_schema_output(schema, schema->output_count) != NULL, err));
    for (int i = 0; i < node->input_count; i++) {
        const hn_parameter *parameter = hn_schema_input(schema, i);
        if (!node->inputs[i].value && parameter->presence != HN_OPTIONAL)
            return hn_fail(err, HONE_ERROR_MODEL, "its required input '%s' is left empty",
                           parameter->name);
    }
    for (int i = 0; i < node->output_count; i++) {
        const hn_parameter *parameter = hn_schema_output(schema, i);
        if (!node->outputs[i] && parameter->presence == HN_REQUIRED)
            return hn_fail(err, HONE_ERROR_MODEL, "its required output '%s' is left empty",
                           parameter->name);
    }
    return fits_attributes(node, schema, err);
}

static const hn_schema *schema_by_name(const hn_node *node)
{
    return hn_graph_schema(node->graph, hn_op_find(node->domain, node->op_type));
}

void hn_node_bind(hn_node *node)
{
    const hn_schema *schema = schema_by_name(node);
    node->schema = schema && hn_node_fits(node, schema, NULL) == HONE_OK ? schema : NULL;
    node->op = node->schema ? node->schema->op : HN_OP_UNKNOWN;
    node->inferred_at = 0;
}

void hn_model_bind(hn_model *model)
{
    HN_EACH_NODE_DEEP (node, model->graph)
        hn_node_bind(node);
    for (size_t i = 0; i < model->functions.count; i++)
        HN_EACH_NODE_DEEP (node, model->functions.items[i]->body)
            hn_node_bind(node);
}

hone_status hn_node_check_types(const hn_node *node, hone_error *err)
{
    hn_dtype bound[16] = {HN_UNDEFINED};
    for (int i = 0; node->schema && i < node->input_count; i++) {
        const hn_value *value = node->inputs[i].value;
        if (!value || value->type->kind != HN_TYPE_TENSOR || !value->type->dtype)
            continue;
        const hn_parameter *parameter = hn_schema_input(node->schema, i);
        hn_dtype dtype = value->type->dtype;
        if (!hn_parameter_allows(parameter, dtype))
            return hn_fail(err, HONE_ERROR_MODEL, "its input '%s' cannot be of type %s",
                           parameter->name, hn_dtype_name(dtype));
        if (parameter->variable < 0 || parameter->variable >= (int)HN_COUNT(bound))
            continue;
        if (bound[parameter->variable] && bound[parameter->variable] != dtype)
            return hn_fail(err, HONE_ERROR_MODEL, "its input '%s' is %s, and an earlier one %s",
                           parameter->name, hn_dtype_name(dtype),
                           hn_dtype_name(bound[parameter->variable]));
        bound[parameter->variable] = dtype;
    }
    return HONE_OK;
}

static bool is_reachable(const hn_value *value, const hn_graph *reader)
{
    return hn_value_has_source(value) && !value->removed && hn_graph_within(reader, value->graph);
}

static hone_status check_operator(const hn_node *node, hone_error *err)
{
    const char *domain = hn_domain_canonical(node->domain);
    int64_t opset = hn_graph_opset(node->graph, domain);
    if (opset == 0)
        return hn_fail(err, HONE_ERROR_MODEL, "the model imports no opset for its domain '%s'",
                       *domain ? domain : "ai.onnx");
    /* ONNX Runtime extends its own operators without a new version, so a misfit proves nothing. */
    if (hn_streq(domain, HN_DOMAIN_MICROSOFT))
        return HONE_OK;
    const hn_schema *schema = node->schema ? node->schema : schema_by_name(node);
    if (schema)
        return hn_node_fits(node, schema, err);
    int count;
    const hn_schema *first = hn_schema_versions(hn_op_find(domain, node->op_type), &count);
    if (count > 0 && first->since > opset && !hn_model_function(node->graph->model, node) &&
        first->op != HN_OP_LayerNormalization && first->op != HN_OP_ThresholdedRelu &&
        first->op != HN_OP_MeanVarianceNormalization) /* ONNX Runtime has these from opset 1 */
        return hn_fail(err, HONE_ERROR_MODEL, "it needs opset %d, and the model imports %" PRId64,
                       first->since, opset);
    return HONE_OK;
}

static hone_status check_node(const hn_node *node, hone_error *err)
{
    for (int i = 0; i < node->input_count; i++) {
        const hn_value *value = node->inputs[i].value;
        if (value && !is_reachable(value, node->graph))
            return hn_fail(err, HONE_ERROR_MODEL, "its input '%s' is not defined", value->name);
    }
    return check_operator(node, err);
}

static hone_status claim_name(hn_map *names, hn_value *value, hone_error *err)
{
    void **slot = hn_map_slot(names, hn_bytes_of(value->name));
    if (!*value->name)
        return hn_fail(err, HONE_ERROR_MODEL, "an input, initializer or output has no name");
    if (*slot && *slot != value)
        return hn_fail(err, HONE_ERROR_MODEL, "'%s' is defined twice in one graph", value->name);
    *slot = value;
    return HONE_OK;
}

static hone_status check_graph(hn_arena *scratch, const hn_graph *graph, hone_error *err)
{
    hn_map names = {.arena = scratch};
    HN_EACH_VALUE (value, graph)
        HN_TRY(claim_name(&names, value, err));
    HN_EACH_NODE (node, graph)
        if (check_node(node, err) != HONE_OK)
            return hn_fail(err, HONE_ERROR_MODEL, "%s: %s", hn_node_label(scratch, node),
                           hn_message(err));
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const hn_value *value = graph->outputs.items[i]->use.value;
        if (!is_reachable(value, graph))
            return hn_fail(err, HONE_ERROR_MODEL, "the output '%s' of graph '%s' is not defined",
                           value->name, graph->name);
    }
    return HONE_OK;
}

static hone_status check_tree(const hn_graph *root, hone_error *err)
{
    HN_EACH_GRAPH (graph, root) {
        hn_arena *scratch = hn_arena_new();
        hone_status status = check_graph(scratch, graph, err);
        hn_arena_free(scratch);
        HN_TRY(status);
    }
    return hn_graph_check_acyclic(root, err);
}

hone_status hn_model_check(const hn_model *model, hone_error *err)
{
    for (size_t i = 0; i < model->functions.count; i++) {
        const hn_function *function = model->functions.items[i];
        if (check_tree(function->body, err) != HONE_OK)
            return hn_fail(err, HONE_ERROR_MODEL, "in function '%s': %s", function->name,
                           hn_message(err));
    }
    return check_tree(model->graph, err);
}
