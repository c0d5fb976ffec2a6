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
    hn_text line = {.arena = csv->out->arena};
    hn_print_line(&line, "%s", text);
    const char *shown = hn_text_string(&line);
    char first = shown[strspn(shown, " ")];
    bool is_formula = first && strchr("=+-@", first);
    /* Spreadsheets in some locales split at semicolons. */
    const char *quote = is_formula || strpbrk(shown, "\",;") ? "\"" : "";
    hn_text_printf(csv->out, "%s%s", quote, is_formula ? "'" : "");
    for (const char *at = shown; *at && *at != '\n'; at++) {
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
