/* Messages by themselves, outside of a file, as edits give and take them. */
#ifndef HN_FORMAT_PARTS_H
#define HN_FORMAT_PARTS_H

#include "format/scope.h"

/* These copy the message into the model's arena. A node goes last in `graph`. Each name that a node
 * or an attribute's subgraph reads becomes a new value of `graph`, without a source. */
hone_status hn_read_node(hn_graph *graph, hn_bytes message, hn_node **out, hone_error *err);
hone_status hn_read_attr(hn_graph *graph, hn_bytes message, hn_attr *out, hone_error *err);
hone_status hn_read_info(hn_model *model, hn_bytes message, hn_info *out, hone_error *err);
hone_status hn_read_tensor(hn_model *model, hn_bytes message, const hn_tensor **out,
                           const char **name, hone_error *err);

/* With none of these set it is the whole model. */
typedef struct hn_part {
    const hn_node *node;
    const hn_declaration *info;
    const hn_value *initializer;
} hn_part;

/* Serializes into what `allocate` gives, which is asked only if the call succeeds. */
hone_status hn_write_part(const hn_model *model, hn_part part, void *(*allocate)(size_t size),
                          void **bytes, size_t *size, hone_error *err);

#endif
