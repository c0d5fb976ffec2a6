/* Text for a terminal of 80 columns. Whatever is printed through here has its control codes
 * escaped, so a name from a model needs no care. Scratch memory comes from the text's arena. */
#ifndef HN_VIEWS_LAYOUT_H
#define HN_VIEWS_LAYOUT_H

#include "os/path.h"

/* One line, however long. */
void hn_print_line(hn_text *out, const char *format, ...) HN_PRINTF(2, 3);

/* `lead`, then the words, wrapped so that they stay to the right of it. */
void hn_print_wrapped(hn_text *out, const char *lead, const char *format, ...) HN_PRINTF(3, 4);

/* "Label:      words", with the words of successive fields aligned. */
void hn_print_field(hn_text *out, const char *label, const char *format, ...) HN_PRINTF(3, 4);

/* The columns that the string takes once it is printed. */
size_t hn_shown_width(const hn_text *out, const char *string);

/* An empty line, unless nothing is printed yet or the last line is empty. */
void hn_print_gap(hn_text *out);

/* Start with `hn_table table = {.out = out, .columns = "lrr"}`. */
typedef struct hn_table {
    hn_text *out;
    const char *columns; /* for each, 'l' or 'r': the side that it is aligned on */
    hn_strings cells;
} hn_table;

/* One string for each column. They are copied. */
#define HN_ROW(table, ...) hn_table_add((table), (const char *const[]){__VA_ARGS__})
void hn_table_add(hn_table *table, const char *const *cells);

/* Indented by two. A cell that would make the table too wide gets a line of its own. */
void hn_table_print(const hn_table *table);

/* Figures as people read them. NaN is "-". */
const char *hn_show_count(const hn_text *out, int64_t count);                /* "22,713,216" */
const char *hn_show_plural(const hn_text *out, int64_t n, const char *noun); /* "2 nodes" */
const char *hn_show_model(const char *path);                       /* "in memory" if it is empty */
const char *hn_show_bytes(const hn_text *out, int64_t bytes);      /* "90.4 MB" */
const char *hn_show_milliseconds(const hn_text *out, double time); /* "1.25 ms", "31 us" */
const char *hn_show_rounded(const hn_text *out, double value);     /* three digits */
const char *hn_show_cosine(const hn_text *out, double cosine);     /* never rounded up */

#endif
