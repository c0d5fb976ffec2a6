#include "data/label_text.h"

#include <math.h>

#include "base/json.h"
#include "data/images.h"
#include "format/number.h"

typedef HN_VEC(hn_strings) table;

/* The titles of columns, the likeliest first. */
static const char *const label_titles[] = {
    "label",  "labels",  "label_id", "class_id", "class_index", "class",      "classes",
    "target", "targets", "y",        "y_true",   "category",    "class_name", NULL};
static const char *const key_titles[] = {"file",       "filename", "file_name", "path", "image",
                                         "image_name", "image_id", "name",      "id",   NULL};

static const char digits[] = "0123456789";

bool hn_label_number(hn_arena *scratch, const char *text, int64_t *out)
{
    char *number = hn_strdup(scratch, text + (*text == '+')), *at = number + (*number == '-');
    if (!strspn(at, digits))
        return false;
    at += strspn(at, digits);
    if (*at == ',' && strlen(at) != 4) /* "1,000" may be a thousand */
        *at = '.';
    if (*at == '.')
        at += 1 + strspn(at + 1, digits);
    if (*at == 'e' || *at == 'E') {
        char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
        at = strspn(exponent, digits) ? exponent + strspn(exponent, digits) : at;
    }
    double value = *at ? NAN : hn_real_from_text(scratch, hn_bytes_of(number), false);
    if (value != floor(value) || fabs(value) > 1e15)
        return false;
    *out = (int64_t)value;
    return true;
}

static bool is_number(hn_arena *scratch, const char *text)
{
    int64_t number;
    return hn_label_number(scratch, text, &number);
}

/* Of the blank at the start of some text, a no-break space too; else 0. */
static size_t blank_size(const char *text, size_t size)
{
    if (size >= 2 && memcmp(text, "\xc2\xa0", 2) == 0)
        return 2;
    return size >= 1 && strchr(" \t\x1a", *text) ? 1 : 0;
}

static const char *trimmed(hn_arena *arena, const char *text, size_t size)
{
    for (size_t blank; (blank = blank_size(text, size)); size -= blank)
        text += blank;
    while (size > 0 &&
           blank_size(text + size - 1, 1) + (size > 1 && blank_size(text + size - 2, 2) == 2))
        size -= blank_size(text + size - 1, 1) ? 1 : 2;
    return hn_string_from(arena, (hn_bytes){(const uint8_t *)text, size});
}

/* Without comments, the hint that Excel takes, and lines that have only separators. With
 * `signs`, a lone character stays: it may be a class of a model that reads text. */
static hn_strings lines_of(hn_arena *arena, const char *text, bool signs)
{
    hn_strings lines = {0};
    while (*text) {
        size_t size = strcspn(text, "\r\n");
        const char *line = hn_string_from(arena, (hn_bytes){(const uint8_t *)text, size});
        bool is_sign = signs && size == 1 && strchr("#,;", *line);
        if (is_sign ||
            (line[strspn(line, " \t,;\"\x1a")] && *line != '#' && !hn_starts_with(line, "sep=")))
            HN_PUSH(arena, lines, line);
        text += size + (text[size] != 0);
    }
    return lines;
}

/* Spaces separate only after a file's name or between numbers, since a class's name may have some.
 * 0 if the lines have one cell each. */
static char separator_of(hn_arena *arena, hn_strings lines)
{
    for (const char *candidate = "\t;|,"; *candidate; candidate++) {
        size_t having = 0;
        for (size_t i = 0; i < lines.count; i++)
            having += strchr(lines.items[i], *candidate) != NULL;
        if (2 * having > lines.count)
            return *candidate;
    }
    const char *line = lines.items[lines.count / 2];
    line = trimmed(arena, line, strlen(line));
    const char *space = strrchr(line, ' ');
    bool separates = space && (hn_is_image_name(trimmed(arena, line, (size_t)(space - line))) ||
                               is_number(arena, trimmed(arena, line, strcspn(line, " "))));
    return separates ? ' ' : '\0';
}

static hn_strings cells_of(hn_arena *arena, const char *line, char separator)
{
    hn_strings cells = {0};
    char *cell = hn_strdup(arena, line);
    size_t size = 0;
    bool quoted = false;
    for (const char *at = line;; at++) {
        if (*at == '"' && quoted && at[1] == '"') {
            cell[size++] = *at++;
        } else if (*at == '"') {
            quoted = !quoted;
        } else if (*at && (quoted || *at != separator)) {
            cell[size++] = *at;
        } else {
            if (size > 0 || separator != ' ')
                HN_PUSH(arena, cells, trimmed(arena, cell, size));
            size = 0;
        }
        if (!*at)
            break;
    }
    while (cells.count > 1 && !*cells.items[cells.count - 1])
        cells.count--;
    return cells;
}

/* "my cat.jpg 3" has two cells, whatever the spaces in the name. */
static hn_strings split_line(hn_arena *arena, const char *line, char separator)
{
    line = separator == ' ' ? trimmed(arena, line, strlen(line)) : line;
    const char *space = separator == ' ' ? strrchr(line, ' ') : NULL;
    const char *name = space ? trimmed(arena, line, (size_t)(space - line)) : "";
    if (!hn_is_image_name(name))
        return cells_of(arena, line, separator);
    hn_strings cells = {0};
    HN_PUSH(arena, cells, name);
    HN_PUSH(arena, cells, space + 1);
    return cells;
}

enum { NO_COLUMN = -1, LAST_HEADER_ROW = 8 };

static int titled(hn_strings cells, const char *const *titles)
{
    for (; *titles; titles++)
        for (size_t i = 0; i < cells.count; i++)
            if (hn_streq_nocase(cells.items[i], *titles))
                return (int)i;
    return NO_COLUMN;
}

static int naming_an_image(hn_strings cells)
{
    for (size_t i = 0; i < cells.count; i++)
        if (hn_is_image_name(cells.items[i]))
            return (int)i;
    return NO_COLUMN;
}

typedef struct {
    size_t first_row;
    int key, label;
} columns;

/* A header may have a title above it. "y" also means yes, so a title is not among the labels. */
static bool find_header(const table *rows, columns *out)
{
    for (size_t i = 0; i + 1 < rows->count && i < LAST_HEADER_ROW; i++) {
        hn_strings cells = rows->items[i], next = rows->items[i + 1];
        int label = titled(cells, label_titles), image = naming_an_image(next);
        if (label == NO_COLUMN || naming_an_image(cells) != NO_COLUMN ||
            (i > 0 && strlen(cells.items[label]) == 1 && cells.count == rows->items[0].count))
            continue;
        *out = (columns){i + 1, image != NO_COLUMN ? image : titled(cells, key_titles), label};
        return true;
    }
    return false;
}

static hone_status guess_columns(hn_arena *arena, const table *rows, columns *out, hone_error *err)
{
    hn_strings first = rows->items[0], last = rows->items[rows->count - 1];
    if (last.count > 2)
        return hn_fail(err, HONE_ERROR_DATA,
                       "it has %zu columns; add a header that calls one of them 'label'",
                       last.count);
    int key = last.count < 2 ? NO_COLUMN : naming_an_image(last) == 1;
    *out = (columns){.key = key, .label = key == 0};
    /* A first row that is unlike the others is a header of the user's own words. */
    out->first_row =
        first.count != last.count || !*first.items[0] ||
        (naming_an_image(first) == NO_COLUMN && naming_an_image(last) != NO_COLUMN) ||
        (!is_number(arena, first.items[out->label]) && is_number(arena, last.items[out->label]));
    return HONE_OK;
}

static hone_status read_table(hn_arena *arena, hn_strings lines, hn_label_rows *out,
                              hone_error *err)
{
    char separator = separator_of(arena, lines);
    table rows = {0};
    for (size_t i = 0; i < lines.count; i++)
        HN_PUSH(arena, rows, split_line(arena, lines.items[i], separator));
    if (rows.count == 1 && naming_an_image(rows.items[0]) == NO_COLUMN) {
        for (size_t i = 0; i < rows.items[0].count; i++)
            HN_PUSH(arena, *out, (hn_label_row){.label = rows.items[0].items[i]});
        return HONE_OK;
    }
    columns c;
    if (!find_header(&rows, &c))
        HN_TRY(guess_columns(arena, &rows, &c, err));
    for (size_t i = c.first_row; i < rows.count; i++) {
        hn_strings cells = rows.items[i];
        if ((size_t)c.label >= cells.count || !*cells.items[c.label])
            return hn_fail(err, HONE_ERROR_DATA, "the line '%.100s' has no label", lines.items[i]);
        bool has_key = c.key != NO_COLUMN && (size_t)c.key < cells.count;
        HN_PUSH(arena, *out,
                (hn_label_row){has_key ? cells.items[c.key] : NULL, cells.items[c.label]});
    }
    return HONE_OK;
}

static json_t *member_titled(const json_t *object, const char *const *titles)
{
    while (*titles && !json_object_get(object, *titles))
        titles++;
    return *titles ? json_object_get(object, *titles) : NULL;
}

static const char *scalar_text(hn_arena *arena, const json_t *json)
{
    hn_text text = {.arena = arena};
    if (json_is_integer(json))
        hn_text_printf(&text, "%lld", (long long)json_integer_value(json));
    else if (json_is_real(json))
        hn_real_print(&text, json_real_value(json), false);
    else if (json_is_string(json))
        hn_text_add(&text, json_string_value(json));
    else if (json_is_boolean(json))
        hn_text_add(&text, json_is_true(json) ? "1" : "0");
    else
        return NULL;
    return hn_text_string(&text);
}

static hone_status add_json_row(hn_arena *arena, const char *key, const json_t *json,
                                hn_label_rows *out, hone_error *err)
{
    if (json_is_object(json)) {
        key = key ? key : scalar_text(arena, member_titled(json, key_titles));
        json = member_titled(json, label_titles);
    }
    const char *label = scalar_text(arena, json);
    if (!label)
        return hn_fail(err, HONE_ERROR_DATA,
                       "entry %zu is not a number, a string, or an object with a 'label'",
                       out->count + 1);
    HN_PUSH(arena, *out, (hn_label_row){key, label});
    return HONE_OK;
}

hone_status hn_json_parse(hn_arena *arena, const char *text, json_t **out, hone_error *err)
{
    json_error_t problem;
    *out = hn_json_load(arena, hn_bytes_of(text), 0, &problem);
    if (!*out)
        return hn_fail(err, HONE_ERROR_DATA, "line %d is not JSON: %s", problem.line, problem.text);
    return HONE_OK;
}

static hone_status read_json(hn_arena *arena, const char *text, hn_label_rows *out, hone_error *err)
{
    json_t *json, *item;
    HN_TRY(hn_json_parse(arena, text, &json, err));
    if (member_titled(json, label_titles))
        json = member_titled(json, label_titles);
    for (size_t i = 0; i < json_array_size(json); i++)
        HN_TRY(add_json_row(arena, NULL, json_array_get(json, i), out, err));
    const char *key;
    json_object_foreach (json, key, item)
        HN_TRY(add_json_row(arena, key, item, out, err));
    return HONE_OK;
}

static bool is_json(const char *text)
{
    char first = text[strspn(text, " \t\r\n")];
    return first == '[' || first == '{';
}

hone_status hn_label_rows_read(hn_arena *arena, const char *text, hn_label_rows *out,
                               hone_error *err)
{
    *out = (hn_label_rows){0};
    if (is_json(text))
        return read_json(arena, text, out, err);
    hn_strings lines = lines_of(arena, text, false);
    return lines.count ? read_table(arena, lines, out, err) : HONE_OK;
}

hn_strings hn_class_lines_read(hn_arena *arena, const char *text)
{
    hn_strings classes = {0};
    hn_label_rows rows = {0};
    if (is_json(text)) {
        bool is_list = read_json(arena, text, &rows, NULL) == HONE_OK;
        for (size_t i = 0; is_list && i < rows.count && !rows.items[i].key; i++)
            HN_PUSH(arena, classes, rows.items[i].label);
        return classes;
    }
    return hn_class_lines_of(arena, text, false);
}

hn_strings hn_class_lines_of(hn_arena *arena, const char *text, bool signs)
{
    hn_strings classes = {0}, lines = lines_of(arena, text, signs);
    for (size_t i = 0; i < lines.count; i++) {
        hn_strings cells = cells_of(arena, lines.items[i], '\0');
        if (i > 0 || titled(cells, label_titles) == NO_COLUMN)
            HN_PUSH(arena, classes, cells.items[0]);
    }
    return classes;
}

/* The first of the rows, up to the last, that all have a number in that column and are as long. */
static size_t numbered_from(hn_arena *arena, const table *rows, size_t column)
{
    size_t first = rows->count, width = rows->items[first - 1].count;
    while (first > 0 && rows->items[first - 1].count == width &&
           is_number(arena, rows->items[first - 1].items[column]))
        first--;
    return first;
}

static int naming_column(hn_arena *arena, const table *rows, size_t first, size_t numbers)
{
    static const char *const titles[] = {"display_name", "class_name", "label_name", "name",
                                         "label",        "class",      "category",   NULL};
    size_t width = rows->items[first].count;
    for (size_t row = first; row-- > 0;) {
        int column = titled(rows->items[row], titles);
        if (column != NO_COLUMN && (size_t)column != numbers && (size_t)column < width)
            return column;
    }
    for (size_t column = 0; column < width; column++)
        if (numbered_from(arena, rows, column) > first)
            return (int)column;
    return NO_COLUMN;
}

hn_label_rows hn_class_table_of(hn_arena *arena, const char *text)
{
    hn_label_rows classes = {0};
    hn_strings lines = lines_of(arena, text, false);
    if (lines.count == 0)
        return classes;
    char separator = separator_of(arena, lines);
    table rows = {0};
    for (size_t i = 0; separator && separator != ' ' && i < lines.count; i++)
        HN_PUSH(arena, rows, cells_of(arena, lines.items[i], separator));
    for (size_t key = 0; rows.count && key < rows.items[rows.count - 1].count; key++) {
        size_t first = numbered_from(arena, &rows, key);
        bool has_header = first < LAST_HEADER_ROW && first + 1 < rows.count;
        for (size_t i = 0; has_header && i < first; i++)
            has_header = key >= rows.items[i].count || !is_number(arena, rows.items[i].items[key]);
        int name = has_header ? naming_column(arena, &rows, first, key) : NO_COLUMN;
        for (size_t i = first; name != NO_COLUMN && i < rows.count; i++)
            HN_PUSH(arena, classes,
                    (hn_label_row){rows.items[i].items[key], rows.items[i].items[name]});
        if (classes.count)
            break;
    }
    return classes;
}
