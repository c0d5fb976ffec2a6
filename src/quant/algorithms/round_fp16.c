/* Tensors as float16. */
#include "os/parallel.h"
#include "quant/algorithms/rounding.h"
#include "quant/floats.h"

enum { CHUNK = 1 << 18 };

HN_KERNEL void peak_loop(const uint8_t *floats, size_t count, int32_t *out)
{
    int32_t peak = 0;
    for (size_t i = 0; i < count; i++)
        peak = hn_raise_peak(peak, hn_finite_or_zero(hn_float_at(floats, i)));
    *out = peak;
}
HN_VECTORIZE(find_peak, peak_loop, (const uint8_t *floats, size_t count, int32_t *out),
             (floats, count, out))

float hn_largest_finite(const hn_tensor *tensor)
{
    int32_t peak;
    find_peak(tensor->data, tensor->count, &peak);
    return hn_float_of((uint32_t)peak);
}

/* As the processor's own conversion does it, NaNs included. */
static uint16_t half_of(float value)
{
    const uint32_t dropped = 13, rebias = (127 - 15) << 23, infinity = 0x7C00, quiet = 0x200;
    uint32_t bits = hn_bits_of(value) & INT32_MAX, half;
    if (bits > HN_INFINITY_BITS)
        half = infinity | quiet | (bits >> dropped & (quiet - 1));
    else if (bits >= hn_bits_of(0x1p16F))
        half = infinity;
    else if (bits < hn_bits_of(0x1p-14F)) /* next to 1/2, a float has float16's finest step */
        half = hn_bits_of(hn_float_of(bits) + 0.5F) - hn_bits_of(0.5F);
    else
        half = (bits - rebias + 0xFFF + (bits >> dropped & 1)) >> dropped;
    return (uint16_t)(half | (hn_bits_of(value) >> 16 & 0x8000));
}

typedef struct conversion {
    const hn_tensor *source;
    uint16_t *halves;
} conversion;

static void convert_chunk(void *context, size_t index, int worker)
{
    (void)worker;
    const conversion *c = context;
    size_t i = index * CHUNK, end = c->source->count - i < CHUNK ? c->source->count : i + CHUNK;
    i += hn_wide_halves(c->source->data + i * sizeof(float), end - i, c->halves + i);
    for (; i < end; i++)
        c->halves[i] = half_of(hn_float_at(c->source->data, i));
}

const hn_tensor *hn_tensor_to_float16(hn_arena *arena, const hn_tensor *tensor)
{
    hn_tensor *result = hn_tensor_new(arena, HN_FLOAT16, tensor->rank, tensor->dims);
    conversion c = {tensor, hn_tensor_data(result)};
    size_t chunks = (tensor->count + CHUNK - 1) / CHUNK;
    hn_parallel_for(hn_parallel_workers(chunks), chunks, convert_chunk, &c);
    return result;
}
