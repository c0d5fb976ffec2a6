/* Node attributes. */
#ifndef HN_IR_ATTR_H
#define HN_IR_ATTR_H

#include "ir/graph.h"

/* A single value is a list of one, or of none if the file left the value out. The lists are
 * immutable and shared between nodes; graphs alone belong to one node. */
struct hn_attr {
    const char *name;
    hn_attr_kind kind;
    size_t count;
    union {
        const void *items;
        const int64_t *ints;
        const float *floats;
        const hn_bytes *strings; /* each is followed by a NUL */
        const hn_tensor *const *tensors;
        hn_graph *const *graphs;
        const hn_sparse *const *sparses;
        const hn_type *const *types;
    };
    const char *reference; /* in a function, the caller's attribute that stands here; else NULL */
    hn_bytes extra;
};

static inline bool hn_attr_holds_graphs(const hn_attr *attr)
{
    return attr->kind == HN_ATTR_GRAPH || attr->kind == HN_ATTR_GRAPHS;
}

typedef struct hn_ints {
    const int64_t *items;
    int count;
} hn_ints;

/* NULL if the node does not set it. */
const hn_attr *hn_attr_find(const hn_node *node, const char *name);

/* The node's value, else the schema's default, else `fallback`, 0 or "". */
int64_t hn_attr_int_or(const hn_node *node, const char *name, int64_t fallback);
int64_t hn_attr_int(const hn_node *node, const char *name);
float hn_attr_float(const hn_node *node, const char *name);
const char *hn_attr_string(const hn_node *node, const char *name);

/* Empty or NULL if the node does not set it. */
hn_ints hn_attr_ints(const hn_node *node, const char *name);
const hn_tensor *hn_attr_tensor(const hn_node *node, const char *name);
hn_graph *hn_attr_graph(const hn_node *node, const char *name);

/* The type of its elements, or HN_UNDEFINED. Accepts NULL. */
hn_dtype hn_attr_dtype(const hn_attr *attr);

/* Numbers or strings as a scalar or a vector. NULL for any other kind. */
const hn_tensor *hn_attr_as_tensor(hn_arena *arena, const hn_attr *attr);

/* Adds or replaces. `attr` and what it points to must live as long as the model. */
void hn_attr_set(hn_node *node, hn_attr attr);
void hn_attr_remove(hn_node *node, const char *name);

/* These copy the name and the values. */
void hn_attr_set_int(hn_node *node, const char *name, int64_t value);
void hn_attr_set_ints(hn_node *node, const char *name, const int64_t *values, int count);
void hn_attr_set_float(hn_node *node, const char *name, float value);
void hn_attr_set_string(hn_node *node, const char *name, const char *value);
void hn_attr_set_tensor(hn_node *node, const char *name, const hn_tensor *tensor);

/* Same kind and values. Graphs and sparse tensors equal only themselves. */
bool hn_attr_equal(const hn_attr *a, const hn_attr *b);

/* A list of integers that later opsets moved from an attribute to an input, such as `axes`:
 * reads whichever the node has under that name, and gives an empty list if it has neither.
 * False if it is an input and no constant. */
bool hn_node_ints(const hn_node *node, const char *name, hn_ints *out);

/* A Pad's amounts for every axis, all the fronts and then all the backs. NULL unless they are
 * constant and the rank is known. */
int64_t *hn_pad_amounts(hn_arena *arena, const hn_node *pad);

#endif
