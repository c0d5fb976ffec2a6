#include "data/formats/sheet_header.h"

#include "data/formats/cell.h"
#include "data/image/files.h"

enum { LAST_HEADER_ROW = 8 };

static const hn_model_input *input_called(const hn_model_inputs *inputs, const char *name)
{
    const hn_model_input *input = hn_model_inputs_find(inputs, name);
    for (size_t i = 0; !input && i < inputs->count; i++)
        if (hn_same_title(inputs->items[i].name, name))
            input = &inputs->items[i];
    return input;
}

const hn_model_input *hn_titled_input(hn_arena *scratch, const hn_model_inputs *inputs,
                                      const char *title, int64_t *element)
{
    *element = -1;
    const hn_model_input *input = input_called(inputs, title);
    if (input || hn_cell_spelling(title) != HN_WORDS)
        return input;
    char *name = hn_strdup(scratch, title + (*title == '#' && title[1])),
         *end = name + strlen(name);
    if (end[-1] == ']')
        *--end = '\0';
    while (end > name && strchr("0123456789", end[-1]))
        end--;
    if (end == name || !hn_cell_integer(scratch, end, element))
        return NULL;
    *end = '\0';
    if (!input_called(inputs, name) && strchr("_[. ", end[-1]))
        end[-1] = '\0';
    return input_called(inputs, name);
}

/* How many cells of each kind a row has. */
typedef struct {
    size_t filled;
    size_t words;
    size_t naming;   /* words that name an input, or in a file of labels the label */
    size_t known;    /* other titles, such as "id", and the empty one of pandas' index */
    size_t counting; /* 0, 1, 2 and so on: what pandas calls columns that have no names */
    size_t values;   /* other numbers, and names of images */
    size_t reals;    /* those numbers that have a point or a comma */
} cell_counts;

static void count_word(hn_arena *arena, const hn_model_inputs *inputs, hn_sheet_row row,
                       const char *word, cell_counts *c)
{
    int64_t element;
    hn_column_role role = hn_title_role(word, inputs != NULL);
    bool names =
        inputs ? hn_titled_input(arena, inputs, word, &element) != NULL : role == HN_ROW_LABEL;
    c->words++;
    c->naming += names;
    c->known += !names && role && (inputs || row.count > 1); /* a lone "image" may be a class */
}

static cell_counts count_cells(hn_arena *arena, const hn_model_inputs *inputs, hn_sheet_row row)
{
    cell_counts c = {0};
    hn_strings cells = hn_row_cells(arena, row);
    for (size_t i = 0; i < cells.count; i++) {
        const char *cell = cells.items[i];
        hn_spelling spelling = hn_cell_spelling(cell);
        int64_t number;
        c.filled += *cell || i == 0;
        c.reals += spelling >= HN_POINT;
        if (spelling == HN_WORDS && !hn_is_image_name(cell))
            count_word(arena, inputs, row, cell, &c);
        else if (spelling == HN_DIGITS && (inputs || i > 0) &&
                 hn_cell_integer(arena, cell, &number) && (size_t)number == c.counting)
            c.counting++;
        else if (spelling != HN_MISSING)
            c.values++;
    }
    c.known += !*row.cells && c.counting + c.words > 0;
    return c;
}

static bool takes_numbers(const hn_model_inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].required && hn_type_leaf(inputs->items[i].type)->dtype != HN_STRING)
            return true;
    return false;
}

/* If the data `has_values`, any row of words alone is a header. */
static bool is_header(cell_counts c, const hn_model_inputs *inputs, bool has_values)
{
    if (c.values) /* a column may be called 2024, and a wide table of labels needs a header */
        return c.naming && (2 * c.words > c.filled || (!inputs && c.filled > 2));
    return c.naming || c.known || (c.words && !c.counting && has_values);
}

/* How many rows stand above the data, the last of which is the header. That is the fullest of the
 * first rows, or among equals the first that has a title which hone knows. */
static size_t count_head_rows(hn_arena *arena, const hn_sheet *sheet, const hn_model_inputs *inputs,
                              bool has_values)
{
    size_t count = 0, most_filled = 0;
    bool is_sure = false, after_note = false;
    for (size_t i = 0; i < sheet->rows.count && i < LAST_HEADER_ROW; i++) {
        hn_sheet_row row = sheet->rows.items[i];
        cell_counts c = count_cells(arena, inputs, row);
        /* Below the first row, a "y" at the end means yes, and a class may be called "path". */
        bool is_known = (c.known && (inputs || !i || c.known == c.filled)) ||
                        (c.naming && (!i || strlen(hn_row_cell(row, row.count - 1)) != 1));
        is_known = is_known && (!after_note || c.naming + c.known == c.filled);
        bool has_index = !inputs && i == 0 && !*row.cells; /* pandas gives it no title */
        if ((has_index || is_header(c, inputs, has_values)) &&
            (c.filled > most_filled || (c.filled == most_filled && is_known && !is_sure))) {
            count = i + 1;
            is_sure = is_known;
        }
        bool has_number = c.values || c.counting;
        /* A note such as "version,2" may stand above the header. */
        if (has_number && (count || c.filled != 2 || hn_cell_spelling(row.cells) != HN_WORDS))
            break;
        after_note |= has_number;
        most_filled = c.filled > most_filled ? c.filled : most_filled;
    }
    return count;
}

/* numpy.savetxt writes its header as a comment. Above labels, it needs a title that hone knows. */
static hn_strings commented_header(hn_arena *arena, const hn_sheet *sheet,
                                   const hn_model_inputs *inputs, bool has_values)
{
    hn_sheet line;
    if (!sheet->comment || hn_sheet_read(arena, sheet->comment, sheet->separator, &line, NULL) ||
        line.rows.count == 0 || line.rows.items[0].count != sheet->rows.items[0].count ||
        !is_header(count_cells(arena, inputs, line.rows.items[0]), inputs, has_values))
        return (hn_strings){0};
    return hn_row_cells(arena, line.rows.items[0]);
}

static bool is_rising(hn_arena *arena, hn_strings cells)
{
    int64_t last = INT64_MIN, number;
    for (size_t i = 0; i < cells.count; i++, last = number)
        if (hn_cell_spelling(cells.items[i]) != HN_DIGITS ||
            !hn_cell_integer(arena, cells.items[i], &number) || number <= last)
            return false;
    return cells.count > 2;
}

/* For samples with no header of words: a first row of whole numbers may still be one. */
static hone_status check_first_row(hn_arena *arena, const hn_sheet *sheet,
                                   const hn_model_inputs *inputs, size_t *head_rows,
                                   hone_error *err)
{
    hn_sheet_row row = sheet->rows.items[0];
    cell_counts first = count_cells(arena, inputs, row);
    cell_counts second = count_cells(arena, inputs, sheet->rows.items[1]);
    const hn_model_input *input = hn_model_inputs_required(inputs, 0);
    if (input && !takes_numbers(inputs))
        return hn_fail(err, HONE_ERROR_DATA,
                       "line %zu, which begins '%.40s', may be a header or a sample; begin with a "
                       "header that names the input: '%s', or '%s_0', '%s_1' and so on",
                       row.line, row.cells, input->name, input->name, input->name);
    bool counts = first.counting && !first.values && first.words <= second.words + 1;
    /* A lone 0 is no header of a wider table, nor of a column that needs it to fill the input. */
    if (first.counting == 1 && input &&
        (row.count > 1 || (input->type->shape.rank > 1 &&
                           hn_fixed_count(input->type->shape, 1) == (int64_t)sheet->rows.count)))
        counts = false;
    /* pandas gives every real number a point. */
    *head_rows = counts && first.counting > 2 && second.reals >= first.counting;
    bool rises = second.reals == row.count && is_rising(arena, hn_row_cells(arena, row));
    if (*head_rows || (!counts && !rises))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_DATA,
                   "line %zu %s, so it may be a sample or a header; delete it if it is no sample, "
                   "or else put a header above it or write its first number with a point",
                   row.line,
                   counts ? "counts up from 0" : "has rising whole numbers above decimals");
}

hone_status hn_sheet_take_header(hn_arena *arena, hn_sheet *sheet, const hn_model_inputs *inputs,
                                 hone_error *err)
{
    if (sheet->rows.count == 0)
        return HONE_OK;
    const hn_sheet_row *rows = sheet->rows.items;
    cell_counts last = count_cells(arena, inputs, hn_last_row(sheet));
    bool has_values = inputs ? takes_numbers(inputs) : last.values || last.counting;
    size_t head = count_head_rows(arena, sheet, inputs, has_values);
    if (head == 0)
        sheet->titles = commented_header(arena, sheet, inputs, inputs && has_values);
    if (head == 0 && !sheet->titles.count && inputs && sheet->rows.count > 1)
        HN_TRY(check_first_row(arena, sheet, inputs, &head, err));
    /* A lone cell above wider rows of labels is a title, with no header below it. */
    if (!inputs && head <= 1 && hn_row_width(rows[0]) == 1 &&
        hn_row_width(hn_last_row(sheet)) > 1 && !sheet->titles.count &&
        !count_cells(arena, inputs, rows[0]).naming)
        head = 1;
    else if (head)
        sheet->titles = hn_row_cells(arena, rows[head - 1]);
    sheet->rows.items += head;
    sheet->rows.capacity = sheet->rows.count -= head;
    return HONE_OK;
}
