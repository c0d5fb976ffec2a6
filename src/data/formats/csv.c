/* CSV and its relatives, such as a label on each line or what numpy.savetxt writes. */
#include "data/class_names.h"
#include "data/formats/cell.h"
#include "data/formats/sheet_header.h"
#include "data/formats/sheet_layout.h"
#include "hub/helper.h"

static size_t count_spelled(hn_sheet_row row, hn_spelling from, hn_spelling to)
{
    size_t count = 0;
    for (size_t i = 0; i < row.count; i++, row.cells += strlen(row.cells) + 1)
        count += hn_cell_spelling(row.cells) >= from && hn_cell_spelling(row.cells) <= to;
    return count;
}

/* Spaces separate only between numbers. */
static hone_status read_sample_rows(const hn_data_source *source, hn_sheet *out, hone_error *err)
{
    hn_arena *arena = source->arena;
    const char *text = source->text;
    const hn_model_input *first = hn_model_inputs_required(source->inputs, 0);
    bool takes_text = first && hn_type_leaf(first->type)->dtype == HN_STRING;
    hn_bytes head = {(const uint8_t *)text, strcspn(text, "\r\n")};
    if (takes_text && hn_same_title(hn_string_from(arena, head), first->name))
        return hn_sheet_read(arena, text, '\0', out, err); /* one column, whatever its texts hold */
    HN_TRY(hn_sheet_read(arena, text, hn_sheet_separator(text), out, err));
    hn_sheet spaced;
    if (!out->separator && !takes_text &&
        hn_sheet_read(arena, text, ' ', &spaced, NULL) == HONE_OK && spaced.rows.count &&
        hn_last_row(&spaced).count > 1 && !count_spelled(hn_last_row(&spaced), HN_WORDS, HN_WORDS))
        *out = spaced;
    return HONE_OK;
}

hone_status hn_csv_samples(const hn_data_source *source, hn_dataset *out, hone_error *err)
{
    hn_sheet sheet;
    hone_status status = read_sample_rows(source, &sheet, err);
    bool is_prose =
        !source->has_extension && sheet.rows.count &&
        !count_spelled(sheet.rows.items[sheet.rows.count / 2], HN_DIGITS, HN_COMMA_OR_1K);
    if (status == HONE_OK)
        status = hn_sheet_take_header(source->arena, &sheet, source->inputs, err);
    if (status == HONE_OK)
        status = hn_sheet_samples(source, &sheet, out, err);
    if (status == HONE_OK || !is_prose)
        return status;
    return hn_fail(err, status,
                   "it is plain text, not a table of the model's inputs; give --model-id for its "
                   "tokenizer, which needs " HN_INSTALL_HUB ", or save the "
                   "ids with numpy.savez, or for an input of strings write a .csv file whose "
                   "header names that input");
}

/* Trims the cells of a file of labels, and drops its comments and empty rows. */
static void tidy_rows(hn_arena *arena, hn_sheet *sheet)
{
    size_t kept = 0;
    for (size_t i = 0; i < sheet->rows.count; i++) {
        hn_strings cells = hn_row_cells(arena, sheet->rows.items[i]);
        for (size_t k = 0; k < cells.count; k++)
            cells.items[k] = hn_trimmed(arena, cells.items[k]);
        hn_sheet_row row = hn_row_of(arena, sheet->rows.items[i].line, cells);
        const char *first = row.cells;
        bool is_comment = *first == '#' && hn_cell_spelling(first) == HN_WORDS &&
                          (row.count == 1 || first[1] == ' ' || sheet->separator == ' ');
        if (!is_comment && (hn_row_width(row) > 1 || first[strspn(first, ",;")]))
            sheet->rows.items[kept++] = row;
    }
    sheet->rows.count = kept;
}

/* "my cat.jpg 3" has two cells, whatever the spaces in the name. */
static hn_sheet_row split_at_last_space(hn_arena *arena, hn_sheet_row row)
{
    const char *space = strrchr(row.cells, ' ');
    if (!space)
        return row;
    char *name = hn_strdup(arena, row.cells);
    for (char *end = name + (space - row.cells); end > name && *end == ' '; end--)
        *end = '\0';
    return hn_row_of(arena, row.line, (hn_strings){(const char *[]){name, space + 1}, 2, 2});
}

/* Spaces separate only after a file's name or an id, since a class's name may have some. */
static void split_at_spaces(hn_arena *arena, const char *text, hn_sheet *sheet)
{
    hn_sheet_row *rows = sheet->rows.items;
    if (hn_is_image_name(split_at_last_space(arena, hn_last_row(sheet)).cells)) {
        for (size_t i = 0; i < sheet->rows.count; i++)
            rows[i] = split_at_last_space(arena, rows[i]);
        return;
    }
    hn_sheet spaced;
    if (hn_label_column(hn_row_cells(arena, rows[0])) == 0 ||
        hn_sheet_read(arena, text, ' ', &spaced, NULL) != HONE_OK)
        return;
    tidy_rows(arena, &spaced);
    if (spaced.rows.count == 0)
        return;
    hn_sheet_row last = hn_last_row(&spaced);
    int64_t number;
    /* The lines "img_7 3" each begin with a different word, and the names "type 3" do not. */
    if (last.count > 1 && (hn_cell_integer(arena, last.cells, &number) ||
                           (hn_cell_integer(arena, hn_row_cell(last, last.count - 1), &number) &&
                            hn_all_differ(arena, hn_sheet_column_at(arena, &spaced, 0).cells))))
        *sheet = spaced;
}

static hone_status read_label_rows(hn_arena *arena, const char *text, hn_sheet *out,
                                   hone_error *err)
{
    HN_TRY(hn_sheet_read(arena, text, hn_sheet_separator(text), out, err));
    tidy_rows(arena, out);
    if (!out->separator && out->rows.count)
        split_at_spaces(arena, text, out);
    return HONE_OK;
}

/* Of two columns without the title "label", it is the one that holds no ids. */
static hone_status find_label_column(const hn_sheet *sheet, size_t *out, hone_error *err)
{
    int titled = hn_label_column(sheet->titles);
    if (titled < 0 && sheet->width > 2)
        return hn_fail(err, HONE_ERROR_DATA,
                       "it has %zu columns; add a header that calls one of them 'label'",
                       sheet->width);
    bool ids_are_second =
        hn_is_image_name(hn_row_cell(hn_last_row(sheet), 1)) ||
        (sheet->titles.count == 2 && hn_title_role(sheet->titles.items[1], true) == HN_ROW_ID);
    *out = titled >= 0 ? (size_t)titled : sheet->width == 2 && !ids_are_second;
    for (const hn_sheet_row *row = sheet->rows.items; row < sheet->rows.items + sheet->rows.count;
         row++)
        if (!*hn_row_cell(*row, *out))
            return hn_fail(err, HONE_ERROR_DATA,
                           "line %zu, which begins '%.40s', has no label; write -100 for an "
                           "example that has none",
                           row->line, row->cells);
    return HONE_OK;
}

hone_status hn_csv_labels(const hn_data_source *source, hn_label_table *out, hone_error *err)
{
    hn_arena *arena = source->arena;
    hn_sheet sheet;
    out->classes = hn_class_lines(arena, source->text, false);
    HN_TRY(read_label_rows(arena, source->text, &sheet, err));
    if (sheet.rows.count == 1 && !hn_is_image_name(sheet.rows.items[0].cells) &&
        !hn_is_image_name(hn_row_cell(sheet.rows.items[0], 1))) {
        out->labels = hn_row_cells(arena, sheet.rows.items[0]); /* all on one line */
        out->labels.count = hn_row_width(sheet.rows.items[0]);
        return HONE_OK;
    }
    HN_TRY(hn_sheet_take_header(arena, &sheet, NULL, err));
    out->has_header = sheet.titles.count > 1 && sheet.rows.count < out->classes.count;
    if (sheet.rows.count == 0)
        return HONE_OK;
    size_t label;
    HN_TRY(hn_sheet_measure(&sheet, false, err));
    HN_TRY(find_label_column(&sheet, &label, err));
    hn_sheet_columns columns = {0};
    for (size_t i = 0; i < sheet.width; i++)
        HN_PUSH(arena, columns, hn_sheet_column_at(arena, &sheet, i));
    hn_label_table_fill(arena, columns, label, out);
    return HONE_OK;
}
