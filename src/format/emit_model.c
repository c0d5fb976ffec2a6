/* ModelProto, with its functions, graphs, nodes and attributes. */
#include "format/emit.h"

static void put_graph(hn_proto *parent, uint32_t number, const hn_graph *graph);

static void put_attr_values(hn_proto *message, const hn_attr *attr)
{
    const hn_attr_form *form = hn_attr_form_of(attr->kind);
    if (form->element == HN_ATTR_INT || form->element == HN_ATTR_FLOAT) {
        hn_wire_type type = form->element == HN_ATTR_INT ? HN_VARINT : HN_FIXED32;
        hn_emit_numbers(message, form->field, type, attr);
        return;
    }
    for (size_t i = 0; i < attr->count; i++) {
        if (form->element == HN_ATTR_STRING)
            hn_emit_bytes(message, form->field, attr->strings[i]);
        else if (form->element == HN_ATTR_TENSOR)
            hn_emit_tensor(message, form->field, attr->tensors[i], NULL);
        else if (form->element == HN_ATTR_GRAPH)
            put_graph(message, form->field, attr->graphs[i]);
        else if (form->element == HN_ATTR_SPARSE)
            hn_emit_sparse(message, form->field, attr->sparses[i], NULL);
        else
            hn_emit_type(message, form->field, attr->types[i]);
    }
}

/* A kind that the file left out is needed once the IR version has changed. */
static bool states_kind(const hn_model *model, const hn_attr *attr)
{
    hn_field note = hn_field_find(attr->extra, ATTR_UNSTATED_KIND);
    return !note.whole.size || (int64_t)note.value != model->ir_version || attr->count == 0;
}

static void put_attr(hn_proto *parent, uint32_t number, const hn_attr *attr)
{
    hn_proto message = hn_proto_begin(parent, number, attr->extra);
    bool values_first = hn_attr_form_of(attr->kind)->field < ATTR_KIND;
    hn_emit_optional_string(&message, ATTR_NAME, attr->name);
    if (values_first)
        put_attr_values(&message, attr);
    if (states_kind(parent->out->model, attr))
        hn_emit_optional_int(&message, ATTR_KIND, attr->kind);
    if (attr->reference)
        hn_emit_optional_string(&message, ATTR_REFERENCE, attr->reference);
    if (!values_first)
        put_attr_values(&message, attr);
    hn_proto_end(&message);
}

static void put_name_of(hn_proto *message, uint32_t number, const hn_value *value)
{
    hn_emit_bytes(message, number, hn_bytes_of(value ? value->name : ""));
}

void hn_emit_node(hn_proto *parent, uint32_t number, const hn_node *node)
{
    hn_proto message = hn_proto_begin(parent, number, node->extra);
    for (int i = 0; i < node->input_count; i++)
        put_name_of(&message, NODE_INPUT, node->inputs[i].value);
    for (int i = 0; i < node->output_count; i++)
        put_name_of(&message, NODE_OUTPUT, node->outputs[i]);
    hn_emit_optional_string(&message, NODE_NAME, node->name);
    hn_emit_optional_string(&message, NODE_OP_TYPE, node->op_type);
    for (int i = 0; i < node->attr_count; i++)
        put_attr(&message, NODE_ATTR, &node->attrs[i]);
    hn_emit_optional_string(&message, NODE_DOMAIN, node->domain);
    hn_emit_optional_string(&message, NODE_OVERLOAD, node->overload);
    hn_proto_end(&message);
}

void hn_emit_info(hn_proto *parent, uint32_t number, hn_declaration info)
{
    hn_proto message = hn_proto_begin(parent, number, info.extra);
    hn_emit_optional_string(&message, INFO_NAME, info.value->name);
    if (info.type)
        hn_emit_type(&message, INFO_TYPE, info.type);
    hn_proto_end(&message);
}

static void put_value_info(hn_proto *message, uint32_t number, const hn_graph *graph)
{
    for (size_t i = 0; i < graph->value_info.count; i++)
        if (!graph->value_info.items[i].value->removed)
            hn_emit_info(message, number, graph->value_info.items[i]);
}

static void put_graph(hn_proto *parent, uint32_t number, const hn_graph *graph)
{
    hn_proto message = hn_proto_begin(parent, number, graph->extra);
    HN_EACH_NODE (node, graph)
        hn_emit_node(&message, GRAPH_NODE, node);
    hn_emit_optional_string(&message, GRAPH_NAME, graph->name);
    HN_EACH_INITIALIZER (value, graph)
        if (value->initializer)
            hn_emit_tensor(&message, GRAPH_INITIALIZER, value->initializer, value);
    for (size_t i = 0; i < graph->inputs.count; i++)
        hn_emit_info(&message, GRAPH_INPUT, graph->inputs.items[i]);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const hn_graph_output *output = graph->outputs.items[i];
        hn_emit_info(&message, GRAPH_OUTPUT,
                     (hn_declaration){output->use.value, output->type, output->extra});
    }
    put_value_info(&message, GRAPH_VALUE_INFO, graph);
    HN_EACH_INITIALIZER (value, graph)
        if (value->sparse_initializer)
            hn_emit_sparse(&message, GRAPH_SPARSE_INITIALIZER, value->sparse_initializer, value);
    hn_proto_end(&message);
}

static void put_opsets(hn_proto *parent, uint32_t number, const hn_opsets *opsets)
{
    for (size_t i = 0; i < opsets->count; i++) {
        hn_proto message = hn_proto_begin(parent, number, opsets->items[i].extra);
        hn_emit_optional_string(&message, OPSET_DOMAIN, opsets->items[i].domain);
        hn_emit_optional_int(&message, OPSET_VERSION, opsets->items[i].version);
        hn_proto_end(&message);
    }
}

/* A function has no place for an initializer, so one that an edit gave it becomes a node. */
static void put_as_constant(hn_proto *function, const hn_value *value)
{
    hn_attr attr = hn_constant_attr(value);
    hn_proto message = hn_proto_begin(function, FUNCTION_NODE, (hn_bytes){0});
    put_name_of(&message, NODE_OUTPUT, value);
    hn_emit_optional_string(&message, NODE_OP_TYPE, hn_op_name(HN_OP_Constant));
    put_attr(&message, NODE_ATTR, &attr);
    hn_proto_end(&message);
}

static void put_function(hn_proto *parent, const hn_function *function)
{
    const hn_graph *body = function->body;
    hn_proto message = hn_proto_begin(parent, MODEL_FUNCTION, function->extra);
    hn_emit_optional_string(&message, FUNCTION_NAME, function->name);
    for (size_t i = 0; i < body->inputs.count; i++)
        put_name_of(&message, FUNCTION_INPUT, body->inputs.items[i].value);
    for (size_t i = 0; i < body->outputs.count; i++)
        put_name_of(&message, FUNCTION_OUTPUT, body->outputs.items[i]->use.value);
    for (size_t i = 0; i < function->attr_names.count; i++)
        hn_emit_bytes(&message, FUNCTION_ATTR_NAME, hn_bytes_of(function->attr_names.items[i]));
    HN_EACH_INITIALIZER (value, body)
        put_as_constant(&message, value);
    HN_EACH_NODE (node, body)
        hn_emit_node(&message, FUNCTION_NODE, node);
    put_opsets(&message, FUNCTION_OPSET, &function->opsets);
    hn_emit_optional_string(&message, FUNCTION_DOMAIN, function->domain);
    for (size_t i = 0; i < function->attr_defaults.count; i++)
        put_attr(&message, FUNCTION_ATTR_DEFAULT, &function->attr_defaults.items[i]);
    put_value_info(&message, FUNCTION_VALUE_INFO, body);
    hn_emit_optional_string(&message, FUNCTION_OVERLOAD, function->overload);
    hn_proto_end(&message);
}

static void put_metadata(hn_proto *parent, const hn_metadata *entry)
{
    hn_proto message = hn_proto_begin(parent, MODEL_METADATA, entry->extra);
    hn_emit_optional_string(&message, ENTRY_KEY, entry->key);
    if (entry->value.size)
        hn_emit_bytes(&message, ENTRY_VALUE, entry->value);
    hn_proto_end(&message);
}

void hn_emit_model(hn_emitter *out)
{
    const hn_model *model = out->model;
    hn_proto message = {.out = out, .extra = model->extra, .by_itself = true};
    out->size = 0;
    hn_emit_optional_int(&message, MODEL_IR_VERSION, model->ir_version);
    hn_emit_optional_string(&message, MODEL_PRODUCER_NAME, model->producer_name);
    hn_emit_optional_string(&message, MODEL_PRODUCER_VERSION, model->producer_version);
    hn_emit_optional_string(&message, MODEL_DOMAIN, model->domain);
    hn_emit_optional_int(&message, MODEL_VERSION, model->model_version);
    hn_emit_optional_string(&message, MODEL_DOC_STRING, model->doc_string);
    put_graph(&message, MODEL_GRAPH, model->graph);
    put_opsets(&message, MODEL_OPSET, &model->opsets);
    for (size_t i = 0; i < model->metadata.count; i++)
        put_metadata(&message, &model->metadata.items[i]);
    for (size_t i = 0; i < model->functions.count; i++)
        put_function(&message, model->functions.items[i]);
    hn_proto_end(&message);
}
