/* Text for a terminal of 80 columns, from templates. Whatever is printed through here has its
 * control codes escaped, so a name from a model needs no care. Scratch memory comes from the text's
 * arena. */
#ifndef HN_VIEWS_LAYOUT_H
#define HN_VIEWS_LAYOUT_H

#include "os/path.h"
#include "views/template.h"

/* One line, however long. */
void hn_print_line(hn_text *out, const json_t *record, const char *format, ...) HN_PRINTF(3, 4);

/* The same after a gap. */
void hn_print_heading(hn_text *out, const json_t *record, const char *format, ...) HN_PRINTF(3, 4);

/* `lead`, then the words, wrapped so that they stay to the right of it. */
void hn_print_wrapped(hn_text *out, const char *lead, const json_t *record, const char *format, ...)
    HN_PRINTF(4, 5);

/* "Label:      words", with the words of successive fields aligned. */
void hn_print_field(hn_text *out, const char *label, const json_t *record, const char *format, ...)
    HN_PRINTF(4, 5);

/* An empty line, unless nothing is printed yet or the last line is empty. */
void hn_print_gap(hn_text *out);

/* The string as a line shows it: escaped, and without spaces at its end. */
const char *hn_as_printed(const hn_text *out, const char *string);

/* The columns that the string takes once it is printed. */
size_t hn_shown_width(const hn_text *out, const char *string);

/* For a table without titles, start with `hn_table table = {.out = out, .columns = "lrr"}`. */
typedef struct hn_table {
    hn_text *out;
    const char *columns; /* for each, 'l' or 'r': the side that it is aligned on */
    hn_strings cells;
} hn_table;

/* The titles stand between bars. One that starts with '#' heads figures, aligned on the right. */
hn_table hn_table_new(hn_text *out, const char *titles);

/* The cells are as for hn_vshow_cells(). Those that are missing at the end are empty. */
void hn_table_row(hn_table *table, const json_t *record, const char *cells, ...) HN_PRINTF(3, 4);
void hn_table_cell(hn_table *table, const char *text);

/* Indented by two. A cell that would make the table too wide gets a line of its own. */
void hn_table_print(const hn_table *table);
void hn_table_print_apart(const hn_table *table); /* between gaps */

#endif
