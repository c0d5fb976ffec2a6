/* Samples in the rows of a table. */
#include <math.h>

#include "data/dataset.h"
#include "data/formats/cell.h"
#include "data/formats/table_layout.h"

typedef struct {
    size_t line, column;
    const char *text; /* NULL if there is no such cell */
} place;

static const char *describe(hn_arena *arena, const hn_sheet_layout *l, place at)
{
    const char *column = l->titles.count ? hn_format(arena, "'%.40s'", l->titles.items[at.column])
                                         : hn_format(arena, "%zu", at.column + 1);
    const char *value = *at.text ? hn_format(arena, "'%.40s'", at.text) : "nothing";
    return hn_format(arena, "%s %zu has %s in column %s", l->unit, at.line, value, column);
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
    const hn_sheet_row *rows = l->rows + index * l->rows_per_sample;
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
    const hn_sheet_layout *l = source;
    for (size_t i = 0; i < l->count; i++)
        HN_PUSH(arena, *out, hn_row_cell(l->rows[i], field));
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
    for (size_t row = 0; row < l->count; row++) {
        place at = {l->rows[row].line, 0, l->rows[row].cells};
        for (; at.column < l->width; at.column++, at.text += strlen(at.text) + 1) {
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

static hone_status check_for_totals(const hn_sheet_layout *l, const hn_sheet_input *const *owners,
                                    hone_error *err)
{
    hn_sheet_row last = l->rows[l->count - 1];
    if (owners[0] || !hn_is_total(last.cells))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_DATA, "%s %zu begins with '%s', so it is no sample; delete it",
                   l->unit, last.line, last.cells);
}

void hn_warn_of_unused_fields(hn_arena *arena, const hn_dataset *data, const char *kind,
                              const hn_logger *logger)
{
    hn_strings unused = {0};
    bool any_input = false;
    for (size_t i = 0; i < data->fields.count; i++) {
        hn_data_field field = data->fields.items[i];
        any_input |= field.is_input;
        if (!field.is_input && !hn_title_role(field.title, true))
            HN_PUSH(arena, unused, field.title);
    }
    if (unused.count && any_input)
        hn_log(logger, HONE_LOG_WARNING, "data", "these %s go to no input: %s", kind,
               hn_quoted_list(arena, unused));
}

hone_status hn_sheet_dataset_open(hn_arena *arena, const hn_sheet *table, bool has_header,
                                  const hn_model_inputs *inputs, const hn_logger *logger,
                                  hn_dataset *out, hone_error *err)
{
    hn_sheet_layout *l = HN_NEW(arena, hn_sheet_layout);
    HN_TRY(hn_sheet_lay_out(arena, table, has_header, inputs, l, err));
    const hn_sheet_input **owners = HN_ARRAY(arena, const hn_sheet_input *, l->width);
    for (size_t i = 0; i < l->inputs.count; i++) {
        const hn_sheet_input *in = &l->inputs.items[i];
        if (in->type->dtype != HN_STRING && !hn_dtype_is_plain(in->type->dtype))
            return hn_fail(err, HONE_ERROR_DATA,
                           "input '%s' takes %s, which a table cannot hold; use a test_data_set "
                           "folder",
                           in->input->name, hn_type_string(arena, in->type));
        for (size_t k = 0; k < in->columns.count; k++)
            owners[in->columns.items[k]] = in;
    }
    firsts seen = {0};
    HN_TRY(check_for_totals(l, owners, err));
    HN_TRY(survey(arena, l, owners, &seen, err));
    HN_TRY(check_commas(arena, l, &seen, err));
    *out = (hn_dataset){.count = l->count / l->rows_per_sample,
                        .read = read_sample,
                        .source = l,
                        .rows = l->is_one_tensor ? 1 : l->count,
                        .batch = l->is_one_tensor ? 1 : l->rows_per_sample,
                        .read_field = read_field};
    for (size_t i = 0; i < l->titles.count; i++)
        HN_PUSH(arena, out->fields, (hn_data_field){l->titles.items[i], owners[i] != NULL});
    hn_warn_of_unused_fields(arena, out, "columns", logger);
    if (l->count % l->rows_per_sample)
        hn_log(logger, HONE_LOG_WARNING, "data",
               "the model takes batches of %zu, which leaves %zu of %zu rows unused",
               l->rows_per_sample, l->count % l->rows_per_sample, l->count);
    if (table->empty_line > l->rows[0].line)
        hn_log(logger, HONE_LOG_WARNING, "data",
               "rows of empty cells, such as line %zu, are skipped; write nan in those that are "
               "samples",
               table->empty_line);
    if (seen.of[HN_MISSING].text)
        hn_log(logger, HONE_LOG_WARNING, "data", "%s; missing values are read as NaN",
               describe(arena, l, seen.of[HN_MISSING]));
    return HONE_OK;
}

static bool is_all_numbers(hn_sheet_row row)
{
    for (size_t i = 0; i < row.count; i++, row.cells += strlen(row.cells) + 1)
        if (hn_cell_spelling(row.cells) == HN_WORDS)
            return false;
    return true;
}

/* Spaces separate only between numbers, as numpy.savetxt writes them. */
static hone_status read_table(hn_arena *arena, const char *text, const hn_model_inputs *inputs,
                              hn_sheet *out, hone_error *err)
{
    const hn_model_input *first = hn_model_inputs_required(inputs, 0);
    hn_bytes head = {(const uint8_t *)text, strcspn(text, "\r\n")};
    if (first && hn_type_leaf(first->type)->dtype == HN_STRING &&
        hn_same_title(hn_string_from(arena, head), first->name))
        return hn_sheet_read(arena, text, '\0', out, err); /* one column, whatever its texts hold */
    HN_TRY(hn_sheet_read(arena, text, hn_sheet_separator(text), out, err));
    hn_sheet spaced;
    if (!out->separator && first && hn_type_leaf(first->type)->dtype != HN_STRING &&
        hn_sheet_read(arena, text, ' ', &spaced, NULL) == HONE_OK && spaced.rows.count) {
        hn_sheet_row last = spaced.rows.items[spaced.rows.count - 1];
        if (last.count > 1 && is_all_numbers(last))
            *out = spaced;
    }
    return HONE_OK;
}

static bool has_numbers(const hn_sheet *table)
{
    hn_sheet_row row = table->rows.items[table->rows.count / 2];
    for (size_t i = 0; i < row.count; i++, row.cells += strlen(row.cells) + 1)
        if (hn_cell_spelling(row.cells) >= HN_DIGITS)
            return true;
    return false;
}

hone_status hn_csv_dataset_open(hn_arena *arena, const char *path, const char *text,
                                const hn_model_inputs *inputs, const hn_logger *logger,
                                hn_dataset *out, hone_error *err)
{
    hn_sheet table;
    hone_status status = read_table(arena, text, inputs, &table, err);
    if (status == HONE_OK)
        status = hn_sheet_dataset_open(arena, &table, false, inputs, logger, out, err);
    if (status == HONE_OK || hn_ends_with_nocase(path, ".csv") ||
        hn_ends_with_nocase(path, ".tsv") || table.rows.count == 0 || has_numbers(&table))
        return status;
    return hn_fail(err, status,
                   "it is plain text, not a table of the model's inputs; tokenize it and save the "
                   "ids with numpy.savez, or for an input of strings write a .csv file whose "
                   "header names that input");
}
