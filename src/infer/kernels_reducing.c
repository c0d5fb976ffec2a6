/* Kernels that accumulate along axes. */
#include <float.h>
#include <math.h>

#include "infer/kernels_fold.h"

/* Beyond this many multiplications, loading a runtime is the faster way. */
#define MOST_MULTIPLICATIONS 4e6

/* Starts a walk that gives, for each element of `x` in turn, the output that it goes into. */
static bool walk_reduction(const hn_fold *fold, const hn_tensor *x, hn_walk *walk)
{
    hn_ints axes;
    if (!hn_node_ints(fold->node, "axes", &axes))
        return false;
    int64_t *kept = HN_COPY(fold->scratch, int64_t, x->dims, x->rank);
    for (int i = 0; i < (axes.count ? axes.count : x->rank); i++) {
        int64_t axis = axes.count ? axes.items[i] : i;
        if (!hn_wrap_index(&axis, x->rank))
            return false;
        kept[axis] = 1;
    }
    hn_walk_broadcast(walk, x->rank, kept, x->rank, x->dims);
    return hn_dims_count(kept, 0, x->rank) == fold->expected->count;
}

static double identity_of(hn_op op)
{
    if (op == HN_OP_ReduceMax || op == HN_OP_ReduceMin)
        return op == HN_OP_ReduceMax ? -INFINITY : INFINITY;
    return op == HN_OP_ReduceProd;
}

static double accumulate(hn_op op, double total, double value)
{
    switch (op) {
    case HN_OP_ReduceMax:
        return fmax(total, value);
    case HN_OP_ReduceMin:
        return fmin(total, value);
    case HN_OP_ReduceProd:
        return total * value;
    case HN_OP_ReduceL1:
        return total + fabs(value);
    case HN_OP_ReduceL2:
    case HN_OP_ReduceSumSquare:
        return total + value * value;
    default:
        return total + value;
    }
}

/* Whether a runtime that accumulates in the tensor's own type gets there as well. */
static bool stays_in_range(hn_dtype dtype, double total)
{
    if (hn_dtype_is_real(dtype))
        return dtype == HN_DOUBLE || !isfinite(total) || fabs(total) <= FLT_MAX;
    return fabs(total) < HN_EXACT_INTEGERS && hn_integer_holds(dtype, total);
}

static hn_evaluation fold_reduction(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0), *axes = hn_fold_input(fold, 1);
    hn_op op = fold->node->op;
    if (hn_attr_int(fold->node, "noop_with_empty_axes") && !(axes && axes->count)) {
        /* Runtimes disagree on whether the others still square or take the magnitude. */
        bool maps = op == HN_OP_ReduceL1 || op == HN_OP_ReduceL2 || op == HN_OP_ReduceSumSquare;
        return hn_fold_return(fold, maps ? NULL : x);
    }
    hn_walk walk;
    if (!x->count || !hn_dtype_is_plain(x->dtype) || x->dtype != fold->expected->dtype ||
        !walk_reduction(fold, x, &walk))
        return HN_NO_KERNEL;

    size_t count = fold->expected->count;
    double *totals = HN_ARRAY(fold->scratch, double, count);
    for (size_t i = 0; i < count; i++)
        totals[i] = identity_of(op);
    for (size_t i = 0; i < x->count; i++) {
        double *total = &totals[hn_walk_next(&walk)], value = hn_tensor_double(x, i);
        *total = accumulate(op, *total, value);
        if (isnan(value) || !stays_in_range(x->dtype, *total))
            return HN_NO_KERNEL;
    }
    for (size_t i = 0; i < count; i++) {
        if (op == HN_OP_ReduceMean)
            totals[i] /= (double)x->count / (double)count;
        else if (op == HN_OP_ReduceL2)
            totals[i] = sqrt(totals[i]);
    }
    hn_tensor_write_doubles(hn_fold_result(fold), 0, count, totals);
    return HN_EVALUATED;
}

/* Sums `line` of x into the same elements of out, rounding at each step as ONNX Runtime does. */
static void sum_along(hn_tensor *out, const hn_tensor *x, hn_run line, bool exclusive)
{
    double real = 0;
    uint64_t integer = 0;
    for (size_t i = 0, at = line.first; i < line.count; i++, at += (size_t)line.step) {
        if (hn_dtype_is_real(x->dtype)) {
            double before = real;
            real += hn_tensor_double(x, at);
            real = x->dtype == HN_DOUBLE ? real : (float)real;
            hn_tensor_set_double(out, at, exclusive ? before : real);
        } else {
            uint64_t before = integer;
            integer += (uint64_t)hn_tensor_int(x, at);
            hn_tensor_set_int(out, at, (int64_t)(exclusive ? before : integer));
        }
    }
}

static hn_evaluation fold_cumulative_sum(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0), *axes = hn_fold_input(fold, 1);
    if (!hn_dtype_is_plain(x->dtype) || axes->count != 1 || !hn_dtype_is_integer(axes->dtype))
        return HN_NO_KERNEL;
    int64_t axis = hn_tensor_int(axes, 0);
    if (!hn_wrap_index(&axis, x->rank))
        return HN_UNDEFINED_RESULT;
    size_t size = (size_t)x->dims[axis], inner = hn_dims_count(x->dims, (int)axis + 1, x->rank);
    bool reverse = hn_attr_int(fold->node, "reverse") != 0;
    bool exclusive = hn_attr_int(fold->node, "exclusive") != 0;
    hn_tensor *out = hn_tensor_new(fold->arena, x->dtype, x->rank, x->dims);
    for (size_t base = 0; base < x->count; base += size * inner)
        for (size_t first = base; first < base + inner; first++) {
            hn_run forward = {first, size, (int64_t)inner};
            hn_run backward = {first + (size - 1) * inner, size, -(int64_t)inner};
            sum_along(out, x, reverse ? backward : forward, exclusive);
        }
    return hn_fold_return(fold, out);
}

/* A matrix product of `rows` by `depth` by `columns`. */
typedef struct {
    const hn_tensor *a, *b;
    size_t rows, depth, columns;
} product;

static void multiply_row(const product *p, size_t in_a, size_t in_b, hn_tensor *out, size_t at)
{
    for (size_t column = 0; column < p->columns; column++) {
        double real = 0;
        uint64_t integer = 0;
        for (size_t i = 0, k = in_b + column; i < p->depth; i++, k += p->columns) {
            if (hn_dtype_is_real(out->dtype))
                real += hn_tensor_double(p->a, in_a + i) * hn_tensor_double(p->b, k);
            else
                integer +=
                    (uint64_t)hn_tensor_int(p->a, in_a + i) * (uint64_t)hn_tensor_int(p->b, k);
        }
        if (hn_dtype_is_real(out->dtype))
            hn_tensor_set_double(out, at + column, real);
        else
            hn_tensor_set_int(out, at + column, (int64_t)integer);
    }
}

/* The leading axes, which number the matrices. */
static hn_tensor batch_of(const hn_tensor *tensor, int matrix_rank)
{
    int rank = tensor->rank > matrix_rank ? tensor->rank - matrix_rank : 0;
    return (hn_tensor){.rank = rank, .dims = tensor->dims};
}

static hn_evaluation fold_matmul(const hn_fold *fold)
{
    const hn_tensor *a = hn_fold_input(fold, 0), *b = hn_fold_input(fold, 1),
                    *like = fold->expected;
    if (!hn_dtype_is_plain(a->dtype) || a->dtype != b->dtype || a->dtype != like->dtype ||
        !a->rank || !b->rank || a->dims[a->rank - 1] != b->dims[b->rank > 1 ? b->rank - 2 : 0])
        return HN_NO_KERNEL;
    product p = {a, b, .rows = a->rank > 1 ? (size_t)a->dims[a->rank - 2] : 1,
                 .depth = (size_t)a->dims[a->rank - 1],
                 .columns = b->rank > 1 ? (size_t)b->dims[b->rank - 1] : 1};
    hn_tensor batch_a = batch_of(a, 2), batch_b = batch_of(b, 2);
    hn_tensor batch = batch_of(like, (a->rank > 1) + (b->rank > 1));
    hn_fold batches = {.expected = &batch};
    hn_walk over_a, over_b;
    if ((double)like->count * (double)p.depth > MOST_MULTIPLICATIONS ||
        like->count != hn_dims_count(batch.dims, 0, batch.rank) * p.rows * p.columns ||
        !hn_fold_walk(&batches, &batch_a, &over_a) || !hn_fold_walk(&batches, &batch_b, &over_b))
        return HN_NO_KERNEL;

    hn_tensor *out = hn_fold_result(fold);
    for (size_t at = 0; at < out->count;) {
        size_t in_a = hn_walk_next(&over_a) * p.rows * p.depth;
        size_t in_b = hn_walk_next(&over_b) * p.depth * p.columns;
        for (size_t row = 0; row < p.rows; row++, at += p.columns)
            multiply_row(&p, in_a + row * p.depth, in_b, out, at);
    }
    return HN_EVALUATED;
}

hn_kernels hn_reducing_kernels = {
    [HN_OP_CumSum] = fold_cumulative_sum, [HN_OP_MatMul] = fold_matmul,
    [HN_OP_ReduceL1] = fold_reduction,    [HN_OP_ReduceL2] = fold_reduction,
    [HN_OP_ReduceMax] = fold_reduction,   [HN_OP_ReduceMean] = fold_reduction,
    [HN_OP_ReduceMin] = fold_reduction,   [HN_OP_ReduceProd] = fold_reduction,
    [HN_OP_ReduceSum] = fold_reduction,   [HN_OP_ReduceSumSquare] = fold_reduction,
};
