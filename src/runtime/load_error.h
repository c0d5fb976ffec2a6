/* Which node the runtime means when it refuses a model. It says so only in words, so the model is
 * loaded with a tag in place of each node's name. */
#ifndef HN_RUNTIME_LOAD_ERROR_H
#define HN_RUNTIME_LOAD_ERROR_H

#include "ir/graph.h"

const char *hn_node_tag(hn_arena *arena, size_t index);

/* The index in the first tag of `text`, if it is below `count`; else SIZE_MAX. A node that the
 * runtime derives from another has that one's tag in its name. */
size_t hn_tagged_node(const char *text, size_t count);

typedef struct hn_load_error {
    const char *message; /* with the nodes' own names */
    size_t node;         /* SIZE_MAX if it names none */
    bool lacks_kernel;   /* for that node's operator and types */
} hn_load_error;

/* `nodes` are those that the tags stand for. */
hn_load_error hn_load_error_read(hn_arena *arena, const char *message, hn_node *const *nodes,
                                 size_t count);

#endif
