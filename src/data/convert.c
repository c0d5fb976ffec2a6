#include "data/convert.h"

#include <math.h>

static bool survives(const hn_tensor *from, const hn_tensor *to, size_t index)
{
    double before = hn_tensor_double(from, index), after = hn_tensor_double(to, index);
    if (hn_dtype_is_float(from->dtype) && hn_dtype_is_float(to->dtype))
        return isfinite(after) || !isfinite(before);
    return before == after && hn_tensor_int(from, index) == hn_tensor_int(to, index);
}

hone_status hn_convert_data(hn_arena *arena, const hn_tensor *tensor, hn_dtype dtype,
                            const hn_tensor **out, hone_error *err)
{
    *out = tensor;
    if (dtype == tensor->dtype || dtype == HN_UNDEFINED)
        return HONE_OK;
    if (!hn_dtype_is_plain(tensor->dtype) || !hn_dtype_is_plain(dtype))
        return hn_fail(err, HONE_ERROR_DATA, "it holds %s, and the input takes %s",
                       hn_dtype_name(tensor->dtype), hn_dtype_name(dtype));
    *out = hn_tensor_convert(arena, tensor, dtype);
    for (size_t i = 0; i < tensor->count; i++)
        if (!survives(tensor, *out, i))
            return hn_fail(
                err, HONE_ERROR_DATA, "it holds the %s %.15g, which the input's type, %s, cannot",
                hn_dtype_name(tensor->dtype), hn_tensor_double(tensor, i), hn_dtype_name(dtype));
    return HONE_OK;
}
