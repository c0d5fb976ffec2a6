/* Kernels that make tensors, or move elements in a way that shapes alone decide. */
#include "base/checked.h"
#include "infer/kernels_fold.h"

static hn_evaluation fold_reshape(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0), *like = fold->expected;
    if (x->count != like->count)
        return HN_UNDEFINED_RESULT;
    return hn_fold_return(fold, hn_tensor_reshaped(fold->arena, x, like->rank, like->dims));
}

static int64_t clamp(int64_t value, int64_t lowest, int64_t highest)
{
    value = value < lowest ? lowest : value;
    return value > highest ? highest : value;
}

static int64_t from_end(int64_t index, int64_t size)
{
    return index < 0 ? index + size : index;
}

static hn_evaluation fold_shape(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0);
    int64_t start = clamp(from_end(hn_attr_int(fold->node, "start"), x->rank), 0, x->rank);
    int64_t end = from_end(hn_attr_int_or(fold->node, "end", x->rank), x->rank);
    size_t count = (size_t)(clamp(end, start, x->rank) - start);
    return hn_fold_return(fold,
                          hn_tensor_int64s(fold->arena, count ? x->dims + start : NULL, count));
}

static hn_evaluation fold_size(const hn_fold *fold)
{
    double count = (double)hn_fold_input(fold, 0)->count;
    return hn_fold_return(fold, hn_tensor_scalar(fold->arena, HN_INT64, count));
}

static hn_evaluation fold_transpose(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0);
    hn_ints given = hn_attr_ints(fold->node, "perm");
    if (given.count && given.count != x->rank)
        return HN_UNDEFINED_RESULT;
    int64_t *perm = HN_ARRAY(fold->scratch, int64_t, x->rank);
    bool *seen = HN_ARRAY(fold->scratch, bool, x->rank);
    for (int axis = 0; axis < x->rank; axis++) {
        perm[axis] = given.count ? given.items[axis] : x->rank - 1 - axis;
        if (perm[axis] < 0 || perm[axis] >= x->rank || seen[perm[axis]])
            return HN_UNDEFINED_RESULT;
        seen[perm[axis]] = true;
    }
    return hn_fold_return(fold, hn_tensor_transpose(fold->arena, x, perm));
}

static hn_evaluation fold_concat(const hn_fold *fold)
{
    int count = fold->node->input_count;
    const hn_tensor **parts = HN_ARRAY(fold->scratch, const hn_tensor *, count);
    for (int i = 0; i < count; i++)
        parts[i] = hn_fold_input(fold, i);
    int64_t axis = hn_attr_int_or(fold->node, "axis", 1);
    if (!hn_wrap_index(&axis, parts[0]->rank))
        return HN_UNDEFINED_RESULT;
    return hn_fold_return(fold, hn_tensor_concat(fold->arena, parts, count, (int)axis));
}

static hn_evaluation fold_split(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0);
    int64_t axis = hn_attr_int(fold->node, "axis"), start = 0;
    if (!hn_wrap_index(&axis, x->rank))
        return HN_UNDEFINED_RESULT;
    for (int i = 0; i < fold->node->output_count; i++) {
        const hn_tensor *like = &fold->expected[i];
        if (like->rank != x->rank || like->dims[axis] > x->dims[axis] - start)
            return HN_UNDEFINED_RESULT;
        fold->outputs[i] = hn_tensor_slice(fold->arena, x, (int)axis, start, like->dims[axis]);
        start += like->dims[axis];
    }
    return start == x->dims[axis] ? HN_EVALUATED : HN_UNDEFINED_RESULT;
}

typedef struct {
    int64_t start, step, length; /* a step of 0 marks an axis that is taken whole */
} axis_slice;

static axis_slice slice_axis(int64_t size, int64_t start, int64_t end, int64_t step)
{
    bool forward = step > 0;
    start = clamp(from_end(start, size), 0, forward ? size : size - 1);
    end = clamp(from_end(end, size), forward ? 0 : -1, forward ? size : size - 1);
    if (forward ? end <= start : end >= start)
        return (axis_slice){.step = 1};
    int64_t length = 1 + (end - start + (forward ? -1 : 1)) / step;
    return (axis_slice){start, length > 1 ? step : 1, length};
}

static hn_evaluation read_slices(const hn_fold *fold, const hn_tensor *x, axis_slice *slices)
{
    hn_ints starts, ends, axes, steps;
    if (!hn_node_ints(fold->node, "starts", &starts) || !hn_node_ints(fold->node, "ends", &ends) ||
        !hn_node_ints(fold->node, "axes", &axes) || !hn_node_ints(fold->node, "steps", &steps))
        return HN_NO_KERNEL;
    if (ends.count != starts.count || (axes.count && axes.count != starts.count) ||
        (steps.count && steps.count != starts.count))
        return HN_UNDEFINED_RESULT;
    for (int i = 0; i < starts.count; i++) {
        int64_t axis = axes.count ? axes.items[i] : i, step = steps.count ? steps.items[i] : 1;
        if (!hn_wrap_index(&axis, x->rank) || slices[axis].step || step == 0)
            return HN_UNDEFINED_RESULT;
        /* ONNX Runtime takes these ends to mean "all the way", and the standard does not. */
        if (step < 0 && (ends.items[i] == INT64_MAX || ends.items[i] == INT32_MAX))
            return HN_NO_KERNEL;
        slices[axis] = slice_axis(x->dims[axis], starts.items[i], ends.items[i], step);
    }
    return HN_EVALUATED;
}

static hn_evaluation fold_slice(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0);
    axis_slice *slices = HN_ARRAY(fold->scratch, axis_slice, x->rank);
    hn_evaluation outcome = read_slices(fold, x, slices);
    if (outcome != HN_EVALUATED)
        return outcome;
    int64_t *dims = HN_ARRAY(fold->scratch, int64_t, x->rank), stride = (int64_t)x->count;
    hn_walk walk;
    hn_walk_start(&walk, 0);
    for (int axis = 0; axis < x->rank; axis++) {
        axis_slice slice = slices[axis].step ? slices[axis] : (axis_slice){0, 1, x->dims[axis]};
        stride = stride ? stride / x->dims[axis] : 0;
        dims[axis] = slice.length;
        walk.at += slice.start * stride;
        hn_walk_add_axis(&walk, slice.length, slice.step * stride);
    }
    return hn_fold_return(fold, hn_tensor_collect(fold->arena, x, &walk, x->rank, dims));
}

static hn_evaluation collect(const hn_fold *fold, const hn_tensor *source, hn_walk *walk)
{
    const hn_tensor *like = fold->expected;
    return hn_fold_return(fold,
                          hn_tensor_collect(fold->arena, source, walk, like->rank, like->dims));
}

static hn_evaluation fold_expand(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0);
    hn_walk walk;
    if (!hn_fold_walk(fold, x, &walk))
        return HN_UNDEFINED_RESULT;
    return x->count == fold->expected->count ? fold_reshape(fold) : collect(fold, x, &walk);
}

static hn_evaluation fold_tile(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0), *like = fold->expected;
    if (x->rank != like->rank || fold->node->schema->since < 6 || (like->count && !x->count))
        return HN_NO_KERNEL;
    hn_walk walk;
    hn_walk_start(&walk, 0);
    int64_t stride = (int64_t)x->count;
    for (int axis = 0; like->count && axis < x->rank; axis++) {
        stride /= x->dims[axis];
        hn_walk_add_axis(&walk, like->dims[axis] / x->dims[axis], 0);
        hn_walk_add_axis(&walk, x->dims[axis], stride);
    }
    return collect(fold, x, &walk);
}

static hn_evaluation fold_constant_of_shape(const hn_fold *fold)
{
    const hn_tensor *value = hn_attr_tensor(fold->node, "value");
    if (!value) {
        hn_fold_result(fold);
        return HN_EVALUATED;
    }
    if (value->count != 1)
        return HN_UNDEFINED_RESULT;
    hn_walk walk;
    hn_walk_start(&walk, 0);
    hn_walk_add_axis(&walk, (int64_t)fold->expected->count, 0);
    return collect(fold, value, &walk);
}

/* ONNX Runtime adds the step again and again, so that its floats drift. */
static hn_evaluation fold_range(const hn_fold *fold)
{
    const hn_tensor *start = hn_fold_input(fold, 0), *delta = hn_fold_input(fold, 2);
    hn_dtype dtype = fold->expected->dtype;
    if (start->count != 1 || delta->count != 1 || start->dtype != dtype || delta->dtype != dtype)
        return HN_UNDEFINED_RESULT;
    if (!hn_dtype_is_plain(dtype) || dtype == HN_FLOAT16 || dtype == HN_BFLOAT16)
        return HN_NO_KERNEL;
    hn_tensor *out = hn_fold_result(fold);
    if (out->count)
        hn_tensor_copy(out, 0, start, 0, 1);
    for (size_t i = 1; i < out->count; i++) {
        if (hn_dtype_is_real(dtype)) {
            hn_tensor_set_double(out, i, hn_tensor_double(out, i - 1) + hn_tensor_double(delta, 0));
            continue;
        }
        int64_t next;
        if (!hn_checked_add(hn_tensor_int(out, i - 1), hn_tensor_int(delta, 0), &next))
            return HN_UNDEFINED_RESULT;
        hn_tensor_set_int(out, i, next);
    }
    return HN_EVALUATED;
}

static hn_evaluation fold_trilu(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0), *k = hn_fold_input(fold, 1);
    if (x->rank < 2 || (k && (k->count != 1 || k->dtype != HN_INT64)))
        return HN_UNDEFINED_RESULT;
    if (!hn_dtype_is_movable(x->dtype))
        return HN_NO_KERNEL;
    int64_t rows = x->dims[x->rank - 2], columns = x->dims[x->rank - 1];
    int64_t diagonal = k ? clamp(hn_tensor_int(k, 0), -rows, columns) : 0;
    bool upper = hn_attr_int(fold->node, "upper") != 0;
    hn_tensor *out = hn_tensor_new(fold->arena, x->dtype, x->rank, x->dims);
    for (int64_t at = 0, row = 0; at < (int64_t)x->count; at += columns, row = (row + 1) % rows) {
        int64_t border = clamp(row + diagonal + !upper, 0, columns);
        size_t first = (size_t)(upper ? at + border : at);
        hn_tensor_copy(out, first, x, first, (size_t)(upper ? columns - border : border));
    }
    return hn_fold_return(fold, out);
}

typedef enum { PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_WRAP, PAD_UNKNOWN } pad_mode;

static pad_mode pad_mode_of(const hn_node *node)
{
    static const char *const names[] = {"constant", "edge", "reflect", "wrap"};
    int mode = 0;
    while (mode < PAD_UNKNOWN && !hn_streq(names[mode], hn_attr_string(node, "mode")))
        mode++;
    return (pad_mode)mode;
}

/* Where an entry of a padded axis comes from, or -1 for the constant. */
static int64_t padded_source(pad_mode mode, int64_t index, int64_t size)
{
    if (index >= 0 && index < size)
        return index;
    if (mode == PAD_EDGE)
        return index < 0 ? 0 : size - 1;
    if (mode == PAD_REFLECT)
        return index < 0 ? -index : 2 * (size - 1) - index;
    if (mode == PAD_WRAP)
        return index < 0 ? index + size : index - size;
    return -1;
}

/* Runtimes disagree on borders that are cropped first, or that go round more than once. */
static bool runtimes_agree_on(pad_mode mode, int64_t pad, int64_t size)
{
    if (mode == PAD_CONSTANT)
        return pad >= -size && pad <= INT32_MAX;
    int64_t most = mode == PAD_EDGE ? INT32_MAX : mode == PAD_WRAP ? size : size - 1;
    return pad == 0 || (pad > 0 && size > 0 && pad <= most);
}

/* The padding before each axis, or NULL. */
static const int64_t *leading_pads(const hn_fold *fold, const hn_tensor *x, pad_mode mode)
{
    if (fold->expected->rank != x->rank)
        return NULL;
    const int64_t *before = hn_pad_amounts(fold->scratch, fold->node);
    for (int axis = 0; before && axis < x->rank; axis++) {
        int64_t size = x->dims[axis], growth = fold->expected->dims[axis] - size;
        if (!runtimes_agree_on(mode, before[axis], size) ||
            !runtimes_agree_on(mode, growth - before[axis], size))
            return NULL;
    }
    return before;
}

static hn_evaluation fold_pad(const hn_fold *fold)
{
    const hn_tensor *x = hn_fold_input(fold, 0), *fill = hn_fold_input(fold, 2);
    pad_mode mode = pad_mode_of(fold->node);
    if (mode == PAD_UNKNOWN || !hn_dtype_is_plain(x->dtype) || x->dtype != fold->expected->dtype)
        return HN_NO_KERNEL;
    if (!fill)
        fill = hn_tensor_scalar(fold->scratch, x->dtype, hn_attr_float(fold->node, "value"));
    const int64_t *before = leading_pads(fold, x, mode);
    if (!before || fill->count != 1 || fill->dtype != x->dtype)
        return HN_NO_KERNEL;

    hn_tensor *out = hn_fold_result(fold);
    for (size_t i = 0; i < out->count; i++) {
        int64_t rest = (int64_t)i, at = 0, stride = 1;
        for (int axis = x->rank - 1; axis >= 0 && at >= 0; axis--) {
            int64_t from =
                padded_source(mode, rest % out->dims[axis] - before[axis], x->dims[axis]);
            at = from < 0 ? -1 : at + from * stride;
            rest /= out->dims[axis];
            stride *= x->dims[axis];
        }
        hn_tensor_copy(out, i, at < 0 ? fill : x, at < 0 ? 0 : (size_t)at, 1);
    }
    return HN_EVALUATED;
}

hn_kernels hn_layout_kernels = {
    [HN_OP_Concat] = fold_concat,       [HN_OP_ConstantOfShape] = fold_constant_of_shape,
    [HN_OP_Expand] = fold_expand,       [HN_OP_Flatten] = fold_reshape,
    [HN_OP_Identity] = fold_reshape,    [HN_OP_Pad] = fold_pad,
    [HN_OP_Range] = fold_range,         [HN_OP_Reshape] = fold_reshape,
    [HN_OP_Shape] = fold_shape,         [HN_OP_Size] = fold_size,
    [HN_OP_Slice] = fold_slice,         [HN_OP_Split] = fold_split,
    [HN_OP_Squeeze] = fold_reshape,     [HN_OP_Tile] = fold_tile,
    [HN_OP_Transpose] = fold_transpose, [HN_OP_Trilu] = fold_trilu,
    [HN_OP_Unsqueeze] = fold_reshape,
};
