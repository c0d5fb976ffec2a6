/* Adding, removing and changing nodes. */
#include <stdlib.h>

#include "edit/editor.h"

static void changed(const hone_node *handle, bool may_change_types)
{
    if (hn_handle_is_inside(handle))
        hn_editor_changed(handle->editor, may_change_types);
}

hone_node *hn_edit_new_node(hn_editor *e, const char *domain, const char *op_type)
{
    return hn_handle_for(e, hn_node_new_named(e->outside, NULL, domain, op_type, 0, 0));
}

static hone_status refuse_node(const hone_node *handle, const char *problem, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_explain(err, "%s %s", hn_node_label(scratch, handle->node), problem);
    hn_arena_free(scratch);
    return HONE_ERROR_ARGUMENT;
}

static hone_status check_nodes(hn_editor *e, hone_node *const *nodes, size_t count, bool inside,
                               hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_map seen = {.arena = scratch};
    hone_status status = HONE_OK;
    for (size_t i = 0; i < count && status == HONE_OK; i++) {
        hone_node *handle = nodes[i];
        void **slot = hn_map_slot(&seen, HN_KEY(handle));
        if (*slot)
            status = refuse_node(handle, "is listed twice", err);
        else if (inside != (handle->editor == e && hn_handle_is_inside(handle)))
            status = refuse_node(handle, inside ? "is not in the graph" : "is in the graph already",
                                 err);
        *slot = handle;
    }
    hn_arena_free(scratch);
    return status;
}

static void *allocate_message(size_t size)
{
    void *memory = malloc(size + 1);
    if (!memory)
        hn_out_of_memory();
    return memory;
}

/* A stage replaces the model, so a node made before it belongs to the earlier one. */
static hone_status copy_into_model(hn_editor *e, const hone_node *handle, hn_node **out,
                                   hone_error *err)
{
    void *message;
    size_t size;
    hn_edit_unshadow(handle->editor, handle->node);
    HN_TRY(hn_write_part(handle->editor->model, (hn_part){.node = handle->node}, allocate_message,
                         &message, &size, err));
    hn_arena *scratch = hn_arena_new();
    hn_arena_defer(scratch, free, message);
    hone_status status = hn_read_node(e->outside, (hn_bytes){message, size}, out, err);
    hn_arena_free(scratch);
    return status;
}

static void add_node(hn_editor *e, hone_node *handle, hn_node *node)
{
    handle->editor = e;
    handle->node = node;
    handle->mark = 0; /* it may be of another model's clock */
    *hn_map_slot(&e->handles, HN_KEY(node)) = handle;
    hn_node_move_to(node, e->model->graph);
    handle->place = e->places++;
    hn_handle_connect(handle);
    hn_handle_list_name(handle);
    hn_editor_changed(e, true);
}

hone_status hn_edit_add_nodes(hn_editor *e, hone_node *const *nodes, size_t count, hone_error *err)
{
    HN_TRY(check_nodes(e, nodes, count, false, err));
    hn_arena *scratch = hn_arena_new();
    hn_node **own = HN_ARRAY(scratch, hn_node *, count);
    hone_status status = HONE_OK;
    for (size_t i = 0; i < count && status == HONE_OK; i++) {
        own[i] = nodes[i]->node;
        if (nodes[i]->editor != e)
            status = copy_into_model(e, nodes[i], &own[i], err);
    }
    for (size_t i = 0; i < count && status == HONE_OK; i++)
        add_node(e, nodes[i], own[i]);
    hn_arena_free(scratch);
    return status;
}

hone_status hn_edit_remove_nodes(hn_editor *e, hone_node *const *nodes, size_t count,
                                 hone_error *err)
{
    HN_TRY(check_nodes(e, nodes, count, true, err));
    for (size_t i = 0; i < count; i++) {
        hn_handle_disconnect(nodes[i]);
        hn_handle_unlist_name(nodes[i]);
        hn_node_move_to(nodes[i]->node, e->outside);
        hn_editor_changed(e, true);
    }
    return HONE_OK;
}

void hn_edit_set_name(hone_node *handle, const char *name)
{
    name = hn_strdup(handle->editor->model->arena, name);
    if (hn_handle_is_inside(handle))
        hn_handle_unlist_name(handle);
    handle->node->name = name;
    if (hn_handle_is_inside(handle))
        hn_handle_list_name(handle);
    changed(handle, false);
}

void hn_edit_set_operator(hone_node *handle, const char *domain, const char *op_type)
{
    handle->node->domain = hn_strdup(handle->editor->model->arena, domain);
    handle->node->op_type = hn_strdup(handle->editor->model->arena, op_type);
    changed(handle, true);
}

void hn_edit_set_inputs(hone_node *handle, const char *const *names, int count)
{
    hn_node *node = handle->node;
    for (int i = count; i < node->input_count; i++)
        hn_use_set(&node->inputs[i], NULL);
    for (int i = count; i-- > 0;)
        hn_node_set_input(node, i, hn_value_for(handle, names[i]));
    node->input_count = count;
    changed(handle, true);
}

void hn_edit_set_outputs(hone_node *handle, const char *const *names, int count)
{
    for (int i = count; i < handle->node->output_count; i++)
        hn_handle_set_output(handle, i, "");
    for (int i = count; i-- > 0;)
        hn_handle_set_output(handle, i, names[i]);
    handle->node->output_count = count;
    changed(handle, true);
}

void hn_edit_replace_input(hone_node *handle, const char *old, const char *name)
{
    hn_arena *scratch = hn_arena_new();
    hn_uses reads = hn_node_reads(scratch, handle->node);
    for (size_t i = 0; i < reads.count; i++) {
        if (hn_streq(reads.items[i]->value->name, old)) {
            hn_use_set(reads.items[i], hn_value_for(handle, name));
            changed(handle, true);
        }
    }
    hn_arena_free(scratch);
}

void hn_edit_replace_output(hone_node *handle, const char *old, const char *name)
{
    for (int i = 0; i < handle->node->output_count; i++) {
        if (handle->node->outputs[i] && hn_streq(handle->node->outputs[i]->name, old)) {
            hn_handle_set_output(handle, i, name);
            changed(handle, true);
        }
    }
}

hone_status hn_edit_set_attr(hone_node *handle, const char *name, const hn_attr *attr,
                             hone_error *err)
{
    hn_node *node = handle->node;
    bool is_new = !hn_attr_find(node, name);
    if (!attr && is_new)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "the node has no attribute '%s'", name);
    if (is_new && node->attr_count == HN_MOST_ATTRIBUTES)
        return refuse_node(handle, "has too many attributes", err);
    bool brings_graphs = attr && hn_attr_holds_graphs(attr);
    bool reconnects = hn_handle_is_inside(handle) && (node->subgraphs || brings_graphs);
    if (reconnects)
        hn_handle_disconnect(handle);
    if (attr)
        hn_attr_set(node, *attr);
    else
        hn_attr_remove(node, name);
    if (reconnects)
        hn_handle_connect(handle);
    changed(handle, true);
    return HONE_OK;
}

static bool lists(const char *const *op_types, const hn_node *node)
{
    for (; op_types && *op_types; op_types++)
        if (hn_streq(*op_types, node->op_type))
            return true;
    return false;
}

static bool passes(hn_op_filter filter, const hn_node *node)
{
    return (!filter.only || !*filter.only || lists(filter.only, node)) &&
           !lists(filter.except, node);
}

void hn_edit_replace_inputs(hn_editor *e, const char *old, const char *name, hn_op_filter filter)
{
    const hn_symbol *symbol = hn_streq(old, name) ? NULL : hn_symbol_find(e, old);
    for (hn_use *use = symbol ? symbol->value->uses : NULL, *next; use; use = next) {
        next = use->next;
        hone_node *reader = hn_reader_of(e, use);
        if (reader && passes(filter, reader->node)) {
            hn_use_set(use, hn_value_for(reader, name));
            hn_editor_changed(e, true);
        }
    }
}

void hn_edit_replace_outputs(hn_editor *e, const char *old, const char *name, hn_op_filter filter)
{
    const hn_symbol *symbol = hn_streq(old, name) ? NULL : hn_symbol_find(e, old);
    for (size_t i = 0; symbol && i < symbol->producers.count;) {
        hone_node *producer = symbol->producers.items[i];
        if (passes(filter, producer->node))
            hn_edit_replace_output(producer, old, name); /* which takes it off the list */
        else
            i++;
    }
}
