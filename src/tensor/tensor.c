#include "tensor/tensor.h"

#include <assert.h>
#include <math.h>

#include "base/checked.h"
#include "base/map.h"
#include "tensor/arith.h"

bool hn_tensor_measure(hn_dtype dtype, int rank, const int64_t *dims, size_t *count, size_t *size)
{
    /* Zeros stay out of the product, so that strides of an empty tensor cannot overflow either. */
    int64_t elements = 1, bits;
    bool empty = false;
    for (int i = 0; i < rank; i++) {
        empty |= dims[i] == 0;
        if (dims[i] < 0 || (dims[i] > 0 && !hn_checked_mul(elements, dims[i], &elements)))
            return false;
    }
    if (empty)
        elements = 0;
    if (!hn_checked_mul(elements, hn_dtype_bits(dtype), &bits))
        return false;
    *count = (size_t)elements;
    *size = (size_t)(bits / 8 + (bits % 8 != 0));
    return true;
}

hn_tensor *hn_tensor_new(hn_arena *arena, hn_dtype dtype, int rank, const int64_t *dims)
{
    hn_tensor *tensor = HN_NEW(arena, hn_tensor);
    tensor->dtype = dtype;
    tensor->rank = rank;
    tensor->dims = HN_COPY(arena, int64_t, dims, rank);
    if (!hn_tensor_measure(dtype, rank, dims, &tensor->count, &tensor->size))
        hn_out_of_memory();
    tensor->data = HN_ARRAY(arena, uint8_t, tensor->size);
    if (dtype == HN_STRING)
        tensor->strings = HN_ARRAY(arena, hn_bytes, tensor->count);
    return tensor;
}

void *hn_tensor_data(hn_tensor *fresh)
{
    assert(!fresh->file);
    return (void *)fresh->data;
}

hn_bytes *hn_tensor_strings(hn_tensor *fresh)
{
    return (hn_bytes *)fresh->strings;
}

hn_tensor *hn_tensor_scalar(hn_arena *arena, hn_dtype dtype, double value)
{
    hn_tensor *tensor = hn_tensor_new(arena, dtype, 0, NULL);
    hn_tensor_set_double(tensor, 0, value);
    return tensor;
}

hn_tensor *hn_tensor_filled(hn_arena *arena, hn_dtype dtype, int rank, const int64_t *dims,
                            double value)
{
    hn_tensor *tensor = hn_tensor_new(arena, dtype, rank, dims);
    for (size_t i = 0; value != 0 && i < tensor->count; i++)
        hn_tensor_set_double(tensor, i, value);
    return tensor;
}

hn_tensor *hn_tensor_int64s(hn_arena *arena, const int64_t *values, size_t count)
{
    hn_tensor *tensor = hn_tensor_new(arena, HN_INT64, 1, (int64_t[]){(int64_t)count});
    if (count)
        memcpy(hn_tensor_data(tensor), values, tensor->size);
    return tensor;
}

hn_tensor *hn_tensor_reshaped(hn_arena *arena, const hn_tensor *tensor, int rank,
                              const int64_t *dims)
{
    hn_tensor *view = HN_COPY(arena, hn_tensor, tensor, 1);
    view->rank = rank;
    view->dims = HN_COPY(arena, int64_t, dims, rank);
    view->origin = NULL;
    return view;
}

/* The bits of an element of up to 64 bits; narrow ones are packed from the low end of a byte. */
static uint64_t element_bits(const hn_tensor *tensor, size_t index)
{
    size_t width = (size_t)hn_dtype_bits(tensor->dtype), at = index * width;
    uint64_t bits = 0;
    assert(index < tensor->count && width > 0 && width <= 64);
    memcpy(&bits, tensor->data + at / 8, (at % 8 + width + 7) / 8);
    return width == 64 ? bits : bits >> at % 8 & (((uint64_t)1 << width) - 1);
}

static int64_t saturate(double value)
{
    if (isnan(value))
        return 0;
    if (fabs(value) < 0x1p63)
        return (int64_t)value;
    return value > 0 ? INT64_MAX : INT64_MIN;
}

static double float_element(const hn_tensor *tensor, size_t index)
{
    if (tensor->dtype == HN_FLOAT) {
        float value;
        memcpy(&value, tensor->data + index * sizeof value, sizeof value);
        return value;
    }
    if (tensor->dtype == HN_DOUBLE) {
        double value;
        memcpy(&value, tensor->data + index * sizeof value, sizeof value);
        return value;
    }
    return hn_small_float_value(tensor->dtype, (uint32_t)element_bits(tensor, index));
}

int64_t hn_tensor_int(const hn_tensor *tensor, size_t index)
{
    if (hn_dtype_is_float(tensor->dtype))
        return saturate(float_element(tensor, index));
    uint64_t bits = element_bits(tensor, index);
    if (!hn_dtype_is_signed(tensor->dtype))
        return tensor->dtype == HN_BOOL ? bits != 0 : (int64_t)bits;
    uint64_t sign = (uint64_t)1 << (hn_dtype_bits(tensor->dtype) - 1);
    return (int64_t)((bits ^ sign) - sign);
}

double hn_tensor_double(const hn_tensor *tensor, size_t index)
{
    if (hn_dtype_is_float(tensor->dtype))
        return float_element(tensor, index);
    if (tensor->dtype == HN_UINT64)
        return (double)element_bits(tensor, index);
    return (double)hn_tensor_int(tensor, index);
}

void hn_tensor_read_doubles(const hn_tensor *tensor, size_t first, size_t count, double *out)
{
    assert(first + count <= tensor->count);
    if (tensor->dtype == HN_FLOAT) {
        const uint8_t *data = tensor->data + first * sizeof(float);
        for (size_t i = 0; i < count; i++) {
            float value;
            memcpy(&value, data + i * sizeof value, sizeof value);
            out[i] = value;
        }
        return;
    }
    if (tensor->dtype == HN_DOUBLE && count) {
        memcpy(out, tensor->data + first * sizeof *out, count * sizeof *out);
        return;
    }
    for (size_t i = 0; i < count; i++)
        out[i] = hn_tensor_double(tensor, first + i);
}

void hn_tensor_read_floats(const hn_tensor *tensor, size_t first, size_t count, float *out)
{
    assert(first + count <= tensor->count);
    if (tensor->dtype == HN_FLOAT && count) {
        memcpy(out, tensor->data + first * sizeof *out, count * sizeof *out);
        return;
    }
    for (size_t i = 0; i < count; i++)
        out[i] = (float)hn_tensor_double(tensor, first + i);
}

static void store_bits(hn_tensor *fresh, size_t index, uint64_t bits)
{
    size_t width = (size_t)hn_dtype_bits(fresh->dtype) / 8;
    assert(index < fresh->count && hn_dtype_is_plain(fresh->dtype));
    memcpy((uint8_t *)hn_tensor_data(fresh) + index * width, &bits, width);
}

void hn_tensor_set_double(hn_tensor *fresh, size_t index, double value)
{
    switch (fresh->dtype) {
    case HN_FLOAT:
        ((float *)hn_tensor_data(fresh))[index] = (float)value;
        break;
    case HN_DOUBLE:
        ((double *)hn_tensor_data(fresh))[index] = value;
        break;
    case HN_FLOAT16:
        store_bits(fresh, index, hn_float16_bits(value));
        break;
    case HN_BFLOAT16:
        store_bits(fresh, index, hn_bfloat16_bits(value));
        break;
    case HN_BOOL:
        store_bits(fresh, index, value != 0);
        break;
    default: {
        bool upper_half = fresh->dtype == HN_UINT64 && value >= 0x1p63 && value < 0x1p64;
        store_bits(fresh, index, upper_half ? (uint64_t)value : (uint64_t)saturate(value));
    }
    }
}

void hn_tensor_set_int(hn_tensor *fresh, size_t index, int64_t value)
{
    if (hn_dtype_is_integer(fresh->dtype))
        store_bits(fresh, index, (uint64_t)value);
    else
        hn_tensor_set_double(fresh, index, (double)value);
}

void hn_tensor_write_doubles(hn_tensor *fresh, size_t first, size_t count, const double *values)
{
    assert(first + count <= fresh->count);
    if (fresh->dtype == HN_FLOAT) {
        float *out = (float *)hn_tensor_data(fresh) + first;
        for (size_t i = 0; i < count; i++)
            out[i] = (float)values[i];
        return;
    }
    if (fresh->dtype == HN_DOUBLE && count) {
        memcpy((double *)hn_tensor_data(fresh) + first, values, count * sizeof *values);
        return;
    }
    for (size_t i = 0; i < count; i++)
        hn_tensor_set_double(fresh, first + i, values[i]);
}

hn_tensor *hn_tensor_convert(hn_arena *arena, const hn_tensor *tensor, hn_dtype dtype)
{
    if (!hn_dtype_is_integer(tensor->dtype) || !hn_dtype_is_integer(dtype))
        return hn_tensor_map(arena, NULL, tensor, dtype);
    hn_tensor *out = hn_tensor_new(arena, dtype, tensor->rank, tensor->dims);
    for (size_t i = 0; i < tensor->count; i++)
        hn_tensor_set_int(out, i, hn_tensor_int(tensor, i));
    return out;
}

bool hn_tensor_is_uniform(const hn_tensor *tensor)
{
    if (tensor->count == 0 || !hn_dtype_is_plain(tensor->dtype))
        return false;
    size_t width = tensor->size / tensor->count;
    return memcmp(tensor->data, tensor->data + width, tensor->size - width) == 0;
}

bool hn_tensor_is_finite(const hn_tensor *tensor)
{
    const uint32_t exponent = 0x7F800000;
    uint32_t special = 0;
    if (tensor->dtype == HN_FLOAT) { /* without an early exit, so that it vectorizes */
        for (size_t i = 0; i < tensor->count; i++) {
            uint32_t bits;
            memcpy(&bits, tensor->data + i * sizeof bits, sizeof bits);
            special |= (bits & exponent) == exponent;
        }
    } else if (hn_dtype_is_float(tensor->dtype)) {
        for (size_t i = 0; i < tensor->count && !special; i++)
            special = !isfinite(hn_tensor_double(tensor, i));
    }
    return !special;
}

bool hn_tensor_same_shape(const hn_tensor *a, const hn_tensor *b)
{
    bool same = a->rank == b->rank;
    for (int i = 0; same && i < a->rank; i++)
        same = a->dims[i] == b->dims[i];
    return same;
}

bool hn_fits_within(const hn_tensor *small, const hn_tensor *large)
{
    for (int i = 1; i <= small->rank; i++) {
        int64_t size = small->dims[small->rank - i];
        if (size != 1 && (i > large->rank || size != large->dims[large->rank - i]))
            return false;
    }
    return true;
}

bool hn_tensor_equal(const hn_tensor *a, const hn_tensor *b)
{
    if (a->dtype != b->dtype || a->size != b->size || !hn_tensor_same_shape(a, b))
        return false;
    for (size_t i = 0; a->dtype == HN_STRING && i < a->count; i++)
        if (!hn_bytes_equal(a->strings[i], b->strings[i]))
            return false;
    return a->size == 0 || a->data == b->data || memcmp(a->data, b->data, a->size) == 0;
}

uint64_t hn_tensor_hash(const hn_tensor *tensor)
{
    const size_t sample = 256, samples = 4, whole_up_to = 16384;
    uint64_t hash = hn_hash(tensor->dims, (size_t)tensor->rank * sizeof(int64_t), tensor->dtype);
    for (size_t i = 0; tensor->dtype == HN_STRING && i < tensor->count; i++)
        hash = hn_hash(tensor->strings[i].data, tensor->strings[i].size, hash);
    if (tensor->size <= whole_up_to)
        return hn_hash(tensor->data, tensor->size, hash);
    for (size_t i = 0; i < samples; i++)
        hash = hn_hash(tensor->data + (tensor->size - sample) / (samples - 1) * i, sample, hash);
    return hash;
}
