#include "format/entries.h"

#include "format/fields.h"

uint32_t hn_entry_field(hn_dtype dtype)
{
    switch (dtype) {
    case HN_FLOAT:
    case HN_COMPLEX64:
        return TENSOR_FLOATS;
    case HN_DOUBLE:
    case HN_COMPLEX128:
        return TENSOR_DOUBLES;
    case HN_STRING:
        return TENSOR_STRINGS;
    case HN_INT64:
        return TENSOR_INT64S;
    case HN_UINT32:
    case HN_UINT64:
        return TENSOR_UINT64S;
    default:
        return TENSOR_INT32S;
    }
}

int hn_entry_bits(hn_dtype dtype)
{
    int bits = hn_dtype_bits(dtype);
    if (dtype == HN_COMPLEX64 || dtype == HN_COMPLEX128)
        return bits / 2;
    return bits == 2 || bits == 4 ? 8 : bits;
}

bool hn_entry_is_signed(hn_dtype dtype)
{
    return hn_dtype_is_signed(dtype) && hn_dtype_is_plain(dtype);
}

size_t hn_entry_count(const hn_tensor *tensor)
{
    int bits = hn_entry_bits(tensor->dtype);
    return bits < 8 ? tensor->count : tensor->size / (size_t)(bits / 8);
}

static uint64_t low_bits(uint64_t bits, size_t width)
{
    return width < 64 ? bits & (((uint64_t)1 << width) - 1) : bits;
}

uint64_t hn_entry_get(const hn_tensor *tensor, size_t index)
{
    size_t width = (size_t)hn_entry_bits(tensor->dtype), at = index * width;
    uint64_t bits = 0;
    for (size_t i = 0; i * 8 < at % 8 + width; i++)
        bits |= (uint64_t)tensor->data[at / 8 + i] << (i * 8);
    return low_bits(bits >> at % 8, width);
}

void hn_entry_set(hn_tensor *fresh, size_t index, uint64_t bits)
{
    size_t width = (size_t)hn_entry_bits(fresh->dtype), at = index * width;
    uint8_t *data = hn_tensor_data(fresh);
    bits = low_bits(bits, width) << at % 8;
    for (size_t i = 0; i * 8 < at % 8 + width; i++)
        data[at / 8 + i] |= (uint8_t)(bits >> (i * 8));
}
