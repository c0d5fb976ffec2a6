/* Grids of integers, and the nodes and constants that put a value on one. */
#ifndef HN_QUANT_QDQ_NODES_H
#define HN_QUANT_QDQ_NODES_H

#include "quant/ranges.h"
#include "quant/splice.h"

/* Code q stands for (q - zero_point) * scale. */
typedef struct hn_grid {
    hn_dtype dtype;
    float scale; /* above 0 */
    int32_t zero_point;
} hn_grid;

/* Of an integer type of 8 or 16 bits. */
int32_t hn_lowest_code(hn_dtype dtype);
int32_t hn_highest_code(hn_dtype dtype);

/* The finest grid that spans the range and holds 0 exactly. */
hn_grid hn_grid_over(hn_range range, hn_dtype dtype, bool symmetric);

/* In either domain. These accept NULL. */
static inline bool hn_quantizes(const hn_node *node)
{
    return node && (node->op == HN_OP_QuantizeLinear || node->op == HN_OP_MS_QuantizeLinear);
}

static inline bool hn_dequantizes(const hn_node *node)
{
    return node && (node->op == HN_OP_DequantizeLinear || node->op == HN_OP_MS_DequantizeLinear);
}

/* The grid of a QuantizeLinear or DequantizeLinear, if it has a single, constant one. */
bool hn_grid_of_node(const hn_node *node, hn_grid *grid);

/* Of a float tensor, widened to hold 0. Both ends are NaN if an element is. */
hn_range hn_tensor_range(const hn_tensor *tensor);

hn_tensor *hn_grid_encode(hn_arena *arena, hn_grid grid, const hn_tensor *tensor);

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
