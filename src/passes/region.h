/* The nodes between a change of layout and the one that undoes it. */
#ifndef HN_PASSES_REGION_H
#define HN_PASSES_REGION_H

#include "passes/axes.h"

typedef struct hn_region {
    hn_patch *patch;
    /* Whether the node changes the layout. The walk ends there. */
    bool (*is_source)(const hn_node *node);
    /* How many of its first inputs carry the layout through the node; 0 if it cannot pass. */
    int (*carriers)(hn_patch *p, const hn_node *node);

    HN_VEC(hn_node *) nodes;   /* those that a source leads to, each after its inputs */
    HN_VEC(hn_value *) leaves; /* their carrying inputs from outside, each once */
    hn_map places;
    int budget;
} hn_region;

/* Walks back from the value, over a bounded number of nodes. False if it finds none to rewrite. */
bool hn_region_gather(hn_region *region, hn_value *value);

/* Accepts NULL. */
bool hn_region_holds(const hn_region *region, const hn_node *node);

/* Whether the use is a carrying input of one of the region's nodes. */
bool hn_region_carries(const hn_region *region, const hn_use *use);

/* Whether nothing else reads the value, so that it goes when the region does. */
bool hn_region_owns(const hn_region *region, const hn_value *value);

/* Where a value's counterpart in the other layout is kept, NULL at first. */
hn_value **hn_region_counterpart(hn_region *region, const hn_value *value);

/* Absorbs one of the region's nodes, and begins a copy that reads the counterparts. */
hn_node *hn_region_begin_copy(hn_region *region, hn_node *node);

/* Finishes it, and records its outputs as counterparts. False if the patch has declined. */
bool hn_region_finish_copy(hn_region *region, const hn_node *node, hn_node *copy);

/* `carriers` for the elementwise operators. */
int hn_elementwise_carriers(const hn_node *node);

#endif
