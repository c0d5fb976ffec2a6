#include "data/class_names.h"

#include "data/formats/cell.h"
#include "data/formats/json_text.h"
#include "data/formats/sheet_header.h"
#include "format/text_file.h"
#include "os/file.h"

enum { MOST_CLASSES = 10000000 };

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
    while (size > 0 && strchr(" \t,]}", text[size - 1]))
        size--;
    bool quoted = size >= 2 && text[0] == '\'' && text[size - 1] == '\'';
    return hn_string_from(arena,
                          (hn_bytes){(const uint8_t *)text + quoted, size - (quoted ? 2 : 0)});
}

/* Whether the numbers are dense enough to be those of classes. They may be counted from 1. */
static bool settle_numbers(size_t found, hn_strings *names)
{
    if (names->count && !names->items[0]) {
        names->items++;
        names->capacity = --names->count;
    }
    return found > 1 && names->count <= 2 * found;
}

static bool is_all_numbers(hn_arena *arena, hn_strings cells)
{
    int64_t number;
    for (size_t i = 0; i < cells.count; i++)
        if (!hn_cell_integer(arena, cells.items[i], &number))
            return false;
    return true;
}

/* A table that numbers its classes. The names have a title that says so, or are the first column of
 * words. */
static bool read_table(hn_arena *arena, const char *text, hn_strings *out)
{
    static const char *const titles[] = {"display_name", "class_name", "label_name", "name",
                                         "label",        "class",      "category",   NULL};
    hn_sheet sheet;
    if (hn_sheet_read(arena, text, hn_sheet_separator(text), &sheet, NULL) != HONE_OK ||
        hn_sheet_take_header(arena, &sheet, NULL, NULL) != HONE_OK || sheet.rows.count == 0 ||
        hn_sheet_measure(&sheet, true, NULL) != HONE_OK)
        return false;
    hn_strings numbers = {0}, names = {0};
    for (size_t i = hn_last_row(&sheet).count; i-- > 0;) {
        hn_strings cells = hn_sheet_column_at(arena, &sheet, i).cells;
        bool is_numbers = is_all_numbers(arena, cells);
        *(is_numbers ? &numbers : &names) = cells;
        if (is_numbers && i < sheet.titles.count)
            sheet.titles.items[i] = "";
    }
    int titled = hn_find_title(sheet.titles, titles);
    if (titled >= 0)
        names = hn_sheet_column_at(arena, &sheet, (size_t)titled).cells;
    int64_t number;
    for (size_t i = 0; i < numbers.count; i++)
        if (!names.count || !hn_cell_integer(arena, numbers.items[i], &number) ||
            !place(arena, number, hn_trimmed(arena, names.items[i]), out))
            return false;
    return settle_numbers(numbers.count, out);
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

/* Without the quotes around it. A line that is no valid cell stays as it is, since a
 * class may be called ". */
static const char *unquoted(hn_arena *arena, const char *line)
{
    hn_arena *scratch = hn_arena_new();
    hn_sheet sheet;
    bool is_cell = hn_sheet_read(scratch, line, '\0', &sheet, NULL) == HONE_OK && sheet.rows.count;
    line = is_cell ? hn_strdup(arena, sheet.rows.items[0].cells) : line;
    hn_arena_free(scratch);
    return line;
}

hn_strings hn_class_lines(hn_arena *arena, const char *text, bool signs)
{
    hn_strings classes = {0};
    for (bool is_first = true; *text;) {
        size_t size = strcspn(text, "\r\n");
        const char *line = hn_string_from(arena, (hn_bytes){(const uint8_t *)text, size});
        text += size + (text[size] != 0);
        bool is_sign = signs && size == 1 && strchr("#,;", *line);
        if (!is_sign &&
            (!line[strspn(line, " \t,;\"")] || *line == '#' || hn_starts_with(line, "sep=")))
            continue;
        line = hn_trimmed(arena, strchr(line, '"') ? unquoted(arena, line) : line);
        if (!is_first || hn_label_column((hn_strings){&line, 1, 1}) < 0)
            HN_PUSH(arena, classes, line);
        is_first = false;
    }
    return classes;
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
    bool is_python = first == '{' || (first == '[' && strchr(text, '\''));
    hn_strings lines = hn_class_lines(arena, text, !is_python);
    hn_strings table = {0}, numbered = {0}, names = {0};
    if (!is_python && read_table(arena, text, &table))
        return table;
    if (lines.count == 1)
        lines = split_at_commas(arena, lines.items[0]);
    if (read_numbered(arena, lines, &numbered))
        return numbered;
    for (size_t i = 0; i < lines.count; i++) {
        const char *name = is_python ? bare(arena, lines.items[i]) : lines.items[i];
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
