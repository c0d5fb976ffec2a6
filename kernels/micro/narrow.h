/* A convolution of a picture with few channels, whose patches would take longer to copy than to
 * multiply. A block copies the area under its windows instead, with the padding, and in words
 * rounds all of it with one step. */
#ifndef HK_MICRO_NARROW_H
#define HK_MICRO_NARROW_H

#include "micro/patch_tiles.h"

/* The outputs of a block are whole rows, or part of one. */
typedef struct narrow_area {
    spot first;
    size_t columns;     /* of outputs */
    size_t rows, width; /* of the copy; the latter in elements */
} narrow_area;

HK_INLINE narrow_area area_of(const hk_block *block)
{
    const hk_axis *down = &block->call->sweep.down, *across = &block->call->sweep.across;
    size_t columns = hk_least(block->count, across->outputs);
    return (narrow_area){spot_at(block->first, down->outputs, across->outputs), columns,
                         hk_reach(down, block->count / columns),
                         hk_reach(across, columns) * block->layer->inputs};
}

HK_INLINE void weave_planes(const float *restrict from, size_t plane, size_t channels,
                            size_t pixels, float *restrict out)
{
    for (size_t i = 0; i < pixels; i++)
        for (size_t k = 0; k < channels; k++)
            out[i * channels + k] = from[k * plane + i];
}

/* Some pixels of a row, with their channels last. */
HK_INLINE void copy_pixels(const hk_block *block, spot at, size_t pixels, float *out)
{
    enum { COLOURS = 3 };
    size_t width = block->call->sweep.across.inputs, channels = block->layer->inputs;
    size_t plane = block->call->sweep.down.inputs * width;
    const float *first = pixel_at(block, at.picture, 0, 0) + at.y * width + at.x;
    if (!block->layer->is.channels_first)
        memcpy(out, pixel_at(block, at.picture, at.y, at.x), pixels * channels * sizeof(float));
    else if (channels == COLOURS) /* apart, so that it becomes vector code */
        weave_planes(first, plane, COLOURS, pixels, out);
    else
        weave_planes(first, plane, channels, pixels, out);
}

HK_INLINE void copy_area(const hk_block *block, narrow_area a, float *out)
{
    const hk_axis *down = &block->call->sweep.down, *across = &block->call->sweep.across;
    size_t inputs = block->layer->inputs, start = a.first.x * across->stride;
    size_t skipped = start < across->before ? across->before - start : 0;
    size_t left = start + skipped - across->before, lead = hk_least(skipped * inputs, a.width);
    size_t inside = left < across->inputs ? (across->inputs - left) * inputs : 0;
    for (size_t i = 0; i < a.rows; i++, out += a.width) {
        size_t y = hk_input_at(down, a.first.y, i);
        size_t count = y < down->inputs ? hk_least(inside, a.width - lead) : 0;
        memset(out, 0, lead * sizeof(float));
        if (count)
            copy_pixels(block, (spot){a.first.picture, y, left}, count / inputs, out + lead);
        memset(out + lead + count, 0, (a.width - lead - count) * sizeof(float));
    }
    memset(out, 0, COLUMNS * sizeof(float));
}

/* In place. No patch can have a larger norm than one that is the peak throughout. */
HK_INLINE float round_area(float *x, size_t count, size_t depth)
{
    floats peaks[2] = {splat(0), splat(0)}, spoilt[2] = {splat(0), splat(0)};
    for (size_t k = 0; k < count; k += COLUMNS) {
        FOR_EACH (i, 2) {
            floats v = magnitude(load(x + k + i * WIDTH));
            peaks[i] = larger(peaks[i], v);
            spoilt[i] = add(spoilt[i], v);
        }
    }
    float peak = largest_of(larger(peaks[0], peaks[1])) + sum_of(add(spoilt[0], spoilt[1])) * 0;
    float step = step_for_words(peak * peak * (float)depth);
    floats factor = splat(1 / step);
    for (size_t k = 0; k <= count; k += COLUMNS)
        store_words((int16_t *)(void *)x + k, to_ints(multiply(load(x + k), factor)),
                    to_ints(multiply(load(x + k + WIDTH), factor)));
    return step;
}

/* It also lists where each line of a panel meets a window. */
static void pack_area(const hk_block *block)
{
    const hk_conv *layer = block->layer;
    narrow_area a = area_of(block);
    bool in_words = layer->is.arithmetic == HK_IN_WORDS;
    copy_area(block, a, (void *)block->tokens);
    float step = in_words ? round_area((void *)block->tokens, a.rows * a.width, layer->depth) : 1;
    FOR_EACH (r, ROWS)
        block->steps[r] = step;
    size_t *offsets = block->work, lines_in_row = layer->lines / layer->is.rows;
    for (size_t y = 0; y < layer->is.rows; y++)
        for (size_t k = 0; k < lines_in_row; k++)
            *offsets++ = y * a.width * (in_words ? 2 : 4) + 4 * k;
}

HK_INLINE void multiply_windows(const hk_block *block, hk_arithmetic arithmetic, size_t first_panel,
                                size_t end_panel)
{
    const hk_conv *layer = block->layer;
    narrow_area a = area_of(block);
    size_t bytes = arithmetic == HK_IN_WORDS ? 2 : 4;
    size_t to_right = block->call->sweep.across.stride * layer->inputs * bytes;
    size_t to_next_row = block->call->sweep.down.stride * a.width * bytes - a.columns * to_right;
    const uint8_t *windows[ROWS];
    patch_tile t = {
        {.lines = layer->lines, .sums_stride = COLUMNS, .windows = windows, .offsets = block->work},
        .steps = block->steps};
    for (size_t first = 0, at = 0, x = 0; first < block->count; first += ROWS) {
        t.rows = hk_least(ROWS, block->count - first);
        FOR_EACH (r, ROWS) {
            windows[r] = block->tokens + (r < t.rows ? at : 0);
            at += to_right + (++x == a.columns ? to_next_row : 0);
            x = x == a.columns ? 0 : x;
        }
        aim_tile(&t, block, first, first_panel);
        for (size_t panel = first_panel; panel < end_panel; panel++, next_panel(&t)) {
            if (t.rows == ROWS)
                fetch_target(t.target, t.columns);
            multiply_tile(&t, arithmetic, true);
        }
    }
}

static void multiply_area(const hk_block *block, size_t first_panel, size_t end_panel)
{
    if (block->layer->is.arithmetic == HK_IN_WORDS)
        multiply_windows(block, HK_IN_WORDS, first_panel, end_panel);
    else
        multiply_windows(block, HK_IN_FLOATS, first_panel, end_panel);
}

#endif
