/* JSON documents. Stages write them with hn_put; only views and readers of files use hn_get.
 *
 * Each hn_put adds to an object under `key`, or with `key` NULL to the end of an array. The parent
 * owns what is added, so nothing here needs freeing. Strings and keys are copied; a byte in them
 * that is not UTF-8 becomes the text \xNN. */
#ifndef HN_BASE_DOCUMENT_H
#define HN_BASE_DOCUMENT_H

#include <jansson.h>

#include "base/text.h"

/* An empty object that lives as long as the arena. */
json_t *hn_document_new(hn_arena *arena);

/* As indented JSON in ASCII, with a final newline. */
const char *hn_document_print(hn_arena *arena, const json_t *document);

/* The same on one line. */
const char *hn_document_line(hn_arena *arena, const json_t *document);

json_t *hn_put_object(json_t *parent, const char *key);
json_t *hn_put_array(json_t *parent, const char *key);

void hn_put_string(json_t *parent, const char *key, const char *value); /* NULL gives null */
void hn_put_int(json_t *parent, const char *key, int64_t value);
void hn_put_int_or_null(json_t *parent, const char *key, int64_t value); /* 0 gives null */
void hn_put_real(json_t *parent, const char *key, double value); /* NaN and infinity give null */
void hn_put_bool(json_t *parent, const char *key, bool value);

void hn_put_strings(json_t *parent, const char *key, hn_strings strings);

/* For another process. A path need not be UTF-8, so each byte is written as one character. */
void hn_put_bytes(json_t *parent, const char *key, const char *bytes);
void hn_put_byte_strings(json_t *parent, const char *key, hn_strings strings);
const char *hn_get_bytes(hn_arena *arena, const json_t *string); /* NULL for anything else */

/* Adds 1 to a count, which may be absent so far. */
void hn_put_one_more(json_t *counts, const char *key);
/* Shares a part of any document, which then lives as long as both. NULL gives null. */
void hn_put_shared(json_t *parent, const char *key, json_t *value);

/* Shares every member of an object, which may be NULL. */
void hn_put_members(json_t *object, json_t *members);

/* For an absent or null member, or a NULL object, these give "", 0, NaN and false. */
const char *hn_get_string(const json_t *object, const char *key);
int64_t hn_get_int(const json_t *object, const char *key);
double hn_get_real(const json_t *object, const char *key);
bool hn_get_bool(const json_t *object, const char *key);

/* NULL for an absent or null member, or a NULL object. */
const char *hn_get_optional(const json_t *object, const char *key);
json_t *hn_get(const json_t *object, const char *key);

/* Declares `item` for each element of an array, which may be NULL. */
#define HN_EACH_JSON(item, array)                                             \
    for (size_t item##_at = 0, item##_once = 1; item##_once; item##_once = 0) \
        for (const json_t *item; (item = json_array_get((array), item##_at)); item##_at++)

#endif
