#include "runtime/datum.h"

const hn_datum *hn_record_find(const hn_record *record, const char *name)
{
    for (size_t i = 0; i < record->count; i++)
        if (hn_streq(record->items[i].name, name))
            return &record->items[i].datum;
    return NULL;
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
