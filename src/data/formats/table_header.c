#include "data/formats/table_header.h"

#include "data/formats/cell.h"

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

/* What the cells of a row are. */
typedef struct {
    size_t filled;
    size_t naming;   /* words that name an input */
    size_t known;    /* other words that only a header has, and pandas' untitled index */
    size_t words;    /* all but numbers and missing values */
    size_t counting; /* 0, 1, 2 and so on: what pandas calls columns that have no names */
    size_t numbers;  /* all the others */
    size_t reals;    /* those of them with a point or a comma */
} census;

static census census_of(hn_arena *arena, const hn_model_inputs *inputs, hn_strings cells)
{
    census c = {0};
    for (size_t i = 0; i < cells.count; i++) {
        const char *cell = cells.items[i];
        hn_spelling spelling = hn_cell_spelling(cell);
        int64_t number;
        c.filled += *cell != '\0';
        if (spelling == HN_WORDS) {
            bool names = hn_titled_input(arena, inputs, cell, &number) != NULL;
            c.words++;
            c.naming += names;
            c.known += !names && hn_title_role(cell, true) != HN_NO_ROLE;
        } else if (spelling == HN_DIGITS && hn_cell_integer(arena, cell, &number) &&
                   (size_t)number == c.counting) {
            c.counting++;
        } else if (spelling != HN_MISSING) {
            c.numbers++;
            c.reals += spelling >= HN_POINT;
        }
    }
    c.known += !*cells.items[0] && c.counting + c.words > 0;
    return c;
}

static bool takes_numbers(const hn_model_inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].required && hn_type_leaf(inputs->items[i].type)->dtype != HN_STRING)
            return true;
    return false;
}

static bool is_header(census c, const hn_model_inputs *inputs)
{
    if (c.naming && 2 * (c.naming + c.known) >= c.filled)
        return true;
    if (c.numbers) /* a column may be called 2024, but most of a row of data would be so */
        return c.naming && 2 * c.words > c.filled;
    return c.naming || c.known || (c.words && !c.counting && takes_numbers(inputs));
}

/* numpy.savetxt writes its header as a comment. */
static hn_strings commented_header(hn_arena *arena, const hn_sheet *table,
                                   const hn_model_inputs *inputs)
{
    hn_sheet line;
    if (!table->comment || hn_sheet_read(arena, table->comment, table->separator, &line, NULL) ||
        line.rows.count == 0 || line.rows.items[0].count != table->rows.items[0].count)
        return (hn_strings){0};
    hn_strings cells = hn_row_cells(arena, line.rows.items[0]);
    return is_header(census_of(arena, inputs, cells), inputs) ? cells : (hn_strings){0};
}

static bool fills(const hn_sheet *table, const hn_model_input *input)
{
    hn_shape shape = input->type->shape;
    return shape.rank > 1 && hn_fixed_count(shape, 1) == (int64_t)table->rows.count;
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

static hone_status settle_first_row(hn_arena *arena, const hn_sheet *table,
                                    const hn_model_inputs *inputs, bool *is_titles, hone_error *err)
{
    const hn_sheet_row *rows = table->rows.items;
    census first = census_of(arena, inputs, hn_row_cells(arena, rows[0]));
    census second = census_of(arena, inputs, hn_row_cells(arena, rows[1]));
    const hn_model_input *input = hn_model_inputs_required(inputs, 0);
    if (input && !takes_numbers(inputs))
        return hn_fail(err, HONE_ERROR_DATA,
                       "line %zu, which begins '%.40s', may be a header or a sample; begin with a "
                       "header that names the input: '%s', or '%s_0', '%s_1' and so on",
                       rows[0].line, rows[0].cells, input->name, input->name, input->name);
    if (first.numbers && second.reals == rows[0].count &&
        is_rising(arena, hn_row_cells(arena, rows[0])))
        return hn_fail(err, HONE_ERROR_DATA,
                       "line %zu has rising whole numbers above decimals, so it may be a sample or "
                       "a header, as of years; delete it if it is no sample, or else put a header "
                       "above it",
                       rows[0].line);
    if (!first.counting || first.numbers || first.words > second.words + 1)
        return HONE_OK;
    /* A lone 0 heads neither a wider table, nor a column that it takes to fill the input. */
    if (first.counting == 1 && (rows[0].count > 1 || (input && fills(table, input))))
        return HONE_OK;
    /* pandas gives every real number a point. */
    *is_titles = first.counting > 2 && second.reals >= first.counting;
    if (*is_titles)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_DATA,
                   "line %zu counts up from 0, so it may be a sample or the numbers that pandas "
                   "gives to columns; delete it if it is no sample, or else put a header above it "
                   "or write its 0 as 0.0",
                   rows[0].line);
}

hone_status hn_sheet_find_header(hn_arena *arena, const hn_sheet *table,
                                 const hn_model_inputs *inputs, hn_strings *titles, size_t *first,
                                 hone_error *err)
{
    *titles = (hn_strings){0};
    *first = 0;
    /* Notes may stand above it. They begin with no number, and fill fewer cells. */
    size_t width = table->rows.items[table->rows.count - 1].count, most_filled = 0;
    for (size_t i = 0; i < table->rows.count && i < LAST_HEADER_ROW; i++) {
        hn_strings cells = hn_row_cells(arena, table->rows.items[i]);
        census c = census_of(arena, inputs, cells);
        if (c.filled > most_filled && is_header(c, inputs)) {
            *titles = cells;
            *first = i + 1;
        }
        if (c.filled + !*cells.items[0] >= width || hn_cell_spelling(cells.items[0]) > HN_MISSING)
            break;
        most_filled = c.filled > most_filled ? c.filled : most_filled;
    }
    if (!titles->count)
        *titles = commented_header(arena, table, inputs);
    if (titles->count || table->rows.count == 1)
        return HONE_OK;
    bool is_titles = false;
    HN_TRY(settle_first_row(arena, table, inputs, &is_titles, err));
    if (is_titles) {
        *titles = hn_row_cells(arena, table->rows.items[0]);
        *first = 1;
    }
    return HONE_OK;
}
