#include "ir/order.h"

#include "ir/model.h"

static void add_if_outside(hn_arena *arena, hn_use *use, const hn_graph *root, hn_uses *out)
{
    if (use->value && !hn_graph_within(use->value->graph, root))
        HN_PUSH(arena, *out, use);
}

static void add_captures(hn_arena *arena, const hn_node *node, hn_uses *out)
{
    for (const hn_graph *root = node->subgraphs; root; root = root->sibling) {
        HN_EACH_GRAPH (graph, root) {
            HN_EACH_NODE (inner, graph)
                for (int i = 0; i < inner->input_count; i++)
                    add_if_outside(arena, &inner->inputs[i], root, out);
            for (size_t i = 0; i < graph->outputs.count; i++)
                add_if_outside(arena, &graph->outputs.items[i]->use, root, out);
        }
    }
}

hn_uses hn_node_reads(hn_arena *arena, const hn_node *node)
{
    hn_uses reads = {0};
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value)
            HN_PUSH(arena, reads, &node->inputs[i]);
    add_captures(arena, node, &reads);
    return reads;
}

void hn_node_dependencies(hn_arena *arena, const hn_node *node, hn_values *out)
{
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value)
            HN_PUSH(arena, *out, node->inputs[i].value);
    hn_uses captures = {0};
    add_captures(arena, node, &captures);
    for (size_t i = 0; i < captures.count; i++)
        HN_PUSH(arena, *out, captures.items[i]->value);
}

typedef struct {
    hn_node *node;
    size_t first, next; /* its dependencies run from `first` to the end of the pending ones */
} frame;

/* A depth-first search with a stack of its own, as chains can be a million nodes long. */
typedef struct {
    hn_arena *scratch;
    HN_VEC(frame) stack;
    hn_values pending;
    HN_VEC(hn_node *) sorted;
    uint64_t open, done;
} search;

static void enter(search *s, hn_node *node)
{
    node->mark = s->open;
    HN_PUSH(s->scratch, s->stack, (frame){node, s->pending.count, s->pending.count});
    hn_node_dependencies(s->scratch, node, &s->pending);
}

static hone_status place(search *s, hn_node *start, hone_error *err)
{
    enter(s, start);
    while (s->stack.count > 0) {
        frame *top = &s->stack.items[s->stack.count - 1];
        if (top->next == s->pending.count) {
            top->node->mark = s->done;
            HN_PUSH(s->scratch, s->sorted, top->node);
            s->pending.count = top->first;
            s->stack.count--;
            continue;
        }
        const hn_value *value = s->pending.items[top->next++];
        hn_node *producer = value->producer;
        if (!producer || producer->graph != start->graph || producer->mark == s->done)
            continue;
        if (producer->mark == s->open)
            return hn_fail(err, HONE_ERROR_MODEL,
                           "the graph has a cycle: '%s', made by %s, depends on itself",
                           value->name, hn_node_label(s->scratch, producer));
        enter(s, producer);
    }
    return HONE_OK;
}

static hone_status search_graphs(const hn_graph *root, bool reorder, hone_error *err)
{
    search s = {.scratch = hn_arena_new()};
    s.open = hn_model_tick(root->model);
    s.done = hn_model_tick(root->model);
    hone_status status = HONE_OK;
    HN_EACH_GRAPH (graph, root) {
        s.sorted.count = 0;
        HN_EACH_NODE (node, graph)
            if (status == HONE_OK && node->mark != s.done)
                status = place(&s, node, err);
        for (size_t i = 0; reorder && status == HONE_OK && i < s.sorted.count; i++)
            hn_node_move_before(s.sorted.items[i], NULL);
    }
    hn_arena_free(s.scratch);
    return status;
}

hone_status hn_graph_sort(hn_graph *graph, hone_error *err)
{
    return search_graphs(graph, true, err);
}

hone_status hn_graph_check_acyclic(const hn_graph *graph, hone_error *err)
{
    return search_graphs(graph, false, err);
}
