#include "quality/matrix.h"

#include "tensor/layout.h"

static const hn_tensor *as_one_row(hn_arena *arena, const hn_tensor *tensor, int rank)
{
    const int64_t dims[] = {1, (int64_t)tensor->count};
    return hn_tensor_reshaped(arena, tensor, rank, dims + 2 - rank);
}

const hn_tensor *hn_numbers_in(hn_arena *arena, const hn_datum *datum)
{
    if (!datum || datum->kind == HN_TYPE_TENSOR)
        return datum ? datum->tensor : NULL;
    if (datum->kind == HN_TYPE_MAP)
        return as_one_row(arena, datum->tensor, 2);
    const hn_tensor **parts = HN_ARRAY(arena, const hn_tensor *, datum->count);
    for (size_t i = 0; i < datum->count; i++) {
        const hn_datum *item = &datum->items[i];
        if (!item->tensor)
            return NULL;
        parts[i] = as_one_row(arena, item->tensor, item->kind == HN_TYPE_MAP ? 2 : 1);
    }
    return hn_tensor_concat(arena, parts, (int)datum->count, 0);
}

static bool follows_mask(const hn_tensor *tensor, const hn_tensor *mask)
{
    return mask && tensor->rank >= 2 && tensor->dims[0] == mask->dims[0] &&
           tensor->dims[1] == mask->dims[1];
}

/* An axis whose size follows the inputs' holds examples, tokens or pixels. */
static bool may_hold_columns(const hn_origin *origin, const hn_tensor *tensor,
                             const hn_tensor *mask, int axis)
{
    if (tensor->dims[axis] < 2)
        return false;
    if (origin->shape.rank == tensor->rank && !hn_dim_has_unknown(origin->shape.dims[axis]) &&
        !hn_dim_is_const(origin->shape.dims[axis]))
        return false;
    return tensor->dims[axis] == origin->width ||
           (axis > 0 && !(axis == 1 && follows_mask(tensor, mask)));
}

int hn_column_axis(const hn_origin *origin, const hn_tensor *tensor, const hn_tensor *mask)
{
    if (origin->width == 1 && !origin->joined)
        return -1;
    if (origin->axis >= 0 && origin->axis < tensor->rank && tensor->dims[origin->axis] > 1)
        return origin->axis;
    int smallest = -1;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        if (!may_hold_columns(origin, tensor, mask, axis))
            continue;
        if (tensor->dims[axis] == origin->width)
            return axis;
        smallest = smallest < 0 || tensor->dims[axis] < tensor->dims[smallest] ? axis : smallest;
    }
    return smallest;
}

static double *read_cells(hn_arena *arena, const hn_tensor *tensor)
{
    enum { EXACT_BITS = 53 };
    double *cells = HN_ARRAY(arena, double, tensor->count);
    hn_dtype dtype = tensor->dtype;
    if (hn_dtype_is_float(dtype) || hn_dtype_is_integer(dtype) || dtype == HN_BOOL) {
        hn_tensor_read_doubles(tensor, 0, tensor->count, cells);
        return cells;
    }
    for (size_t i = 0; i < tensor->count; i++) {
        size_t width = tensor->size / tensor->count;
        hn_bytes bytes =
            dtype == HN_STRING ? tensor->strings[i] : (hn_bytes){tensor->data + i * width, width};
        cells[i] = (double)(hn_hash(bytes.data, bytes.size, 0) >> (64 - EXACT_BITS));
    }
    return cells;
}

/* Each of the `blocks` is [first, second], and becomes [second, first]. */
static double *swap_axes(hn_arena *arena, double *cells, size_t blocks, size_t first, size_t second)
{
    if (first < 2 || second < 2)
        return cells;
    double *swapped = HN_ARRAY(arena, double, (blocks * first * second));
    for (size_t block = 0; block < blocks * first * second; block += first * second)
        for (size_t i = 0; i < first; i++)
            for (size_t k = 0; k < second; k++)
                swapped[block + k * first + i] = cells[block + i * second + k];
    hn_arena_release(arena, cells);
    return swapped;
}

static size_t *even_ends(hn_arena *arena, const hn_row_matrix *m)
{
    size_t *ends = HN_ARRAY(arena, size_t, m->examples);
    for (size_t i = 0; i < m->examples; i++)
        ends[i] = m->rows / m->examples * (i + 1);
    return ends;
}

static void drop_padding(hn_row_matrix *m, double *cells, size_t *ends, hn_mask mask,
                         const hn_tensor *tensor)
{
    size_t tokens = (size_t)tensor->dims[1], rows_each = m->rows / m->examples / tokens;
    size_t size = rows_each * m->columns, kept = 0;
    for (size_t example = 0; example < m->examples; example++) {
        for (size_t i = 0; i < tokens; i++) {
            if (hn_mask_shows(mask, tensor, example * tokens + i))
                memmove(cells + kept++ * size, cells + (example * tokens + i) * size,
                        size * sizeof *cells);
        }
        ends[example] = kept * rows_each;
    }
    m->rows = kept * rows_each;
}

hn_row_matrix hn_row_matrix_of(hn_arena *arena, const hn_tensor *tensor, int column_axis,
                               hn_mask mask, const hn_tensor *mask_tensor)
{
    int axis = column_axis < tensor->rank ? column_axis : -1;
    hn_row_matrix m = {.columns = axis < 0 ? 1 : (size_t)tensor->dims[axis]};
    if (tensor->count == 0)
        return m;
    m.rows = tensor->count / m.columns;
    m.examples = tensor->rank > 0 && axis != 0 ? (size_t)tensor->dims[0] : 1;
    double *cells = read_cells(arena, tensor);
    if (axis >= 0)
        cells = swap_axes(arena, cells, hn_dims_count(tensor->dims, 0, axis), m.columns,
                          hn_dims_count(tensor->dims, axis + 1, tensor->rank));
    size_t *ends = even_ends(arena, &m);
    m.has_tokens = axis != 0 && axis != 1 && follows_mask(tensor, mask_tensor);
    if (m.has_tokens && hn_mask_pads(mask, mask_tensor))
        drop_padding(&m, cells, ends, mask, mask_tensor);
    m.cells = cells;
    m.ends = ends;
    return m;
}

hn_row_matrix hn_token_matrix(hn_arena *arena, const hn_tensor *tensor, hn_mask mask,
                              const hn_tensor *mask_tensor)
{
    const double never = -1e4;
    hn_row_matrix m = hn_row_matrix_of(arena, tensor, 1, mask, mask_tensor);
    for (size_t i = 0; follows_mask(tensor, mask_tensor) && i < tensor->count; i++)
        if (!hn_mask_shows(mask, mask_tensor, i))
            ((double *)m.cells)[i] = never;
    return m;
}

hn_row_matrix hn_selection_matrix(hn_arena *arena, const hn_tensor *tensor, const hn_origin *origin)
{
    int axis = origin->row_axis < tensor->rank ? origin->row_axis : -1;
    size_t before = hn_dims_count(tensor->dims, 0, axis < 0 ? 0 : axis);
    size_t after = hn_dims_count(tensor->dims, axis + 1, tensor->rank);
    size_t count = axis < 0 ? 1 : (size_t)tensor->dims[axis];
    hn_row_matrix m = {.examples = origin->grouped ? before : 1};
    m.rows = m.examples * count;
    m.columns = origin->grouped ? after : before * after;
    m.ends = even_ends(arena, &m);
    const double *cells = m.cells = read_cells(arena, tensor);
    if (origin->grouped || before < 2)
        return m;
    double *moved = HN_ARRAY(arena, double, tensor->count);
    for (size_t i = 0; i < before * count; i++)
        memcpy(moved + (i % count * before + i / count) * after, cells + i * after,
               after * sizeof *cells);
    m.cells = moved;
    return m;
}
