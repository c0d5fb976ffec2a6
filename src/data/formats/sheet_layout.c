#include "data/formats/sheet_layout.h"

#include "data/formats/cell.h"
#include "data/formats/sheet_header.h"

static hone_status add_input(hn_arena *arena, hn_sheet_layout *l, const hn_model_input *input,
                             hone_error *err)
{
    const hn_type *type = input->type->kind == HN_TYPE_OPTIONAL ? input->type->inner : input->type;
    if (type->inner || (type->dtype != HN_STRING && !hn_dtype_is_plain(type->dtype)))
        return hn_fail(err, HONE_ERROR_DATA,
                       "input '%s' takes %s, which a table cannot hold; use %s", input->name,
                       hn_type_string(arena, input->type),
                       type->inner ? "JSON or JSON Lines" : "a test_data_set folder");
    HN_PUSH(arena, l->inputs, (hn_sheet_input){.input = input, .type = type});
    return HONE_OK;
}

/* Whether `count` elements fill the axes from `first` on. A lone open one takes what is over. */
static bool fill_axes(hn_shape shape, int first, int64_t count, int64_t *dims)
{
    int64_t fixed = hn_fixed_count(shape, first);
    if (fixed <= 0 || count == 0 || count % fixed != 0)
        return false;
    int open = 0;
    for (int i = first; i < shape.rank; i++) {
        bool is_fixed = hn_dim_is_fixed(shape.dims[i]);
        dims[i] = is_fixed ? shape.dims[i].constant : count / fixed;
        open += !is_fixed;
    }
    return count == fixed || open == 1;
}

/* A row is one example of a batch, or else the whole tensor. Gives the rows that a sample takes: 0
 * if the columns do not fit, and SIZE_MAX if any number will do. */
static size_t shape_sample(hn_arena *arena, hn_sheet_input *in)
{
    hn_shape shape = in->type->shape;
    int64_t count = (int64_t)in->columns.count;
    in->rank = shape.ranked ? shape.rank : 2;
    in->dims = HN_ARRAY(arena, int64_t, in->rank);
    if (!shape.ranked) {
        in->dims[1] = count;
        return count ? SIZE_MAX : 0;
    }
    if (shape.rank > 0 && fill_axes(shape, 1, count, in->dims)) {
        in->dims[0] = hn_dim_is_fixed(shape.dims[0]) ? shape.dims[0].constant : 0;
        return hn_dim_is_fixed(shape.dims[0]) ? (size_t)in->dims[0] : SIZE_MAX;
    }
    bool is_batch_open = shape.rank > 1 && !hn_dim_is_fixed(shape.dims[0]);
    return !is_batch_open && fill_axes(shape, 0, count, in->dims);
}

static hone_status misfit(hn_arena *arena, const hn_sheet_layout *l, const hn_sheet_input *in,
                          hone_error *err)
{
    if (in->columns.count == 1 && *hn_row_cell(l->sheet.rows.items[0], in->columns.items[0]) == '[')
        return hn_fail(
            err, HONE_ERROR_DATA,
            "line %zu has a list in one cell; give each element a column, or use JSON Lines",
            l->sheet.rows.items[0].line);
    hn_strings titles = {0};
    for (size_t i = 0; l->sheet.titles.count && i < in->columns.count; i++)
        HN_PUSH(arena, titles, l->sheet.titles.items[in->columns.items[i]]);
    return hn_fail(
        err, HONE_ERROR_DATA,
        "a row has %zu values%s for input '%s', which takes %s; a row is one sample, so %s",
        in->columns.count,
        titles.count ? hn_format(arena, " (%s)", hn_quoted_list(arena, titles)) : "",
        in->input->name, hn_type_string(arena, in->type),
        "give it a cell for each element, drop any other column or put it first or last as 'id' or "
        "'label', and fix open sizes with --shape");
}

/* Numbered titles may stand in any order, and count from 0 or from 1. */
static hone_status sort_columns(hn_arena *arena, const hn_sheet_layout *l, const int64_t *elements,
                                hn_sheet_input *in, hone_error *err)
{
    size_t count = in->columns.count, *sorted = HN_ARRAY(arena, size_t, count);
    bool *taken = HN_ARRAY(arena, bool, count);
    int64_t least = 1;
    for (size_t i = 0; i < count; i++) /* pandas writes x, x.1, x.2 */
        least = elements[in->columns.items[i]] < 1 ? 0 : least;
    for (size_t i = 0; i < count; i++) {
        size_t column = in->columns.items[i];
        uint64_t place = elements[column] < 0 ? 0 : (uint64_t)(elements[column] - least);
        if (place >= count || taken[place])
            return hn_fail(err, HONE_ERROR_DATA,
                           "the column '%.40s' %s among those of input '%s'; number them from 0, "
                           "each once",
                           l->sheet.titles.items[column],
                           place >= count ? "leaves a gap" : "comes twice", in->input->name);
        taken[place] = true;
        sorted[place] = column;
    }
    in->columns.items = sorted;
    in->columns.capacity = count;
    return HONE_OK;
}

static hone_status by_names(hn_arena *arena, hn_sheet_layout *l, const hn_model_inputs *inputs,
                            hone_error *err)
{
    const hn_model_input **owners = HN_ARRAY(arena, const hn_model_input *, l->sheet.width);
    int64_t *elements = HN_ARRAY(arena, int64_t, l->sheet.width);
    hn_strings spare = {0}, missing = {0};
    for (size_t i = 0; i < l->sheet.width; i++)
        if (!(owners[i] = hn_titled_input(arena, inputs, l->sheet.titles.items[i], &elements[i])))
            HN_PUSH(arena, spare, l->sheet.titles.items[i]);
    for (const hn_model_input *input = inputs->items; input < inputs->items + inputs->count;
         input++) {
        hn_sheet_input *in = NULL;
        for (size_t i = 0; i < l->sheet.width; i++) {
            if (owners[i] != input)
                continue;
            if (!in)
                HN_TRY(add_input(arena, l, input, err));
            in = &l->inputs.items[l->inputs.count - 1];
            HN_PUSH(arena, in->columns, i);
        }
        if (!in && input->required)
            HN_PUSH(arena, missing, input->name);
        if (in)
            HN_TRY(sort_columns(arena, l, elements, in, err));
        if (in && !shape_sample(arena, in))
            return misfit(arena, l, in, err);
    }
    return hn_check_spare_keys(arena, "column", spare, missing, l->inputs.count > 0, err);
}

static bool has_words(const hn_sheet_layout *l, size_t column)
{
    return hn_cell_spelling(hn_row_cell(l->sheet.rows.items[0], column)) == HN_WORDS &&
           hn_cell_spelling(hn_row_cell(hn_last_row(&l->sheet), column)) <= HN_MISSING;
}

/* Ids and labels stand before or after the features, and remarks after them. Between them, 'class'
 * or 'y' is a feature. */
static bool fits_features(hn_arena *arena, const hn_sheet_layout *l, bool surely,
                          hn_sheet_input *in)
{
    size_t first = 0, end = l->sheet.width;
    while (first < end && hn_title_role(l->sheet.titles.items[first], surely))
        first++;
    while (first < end &&
           (hn_title_role(l->sheet.titles.items[end - 1], surely) ||
            (end > first + 1 && in->type->dtype != HN_STRING && has_words(l, end - 1))))
        end--;
    for (in->columns.count = 0; first < end; first++)
        HN_PUSH(arena, in->columns, first);
    return shape_sample(arena, in) != 0;
}

/* A title that may be an id's or a label's is a feature's only if the input would fall short. */
static hone_status as_features(hn_arena *arena, hn_sheet_layout *l, const hn_model_input *input,
                               hone_error *err)
{
    l->inputs.count = 0;
    HN_TRY(add_input(arena, l, input, err));
    hn_sheet_input *in = &l->inputs.items[0];
    if (fits_features(arena, l, false, in) || fits_features(arena, l, true, in))
        return HONE_OK;
    return misfit(arena, l, in, err);
}

static bool takes_any_width(const hn_type *type)
{
    hn_shape shape = type->shape;
    return type->dtype != HN_STRING &&
           (!shape.ranked || (shape.rank > 1 && !hn_dim_is_fixed(shape.dims[shape.rank - 1])));
}

/* Whether a column is neither an input's, nor an id or a label. */
static bool has_features(hn_arena *arena, const hn_sheet_layout *l, const hn_model_inputs *inputs)
{
    int64_t element;
    for (size_t i = 0; i < l->sheet.width; i++)
        if (!hn_titled_input(arena, inputs, l->sheet.titles.items[i], &element) &&
            !hn_title_role(l->sheet.titles.items[i], true))
            return true;
    return false;
}

/* Features such as x1,y1,x2,y2 may happen to have the name of the only input. */
static hone_status by_titles(hn_arena *arena, hn_sheet_layout *l, const hn_model_inputs *inputs,
                             hone_error *err)
{
    const hn_model_input *only = hn_only_input(inputs);
    hone_status status = by_names(arena, l, inputs, err);
    if (!only || l->inputs.count > 1 || !has_features(arena, l, inputs))
        return status;
    bool is_filled =
        status == HONE_OK && l->inputs.count == 1 && !takes_any_width(l->inputs.items[0].type);
    return is_filled ? HONE_OK : as_features(arena, l, only, err);
}

/* A lone tensor may also be written as a matrix, or with a value on each line. */
static bool as_one_tensor(hn_sheet_layout *l, hn_sheet_input *in)
{
    hn_shape shape = in->type->shape;
    int64_t count = (int64_t)(l->sheet.rows.count * l->sheet.width);
    l->is_one_tensor = shape.rank > 0 && hn_fixed_count(shape, 0) == count &&
                       fill_axes(shape, 0, count, in->dims) &&
                       (l->sheet.width == 1 || in->dims[shape.rank - 1] == (int64_t)l->sheet.width);
    return l->is_one_tensor;
}

static hone_status in_order(hn_arena *arena, hn_sheet_layout *l, const hn_model_inputs *inputs,
                            hone_error *err)
{
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].required)
            HN_TRY(add_input(arena, l, &inputs->items[i], err));
    bool fits = l->inputs.count > 0;
    size_t next = 0;
    for (size_t i = 0; fits && i < l->inputs.count; i++) {
        hn_sheet_input *in = &l->inputs.items[i];
        hn_shape shape = in->type->shape;
        int64_t count = l->inputs.count == 1 ? (int64_t)l->sheet.width : hn_fixed_count(shape, 1);
        for (int axis = 1; l->inputs.count > 1 && axis < shape.rank; axis++)
            fits = fits && hn_dim_is_fixed(shape.dims[axis]);
        for (; count > 0 && next < l->sheet.width; count--)
            HN_PUSH(arena, in->columns, next++);
        fits = fits && count == 0 && shape_sample(arena, in);
    }
    if (l->inputs.count == 1)
        return fits || as_one_tensor(l, l->inputs.items) ? HONE_OK
                                                         : misfit(arena, l, l->inputs.items, err);
    if (fits && next == l->sheet.width)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_DATA,
                   "its %zu columns do not match the model's %zu inputs; add a header that names "
                   "each column's input, as 'x', or 'x_0', 'x_1' and so on",
                   l->sheet.width, l->inputs.count);
}

static hone_status settle_batch(hn_arena *arena, hn_sheet_layout *l, hone_error *err)
{
    const hn_sheet_input *leader = NULL;
    l->rows_per_sample = 1;
    for (size_t i = 0; i < l->inputs.count; i++) {
        hn_sheet_input *in = &l->inputs.items[i];
        size_t rows = shape_sample(arena, in);
        if (rows == SIZE_MAX)
            continue;
        if (leader && rows != l->rows_per_sample)
            return hn_fail(err, HONE_ERROR_DATA,
                           "a sample takes %zu rows for input '%s', and %zu for '%s'; use JSON or "
                           "an .npz file",
                           l->rows_per_sample, leader->input->name, rows, in->input->name);
        leader = in;
        l->rows_per_sample = rows;
    }
    if (leader && l->sheet.rows.count < l->rows_per_sample)
        return hn_fail(err, HONE_ERROR_DATA,
                       "it has %zu rows, and input '%s' takes batches of %zu; add rows",
                       l->sheet.rows.count, leader->input->name, l->rows_per_sample);
    for (size_t i = 0; i < l->inputs.count; i++)
        if (l->inputs.items[i].rank > 0 && l->inputs.items[i].dims[0] == 0)
            l->inputs.items[i].dims[0] = (int64_t)l->rows_per_sample;
    return HONE_OK;
}

hone_status hn_sheet_lay_out(hn_arena *arena, const hn_sheet *sheet, const hn_model_inputs *inputs,
                             hn_sheet_layout *out, hone_error *err)
{
    *out = (hn_sheet_layout){.sheet = *sheet, .rows_per_sample = sheet->rows.count};
    if (sheet->rows.count == 0)
        return hn_fail(err, HONE_ERROR_DATA, "it holds no samples%s",
                       sheet->titles.count ? ", only a header" : "");
    HN_TRY(hn_sheet_measure(&out->sheet, true, err));
    HN_TRY(sheet->titles.count ? by_titles(arena, out, inputs, err)
                               : in_order(arena, out, inputs, err));
    return out->is_one_tensor ? HONE_OK : settle_batch(arena, out, err);
}
