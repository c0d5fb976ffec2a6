#include "data/convert.h"

#include <math.h>

#include "base/number.h"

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

static const char *element_text(hn_arena *arena, const hn_tensor *tensor, size_t index)
{
    if (tensor->dtype == HN_STRING)
        return hn_string_from(arena, tensor->strings[index]);
    if (tensor->dtype == HN_UINT64)
        return hn_format(arena, "%llu", (unsigned long long)hn_tensor_int(tensor, index));
    if (!hn_dtype_is_float(tensor->dtype))
        return hn_format(arena, "%lld", (long long)hn_tensor_int(tensor, index));
    hn_text text = {.arena = arena};
    hn_real_print(&text, hn_tensor_double(tensor, index), tensor->dtype != HN_DOUBLE);
    return hn_text_string(&text);
}

void hn_add_as_texts(hn_arena *arena, const hn_tensor *tensor, hn_strings *out)
{
    if (tensor->dtype != HN_STRING && !hn_dtype_is_plain(tensor->dtype))
        return;
    for (size_t i = 0; i < tensor->count; i++)
        HN_PUSH(arena, *out, element_text(arena, tensor, i));
}
