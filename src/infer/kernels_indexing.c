/* Kernels that move elements as another tensor says. */
#include "infer/kernels_fold.h"

static bool can_index(const hn_fold *fold, const hn_tensor *x, const hn_tensor *indices)
{
    return hn_dtype_is_movable(x->dtype) && x->dtype == fold->expected->dtype &&
           (indices->dtype == HN_INT64 || indices->dtype == HN_INT32);
}

/* Whether the output is that many slices. Counts may be huge where a tensor is empty. */
static bool is_made_of(const hn_fold *fold, size_t groups, size_t slices, size_t slice_size)
{
    return (double)groups * (double)slices * (double)slice_size == (double)fold->expected->count;
}

static hn_evaluation fold_gather(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0), *indices = hn_fold_input(fold, 1);
    int64_t axis = hn_attr_int(fold->node, "axis");
    if (!can_index(fold, x, indices) || !hn_wrap_index(&axis, x->rank))
        return HN_NO_KERNEL;
    int64_t size = x->dims[axis];
    size_t inner = hn_dims_count(x->dims, (int)axis + 1, x->rank);
    if (!is_made_of(fold, hn_dims_count(x->dims, 0, (int)axis), indices->count, inner))
        return HN_NO_KERNEL;
    int64_t *picks = HN_ARRAY(fold->scratch, int64_t, indices->count);
    for (size_t i = 0; i < indices->count; i++) {
        picks[i] = hn_tensor_int(indices, i);
        if (!hn_wrap_index(&picks[i], size))
            return HN_UNDEFINED_RESULT;
    }
    hn_tensor *out = hn_fold_result(fold);
    for (size_t done = 0, base = 0; done < out->count; base += (size_t)size)
        for (size_t i = 0; i < indices->count; i++, done += inner)
            hn_tensor_copy(out, done, x, (base + (size_t)picks[i]) * inner, inner);
    return HN_EVALUATED;
}

static hn_evaluation fold_gather_elements(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0), *indices = hn_fold_input(fold, 1);
    int64_t axis = hn_attr_int(fold->node, "axis");
    if (!can_index(fold, x, indices) || !hn_wrap_index(&axis, x->rank) ||
        indices->rank != x->rank || indices->count != fold->expected->count)
        return HN_NO_KERNEL;
    hn_walk others; /* over the axes that the indices leave as they are */
    hn_walk_start(&others, 0);
    for (int i = 0; i < x->rank; i++) {
        if (i != axis && indices->dims[i] > x->dims[i])
            return HN_UNDEFINED_RESULT;
        if (indices->dims[i] > 1)
            hn_walk_add_axis(&others, indices->dims[i],
                             i == axis ? 0 : (int64_t)hn_dims_count(x->dims, i + 1, x->rank));
    }
    size_t stride = hn_dims_count(x->dims, (int)axis + 1, x->rank);
    hn_tensor *out = hn_fold_result(fold);
    for (size_t i = 0; i < out->count; i++) {
        int64_t pick = hn_tensor_int(indices, i);
        if (!hn_wrap_index(&pick, x->dims[axis]))
            return HN_UNDEFINED_RESULT;
        hn_tensor_copy(out, i, x, hn_walk_next(&others) + (size_t)pick * stride, 1);
    }
    return HN_EVALUATED;
}

/* Indices whose last axis holds coordinates, each tuple naming a slice of the data. */
typedef struct {
    const hn_tensor *indices;
    const int64_t *sizes; /* of the axes that a tuple covers */
    int length;
    size_t count, slice_size;
} tuples;

static bool read_tuples(const hn_tensor *x, const hn_tensor *indices, int64_t skipped, tuples *out)
{
    if (skipped < 0 || skipped >= indices->rank)
        return false;
    int64_t length = indices->dims[indices->rank - 1];
    if (length < 1 || length > x->rank - skipped)
        return false;
    *out = (tuples){indices, x->dims + skipped, (int)length, indices->count / (size_t)length,
                    hn_dims_count(x->dims, (int)(skipped + length), x->rank)};
    return true;
}

/* Turns the number of a batch, in *at, into the first element of a tuple's slice within it. */
static bool locate(const tuples *t, size_t tuple, size_t *at)
{
    for (int i = 0; i < t->length; i++) {
        int64_t pick = hn_tensor_int(t->indices, tuple * (size_t)t->length + (size_t)i);
        if (!hn_wrap_index(&pick, t->sizes[i]))
            return false;
        *at = *at * (size_t)t->sizes[i] + (size_t)pick;
    }
    *at *= t->slice_size;
    return true;
}

static hn_evaluation fold_gather_nd(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0), *indices = hn_fold_input(fold, 1);
    int64_t batch_axes = hn_attr_int(fold->node, "batch_dims");
    tuples t;
    if (!can_index(fold, x, indices) || !read_tuples(x, indices, batch_axes, &t) ||
        !is_made_of(fold, 1, t.count, t.slice_size))
        return HN_NO_KERNEL;
    for (int axis = 0; axis < batch_axes; axis++)
        if (x->dims[axis] != indices->dims[axis])
            return HN_NO_KERNEL;
    size_t per_batch = hn_dims_count(indices->dims, (int)batch_axes, indices->rank - 1);
    hn_tensor *out = hn_fold_result(fold);
    for (size_t i = 0; i < t.count; i++) {
        size_t at = i / per_batch;
        if (!locate(&t, i, &at))
            return HN_UNDEFINED_RESULT;
        hn_tensor_copy(out, i * t.slice_size, x, at, t.slice_size);
    }
    return HN_EVALUATED;
}

static hn_evaluation fold_scatter_nd(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0), *indices = hn_fold_input(fold, 1);
    const hn_tensor *updates = hn_fold_input(fold, 2);
    const char *reduction = hn_attr_string(fold->node, "reduction");
    tuples t;
    if ((*reduction && !hn_streq(reduction, "none")) || !can_index(fold, x, indices) ||
        !read_tuples(x, indices, 0, &t) || updates->dtype != x->dtype ||
        (double)updates->count != (double)t.count * (double)t.slice_size)
        return HN_NO_KERNEL;
    hn_tensor *out = hn_tensor_new(fold->arena, x->dtype, x->rank, x->dims);
    hn_tensor_copy(out, 0, x, 0, x->count);
    for (size_t i = 0; i < t.count; i++) {
        size_t at = 0;
        if (!locate(&t, i, &at))
            return HN_UNDEFINED_RESULT;
        hn_tensor_copy(out, at, updates, i * t.slice_size, t.slice_size);
    }
    return hn_fold_return(fold, out);
}

static hn_evaluation fold_where(const hn_fold *fold)
{
    const hn_tensor *condition = hn_fold_input(fold, 0), *x = hn_fold_input(fold, 1);
    const hn_tensor *y = hn_fold_input(fold, 2);
    hn_walk over_condition, over_x, over_y;
    if (condition->dtype != HN_BOOL || !hn_dtype_is_movable(x->dtype) || y->dtype != x->dtype ||
        x->dtype != fold->expected->dtype || !hn_fold_walk(fold, condition, &over_condition) ||
        !hn_fold_walk(fold, x, &over_x) || !hn_fold_walk(fold, y, &over_y))
        return HN_NO_KERNEL;
    hn_tensor *out = hn_fold_result(fold);
    for (size_t i = 0; i < out->count; i++) {
        size_t in_x = hn_walk_next(&over_x), in_y = hn_walk_next(&over_y);
        bool first = condition->data[hn_walk_next(&over_condition)] != 0;
        hn_tensor_copy(out, i, first ? x : y, first ? in_x : in_y, 1);
    }
    return HN_EVALUATED;
}

hn_kernels hn_indexing_kernels = {
    [HN_OP_Gather] = fold_gather,      [HN_OP_GatherElements] = fold_gather_elements,
    [HN_OP_GatherND] = fold_gather_nd, [HN_OP_ScatterND] = fold_scatter_nd,
    [HN_OP_Where] = fold_where,
};
