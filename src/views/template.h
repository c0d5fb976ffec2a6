/* A template is a printf format that also names members of a JSON object, the record:
 *
 *     {model.name}        a string, an integer, or an array of strings between commas
 *     {load_ms:ms}        a number in a unit: count, large, bytes, ms, rounded, cosine, db or share
 *     {score:.2f}         a number, as printf shows it
 *     {nodes:#node}       "1 node", "2 nodes"
 *     {type|unknown}      the member if hn_has() it, or else the words
 *     {busy?yes|no}       the first words if hn_has() the member, or else the second, if any
 *
 * Those words are a template too, but take no printf argument. What a member or an argument holds
 * is never read as a template. The record may be NULL. */
#ifndef HN_VIEWS_TEMPLATE_H
#define HN_VIEWS_TEMPLATE_H

#include "base/document.h"
#include "views/units.h"

/* The member at a path such as "latency_ms.p50". NULL if it is absent or null. */
const json_t *hn_find(const json_t *record, const char *path);
double hn_find_real(const json_t *record, const char *path); /* NaN unless it is a number */

/* Whether the member is there, and is not false, the integer 0, "" or an empty array. */
bool hn_has(const json_t *record, const char *path);

/* A string, an integer, or an array of strings between commas. Anything else gives "". */
const char *hn_show_plain(const hn_text *out, const json_t *value);

/* The template, filled in. Of `out`, only the arena is used. */
const char *hn_show(const hn_text *out, const json_t *record, const char *format, ...)
    HN_PRINTF(3, 4);
const char *hn_vshow(const hn_text *out, const json_t *record, const char *format,
                     va_list arguments) HN_PRINTF(3, 0);

/* Several templates between bars. Each may take one argument, with %s. */
hn_strings hn_vshow_cells(const hn_text *out, const json_t *record, const char *cells,
                          va_list arguments) HN_PRINTF(3, 0);

/* Adds to `list`, after `between` unless that is empty so far. */
void hn_join(hn_text *list, const char *between, const json_t *record, const char *format, ...)
    HN_PRINTF(4, 5);

/* An object with an array of the records for each text that the template `key` gives, in the order
 * in which those first appear. */
const json_t *hn_group_by(const hn_text *out, const json_t *records, const char *key);

/* Declares `key` and `value` for each member of an object, which may be NULL. Do not `break`. */
#define HN_EACH_MEMBER(key, value, object)                                          \
    for (json_t *key##_of = (json_t *)(object); key##_of; key##_of = NULL)          \
        for (void *key##_at = json_object_iter(key##_of); key##_at;                 \
             key##_at = json_object_iter_next(key##_of, key##_at))                  \
            for (const char *key = json_object_iter_key(key##_at); key; key = NULL) \
                for (const json_t *value = json_object_iter_value(key##_at); value; value = NULL)

#endif
