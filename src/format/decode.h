/* Reading protobuf. A message that occurs twice in one field is merged, as protobuf has it, by
 * gathering the payloads. */
#ifndef HN_FORMAT_DECODE_H
#define HN_FORMAT_DECODE_H

#include "format/fields.h"
#include "format/scope.h"
#include "format/wire.h"

/* Steps through a message: `for (hn_field f = {.rest = message}; hn_next_field(r, &f);)`. */
bool hn_next_field(hn_reader *r, hn_field *field);

/* Each refuses a field of another wire type. */
hn_bytes hn_field_bytes(hn_reader *r, const hn_field *field);
int64_t hn_field_int(hn_reader *r, const hn_field *field);

/* Encoded numbers of that wire type, be the field packed or not. */
hn_bytes hn_field_numbers(hn_reader *r, const hn_field *field, hn_wire_type type);

/* These add a field that holds its default to `extra`, since the IR cannot tell it from none. */
const char *hn_optional_string(hn_reader *r, const hn_field *field, hn_gathered *extra);
int64_t hn_optional_int(hn_reader *r, const hn_field *field, hn_gathered *extra);

size_t hn_varint_count(hn_bytes varints);
uint64_t hn_next_varint(hn_reader *r, hn_bytes *varints);
const int64_t *hn_decode_int64s(hn_reader *r, hn_bytes varints, size_t *count);

/* `name` receives that of the tensor, or of a sparse one's values. */
const hn_tensor *hn_decode_tensor(hn_reader *r, hn_bytes message, const char **name);
const hn_sparse *hn_decode_sparse(hn_reader *r, hn_bytes message, const char **name);

const hn_type *hn_decode_type(hn_reader *r, hn_bytes message);
hn_info hn_decode_info(hn_reader *r, hn_bytes message);
hn_node *hn_decode_node(hn_scope *scope, hn_bytes message);

/* `scope` is that of the node, or NULL for a function's default. */
hn_attr hn_decode_attr(hn_reader *r, hn_scope *scope, hn_function *function, hn_bytes message);
void hn_decode_graph(hn_reader *r, hn_scope *outer, hn_graph *graph, hn_bytes message);

#endif
