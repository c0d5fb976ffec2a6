#include "views/template.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>

const json_t *hn_find(const json_t *record, const char *path)
{
    const char *dot = strchr(path, '.');
    if (!dot)
        return hn_get(record, path);
    char key[32];
    snprintf(key, sizeof key, "%.*s", (int)(dot - path), path);
    return hn_find(hn_get(record, key), dot + 1);
}

double hn_find_real(const json_t *record, const char *path)
{
    const json_t *value = hn_find(record, path);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

bool hn_has(const json_t *record, const char *path)
{
    const json_t *value = hn_find(record, path);
    return json_is_true(value) || json_is_real(value) || json_is_object(value) ||
           json_integer_value(value) || json_string_length(value) || json_array_size(value);
}

const char *hn_show_plain(const hn_text *out, const json_t *value)
{
    if (json_is_string(value))
        return json_string_value(value);
    if (json_is_integer(value))
        return hn_format(out->arena, "%lld", (long long)json_integer_value(value));
    hn_text list = {.arena = out->arena};
    HN_EACH_JSON (item, value)
        hn_text_printf(&list, "%s%s", item_at ? ", " : "", json_string_value(item));
    return hn_text_string(&list);
}

static const char *show_in_unit(const hn_text *out, const json_t *value, const char *unit)
{
    static const struct {
        const char *name;
        hn_unit *show;
    } units[] = {{"count", hn_show_whole},     {"large", hn_show_large},
                 {"bytes", hn_show_bytes},     {"ms", hn_show_milliseconds},
                 {"rounded", hn_show_rounded}, {"cosine", hn_show_cosine},
                 {"db", hn_show_decibels},     {"share", hn_show_share}};
    if (*unit == '#')
        return hn_show_plural(out, json_integer_value(value), unit + 1);
    if (hn_streq(unit, "count") && json_is_integer(value)) /* a double would lose digits */
        return hn_show_count(out, json_integer_value(value));
    double number = json_is_number(value) ? json_number_value(value) : NAN;
    for (size_t i = 0; i < HN_COUNT(units); i++)
        if (hn_streq(unit, units[i].name))
            return units[i].show(out, number);
    assert(*unit == '.');
    return hn_format(out->arena, hn_format(out->arena, "%%%s", unit), number);
}

/* Takes the text up to the first of `stops` outside braces, and leaves *rest at that one. */
static const char *take(const hn_text *out, const char **rest, const char *stops)
{
    const char *start = *rest;
    for (int depth = 0; **rest && (depth || !strchr(stops, **rest)); ++*rest)
        depth += (**rest == '{') - (**rest == '}');
    return hn_format(out->arena, "%.*s", (int)(*rest - start), start);
}

static void expand(hn_text *format, const json_t *record, const char *rest);

/* `rest` is what stands between two braces. */
static void expand_member(hn_text *format, const json_t *record, const char *rest)
{
    const char *path = take(format, &rest, ":?|");
    char mark = *rest++;
    if (mark == '?') {
        const char *yes = take(format, &rest, "|"), *no = rest + (*rest == '|');
        expand(format, record, hn_has(record, path) ? yes : no);
    } else if (mark == '|' && !hn_has(record, path)) {
        expand(format, record, rest);
    } else {
        const json_t *value = hn_find(record, path);
        const char *shown =
            mark == ':' ? show_in_unit(format, value, rest) : hn_show_plain(format, value);
        for (; *shown; shown++)
            hn_text_append(format, *shown == '%' ? "%%" : shown, *shown == '%' ? 2 : 1);
    }
}

/* Makes a plain printf format of a template. */
static void expand(hn_text *format, const json_t *record, const char *rest)
{
    for (const char *brace; (brace = strchr(rest, '{')); rest += *rest == '}') {
        hn_text_append(format, rest, (size_t)(brace - rest));
        rest = brace + 1;
        expand_member(format, record, take(format, &rest, "}"));
    }
    hn_text_add(format, rest);
}

const char *hn_vshow(const hn_text *out, const json_t *record, const char *format,
                     va_list arguments)
{
    hn_text plain = {.arena = out->arena};
    expand(&plain, record, format);
    return hn_vformat(out->arena, hn_text_string(&plain), arguments);
}

const char *hn_show(const hn_text *out, const json_t *record, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = hn_vshow(out, record, format, arguments);
    va_end(arguments);
    return text;
}

hn_strings hn_vshow_cells(const hn_text *out, const json_t *record, const char *cells,
                          va_list arguments)
{
    hn_strings filled = {0};
    do {
        const char *cell = take(out, &cells, "|");
        const char *argument = strstr(cell, "%s") ? va_arg(arguments, const char *) : "";
        HN_PUSH(out->arena, filled, hn_show(out, record, cell, argument));
    } while (*cells++);
    return filled;
}

void hn_join(hn_text *list, const char *between, const json_t *record, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    hn_text_add(list, list->size ? between : "");
    hn_text_add(list, hn_vshow(list, record, format, arguments));
    va_end(arguments);
}

const json_t *hn_group_by(const hn_text *out, const json_t *records, const char *key)
{
    json_t *groups = hn_document_new(out->arena);
    HN_EACH_JSON (record, records) {
        const char *name = hn_show(out, record, key, "");
        json_t *group = hn_get(groups, name);
        hn_put_shared(group ? group : hn_put_array(groups, name), NULL, (json_t *)record);
    }
    return groups;
}
