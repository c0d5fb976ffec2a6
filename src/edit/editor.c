/* The index from names to values and nodes. */
#include "edit/editor.h"

#include "ir/clone.h"

void hn_editor_changed(hn_editor *e, bool may_change_types)
{
    e->unfinished = true;
    e->may_change_types |= may_change_types;
    e->model->path = ""; /* no file holds it */
}

hn_symbol *hn_symbol_find(const hn_editor *e, const char *name)
{
    return hn_map_get(&e->symbols, hn_bytes_of(name));
}

static hn_symbol *add_symbol(hn_editor *e, hn_value *value)
{
    hn_symbol *symbol = HN_NEW(e->model->arena, hn_symbol);
    *symbol = (hn_symbol){.value = value, .introduced = e->indexed};
    *hn_map_slot(&e->symbols, hn_bytes_of(value->name)) = symbol;
    return symbol;
}

hn_symbol *hn_symbol_for(hn_editor *e, const char *name)
{
    hn_symbol *symbol = hn_symbol_find(e, name);
    return symbol ? symbol : add_symbol(e, hn_value_new(e->model->graph, name));
}

hone_node *hn_handle_for(hn_editor *e, hn_node *node)
{
    void **slot = hn_map_slot(&e->handles, HN_KEY(node));
    if (!*slot) {
        hone_node *handle = HN_NEW(e->model->arena, hone_node);
        *handle = (hone_node){.owner = e->owner, .editor = e, .node = node};
        *slot = handle;
    }
    return *slot;
}

bool hn_handle_is_inside(const hone_node *handle)
{
    return handle->node->graph == handle->editor->model->graph;
}

hone_node *hn_reader_of(hn_editor *e, const hn_use *use)
{
    hn_node *node = use->node;
    if (!node)
        return hn_map_get(&e->output_owners, HN_KEY(use));
    while (node->graph->owner)
        node = node->graph->owner;
    return hn_handle_for(e, node);
}

static hn_value *value_outside(hn_editor *e, const char *name)
{
    return hn_value_new(e->outside, name);
}

hn_value *hn_value_for(hone_node *handle, const char *name)
{
    if (!*name)
        return NULL;
    hn_editor *e = handle->editor;
    return hn_handle_is_inside(handle) ? hn_symbol_for(e, name)->value : value_outside(e, name);
}

static void add_producer(hone_node *handle, int index, hn_symbol *symbol)
{
    HN_PUSH(handle->editor->model->arena, symbol->producers, handle);
    handle->node->outputs[index] = symbol->value;
    symbol->value->producer = handle->node;
}

static void drop_producer(hone_node *handle, int index)
{
    hn_value *value = handle->node->outputs[index];
    hn_handles *producers = &hn_symbol_find(handle->editor, value->name)->producers;
    size_t at = producers->count - 1;
    while (producers->items[at] != handle)
        at--;
    producers->count--;
    memmove(producers->items + at, producers->items + at + 1,
            (producers->count - at) * sizeof(hone_node *));
    value->producer = producers->count ? producers->items[producers->count - 1]->node : NULL;
}

void hn_handle_set_output(hone_node *handle, int index, const char *name)
{
    hn_node *node = handle->node;
    bool inside = hn_handle_is_inside(handle);
    if (index >= node->output_count)
        hn_node_set_output(node, index, NULL);
    if (inside && node->outputs[index])
        drop_producer(handle, index);
    if (inside && *name)
        add_producer(handle, index, hn_symbol_for(handle->editor, name));
    else
        node->outputs[index] = hn_value_for(handle, name);
}

static void connect_reads(hone_node *handle, hn_arena *scratch)
{
    hn_editor *e = handle->editor;
    hn_uses reads = hn_node_reads(scratch, handle->node);
    for (size_t i = 0; i < reads.count; i++) {
        hn_use *use = reads.items[i];
        hn_use_set(use, hn_symbol_for(e, use->value->name)->value);
        if (!use->node)
            *hn_map_slot(&e->output_owners, HN_KEY(use)) = handle;
    }
}

static void connect_outputs(hone_node *handle)
{
    const hn_node *node = handle->node;
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            add_producer(handle, i, hn_symbol_for(handle->editor, node->outputs[i]->name));
}

void hn_handle_connect(hone_node *handle)
{
    hn_arena *scratch = hn_arena_new();
    connect_reads(handle, scratch);
    connect_outputs(handle);
    hn_arena_free(scratch);
}

void hn_handle_disconnect(hone_node *handle)
{
    hn_arena *scratch = hn_arena_new();
    hn_node *node = handle->node;
    hn_uses reads = hn_node_reads(scratch, node);
    for (size_t i = 0; i < reads.count; i++)
        hn_use_set(reads.items[i], value_outside(handle->editor, reads.items[i]->value->name));
    for (int i = 0; i < node->output_count; i++) {
        if (!node->outputs[i])
            continue;
        drop_producer(handle, i);
        node->outputs[i] = value_outside(handle->editor, node->outputs[i]->name);
    }
    hn_arena_free(scratch);
}

void hn_handle_list_name(hone_node *handle)
{
    handle->next_of_name = handle->prev_of_name = handle;
    handle->newly_named = handle->editor->indexed;
    if (!*handle->node->name)
        return;
    void **slot = hn_map_slot(&handle->editor->named, hn_bytes_of(handle->node->name));
    if (!*slot)
        *slot = handle;
    hone_node *first = *slot;
    handle->prev_of_name = first->prev_of_name;
    handle->next_of_name = first;
    first->prev_of_name->next_of_name = handle;
    first->prev_of_name = handle;
}

void hn_handle_unlist_name(hone_node *handle)
{
    void **slot = hn_map_slot(&handle->editor->named, hn_bytes_of(handle->node->name));
    if (*slot == handle)
        *slot = handle->next_of_name == handle ? NULL : handle->next_of_name;
    handle->next_of_name->prev_of_name = handle->prev_of_name;
    handle->prev_of_name->next_of_name = handle->next_of_name;
}

static void adopt(hn_editor *e, hn_value *value)
{
    if (!value->removed && !hn_symbol_find(e, value->name))
        add_symbol(e, value);
}

hn_editor *hn_editor_new(hone_model *owner, hn_arena *owners_arena, hn_model *model)
{
    hn_editor *e = HN_NEW(model->arena, hn_editor);
    *e = (hn_editor){.owner = owner, .model = model, .outside = hn_graph_new(model, NULL, "")};
    e->unedited = hn_model_clone_in(owners_arena, model); /* its own arena would hold itself */
    e->symbols.arena = e->named.arena = e->handles.arena = e->output_owners.arena = model->arena;
    model->names = NULL; /* edits do not keep it */
    HN_EACH_VALUE (value, model->graph)
        adopt(e, value);
    for (size_t i = 0; i < model->graph->value_info.count; i++)
        adopt(e, model->graph->value_info.items[i].value);
    hn_editor_index_declarations(e);
    hn_arena *scratch = hn_arena_new();
    HN_EACH_NODE (node, model->graph) {
        hone_node *handle = hn_handle_for(e, node);
        handle->place = e->places++;
        if (node->subgraphs)
            connect_reads(handle, scratch);
        connect_outputs(handle);
        hn_handle_list_name(handle);
    }
    hn_arena_free(scratch);
    e->indexed = true;
    return e;
}
