#include "data/formats/label_table.h"

#include "base/map.h"
#include "data/formats/cell.h"
#include "data/image/files.h"

bool hn_all_differ(hn_arena *arena, hn_strings cells)
{
    hn_map seen = {.arena = arena};
    for (size_t i = 0; i < cells.count; i++)
        *hn_map_slot(&seen, hn_bytes_of(cells.items[i])) = &seen;
    return seen.count == cells.count;
}

/* Each cell is a word or a whole number, and none comes twice. Under a title, a cell with a space
 * is a text, not an id. */
static bool looks_like_ids(hn_arena *arena, hn_sheet_column column)
{
    for (size_t i = 0; i < column.cells.count; i++) {
        const char *cell = column.cells.items[i];
        int64_t number;
        if (hn_cell_spelling(cell) == HN_WORDS ? column.title && strchr(cell, ' ')
                                               : !hn_cell_integer(arena, cell, &number))
            return false;
    }
    return column.cells.count > 1 && hn_all_differ(arena, column.cells);
}

/* Ids have a title that says so, name images, or stand before the label and never repeat. */
void hn_label_table_fill(hn_arena *arena, hn_sheet_columns columns, size_t label,
                         hn_label_table *out)
{
    out->labels = columns.items[label].cells;
    bool has_ids = false;
    for (size_t i = 0; i < columns.count && out->labels.count; i++) {
        hn_sheet_column column = columns.items[i];
        const char *title = column.title, *last = column.cells.items[column.cells.count - 1];
        hn_column_role role = title ? hn_title_role(title, true) : HN_NO_ROLE;
        if (i == label || role == HN_ROW_LABEL)
            continue;
        int64_t number;
        bool may_be_ids =
            (title && hn_title_role(title, false) == HN_ROW_ID) || (i < label && !has_ids);
        if (role || hn_is_image_name(last) || (!title && hn_cell_integer(arena, last, &number)) ||
            (may_be_ids && looks_like_ids(arena, column))) {
            HN_PUSH(arena, out->ids, column);
            has_ids |= role != HN_ROW_INDEX;
        } else if (title && hn_cell_spelling(last) <= HN_DIGITS) {
            HN_PUSH(arena, out->others, column);
        }
    }
}
