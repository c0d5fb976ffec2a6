#include "quant/weights.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/system.h"

/* Columns are converted a panel at a time, so that the second pass finds them in the cache. The
 * inner loops run along a row and are written so that compilers vectorize them. */
enum { PANEL_WIDTH = 256, TRANSPOSED_PANEL_WIDTH = 32, LARGEST = 127 };

typedef struct panel {
    const uint8_t *floats; /* not aligned */
    size_t stride;         /* in floats */
    size_t rows, width;
} panel;

static float load(const uint8_t *row, size_t index)
{
    float value;
    memcpy(&value, row + index * sizeof value, sizeof value);
    return value;
}

static const uint8_t *row_of(panel p, size_t row)
{
    return p.floats + row * p.stride * sizeof(float);
}

static float larger(float a, float b)
{
    return a > b ? a : b;
}

/* False if a weight is not finite. Magnitudes are kept halved, so that no sum overflows. Rounding
 * adds at most 1 to a pair's sum of 127. */
static bool find_scales(panel p, bool reduce_range, float *restrict scales)
{
    float poison[PANEL_WIDTH] = {0};
    for (size_t row = 0; row < p.rows; row += 2) {
        bool paired = row + 1 < p.rows;
        const uint8_t *even = row_of(p, row), *odd = row_of(p, row + paired);
        float pairing = reduce_range && paired ? 1.0F : 0.0F;
        for (size_t i = 0; i < p.width; i++) {
            float a = load(even, i) * 0.5F, b = load(odd, i) * 0.5F;
            float sum = fabsf(a + b) * pairing;
            scales[i] = larger(larger(scales[i], sum), larger(fabsf(a), fabsf(b)));
            poison[i] += sum * 0.0F; /* NaN once a weight is infinite or NaN */
        }
    }
    for (size_t i = 0; i < p.width; i++) {
        if (isnan(poison[i]))
            return false;
        scales[i] = scales[i] > 0 ? larger(scales[i] / (LARGEST * 0.5F), FLT_MIN) : 1;
    }
    return true;
}

static void round_panel(panel p, const float *scales, uint8_t *restrict out, size_t out_stride)
{
    float gains[PANEL_WIDTH];
    for (size_t i = 0; i < p.width; i++)
        gains[i] = 1 / scales[i];
    for (size_t row = 0; row < p.rows; row++, out += out_stride) {
        const uint8_t *floats = row_of(p, row);
        for (size_t i = 0; i < p.width; i++) {
            /* Adding 1.5 * 2^23 rounds to nearest and leaves the integer in the low bits. */
            float shifted = load(floats, i) * gains[i] + 0x1.8p23F;
            uint32_t bits;
            memcpy(&bits, &shifted, sizeof bits);
            out[i] = (uint8_t)bits;
        }
    }
}

/* Rows `first` onward of an [N, K] matrix, as columns in `buffer`. */
static panel transpose_panel(const hn_tensor *weights, size_t first, size_t width, float *buffer)
{
    enum { TILE = 16 };
    size_t rows = (size_t)weights->dims[1];
    for (size_t top = 0; top < rows; top += TILE) {
        size_t bottom = top + TILE < rows ? top + TILE : rows;
        for (size_t i = 0; i < width; i++) {
            for (size_t row = top; row < bottom; row++)
                buffer[row * width + i] = load(weights->data, (first + i) * rows + row);
        }
    }
    return (panel){(const uint8_t *)buffer, width, rows, width};
}

/* Whether some 8-bit input could take a column's sum past 32 bits. */
static bool may_overflow(const hn_tensor *values)
{
    const int64_t limit = INT32_MAX / UINT8_MAX;
    size_t rows = (size_t)values->dims[0], columns = (size_t)values->dims[1];
    for (size_t column = 0; column < columns && values->dims[0] * LARGEST > limit; column++) {
        int64_t sum = 0;
        for (size_t row = 0; row < rows; row++)
            sum += llabs(hn_tensor_int(values, row * columns + column));
        if (sum > limit)
            return true;
    }
    return false;
}

hn_int8_matrix hn_quantize_columns(hn_arena *arena, const hn_tensor *weights, bool transposed,
                                   bool reduce_range)
{
    const int64_t dims[] = {weights->dims[transposed], weights->dims[!transposed]};
    size_t rows = (size_t)dims[0], columns = (size_t)dims[1];
    size_t step = transposed ? TRANSPOSED_PANEL_WIDTH : PANEL_WIDTH;
    hn_tensor *values = hn_tensor_new(arena, HN_INT8, 2, dims);
    hn_tensor *scales = hn_tensor_new(arena, HN_FLOAT, 1, &dims[1]);
    hn_arena *scratch = hn_arena_new();
    float *buffer =
        HN_ARRAY(scratch, float, transposed ? rows *(step < columns ? step : columns) : 0);

    bool finite = true;
    for (size_t first = 0; first < columns && finite; first += step) {
        size_t width = columns - first < step ? columns - first : step;
        panel p = transposed ? transpose_panel(weights, first, width, buffer)
                             : (panel){weights->data + first * sizeof(float), columns, rows, width};
        float *panel_scales = (float *)hn_tensor_data(scales) + first;
        finite = find_scales(p, reduce_range, panel_scales);
        if (finite)
            round_panel(p, panel_scales, (uint8_t *)hn_tensor_data(values) + first, columns);
    }
    hn_arena_free(scratch);
    if (!finite)
        return (hn_int8_matrix){.problem = "its weights hold an infinity or NaN"};
    if (may_overflow(values))
        return (hn_int8_matrix){.problem = "its sums could overflow 32 bits"};
    return (hn_int8_matrix){.values = values, .scales = scales};
}

bool hn_machine_saturates(void)
{
    hn_arena *scratch = hn_arena_new();
    hn_machine machine = hn_machine_describe(scratch);
    bool saturates = strstr(machine.architecture, "86") != NULL;
    for (size_t i = 0; i < machine.extensions.count; i++)
        saturates &= !hn_ends_with_nocase(machine.extensions.items[i], "vnni");
    hn_arena_free(scratch);
    return saturates;
}
