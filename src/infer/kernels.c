#include <math.h>

#include "infer/kernels_fold.h"
#include "ir/model.h"

hn_tensor *hn_fold_result(const hn_fold *fold)
{
    const hn_tensor *like = fold->expected;
    hn_tensor *result = hn_tensor_new(fold->arena, like->dtype, like->rank, like->dims);
    fold->outputs[0] = result;
    return result;
}

hn_evaluation hn_fold_return(const hn_fold *fold, const hn_tensor *result)
{
    if (result && result->origin) /* an input, which must not bring its spelling along */
        result = hn_tensor_reshaped(fold->arena, result, result->rank, result->dims);
    fold->outputs[0] = result;
    return result ? HN_EVALUATED : HN_NO_KERNEL;
}

bool hn_fold_walk(const hn_fold *fold, const hn_tensor *operand, hn_walk *walk)
{
    const hn_tensor *like = fold->expected;
    if (operand->rank > like->rank || !hn_fits_within(operand, like))
        return false;
    hn_walk_broadcast(walk, operand->rank, operand->dims, like->rank, like->dims);
    return true;
}

bool hn_tensor_has_nan(const hn_tensor *tensor)
{
    for (size_t i = 0; hn_dtype_is_float(tensor->dtype) && i < tensor->count; i++)
        if (isnan(hn_tensor_double(tensor, i)))
            return true;
    return false;
}

bool hn_integer_holds(hn_dtype dtype, double value)
{
    bool is_signed = hn_dtype_is_signed(dtype);
    double beyond = ldexp(1, hn_dtype_bits(dtype) - is_signed);
    return trunc(value) >= (is_signed ? -beyond : 0) && value < beyond;
}

static hn_kernel *find_kernel(hn_op op)
{
    return hn_layout_kernels[op]     ? hn_layout_kernels[op]
           : hn_indexing_kernels[op] ? hn_indexing_kernels[op]
           : hn_reducing_kernels[op] ? hn_reducing_kernels[op]
                                     : hn_elementwise_kernel(op);
}

static bool describe(hn_arena *arena, const hn_value *output, hn_tensor *out)
{
    if (!output || output->type->kind != HN_TYPE_TENSOR || !output->type->dtype)
        return false;
    hn_shape shape = output->type->shape;
    if (hn_shape_count(shape) < 0)
        return false;
    int64_t *dims = HN_ARRAY(arena, int64_t, shape.rank);
    for (int axis = 0; axis < shape.rank; axis++)
        dims[axis] = shape.dims[axis].constant;
    *out = (hn_tensor){.dtype = output->type->dtype, .rank = shape.rank, .dims = dims};
    return hn_tensor_measure(out->dtype, out->rank, dims, &out->count, &out->size);
}

static bool is_like(const hn_tensor *tensor, const hn_tensor *like)
{
    return tensor && tensor->dtype == like->dtype && hn_tensor_same_shape(tensor, like);
}

static hn_evaluation run(hn_kernel *kernel, hn_fold fold)
{
    const hn_node *node = fold.node;
    hn_tensor *expected = HN_ARRAY(fold.scratch, hn_tensor, node->output_count);
    for (int i = 0; i < node->output_count; i++)
        if (!describe(fold.scratch, node->outputs[i], &expected[i]))
            return HN_NO_KERNEL;
    fold.expected = expected;
    hn_evaluation outcome = kernel(&fold);
    for (int i = 0; outcome == HN_EVALUATED && i < node->output_count; i++)
        if (!is_like(fold.outputs[i], &expected[i]))
            outcome = HN_NO_KERNEL;
    return outcome;
}

static bool has_constant_inputs(const hn_node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (hn_input(node, i) && !hn_constant(hn_input(node, i)))
            return false;
    for (int i = 0; i < node->attr_count; i++)
        if (node->attrs[i].reference)
            return false;
    return true;
}

hn_evaluation hn_evaluate(const hn_node *node, const hn_tensor **outputs)
{
    for (int i = 0; i < node->output_count; i++)
        outputs[i] = NULL;
    hn_kernel *kernel = find_kernel(node->op);
    if (!kernel || !has_constant_inputs(node))
        return HN_NO_KERNEL;
    hn_fold fold = {.node = node,
                    .arena = node->graph->model->arena,
                    .scratch = hn_arena_new(),
                    .outputs = outputs};
    hn_evaluation outcome = run(kernel, fold);
    hn_arena_free(fold.scratch);
    return outcome;
}
