#include "quant/values.h"

#include "ops/traits.h"

bool hn_is_row(const hn_value *value, size_t count)
{
    const hn_tensor *tensor = hn_constant(value);
    return tensor && hn_dtype_is_real(tensor->dtype) && tensor->rank > 0 &&
           tensor->count == count && (size_t)tensor->dims[tensor->rank - 1] == count;
}

bool hn_reads_data(const hn_use *use)
{
    return !use->node || !hn_op_has(use->node->op, HN_TRAIT_SHAPE_ONLY);
}

size_t hn_count_data_uses(const hn_value *value)
{
    size_t count = 0;
    HN_EACH_USE (use, value)
        count += hn_reads_data(use);
    return count;
}
