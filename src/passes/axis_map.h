/* A chain of Reshapes, Transposes and Expands, reduced to what it does.
 *
 * The elements of a tensor are counted by factors, such as batch, heads, sequence and head size. A
 * Reshape only regroups the factors into axes, and a Transpose reorders them. So any such chain is
 * one reordering of factors, and takes at most a Reshape, a Transpose and a Reshape. */
#ifndef HN_PASSES_AXIS_MAP_H
#define HN_PASSES_AXIS_MAP_H

#include "passes/axes.h"

enum { HN_MAP_FACTORS = 16, HN_MAP_RANK = 8, HN_MAP_CHAIN = 12, HN_REPEATED = -1 };

typedef struct hn_factor {
    hn_dim size;
    int place; /* among the source's factors, or HN_REPEATED for one that an Expand added */
} hn_factor;

typedef struct hn_axis_map {
    hn_value *source;
    hn_factor factors[HN_MAP_FACTORS]; /* in the result's order */
    int count;
    hn_dim dims[HN_MAP_RANK];   /* the result's */
    int first[HN_MAP_RANK + 1]; /* axis i has the factors from first[i] up to first[i + 1] */
    int rank;
    double scale;                 /* the product of the scalars met on the way */
    hn_node *chain[HN_MAP_CHAIN]; /* last node first */
    int length;
} hn_axis_map;

/* How far a trace goes, beyond Reshapes and Transposes. */
typedef enum {
    HN_THROUGH_SCALES = 1 << 0,
    HN_THROUGH_EXPANDS = 1 << 1,
    HN_NO_FURTHER = 1 << 2 /* the value is its own source */
} hn_map_reach;

/* Follows `value` back for as long as each step has one reader and can be mapped. False if its own
 * shape cannot be. */
bool hn_map_trace(hn_patch *p, hn_value *value, unsigned reach, hn_axis_map *map);

/* As a Reshape. False if the new axes cut across reordered factors. */
bool hn_map_regroup(hn_patch *p, hn_axis_map *map, int rank, const hn_dim *dims);

/* As a Transpose. */
void hn_map_permute(hn_axis_map *map, const int64_t *perm);

/* From [batch, heads, rows, size] to [batch, rows, heads * size]. */
void hn_map_join_heads(hn_patch *p, hn_axis_map *map);

/* The map that does the opposite to `joined`. */
bool hn_map_split_heads(hn_patch *p, hn_value *joined, int64_t heads, hn_axis_map *map);

/* Whether the elements are still in the source's order, so that no data moves. */
bool hn_map_is_in_order(const hn_axis_map *map);

/* Makes the nodes for a map without repeated factors, leaving the scale out, and absorbs its chain.
 * Unless `dynamic`, it gives NULL where a Reshape would need a computed target. */
hn_value *hn_map_build(hn_patch *p, const hn_axis_map *map, bool dynamic);

/* A dimension as a vector of one int64, read from an input or from `near`, or else declines. */
hn_value *hn_size_of(hn_patch *p, hn_dim dim, hn_value *near);

/* Whether the node multiplies or divides by a real constant of one element. If so it multiplies
 * *scale by that, and *operand is the other input. */
bool hn_is_scaling(const hn_node *node, double *scale, hn_value **operand);

#endif
