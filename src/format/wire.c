#include "format/wire.h"

hn_wire_result hn_varint_take(hn_bytes *bytes, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < HN_LONGEST_VARINT; i++) {
        if (i == bytes->size)
            return HN_WIRE_CUT;
        *value |= (uint64_t)(bytes->data[i] & 0x7F) << (7 * i);
        if (bytes->data[i] < 0x80) {
            *bytes = (hn_bytes){bytes->data + i + 1, bytes->size - i - 1};
            return HN_WIRE_OK;
        }
    }
    return HN_WIRE_INVALID;
}

/* Reads what follows the tag: a varint's value, or the size of any other payload. */
static hn_wire_result take_value(hn_field *field, hn_bytes *rest)
{
    switch (field->type) {
    case HN_VARINT:
    case HN_DELIMITED:
        return hn_varint_take(rest, &field->value);
    case HN_FIXED32:
    case HN_FIXED64:
        field->value = field->type == HN_FIXED32 ? 4 : 8;
        return HN_WIRE_OK;
    }
    return HN_WIRE_INVALID;
}

hn_wire_result hn_field_take(hn_field *field)
{
    hn_bytes rest = field->rest;
    uint64_t tag;
    field->whole = (hn_bytes){rest.data, 0};
    hn_wire_result result = hn_varint_take(&rest, &tag);
    if (result != HN_WIRE_OK || tag > UINT32_MAX)
        return result == HN_WIRE_CUT ? result : HN_WIRE_INVALID;
    field->number = (uint32_t)(tag >> 3);
    field->type = (hn_wire_type)(tag & 7);

    const uint8_t *after_tag = rest.data;
    result = take_value(field, &rest);
    if (result != HN_WIRE_OK)
        return result;
    if (field->type == HN_VARINT) {
        field->payload = (hn_bytes){after_tag, (size_t)(rest.data - after_tag)};
    } else {
        if (field->value > rest.size)
            return HN_WIRE_CUT;
        field->payload = (hn_bytes){rest.data, (size_t)field->value};
        rest = (hn_bytes){rest.data + field->value, rest.size - (size_t)field->value};
    }
    field->whole.size = field->rest.size - rest.size;
    field->rest = rest;
    return HN_WIRE_OK;
}

hn_field hn_field_find(hn_bytes message, uint32_t number)
{
    hn_field found = {0};
    for (hn_field field = {.rest = message}; hn_field_take(&field) == HN_WIRE_OK;)
        if (field.number == number)
            found = field;
    return found;
}

size_t hn_varint_put(uint8_t out[HN_LONGEST_VARINT], uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        out[size++] = (uint8_t)(value | 0x80);
    out[size++] = (uint8_t)value;
    return size;
}

static void add_head(hn_text *message, uint32_t number, hn_wire_type type, uint64_t value)
{
    uint8_t head[2 * HN_LONGEST_VARINT];
    size_t size = hn_varint_put(head, (uint64_t)number << 3 | type);
    hn_text_append(message, head, size + hn_varint_put(head + size, value));
}

void hn_wire_add_int(hn_text *message, uint32_t number, int64_t value)
{
    add_head(message, number, HN_VARINT, (uint64_t)value);
}

void hn_wire_add_bytes(hn_text *message, uint32_t number, hn_bytes payload)
{
    add_head(message, number, HN_DELIMITED, payload.size);
    hn_text_append(message, payload.data, payload.size);
}

void hn_gather(hn_arena *arena, hn_gathered *gathered, hn_bytes piece)
{
    hn_bytes *bytes = &gathered->bytes;
    if (bytes->size == 0) {
        *bytes = piece;
    } else if (!gathered->copy.data && bytes->data + bytes->size == piece.data) {
        bytes->size += piece.size;
    } else {
        gathered->copy.arena = arena;
        if (!gathered->copy.data)
            hn_text_append(&gathered->copy, bytes->data, bytes->size);
        hn_text_append(&gathered->copy, piece.data, piece.size);
        *bytes = hn_text_bytes(&gathered->copy);
    }
}
