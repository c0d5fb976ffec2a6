/* A node's neighbours. */
#include <stdlib.h>

#include "edit/editor.h"

/* A list that takes each node once. */
typedef struct {
    hn_arena *arena;
    hn_editor *editor;
    uint64_t mark;
    hn_handles nodes;
} gathering;

static gathering begin(hn_arena *arena, hn_editor *e)
{
    return (gathering){arena, e, .mark = hn_model_tick(e->model)};
}

static void gather(gathering *g, hone_node *handle)
{
    if (!handle || handle->mark == g->mark)
        return;
    handle->mark = g->mark;
    HN_PUSH(g->arena, g->nodes, handle);
}

hone_node *hn_edit_producer(const hn_editor *e, const char *name)
{
    const hn_symbol *symbol = hn_symbol_find(e, name);
    size_t count = symbol ? symbol->producers.count : 0;
    return count ? symbol->producers.items[count - 1] : NULL;
}

static int by_place(const void *a, const void *b)
{
    size_t left = (*(hone_node *const *)a)->place, right = (*(hone_node *const *)b)->place;
    return (left > right) - (left < right);
}

static void gather_consumers(gathering *g, const char *name)
{
    const hn_symbol *symbol = hn_symbol_find(g->editor, name);
    size_t first = g->nodes.count;
    if (symbol)
        HN_EACH_USE (use, symbol->value)
            gather(g, hn_reader_of(g->editor, use));
    if (g->nodes.count > first)
        qsort(g->nodes.items + first, g->nodes.count - first, sizeof(hone_node *), by_place);
}

static void gather_parents(gathering *g, const hone_node *handle)
{
    hn_uses reads = hn_node_reads(g->arena, handle->node);
    for (size_t i = 0; i < reads.count; i++)
        gather(g, hn_edit_producer(g->editor, reads.items[i]->value->name));
}

hn_handles hn_edit_consumers(hn_arena *arena, hn_editor *e, const char *name)
{
    gathering g = begin(arena, e);
    gather_consumers(&g, name);
    return g.nodes;
}

hn_handles hn_edit_parents(hn_arena *arena, hn_editor *e, const hone_node *handle)
{
    gathering g = begin(arena, e);
    gather_parents(&g, handle);
    return g.nodes;
}

hn_handles hn_edit_children(hn_arena *arena, hn_editor *e, const hone_node *handle)
{
    gathering g = begin(arena, e);
    for (int i = 0; i < handle->node->output_count; i++)
        if (handle->node->outputs[i])
            gather_consumers(&g, handle->node->outputs[i]->name);
    return g.nodes;
}

hn_handles hn_edit_chain(hn_arena *arena, hn_editor *e, hone_node *const *starts,
                         size_t start_count, hone_node *const *stops, size_t stop_count)
{
    gathering g = begin(arena, e);
    for (size_t i = 0; i < stop_count; i++)
        stops[i]->mark = g.mark;
    for (size_t i = 0; i < start_count; i++)
        gather(&g, starts[i]);
    for (size_t i = 0; i < g.nodes.count; i++)
        gather_parents(&g, g.nodes.items[i]);
    return g.nodes;
}
