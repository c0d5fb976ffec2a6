/* HTML from templates, in which any name stays text. */
#ifndef HN_VIEWS_HTML_H
#define HN_VIEWS_HTML_H

#include "views/layout.h"

/* One element that holds text. `tag` may go on with attributes, as in "p class=note". */
void hn_html_text(hn_text *out, const char *tag, const json_t *record, const char *format, ...)
    HN_PRINTF(4, 5);

/* A term and its description, for a <dl>. */
void hn_html_fact(hn_text *out, const char *label, const json_t *record, const char *format, ...)
    HN_PRINTF(4, 5);

/* Titles and cells are as for a table of text, but are written at once. Rows and cells end where
 * the next begins. `class_name` may be NULL. */
hn_table hn_html_table(hn_text *out, const char *titles);
void hn_html_row(const hn_table *table, const char *class_name, const json_t *record,
                 const char *cells, ...) HN_PRINTF(4, 5);
void hn_html_value(hn_text *out, double value, const char *shown); /* one more cell, for a chart */
void hn_html_table_end(hn_text *out);

#endif
