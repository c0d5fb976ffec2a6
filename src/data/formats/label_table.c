#include "data/formats/label_table.h"

#include "base/map.h"
#include "data/formats/cell.h"
#include "data/formats/json_text.h"
#include "data/image/files.h"

enum { NO_COLUMN = -1, LAST_HEADER_ROW = 8 };

typedef struct {
    size_t line;
    hn_strings cells;
} row;

typedef HN_VEC(row) rows;

static bool is_number(hn_arena *scratch, const char *text)
{
    int64_t number;
    return hn_cell_integer(scratch, text, &number);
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

const char *hn_trimmed(hn_arena *arena, const char *text)
{
    return trimmed(arena, text, strlen(text));
}

/* Without empty cells at the end. */
static hn_strings cells_of(hn_arena *arena, hn_sheet_row source)
{
    hn_strings cells = hn_row_cells(arena, source);
    for (size_t i = 0; i < cells.count; i++)
        cells.items[i] = hn_trimmed(arena, cells.items[i]);
    while (cells.count > 1 && !*cells.items[cells.count - 1])
        cells.count--;
    return cells;
}

/* "my cat.jpg 3" has two cells, whatever the spaces in the name. */
static bool has_image_before_label(hn_arena *arena, const char *line)
{
    const char *space = strrchr(line, ' ');
    return space && hn_is_image_name(trimmed(arena, line, (size_t)(space - line)));
}

/* Spaces separate only after a file's name or an id, since a class's name may have some. */
static hone_status split_at_spaces(hn_arena *arena, const char *text, rows *all, hone_error *err)
{
    const char *middle = all->items[all->count / 2].cells.items[0];
    if (all->count > 1 && hn_label_column(all->items[0].cells) != NO_COLUMN &&
        !has_image_before_label(arena, middle))
        return HONE_OK; /* the header says that there is one column */
    if (has_image_before_label(arena, middle)) {
        for (row *r = all->items; r < all->items + all->count; r++) {
            const char *line = r->cells.items[0], *space = strrchr(line, ' ');
            if (!space)
                continue;
            r->cells.items[0] = trimmed(arena, line, (size_t)(space - line));
            HN_PUSH(arena, r->cells, space + 1);
        }
        return HONE_OK;
    }
    const char *space = strchr(middle, ' ');
    hn_sheet table;
    if (!space || (!is_number(arena, trimmed(arena, middle, (size_t)(space - middle))) &&
                   !is_number(arena, strrchr(middle, ' ') + 1)))
        return HONE_OK;
    HN_TRY(hn_sheet_read(arena, text, ' ', &table, err));
    rows split = {0};
    hn_map firsts = {.arena = arena};
    for (size_t i = 0; i < table.rows.count; i++) {
        hn_sheet_row source = table.rows.items[i];
        *hn_map_slot(&firsts, hn_bytes_of(source.cells)) = all;
        if (*source.cells != '#')
            HN_PUSH(arena, split, (row){source.line, cells_of(arena, source)});
    }
    /* The lines "img_7 3" begin each with its own word, and the names "type 3" do not. */
    if (split.count && (is_number(arena, split.items[split.count / 2].cells.items[0]) ||
                        firsts.count >= split.count))
        *all = split;
    return HONE_OK;
}

static hone_status read_rows(hn_arena *arena, const char *text, rows *out, hone_error *err)
{
    hn_sheet table;
    HN_TRY(hn_sheet_read(arena, text, hn_sheet_separator(text), &table, err));
    for (size_t i = 0; i < table.rows.count; i++) {
        hn_sheet_row source = table.rows.items[i];
        bool is_filler = !source.cells[strspn(source.cells, ",;")] && source.count == 1;
        bool is_comment = *source.cells == '#' && (source.count == 1 || source.cells[1] == ' ');
        if (!is_comment && !is_filler)
            HN_PUSH(arena, *out, (row){source.line, cells_of(arena, source)});
    }
    if (!table.separator && out->count)
        return split_at_spaces(arena, text, out, err);
    /* numpy.savetxt writes its header as a comment. */
    hn_sheet comment;
    if (out->count == 0 || !table.comment ||
        hn_sheet_read(arena, table.comment, table.separator, &comment, NULL) != HONE_OK ||
        comment.rows.count == 0)
        return HONE_OK;
    row first = {0, cells_of(arena, comment.rows.items[0])};
    if (first.cells.count > 1 && hn_label_column(first.cells) != NO_COLUMN &&
        hn_label_column(out->items[0].cells) == NO_COLUMN) {
        HN_PUSH(arena, *out, first);
        memmove(out->items + 1, out->items, (out->count - 1) * sizeof first);
        out->items[0] = first;
    }
    return HONE_OK;
}

static int naming_an_image(hn_strings cells)
{
    for (size_t i = 0; i < cells.count; i++)
        if (hn_is_image_name(cells.items[i]))
            return (int)i;
    return NO_COLUMN;
}

typedef struct {
    hn_strings titles; /* none if there is no header */
    size_t first_row, label;
} header;

/* A header may have a title above it. "y" also means yes, so a title is not among the labels. */
static bool find_header(const rows *all, header *out)
{
    bool found = false;
    for (size_t i = 0; i + 1 < all->count && i < LAST_HEADER_ROW; i++) {
        hn_strings cells = all->items[i].cells;
        int label = hn_label_column(cells);
        if (label == NO_COLUMN || naming_an_image(cells) != NO_COLUMN ||
            cells.count <= out->titles.count ||
            (i > 0 && strlen(cells.items[label]) == 1 && cells.count == all->items[0].cells.count))
            continue;
        *out = (header){cells, i + 1, (size_t)label};
        found = true;
        if (cells.count > 1) /* a lone "Labels" may be the title above one */
            break;
    }
    return found;
}

static hone_status guess_header(hn_arena *arena, const rows *all, header *out, hone_error *err)
{
    hn_strings first = all->items[0].cells, last = all->items[all->count - 1].cells;
    if (last.count > 2)
        return hn_fail(err, HONE_ERROR_DATA,
                       "it has %zu columns; add a header that calls one of them 'label'",
                       last.count);
    bool key_is_second = naming_an_image(last) == 1 ||
                         (first.count == 2 && hn_title_role(first.items[1], true) == HN_ROW_ID);
    out->label = last.count == 2 && !key_is_second;
    /* A first row that is unlike the others is a header of the user's own words. */
    out->first_row =
        first.count != last.count || !*first.items[0] ||
        (naming_an_image(first) == NO_COLUMN && naming_an_image(last) != NO_COLUMN) ||
        (last.count == 2 && hn_title_role(first.items[!out->label], true) == HN_ROW_ID);
    for (size_t i = 0; !out->first_row && i < last.count; i++)
        out->first_row =
            hn_cell_spelling(first.items[i]) == HN_WORDS && is_number(arena, last.items[i]);
    if (out->first_row && first.count == last.count)
        out->titles = first;
    return HONE_OK;
}

/* Each cell is a word or a whole number, and none comes twice. Under a title, one with a space is a
 * text. */
static bool looks_like_ids(hn_arena *arena, hn_strings cells, bool is_titled)
{
    hn_map seen = {.arena = arena};
    for (size_t i = 0; i < cells.count; i++) {
        const char *cell = cells.items[i];
        if (hn_cell_spelling(cell) == HN_WORDS ? is_titled && strchr(cell, ' ') != NULL
                                               : !is_number(arena, cell))
            return false;
        *hn_map_slot(&seen, hn_bytes_of(cell)) = &seen;
    }
    return seen.count == cells.count && cells.count > 1;
}

static hn_strings column_of(hn_arena *arena, const rows *all, size_t first, size_t column)
{
    hn_strings cells = {0};
    for (const row *r = all->items + first; r < all->items + all->count; r++)
        HN_PUSH(arena, cells, column < r->cells.count ? r->cells.items[column] : "");
    return cells;
}

/* Ids are titled so, name images, or stand before the label and never repeat. */
static void take_keys(hn_arena *arena, const rows *all, header h, hn_label_table *out)
{
    hn_strings sample = all->items[all->count - 1].cells;
    size_t width = h.titles.count ? h.titles.count : sample.count;
    bool has_id = false;
    for (size_t i = 0; i < width; i++) {
        const char *title = h.titles.count ? h.titles.items[i] : NULL;
        const char *cell = i < sample.count ? sample.items[i] : "";
        hn_column_role role = title ? hn_title_role(title, true) : HN_NO_ROLE;
        if (i == h.label || role == HN_ROW_LABEL)
            continue;
        hn_key_column column = {title, column_of(arena, all, h.first_row, i)};
        bool may_be_id =
            (title && hn_title_role(title, false) == HN_ROW_ID) || (i < h.label && !has_id);
        if (role || hn_is_image_name(cell) || (!title && is_number(arena, cell)) ||
            (may_be_id && looks_like_ids(arena, column.cells, title != NULL))) {
            HN_PUSH(arena, out->keys, column);
            has_id |= role != HN_ROW_INDEX;
        } else if (title && hn_cell_spelling(cell) <= HN_DIGITS) {
            HN_PUSH(arena, out->others, column);
        }
    }
}

static hone_status take_columns(hn_arena *arena, const rows *all, header h, hn_label_table *out,
                                hone_error *err)
{
    for (size_t i = h.first_row; i < all->count; i++) {
        row r = all->items[i];
        if (h.label >= r.cells.count || !*r.cells.items[h.label])
            return hn_fail(err, HONE_ERROR_DATA,
                           "line %zu, which begins '%.40s', has no label; write -100 for an "
                           "example that has none",
                           r.line, r.cells.items[0]);
        size_t width = h.titles.count ? h.titles.count : all->items[all->count - 1].cells.count;
        /* A separator in an earlier cell has moved the label, or may have. */
        if (r.cells.count > width && width > 1)
            return hn_fail(err, HONE_ERROR_DATA,
                           "line %zu, which begins '%.40s', has %zu cells for %zu columns; put "
                           "quotes around a cell that holds the separator",
                           r.line, r.cells.items[0], r.cells.count, width);
    }
    out->labels = column_of(arena, all, h.first_row, h.label);
    take_keys(arena, all, h, out);
    return HONE_OK;
}

static hone_status read_table(hn_arena *arena, const char *text, hn_label_table *out,
                              hone_error *err)
{
    rows all = {0};
    HN_TRY(read_rows(arena, text, &all, err));
    if (all.count == 0)
        return HONE_OK;
    if (all.count == 1 && naming_an_image(all.items[0].cells) == NO_COLUMN) {
        out->labels = all.items[0].cells;
        return HONE_OK;
    }
    header h = {0};
    if (!find_header(&all, &h))
        HN_TRY(guess_header(arena, &all, &h, err));
    return take_columns(arena, &all, h, out, err);
}

static hn_strings keys_of(hn_arena *arena, json_t *object)
{
    hn_strings keys = {0};
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value)
        HN_PUSH(arena, keys, key);
    return keys;
}

/* The member that holds the label or labels, or NULL. */
static const char *label_key(hn_strings keys)
{
    int label = hn_label_column(keys);
    return keys.count && label != NO_COLUMN ? keys.items[label] : NULL;
}

/* Each entry is a label, or a record that has one. `names` are the entries' own, if they have any.
 */
static hone_status take_entries(hn_arena *arena, hn_json_values entries, hn_strings names,
                                hn_label_table *out, hone_error *err)
{
    if (entries.count == 0)
        return HONE_OK;
    header h = {.titles = keys_of(arena, entries.items[0].json)};
    const char *label = label_key(h.titles);
    rows all = {0};
    for (size_t i = 0; i < entries.count; i++) {
        json_t *json = entries.items[i].json;
        const char *text = hn_json_cell(arena, label ? json_object_get(json, label) : json);
        if (!text || !*text)
            return hn_fail(err, HONE_ERROR_DATA,
                           "entry %zu is not a number, a string, or an object with a 'label'",
                           i + 1);
        HN_PUSH(arena, out->labels, text);
        row r = {0};
        for (size_t k = 0; k < h.titles.count; k++) {
            const char *cell = hn_json_cell(arena, json_object_get(json, h.titles.items[k]));
            HN_PUSH(arena, r.cells, cell ? cell : "");
        }
        HN_PUSH(arena, all, r);
    }
    h.label = (size_t)hn_label_column(h.titles);
    take_keys(arena, &all, h, out);
    if (names.count)
        HN_PUSH(arena, out->keys, (hn_key_column){out->keys.count ? "" : NULL, names});
    return HONE_OK;
}

/* The items of a list, or the members of an object that have those names. */
static hn_json_values entries_of(hn_arena *arena, const json_t *json, hn_strings names)
{
    hn_json_values entries = {0};
    for (size_t i = 0; i < (json_is_array(json) ? json_array_size(json) : names.count); i++) {
        json_t *entry =
            json_is_array(json) ? json_array_get(json, i) : json_object_get(json, names.items[i]);
        HN_PUSH(arena, entries, (hn_json_value){entry, 0});
    }
    return entries;
}

/* {"id": [7, 3], "label": [0, 1]}, where pandas writes an object in place of each list. */
static hone_status take_json_columns(hn_arena *arena, json_t *json, hn_strings titles,
                                     json_t *labels, hn_label_table *out, hone_error *err)
{
    hn_strings names = keys_of(arena, labels);
    HN_TRY(take_entries(arena, entries_of(arena, labels, names), (hn_strings){0}, out, err));
    for (size_t i = 0; i < titles.count; i++) {
        json_t *member = json_object_get(json, titles.items[i]);
        if (hn_title_role(titles.items[i], false) != HN_ROW_ID ||
            json_typeof(member) != json_typeof(labels))
            continue;
        hn_json_values ids = entries_of(arena, member, names);
        hn_key_column column = {titles.items[i], {0}};
        for (size_t k = 0; ids.count == out->labels.count && k < ids.count; k++) {
            const char *cell = hn_json_cell(arena, ids.items[k].json);
            HN_PUSH(arena, column.cells, cell ? cell : "");
        }
        if (column.cells.count)
            HN_PUSH(arena, out->keys, column);
        else if (hn_title_role(titles.items[i], true) == HN_ROW_ID)
            return hn_fail(err, HONE_ERROR_DATA, "'%s' has %zu entries for %zu labels",
                           titles.items[i], ids.count, out->labels.count);
    }
    if (names.count)
        HN_PUSH(arena, out->keys, (hn_key_column){out->keys.count ? "" : NULL, names});
    return HONE_OK;
}

static hone_status read_json(hn_arena *arena, const char *text, hn_label_table *out,
                             hone_error *err)
{
    hn_json_values values;
    HN_TRY(hn_json_parse(arena, text, JSON_REJECT_DUPLICATES, &values, err));
    json_t *json = values.items[0].json;
    hn_strings names = keys_of(arena, json);
    json_t *labels = json_object_get(json, label_key(names));
    if (values.count > 1 || hn_json_cell(arena, labels))
        return take_entries(arena, values, (hn_strings){0}, out, err);
    if (labels)
        return take_json_columns(arena, json, names, labels, out, err);
    return take_entries(arena, entries_of(arena, json, names), names, out, err);
}

hone_status hn_label_table_read(hn_arena *arena, const char *text, hn_label_table *out,
                                hone_error *err)
{
    *out = (hn_label_table){0};
    return hn_is_json(text) ? read_json(arena, text, out, err) : read_table(arena, text, out, err);
}

/* A line that is not one quoted cell stays as it is, since a class may be called " or 5" nail. */
static const char *unquoted(hn_arena *arena, const char *line)
{
    hn_sheet table;
    if (strchr(line, '"') && hn_sheet_read(arena, line, '\0', &table, NULL) == HONE_OK &&
        table.rows.count)
        line = table.rows.items[0].cells;
    return hn_trimmed(arena, line);
}

hn_strings hn_class_lines_of(hn_arena *arena, const char *text, bool signs)
{
    hn_strings classes = {0};
    for (bool is_first = true; *text;) {
        size_t size = strcspn(text, "\r\n");
        const char *line = hn_string_from(arena, (hn_bytes){(const uint8_t *)text, size});
        text += size + (text[size] != 0);
        bool is_sign = signs && size == 1 && strchr("#,;", *line);
        if (!is_sign &&
            (!line[strspn(line, " \t,;\"\x1a")] || *line == '#' || hn_starts_with(line, "sep=")))
            continue;
        line = unquoted(arena, line);
        if (!is_first || hn_label_column((hn_strings){&line, 1, 1}) == NO_COLUMN)
            HN_PUSH(arena, classes, line);
        is_first = false;
    }
    return classes;
}

/* A header would put each class one line late. */
static bool has_header(hn_arena *arena, const char *text)
{
    rows all = {0};
    if (read_rows(arena, text, &all, NULL) != HONE_OK || all.count == 0)
        return false;
    header h = {0};
    hn_strings first = all.items[0].cells;
    bool has_role = false;
    for (size_t i = 0; first.count > 1 && i < first.count; i++)
        has_role |= hn_title_role(first.items[i], false) != HN_NO_ROLE;
    return has_role || (find_header(&all, &h) && h.titles.count > 1);
}

hn_strings hn_class_lines_read(hn_arena *arena, const char *text)
{
    hn_label_table list = {0};
    if (!hn_is_json(text))
        return has_header(arena, text) ? list.labels : hn_class_lines_of(arena, text, false);
    bool is_list = read_json(arena, text, &list, NULL) == HONE_OK && list.keys.count == 0;
    return is_list ? list.labels : (hn_strings){0};
}
