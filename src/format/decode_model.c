/* ModelProto, with its functions, graphs and nodes. */
#include "format/decode.h"

hn_info hn_decode_info(hn_reader *r, hn_bytes message)
{
    hn_info info = {.name = hn_bytes_of("")};
    hn_gathered type = {0}, extra = {0};
    bool has_type = false;
    for (hn_field f = {.rest = message}; hn_next_field(r, &f);) {
        if (f.number == INFO_NAME && f.payload.size) {
            info.name = hn_field_bytes(r, &f);
        } else if (f.number == INFO_TYPE) {
            hn_gather(r->scratch, &type, hn_field_bytes(r, &f));
            has_type = true;
        } else {
            hn_gather(r->arena, &extra, f.whole);
        }
    }
    info.type = has_type ? hn_decode_type(r, type.bytes) : NULL;
    info.extra = extra.bytes;
    return info;
}

/* All but the operands and attributes, so that a refusal of those can name the node. */
static hn_node *new_node(hn_reader *r, hn_graph *graph, hn_bytes message)
{
    const char *name = "", *op_type = "", *domain = "", *overload = "";
    int inputs = 0, outputs = 0;
    hn_gathered extra = {0};
    for (hn_field f = {.rest = message}; hn_next_field(r, &f);) {
        if (f.number == NODE_INPUT)
            inputs++;
        else if (f.number == NODE_OUTPUT)
            outputs++;
        else if (f.number == NODE_NAME)
            name = hn_optional_string(r, &f, &extra);
        else if (f.number == NODE_OP_TYPE)
            op_type = hn_optional_string(r, &f, &extra);
        else if (f.number == NODE_DOMAIN)
            domain = hn_optional_string(r, &f, &extra);
        else if (f.number == NODE_OVERLOAD)
            overload = hn_optional_string(r, &f, &extra);
        else if (f.number != NODE_ATTR)
            hn_gather(r->arena, &extra, f.whole);
        if (inputs + outputs > HN_MOST_OPERANDS)
            hn_reject_invalid(r, "a node has too many inputs and outputs");
    }
    if (!*op_type)
        hn_reject_invalid(r, "node '%s' names no operator", name);
    if (r->status != HONE_OK)
        inputs = outputs = 0;
    hn_node *node = hn_node_new_named(graph, NULL, domain, op_type, inputs, outputs);
    node->name = name;
    node->overload = overload;
    node->extra = extra.bytes;
    return node;
}

hn_node *hn_decode_node(hn_scope *scope, hn_bytes message)
{
    hn_reader *r = scope->reader;
    hn_node *node = new_node(r, scope->graph, message);
    int input = 0, output = 0;
    for (hn_field f = {.rest = message}; hn_next_field(r, &f);) {
        if (f.number == NODE_INPUT)
            hn_scope_set_node_input(scope, node, input++, hn_field_bytes(r, &f));
        else if (f.number == NODE_OUTPUT)
            hn_scope_set_node_output(scope, node, output++, hn_field_bytes(r, &f));
        else if (f.number == NODE_ATTR)
            hn_reader_add_attr(
                r, node, hn_decode_attr(r, scope, scope->graph->function, hn_field_bytes(r, &f)));
    }
    return node;
}

static void decode_initializer(hn_scope *scope, const hn_field *field)
{
    hn_reader *r = scope->reader;
    hn_bytes message = hn_field_bytes(r, field);
    const char *name = "";
    bool dense = field->number == GRAPH_INITIALIZER;
    const hn_tensor *tensor = dense ? hn_decode_tensor(r, message, &name) : NULL;
    const hn_sparse *sparse = dense ? NULL : hn_decode_sparse(r, message, &name);
    hn_scope_add_initializer(scope, hn_bytes_of(name), tensor, sparse);
}

void hn_decode_graph(hn_reader *r, hn_scope *outer, hn_graph *graph, hn_bytes message)
{
    hn_scope scope = hn_scope_open(r, outer, graph);
    hn_gathered extra = {0};
    for (hn_field f = {.rest = message}; hn_next_field(r, &f);) {
        if (f.number == GRAPH_NODE)
            hn_decode_node(&scope, hn_field_bytes(r, &f));
        else if (f.number == GRAPH_NAME)
            graph->name = hn_optional_string(r, &f, &extra);
        else if (f.number == GRAPH_INITIALIZER || f.number == GRAPH_SPARSE_INITIALIZER)
            decode_initializer(&scope, &f);
        else if (f.number == GRAPH_INPUT)
            hn_scope_add_input(&scope, hn_decode_info(r, hn_field_bytes(r, &f)));
        else if (f.number == GRAPH_OUTPUT)
            hn_scope_add_output(&scope, hn_decode_info(r, hn_field_bytes(r, &f)));
        else if (f.number == GRAPH_VALUE_INFO)
            hn_scope_add_value_info(&scope, hn_decode_info(r, hn_field_bytes(r, &f)));
        else
            hn_gather(r->arena, &extra, f.whole);
    }
    graph->extra = extra.bytes;
    hn_scope_close(&scope);
}

static void decode_opset(hn_reader *r, hn_opsets *opsets, const hn_field *field)
{
    hn_opset opset = {.domain = ""};
    hn_gathered extra = {0};
    for (hn_field f = {.rest = hn_field_bytes(r, field)}; hn_next_field(r, &f);) {
        if (f.number == OPSET_DOMAIN)
            opset.domain = hn_optional_string(r, &f, &extra);
        else if (f.number == OPSET_VERSION)
            opset.version = hn_optional_int(r, &f, &extra);
        else
            hn_gather(r->arena, &extra, f.whole);
    }
    opset.extra = extra.bytes;
    HN_PUSH(r->arena, *opsets, opset);
}

static void decode_metadata(hn_reader *r, const hn_field *field)
{
    hn_metadata entry = {.key = "", .value = hn_bytes_of("")};
    hn_gathered extra = {0};
    for (hn_field f = {.rest = hn_field_bytes(r, field)}; hn_next_field(r, &f);) {
        if (f.number == ENTRY_KEY)
            entry.key = hn_optional_string(r, &f, &extra);
        else if (f.number == ENTRY_VALUE && f.payload.size)
            entry.value = hn_field_bytes(r, &f);
        else
            hn_gather(r->arena, &extra, f.whole);
    }
    entry.value = hn_bytes_copy(r->arena, entry.value);
    entry.extra = extra.bytes;
    HN_PUSH(r->arena, r->model->metadata, entry);
}

static void decode_function_field(hn_scope *scope, const hn_field *f, hn_gathered *extra)
{
    hn_reader *r = scope->reader;
    hn_function *function = scope->graph->function;
    switch (f->number) {
    case FUNCTION_NAME:
        function->name = hn_optional_string(r, f, extra);
        break;
    case FUNCTION_DOMAIN:
        function->domain = hn_optional_string(r, f, extra);
        break;
    case FUNCTION_OVERLOAD:
        function->overload = hn_optional_string(r, f, extra);
        break;
    case FUNCTION_INPUT:
        hn_scope_add_input(scope, (hn_info){.name = hn_field_bytes(r, f)});
        break;
    case FUNCTION_OUTPUT:
        hn_scope_add_output(scope, (hn_info){.name = hn_field_bytes(r, f)});
        break;
    case FUNCTION_VALUE_INFO:
        hn_scope_add_value_info(scope, hn_decode_info(r, hn_field_bytes(r, f)));
        break;
    case FUNCTION_ATTR_NAME:
        HN_PUSH(r->arena, function->attr_names, hn_reader_string(r, hn_field_bytes(r, f)));
        break;
    case FUNCTION_ATTR_DEFAULT:
        HN_PUSH(r->arena, function->attr_defaults,
                hn_decode_attr(r, NULL, function, hn_field_bytes(r, f)));
        break;
    case FUNCTION_NODE:
        hn_decode_node(scope, hn_field_bytes(r, f));
        break;
    case FUNCTION_OPSET:
        decode_opset(r, &function->opsets, f);
        break;
    default:
        hn_gather(r->arena, extra, f->whole);
    }
}

static void decode_function(hn_reader *r, const hn_field *field)
{
    hn_scope scope = hn_scope_open_function(r);
    hn_gathered extra = {0};
    for (hn_field f = {.rest = hn_field_bytes(r, field)}; hn_next_field(r, &f);)
        decode_function_field(&scope, &f, &extra);
    scope.graph->function->extra = extra.bytes;
    hn_scope_close(&scope);
}

static void decode_model_field(hn_reader *r, const hn_field *f, hn_gathered *extra)
{
    hn_model *model = r->model;
    switch (f->number) {
    case MODEL_IR_VERSION:
        model->ir_version = hn_optional_int(r, f, extra);
        break;
    case MODEL_VERSION:
        model->model_version = hn_optional_int(r, f, extra);
        break;
    case MODEL_PRODUCER_NAME:
        model->producer_name = hn_optional_string(r, f, extra);
        break;
    case MODEL_PRODUCER_VERSION:
        model->producer_version = hn_optional_string(r, f, extra);
        break;
    case MODEL_DOMAIN:
        model->domain = hn_optional_string(r, f, extra);
        break;
    case MODEL_DOC_STRING: /* free text, in which a NUL is no fault */
        if (memchr(f->payload.data, 0, f->payload.size))
            hn_gather(r->arena, extra, f->whole);
        else
            model->doc_string = hn_optional_string(r, f, extra);
        break;
    case MODEL_OPSET:
        decode_opset(r, &model->opsets, f);
        break;
    case MODEL_METADATA:
        decode_metadata(r, f);
        break;
    case MODEL_GRAPH:
    case MODEL_FUNCTION:
        break;
    default:
        hn_gather(r->arena, extra, f->whole);
    }
}

/* The outermost fields come first, so that a truncated file is known as such at once. */
void hn_read_protobuf(hn_reader *r)
{
    hn_gathered graph = {0}, extra = {0};
    for (hn_field f = {.rest = r->input}; hn_next_field(r, &f);) {
        decode_model_field(r, &f, &extra);
        if (f.number == MODEL_GRAPH)
            hn_gather(r->arena, &graph, hn_field_bytes(r, &f));
    }
    r->model->extra = extra.bytes;
    if (!graph.bytes.data && r->status == HONE_OK) {
        hn_reject(r, "it holds no graph, so it is truncated or no model; copy or export it again");
        r->garbled = true;
    }
    hn_decode_graph(r, NULL, r->model->graph, graph.bytes);
    for (hn_field f = {.rest = r->input}; hn_next_field(r, &f);)
        if (f.number == MODEL_FUNCTION)
            decode_function(r, &f);
}
