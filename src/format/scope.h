/* From names to values, while a graph is read. A name may be used before it is defined. It means
 * the graph's own value if there is one, and else that of the nearest graph around it. */
#ifndef HN_FORMAT_SCOPE_H
#define HN_FORMAT_SCOPE_H

#include "format/reader.h"

typedef struct hn_scope {
    hn_reader *reader;
    struct hn_scope *outer; /* NULL for the main graph and for a function's body */
    hn_graph *graph;
    hn_map values;
    HN_VEC(struct hn_early_use) early; /* names that were used before their definition */
} hn_scope;

hn_scope hn_scope_open(hn_reader *r, hn_scope *outer, hn_graph *graph);

/* Adds an empty function to the model, and opens its body. */
hn_scope hn_scope_open_function(hn_reader *r);

/* Hands the names that the graph has not defined to the scope around it, or refuses them. */
void hn_scope_close(hn_scope *scope);

/* A ValueInfoProto. */
typedef struct hn_info {
    hn_bytes name;
    const hn_type *type;
    hn_bytes extra;
} hn_info;

void hn_scope_add_input(hn_scope *scope, hn_info info);
void hn_scope_add_output(hn_scope *scope, hn_info info);
void hn_scope_add_value_info(hn_scope *scope, hn_info info);

/* One of `tensor` and `sparse` is NULL. */
void hn_scope_add_initializer(hn_scope *scope, hn_bytes name, const hn_tensor *tensor,
                              const hn_sparse *sparse);

/* An empty name omits the input or output. */
void hn_scope_set_node_input(hn_scope *scope, hn_node *node, int index, hn_bytes name);
void hn_scope_set_node_output(hn_scope *scope, hn_node *node, int index, hn_bytes name);

#endif
