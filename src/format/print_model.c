/* Models, functions, graphs, nodes and attributes in the text syntax. */
#include <inttypes.h>

#include "base/number.h"
#include "format/fields.h"
#include "format/print.h"
#include "format/wire.h"

enum { INDENT = 4 };

static void print_graph(hn_printer *p, const hn_graph *graph);

static void add(hn_printer *p, const char *string)
{
    hn_text_add(p->text, string);
}

static void new_line(hn_printer *p, int indent)
{
    hn_text_printf(p->text, "\n%*s", p->depth * INDENT + indent, "");
}

static void print_attr_value(hn_printer *p, const hn_attr *attr, size_t index)
{
    switch (hn_attr_form_of(attr->kind)->element) {
    case HN_ATTR_INT:
        hn_text_printf(p->text, "%" PRId64, attr->ints[index]);
        break;
    case HN_ATTR_FLOAT:
        hn_real_print(p->text, attr->floats[index], true);
        break;
    case HN_ATTR_STRING:
        hn_print_string(p, attr->strings[index]);
        break;
    case HN_ATTR_TENSOR:
        hn_print_tensor(p, attr->tensors[index], NULL);
        break;
    case HN_ATTR_SPARSE:
        hn_print_sparse(p, attr->sparses[index], NULL);
        break;
    case HN_ATTR_GRAPH:
        print_graph(p, attr->graphs[index]);
        break;
    default:
        p->incomplete |= attr->types[index]->kind == HN_TYPE_UNKNOWN;
        hn_print_type(p, attr->types[index]);
    }
}

static void print_absent_value(hn_printer *p, hn_attr_kind kind)
{
    bool is_number = kind == HN_ATTR_INT || kind == HN_ATTR_FLOAT;
    p->incomplete |= !is_number && kind != HN_ATTR_STRING;
    if (is_number)
        add(p, "0");
    else
        add(p, kind == HN_ATTR_STRING ? "\"\"" : "?");
}

static void print_attr(hn_printer *p, const hn_attr *attr)
{
    const hn_attr_form *form = hn_attr_form_of(attr->kind);
    bool is_list = form->name && form->element != attr->kind;
    hn_print_name(p, attr->name);
    if (form->name)
        hn_text_printf(p->text, ": %s", form->name);
    add(p, " = ");
    if (attr->reference) {
        add(p, "@");
        hn_print_name(p, attr->reference);
    } else if (is_list || attr->count) {
        add(p, is_list ? "[" : "");
        for (size_t i = 0; i < attr->count; i++) {
            add(p, i ? ", " : "");
            print_attr_value(p, attr, i);
        }
        add(p, is_list ? "]" : "");
    } else {
        print_absent_value(p, attr->kind);
    }
}

static void print_attrs(hn_printer *p, const hn_attr *attrs, int count)
{
    for (int i = 0; i < count; i++) {
        add(p, i ? ", " : " <");
        print_attr(p, &attrs[i]);
    }
    add(p, count ? ">" : "");
}

static void print_operand(hn_printer *p, const hn_value *value, int index)
{
    add(p, index ? ", " : "");
    hn_print_name(p, value ? value->name : "");
}

static void print_node(hn_printer *p, const hn_node *node)
{
    new_line(p, 0);
    if (*node->name) {
        add(p, "[");
        hn_print_name(p, node->name);
        add(p, "] ");
    }
    for (int i = 0; i < node->output_count; i++)
        print_operand(p, node->outputs[i], i);
    add(p, " = ");
    if (*node->domain) {
        hn_print_dotted_name(p, hn_bytes_of(node->domain));
        add(p, ".");
    }
    hn_print_name(p, node->op_type);
    if (*node->overload) {
        add(p, ":");
        hn_print_name(p, node->overload);
    }
    /* Subgraphs are long, so the inputs come before them. */
    print_attrs(p, node->attrs, node->subgraphs ? 0 : node->attr_count);
    add(p, " (");
    for (int i = 0; i < node->input_count; i++)
        print_operand(p, node->inputs[i].value, i);
    add(p, ")");
    print_attrs(p, node->attrs, node->subgraphs ? node->attr_count : 0);
}

static void print_info(hn_printer *p, const hn_value *value, const hn_type *type)
{
    if (type && type->kind != HN_TYPE_UNKNOWN) {
        hn_print_type(p, type);
        add(p, " ");
    }
    hn_print_name(p, value->name);
}

static void begin_declaration(hn_printer *p, size_t index)
{
    add(p, index ? "," : "");
    new_line(p, index ? 1 : 0);
    add(p, index ? "" : "<");
}

/* Returns whether there were any. */
static bool print_declarations(hn_printer *p, const hn_graph *graph, bool with_initializers)
{
    size_t count = 0;
    for (const hn_value *value = graph->first_initializer; value && with_initializers;
         value = value->next) {
        begin_declaration(p, count++);
        if (value->initializer)
            hn_print_tensor(p, value->initializer, value);
        else
            hn_print_sparse(p, value->sparse_initializer, value);
    }
    for (size_t i = 0; i < graph->value_info.count; i++) {
        hn_declaration entry = graph->value_info.items[i];
        if (!entry.value->removed) {
            begin_declaration(p, count++);
            print_info(p, entry.value, entry.type);
        }
    }
    add(p, count ? ">" : "");
    return count > 0;
}

/* A function has no place for an initializer, so one that an edit gave it becomes a node. */
static void print_as_constants(hn_printer *p, const hn_graph *body)
{
    HN_EACH_INITIALIZER (value, body) {
        hn_attr attr = hn_constant_attr(value);
        new_line(p, 0);
        hn_print_name(p, value->name);
        add(p, " = Constant");
        print_attrs(p, &attr, 1);
        add(p, " ()");
    }
}

static void print_body(hn_printer *p, const hn_graph *graph)
{
    bool is_function = graph->function && graph->function->body == graph;
    add(p, " (");
    for (size_t i = 0; i < graph->inputs.count; i++) {
        add(p, i ? ", " : "");
        print_info(p, graph->inputs.items[i].value, graph->inputs.items[i].type);
    }
    add(p, ") => (");
    for (size_t i = 0; i < graph->outputs.count; i++) {
        add(p, i ? ", " : "");
        print_info(p, graph->outputs.items[i]->use.value, graph->outputs.items[i]->type);
    }
    add(p, ")");
    if (print_declarations(p, graph, !is_function) || !graph->owner)
        new_line(p, 0);
    else
        add(p, " ");
    add(p, "{");
    p->depth++;
    if (is_function)
        print_as_constants(p, graph);
    HN_EACH_NODE (node, graph)
        print_node(p, node);
    p->depth--;
    new_line(p, 0);
    add(p, "}");
}

static void print_graph(hn_printer *p, const hn_graph *graph)
{
    hn_print_name(p, graph->name);
    print_body(p, graph);
}

static void print_opsets(hn_printer *p, const hn_opsets *opsets)
{
    add(p, "opset_import: [");
    for (size_t i = 0; i < opsets->count; i++) {
        add(p, i ? ", " : "");
        hn_print_string(p, hn_bytes_of(opsets->items[i].domain));
        hn_text_printf(p->text, " : %" PRId64, opsets->items[i].version);
    }
    add(p, "]");
}

static void print_setting(hn_printer *p, const char *key, hn_bytes value)
{
    if (value.size) {
        hn_text_printf(p->text, ",\n %s: ", key);
        hn_print_string(p, value);
    }
}

static void print_function(hn_printer *p, const hn_function *function)
{
    add(p, "\n<");
    print_opsets(p, &function->opsets);
    print_setting(p, "domain", hn_bytes_of(function->domain));
    print_setting(p, "overload", hn_bytes_of(function->overload));
    print_setting(p, "doc_string", hn_field_find(function->extra, FUNCTION_DOC_STRING).payload);
    add(p, ">\n");
    hn_print_name(p, function->name);
    size_t names = function->attr_names.count, count = names + function->attr_defaults.count;
    for (size_t i = 0; i < count; i++) {
        add(p, i ? ", " : " <");
        if (i < names)
            hn_print_name(p, function->attr_names.items[i]);
        else
            print_attr(p, &function->attr_defaults.items[i - names]);
    }
    add(p, count ? ">" : "");
    print_body(p, function->body);
    add(p, "\n");
}

static void print_header(hn_printer *p, const hn_model *model)
{
    hn_text_printf(p->text, "<ir_version: %" PRId64 ", ", model->ir_version);
    print_opsets(p, &model->opsets);
    print_setting(p, "producer_name", hn_bytes_of(model->producer_name));
    print_setting(p, "producer_version", hn_bytes_of(model->producer_version));
    print_setting(p, "domain", hn_bytes_of(model->domain));
    if (model->model_version)
        hn_text_printf(p->text, ",\n model_version: %" PRId64, model->model_version);
    print_setting(p, "doc_string", hn_bytes_of(model->doc_string));
    for (size_t i = 0; i < model->metadata.count; i++) {
        add(p, i ? ", " : ",\n metadata_props: [");
        hn_print_string(p, hn_bytes_of(model->metadata.items[i].key));
        add(p, ": ");
        hn_print_string(p, model->metadata.items[i].value);
    }
    add(p, model->metadata.count ? "]>\n" : ">\n");
}

bool hn_model_print(hn_text *text, const hn_model *model, hn_print_options options)
{
    hn_printer p = {.text = text, .options = options};
    print_header(&p, model);
    print_graph(&p, model->graph);
    add(&p, "\n");
    for (size_t i = 0; i < model->functions.count; i++)
        print_function(&p, model->functions.items[i]);
    return !p.incomplete;
}
