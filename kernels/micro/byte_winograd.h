/* Winograd's F(2x2, 3x3) in bytes. The larger square would magnify their rounding too much. Each
 * point of each square is a token with a step of its own. */
#ifndef HK_MICRO_BYTE_WINOGRAD_H
#define HK_MICRO_BYTE_WINOGRAD_H

#include "micro/bytes.h"
#include "micro/tokens.h"
#include "micro/winograd.h"

/* From four pixels in a line, `step` apart, to four points in their place. */
HK_INLINE void to_small_points(floats *x, size_t step)
{
    floats second = x[step], third = x[2 * step];
    x[0] = subtract(x[0], third);
    x[step] = add(second, third);
    x[2 * step] = subtract(third, second);
    x[3 * step] = subtract(x[3 * step], second);
}

HK_INLINE void transform_small_square(const float *const *pixels, size_t at, size_t inputs,
                                      float *out, size_t stride)
{
    floats x[HK_SMALL_POINTS];
    FOR_EACH (i, HK_SMALL_POINTS)
        x[i] = load_within(pixels[i], at, inputs);
    FOR_EACH (i, HK_SMALL_SQUARE)
        to_small_points(x + i, HK_SMALL_SQUARE);
    FOR_EACH (i, HK_SMALL_SQUARE)
        to_small_points(x + i * HK_SMALL_SQUARE, 1);
    FOR_EACH (i, HK_SMALL_POINTS)
        store(out + i * stride + at, x[i]);
}

static void pack_small_squares(const hk_block *block)
{
    const hk_conv *layer = block->layer;
    size_t height = hk_pieces(block->call->sweep.down.outputs, HK_SMALL_OUTPUTS);
    size_t width = hk_pieces(block->call->sweep.across.outputs, HK_SMALL_OUTPUTS);
    size_t inputs = layer->inputs, depth = layer->padded_depth, stride = depth + COLUMNS;
    float *points = block->work;
    const float *tokens[HK_SMALL_POINTS];
    for (size_t i = 0; i < HK_SMALL_POINTS; i++)
        tokens[i] = points + i * stride;
    spot at = spot_at(block->first, height, width);
    for (size_t square = 0; square < block->count; square++, step_on(&at, height, width)) {
        const float *pixels[HK_SMALL_POINTS];
        find_square(block, at, HK_SMALL_OUTPUTS, pixels);
        size_t k = 0;
        for (; k + WIDTH <= inputs; k += WIDTH)
            transform_small_square(pixels, k, k + WIDTH, points, stride);
        for (; k < depth; k += WIDTH)
            transform_small_square(pixels, k, inputs, points, stride);
        uint8_t *out = block->tokens + square / ROWS * ROWS * block->token_bytes +
                       square % ROWS * layer->bytes.token_bytes;
        quantize_tokens(&layer->bytes, tokens, HK_SMALL_POINTS,
                        block->steps + square * HK_SMALL_POINTS, out, block->point_bytes);
    }
}

/* The sums of a block and a panel lie as [points, squares, columns], in whole tiles. */
HK_INLINE void multiply_small_points(const hk_block *block, size_t panel)
{
    const hk_linear *product = &block->layer->bytes;
    size_t tiles = hk_pieces(block->count, ROWS), share = product->panel_bytes / tiles;
    hk_tile t = {product, .ahead = HK_NEAR_AHEAD, .next_step = hk_pieces(share, product->groups)};
    ints *sums = block->work;
    for (size_t point = 0; point < HK_SMALL_POINTS; point++) {
        t.packed_column = (panel * HK_SMALL_POINTS + point) * COLUMNS;
        t.panel = product->weights + (panel * HK_SMALL_POINTS + point) * product->panel_bytes;
        for (size_t tile = 0; tile < tiles; tile++, sums += (size_t)2 * ROWS) {
            t.tokens =
                block->tokens + point * block->point_bytes + tile * ROWS * block->token_bytes;
            t.next = t.panel + product->panel_bytes + tile * share;
            sum_bytes(&t, hk_least(ROWS, block->count - tile * ROWS), sums);
        }
    }
}

HK_INLINE void end_small_square(const hk_block *block, size_t square, spot at, size_t panel)
{
    const hk_conv *layer = block->layer;
    const float *scales = layer->bytes.scales + panel * HK_SMALL_POINTS * COLUMNS;
    const ints *sums = (const ints *)block->work + 2 * square;
    size_t stride = 2 * hk_round_up(block->count, ROWS);
    floats rows[HK_SMALL_OUTPUTS][2 * HK_SMALL_OUTPUTS];
    FOR_EACH (half, 2) {
        floats halfway[HK_SMALL_OUTPUTS][HK_SMALL_SQUARE], line[HK_SMALL_SQUARE];
        FOR_EACH (x, HK_SMALL_SQUARE) {
            FOR_EACH (y, HK_SMALL_SQUARE) {
                size_t i = y * HK_SMALL_SQUARE + x;
                line[y] = multiply(multiply(to_floats(load_ints(sums + i * stride + half)),
                                            splat(block->steps[square * HK_SMALL_POINTS + i])),
                                   load(scales + i * COLUMNS + half * WIDTH));
            }
            halfway[0][x] = add(line[0], add(line[1], line[2]));
            halfway[1][x] = add(line[3], subtract(line[1], line[2]));
        }
        floats bias = load(layer->bias + panel * COLUMNS + half * WIDTH);
        FOR_EACH (y, HK_SMALL_OUTPUTS) {
            const floats *h = halfway[y];
            rows[y][half] = add(add(h[0], bias), add(h[1], h[2]));
            rows[y][2 + half] = add(add(h[3], bias), subtract(h[1], h[2]));
        }
    }
    for (size_t y = 0; y < HK_SMALL_OUTPUTS; y++)
        end_row_of_square(block, at, HK_SMALL_OUTPUTS, y, panel * COLUMNS, rows[y]);
}

static void multiply_small_squares(const hk_block *block, size_t first_panel, size_t end_panel)
{
    size_t height = hk_pieces(block->call->sweep.down.outputs, HK_SMALL_OUTPUTS);
    size_t width = hk_pieces(block->call->sweep.across.outputs, HK_SMALL_OUTPUTS);
    for (size_t panel = first_panel; panel < end_panel; panel++) {
        multiply_small_points(block, panel);
        spot at = spot_at(block->first, height, width);
        for (size_t square = 0; square < block->count; square++, step_on(&at, height, width))
            end_small_square(block, square, at, panel);
    }
}

#endif
