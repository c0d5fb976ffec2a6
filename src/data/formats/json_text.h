/* JSON and JSON Lines as Python writes them, with NaN and Infinity. */
#ifndef HN_DATA_FORMATS_JSON_TEXT_H
#define HN_DATA_FORMATS_JSON_TEXT_H

#include "base/json.h"
#include "os/path.h"

typedef struct hn_json_value {
    json_t *json; /* an object or a list */
    size_t line;
} hn_json_value;

typedef HN_VEC(hn_json_value) hn_json_values;

/* The one value of a JSON file, or the many of JSON Lines. They live as long as the arena.
 * `flags` are jansson's. */
hone_status hn_json_parse(hn_arena *arena, const char *text, size_t flags, hn_json_values *out,
                          hone_error *err);

/* None unless it is an object. */
hn_strings hn_json_keys(hn_arena *arena, json_t *object);

/* jansson has no numbers for NaN and Infinity, so they are strings with a mark. This gives the word
 * as it was written, or NULL for any other value. */
const char *hn_json_not_finite(const json_t *json);

/* A scalar as a table would have it. NULL for a list, an object or no value; "" for null. */
const char *hn_json_cell(hn_arena *arena, const json_t *json);

#endif
