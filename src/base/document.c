#include "base/document.h"

#include <math.h>

#include "base/json.h"
#include "base/unicode.h"

json_t *hn_document_new(hn_arena *arena)
{
    return hn_json_own(arena, json_object());
}

static const char *print(hn_arena *arena, const json_t *document, size_t layout)
{
    const size_t style = layout | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12);
    size_t size = json_dumpb(document, NULL, 0, style);
    char *text = HN_ARRAY(arena, char, size + 2);
    if (size == 0 || json_dumpb(document, text, size, style) != size)
        hn_out_of_memory();
    text[size] = '\n';
    return text;
}

const char *hn_document_print(hn_arena *arena, const json_t *document)
{
    return print(arena, document, JSON_INDENT(2));
}

const char *hn_document_line(hn_arena *arena, const json_t *document)
{
    return print(arena, document, JSON_COMPACT);
}

/* `string` itself if it is UTF-8, else a mended copy in an arena that is made on demand. */
static const char *as_utf8(hn_arena **scratch, const char *string)
{
    hn_bytes rest = hn_bytes_of(string);
    if (hn_utf8_valid_size(rest) == rest.size)
        return string;
    if (!*scratch)
        *scratch = hn_arena_new();
    hn_text text = {.arena = *scratch};
    while (rest.size > 0) {
        size_t size = hn_utf8_valid_size(rest);
        hn_text_append(&text, rest.data, size);
        if (size < rest.size)
            hn_text_printf(&text, "\\x%02x", rest.data[size++]);
        rest = (hn_bytes){rest.data + size, rest.size - size};
    }
    return hn_text_string(&text);
}

/* A place in a parent. It is made before the value, so that no jump can strand that. */
typedef struct slot {
    json_t *parent;
    const char *key;
    hn_arena *scratch;
} slot;

static slot slot_at(json_t *parent, const char *key)
{
    slot place = {.parent = parent};
    if (key)
        place.key = as_utf8(&place.scratch, key);
    return place;
}

/* Takes over `value`, which is NULL if jansson ran out of memory. */
static json_t *fill(const slot *place, json_t *value)
{
    int failed = place->key ? json_object_set_new_nocheck(place->parent, place->key, value)
                            : json_array_append_new(place->parent, value);
    hn_arena_free(place->scratch);
    if (failed)
        hn_out_of_memory();
    return value;
}

json_t *hn_put_object(json_t *parent, const char *key)
{
    slot place = slot_at(parent, key);
    return fill(&place, json_object());
}

json_t *hn_put_array(json_t *parent, const char *key)
{
    slot place = slot_at(parent, key);
    return fill(&place, json_array());
}

void hn_put_string(json_t *parent, const char *key, const char *value)
{
    slot place = slot_at(parent, key);
    fill(&place, value ? json_string_nocheck(as_utf8(&place.scratch, value)) : json_null());
}

void hn_put_int(json_t *parent, const char *key, int64_t value)
{
    slot place = slot_at(parent, key);
    fill(&place, json_integer(value));
}

void hn_put_int_or_null(json_t *parent, const char *key, int64_t value)
{
    slot place = slot_at(parent, key);
    fill(&place, value ? json_integer(value) : json_null());
}

void hn_put_real(json_t *parent, const char *key, double value)
{
    slot place = slot_at(parent, key);
    fill(&place, isfinite(value) ? json_real(value) : json_null());
}

void hn_put_bool(json_t *parent, const char *key, bool value)
{
    hn_put_shared(parent, key, json_boolean(value));
}

void hn_put_strings(json_t *parent, const char *key, hn_strings strings)
{
    json_t *array = hn_put_array(parent, key);
    for (size_t i = 0; i < strings.count; i++)
        hn_put_string(array, NULL, strings.items[i]);
}

void hn_put_one_more(json_t *counts, const char *key)
{
    hn_put_int(counts, key, hn_get_int(counts, key) + 1);
}

void hn_put_shared(json_t *parent, const char *key, json_t *value)
{
    slot place = slot_at(parent, key);
    fill(&place, value ? json_incref(value) : json_null());
}

void hn_put_members(json_t *object, json_t *members)
{
    const char *key;
    json_t *value;
    json_object_foreach (members, key, value)
        hn_put_shared(object, key, value);
}

json_t *hn_get(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

const char *hn_get_optional(const json_t *object, const char *key)
{
    return json_string_value(hn_get(object, key));
}

const char *hn_get_string(const json_t *object, const char *key)
{
    const char *string = hn_get_optional(object, key);
    return string ? string : "";
}

int64_t hn_get_int(const json_t *object, const char *key)
{
    return json_integer_value(hn_get(object, key));
}

double hn_get_real(const json_t *object, const char *key)
{
    const json_t *value = hn_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

bool hn_get_bool(const json_t *object, const char *key)
{
    const json_t *value = hn_get(object, key);
    return json_is_true(value);
}

void hn_put_bytes(json_t *parent, const char *key, const char *bytes)
{
    hn_text text = {.arena = hn_arena_new()};
    uint8_t code[4];
    for (const char *at = bytes; at && *at; at++)
        hn_text_append(&text, code, hn_utf8_encode((uint8_t)*at, code));
    hn_put_string(parent, key, bytes ? hn_text_string(&text) : NULL);
    hn_arena_free(text.arena);
}

void hn_put_byte_strings(json_t *parent, const char *key, hn_strings strings)
{
    json_t *list = hn_put_array(parent, key);
    for (size_t i = 0; i < strings.count; i++)
        hn_put_bytes(list, NULL, strings.items[i]);
}

const char *hn_get_bytes(hn_arena *arena, const json_t *string)
{
    if (!json_is_string(string))
        return NULL;
    hn_bytes rest = hn_bytes_of(json_string_value(string));
    char *bytes = HN_ARRAY(arena, char, rest.size + 1), *end = bytes;
    uint32_t code;
    for (size_t size; (size = hn_utf8_next(rest, &code)); rest.data += size, rest.size -= size)
        *end++ = (char)code;
    return bytes;
}
