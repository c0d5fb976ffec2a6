#include "views/html.h"

#include <math.h>

#include "base/number.h"

/* Safe between tags and in a quoted attribute. Control codes are shown as in the terminal. */
static const char *escaped(const hn_text *out, const char *text)
{
    hn_text safe = {.arena = out->arena};
    for (const char *at = hn_as_printed(out, text); *at; at++) {
        if (strchr("&<>\"'", *at))
            hn_text_printf(&safe, "&#%d;", *at);
        else
            hn_text_append(&safe, at, 1);
    }
    return hn_text_string(&safe);
}

void hn_html_text(hn_text *out, const char *tag, const json_t *record, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = hn_vshow(out, record, format, arguments);
    va_end(arguments);
    hn_text_printf(out, "<%s>%s</%.*s>\n", tag, escaped(out, text), (int)strcspn(tag, " "), tag);
}

void hn_html_fact(hn_text *out, const char *label, const json_t *record, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    hn_html_text(out, "dt", NULL, "%s", label);
    hn_html_text(out, "dd", NULL, "%s", hn_vshow(out, record, format, arguments));
    va_end(arguments);
}

static void add_cell(const hn_table *table, const char *tag, size_t column, const char *text)
{
    hn_text_printf(table->out, "<%s%s>%s", tag, table->columns[column] == 'r' ? " class=n" : "",
                   escaped(table->out, text));
}

hn_table hn_html_table(hn_text *out, const char *titles)
{
    hn_table table = hn_table_new(out, titles);
    hn_text_add(out, "<div class=scroll><table><thead><tr>");
    for (size_t i = 0; i < table.cells.count; i++)
        add_cell(&table, "th", i, table.cells.items[i]);
    hn_text_add(out, "<tbody>");
    return table;
}

void hn_html_row(const hn_table *table, const char *class_name, const json_t *record,
                 const char *cells, ...)
{
    va_list arguments;
    va_start(arguments, cells);
    hn_strings filled = hn_vshow_cells(table->out, record, cells, arguments);
    va_end(arguments);
    hn_text_printf(table->out, "\n<tr%s%s>", class_name ? " class=" : "",
                   class_name ? class_name : "");
    for (size_t i = 0; i < filled.count; i++)
        add_cell(table, i ? "td" : "th scope=row", i, filled.items[i]);
}

void hn_html_value(hn_text *out, double value, const char *shown)
{
    hn_text_add(out, "<td class=n data-value=\"");
    if (isfinite(value))
        hn_real_print(out, (float)fmax(fmin(value, 1e38), -1e38), true);
    hn_text_printf(out, "\">%s", escaped(out, shown));
}

void hn_html_table_end(hn_text *out)
{
    hn_text_add(out, "\n</table></div>\n");
}
