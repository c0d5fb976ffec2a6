#include "quant/grid.h"

#include <float.h>
#include <math.h>

#include "quant/floats.h"

int32_t hn_lowest_code(hn_dtype dtype)
{
    return hn_dtype_is_signed(dtype) ? -(1 << (hn_dtype_bits(dtype) - 1)) : 0;
}

int32_t hn_highest_code(hn_dtype dtype)
{
    return hn_lowest_code(dtype) + (1 << hn_dtype_bits(dtype)) - 1;
}

hn_grid hn_grid_over(hn_range range, hn_dtype dtype, bool symmetric)
{
    int32_t lowest = hn_lowest_code(dtype), steps = hn_highest_code(dtype) - lowest;
    int32_t half = steps / 2;
    double low = range.low, high = range.low == range.high ? 1 : range.high;
    double scale = fmax(symmetric ? fmax(-low, high) / half : (high - low) / steps, FLT_MIN);
    int32_t offset = symmetric ? half + 1 : (int32_t)lrint(-low / scale);
    return (hn_grid){dtype, (float)scale, lowest + offset};
}

hn_dtype hn_wide_type(hn_dtype dtype)
{
    return hn_dtype_is_signed(dtype) ? HN_INT16 : HN_UINT16;
}

hn_grid hn_grid_widened(hn_grid grid)
{
    return (hn_grid){hn_wide_type(grid.dtype), fmaxf(grid.scale / 256, FLT_MIN),
                     grid.zero_point * 256};
}

bool hn_grid_of_node(const hn_node *node, hn_grid *grid)
{
    const hn_tensor *scale = hn_constant(hn_input(node, 1)), *zero = hn_constant(hn_input(node, 2));
    const hn_value *codes = hn_quantizes(node) ? node->outputs[0] : hn_input(node, 0);
    if (!scale || scale->count != 1 || !(hn_tensor_double(scale, 0) > 0) || !codes ||
        (hn_input(node, 2) && (!zero || zero->count != 1)))
        return false;
    *grid = (hn_grid){codes->type->dtype, (float)hn_tensor_double(scale, 0),
                      zero ? (int32_t)hn_tensor_int(zero, 0) : 0};
    return true;
}

hn_range hn_tensor_range(const hn_tensor *tensor)
{
    hn_range range = {0, 0};
    for (size_t i = 0; i < tensor->count; i++) {
        float value = hn_float_at(tensor->data, i);
        if (isnan(value))
            return (hn_range){NAN, NAN};
        range = (hn_range){hn_smaller(value, range.low), hn_larger(value, range.high)};
    }
    return range;
}

hn_tensor *hn_grid_encode(hn_arena *arena, hn_grid grid, const hn_tensor *tensor)
{
    hn_tensor *codes = hn_tensor_new(arena, grid.dtype, tensor->rank, tensor->dims);
    long lowest = hn_lowest_code(grid.dtype), highest = hn_highest_code(grid.dtype);
    for (size_t i = 0; i < tensor->count; i++) {
        long code = lrintf(hn_float_at(tensor->data, i) / grid.scale) + grid.zero_point;
        code = code < lowest ? lowest : code;
        hn_tensor_set_int(codes, i, code > highest ? highest : code);
    }
    return codes;
}
