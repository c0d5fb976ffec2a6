/* Initializers, and the declarations of inputs, outputs and inner values. */
#include "base/number.h"
#include "edit/editor.h"

static const char *const part_names[] = {"input", "output", "value info", "initializer"};

static size_t entry_count(const hn_graph *graph, hone_part part)
{
    return part == HONE_PART_INPUT    ? graph->inputs.count
           : part == HONE_PART_OUTPUT ? graph->outputs.count
                                      : graph->value_info.count;
}

static hn_declaration entry_at(const hn_graph *graph, hone_part part, size_t index)
{
    if (part != HONE_PART_OUTPUT)
        return part == HONE_PART_INPUT ? graph->inputs.items[index]
                                       : graph->value_info.items[index];
    const hn_graph_output *output = graph->outputs.items[index];
    return (hn_declaration){output->use.value, output->type, output->extra};
}

/* NULL if the entry's value has lost its name to another. */
static hn_symbol *symbol_of(const hn_editor *e, const hn_value *value)
{
    hn_symbol *symbol = value ? hn_symbol_find(e, value->name) : NULL;
    return symbol && symbol->value == value ? symbol : NULL;
}

/* An output may be listed twice, so its entry is emptied instead. */
static bool is_current(const hn_editor *e, hone_part part, size_t index)
{
    const hn_symbol *symbol = symbol_of(e, entry_at(e->model->graph, part, index).value);
    return symbol && (part == HONE_PART_OUTPUT || symbol->at[part] == index + 1);
}

static void index_part(hn_editor *e, hone_part part)
{
    const hn_graph *graph = e->model->graph;
    for (size_t i = 0; i < entry_count(graph, part); i++) {
        hn_symbol *symbol = symbol_of(e, entry_at(graph, part, i).value);
        if (symbol)
            symbol->at[part] = i + 1;
    }
}

void hn_editor_index_declarations(hn_editor *e)
{
    HN_EACH_INITIALIZER (value, e->model->graph)
        hn_symbol_for(e, value->name)->at[HONE_PART_INPUT] = 0;
    for (hone_part part = HONE_PART_INPUT; part <= HONE_PART_VALUE_INFO; part++)
        index_part(e, part);
}

void hn_editor_compact(hn_editor *e)
{
    hn_graph *graph = e->model->graph;
    HN_KEEP_IF(graph->inputs, i, is_current(e, HONE_PART_INPUT, i));
    HN_KEEP_IF(graph->outputs, i, is_current(e, HONE_PART_OUTPUT, i));
    HN_KEEP_IF(graph->value_info, i, is_current(e, HONE_PART_VALUE_INFO, i));
    hn_editor_index_declarations(e);
}

hn_strings hn_edit_names(hn_arena *arena, hn_editor *e, hone_part part)
{
    const hn_graph *graph = e->model->graph;
    hn_strings names = {0};
    if (part == HONE_PART_OPSET) {
        for (size_t i = 0; i < e->model->opsets.count; i++)
            HN_PUSH(arena, names, e->model->opsets.items[i].domain);
    } else if (part == HONE_PART_INITIALIZER) {
        HN_EACH_INITIALIZER (value, graph)
            if (value->initializer)
                HN_PUSH(arena, names, value->name);
    } else {
        for (size_t i = 0; i < entry_count(graph, part); i++)
            if (is_current(e, part, i))
                HN_PUSH(arena, names, entry_at(graph, part, i).value->name);
    }
    return names;
}

bool hn_edit_declaration(hn_editor *e, hone_part part, const char *name, hn_declaration *out)
{
    const hn_symbol *symbol = hn_symbol_find(e, name);
    if (!symbol || !symbol->at[part])
        return false;
    *out = entry_at(e->model->graph, part, symbol->at[part] - 1);
    return true;
}

/* An input's type is binding, and an output's says more than a value info. */
static void refresh_declared(hn_editor *e, const hn_symbol *symbol)
{
    symbol->value->declared = NULL;
    for (hone_part part = HONE_PART_INPUT; part <= HONE_PART_VALUE_INFO; part++)
        if (symbol->at[part] && !symbol->value->declared)
            symbol->value->declared = entry_at(e->model->graph, part, symbol->at[part] - 1).type;
}

static void append_entry(hn_graph *graph, hone_part part, hn_value *value)
{
    if (part == HONE_PART_INPUT)
        hn_graph_add_input(graph, value, NULL);
    else if (part == HONE_PART_OUTPUT)
        hn_graph_add_output(graph, value, NULL);
    else
        HN_PUSH(graph->model->arena, graph->value_info, (hn_declaration){.value = value});
}

void hn_edit_declare(hn_editor *e, hone_part part, hn_info info)
{
    hn_graph *graph = e->model->graph;
    hn_symbol *symbol = hn_symbol_for(e, (const char *)info.name.data);
    if (!symbol->at[part]) {
        append_entry(graph, part, symbol->value);
        symbol->at[part] = entry_count(graph, part);
    }
    size_t index = symbol->at[part] - 1;
    if (part == HONE_PART_OUTPUT) {
        graph->outputs.items[index]->type = info.type;
        graph->outputs.items[index]->extra = info.extra;
    } else {
        hn_declaration *list =
            part == HONE_PART_INPUT ? graph->inputs.items : graph->value_info.items;
        list[index] = (hn_declaration){symbol->value, info.type, info.extra};
    }
    refresh_declared(e, symbol);
    hn_editor_changed(e, part != HONE_PART_VALUE_INFO);
}

void hn_edit_set_initializer(hn_editor *e, const char *name, const hn_tensor *tensor)
{
    const hn_symbol *symbol = hn_symbol_for(e, name);
    hn_value_set_initializer(symbol->value, tensor);
    const hn_type *type = hn_type_of_tensor(e->model->arena, tensor);
    hn_declaration input;
    if (hn_edit_declaration(e, HONE_PART_INPUT, name, &input) && input.type &&
        hn_type_contradicts(input.type, type))
        hn_edit_declare(e, HONE_PART_INPUT, (hn_info){hn_bytes_of(name), type, input.extra});
    hn_editor_changed(e, true);
}

static void drop_outputs(hn_editor *e, const hn_symbol *symbol)
{
    const hn_graph *graph = e->model->graph;
    hn_use_set(&graph->outputs.items[symbol->at[HONE_PART_OUTPUT] - 1]->use, NULL);
    for (size_t i = 0; symbol->value->output_count && i < graph->outputs.count; i++)
        if (graph->outputs.items[i]->use.value == symbol->value)
            hn_use_set(&graph->outputs.items[i]->use, NULL);
}

static bool has_part(const hn_symbol *symbol, hone_part part)
{
    if (symbol && part == HONE_PART_INITIALIZER)
        return hn_value_is_stored(symbol->value);
    return symbol && symbol->at[part];
}

static void remove_part(hn_editor *e, hn_symbol *symbol, hone_part part)
{
    if (part == HONE_PART_INITIALIZER) {
        hn_value_clear_initializer(symbol->value);
        part = HONE_PART_INPUT;
    }
    if (part == HONE_PART_INPUT)
        symbol->value->is_input = false;
    if (part == HONE_PART_OUTPUT)
        drop_outputs(e, symbol);
    symbol->at[part] = 0;
    refresh_declared(e, symbol);
    hn_editor_changed(e, part == HONE_PART_INPUT);
}

hone_status hn_edit_remove_parts(hn_editor *e, hone_part part, const char *const *names,
                                 size_t count, hone_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (!has_part(hn_symbol_find(e, names[i]), part))
            return hn_fail(err, HONE_ERROR_ARGUMENT, "the graph has no %s '%s'", part_names[part],
                           names[i]);
    for (size_t i = 0; i < count; i++) {
        hn_symbol *symbol = hn_symbol_find(e, names[i]);
        if (has_part(symbol, part)) /* unless it is listed twice */
            remove_part(e, symbol, part);
    }
    return HONE_OK;
}

static bool is_in_use(const hn_symbol *symbol)
{
    return symbol && (symbol->value->uses || hn_value_has_source(symbol->value));
}

hone_status hn_edit_rename(hn_editor *e, const char *old, const char *name, hone_error *err)
{
    hn_symbol *symbol = hn_symbol_find(e, old);
    if (!is_in_use(symbol))
        return hn_fail(err, HONE_ERROR_ARGUMENT, "the graph has no tensor '%s'", old);
    if (hn_streq(old, name))
        return HONE_OK;
    if (is_in_use(hn_symbol_find(e, name)))
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "cannot rename '%s': the graph has a tensor '%s' already", old, name);
    *hn_map_slot(&e->symbols, hn_bytes_of(name)) = symbol;
    *hn_map_slot(&e->symbols, hn_bytes_of(old)) = NULL;
    hn_value_rename(symbol->value, name);
    symbol->introduced = true;
    hn_editor_changed(e, false);
    return HONE_OK;
}

static bool is_constant_node(const hn_node *node)
{
    return hn_streq(node->op_type, "Constant") && !*hn_domain_canonical(node->domain);
}

static bool is_unused_constant(const hn_node *node)
{
    return is_constant_node(node) && !hn_node_is_used(node);
}

static void prune_subgraph(hn_editor *e, hn_graph *graph)
{
    HN_EACH_NODE (node, graph) {
        if (is_unused_constant(node)) {
            hn_node_remove(node);
            hn_editor_changed(e, false);
        }
    }
    HN_EACH_INITIALIZER (value, graph) {
        if (!value->uses && !value->is_input) {
            hn_value_remove_initializer(value);
            hn_editor_changed(e, false);
        }
    }
}

void hn_edit_remove_unused_constants(hn_editor *e)
{
    hn_graph *root = e->model->graph;
    for (hn_node *node = root->first, *next; node; node = next) {
        next = node->next;
        if (is_unused_constant(node))
            (void)hn_edit_remove_nodes(e, &(hone_node *){hn_handle_for(e, node)}, 1, NULL);
    }
    HN_EACH_INITIALIZER (value, root)
        if (!value->uses)
            remove_part(e, hn_symbol_for(e, value->name), HONE_PART_INITIALIZER);
    HN_EACH_GRAPH (graph, root)
        if (graph != root)
            prune_subgraph(e, graph);
}

const hn_tensor *hn_edit_constant(hn_editor *e, const char *name)
{
    const hn_symbol *symbol = hn_symbol_find(e, name);
    const hn_node *node = symbol ? symbol->value->producer : NULL;
    if (!symbol || symbol->value->initializer)
        return symbol ? symbol->value->initializer : NULL;
    return node && is_constant_node(node) ? hn_attr_tensor(node, "value") : NULL;
}

static bool parse_dim(hn_model *model, hn_bytes word, hn_dim *dim)
{
    const char *text = hn_string_from(model->arena, word);
    size_t digits = strspn(text, "0123456789");
    if (digits < word.size) {
        *dim = hn_streq(text, "?") ? hn_dim_unknown(model->dims) : hn_dim_named(model->dims, text);
        return *text != '-';
    }
    *dim = hn_dim_const(0);
    return digits <= 18 && hn_read_int(text, &dim->constant);
}

hone_status hn_edit_parse_type(hn_model *model, hn_dtype dtype, const char *shape,
                               const hn_type **out, hone_error *err)
{
    HN_VEC(hn_dim) dims = {0};
    for (const char *at = shape && *shape ? shape : NULL; at;) {
        at += strspn(at, " ");
        size_t size = strcspn(at, ","), trimmed = size;
        while (trimmed && at[trimmed - 1] == ' ')
            trimmed--;
        hn_dim dim;
        if (dims.count == HN_MOST_AXES ||
            !parse_dim(model, (hn_bytes){(const uint8_t *)at, trimmed}, &dim))
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "'%s' is no shape: give sizes, names or ? between commas", shape);
        HN_PUSH(model->arena, dims, dim);
        at = at[size] ? at + size + 1 : NULL;
    }
    *out =
        hn_tensor_type(model->arena, dtype, (hn_shape){shape != NULL, (int)dims.count, dims.items});
    return HONE_OK;
}
