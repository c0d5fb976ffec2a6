/* A sheet is a table of text cells, from CSV or from JSON's records. Samples, labels and class
 * names are all read from sheets. */
#ifndef HN_DATA_FORMATS_SHEET_H
#define HN_DATA_FORMATS_SHEET_H

#include "os/path.h"

typedef struct hn_sheet_row {
    size_t line;  /* where it begins, from 1 */
    size_t count; /* of cells; at least 1 */
    /* One after another, each terminated, so that a sheet is no larger than its text. */
    const char *cells;
} hn_sheet_row;

typedef struct hn_sheet {
    hn_strings titles;         /* none until a header is found */
    HN_VEC(hn_sheet_row) rows; /* without those that have only separators */
    size_t width;              /* set by hn_sheet_measure() */
    const char *comment;       /* the last above the rows, without its '#'; or NULL */
    size_t empty_line;         /* the last with only separators that stands between rows, or 0 */
    char separator;
    bool is_list; /* of JSON records, so that `line` counts those */
} hn_sheet;

typedef struct hn_sheet_column {
    const char *title; /* NULL if the file has no header */
    hn_strings cells;
} hn_sheet_column;

typedef HN_VEC(hn_sheet_column) hn_sheet_columns;

/* A tab, ';', '|' or ',': what an opening "sep=" line says, or else the one that cuts the first
 * rows most evenly. 0 if they have one cell each. */
char hn_sheet_separator(const char *text);

/* Spaces around a cell are dropped, unless they are in its quotes. If the separator is a space, a
 * run of them counts as one. */
hone_status hn_sheet_read(hn_arena *arena, const char *text, char separator, hn_sheet *out,
                          hone_error *err);

/* Sets the width, and refuses a row that has more cells. With `is_full`, also one with fewer. */
hone_status hn_sheet_measure(hn_sheet *sheet, bool is_full, hone_error *err);

hn_sheet_column hn_sheet_column_at(hn_arena *arena, const hn_sheet *sheet, size_t column);

/* The sheet has at least one. */
static inline hn_sheet_row hn_last_row(const hn_sheet *sheet)
{
    return sheet->rows.items[sheet->rows.count - 1];
}

/* They point into the row. */
hn_strings hn_row_cells(hn_arena *arena, hn_sheet_row row);
const char *hn_row_cell(hn_sheet_row row, size_t column); /* "" beyond the last */

size_t hn_row_width(hn_sheet_row row); /* without empty cells at its end */

hn_sheet_row hn_row_of(hn_arena *arena, size_t line, hn_strings cells);

#endif
