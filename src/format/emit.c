#include "format/emit.h"

static void emit(hn_emitter *out, const void *data, size_t size)
{
    if (out->draft)
        hn_draft_write(out->draft, data, size);
    else if (out->memory && size)
        memcpy(out->memory + out->size, data, size);
    out->size += size;
}

static void emit_varint(hn_emitter *out, uint64_t value)
{
    uint8_t bytes[HN_LONGEST_VARINT];
    emit(out, bytes, hn_varint_put(bytes, value));
}

static void merge_extra_below(hn_proto *message, uint32_t number)
{
    hn_field f = {.rest = message->extra};
    while (f.rest.size && hn_field_take(&f) == HN_WIRE_OK && f.number < number) {
        bool supplied = f.number < 64 && (message->supplied >> f.number & 1);
        if (!supplied && f.number != ATTR_UNSTATED_KIND)
            emit(message->out, f.whole.data, f.whole.size);
        message->extra = f.rest;
    }
}

static void put_tag(hn_proto *message, uint32_t number, hn_wire_type type)
{
    if (message->extra.size)
        merge_extra_below(message, number);
    message->supplied |= (uint64_t)1 << number;
    emit_varint(message->out, number << 3 | type);
}

hn_proto hn_proto_begin(hn_proto *parent, uint32_t number, hn_bytes extra)
{
    hn_emitter *out = parent->out;
    if (number == HN_BY_ITSELF)
        return (hn_proto){.out = out, .extra = extra, .by_itself = true};
    put_tag(parent, number, HN_DELIMITED);
    hn_proto message = {.out = out, .extra = extra, .length_index = out->lengths.count};
    if (hn_emitter_measures(out))
        HN_PUSH(out->scratch, out->lengths, 0);
    else
        emit_varint(out, out->lengths.items[out->lengths_used++]);
    message.start = out->size;
    return message;
}

void hn_proto_end(hn_proto *message)
{
    hn_emitter *out = message->out;
    merge_extra_below(message, UINT32_MAX);
    if (hn_emitter_measures(out) && !message->by_itself) {
        uint64_t length = out->size - message->start;
        out->lengths.items[message->length_index] = length;
        emit_varint(out, length);
    }
}

void hn_emit_int(hn_proto *message, uint32_t number, int64_t value)
{
    put_tag(message, number, HN_VARINT);
    emit_varint(message->out, (uint64_t)value);
}

/* A field for each number. A forest of trees has millions, so they are written in batches. */
void hn_emit_numbers(hn_proto *message, uint32_t number, hn_wire_type type, const hn_attr *attr)
{
    uint8_t batch[1024];
    size_t size = 0, count = attr->count;
    if (count == 0)
        return;
    put_tag(message, number, type);
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            size += hn_varint_put(batch + size, number << 3 | type);
        if (type == HN_VARINT) {
            size += hn_varint_put(batch + size, (uint64_t)attr->ints[i]);
        } else {
            memcpy(batch + size, &attr->floats[i], sizeof(float));
            size += sizeof(float);
        }
        if (i + 1 == count || sizeof batch - size < (size_t)2 * HN_LONGEST_VARINT) {
            emit(message->out, batch, size);
            size = 0;
        }
    }
}

void hn_emit_bytes(hn_proto *message, uint32_t number, hn_bytes bytes)
{
    put_tag(message, number, HN_DELIMITED);
    emit_varint(message->out, bytes.size);
    emit(message->out, bytes.data, bytes.size);
}

void hn_emit_optional_int(hn_proto *message, uint32_t number, int64_t value)
{
    if (value != 0)
        hn_emit_int(message, number, value);
}

void hn_emit_optional_string(hn_proto *message, uint32_t number, const char *string)
{
    if (*string)
        hn_emit_bytes(message, number, hn_bytes_of(string));
}

void hn_emit_encoded(hn_proto *message, uint32_t number, hn_bytes fields)
{
    merge_extra_below(message, number);
    emit(message->out, fields.data, fields.size);
}
