/* CSV and its relatives, as rows of text. */
#ifndef HN_DATA_FORMATS_TABLE_H
#define HN_DATA_FORMATS_TABLE_H

#include "os/path.h"

typedef struct hn_sheet_row {
    size_t line;  /* where it begins, from 1 */
    size_t count; /* of cells; at least 1 */
    const char
        *cells; /* one after another, each terminated, so a table is no larger than its text */
} hn_sheet_row;

typedef struct hn_sheet {
    HN_VEC(hn_sheet_row) rows; /* without those that have only separators */
    /* The last of the comments before them, without its '#'. NULL if there are none. */
    const char *comment;
    size_t empty_line; /* the last with only separators that stands between rows, or 0 */
    char separator;
    bool is_list; /* of JSON records, so that `line` counts those */
} hn_sheet;

/* A tab, ';', '|' or ',': what an opening "sep=" line says, or else the one that cuts the first
 * rows most evenly. 0 if they have one cell each. */
char hn_sheet_separator(const char *text);

/* Spaces around a cell are dropped, unless they are in its quotes. If the separator is a space, a
 * run of them counts as one. Messages do not name the file. */
hone_status hn_sheet_read(hn_arena *arena, const char *text, char separator, hn_sheet *out,
                          hone_error *err);

/* "# words" is one, and "#1" and "#N/A" are not. */
bool hn_is_comment(const char *line);

/* They point into the row. */
hn_strings hn_row_cells(hn_arena *arena, hn_sheet_row row);
const char *hn_row_cell(hn_sheet_row row, size_t column); /* "" beyond the last */

hn_sheet_row hn_row_of(hn_arena *arena, size_t line, hn_strings cells);

#endif
