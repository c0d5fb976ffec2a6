/* Writing protobuf. A message's length precedes it, so the same code runs twice: first to measure
 * and to note each length, then to write. */
#ifndef HN_FORMAT_EMIT_H
#define HN_FORMAT_EMIT_H

#include "format/fields.h"
#include "format/format.h"
#include "format/wire.h"

/* Protobuf libraries read no longer message. */
#define HN_LARGEST_MESSAGE ((uint64_t)INT32_MAX)

typedef struct hn_emitter {
    hn_arena *scratch;
    const hn_model *model;
    hn_place_fn *place; /* may be NULL */
    void *user;

    uint64_t size;
    HN_VEC(uint64_t) lengths;         /* of the messages, in the order that they begin */
    HN_VEC(hn_external_place) places; /* the answers of `place`; no location means inline */

    /* With neither it measures. */
    uint8_t *memory;
    hn_draft *draft;
    size_t lengths_used, places_used;
} hn_emitter;

/* Runs over the model: without `memory` or `draft` first, then with one of them. */
void hn_emit_model(hn_emitter *out);

static inline bool hn_emitter_measures(const hn_emitter *out)
{
    return !out->memory && !out->draft;
}

/* A message being written, in the order of its field numbers. The fields of `extra` are merged in,
 * but for those that the IR has supplied: so an edit wins over what the file said. */
typedef struct hn_proto {
    hn_emitter *out;
    hn_bytes extra;    /* what is left of it */
    uint64_t supplied; /* a bit for each field number */
    size_t length_index;
    uint64_t start;
    bool by_itself;
} hn_proto;

/* In place of a field number, for a message without a tag and a length. */
enum { HN_BY_ITSELF = 0 };

hn_proto hn_proto_begin(hn_proto *parent, uint32_t number, hn_bytes extra);
void hn_proto_end(hn_proto *message);

void hn_emit_int(hn_proto *message, uint32_t number, int64_t value);
void hn_emit_bytes(hn_proto *message, uint32_t number, hn_bytes bytes);

/* The integers of an attribute for HN_VARINT, and its floats for HN_FIXED32. */
void hn_emit_numbers(hn_proto *message, uint32_t number, hn_wire_type type, const hn_attr *attr);

/* These leave out a zero or an empty string. */
void hn_emit_optional_int(hn_proto *message, uint32_t number, int64_t value);
void hn_emit_optional_string(hn_proto *message, uint32_t number, const char *string);

/* Fields that are encoded already, at the place of field `number`. */
void hn_emit_encoded(hn_proto *message, uint32_t number, hn_bytes fields);

void hn_emit_node(hn_proto *parent, uint32_t number, const hn_node *node);
void hn_emit_info(hn_proto *parent, uint32_t number, hn_declaration info);
void hn_emit_type(hn_proto *parent, uint32_t number, const hn_type *type);

/* `owner` is the initializer, or NULL. */
void hn_emit_tensor(hn_proto *parent, uint32_t number, const hn_tensor *tensor,
                    const hn_value *owner);
void hn_emit_sparse(hn_proto *parent, uint32_t number, const hn_sparse *sparse,
                    const hn_value *owner);

#endif
