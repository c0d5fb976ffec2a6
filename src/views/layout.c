#include "views/layout.h"

#include <math.h>

#include "base/escape.h"
#include "base/unicode.h"

enum { LINE_WIDTH = 80, LABEL_WIDTH = 12, COLUMN_GAP = 2, NARROWEST_COLUMN = 16 };

/* Control codes, and the marks that reorder the text around them. */
/* Chinese, Japanese, Korean and emoji take two columns. */
static bool is_wide(uint32_t code)
{
    static const uint32_t ranges[][2] = {{0x1100, 0x115F},  {0x2E80, 0xA4CF}, {0xAC00, 0xD7A3},
                                         {0xF900, 0xFAFF},  {0xFF01, 0xFF60}, {0x1F300, 0x1FAFF},
                                         {0x20000, 0x3FFFD}};
    for (size_t i = 0; i < HN_COUNT(ranges) && code >= ranges[i][0]; i++) {
        if (code <= ranges[i][1])
            return true;
    }
    return false;
}

/* In columns, of text that has been escaped and so is whole UTF-8. */
static size_t width_of(const char *string, size_t size)
{
    size_t width = 0;
    for (size_t at = 0, step = 1; at < size && step; at += step) {
        uint32_t code = 0;
        step = hn_utf8_next((hn_bytes){(const uint8_t *)string + at, size - at}, &code);
        width += 1 + is_wide(code);
    }
    return width;
}

size_t hn_shown_width(const hn_text *out, const char *string)
{
    const char *shown = hn_escaped(out->arena, string);
    return width_of(shown, strlen(shown));
}

static void add_spaces(hn_text *out, size_t count)
{
    hn_text_printf(out, "%*s", (int)count, "");
}

static void end_line(hn_text *out)
{
    while (out->size > 0 && out->data[out->size - 1] == ' ')
        out->size--;
    hn_text_add(out, "\n");
}

void hn_print_line(hn_text *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    hn_text_add(out, hn_escaped(out->arena, hn_vformat(out->arena, format, arguments)));
    va_end(arguments);
    end_line(out);
}

static void wrap(hn_text *out, const char *lead, const char *words)
{
    lead = hn_escaped(out->arena, lead);
    hn_text_add(out, lead);
    size_t margin = width_of(lead, strlen(lead)), column = margin;
    for (const char *at = hn_escaped(out->arena, words); *at;) {
        size_t size = strcspn(at, " "), spaces = strspn(at + size, " ");
        size_t width = width_of(at, size);
        if (column > margin && column + width > LINE_WIDTH) {
            end_line(out);
            add_spaces(out, margin);
            column = margin;
        }
        hn_text_append(out, at, size + spaces);
        column += width + spaces;
        at += size + spaces;
    }
    end_line(out);
}

void hn_print_wrapped(hn_text *out, const char *lead, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    wrap(out, lead, hn_vformat(out->arena, format, arguments));
    va_end(arguments);
}

void hn_print_field(hn_text *out, const char *label, const char *format, ...)
{
    const char *lead = hn_format(out->arena, "%-*s ", LABEL_WIDTH,
                                 *label ? hn_format(out->arena, "%s:", label) : "");
    va_list arguments;
    va_start(arguments, format);
    wrap(out, lead, hn_vformat(out->arena, format, arguments));
    va_end(arguments);
}

void hn_print_gap(hn_text *out)
{
    if (out->size >= 2 && out->data[out->size - 2] != '\n')
        hn_text_add(out, "\n");
}

void hn_table_add(hn_table *table, const char *const *cells)
{
    for (size_t i = 0; table->columns[i]; i++)
        HN_PUSH(table->out->arena, table->cells, hn_escaped(table->out->arena, cells[i]));
}

static size_t cell_width(const hn_table *table, size_t index)
{
    return width_of(table->cells.items[index], strlen(table->cells.items[index]));
}

/* Each column is as wide as its cells, but the first gives way to the width of the line. */
static size_t *column_widths(const hn_table *table)
{
    size_t count = strlen(table->columns), others = COLUMN_GAP;
    size_t *widths = HN_ARRAY(table->out->arena, size_t, count);
    for (size_t column = count; column-- > 0;) {
        size_t room =
            others + NARROWEST_COLUMN < LINE_WIDTH ? LINE_WIDTH - others : NARROWEST_COLUMN;
        for (size_t i = column; i < table->cells.count; i += count) {
            size_t width = cell_width(table, i);
            if (width > widths[column] && (column > 0 || width <= room))
                widths[column] = width;
        }
        others += widths[column] + COLUMN_GAP;
    }
    return widths;
}

void hn_table_print(const hn_table *table)
{
    hn_text *out = table->out;
    size_t count = strlen(table->columns);
    const size_t *widths = column_widths(table);
    for (size_t row = 0; row < table->cells.count; row += count) {
        for (size_t column = 0; column < count; column++) {
            size_t width = cell_width(table, row + column);
            size_t slack = width < widths[column] ? widths[column] - width : 0;
            bool on_right = table->columns[column] == 'r';
            add_spaces(out, COLUMN_GAP + (on_right ? slack : 0));
            hn_text_add(out, table->cells.items[row + column]);
            add_spaces(out, on_right ? 0 : slack);
            if (width > widths[column] && column + 1 < count) {
                end_line(out);
                add_spaces(out, COLUMN_GAP + widths[column]);
            }
        }
        end_line(out);
    }
}

const char *hn_show_count(const hn_text *out, int64_t count)
{
    if (count < 1000)
        return hn_format(out->arena, "%lld", (long long)count);
    return hn_format(out->arena, "%s,%03d", hn_show_count(out, count / 1000), (int)(count % 1000));
}

const char *hn_show_plural(const hn_text *out, int64_t n, const char *noun)
{
    return hn_format(out->arena, "%s %s%s", hn_show_count(out, n), noun, n == 1 ? "" : "s");
}

const char *hn_show_model(const char *path)
{
    return *path ? path : "in memory";
}

const char *hn_show_bytes(const hn_text *out, int64_t bytes)
{
    return hn_format_bytes(out->arena, bytes > 0 ? (uint64_t)bytes : 0);
}

const char *hn_show_milliseconds(const hn_text *out, double time)
{
    if (isnan(time))
        return "-";
    if (time >= 999.5)
        return hn_format(out->arena, "%.2f s", time / 1000);
    if (time < 0.9995)
        return hn_format(out->arena, "%.*f us", time < 0.09995 ? 1 : 0, time * 1000);
    return hn_format(out->arena, "%.*f ms", time < 9.995 ? 2 : time < 99.95 ? 1 : 0, time);
}

const char *hn_show_rounded(const hn_text *out, double value)
{
    return isnan(value) ? "-" : hn_format(out->arena, "%.3g", value);
}

const char *hn_show_cosine(const hn_text *out, double cosine)
{
    /* The allowance keeps the last bits of a sum from showing equal outputs as 0.99999. */
    return isnan(cosine) ? "-" : hn_format(out->arena, "%.5f", floor(cosine * 1e5 + 1e-6) / 1e5);
}
