/* The nodes and constants that put a value on a grid. */
#ifndef HN_QUANT_EMIT_QDQ_NODES_H
#define HN_QUANT_EMIT_QDQ_NODES_H

#include "quant/algorithms/ranges.h"
#include "quant/emit/nodes.h"

/* The second and third input of a QuantizeLinear or DequantizeLinear. */
typedef struct hn_scaling {
    hn_value *scale, *zero_point; /* the latter may be NULL */
    int axis;                     /* of a scale with several elements */
} hn_scaling;

/* "BASE_ROLE", made unique. */
const char *hn_qdq_name(const hn_value *base, const char *role);

/* As constants beside `base`. */
hn_scaling hn_qdq_scaling(const hn_value *base, hn_grid grid);

/* A place between two nodes. What is put there in turn ends up in that order. */
typedef struct hn_place {
    hn_graph *graph;
    hn_node *before; /* NULL for the end */
} hn_place;

static inline hn_place hn_place_before(hn_node *node)
{
    return (hn_place){node->graph, node};
}

static inline hn_place hn_place_after(hn_node *node)
{
    return (hn_place){node->graph, node->next};
}

/* These return `output`, which has no source yet. `b` may be NULL. */
hn_value *hn_put_node(hn_place place, hn_op op, hn_value *a, hn_value *b, hn_value *output);
hn_value *hn_put_quantize(hn_place place, hn_value *real, hn_scaling scaling, hn_value *output);
hn_value *hn_put_dequantize(hn_place place, hn_value *codes, hn_scaling scaling, hn_value *output);

/* Frees a value for another source. Its producer makes the returned one instead. */
hn_value *hn_take_over(hn_value *value, const char *role);

/* Sets an input, and drops the old one if that was a constant, perhaps transposed, for it alone. */
void hn_replace_input(hn_node *node, int index, hn_value *value);
void hn_remove_with_constants(hn_node *node);

#endif
