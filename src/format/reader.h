/* What the readers of both syntaxes share.
 *
 * Only the first refusal counts: every loop ends at its next step and later refusals are ignored,
 * so the readers need not pass a status around. What they return after a refusal is never NULL, but
 * may be incomplete. */
#ifndef HN_FORMAT_READER_H
#define HN_FORMAT_READER_H

#include "ir/model.h"

/* Far beyond any real model. They bound the work that a few damaged bytes can cause. */
enum { HN_MOST_AXES = 1024, HN_MOST_ATTRIBUTES = 1024, HN_MOST_OPERANDS = 1 << 24 };

typedef struct hn_reader {
    hn_arena *arena, *scratch;
    hn_model *model; /* NULL for a tensor by itself */
    hn_bytes input;
    const hn_mapping *file; /* that holds the input, or NULL */
    const char *folder;     /* of the external data of an input that no file holds, or NULL */
    hn_map data_files;      /* by their locations */
    int depth;              /* of subgraphs */
    size_t position;        /* in a text, of what is being read; a refusal stops it */

    hone_status status;
    hone_error error;
    bool garbled; /* it was refused for not being protobuf of the expected kind */
    bool invalid; /* it was refused by hn_reject_invalid() */
} hn_reader;

void hn_reject(hn_reader *r, const char *format, ...) HN_PRINTF(2, 3);

/* For a fault of the program that made the model. The message gives no advice. */
#define hn_reject_invalid(r, ...) \
    ((r)->invalid |= (r)->status == HONE_OK, hn_reject((r), __VA_ARGS__))

/* The outcome of reading a file. It advises exporting an invalid model again. */
hone_status hn_reader_outcome(const hn_reader *r, hone_error *err);

/* A terminated copy. Refuses a NUL inside. */
const char *hn_reader_string(hn_reader *r, hn_bytes bytes);

/* A type that is written back as `wire`, which is copied, for as long as it is this very object. */
const hn_type *hn_type_with_wire(hn_arena *arena, hn_type type, hn_bytes wire);
bool hn_type_keeps_wire(const hn_type *type);

/* Sets the count and size from the type and shape. False, with a refusal, if there are none. */
bool hn_reader_measure(hn_reader *r, hn_tensor *tensor, const char *name);

/* Refuses parts that do not fit each other. */
void hn_reader_check_sparse(hn_reader *r, const hn_sparse *sparse, const char *name);

/* Refuses a second attribute of that name. */
void hn_reader_add_attr(hn_reader *r, hn_node *node, hn_attr attr);

/* Where a tensor's bytes lie, as the model spells it. An absent entry is empty. */
typedef struct hn_external_entries {
    hn_bytes location, offset, length;
} hn_external_entries;

void hn_external_note(hn_external_entries *entries, hn_bytes key, hn_bytes value);

/* Points a measured tensor into its data file. */
void hn_external_load(hn_reader *r, hn_tensor *tensor, const char *name,
                      const hn_external_entries *entries);

/* Each fills r->model from r->input. */
void hn_read_protobuf(hn_reader *r);
void hn_read_text(hn_reader *r);
void hn_read_functions(hn_reader *r);

#endif
