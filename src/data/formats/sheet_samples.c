/* Samples in the rows of a table. */
#include <math.h>

#include "data/formats/cell.h"
#include "data/formats/sheet_layout.h"

typedef struct {
    size_t line, column;
    const char *text; /* NULL if there is no such cell */
} place;

static const char *describe(hn_arena *arena, const hn_sheet_layout *l, place at)
{
    const char *column = l->sheet.titles.count
                             ? hn_format(arena, "'%.40s'", l->sheet.titles.items[at.column])
                             : hn_format(arena, "%zu", at.column + 1);
    const char *value = *at.text ? hn_format(arena, "'%.40s'", at.text) : "nothing";
    return hn_format(arena, "%s %zu has %s in column %s", l->sheet.is_list ? "record" : "line",
                     at.line, value, column);
}

static hone_status unfit(hn_arena *arena, const hn_sheet_layout *l, const hn_sheet_input *in,
                         place at, hone_error *err)
{
    const char *fix = *at.text == '['                      ? "use JSON Lines for lists"
                      : hn_dtype_is_float(in->type->dtype) ? "write a plain number such as -1234.5"
                                                           : "write a whole number that fits it";
    return hn_fail(err, HONE_ERROR_DATA, "%s, and input '%s' takes %s; %s", describe(arena, l, at),
                   in->input->name, hn_dtype_name(in->type->dtype), fix);
}

/* `tensor` is of strings, or of a plain type. Floats may be rounded, and nothing else changed. */
static bool set_element(hn_arena *scratch, hn_tensor *tensor, size_t index, const char *cell)
{
    int64_t whole = hn_streq_nocase(cell, "true");
    if (tensor->dtype == HN_STRING) {
        hn_tensor_strings(tensor)[index] = hn_bytes_of(cell);
        return true;
    }
    if (hn_dtype_is_float(tensor->dtype)) {
        hn_tensor_set_double(tensor, index, hn_cell_real(scratch, cell));
        return isfinite(hn_tensor_double(tensor, index)) || hn_cell_spelling(cell) < HN_DIGITS;
    }
    if (!hn_cell_integer(scratch, cell, &whole) && hn_cell_spelling(cell) != HN_TRUTH)
        return false;
    hn_tensor_set_int(tensor, index, whole);
    return hn_tensor_int(tensor, index) == whole &&
           hn_tensor_double(tensor, index) == (double)whole;
}

static hone_status read_sample(void *source, size_t index, hn_arena *arena, hn_record *out,
                               hone_error *err)
{
    const hn_sheet_layout *l = source;
    const hn_sheet_row *rows = l->sheet.rows.items + index * l->rows_per_sample;
    hn_strings *cells = HN_ARRAY(arena, hn_strings, l->rows_per_sample);
    for (size_t row = 0; row < l->rows_per_sample; row++)
        cells[row] = hn_row_cells(arena, rows[row]);
    for (size_t i = 0; i < l->inputs.count; i++) {
        const hn_sheet_input *in = &l->inputs.items[i];
        hn_tensor *tensor = hn_tensor_new(arena, in->type->dtype, in->rank, in->dims);
        for (size_t k = 0; k < tensor->count; k++) {
            size_t row = k / in->columns.count, column = in->columns.items[k % in->columns.count];
            place at = {rows[row].line, column, cells[row].items[column]};
            if (!set_element(arena, tensor, k, at.text))
                return unfit(arena, l, in, at, err);
        }
        HN_PUSH(arena, *out, (hn_entry){in->input->name, hn_datum_of(tensor)});
    }
    return HONE_OK;
}

static hone_status read_field(void *source, size_t field, hn_arena *arena, hn_strings *out,
                              hone_error *err)
{
    (void)err;
    *out = hn_sheet_column_at(arena, &((const hn_sheet_layout *)source)->sheet, field).cells;
    return HONE_OK;
}

/* The first cell of each spelling. */
typedef struct {
    place of[HN_COMMA_OR_1K + 1];
} firsts;

/* `owners` has the input of each column, or NULL. */
static hone_status survey(hn_arena *arena, const hn_sheet_layout *l,
                          const hn_sheet_input *const *owners, firsts *seen, hone_error *err)
{
    for (size_t row = 0; row < l->sheet.rows.count; row++) {
        place at = {l->sheet.rows.items[row].line, 0, l->sheet.rows.items[row].cells};
        for (; at.column < l->sheet.width; at.column++, at.text += strlen(at.text) + 1) {
            const hn_sheet_input *in = owners[at.column];
            if (!in || in->type->dtype == HN_STRING)
                continue;
            hn_spelling spelling = hn_cell_spelling(at.text);
            if (spelling == HN_WORDS ||
                (spelling < HN_TRUTH && !hn_dtype_is_float(in->type->dtype)))
                return unfit(arena, l, in, at, err);
            if (!seen->of[spelling].text)
                seen->of[spelling] = at;
        }
    }
    return HONE_OK;
}

/* A comma is a decimal one if some number can be read no other way, and none has a point. */
static hone_status check_commas(hn_arena *arena, const hn_sheet_layout *l, const firsts *seen,
                                hone_error *err)
{
    place comma = seen->of[seen->of[HN_COMMA].text ? HN_COMMA : HN_COMMA_OR_1K];
    if (comma.text && seen->of[HN_POINT].text)
        return hn_fail(err, HONE_ERROR_DATA,
                       "%s, and %s; write all numbers with one decimal sign, and none between "
                       "thousands",
                       describe(arena, l, comma), describe(arena, l, seen->of[HN_POINT]));
    if (comma.text && !seen->of[HN_COMMA].text)
        return hn_fail(err, HONE_ERROR_DATA,
                       "%s, whose comma may set off decimals or thousands; write numbers with a "
                       "decimal point, and no sign between thousands",
                       describe(arena, l, comma));
    return HONE_OK;
}

/* The row of sums under a spreadsheet looks like a sample, but for its id. */
static hone_status check_for_totals(hn_sheet_row last, hone_error *err)
{
    static const char *const words[] = {"total", "totals", "total:", "grand total", "sum", NULL};
    if (hn_find_title((hn_strings){&last.cells, 1, 1}, words) < 0)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_DATA, "line %zu begins with '%s', so it is no sample; delete it",
                   last.line, last.cells);
}

hone_status hn_sheet_samples(const hn_data_source *source, const hn_sheet *sheet, hn_dataset *out,
                             hone_error *err)
{
    hn_arena *arena = source->arena;
    const hn_logger *logger = source->logger;
    hn_sheet_layout *l = HN_NEW(arena, hn_sheet_layout);
    HN_TRY(hn_sheet_lay_out(arena, sheet, source->inputs, l, err));
    size_t rows = sheet->rows.count;
    const hn_sheet_input **owners = HN_ARRAY(arena, const hn_sheet_input *, l->sheet.width);
    for (size_t i = 0; i < l->inputs.count; i++) {
        const hn_sheet_input *in = &l->inputs.items[i];
        for (size_t k = 0; k < in->columns.count; k++)
            owners[in->columns.items[k]] = in;
    }
    firsts seen = {0};
    if (!owners[0])
        HN_TRY(check_for_totals(hn_last_row(sheet), err));
    HN_TRY(survey(arena, l, owners, &seen, err));
    HN_TRY(check_commas(arena, l, &seen, err));
    *out = (hn_dataset){.count = rows / l->rows_per_sample,
                        .read = read_sample,
                        .source = l,
                        .rows = l->is_one_tensor ? 1 : rows,
                        .batch = l->is_one_tensor ? 1 : l->rows_per_sample,
                        .read_field = read_field};
    for (size_t i = 0; i < l->sheet.titles.count; i++)
        HN_PUSH(arena, out->fields, (hn_data_field){l->sheet.titles.items[i], owners[i] != NULL});
    hn_warn_of_unused_fields(arena, out, "columns", logger);
    if (sheet->empty_line > l->sheet.rows.items[0].line)
        hn_log(logger, HONE_LOG_WARNING, "data",
               "rows of empty cells, such as line %zu, are skipped; write nan in those that are "
               "samples",
               sheet->empty_line);
    if (seen.of[HN_MISSING].text)
        hn_log(logger, HONE_LOG_WARNING, "data", "%s; missing values are read as NaN",
               describe(arena, l, seen.of[HN_MISSING]));
    return HONE_OK;
}
