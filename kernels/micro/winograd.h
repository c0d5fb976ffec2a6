/* Winograd's F(4x4, 3x3), in floats or in words. A square has one step, from the norm of all its
 * pixels, so no rounding depends on anything outside it. */
#ifndef HK_MICRO_WINOGRAD_H
#define HK_MICRO_WINOGRAD_H

#include "micro/ending.h"
#include "micro/lines.h"
#include "micro/spots.h"
#include "micro/words.h"

HK_INLINE floats plus_times(floats x, float factor, floats y)
{
    return multiply_add(y, splat(factor), x);
}

/* From six pixels in a line to six points. */
HK_INLINE void to_points(const floats *x, floats *points)
{
    floats near_even = plus_times(x[4], -2, x[2]), near_odd = plus_times(x[3], -2, x[1]);
    floats far_even = plus_times(x[4], -0.5F, x[2]), far_odd = plus_times(x[3], -0.5F, x[1]);
    points[0] = plus_times(add(x[0], x[4]), -2.5F, x[2]);
    points[1] = plus_times(near_even, HK_NEAR_POINT, near_odd);
    points[2] = plus_times(near_even, -HK_NEAR_POINT, near_odd);
    points[3] = plus_times(far_even, HK_FAR_POINT, far_odd);
    points[4] = plus_times(far_even, -HK_FAR_POINT, far_odd);
    points[5] = plus_times(add(x[1], x[5]), -2.5F, x[3]);
}

/* From the products at six points to four outputs in a line. */
HK_INLINE void to_outputs(const floats *points, floats *y)
{
    floats near_sum = add(points[1], points[2]), near_gap = subtract(points[1], points[2]);
    floats far_sum = add(points[3], points[4]), far_gap = subtract(points[3], points[4]);
    y[0] = add(add(points[0], near_sum), far_sum);
    y[1] = plus_times(multiply(near_gap, splat(HK_NEAR_POINT)), HK_FAR_POINT, far_gap);
    y[2] = plus_times(multiply(near_sum, splat(0.5F)), 2, far_sum);
    y[3] =
        plus_times(plus_times(points[5], HK_NEAR_POINT / 2, near_gap), HK_FAR_POINT * 2, far_gap);
}

/* Of two vectors of channels from `at` on, of which `count` exist. */
HK_INLINE void transform_square(const float *const *pixels, size_t at, size_t count,
                                const float *factors, uint8_t *out, size_t point_bytes)
{
    floats halfway[2][HK_SQUARE][HK_SQUARE], line[HK_SQUARE], points[2][HK_SQUARE];
    for (size_t x = 0; x < HK_SQUARE; x++) {
        FOR_EACH (half, 2) {
            FOR_EACH (y, HK_SQUARE)
                line[y] = load_within(pixels[y * HK_SQUARE + x] + at, half * WIDTH, count);
            to_points(line, points[0]);
            FOR_EACH (y, HK_SQUARE)
                halfway[half][y][x] = points[0][y];
        }
    }
    for (size_t y = 0; y < HK_SQUARE; y++) {
        FOR_EACH (half, 2)
            to_points(halfway[half][y], points[half]);
        FOR_EACH (x, HK_SQUARE) {
            void *token = out + (y * HK_SQUARE + x) * point_bytes;
            if (factors) {
                floats factor = splat(factors[y * HK_SQUARE + x]);
                store_words((int16_t *)token + at, to_ints(multiply(points[0][x], factor)),
                            to_ints(multiply(points[1][x], factor)));
            } else {
                store((float *)token + at, points[0][x]);
                store((float *)token + at + WIDTH, points[1][x]);
            }
        }
    }
}

/* Fills in what each point is multiplied by, and returns the square's step. */
HK_INLINE float measure_square(const float *const *pixels, size_t inputs, float *factors)
{
    floats sums[HK_SQUARE];
    FOR_EACH (i, HK_SQUARE)
        sums[i] = splat(0);
    for (const float *const *row = pixels; row < pixels + HK_SQUARE_POINTS; row += HK_SQUARE) {
        size_t k = 0;
        for (; k + WIDTH <= inputs; k += WIDTH)
            FOR_EACH (i, HK_SQUARE)
                sums[i] = multiply_add(load(row[i] + k), load(row[i] + k), sums[i]);
        for (size_t i = 0; k < inputs && i < HK_SQUARE; i++) {
            floats rest = load_some(row[i] + k, inputs - k);
            sums[0] = multiply_add(rest, rest, sums[0]);
        }
    }
    FOR_EACH (i, HK_SQUARE - 1)
        sums[0] = add(sums[0], sums[i + 1]);
    float step = step_for_words(sum_of(sums[0])), inverse = 1 / step;
    HK_UNROLL
    for (size_t i = 0; i < HK_SQUARE_POINTS; i++)
        factors[i] = inverse * (1 / hk_point_gain(i));
    return step;
}

/* The pixels under a square of that many outputs each way. */
HK_INLINE void find_square(const hk_block *block, spot at, size_t outputs, const float **pixels)
{
    const hk_axis *down = &block->call->sweep.down, *across = &block->call->sweep.across;
    for (size_t i = 0; i < outputs + 2; i++) {
        size_t y = hk_input_at(down, at.y * outputs, i);
        FOR_EACH (k, outputs + 2) {
            size_t x = hk_input_at(across, at.x * outputs, k);
            bool is_inside = y < down->inputs && x < across->inputs;
            *pixels++ = is_inside ? pixel_at(block, at.picture, y, x) : block->layer->zeros;
        }
    }
}

static void pack_squares(const hk_block *block)
{
    const hk_conv *layer = block->layer;
    const hk_axis *down = &block->call->sweep.down, *across = &block->call->sweep.across;
    size_t height = hk_pieces(down->outputs, HK_SQUARE_OUTPUTS), inputs = layer->inputs;
    size_t width = hk_pieces(across->outputs, HK_SQUARE_OUTPUTS);
    spot at = spot_at(block->first, height, width);
    for (size_t square = 0; square < block->count; square++, step_on(&at, height, width)) {
        const float *pixels[HK_SQUARE_POINTS];
        find_square(block, at, HK_SQUARE_OUTPUTS, pixels);
        float factors[HK_SQUARE_POINTS];
        bool in_words = layer->is.arithmetic == HK_IN_WORDS;
        block->steps[square] = in_words ? measure_square(pixels, inputs, factors) : 1;
        uint8_t *out = block->tokens + square * block->token_bytes;
        size_t k = 0;
        for (; in_words && k + COLUMNS <= inputs; k += COLUMNS)
            transform_square(pixels, k, COLUMNS, factors, out, block->point_bytes);
        for (; k + COLUMNS <= inputs; k += COLUMNS)
            transform_square(pixels, k, COLUMNS, NULL, out, block->point_bytes);
        if (k < inputs)
            transform_square(pixels, k, inputs - k, in_words ? factors : NULL, out,
                             block->point_bytes);
    }
}

/* The products of a block and a panel lie as [squares, points, columns]. */
enum { SQUARE_PRODUCTS = HK_SQUARE_POINTS * COLUMNS };

HK_INLINE void multiply_points(const hk_block *block, size_t panel)
{
    const hk_conv *layer = block->layer;
    size_t tiles = hk_pieces(block->count, ROWS), bytes = layer->lines * LINE_BYTES;
    size_t share = bytes / tiles;
    operands o = {.panel = layer->weights + panel * layer->panel_bytes,
                  .stride = block->token_bytes,
                  .lines = layer->lines,
                  .next_step = hk_pieces(LINE_BYTES, tiles),
                  .sums_stride = SQUARE_PRODUCTS};
    for (size_t point = 0; point < HK_SQUARE_POINTS; point++, o.panel += bytes) {
        for (size_t tile = 0; tile < tiles; tile++) {
            o.tokens = block->tokens + point * block->point_bytes + tile * ROWS * o.stride;
            o.next = o.panel + bytes + tile * share;
            sum_tokens(&o, layer->is.arithmetic == HK_IN_WORDS,
                       hk_least(ROWS, block->count - tile * ROWS), COLUMNS,
                       (float *)block->work + tile * ROWS * SQUARE_PRODUCTS + point * COLUMNS);
        }
    }
}

/* Row `y` of a square of that many outputs each way, as far as it lies in the picture. */
HK_INLINE void end_row_of_square(const hk_block *block, spot at, size_t outputs, size_t y,
                                 size_t column, floats *row)
{
    size_t height = block->call->sweep.down.outputs, width = block->call->sweep.across.outputs;
    size_t top = at.y * outputs + y, left = at.x * outputs, filters = block->layer->filters;
    if (top >= height)
        return;
    target t = target_at(block, (at.picture * height + top) * width + left,
                         block->group * filters + column);
    if (left + outputs <= width && column + COLUMNS <= filters) {
        end_pixels(t, outputs, 2, COLUMNS, row);
        return;
    }
    floats edge[2 * HK_SQUARE_OUTPUTS];
    FOR_EACH (i, 2 * outputs)
        edge[i] = row[i];
    end_any_pixels(t, hk_least(outputs, width - left), 2, hk_least(COLUMNS, filters - column),
                   edge);
}

HK_INLINE void end_square(const hk_block *block, size_t square, spot at, size_t column,
                          const float *scales)
{
    const hk_conv *layer = block->layer;
    size_t filter = block->group * layer->filters + column;
    const float *products = (const float *)block->work + square * SQUARE_PRODUCTS;
    floats halfway[2][HK_SQUARE_OUTPUTS][HK_SQUARE], line[HK_SQUARE], outputs[HK_SQUARE_OUTPUTS];
    for (size_t x = 0; x < HK_SQUARE; x++) {
        FOR_EACH (half, 2) {
            FOR_EACH (y, HK_SQUARE) {
                size_t k = (y * HK_SQUARE + x) * COLUMNS + half * WIDTH;
                line[y] = scales ? multiply(to_floats(load_ints(products + k)), load(scales + k))
                                 : load(products + k);
            }
            to_outputs(line, outputs);
            FOR_EACH (y, HK_SQUARE_OUTPUTS)
                halfway[half][y][x] = outputs[y];
        }
    }
    for (size_t y = 0; y < HK_SQUARE_OUTPUTS; y++) {
        floats row[2 * HK_SQUARE_OUTPUTS];
        FOR_EACH (half, 2) {
            to_outputs(halfway[half][y], outputs);
            FOR_EACH (x, HK_SQUARE_OUTPUTS)
                row[2 * x + half] = multiply_add(outputs[x], splat(block->steps[square]),
                                                 load(layer->bias + filter + half * WIDTH));
        }
        end_row_of_square(block, at, HK_SQUARE_OUTPUTS, y, column, row);
    }
}

static void multiply_squares(const hk_block *block, size_t first_panel, size_t end_panel)
{
    const hk_conv *layer = block->layer;
    size_t height = hk_pieces(block->call->sweep.down.outputs, HK_SQUARE_OUTPUTS);
    size_t width = hk_pieces(block->call->sweep.across.outputs, HK_SQUARE_OUTPUTS);
    for (size_t panel = first_panel; panel < end_panel; panel++) {
        size_t index = block->group * layer->panels + panel;
        multiply_points(block, index);
        bool in_words = layer->is.arithmetic == HK_IN_WORDS;
        const float *scales = in_words ? layer->scales + index * SQUARE_PRODUCTS : NULL;
        spot at = spot_at(block->first, height, width);
        for (size_t square = 0; square < block->count; square++, step_on(&at, height, width))
            end_square(block, square, at, panel * COLUMNS, scales);
    }
}

#endif
