#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

bool hn_streq_nocase(const char *a, const char *b)
{
    for (; *a && hn_lower(*a) == hn_lower(*b); a++)
        b++;
    return !*a && !*b;
}

bool hn_is_among(const char *list, const char *word)
{
    size_t size = strlen(word);
    for (const char *at = list; size && (at = strstr(at, word)); at += size)
        if ((at == list || at[-1] == ' ') && (at[size] == ' ' || !at[size]))
            return true;
    return false;
}

bool hn_spells_name(const char *word, const char *name)
{
    while (*name && (*word == '-' ? '_' : hn_lower(*word)) == *name)
        word++, name++;
    return !*word && !*name;
}

bool hn_contains_nocase(const char *string, const char *part)
{
    for (;; string++) {
        size_t same = 0;
        while (part[same] && hn_lower(string[same]) == hn_lower(part[same]))
            same++;
        if (!part[same] || !*string)
            return !part[same];
    }
}

bool hn_starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool hn_ends_with_nocase(const char *string, const char *suffix)
{
    size_t length = strlen(string), tail = strlen(suffix);
    return length >= tail && hn_streq_nocase(string + length - tail, suffix);
}

char *hn_strdup(hn_arena *arena, const char *string)
{
    return hn_string_from(arena, hn_bytes_of(string));
}

char *hn_string_from(hn_arena *arena, hn_bytes bytes)
{
    char *string = HN_ARRAY(arena, char, bytes.size + 1);
    if (bytes.size)
        memcpy(string, bytes.data, bytes.size);
    return string;
}

hn_bytes hn_bytes_copy(hn_arena *arena, hn_bytes bytes)
{
    return (hn_bytes){(const uint8_t *)hn_string_from(arena, bytes), bytes.size};
}

static size_t formatted_size(const char *format, va_list arguments) HN_PRINTF(1, 0);
static size_t formatted_size(const char *format, va_list arguments)
{
    va_list copy;
    va_copy(copy, arguments);
    int size = vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    return size > 0 ? (size_t)size : 0;
}

char *hn_vformat(hn_arena *arena, const char *format, va_list arguments)
{
    size_t size = formatted_size(format, arguments) + 1;
    char *string = HN_ARRAY(arena, char, size);
    vsnprintf(string, size, format, arguments);
    return string;
}

char *hn_format(hn_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = hn_vformat(arena, format, arguments);
    va_end(arguments);
    return string;
}

char *hn_format_bytes(hn_arena *arena, uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 999.95 && unit + 1 < HN_COUNT(units); unit++)
        amount /= 1000;
    return hn_format(arena, "%.*f %s", unit ? 1 : 0, amount, units[unit]);
}

enum { LONGEST_WORD = 63 };

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Edits from a to b, where swapping neighbours is one edit and letter case is free. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strlen(a), columns = strlen(b);
    if (rows > LONGEST_WORD || columns > LONGEST_WORD)
        return SIZE_MAX;
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
                               cost[i - 1][j - 1] + (hn_lower(a[i - 1]) != hn_lower(b[j - 1])));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

const char *hn_nearest(const char *word, const char *const *candidates, size_t count)
{
    const char *best = NULL;
    size_t best_distance = strlen(word) / 3 + 2;
    for (size_t i = 0; i < count; i++) {
        bool begun = strlen(word) >= 3 && hn_starts_with(candidates[i], word);
        size_t distance = least(edit_distance(word, candidates[i]), begun ? 2 : SIZE_MAX);
        if (distance < best_distance) {
            best = candidates[i];
            best_distance = distance;
        }
    }
    return best;
}

bool hn_strings_has(hn_strings strings, const char *string)
{
    for (size_t i = 0; i < strings.count; i++)
        if (hn_streq(strings.items[i], string))
            return true;
    return false;
}

void hn_strings_add_once(hn_arena *arena, hn_strings *strings, const char *string)
{
    if (!hn_strings_has(*strings, string))
        HN_PUSH(arena, *strings, string);
}

static int by_bytes(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void hn_strings_sort(hn_strings *strings)
{
    if (strings->count)
        qsort(strings->items, strings->count, sizeof *strings->items, by_bytes);
}

/* Returns the outgrown buffer, if any: what is being appended may still point into it. */
static char *make_room(hn_text *text, size_t more)
{
    if (text->size + more < text->capacity)
        return NULL;
    char *old = text->data;
    text->capacity = text->size * 2 + more + 64;
    text->data = HN_ARRAY(text->arena, char, text->capacity);
    if (old)
        memcpy(text->data, old, text->size);
    return old;
}

static void finish_append(hn_text *text, size_t added, const char *outgrown)
{
    text->size += added;
    text->data[text->size] = '\0';
    if (outgrown)
        hn_arena_release(text->arena, outgrown);
}

void hn_text_append(hn_text *text, const void *data, size_t size)
{
    char *outgrown = make_room(text, size);
    if (size)
        memcpy(text->data + text->size, data, size);
    finish_append(text, size, outgrown);
}

void hn_text_add(hn_text *text, const char *string)
{
    hn_text_append(text, string, strlen(string));
}

void hn_text_printf(hn_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = formatted_size(format, arguments);
    char *outgrown = make_room(text, size);
    vsnprintf(text->data + text->size, size + 1, format, arguments);
    va_end(arguments);
    finish_append(text, size, outgrown);
}

const char *hn_text_string(const hn_text *text)
{
    return text->data ? text->data : "";
}
