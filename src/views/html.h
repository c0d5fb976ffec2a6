/* HTML in which any name stays text. */
#ifndef HN_VIEWS_HTML_H
#define HN_VIEWS_HTML_H

#include "views/layout.h"

/* One element that holds text. `tag` may go on with attributes, as in "p class=note". */
void hn_html_text(hn_text *out, const char *tag, const char *format, ...) HN_PRINTF(3, 4);

/* A term and its description, for a <dl>. */
void hn_html_fact(hn_text *out, const char *label, const char *format, ...) HN_PRINTF(3, 4);

/* A table is begun with its titles, between bars; one that starts with '#' heads figures. Rows and
 * cells end where the next begins. */
void hn_html_table(hn_text *out, const char *titles);
void hn_html_row(hn_text *out, const char *class_name, const char *heading);
void hn_html_cell(hn_text *out, const char *text);
void hn_html_figure(hn_text *out, const char *shown);
void hn_html_value(hn_text *out, double value, const char *shown); /* a figure for a chart */
void hn_html_table_end(hn_text *out);

#endif
