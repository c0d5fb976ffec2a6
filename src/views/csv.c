#include "views/csv.h"

#include <math.h>

#include "base/number.h"
#include "views/layout.h"

static void begin_cell(hn_csv *csv)
{
    if (csv->in_row)
        hn_text_add(csv->out, ",");
    csv->in_row = true;
}

void hn_csv_text(hn_csv *csv, const char *text)
{
    begin_cell(csv);
    const char *shown = hn_as_printed(csv->out, text);
    char first = shown[strspn(shown, " ")];
    bool is_formula = first && strchr("=+-@", first);
    /* Spreadsheets in some locales split at semicolons. */
    const char *quote = is_formula || strpbrk(shown, "\",;") ? "\"" : "";
    hn_text_printf(csv->out, "%s%s", quote, is_formula ? "'" : "");
    for (const char *at = shown; *at; at++) {
        hn_text_append(csv->out, at, 1);
        if (*at == '"')
            hn_text_append(csv->out, at, 1);
    }
    hn_text_add(csv->out, quote);
}

void hn_csv_number(hn_csv *csv, double number)
{
    begin_cell(csv);
    if (!isfinite(number))
        return;
    if (number == trunc(number) && fabs(number) < 1e15)
        hn_text_printf(csv->out, "%lld", (long long)number);
    else
        hn_real_print(csv->out, (float)fmax(fmin(number, 1e38), -1e38), true);
}

void hn_csv_digits(hn_csv *csv, const char *number)
{
    begin_cell(csv);
    hn_text_add(csv->out, number);
}

void hn_csv_end_row(hn_csv *csv)
{
    hn_text_add(csv->out, "\r\n");
    csv->in_row = false;
}

const char *hn_column_title(const hn_text *out, const char *column)
{
    const char *sign = strchr(column, '='), *dot = strrchr(column, '.');
    if (sign)
        return hn_format(out->arena, "%.*s", (int)(sign - column), column);
    return dot ? dot + 1 : column;
}

const json_t *hn_column_value(const json_t *record, const char *column)
{
    const char *sign = strchr(column, '=');
    return hn_find(record, sign ? sign + 1 : column);
}

void hn_csv_columns(hn_csv *csv, const json_t *record, const char *const *columns)
{
    for (; *columns; columns++) {
        const json_t *value = hn_column_value(record, *columns);
        if (!record)
            hn_csv_text(csv, hn_column_title(csv->out, *columns));
        else if (json_is_number(value))
            hn_csv_number(csv, json_number_value(value));
        else if (json_is_boolean(value))
            hn_csv_text(csv, json_is_true(value) ? "true" : "false");
        else
            hn_csv_text(csv, hn_show_plain(csv->out, value));
    }
}
