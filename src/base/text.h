/* Byte spans, strings, lists of strings and a string builder. */
#ifndef HN_BASE_TEXT_H
#define HN_BASE_TEXT_H

#include <stdarg.h>
#include <string.h>

#include "base/arena.h"

/* Borrowed bytes: not terminated, not aligned. */
typedef struct hn_bytes {
    const uint8_t *data;
    size_t size;
} hn_bytes;

static inline hn_bytes hn_bytes_of(const char *string)
{
    return (hn_bytes){(const uint8_t *)string, strlen(string)};
}

static inline bool hn_bytes_equal(hn_bytes a, hn_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool hn_streq(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* For ASCII. The answers of <ctype.h> depend on the host program's locale. */
static inline bool hn_is_digit(int c)
{
    return c >= '0' && c <= '9';
}

static inline int hn_lower(int c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static inline bool hn_is_letter(int c)
{
    return hn_lower(c) >= 'a' && hn_lower(c) <= 'z';
}

bool hn_streq_nocase(const char *a, const char *b);

/* Whether `word` is in the `list`, whose words have spaces between them. */
bool hn_is_among(const char *list, const char *word);

/* Whether `word` is the lower-case `name` in any letter case, with hyphens or underscores. */
bool hn_spells_name(const char *word, const char *name);

bool hn_contains_nocase(const char *string, const char *part);
bool hn_starts_with(const char *string, const char *prefix);
bool hn_ends_with_nocase(const char *string, const char *suffix);

char *hn_strdup(hn_arena *arena, const char *string);
char *hn_string_from(hn_arena *arena, hn_bytes bytes);
hn_bytes hn_bytes_copy(hn_arena *arena, hn_bytes bytes); /* a NUL follows the copy */
char *hn_format(hn_arena *arena, const char *format, ...) HN_PRINTF(2, 3);
char *hn_vformat(hn_arena *arena, const char *format, va_list arguments) HN_PRINTF(2, 0);

char *hn_format_bytes(hn_arena *arena, uint64_t bytes); /* "512 B", "90.4 MB" */

/* The candidate that `word` is most likely a mistyping of, or NULL if none is close. */
const char *hn_nearest(const char *word, const char *const *candidates, size_t count);

typedef HN_VEC(const char *) hn_strings;

bool hn_strings_has(hn_strings strings, const char *string);
void hn_strings_add_once(hn_arena *arena, hn_strings *strings, const char *string); /* not copied */
void hn_strings_sort(hn_strings *strings);

/* Start with `hn_text text = {.arena = arena}`. */
typedef struct hn_text {
    hn_arena *arena;
    char *data;
    size_t size, capacity;
} hn_text;

void hn_text_append(hn_text *text, const void *data, size_t size);
void hn_text_add(hn_text *text, const char *string);
void hn_text_printf(hn_text *text, const char *format, ...) HN_PRINTF(2, 3);

/* Terminated, never NULL, and valid until the text grows. */
const char *hn_text_string(const hn_text *text);

static inline hn_bytes hn_text_bytes(const hn_text *text)
{
    return (hn_bytes){(const uint8_t *)hn_text_string(text), text->size};
}

#endif
