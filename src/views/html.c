#include "views/html.h"

#include <math.h>

#include "base/number.h"

/* Safe between tags and in a quoted attribute. Control codes are shown as in the terminal. */
static const char *escaped(const hn_text *out, const char *text)
{
    hn_text line = {.arena = out->arena}, safe = {.arena = out->arena};
    hn_print_line(&line, "%s", text);
    for (const char *at = hn_text_string(&line); *at && *at != '\n'; at++) {
        if (strchr("&<>\"'", *at))
            hn_text_printf(&safe, "&#%d;", *at);
        else
            hn_text_append(&safe, at, 1);
    }
    return hn_text_string(&safe);
}

void hn_html_text(hn_text *out, const char *tag, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = hn_vformat(out->arena, format, arguments);
    va_end(arguments);
    hn_text_printf(out, "<%s>%s</%.*s>\n", tag, escaped(out, text), (int)strcspn(tag, " "), tag);
}

void hn_html_fact(hn_text *out, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = hn_vformat(out->arena, format, arguments);
    va_end(arguments);
    hn_html_text(out, "dt", "%s", label);
    hn_html_text(out, "dd", "%s", text);
}

void hn_html_table(hn_text *out, const char *titles)
{
    hn_text_add(out, "<div class=scroll><table><thead><tr>");
    while (*titles) {
        bool is_figure = *titles == '#';
        int length = (int)strcspn(titles += is_figure, "|");
        hn_text_printf(out, "<th%s>%.*s", is_figure ? " class=n" : "", length, titles);
        titles += length + (titles[length] == '|');
    }
    hn_text_add(out, "<tbody>");
}

void hn_html_row(hn_text *out, const char *class_name, const char *heading)
{
    hn_text_printf(out, "\n<tr%s%s><th scope=row>%s", class_name ? " class=" : "",
                   class_name ? class_name : "", escaped(out, heading));
}

void hn_html_cell(hn_text *out, const char *text)
{
    hn_text_printf(out, "<td>%s", escaped(out, text));
}

void hn_html_figure(hn_text *out, const char *shown)
{
    hn_text_printf(out, "<td class=n>%s", escaped(out, shown));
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
