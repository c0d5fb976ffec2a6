#include "runtime/datum.h"

const hn_datum *hn_record_find(const hn_record *record, const char *name)
{
    for (size_t i = 0; i < record->count; i++)
        if (hn_streq(record->items[i].name, name))
            return &record->items[i].datum;
    return NULL;
}

const hn_tensor *hn_record_tensor(const hn_record *record, const char *name)
{
    const hn_datum *datum = hn_record_find(record, name);
    return datum && datum->kind == HN_TYPE_TENSOR ? datum->tensor : NULL;
}

hn_record hn_record_with(hn_arena *arena, const hn_record *record, const char *name,
                         const hn_tensor *tensor)
{
    hn_record copy = {HN_COPY(arena, hn_entry, record->items, record->count), record->count,
                      record->count};
    hn_datum *known = (hn_datum *)hn_record_find(&copy, name);
    if (known)
        *known = hn_datum_of(tensor);
    else
        HN_PUSH(arena, copy, (hn_entry){name, hn_datum_of(tensor)});
    return copy;
}

static const hn_tensor *copy_tensor(hn_arena *arena, const hn_tensor *tensor)
{
    if (!tensor)
        return NULL;
    hn_tensor *copy = hn_tensor_new(arena, tensor->dtype, tensor->rank, tensor->dims);
    for (size_t i = 0; tensor->dtype == HN_STRING && i < tensor->count; i++)
        hn_tensor_strings(copy)[i] = hn_bytes_copy(arena, tensor->strings[i]);
    if (tensor->dtype != HN_STRING && tensor->size)
        memcpy(hn_tensor_data(copy), tensor->data, tensor->size);
    return copy;
}

hn_datum hn_datum_copy(hn_arena *arena, const hn_datum *datum)
{
    hn_datum copy = {.kind = datum->kind,
                     .tensor = copy_tensor(arena, datum->tensor),
                     .keys = copy_tensor(arena, datum->keys),
                     .count = datum->count};
    hn_datum *items = HN_ARRAY(arena, hn_datum, datum->kind == HN_TYPE_MAP ? 2 : datum->count);
    copy.items = items;
    for (size_t i = 0; i < datum->count; i++)
        items[i] = hn_datum_copy(arena, &datum->items[i]);
    if (datum->kind == HN_TYPE_MAP) {
        items[0] = hn_datum_of(copy.keys);
        items[1] = hn_datum_of(copy.tensor);
    }
    return copy;
}

const char *hn_datum_describe(hn_arena *arena, const hn_datum *datum)
{
    switch (datum->kind) {
    case HN_TYPE_TENSOR:
        return hn_type_string(arena, hn_type_of_tensor(arena, datum->tensor));
    case HN_TYPE_SEQUENCE:
        return hn_format(arena, "a sequence of %zu", datum->count);
    case HN_TYPE_MAP:
        return hn_format(arena, "a map of %zu", datum->keys->count);
    default:
        return "nothing";
    }
}
