#include "data/formats/json_text.h"

#include "base/number.h"
#include "format/text_file.h"

#define SPACE " \t\r\n"
#define MARK "\xEF\xBF\xBF" /* U+FFFF, which Unicode sets aside for such use */

static size_t not_finite_size(const char *text)
{
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < HN_COUNT(words); i++)
        if (*text == *words[i] && hn_starts_with(text, words[i]))
            return strlen(words[i]);
    return 0;
}

static hn_bytes with_words_quoted(hn_arena *arena, const char *text)
{
    hn_text quoted = {.arena = arena};
    const char *rest = text;
    bool in_string = false;
    for (const char *at = text; *at; at++) {
        size_t size = in_string ? 0 : not_finite_size(at);
        in_string ^= *at == '"';
        at += in_string && *at == '\\' && at[1];
        if (size) {
            hn_text_append(&quoted, rest, (size_t)(at - rest));
            hn_text_printf(&quoted, "\"" MARK "%.*s\"", (int)size, at);
            rest = at + size;
            at = rest - 1;
        }
    }
    if (rest == text)
        return hn_bytes_of(text);
    hn_text_add(&quoted, rest);
    return hn_bytes_of(hn_text_string(&quoted));
}

hone_status hn_json_parse(hn_arena *arena, const char *text, size_t flags, hn_json_values *out,
                          hone_error *err)
{
    *out = (hn_json_values){0};
    hn_bytes all = with_words_quoted(arena, text);
    text = (const char *)all.data;
    size_t line = 1, counted = 0;
    for (size_t at = strspn(text, SPACE); at < all.size; at += strspn(text + at, SPACE)) {
        line += hn_count_lines(text + counted, at - counted);
        counted = at;
        json_error_t problem;
        hn_bytes rest = {all.data + at, all.size - at};
        json_t *json = hn_json_load(arena, rest, JSON_DISABLE_EOF_CHECK | flags, &problem);
        if (!json) /* a line that is cut short fails only in the next */
            return hn_fail(err, HONE_ERROR_DATA, "line %zu is not JSON: %s",
                           line + (out->count || problem.line < 1 ? 0 : (size_t)problem.line - 1),
                           problem.text);
        if (problem.position <= 0 || (size_t)problem.position > rest.size)
            return hn_fail(err, HONE_ERROR_DATA, "line %zu begins a value of over 2 GiB", line);
        HN_PUSH(arena, *out, (hn_json_value){json, line});
        at += (size_t)problem.position;
    }
    return HONE_OK;
}

hn_strings hn_json_keys(hn_arena *arena, json_t *object)
{
    hn_strings keys = {0};
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value)
        HN_PUSH(arena, keys, key);
    return keys;
}

const char *hn_json_not_finite(const json_t *json)
{
    const char *text = json_string_value(json);
    return text && hn_starts_with(text, MARK) ? text + strlen(MARK) : NULL;
}

const char *hn_json_cell(hn_arena *arena, const json_t *json)
{
    if (json_is_string(json))
        return hn_json_not_finite(json) ? hn_json_not_finite(json) : json_string_value(json);
    if (json_is_integer(json))
        return hn_format(arena, "%lld", (long long)json_integer_value(json));
    if (json_is_boolean(json))
        return json_is_true(json) ? "1" : "0";
    if (!json_is_real(json))
        return json_is_null(json) ? "" : NULL;
    return hn_show_real(arena, json_real_value(json));
}
