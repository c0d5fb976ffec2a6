#include "tensor/layout.h"

#include <assert.h>

#include "base/checked.h"

/* What is transposed at a time: so many bytes of so many columns. */
enum { TILE_BYTES = 576, TILE_COLUMNS = 128 };

static size_t width_of(hn_dtype dtype)
{
    int bits = hn_dtype_bits(dtype);
    if (dtype == HN_STRING)
        return sizeof(hn_bytes);
    return bits % 8 ? 0 : (size_t)bits / 8;
}

static const uint8_t *elements_of(const hn_tensor *tensor)
{
    return tensor->dtype == HN_STRING ? (const uint8_t *)tensor->strings : tensor->data;
}

static uint8_t *room_of(hn_tensor *fresh)
{
    return fresh->dtype == HN_STRING ? (uint8_t *)hn_tensor_strings(fresh) : hn_tensor_data(fresh);
}

bool hn_dtype_is_movable(hn_dtype dtype)
{
    return width_of(dtype) != 0;
}

void hn_tensor_copy(hn_tensor *fresh, size_t to, const hn_tensor *source, size_t from, size_t count)
{
    size_t width = width_of(source->dtype);
    assert(to + count <= fresh->count && from + count <= source->count);
    if (count)
        memcpy(room_of(fresh) + to * width, elements_of(source) + from * width, count * width);
}

static inline void copy_spaced(uint8_t *restrict to, const uint8_t *restrict from, size_t count,
                               int64_t step, size_t width)
{
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * width, from + (int64_t)(i * width) * step, width);
}

/* A constant width turns each memcpy into one move. */
static inline void copy_run(uint8_t *to, const uint8_t *elements, hn_run run, size_t width)
{
    const uint8_t *from = elements + run.first * width;
    if (run.step == 1)
        memcpy(to, from, run.count * width);
    else if (width == 4)
        copy_spaced(to, from, run.count, run.step, 4);
    else if (width == 2)
        copy_spaced(to, from, run.count, run.step, 2);
    else if (width == 1)
        copy_spaced(to, from, run.count, run.step, 1);
    else if (width == 8)
        copy_spaced(to, from, run.count, run.step, 8);
    else
        copy_spaced(to, from, run.count, run.step, width);
}

/* A matrix whose columns are contiguous in the source, and whose rows are in the result. */
typedef struct {
    size_t rows, columns, width;
    size_t row_step;    /* in the result */
    size_t column_step; /* in the source */
} plane;

static size_t at_most(size_t size, size_t most)
{
    return size < most ? size : most;
}

/* A tile goes through a buffer, so that both tensors are touched in whole cache lines only. Read in
 * place, columns that lie a power of two apart would evict each other. */
static void transpose_plane(uint8_t *to, const uint8_t *from, plane p)
{
    uint8_t tile[TILE_COLUMNS * TILE_BYTES];
    size_t height = TILE_BYTES / p.width;
    for (size_t row = 0; row < p.rows; row += height) {
        size_t rows = at_most(p.rows - row, height);
        for (size_t column = 0; column < p.columns; column += TILE_COLUMNS) {
            hn_run run = {0, at_most(p.columns - column, TILE_COLUMNS), (int64_t)height};
            for (size_t i = 0; i < run.count; i++)
                memcpy(tile + i * TILE_BYTES, from + ((column + i) * p.column_step + row) * p.width,
                       rows * p.width);
            for (; run.first < rows; run.first++)
                copy_run(to + ((row + run.first) * p.row_step + column) * p.width, tile, run,
                         p.width);
        }
    }
}

/* The axis that is contiguous in the source, if the last one jumps about instead; else -1. */
static int crossing_axis(const hn_walk *walk)
{
    if (walk->axes[walk->rank - 1].step > 1)
        for (int axis = 0; axis < walk->rank - 1; axis++)
            if (walk->axes[axis].step == 1)
                return axis;
    return -1;
}

static void collect_planes(hn_tensor *out, const hn_tensor *tensor, const hn_walk *walk, int across)
{
    const hn_walk_axis *last = &walk->axes[walk->rank - 1];
    plane p = {.rows = (size_t)walk->axes[across].size,
               .columns = (size_t)last->size,
               .width = width_of(tensor->dtype),
               .column_step = (size_t)last->step};
    hn_walk from, to;
    hn_walk_start(&from, walk->at);
    hn_walk_start(&to, 0);
    int64_t step = (int64_t)out->count;
    for (int axis = 0; axis < walk->rank - 1; axis++) {
        step /= walk->axes[axis].size;
        if (axis == across) {
            p.row_step = (size_t)step;
            continue;
        }
        hn_walk_add_axis(&from, walk->axes[axis].size, walk->axes[axis].step);
        hn_walk_add_axis(&to, walk->axes[axis].size, step);
    }
    for (size_t done = 0; done < out->count; done += p.rows * p.columns)
        transpose_plane(room_of(out) + hn_walk_next(&to) * p.width,
                        elements_of(tensor) + hn_walk_next(&from) * p.width, p);
}

hn_tensor *hn_tensor_collect(hn_arena *arena, const hn_tensor *tensor, hn_walk *walk, int rank,
                             const int64_t *dims)
{
    size_t width = width_of(tensor->dtype);
    if (!width)
        return NULL;
    hn_tensor *out = hn_tensor_new(arena, tensor->dtype, rank, dims);
    int across = crossing_axis(walk);
    if (across >= 0) {
        collect_planes(out, tensor, walk, across);
        return out;
    }
    for (size_t done = 0; done < out->count;) {
        hn_run run = hn_walk_run(walk, out->count - done);
        copy_run(room_of(out) + done * width, elements_of(tensor), run, width);
        done += run.count;
    }
    return out;
}

hn_tensor *hn_tensor_transpose(hn_arena *arena, const hn_tensor *tensor, const int64_t *perm)
{
    int rank = tensor->rank;
    int64_t *dims = HN_ARRAY(arena, int64_t, rank);
    hn_walk walk;
    hn_walk_start(&walk, 0);
    for (int axis = 0; axis < rank; axis++) {
        dims[axis] = tensor->dims[perm[axis]];
        if (dims[axis] > 1)
            hn_walk_add_axis(&walk, dims[axis],
                             (int64_t)hn_dims_count(tensor->dims, (int)perm[axis] + 1, rank));
    }
    return hn_tensor_collect(arena, tensor, &walk, rank, dims);
}

static bool can_join(const hn_tensor *a, const hn_tensor *b, int axis)
{
    if (a->dtype != b->dtype || a->rank != b->rank)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (i != axis && a->dims[i] != b->dims[i])
            return false;
    return true;
}

hn_tensor *hn_tensor_concat(hn_arena *arena, const hn_tensor *const *tensors, int count, int axis)
{
    if (count < 1 || !hn_dtype_is_movable(tensors[0]->dtype))
        return NULL;
    int rank = tensors[0]->rank;
    int64_t *dims = HN_COPY(arena, int64_t, tensors[0]->dims, rank);
    for (int i = 1; i < count; i++)
        if (!can_join(tensors[0], tensors[i], axis) ||
            !hn_checked_add(dims[axis], tensors[i]->dims[axis], &dims[axis]))
            return NULL;

    hn_tensor *out = hn_tensor_new(arena, tensors[0]->dtype, rank, dims);
    size_t inner = hn_dims_count(dims, axis + 1, rank);
    for (size_t outer = 0, done = 0; done < out->count; outer++)
        for (int i = 0; i < count; i++) {
            size_t piece = (size_t)tensors[i]->dims[axis] * inner;
            hn_tensor_copy(out, done, tensors[i], outer * piece, piece);
            done += piece;
        }
    return out;
}

hn_tensor *hn_tensor_slice(hn_arena *arena, const hn_tensor *tensor, int axis, int64_t start,
                           int64_t length)
{
    assert(start >= 0 && length >= 0 && length <= tensor->dims[axis] - start);
    int64_t *dims = HN_COPY(arena, int64_t, tensor->dims, tensor->rank);
    int64_t inner = (int64_t)hn_dims_count(dims, axis + 1, tensor->rank);
    hn_walk walk;
    hn_walk_start(&walk, start * inner);
    hn_walk_add_axis(&walk, (int64_t)hn_dims_count(dims, 0, axis), dims[axis] * inner);
    hn_walk_add_axis(&walk, length * inner, 1);
    dims[axis] = length;
    return hn_tensor_collect(arena, tensor, &walk, tensor->rank, dims);
}
