/* Names, types and tensors in the text syntax. */
#ifndef HN_FORMAT_PRINT_H
#define HN_FORMAT_PRINT_H

#include "format/format.h"

typedef struct hn_printer {
    hn_text *text;
    hn_print_options options;
    int depth;
    bool incomplete;
} hn_printer;

/* In quotes. Control characters are escaped, but for line feeds and tabs. */
void hn_print_string(hn_printer *p, hn_bytes string);

/* In quotes unless it is a word, or words and dots. Every control character is escaped. */
void hn_print_name(hn_printer *p, const char *name);
void hn_print_dotted_name(hn_printer *p, hn_bytes name);

void hn_print_type(hn_printer *p, const hn_type *type);

/* "type name = data" for an initializer, and "type data" if `owner` is NULL. */
void hn_print_tensor(hn_printer *p, const hn_tensor *tensor, const hn_value *owner);
void hn_print_sparse(hn_printer *p, const hn_sparse *sparse, const hn_value *owner);

#endif
