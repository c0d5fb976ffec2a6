/* Matrices as int8. Every inner loop runs along a stored row. */
#include "quant/algorithms/rounding.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "os/parallel.h"
#include "quant/floats.h"

/* A turn converts a panel of outputs, so that its second pass finds them in the cache. */
enum { PANEL = 256, LANES = 16, LARGEST = INT8_MAX };

typedef struct conversion {
    hn_matrix matrix;
    const float *gains;
    float pairing; /* 1 if neighbours' sums count, else 0 */
    uint8_t *values;
    float *scales; /* NaN for an output with a weight that is not finite */
} conversion;

hn_matrix hn_matrix_of(const hn_tensor *tensor, bool transposed)
{
    return (hn_matrix){tensor, transposed, (size_t)tensor->dims[transposed],
                       (size_t)tensor->dims[!transposed]};
}

HN_KERNEL const uint8_t *row_of(hn_matrix m, size_t row)
{
    return m.tensor->data + row * (m.transposed ? m.depth : m.width) * sizeof(float);
}

HN_KERNEL float sum_of_squares(const uint8_t *floats, size_t count)
{
    float lanes[LANES] = {0}, sum = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t j = 0; j < LANES; j++)
            lanes[j] += hn_float_at(floats, i + j) * hn_float_at(floats, i + j);
    for (; i < count; i++)
        sum += hn_float_at(floats, i) * hn_float_at(floats, i);
    for (size_t j = 0; j < LANES; j++)
        sum += lanes[j];
    return sum;
}

HN_KERNEL void energies_loop(hn_matrix m, float *restrict energies)
{
    for (size_t k = 0; !m.transposed && k < m.depth; k++)
        energies[k] = sum_of_squares(row_of(m, k), m.width);
    for (size_t n = 0; m.transposed && n < m.width; n++) {
        const uint8_t *row = row_of(m, n);
        for (size_t k = 0; k < m.depth; k++)
            energies[k] += hn_float_at(row, k) * hn_float_at(row, k);
    }
}
HN_VECTORIZE(sum_energies, energies_loop, (hn_matrix m, float *energies), (m, energies))

float *hn_input_energies(hn_arena *arena, hn_matrix matrix)
{
    float *energies = HN_ARRAY(arena, float, matrix.depth);
    sum_energies(matrix, energies);
    return energies;
}

/* Peaks are those of halved weights, so that no sum overflows. */
HN_KERNEL int32_t raise_by_pair(int32_t peak, float a, float b, float pairing)
{
    a *= 0.5F;
    b *= 0.5F;
    return hn_raise_peak(hn_raise_peak(hn_raise_peak(peak, a), b), (a + b) * pairing);
}

/* Rounding adds at most 1 to a pair's sum of 127. */
HN_KERNEL float scale_for(int32_t peak)
{
    if (peak >= HN_INFINITY_BITS)
        return NAN;
    return peak ? hn_larger(hn_float_of((uint32_t)peak) / (LARGEST * 0.5F), FLT_MIN) : 1;
}

HN_KERNEL uint8_t nearest(float value)
{
    return (uint8_t)hn_bits_of(value + HN_ROUNDER);
}

HN_KERNEL void convert_columns(conversion c, size_t first, size_t count)
{
    hn_matrix m = c.matrix;
    int32_t peaks[PANEL] = {0};
    for (size_t k = 0; k < m.depth; k += 2) {
        size_t next = k + 1 < m.depth ? k + 1 : k;
        const uint8_t *even = row_of(m, k), *odd = row_of(m, next);
        float even_gain = c.gains[k], odd_gain = next > k ? c.gains[next] : 0;
        for (size_t i = 0; i < count; i++)
            peaks[i] = raise_by_pair(peaks[i], hn_float_at(even, first + i) * even_gain,
                                     hn_float_at(odd, first + i) * odd_gain, c.pairing);
    }
    float inverses[PANEL];
    for (size_t i = 0; i < count; i++) {
        c.scales[first + i] = scale_for(peaks[i]);
        inverses[i] = 1 / c.scales[first + i];
    }
    for (size_t k = 0; k < m.depth; k++) {
        const uint8_t *row = row_of(m, k);
        uint8_t *restrict out = c.values + k * m.width + first;
        float gain = c.gains[k];
        for (size_t i = 0; i < count; i++)
            out[i] = nearest(hn_float_at(row, first + i) * gain * inverses[i]);
    }
}

HN_KERNEL void convert_row(conversion c, size_t n)
{
    const uint8_t *row = row_of(c.matrix, n);
    size_t depth = c.matrix.depth;
    int32_t peak = raise_by_pair(0, hn_float_at(row, depth - 1) * c.gains[depth - 1], 0, 0);
    for (size_t k = 0; k < depth / 2; k++) {
        int32_t pair = raise_by_pair(0, hn_float_at(row, 2 * k) * c.gains[2 * k],
                                     hn_float_at(row, 2 * k + 1) * c.gains[2 * k + 1], c.pairing);
        peak = pair > peak ? pair : peak;
    }
    c.scales[n] = scale_for(peak);
    float inverse = 1 / c.scales[n];
    uint8_t *restrict out = c.values + n * depth;
    for (size_t k = 0; k < depth; k++)
        out[k] = nearest(hn_float_at(row, k) * c.gains[k] * inverse);
}

HN_KERNEL void panel_loop(conversion c, size_t first)
{
    size_t count = c.matrix.width - first < PANEL ? c.matrix.width - first : PANEL;
    if (!c.matrix.transposed)
        convert_columns(c, first, count);
    for (size_t i = 0; c.matrix.transposed && i < count; i++)
        convert_row(c, first + i);
}
HN_VECTORIZE(convert_panel, panel_loop, (conversion c, size_t first), (c, first))

static void panel_turn(void *context, size_t index, int worker)
{
    (void)worker;
    convert_panel(*(const conversion *)context, index * PANEL);
}

/* Whether some 8-bit input could take an output's sum past 32 bits. */
static bool may_overflow(hn_matrix m, const hn_tensor *values)
{
    for (size_t n = 0; n < m.width && m.depth > HN_SAFE_DEPTH; n++) {
        int64_t sum = 0;
        for (size_t k = 0; k < m.depth; k++)
            sum += llabs(hn_tensor_int(values, m.transposed ? n * m.depth + k : k * m.width + n));
        if (sum > INT32_MAX / UINT8_MAX)
            return true;
    }
    return false;
}

hn_int8_matrix hn_matrix_to_int8(hn_arena *arena, hn_matrix matrix, const float *gains,
                                 bool reduce_range)
{
    hn_tensor *values = hn_tensor_new(arena, HN_INT8, 2, matrix.tensor->dims);
    hn_tensor *scales = hn_tensor_new(arena, HN_FLOAT, 1, (int64_t[]){(int64_t)matrix.width});
    hn_arena *scratch = hn_arena_new();
    float *ones = HN_ARRAY(scratch, float, matrix.depth);
    for (size_t k = 0; k < matrix.depth; k++)
        ones[k] = 1;
    conversion c = {matrix, gains ? gains : ones, reduce_range ? 1.0F : 0.0F,
                    hn_tensor_data(values), hn_tensor_data(scales)};
    size_t panels = (matrix.width + PANEL - 1) / PANEL;
    hn_parallel_for(hn_parallel_workers(panels), panels, panel_turn, &c);
    hn_arena_free(scratch);
    if (!hn_tensor_is_finite(scales))
        return (hn_int8_matrix){.problem = HN_NOT_FINITE};
    if (may_overflow(matrix, values))
        return (hn_int8_matrix){.problem = "its sums could overflow 32 bits"};
    return (hn_int8_matrix){.values = values, .scales = scales};
}
