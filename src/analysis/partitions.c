#include "analysis/findings.h"
#include "ir/order.h"

typedef struct {
    const hn_prepared *prepared;
    const hn_finding *findings;
    size_t *stretches; /* for each node, the last one that has begun when it runs */
    hn_values reads;
} counter;

static bool is_taken(const counter *c, size_t index)
{
    return c->findings[index].support == HN_SUPPORTED;
}

static size_t count_in(counter *c, const hn_graph *graph)
{
    size_t most = 0, within = 0;
    HN_EACH_NODE (node, graph) {
        size_t index = hn_prepared_index(c->prepared, node), stretch = is_taken(c, index);
        if (c->prepared->folded[index])
            continue;
        c->reads.count = 0;
        hn_node_dependencies(c->prepared->arena, node, &c->reads);
        for (size_t i = 0; i < c->reads.count; i++) {
            const hn_node *source = c->reads.items[i]->producer;
            if (!source || source->graph != graph)
                continue;
            size_t from = hn_prepared_index(c->prepared, source);
            size_t earliest = c->stretches[from] + (is_taken(c, index) && !is_taken(c, from));
            stretch = earliest > stretch ? earliest : stretch;
        }
        c->stretches[index] = stretch;
        most = stretch > most ? stretch : most;
        for (const hn_graph *g = node->subgraphs; g && !is_taken(c, index); g = g->sibling)
            within += count_in(c, g);
    }
    return most + within;
}

size_t hn_count_partitions(const hn_prepared *prepared, const hn_finding *findings)
{
    counter c = {prepared, findings,
                 .stretches = HN_ARRAY(prepared->arena, size_t, prepared->nodes.count)};
    return count_in(&c, prepared->model->graph);
}
