#include "tensor/arith.h"

#include <math.h>

#include "tensor/walk.h"

/* Elements are widened a block at a time, so that the doubles never leave the cache. */
enum { BLOCK = 512 };

static size_t block_size(const hn_tensor *tensor, size_t first)
{
    size_t left = tensor->count - first;
    return left < BLOCK ? left : BLOCK;
}

static void read_broadcast(const hn_tensor *tensor, hn_walk *walk, size_t count, double *out)
{
    for (size_t done = 0; done < count;) {
        hn_run run = hn_walk_run(walk, count - done);
        if (run.step) {
            hn_tensor_read_doubles(tensor, run.first, run.count, out + done);
        } else {
            double value = hn_tensor_double(tensor, run.first);
            for (size_t i = 0; i < run.count; i++)
                out[done + i] = value;
        }
        done += run.count;
    }
}

static void combine(hn_arith op, double *restrict a, const double *restrict b, size_t count)
{
#define EACH(result)                   \
    for (size_t i = 0; i < count; i++) \
    a[i] = (result)

    switch (op) {
    case HN_ADD:
        EACH(a[i] + b[i]);
        break;
    case HN_SUB:
        EACH(a[i] - b[i]);
        break;
    case HN_MUL:
        EACH(a[i] * b[i]);
        break;
    case HN_DIV:
        EACH(a[i] / b[i]);
        break;
    case HN_POW:
        EACH(pow(a[i], b[i]));
        break;
    case HN_MIN:
        EACH(b[i] < a[i] || isnan(b[i]) ? b[i] : a[i]);
        break;
    case HN_MAX:
        EACH(b[i] > a[i] || isnan(b[i]) ? b[i] : a[i]);
        break;
    }
#undef EACH
}

static int64_t size_from_end(const hn_tensor *tensor, int distance)
{
    return distance <= tensor->rank ? tensor->dims[tensor->rank - distance] : 1;
}

hn_tensor *hn_tensor_arith(hn_arena *arena, hn_arith op, const hn_tensor *a, const hn_tensor *b,
                           hn_dtype result)
{
    int rank = a->rank > b->rank ? a->rank : b->rank;
    int64_t *dims = HN_ARRAY(arena, int64_t, rank);
    for (int axis = 0; axis < rank; axis++) {
        int64_t of_a = size_from_end(a, rank - axis), of_b = size_from_end(b, rank - axis);
        if (of_a != of_b && of_a != 1 && of_b != 1)
            return NULL;
        dims[axis] = of_a == 1 ? of_b : of_a;
    }

    hn_tensor *out = hn_tensor_new(arena, result, rank, dims);
    hn_walk over_a, over_b;
    hn_walk_broadcast(&over_a, a->rank, a->dims, rank, dims);
    hn_walk_broadcast(&over_b, b->rank, b->dims, rank, dims);
    double left[BLOCK], right[BLOCK];
    for (size_t first = 0; first < out->count; first += BLOCK) {
        size_t count = block_size(out, first);
        read_broadcast(a, &over_a, count, left);
        read_broadcast(b, &over_b, count, right);
        combine(op, left, right, count);
        hn_tensor_write_doubles(out, first, count, left);
    }
    return out;
}

hn_tensor *hn_tensor_map(hn_arena *arena, double (*function)(double), const hn_tensor *tensor,
                         hn_dtype result)
{
    hn_tensor *out = hn_tensor_new(arena, result, tensor->rank, tensor->dims);
    double block[BLOCK];
    for (size_t first = 0; first < out->count; first += BLOCK) {
        size_t count = block_size(out, first);
        hn_tensor_read_doubles(tensor, first, count, block);
        for (size_t i = 0; function && i < count; i++)
            block[i] = function(block[i]);
        hn_tensor_write_doubles(out, first, count, block);
    }
    return out;
}
