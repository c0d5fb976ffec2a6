/* Packing the constants of a convolution. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compute/conv.h"

#define NO_MEMORY "there is not enough memory for its weights"

/* The same for every variant, so that all round alike. */
enum { JOINED_FILTERS = 16, WORDS_PADDED_TO = 8 };

static size_t groups_to_join(const hk_conv_settings *is)
{
    size_t count = JOINED_FILTERS / (is->filters / is->groups);
    while (count > 1 && is->groups % count != 0)
        count--;
    return count ? count : 1;
}

static hk_method method_for(const hk_conv_settings *is)
{
    bool in_bytes = is->arithmetic == HK_IN_BYTES;
    if (is->winograd)
        return in_bytes ? HK_BY_SMALL_SQUARES : HK_BY_SQUARES;
    if (is->groups > 1 && is->groups == is->inputs && is->groups == is->filters &&
        is->arithmetic == HK_IN_FLOATS)
        return HK_BY_CHANNEL;
    bool is_narrow = is->groups == 1 && is->inputs <= HK_FEW_CHANNELS && is->taps > 1;
    return is_narrow && !is->dilates && !in_bytes ? HK_BY_AREA : HK_BY_PATCHES;
}

static void lay_out(hk_conv *layer)
{
    const hk_conv_settings *is = &layer->is;
    hk_method method = layer->method = method_for(is);
    layer->groups = method == HK_BY_CHANNEL ? 1 : is->groups / groups_to_join(is);
    layer->inputs = is->inputs / layer->groups;
    layer->filters = is->filters / layer->groups;
    layer->points = method == HK_BY_SQUARES ? HK_SQUARE_POINTS : is->winograd ? HK_SMALL_POINTS : 1;
    layer->depth = (is->winograd ? 1 : is->taps) * (method == HK_BY_CHANNEL ? 1 : layer->inputs);
    size_t padding = is->arithmetic == HK_IN_BYTES ? 2 * is->run : WORDS_PADDED_TO;
    layer->padded_depth = hk_round_up(layer->depth, padding);
    /* In an area, no pair of words may span two rows of the window. */
    size_t pieces = method == HK_BY_AREA ? is->rows : 1;
    layer->lines = is->arithmetic == HK_IN_FLOATS  ? layer->depth
                   : is->arithmetic == HK_IN_WORDS ? pieces * hk_pieces(layer->depth / pieces, 2)
                                                   : layer->padded_depth / 4;
    layer->panels = hk_pieces(layer->filters, layer->variant->columns);
    layer->panel_bytes = layer->points * layer->lines * 4 * layer->variant->columns;
}

static void read_weights(hk_arithmetic arithmetic, const uint8_t *stored, size_t first,
                         size_t count, float scale, float *restrict out)
{
    if (arithmetic == HK_IN_FLOATS)
        hk_copy_floats(out, stored, first, count);
    for (size_t i = 0; arithmetic == HK_IN_BYTES && i < count; i++)
        out[i] = (float)(int8_t)stored[first + i] * scale;
    for (size_t i = 0; arithmetic == HK_IN_WORDS && i < count; i++) {
        int16_t code;
        memcpy(&code, stored + (first + i) * sizeof code, sizeof code);
        out[i] = (float)code * scale;
    }
}

/* As floats, tap by tap, at its own place among the inputs of its joined group. */
static void read_filter(const hk_conv *layer, const hk_conv_constants constants, size_t filter,
                        float *out)
{
    const hk_conv_settings *is = &layer->is;
    size_t own = is->inputs / is->groups, in_row = is->taps / is->rows;
    size_t width = layer->method == HK_BY_CHANNEL ? 1 : layer->inputs;
    bool pads_rows = layer->method == HK_BY_AREA && is->arithmetic == HK_IN_WORDS;
    memset(out, 0, (is->taps * width + is->rows) * sizeof(float));
    out += filter / (is->filters / is->groups) * own % width;
    float scale = 0;
    hk_copy_floats(&scale, constants[HK_CONV_SCALES], filter, 1);
    for (size_t tap = 0; tap < is->taps; tap++, out += width) {
        read_weights(is->arithmetic, constants[HK_CONV_WEIGHTS], (filter * is->taps + tap) * own,
                     own, scale, out);
        out += pads_rows && (tap + 1) % in_row == 0 ? in_row * width % 2 : 0;
    }
}

/* One point of a filter of 3 by 3, for each input, and zeros after those. */
static void transform_filter(const hk_conv *layer, const float *filter, size_t point,
                             float *restrict out)
{
#define AT(point, divisor)                                                \
    {                                                                     \
        1 / (divisor), (point) / (divisor), (point) * (point) / (divisor) \
    }
    static const float large[HK_SQUARE][3] = {AT(0, 1.0F),
                                              AT(HK_NEAR_POINT, -1.5F),
                                              AT(-HK_NEAR_POINT, -1.5F),
                                              AT(HK_FAR_POINT, 6.0F),
                                              AT(-HK_FAR_POINT, 6.0F),
                                              {0, 0, 1}};
    static const float small[HK_SMALL_SQUARE][3] = {
        AT(0, 1.0F), AT(1, 2.0F), AT(-1, 2.0F), {0, 0, 1}};
    bool is_large = layer->method == HK_BY_SQUARES;
    const float *down = is_large ? large[point / HK_SQUARE] : small[point / HK_SMALL_SQUARE];
    const float *across = is_large ? large[point % HK_SQUARE] : small[point % HK_SMALL_SQUARE];
    size_t inputs = layer->inputs;
    memset(out, 0, layer->padded_depth * sizeof(float));
    for (size_t row = 0; row < 3; row++, filter += 3 * inputs)
        for (size_t i = 0; down[row] != 0 && i < inputs; i++)
            out[i] += down[row] * (across[0] * filter[i] + across[1] * filter[inputs + i] +
                                   across[2] * filter[2 * inputs + i]);
}

static float larger(float a, float b)
{
    return a > b ? a : b;
}

static float nearest(float x)
{
    const float rounder = 0x1.8p23F;
    return x + rounder - rounder;
}

/* The same as the next, within the bounds of operators.h. Rounding adds at most sqrt(32) / 2 to a
 * run's norm, and 1 to a pair. */
static float round_to_bytes(const float *weights, size_t count, size_t run, int8_t *restrict out)
{
    enum { LANES = HK_SHORT_RUN / 2 };
    float peaks[LANES] = {0}, largest = 0, all = 0;
    for (size_t top = 0; top < count; top += run) {
        float squares[LANES] = {0}, square = 0;
        for (const float *w = weights + top; w < weights + top + run; w += HK_SHORT_RUN) {
            for (size_t i = 0; i < LANES; i++) {
                float a = w[2 * i], b = w[2 * i + 1];
                squares[i] += a * a + b * b;
                peaks[i] = larger(larger(peaks[i], fabsf(a + b)), larger(fabsf(a), fabsf(b)));
            }
        }
        for (size_t i = 0; i < LANES; i++)
            square += squares[i];
        largest = larger(largest, square);
        all += square;
    }
    float scale = larger(sqrtf(largest) / (HK_WEIGHT_NORM - 3), FLT_MIN);
    for (size_t i = 0; i < LANES; i++)
        scale = larger(scale, peaks[i] / (INT8_MAX - 0.1F));
    if (!(all <= FLT_MAX))
        return NAN;
    /* Weights so tiny that their squares vanish count as zeros. */
    float factor = largest > FLT_MIN / FLT_EPSILON ? 1 / scale : 0;
    for (size_t k = 0; k < count; k++)
        out[k] = (int8_t)nearest(weights[k] * factor);
    return scale;
}

/* Rounds a column as finely as its bounds allow. Returns its scale, which is NaN if a weight is not
 * finite. */
static float pack_words(const float *weights, size_t lines, size_t line_bytes, uint8_t *out)
{
    double squares[2] = {0, 0};
    float peaks[2] = {0, 0};
    for (size_t k = 0; k < 2 * lines; k += 2) {
        for (size_t i = 0; i < 2; i++) {
            squares[i] += (double)weights[k + i] * weights[k + i];
            peaks[i] = larger(peaks[i], fabsf(weights[k + i]));
        }
    }
    if (!(squares[0] + squares[1] <= DBL_MAX))
        return NAN;
    float scale = (float)(sqrt(squares[0] + squares[1]) / HK_WORD_FILTER_NORM) + FLT_MIN;
    scale = larger(scale, larger(peaks[0], peaks[1]) / INT16_MAX);
    float factor = 1 / scale;
    for (size_t k = 0; k < 2 * lines; k += 2, out += line_bytes) {
        const int16_t pair[] = {(int16_t)nearest(weights[k] * factor),
                                (int16_t)nearest(weights[k + 1] * factor)};
        memcpy(out, pair, sizeof pair);
    }
    return scale;
}

static void pack_filter(hk_conv *layer, size_t index, const float *filter, float *transformed)
{
    size_t columns = layer->variant->columns, line_bytes = 4 * columns, points = layer->points;
    size_t panel = index / layer->filters * layer->panels + index % layer->filters / columns;
    size_t column = index % layer->filters % columns;
    for (size_t point = 0; point < points; point++) {
        size_t at = panel * points + point;
        uint8_t *out = layer->weights + at * layer->lines * line_bytes + 4 * column;
        const float *weights = points > 1 ? transformed : filter;
        if (points > 1)
            transform_filter(layer, filter, point, transformed);
        if (layer->is.arithmetic == HK_IN_WORDS)
            layer->scales[at * columns + column] =
                (points > 1 ? hk_point_gain(point) : 1) *
                pack_words(weights, layer->lines, line_bytes, out);
        for (size_t k = 0; layer->is.arithmetic == HK_IN_FLOATS && k < layer->lines; k++)
            memcpy(out + k * line_bytes, weights + k, sizeof(float));
    }
}

static const char *pack_bytes(hk_conv *layer, size_t depth, size_t columns, int zero_point,
                              const void *codes, const void *scales)
{
    hk_linear_settings product = {
        depth, 1, {columns}, .run = layer->is.run, .zero_point = zero_point};
    const char *problem =
        hk_linear_pack(&layer->bytes, layer->variant, product,
                       (hk_linear_constants){[HK_CODES] = codes, [HK_SCALES] = scales});
    layer->weights = layer->bytes.weights;
    layer->scales = layer->bytes.scales;
    return problem;
}

/* Of a square whose pixels are all alike, only this point is not 0. It is the sum of four. */
enum { EVEN_POINT = HK_SMALL_SQUARE + 1 };

/* What rounding that point's weights takes from an output, on average. */
static float mean_error(const hk_conv *layer, const void *means, const float *weights,
                        const int8_t *codes, float scale)
{
    float sum = 0, mean = 0;
    for (size_t k = 0; k < layer->inputs; k++) {
        hk_copy_floats(&mean, means, k, 1);
        sum += (weights[k] - (float)codes[k] * scale) * mean;
    }
    return 4 * sum;
}

/* One product holds all points, whose panels take turns. Points are as often below 0 as above. */
static const char *pack_small_squares(hk_conv *layer, const hk_conv_constants constants,
                                      float *filter, float *transformed)
{
    size_t columns = layer->variant->columns, all = layer->panels * HK_SMALL_POINTS * columns;
    size_t depth = layer->padded_depth;
    int8_t *codes = calloc(all, depth);
    if (!codes)
        return NO_MEMORY;
    for (size_t i = 0; i < layer->filters; i++) {
        read_filter(layer, constants, i, filter);
        for (size_t point = 0; point < HK_SMALL_POINTS; point++) {
            size_t at = (i / columns * HK_SMALL_POINTS + point) * columns + i % columns;
            transform_filter(layer, filter, point, transformed);
            layer->scales[at] =
                round_to_bytes(transformed, depth, layer->is.run, codes + at * depth);
            if (point == EVEN_POINT && constants[HK_CONV_MEANS])
                layer->bias[i] += mean_error(layer, constants[HK_CONV_MEANS], transformed,
                                             codes + at * depth, layer->scales[at]);
        }
    }
    const char *problem = pack_bytes(layer, depth, all, 128, codes, layer->scales);
    free(codes);
    return problem;
}

/* A copy that is padded with zeros, or NULL if there is nothing to copy and it is optional. */
static float *take_floats(uint8_t **memory, size_t bytes, const void *from, size_t count,
                          bool is_optional)
{
    float *floats = hk_take(memory, bytes);
    hk_copy_floats(floats, from, 0, count);
    return from || !is_optional ? floats : NULL;
}

const char *hk_conv_pack(hk_conv *layer, const hk_variant *variant, hk_conv_settings settings,
                         const hk_conv_constants constants)
{
    *layer = (hk_conv){settings, .variant = variant};
    lay_out(layer);
    if (settings.channels_first && layer->method != HK_BY_AREA)
        return "'channels_first' is for a plain window over a few channels";
    bool in_bytes = settings.arithmetic == HK_IN_BYTES;
    size_t panels = layer->groups * layer->panels, line = 4 * variant->columns;
    /* What is fetched ahead, past the last panel, must still lie within. */
    size_t weights = in_bytes ? 0 : (panels + 2) * layer->panel_bytes + HK_FAR_AHEAD;
    size_t scales = panels * layer->points * line;
    size_t by_filter = (hk_pieces(settings.filters, variant->columns) + 1) * line;
    size_t elements = settings.taps * layer->inputs + settings.rows + (size_t)2 * HK_LONG_RUN;
    size_t by_element = (hk_pieces(elements, variant->columns) + 1) * line;
    layer->memory = calloc(1, HK_CACHE_LINE + weights + scales + 3 * by_filter + 4 * by_element);
    if (!layer->memory)
        return NO_MEMORY;
    uint8_t *memory = hk_aligned(layer->memory);
    layer->weights = hk_take(&memory, weights);
    layer->scales = hk_take(&memory, scales);
    float **rows[] = {&layer->bias, &layer->result_scale, &layer->result_shift};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        *rows[i] =
            take_floats(&memory, by_filter, constants[HK_CONV_BIAS + i], settings.filters, i);
    layer->gains = take_floats(&memory, by_element, constants[HK_CONV_GAINS], layer->depth, true);
    layer->zeros = hk_take(&memory, by_element);
    float *filter = hk_take(&memory, by_element), *transformed = hk_take(&memory, by_element);
    if (in_bytes && settings.winograd)
        return pack_small_squares(layer, constants, filter, transformed);
    if (in_bytes)
        return pack_bytes(layer, layer->depth, settings.filters, settings.zero_point,
                          constants[HK_CONV_WEIGHTS], constants[HK_CONV_SCALES]);
    for (size_t i = 0; i < settings.filters; i++) {
        read_filter(layer, constants, i, filter);
        pack_filter(layer, i, filter, transformed);
    }
    return NULL;
}

void hk_conv_free(hk_conv *layer)
{
    hk_linear_free(&layer->bytes);
    free(layer->memory);
}
