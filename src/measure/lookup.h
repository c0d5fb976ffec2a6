/* Small questions about a graph, which comparing, quantizing and analyzing models share. */
#ifndef HN_MEASURE_LOOKUP_H
#define HN_MEASURE_LOOKUP_H

#include "ir/model.h"
#include "ops/traits.h"

/* Whether the node, which may be NULL, has one of these operators. */
#define HN_IS_ONE_OF(node, ...) ((node) && HN_OP_AMONG((node)->op, __VA_ARGS__))

/* In either domain. These accept NULL. */
static inline bool hn_quantizes(const hn_node *node)
{
    return node && (node->op == HN_OP_QuantizeLinear || node->op == HN_OP_MS_QuantizeLinear);
}

static inline bool hn_dequantizes(const hn_node *node)
{
    return node && (node->op == HN_OP_DequantizeLinear || node->op == HN_OP_MS_DequantizeLinear);
}

/* Index 0 gives the main graph, and 1 to functions.count the bodies of the functions. */
static inline const hn_graph *hn_model_body(const hn_model *model, size_t index)
{
    return index ? model->functions.items[index - 1]->body : model->graph;
}

/* Adds the values that the graph's nodes make, by name. */
static inline void hn_map_node_outputs(hn_map *map, const hn_graph *graph)
{
    HN_EACH_NODE (node, graph)
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                *hn_map_slot(map, hn_bytes_of(node->outputs[i]->name)) = node->outputs[i];
}

#endif
