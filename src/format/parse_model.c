/* Models, functions, graphs, nodes and attributes in the text syntax. */
#include "format/fields.h"
#include "format/parse.h"
#include "format/scope.h"
#include "format/wire.h"
#include "os/encoding.h"

static void parse_graph(hn_scanner *s, hn_scope *outer, hn_graph *graph);

static const char *parse_own_name(hn_scanner *s)
{
    return hn_reader_string(s->reader, hn_scan_name(s));
}

static const char *parse_own_string(hn_scanner *s)
{
    return hn_reader_string(s->reader, hn_scan_string(s));
}

/* The character after the name that is next. */
static int peek_past_name(const hn_scanner *s)
{
    hn_scanner ahead = *s;
    hn_scan_name(&ahead);
    return hn_peek(&ahead);
}

/* Attributes */

static hn_attr_kind parse_kind(hn_scanner *s)
{
    for (hn_attr_kind kind = HN_ATTR_FLOAT; kind <= HN_ATTR_TYPES; kind++)
        if (hn_accept_word(s, hn_attr_form_of(kind)->name))
            return kind;
    hn_expected(s, "a kind of attribute such as int or floats");
    return HN_ATTR_UNDEFINED;
}

static hn_attr_kind kind_of_next_value(const hn_scanner *s)
{
    hn_scanner ahead = *s;
    hn_number_kind number = hn_peek_number(&ahead);
    if (number != HN_NO_NUMBER)
        return number == HN_WHOLE_NUMBER ? HN_ATTR_INT : HN_ATTR_FLOAT;
    if (!hn_at_name(&ahead))
        hn_expected(&ahead, "the attribute's value");
    if (hn_peek(&ahead) == '"')
        return peek_past_name(&ahead) == '(' ? HN_ATTR_GRAPH : HN_ATTR_STRING;
    if (!hn_is_type_word(hn_peek_word(&ahead)))
        return HN_ATTR_GRAPH;
    bool sparse = hn_parse_type(&ahead)->kind == HN_TYPE_SPARSE;
    if (hn_peek(&ahead) != '{' && hn_peek(&ahead) != '=' && !hn_at_name(&ahead))
        return HN_ATTR_TYPE;
    return sparse ? HN_ATTR_SPARSE : HN_ATTR_TENSOR;
}

static hn_attr_kind list_of(hn_attr_kind element)
{
    hn_attr_kind kind = HN_ATTR_TYPES;
    while (hn_attr_form_of(kind)->element != element)
        kind--;
    return kind;
}

typedef union {
    int64_t integer;
    float real;
    hn_bytes string;
    const void *object;
} attr_value;

static attr_value parse_attr_value(hn_scanner *s, hn_scope *scope, hn_function *function,
                                   hn_attr_kind kind)
{
    switch (kind) {
    case HN_ATTR_INT:
        return (attr_value){.integer = hn_scan_int64(s)};
    case HN_ATTR_FLOAT:
        return (attr_value){.real = (float)hn_scan_real(s, true)};
    case HN_ATTR_STRING:
        return (attr_value){.string = hn_bytes_copy(s->reader->arena, hn_scan_string(s))};
    case HN_ATTR_TENSOR:
        return (attr_value){.object = hn_parse_tensor_literal(s, hn_parse_type(s))};
    case HN_ATTR_SPARSE:
        return (attr_value){.object = hn_parse_sparse_literal(s, hn_parse_type(s))};
    case HN_ATTR_GRAPH: {
        hn_graph *graph = hn_graph_new(s->reader->model, function, "");
        parse_graph(s, scope, graph);
        return (attr_value){.object = graph};
    }
    default:
        return (attr_value){.object = hn_parse_type(s)};
    }
}

/* What follows the name. `scope` is NULL for a function's default. */
static hn_attr parse_attr(hn_scanner *s, hn_scope *scope, hn_function *function, const char *name)
{
    hn_reader *r = s->reader;
    hn_attr attr = {.name = name, .kind = hn_accept(s, ':') ? parse_kind(s) : HN_ATTR_UNDEFINED};
    hn_expect(s, '=');
    if (hn_accept(s, '@')) {
        attr.reference = parse_own_name(s);
        return attr;
    }
    if (attr.kind == HN_ATTR_UNDEFINED) {
        hn_scanner ahead = *s;
        bool is_list = hn_accept(&ahead, '[');
        if (is_list && hn_peek(&ahead) == ']')
            hn_reject(r, "an empty list needs its kind, as in '%s: ints = []'", name);
        attr.kind = is_list ? list_of(kind_of_next_value(&ahead)) : kind_of_next_value(s);
    }

    const hn_attr_form *form = hn_attr_form_of(attr.kind);
    bool is_list = form->element != attr.kind;
    hn_text items = {.arena = r->scratch};
    for (bool more = !is_list || hn_list_begin(s, '[', ']'); more; attr.count++) {
        attr_value value = parse_attr_value(s, scope, function, form->element);
        hn_text_append(&items, &value, form->element_size);
        more = is_list && hn_list_next(s, ']');
    }
    attr.items = hn_copy(r->arena, items.data, attr.count, form->element_size);
    return attr;
}

/* Nodes */

typedef struct {
    hn_bytes name;
    size_t position;
} operand;

typedef HN_VEC(operand) operands;

/* An omitted one is "", or nothing before a comma. */
static operands parse_operands(hn_scanner *s)
{
    operands list = {0};
    while (hn_at_name(s) || hn_peek(s) == ',') {
        size_t position = s->at;
        hn_bytes name = hn_at_name(s) ? hn_scan_name(s) : hn_bytes_of("");
        HN_PUSH(s->reader->scratch, list, (operand){name, position});
        if (list.count > HN_MOST_OPERANDS)
            hn_reject(s->reader, "a node has too many inputs or outputs");
        if (!hn_accept(s, ','))
            break;
    }
    return list;
}

/* domain.Operator:overload */
static hn_node *parse_operator(hn_scanner *s, hn_graph *graph, int outputs)
{
    hn_text domain = {.arena = s->reader->scratch};
    const char *op_type = parse_own_name(s);
    while (hn_accept(s, '.')) {
        hn_text_printf(&domain, "%s%s", domain.size ? "." : "", op_type);
        op_type = parse_own_name(s);
    }
    if (!*op_type)
        hn_reject(s->reader, "this node names no operator");
    hn_node *node = hn_node_new_named(graph, NULL, hn_text_string(&domain), op_type, 0, outputs);
    if (hn_accept(s, ':'))
        node->overload = parse_own_name(s);
    return node;
}

static void parse_node_attrs(hn_scanner *s, hn_scope *scope, hn_node *node)
{
    if (hn_peek(s) != '<')
        return;
    HN_EACH_ITEM (s, '<', '>') {
        const char *name = parse_own_name(s);
        size_t position = s->reader->position;
        hn_attr attr = parse_attr(s, scope, scope->graph->function, name);
        hn_point_at(s, position);
        hn_reader_add_attr(s->reader, node, attr);
    }
}

static void parse_node(hn_scanner *s, hn_scope *scope)
{
    const char *name = "";
    if (hn_peek(s) == '[')
        HN_EACH_ITEM (s, '[', ']')
            name = parse_own_name(s);
    operands outputs = parse_operands(s);
    if (!hn_accept(s, '='))
        hn_expected(s, outputs.count ? "',' or '='" : "a node or '}'");
    hn_node *node = parse_operator(s, scope->graph, (int)outputs.count);
    node->name = name;
    for (size_t i = 0; i < outputs.count; i++) {
        hn_point_at(s, outputs.items[i].position);
        hn_scope_set_node_output(scope, node, (int)i, outputs.items[i].name);
    }

    parse_node_attrs(s, scope, node);
    hn_expect(s, '(');
    operands inputs = parse_operands(s);
    if (!hn_accept(s, ')'))
        hn_expected(s, "',' or ')'");
    if (inputs.count)
        hn_node_set_input(node, (int)inputs.count - 1, NULL); /* grows the list in one step */
    for (size_t i = 0; i < inputs.count; i++) {
        hn_point_at(s, inputs.items[i].position);
        hn_scope_set_node_input(scope, node, (int)i, inputs.items[i].name);
    }
    parse_node_attrs(s, scope, node);
}

/* Graphs */

/* A type's word with nothing after it is a name. */
static hn_info parse_info(hn_scanner *s)
{
    hn_info info = {0};
    if (hn_peek_word(s).size) {
        int next = peek_past_name(s);
        if (next != ',' && next != ')' && next != '>' && next != '=')
            info.type = hn_parse_type(s);
    }
    info.name = hn_scan_name(s);
    return info;
}

/* Whether "= data" followed. */
static bool parse_initializer(hn_scanner *s, hn_scope *scope, hn_info info)
{
    size_t position = s->reader->position;
    if (!hn_accept(s, '='))
        return false;
    const hn_type *type = info.type ? info.type : &hn_unknown_type;
    const char *name = hn_string_from(s->reader->scratch, info.name);
    bool dense = type->kind != HN_TYPE_SPARSE;
    const hn_tensor *tensor = dense ? hn_parse_tensor(s, type, name) : NULL;
    const hn_sparse *sparse = dense ? NULL : hn_parse_sparse(s, type, name);
    hn_point_at(s, position);
    hn_scope_add_initializer(scope, info.name, tensor, sparse);
    return true;
}

/* A function's inputs and outputs have their types in its value_info. */
static hn_info parse_boundary(hn_scanner *s, hn_scope *scope)
{
    hn_info info = parse_info(s);
    const hn_function *function = scope->graph->function;
    if (info.type && function && function->body == scope->graph) {
        hn_scope_add_value_info(scope, info);
        info.type = NULL;
    }
    return info;
}

/* (inputs) => (outputs) <initializers and value_info> { nodes } */
static void parse_body(hn_scanner *s, hn_scope *scope)
{
    if (hn_peek(s) != '=') {
        HN_EACH_ITEM (s, '(', ')') {
            hn_info info = parse_boundary(s, scope);
            hn_scope_add_input(scope, info);
            parse_initializer(s, scope, info);
        }
    }
    if (!hn_accept(s, '=') || !hn_accept(s, '>'))
        hn_expected(s, "'=>'");
    HN_EACH_ITEM (s, '(', ')')
        hn_scope_add_output(scope, parse_boundary(s, scope));
    if (hn_peek(s) == '<') {
        HN_EACH_ITEM (s, '<', '>') {
            hn_info info = parse_info(s);
            if (!parse_initializer(s, scope, info))
                hn_scope_add_value_info(scope, info);
        }
    }
    hn_expect(s, '{');
    while (!hn_accept(s, '}') && s->reader->status == HONE_OK)
        parse_node(s, scope);
    hn_scope_close(scope);
}

static void parse_graph(hn_scanner *s, hn_scope *outer, hn_graph *graph)
{
    graph->name = parse_own_name(s);
    hn_scope scope = hn_scope_open(s->reader, outer, graph);
    parse_body(s, &scope);
}

/* Headers */

static bool accept_key(hn_scanner *s, const char *key)
{
    bool found = hn_accept_word(s, key);
    if (found)
        hn_expect(s, ':');
    return found;
}

static void parse_opsets(hn_scanner *s, hn_opsets *opsets)
{
    HN_EACH_ITEM (s, '[', ']') {
        hn_opset opset = {.domain = parse_own_string(s)};
        hn_expect(s, ':');
        opset.version = hn_scan_int64(s);
        HN_PUSH(s->reader->arena, *opsets, opset);
    }
}

static void parse_metadata(hn_scanner *s, hn_model *model)
{
    HN_EACH_ITEM (s, '[', ']') {
        hn_metadata entry = {.key = parse_own_string(s)};
        hn_expect(s, ':');
        entry.value = hn_bytes_copy(s->reader->arena, hn_scan_string(s));
        HN_PUSH(model->arena, model->metadata, entry);
    }
}

static void parse_model_setting(hn_scanner *s, hn_model *model)
{
    if (accept_key(s, "ir_version"))
        model->ir_version = hn_scan_int64(s);
    else if (accept_key(s, "opset_import"))
        parse_opsets(s, &model->opsets);
    else if (accept_key(s, "producer_name"))
        model->producer_name = parse_own_string(s);
    else if (accept_key(s, "producer_version"))
        model->producer_version = parse_own_string(s);
    else if (accept_key(s, "domain"))
        model->domain = parse_own_string(s);
    else if (accept_key(s, "model_version"))
        model->model_version = hn_scan_int64(s);
    else if (accept_key(s, "doc_string"))
        model->doc_string = parse_own_string(s);
    else if (accept_key(s, "metadata_props"))
        parse_metadata(s, model);
    else
        hn_expected(s, "a setting such as ir_version or opset_import");
}

static void parse_function_setting(hn_scanner *s, hn_function *function)
{
    if (accept_key(s, "opset_import")) {
        parse_opsets(s, &function->opsets);
    } else if (accept_key(s, "domain")) {
        function->domain = parse_own_string(s);
    } else if (accept_key(s, "overload")) {
        function->overload = parse_own_string(s);
    } else if (accept_key(s, "doc_string")) {
        hn_text extra = {.arena = s->reader->arena};
        hn_wire_add_bytes(&extra, FUNCTION_DOC_STRING, hn_scan_string(s));
        function->extra = hn_text_bytes(&extra);
    } else {
        hn_expected(s, "domain, overload, opset_import or doc_string");
    }
}

static void parse_function(hn_scanner *s)
{
    hn_scope scope = hn_scope_open_function(s->reader);
    hn_function *function = scope.graph->function;
    if (hn_peek(s) == '<')
        HN_EACH_ITEM (s, '<', '>')
            parse_function_setting(s, function);
    function->name = parse_own_name(s);
    if (hn_peek(s) == '<') {
        HN_EACH_ITEM (s, '<', '>') {
            const char *name = parse_own_name(s);
            if (hn_peek(s) == ':' || hn_peek(s) == '=')
                HN_PUSH(s->reader->arena, function->attr_defaults,
                        parse_attr(s, NULL, function, name));
            else
                HN_PUSH(s->reader->arena, function->attr_names, name);
        }
    }
    parse_body(s, &scope);
}

static void parse_functions(hn_scanner *s)
{
    while (hn_peek(s) != HN_END_OF_TEXT)
        parse_function(s);
    if (s->reader->status != HONE_OK)
        hn_locate_refusal(s);
}

void hn_read_functions(hn_reader *r)
{
    parse_functions(&(hn_scanner){.reader = r, .text = r->input});
}

void hn_read_text(hn_reader *r)
{
    hn_scanner s = {.reader = r, .text = hn_decode_text(r->scratch, r->input)};
    if (hn_peek(&s) != '<')
        hn_expected(&s, "a header such as <ir_version: 10, opset_import: [\"\" : 21]>");
    HN_EACH_ITEM (&s, '<', '>')
        parse_model_setting(&s, r->model);
    parse_graph(&s, NULL, r->model->graph);
    parse_functions(&s);
}
