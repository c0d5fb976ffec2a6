#include "views/layout.h"

#include "base/escape.h"
#include "base/unicode.h"

enum { LINE_WIDTH = 80, LABEL_WIDTH = 12, COLUMN_GAP = 2, NARROWEST_COLUMN = 16 };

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

const char *hn_as_printed(const hn_text *out, const char *string)
{
    const char *shown = hn_escaped(out->arena, string);
    size_t size = strlen(shown);
    while (size > 0 && shown[size - 1] == ' ')
        size--;
    return hn_string_from(out->arena, (hn_bytes){(const uint8_t *)shown, size});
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

void hn_print_line(hn_text *out, const json_t *record, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    hn_text_printf(out, "%s\n", hn_as_printed(out, hn_vshow(out, record, format, arguments)));
    va_end(arguments);
}

void hn_print_heading(hn_text *out, const json_t *record, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    hn_print_gap(out);
    hn_print_line(out, NULL, "%s", hn_vshow(out, record, format, arguments));
    va_end(arguments);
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

void hn_print_wrapped(hn_text *out, const char *lead, const json_t *record, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    wrap(out, lead, hn_vshow(out, record, format, arguments));
    va_end(arguments);
}

void hn_print_field(hn_text *out, const char *label, const json_t *record, const char *format, ...)
{
    const char *lead = hn_format(out->arena, "%-*s ", LABEL_WIDTH,
                                 *label ? hn_format(out->arena, "%s:", label) : "");
    va_list arguments;
    va_start(arguments, format);
    wrap(out, lead, hn_vshow(out, record, format, arguments));
    va_end(arguments);
}

void hn_print_gap(hn_text *out)
{
    if (out->size >= 2 && out->data[out->size - 2] != '\n')
        hn_text_add(out, "\n");
}

void hn_table_cell(hn_table *table, const char *text)
{
    HN_PUSH(table->out->arena, table->cells, hn_escaped(table->out->arena, text));
}

hn_table hn_table_new(hn_text *out, const char *titles)
{
    char *columns = HN_ARRAY(out->arena, char, strlen(titles) + 2);
    hn_table table = {.out = out, .columns = columns};
    do {
        *columns++ = *titles == '#' ? 'r' : 'l';
        titles += *titles == '#';
        size_t size = strcspn(titles, "|");
        hn_table_cell(&table, hn_format(out->arena, "%.*s", (int)size, titles));
        titles += size;
    } while (*titles++);
    return table;
}

void hn_table_row(hn_table *table, const json_t *record, const char *cells, ...)
{
    va_list arguments;
    va_start(arguments, cells);
    hn_strings filled = hn_vshow_cells(table->out, record, cells, arguments);
    va_end(arguments);
    for (size_t i = 0; table->columns[i]; i++)
        hn_table_cell(table, i < filled.count ? filled.items[i] : "");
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

void hn_table_print_apart(const hn_table *table)
{
    hn_print_gap(table->out);
    hn_table_print(table);
    hn_print_gap(table->out);
}
