#include "commands/inspect/inspect.h"

#include <stdlib.h>

#include "analysis/costs.h"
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

static void put_header(const hn_model *model, json_t *result)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < model->files.count; i++)
        bytes += model->files.items[i]->bytes.size;
    hn_put_string(result, "model", model->path);
    hn_put_int(result, "bytes", (int64_t)(*model->path ? bytes : hn_model_encoded_size(model)));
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

typedef struct tally {
    const char *name;
    int64_t count;
} tally;

static int most_first(const void *a, const void *b)
{
    const tally *first = *(const tally *const *)a, *second = *(const tally *const *)b;
    if (first->count != second->count)
        return first->count > second->count ? -1 : 1;
    return strcmp(first->name, second->name);
}

static void put_operator_counts(hn_arena *arena, const hn_model *model, json_t *result)
{
    hn_map by_name = {.arena = arena};
    HN_VEC(tally *) tallies = {0};
    HN_EACH_NODE_DEEP (node, model->graph) {
        const char *name = hn_operator_name(arena, node);
        void **slot = hn_map_slot(&by_name, hn_bytes_of(name));
        if (!*slot) {
            *slot = HN_COPY(arena, tally, &(tally){.name = name}, 1);
            HN_PUSH(arena, tallies, *slot);
        }
        ((tally *)*slot)->count++;
    }
    if (tallies.count > 1)
        qsort(tallies.items, tallies.count, sizeof *tallies.items, most_first);
    hn_put_int(result, "node_count", (int64_t)hn_graph_count_deep(model->graph));
    hn_put_int(result, "function_count", (int64_t)model->functions.count);
    json_t *counts = hn_put_object(result, "operator_counts");
    for (size_t i = 0; i < tallies.count; i++)
        hn_put_int(counts, tallies.items[i]->name, tallies.items[i]->count);
}

/* Stored elements, by type. Types that hone does not know share HN_UNDEFINED's slot. */
typedef struct stock {
    uint64_t count[HN_DTYPE_COUNT], bytes[HN_DTYPE_COUNT];
} stock;

static void add_tensor(stock *s, const hn_tensor *tensor)
{
    hn_dtype dtype = (unsigned)tensor->dtype < HN_DTYPE_COUNT ? tensor->dtype : HN_UNDEFINED;
    s->count[dtype] += dtype ? tensor->count : 0;
    s->bytes[dtype] += hn_stored_bytes(tensor);
}

static stock take_stock(const hn_model *model)
{
    stock s = {0};
    HN_EACH_GRAPH (graph, model->graph) {
        HN_EACH_INITIALIZER (value, graph)
            add_tensor(&s, hn_stored_tensor(value));
        HN_EACH_NODE (node, graph) {
            const hn_tensor *tensor = hn_constant(hn_output(node, 0));
            if (tensor)
                add_tensor(&s, tensor);
        }
    }
    return s;
}

/* In the words of --precision, by the operator. NULL for one that tells nothing. */
static const char *quantized_precision(const hn_node *node)
{
    static const struct {
        const char *prefix, *precision;
    } signs[] = {{"DynamicQuantize", "dynamic"}, {"QLinear", "int8"}, {"QGemm", "int8"}};
    for (size_t i = 0; i < HN_COUNT(signs); i++) {
        if (hn_starts_with(node->op_type, signs[i].prefix))
            return signs[i].precision;
    }
    const hn_tensor *stored = hn_constant(hn_input(node, 0));
    int64_t bits = 0;
    if (node->op == HN_OP_MS_MatMulNBits)
        bits = hn_attr_int(node, "bits");
    else if (hn_streq(node->op_type, "DequantizeLinear") && stored)
        bits = hn_dtype_is_integer(stored->dtype) ? hn_dtype_bits(stored->dtype) : 0;
    return bits == 2    ? "int2"
           : bits == 4  ? "int4"
           : bits == 8  ? "int8"
           : bits == 16 ? "int16"
                        : NULL;
}

static const char *precision_of(const hn_model *model, const stock *s)
{
    static const struct {
        hn_dtype dtype;
        const char *precision;
    } floats[] = {
        {HN_FLOAT, "fp32"}, {HN_FLOAT16, "fp16"}, {HN_BFLOAT16, "bf16"}, {HN_DOUBLE, "fp64"}};
    HN_EACH_NODE_DEEP (node, model->graph) {
        const char *precision = quantized_precision(node);
        if (precision)
            return precision;
    }
    size_t commonest = 0;
    for (size_t i = 1; i < HN_COUNT(floats); i++) {
        if (s->count[floats[i].dtype] > s->count[floats[commonest].dtype])
            commonest = i;
    }
    return s->count[floats[commonest].dtype] ? floats[commonest].precision : NULL;
}

static void put_parameters(const hn_model *model, json_t *result)
{
    stock s = take_stock(model);
    hn_put_string(result, "precision", precision_of(model, &s));
    json_t *by_type = hn_put_object(result, "parameters_by_type");
    uint64_t count = 0, bytes = 0;
    for (hn_dtype dtype = 0; dtype < HN_DTYPE_COUNT; dtype++) {
        if (!s.count[dtype] && !s.bytes[dtype])
            continue;
        json_t *entry = hn_put_object(by_type, hn_dtype_name(dtype));
        hn_put_int(entry, "count", (int64_t)s.count[dtype]);
        hn_put_int(entry, "bytes", (int64_t)s.bytes[dtype]);
        count += s.count[dtype];
        bytes += s.bytes[dtype];
    }
    hn_put_int(result, "parameter_count", (int64_t)count);
    hn_put_int(result, "parameter_bytes", (int64_t)bytes);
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

static void put_inferred(hn_arena *arena, const hn_model *model, const hn_options *options,
                         json_t *result)
{
    hn_model *inferred = hn_model_sized(model, &options->sizes);
    hone_error problem;
    bool valid = hn_graph_sort(inferred->graph, &problem) == HONE_OK &&
                 hn_infer_model(inferred, &problem) == HONE_OK;
    if (options->shapes)
        put_shapes(arena, inferred, result);
    if (options->check) {
        valid = hn_model_check(model, &problem) == HONE_OK && valid &&
                check_types(arena, inferred, &problem) == HONE_OK;
        json_t *check = hn_put_object(result, "check");
        hn_put_bool(check, "valid", valid);
        hn_put_string(check, "problem", valid ? NULL : problem.message);
        hn_put_bool(result, "passed", valid);
    } else if (!valid) {
        hn_log(&options->logger, HONE_LOG_WARNING, "inspect", "%s", problem.message);
    }
    hn_model_free(inferred);
}

void hn_summarize(const hn_model *model, const hn_options *options, json_t *result)
{
    hn_arena *scratch = hn_arena_new();
    put_header(model, result);
    put_interface(scratch, model->graph, result);
    put_operator_counts(scratch, model, result);
    put_parameters(model, result);
    hn_put_costs(model, &options->sizes, result);
    hn_arena_free(scratch);
}

void hn_inspect(const hn_model *model, const hn_options *options, json_t *result)
{
    enum { MOST_ELEMENTS_SHOWN = 64 };
    hn_arena *scratch = hn_arena_new();
    hn_summarize(model, options, result);
    if (options->nodes)
        put_nodes(model, result);
    if (options->shapes || options->check)
        put_inferred(scratch, model, options, result);
    if (options->text) {
        hn_text text = {.arena = scratch};
        hn_model_print(&text, model, (hn_print_options){MOST_ELEMENTS_SHOWN});
        hn_put_string(result, "text", hn_text_string(&text));
    }
    hn_arena_free(scratch);
}
