#include "format/decode.h"

#define COPY_AGAIN "; copy or download it again"

static void refuse_garbled(hn_reader *r, const uint8_t *at)
{
    size_t offset = (size_t)((uintptr_t)at - (uintptr_t)r->input.data);
    r->garbled |= r->status == HONE_OK;
    if (offset <= r->input.size)
        hn_reject(r, "the file is damaged at byte %zu" COPY_AGAIN, offset);
    else
        hn_reject(r, "the file is damaged" COPY_AGAIN);
}

/* Only a field of the outermost message can run past the end of the file: the others lie within
 * one whose length has been checked. */
static bool runs_past_input(const hn_reader *r, const hn_field *field)
{
    hn_field outer = {.rest = r->input};
    while (hn_field_take(&outer) == HN_WIRE_OK)
        continue;
    return outer.rest.data == field->rest.data;
}

bool hn_next_field(hn_reader *r, hn_field *field)
{
    if (field->rest.size == 0 || r->status != HONE_OK)
        return false;
    hn_wire_result result = hn_field_take(field);
    if (result == HN_WIRE_OK && field->number != 0)
        return true;
    if (result == HN_WIRE_CUT && runs_past_input(r, field))
        hn_reject(r, "the file is truncated: it ends after %zu bytes, within a field" COPY_AGAIN,
                  r->input.size);
    refuse_garbled(r, field->whole.data);
    r->garbled = true;
    return false;
}

static bool has_type(hn_reader *r, const hn_field *field, hn_wire_type type)
{
    if (field->type != type)
        refuse_garbled(r, field->whole.data);
    return field->type == type;
}

hn_bytes hn_field_bytes(hn_reader *r, const hn_field *field)
{
    return has_type(r, field, HN_DELIMITED) ? field->payload : hn_bytes_of("");
}

int64_t hn_field_int(hn_reader *r, const hn_field *field)
{
    return has_type(r, field, HN_VARINT) ? (int64_t)field->value : 0;
}

hn_bytes hn_field_numbers(hn_reader *r, const hn_field *field, hn_wire_type type)
{
    hn_bytes numbers = field->type == type ? field->payload : hn_field_bytes(r, field);
    bool complete = type == HN_VARINT ? numbers.size == 0 || numbers.data[numbers.size - 1] < 0x80
                                      : numbers.size % (type == HN_FIXED32 ? 4 : 8) == 0;
    if (!complete)
        refuse_garbled(r, field->whole.data);
    return numbers;
}

const char *hn_optional_string(hn_reader *r, const hn_field *field, hn_gathered *extra)
{
    hn_bytes bytes = hn_field_bytes(r, field);
    if (bytes.size == 0)
        hn_gather(r->arena, extra, field->whole);
    return hn_reader_string(r, bytes);
}

int64_t hn_optional_int(hn_reader *r, const hn_field *field, hn_gathered *extra)
{
    int64_t value = hn_field_int(r, field);
    if (value == 0)
        hn_gather(r->arena, extra, field->whole);
    return value;
}

size_t hn_varint_count(hn_bytes varints)
{
    size_t count = 0;
    for (size_t i = 0; i < varints.size; i++)
        count += varints.data[i] < 0x80;
    return count;
}

uint64_t hn_next_varint(hn_reader *r, hn_bytes *varints)
{
    uint64_t value;
    if (hn_varint_take(varints, &value) != HN_WIRE_OK)
        refuse_garbled(r, varints->data);
    return value;
}

const int64_t *hn_decode_int64s(hn_reader *r, hn_bytes varints, size_t *count)
{
    *count = hn_varint_count(varints);
    int64_t *values = HN_ARRAY(r->arena, int64_t, *count);
    for (size_t i = 0; i < *count; i++)
        values[i] = (int64_t)hn_next_varint(r, &varints);
    return values;
}
