/* Protobuf's wire format. */
#ifndef HN_FORMAT_WIRE_H
#define HN_FORMAT_WIRE_H

#include "base/text.h"

typedef enum { HN_VARINT = 0, HN_FIXED64 = 1, HN_DELIMITED = 2, HN_FIXED32 = 5 } hn_wire_type;

enum { HN_LONGEST_VARINT = 10 };

typedef struct hn_field {
    uint32_t number;
    hn_wire_type type;
    uint64_t value;   /* of a varint; for the other types the payload's size */
    hn_bytes payload; /* the encoded number, or what follows the length */
    hn_bytes whole;   /* from the tag on */
    hn_bytes rest;    /* of the message */
} hn_field;

typedef enum { HN_WIRE_OK, HN_WIRE_CUT, HN_WIRE_INVALID } hn_wire_result;

/* Both consume what they read: the first from `bytes`, the second from field->rest. */
hn_wire_result hn_varint_take(hn_bytes *bytes, uint64_t *value);
hn_wire_result hn_field_take(hn_field *field);

/* The last field of that number. Its `whole` is empty if there is none. */
hn_field hn_field_find(hn_bytes message, uint32_t number);

/* Returns the size. */
size_t hn_varint_put(uint8_t out[HN_LONGEST_VARINT], uint64_t value);

/* Appends a field to a message that is made by hand. */
void hn_wire_add_int(hn_text *message, uint32_t number, int64_t value);
void hn_wire_add_bytes(hn_text *message, uint32_t number, hn_bytes payload);

/* Pieces of the input, joined. They are copied only once they turn out not to be adjacent. */
typedef struct hn_gathered {
    hn_bytes bytes;
    hn_text copy;
} hn_gathered;

void hn_gather(hn_arena *arena, hn_gathered *gathered, hn_bytes piece);

#endif
