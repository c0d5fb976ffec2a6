/* Types and tensors in the text syntax. */
#ifndef HN_FORMAT_PARSE_H
#define HN_FORMAT_PARSE_H

#include "format/scan.h"

/* Whether a type begins with this word. */
bool hn_is_type_word(hn_bytes word);

const hn_type *hn_parse_type(hn_scanner *s);

/* The data that follow a tensor's type and name. */
const hn_tensor *hn_parse_tensor(hn_scanner *s, const hn_type *type, const char *name);
const hn_sparse *hn_parse_sparse(hn_scanner *s, const hn_type *type, const char *name);

/* The same outside of a declaration, where the name and the "=" are optional. */
const hn_tensor *hn_parse_tensor_literal(hn_scanner *s, const hn_type *type);
const hn_sparse *hn_parse_sparse_literal(hn_scanner *s, const hn_type *type);

#endif
