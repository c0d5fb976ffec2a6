#include "data/class_names.h"

#include "data/formats/cell.h"
#include "data/formats/json_text.h"
#include "data/formats/label_table.h"
#include "data/formats/text_file.h"
#include "os/file.h"

enum { MOST_CLASSES = 10000000, LAST_HEADER_ROW = 8, NO_COLUMN = -1 };

static bool place(hn_arena *arena, int64_t number, const char *name, hn_strings *out)
{
    if (!name || number < 0 || number >= MOST_CLASSES)
        return false;
    while (out->count <= (size_t)number)
        HN_PUSH(arena, *out, NULL);
    bool is_free = !out->items[number];
    out->items[number] = name;
    return is_free;
}

/* "tench", or the last of ["n01440764", "tench"]. */
static const char *name_in(const json_t *json)
{
    return json_string_value(json_is_array(json) ? json_array_get(json, json_array_size(json) - 1)
                                                 : json);
}

/* A list of names, or an object from numbers to names or the other way. It may be a member of a
 * larger one, as in a Hugging Face config. */
static bool read_json(hn_arena *arena, json_t *json, hn_strings *out)
{
    static const char *const members[] = {"id2label", "label_names", "labels", "classes", "names"};
    for (size_t i = 0; i < HN_COUNT(members); i++) {
        json_t *member = json_object_get(json, members[i]);
        if (json_is_array(member) || json_is_object(member))
            return read_json(arena, member, out);
    }
    bool fine = true;
    for (size_t i = 0; fine && i < json_array_size(json); i++)
        fine = place(arena, (int64_t)i, name_in(json_array_get(json, i)), out);
    const char *key;
    json_t *value;
    json_object_foreach (json, key, value) {
        int64_t number;
        fine = fine && (json_is_integer(value) ? place(arena, json_integer_value(value), key, out)
                                               : hn_cell_integer(arena, key, &number) &&
                                                     place(arena, number, name_in(value), out));
    }
    return fine;
}

/* Without what Python prints around an item of a list or a dict. */
static const char *bare(hn_arena *arena, const char *text)
{
    text += strspn(text, " \t[{");
    size_t size = strlen(text);
    while (size > 0 && strchr(" \t\r\n,]}", text[size - 1]))
        size--;
    bool quoted = size >= 2 && text[0] == '\'' && text[size - 1] == '\'';
    return hn_string_from(arena,
                          (hn_bytes){(const uint8_t *)text + quoted, size - (quoted ? 2 : 0)});
}

/* Whether the numbers are dense enough to be those of classes. They may be counted from 1. */
static bool settle_numbers(size_t found, hn_strings *names)
{
    if (found && !names->items[0]) {
        names->items++;
        names->capacity = --names->count;
    }
    return found > 1 && names->count <= 2 * found;
}

static bool has_number(hn_arena *arena, hn_sheet_row row, size_t column)
{
    int64_t number;
    return hn_cell_integer(arena, hn_row_cell(row, column), &number);
}

/* The first of the rows, up to the last, that all have a number in that column and are as long. */
static size_t numbered_from(hn_arena *arena, const hn_sheet *table, size_t column)
{
    const hn_sheet_row *rows = table->rows.items;
    size_t first = table->rows.count, width = rows[first - 1].count;
    while (first > 0 && rows[first - 1].count == width &&
           has_number(arena, rows[first - 1], column))
        first--;
    return first;
}

static int naming_column(hn_arena *arena, const hn_sheet *table, size_t first, size_t numbers)
{
    static const char *const titles[] = {"display_name", "class_name", "label_name", "name",
                                         "label",        "class",      "category"};
    size_t width = table->rows.items[first].count;
    for (size_t row = first; row-- > 0;) {
        hn_strings cells = hn_row_cells(arena, table->rows.items[row]);
        for (size_t i = 0; i < HN_COUNT(titles); i++)
            for (size_t column = 0; column < width && column < cells.count; column++)
                if (column != numbers && hn_same_title(cells.items[column], titles[i]))
                    return (int)column;
    }
    for (size_t column = 0; column < width; column++)
        if (numbered_from(arena, table, column) > first)
            return (int)column;
    return NO_COLUMN;
}

/* A table that numbers its classes. */
static bool read_table(hn_arena *arena, const char *text, hn_strings *out)
{
    char separator = hn_sheet_separator(text);
    hn_sheet table;
    if (!separator || hn_sheet_read(arena, text, separator, &table, NULL) != HONE_OK ||
        table.rows.count == 0)
        return false;
    const hn_sheet_row *rows = table.rows.items;
    for (size_t key = 0; key < rows[table.rows.count - 1].count; key++) {
        size_t first = numbered_from(arena, &table, key);
        bool has_header = first < LAST_HEADER_ROW && first + 1 < table.rows.count;
        for (size_t i = 0; has_header && i < first; i++)
            has_header = !has_number(arena, rows[i], key);
        int name = has_header ? naming_column(arena, &table, first, key) : NO_COLUMN;
        if (name == NO_COLUMN)
            continue;
        int64_t number;
        for (size_t i = first; i < table.rows.count; i++)
            if (!hn_cell_integer(arena, hn_row_cell(rows[i], key), &number) ||
                !place(arena, number, hn_trimmed(arena, hn_row_cell(rows[i], (size_t)name)), out))
                return false;
        return settle_numbers(table.rows.count - first, out);
    }
    return false;
}

/* "7: hen", "7,hen" or "7 hen". Only the first line may lack its number, as a header. */
static bool read_numbered(hn_arena *arena, hn_strings lines, hn_strings *out)
{
    size_t found = 0;
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = bare(arena, lines.items[i]);
        size_t digits = strspn(line, "0123456789"), gap = strspn(line + digits, " \t:,;.");
        int64_t number;
        if (gap && line[digits + gap] &&
            hn_cell_integer(arena, hn_format(arena, "%.*s", (int)digits, line), &number) &&
            place(arena, number, bare(arena, line + digits + gap), out))
            found++;
        else if (i > 0 && *line)
            return false;
    }
    return settle_numbers(found, out);
}

static hn_strings split_at_commas(hn_arena *arena, const char *line)
{
    hn_strings names = {0};
    while (*line) {
        size_t size = strcspn(line, ",");
        HN_PUSH(arena, names, bare(arena, hn_format(arena, "%.*s", (int)size, line)));
        line += size + (line[size] != 0);
    }
    return names;
}

static hn_strings read_lines(hn_arena *arena, const char *text)
{
    char first = text[strspn(text, " \t\r\n")];
    bool is_printed = first == '{' || (first == '[' && strchr(text, '\''));
    hn_strings lines = hn_class_lines_of(arena, text, !is_printed), names = {0};
    if (!is_printed && read_table(arena, text, &names))
        return names;
    names = (hn_strings){0};
    if (lines.count == 1)
        lines = split_at_commas(arena, lines.items[0]);
    if (read_numbered(arena, lines, &names))
        return names;
    names = (hn_strings){0};
    for (size_t i = 0; i < lines.count; i++) {
        const char *name = is_printed ? bare(arena, lines.items[i]) : lines.items[i];
        if (*name)
            HN_PUSH(arena, names, name);
    }
    return names;
}

hone_status hn_class_names_read(hn_arena *arena, const char *path, hn_strings *out, hone_error *err)
{
    const hn_mapping *file;
    HN_TRY(hn_file_map(arena, path, &file, err));
    const char *text;
    if (hn_data_text(arena, file->bytes, &text, err) != HONE_OK)
        return hn_fail(err, HONE_ERROR_DATA, "cannot take class names from '%s': %s", path,
                       hn_message(err));
    hn_json_values values;
    *out = (hn_strings){0};
    if (hn_json_parse(arena, text, 0, &values, NULL) != HONE_OK || values.count != 1)
        *out = read_lines(arena, text);
    else if (!read_json(arena, values.items[0].json, out))
        out->count = 0;
    if (out->count)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_DATA,
                   "'%s' holds no class names; give one on each line, a JSON list, or a JSON "
                   "object from numbers to names",
                   path);
}
