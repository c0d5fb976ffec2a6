#include "commands/inspect/inspect.h"

#include <math.h>

#include "analysis/costs.h"
#include "analysis/diff.h"
#include "format/format.h"
#include "infer/infer.h"
#include "ir/check.h"
#include "ir/order.h"

/* A number, an expression such as "batch*12", or null if nothing is known. */
static void put_dim(hn_arena *arena, json_t *shape, hn_dim dim)
{
    if (hn_dim_is_const(dim) && dim.constant >= 0) {
        hn_put_int(shape, NULL, dim.constant);
    } else if (hn_dim_is_const(dim) || hn_dim_has_unknown(dim)) {
        hn_put_shared(shape, NULL, NULL);
    } else {
        hn_text text = {.arena = arena};
        hn_dim_print(&text, dim);
        hn_put_string(shape, NULL, hn_dim_name(dim) ? hn_dim_name(dim) : hn_text_string(&text));
    }
}

static json_t *put_value(hn_arena *arena, json_t *list, const hn_value *value, const hn_type *type)
{
    json_t *object = hn_put_object(list, NULL);
    bool known = type && type->kind != HN_TYPE_UNKNOWN;
    bool tensor = known && type->kind == HN_TYPE_TENSOR;
    hn_put_string(object, "name", value->name);
    hn_put_string(object, "type", known ? hn_type_string(arena, type) : NULL);
    hn_put_string(object, "dtype", tensor && type->dtype ? hn_dtype_name(type->dtype) : NULL);
    hn_put_shared(object, "shape", NULL);
    if (tensor && type->shape.ranked) {
        json_t *shape = hn_put_array(object, "shape");
        for (int i = 0; i < type->shape.rank; i++)
            put_dim(arena, shape, type->shape.dims[i]);
    }
    return object;
}

static void put_interface(hn_arena *arena, const hn_graph *graph, json_t *result)
{
    json_t *inputs = hn_put_array(result, "inputs");
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const hn_declaration *input = &graph->inputs.items[i];
        if (!hn_constant(input->value)) /* before IR 4 every weight is listed */
            hn_put_bool(put_value(arena, inputs, input->value, input->type), "has_default",
                        !hn_is_required_input(input->value));
    }
    json_t *outputs = hn_put_array(result, "outputs");
    for (size_t i = 0; i < graph->outputs.count; i++)
        put_value(arena, outputs, graph->outputs.items[i]->use.value,
                  graph->outputs.items[i]->type);
}

static uint64_t size_of(const hn_model *model)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < model->files.count; i++)
        bytes += model->files.items[i]->bytes.size;
    return *model->path ? bytes : hn_model_encoded_size(model);
}

static void put_header(const hn_model *model, uint64_t bytes, json_t *result)
{
    hn_put_string(result, "model", model->path);
    hn_put_int(result, "bytes", (int64_t)bytes);
    hn_put_bool(result, "external_data", model->had_external_data);
    hn_put_int(result, "ir_version", model->ir_version);
    json_t *opsets = hn_put_object(result, "opsets");
    for (size_t i = 0; i < model->opsets.count; i++) {
        const hn_opset *opset = &model->opsets.items[i];
        hn_put_int(opsets, *opset->domain ? opset->domain : "ai.onnx", opset->version);
    }
    hn_put_string(result, "producer_name", model->producer_name);
    hn_put_string(result, "producer_version", model->producer_version);
    json_t *metadata = hn_put_object(result, "metadata");
    for (size_t i = 0; i < model->metadata.count; i++)
        hn_put_string(metadata, model->metadata.items[i].key,
                      (const char *)model->metadata.items[i].value.data);
}

static void put_node_counts(hn_arena *arena, const hn_model *model, size_t nodes, json_t *result)
{
    hn_operator_costs operators = hn_count_operators(arena, model);
    hn_put_int(result, "node_count", (int64_t)nodes);
    hn_put_int(result, "function_count", (int64_t)model->functions.count);
    json_t *counts = hn_put_object(result, "operator_counts");
    for (size_t i = 0; i < operators.count; i++)
        hn_put_int(counts, operators.items[i]->name, operators.items[i]->nodes);
}

static void put_parameters(const hn_model *model, json_t *result)
{
    hn_stored stored = hn_model_stored(model);
    hn_put_string(result, "precision", hn_stored_precision(model, &stored));
    json_t *by_type = hn_put_object(result, "parameters_by_type");
    for (hn_dtype dtype = 0; dtype < HN_DTYPE_COUNT; dtype++) {
        if (!stored.count_by_type[dtype] && !stored.bytes_by_type[dtype])
            continue;
        json_t *entry = hn_put_object(by_type, hn_dtype_name(dtype));
        hn_put_int(entry, "count", (int64_t)stored.count_by_type[dtype]);
        hn_put_int(entry, "bytes", (int64_t)stored.bytes_by_type[dtype]);
    }
    hn_put_int(result, "parameter_count", (int64_t)stored.count);
    hn_put_int(result, "parameter_bytes", (int64_t)stored.bytes);
}

static void put_count(json_t *object, const char *key, double count)
{
    if (count < 0x1p63)
        hn_put_int(object, key, (int64_t)count);
    else
        hn_put_real(object, key, count);
}

static void put_work(json_t *object, hn_arithmetic work, int64_t uncounted)
{
    put_count(object, "flops", hn_work_flops(work));
    put_count(object, "multiply_adds", work.multiply_adds);
    hn_put_int(object, "uncounted_nodes", uncounted);
}

static void put_cost(json_t *object, const hn_cost *cost)
{
    const uint64_t *bytes = cost->weights.bytes_by_type;
    hn_dtype commonest = HN_UNDEFINED;
    for (hn_dtype dtype = 0; dtype < HN_DTYPE_COUNT; dtype++)
        commonest = bytes[dtype] > bytes[commonest] ? dtype : commonest;
    hn_put_int(object, "nodes", cost->nodes);
    hn_put_int(object, "parameters", (int64_t)cost->weights.count);
    hn_put_int(object, "bytes", (int64_t)cost->weights.bytes);
    hn_put_string(object, "dtype", cost->weights.bytes ? hn_dtype_name(commonest) : NULL);
    put_work(object, cost->work, cost->uncounted);
    hn_put_string(object, "uncounted_reason", cost->work.unknown);
}

static void put_costs(const hn_costs *costs, json_t *result)
{
    json_t *operators = hn_put_object(result, "operators"), *work = hn_put_object(result, "work");
    for (size_t i = 0; i < costs->operators.count; i++) {
        const hn_cost *cost = costs->operators.items[i];
        put_cost(hn_put_object(operators, cost->name), cost);
    }
    json_t *assumed = hn_put_object(work, "assumed_sizes");
    for (size_t i = 0; i < costs->assumed.count; i++)
        hn_put_int(assumed, costs->assumed.items[i].name, costs->assumed.items[i].size);
    hn_put_string(work, "problem", costs->problem);
    put_work(work, costs->work, costs->uncounted);
}

static void put_nodes(const hn_model *model, json_t *result)
{
    json_t *nodes = hn_put_array(result, "nodes");
    HN_EACH_NODE_DEEP (node, model->graph) {
        json_t *object = hn_put_object(nodes, NULL);
        int depth = 0;
        for (const hn_node *owner = node->graph->owner; owner; owner = owner->graph->owner)
            depth++;
        hn_put_string(object, "name", node->name);
        hn_put_string(object, "op_type", node->op_type);
        hn_put_string(object, "domain", hn_domain_canonical(node->domain));
        hn_put_int(object, "depth", depth);
        json_t *inputs = hn_put_array(object, "inputs"), *outputs = hn_put_array(object, "outputs");
        for (int i = 0; i < node->input_count; i++)
            hn_put_string(inputs, NULL, hn_input(node, i) ? hn_input(node, i)->name : "");
        for (int i = 0; i < node->output_count; i++)
            hn_put_string(outputs, NULL, hn_output(node, i) ? hn_output(node, i)->name : "");
    }
}

static void put_shapes(hn_arena *arena, const hn_model *inferred, json_t *result)
{
    json_t *values = hn_put_array(result, "values");
    HN_EACH_NODE_DEEP (node, inferred->graph) {
        for (int i = 0; i < node->output_count; i++) {
            const hn_value *value = hn_output(node, i);
            if (value)
                put_value(arena, values, value, value->type);
        }
    }
}

/* What inference does not look at: the types that operators allow, and those that outputs claim. */
static hone_status check_types(hn_arena *arena, const hn_model *inferred, hone_error *err)
{
    HN_EACH_NODE_DEEP (node, inferred->graph) {
        hone_status status = node->schema ? hn_node_check_types(node, err) : HONE_OK;
        if (status != HONE_OK)
            return hn_fail(err, status, "%s: %s", hn_node_label(arena, node), hn_message(err));
    }
    for (size_t i = 0; i < inferred->graph->outputs.count; i++) {
        const hn_graph_output *output = inferred->graph->outputs.items[i];
        const hn_value *value = output->use.value;
        if (output->type && hn_type_contradicts(output->type, value->type))
            return hn_fail(err, HONE_ERROR_MODEL, "output '%s' is declared %s, but is %s",
                           value->name, hn_type_string(arena, output->type),
                           hn_type_string(arena, value->type));
    }
    return HONE_OK;
}

/* Returns false if `check` finds the model invalid. */
static bool put_inferred(hn_arena *arena, const hn_model *model, hn_inspect_request request,
                         json_t *result)
{
    hn_model *inferred = hn_model_sized(model, request.sizes);
    hone_error problem;
    bool valid = hn_graph_sort(inferred->graph, &problem) == HONE_OK &&
                 hn_infer_model(inferred, &problem) == HONE_OK;
    if (request.shapes)
        put_shapes(arena, inferred, result);
    if (request.check) {
        valid = hn_model_check(model, &problem) == HONE_OK && valid &&
                check_types(arena, inferred, &problem) == HONE_OK;
        json_t *check = hn_put_object(result, "check");
        hn_put_bool(check, "valid", valid);
        hn_put_string(check, "problem", valid ? NULL : problem.message);
    } else if (!valid) {
        hn_log(request.logger, HONE_LOG_WARNING, "inspect", "%s", problem.message);
    }
    hn_model_free(inferred);
    return valid || !request.check;
}

hn_model_bulk hn_summarize(const hn_model *model, const hn_sizes *sizes, json_t *result)
{
    hn_arena *scratch = hn_arena_new();
    uint64_t bytes = size_of(model);
    size_t nodes = hn_graph_count_deep(model->graph);
    hn_costs costs = hn_costs_of(scratch, model, sizes);
    double flops = trunc(hn_work_flops(costs.work));
    put_header(model, bytes, result);
    put_interface(scratch, model->graph, result);
    put_node_counts(scratch, model, nodes, result);
    put_parameters(model, result);
    put_costs(&costs, result);
    hn_arena_free(scratch);
    return (hn_model_bulk){(double)nodes, (double)bytes, isfinite(flops) ? flops : NAN};
}

bool hn_inspect(const hn_model *model, hn_inspect_request request, json_t *result)
{
    enum { MOST_ELEMENTS_SHOWN = 64 };
    hn_arena *scratch = hn_arena_new();
    hn_summarize(model, request.sizes, result);
    if (request.nodes)
        put_nodes(model, result);
    bool valid =
        !(request.shapes || request.check) || put_inferred(scratch, model, request, result);
    if (request.text) {
        hn_text text = {.arena = scratch};
        hn_model_print(&text, model, (hn_print_options){MOST_ELEMENTS_SHOWN});
        hn_put_string(result, "text", hn_text_string(&text));
    }
    hn_arena_free(scratch);
    return valid;
}

/* Returns how many there are. */
static size_t put_changes(json_t *lists, const char *key, hn_changes changes)
{
    static const char *const words[] = {
        [HN_PART_ADDED] = "added", [HN_PART_REMOVED] = "removed", [HN_PART_CHANGED] = "changed"};
    json_t *list = hn_put_array(lists, key);
    for (size_t i = 0; i < changes.count; i++) {
        json_t *entry = hn_put_object(list, NULL);
        hn_put_string(entry, "change", words[changes.items[i].kind]);
        hn_put_string(entry, "name", changes.items[i].name);
        hn_put_string(entry, "detail", changes.items[i].detail);
        if (changes.items[i].op)
            hn_put_string(entry, "operator", changes.items[i].op);
    }
    return changes.count;
}

bool hn_diff(const hn_model *model, const hn_model *other, hn_inspect_request request,
             json_t *result)
{
    hn_summarize(model, request.sizes, hn_put_object(result, "before"));
    hn_summarize(other, request.sizes, hn_put_object(result, "after"));
    hn_put_bool(result, "list_all", request.nodes);
    hn_arena *scratch = hn_arena_new();
    hn_model_changes changes = hn_diff_models(scratch, model, other, request.logger);
    json_t *lists = hn_put_object(result, "differences");
    size_t count = put_changes(lists, "header", changes.header);
    count += put_changes(lists, "interface", changes.interface);
    count += put_changes(lists, "nodes", changes.nodes);
    count += put_changes(lists, "weights", changes.weights);
    hn_arena_free(scratch);
    return count == 0;
}
