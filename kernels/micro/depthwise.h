/* A depthwise convolution, a strip of outputs at a time. A table says where each pixel under the
 * strip lies, and points to zeros for the padding, so that edges need no code of their own. */
#ifndef HK_MICRO_DEPTHWISE_H
#define HK_MICRO_DEPTHWISE_H

#include "micro/ending.h"
#include "micro/spots.h"

/* Its table has lines of pixels, which each meet `taps` weights in a row. Where a kernel has no
 * code of its own, a line is for one tap. */
typedef struct strip {
    const float *const *table;
    size_t lines, first_tap, pixels;
    target target;
} strip;

/* What a kernel has code of its own for. */
typedef struct strip_form {
    size_t pixels, taps, stride;
} strip_form;

HK_INLINE size_t line_length(strip_form form)
{
    return (form.pixels - 1) * form.stride + form.taps;
}

/* For one vector of channels from `at` on, of which `count` exist. */
HK_INLINE void sum_strip(const strip *s, strip_form form, size_t at, size_t count, floats *y)
{
    const hk_conv *layer = s->target.layer;
    const float *weights = (const void *)(layer->weights + at / COLUMNS * layer->panel_bytes);
    weights += s->first_tap * COLUMNS + at % COLUMNS;
    const float *const *table = s->table;
    FOR_EACH (i, form.pixels)
        y[i] = load(layer->bias + at);
    for (size_t left = s->lines; left > 0; left--, table += line_length(form)) {
        FOR_EACH (k, form.taps) {
            floats weight = load(weights + k * COLUMNS);
            FOR_EACH (i, form.pixels)
                y[i] = multiply_add(load_within(table[i * form.stride + k] + at, 0, count), weight,
                                    y[i]);
        }
        weights += form.taps * COLUMNS;
    }
}

HK_INLINE void convolve_strip(const strip *s, strip_form form)
{
    size_t channels = s->target.layer->filters, whole = channels / WIDTH * WIDTH;
    for (size_t at = 0; at < whole; at += WIDTH) {
        floats y[HK_STRIP], edge[HK_STRIP];
        sum_strip(s, form, at, WIDTH, y);
        if (s->pixels == form.pixels) {
            end_pixels(later_filter(s->target, at), form.pixels, 1, WIDTH, y);
            continue;
        }
        FOR_EACH (i, form.pixels)
            edge[i] = y[i];
        end_any_pixels(later_filter(s->target, at), s->pixels, 1, WIDTH, edge);
    }
}

/* Fills in the table, without the rows of the kernel that lie in the padding. */
HK_INLINE void find_pixels(const hk_block *block, spot at, strip_form form, strip *s)
{
    const hk_axis down = block->call->sweep.down, across = block->call->sweep.across;
    const float **table = block->work, *zeros = block->layer->zeros;
    size_t step = form.taps == 1 ? across.stride : 1, channels = block->layer->inputs;
    s->lines = s->first_tap = 0;
    for (size_t i = 0; i < down.taps; i++) {
        size_t y = hk_input_at(&down, at.y, i);
        if (y >= down.inputs)
            continue;
        s->first_tap = s->lines ? s->first_tap : i * across.taps;
        const float *row = pixel_at(block, at.picture, y, 0);
        for (size_t k = 0; k < across.taps; k += form.taps, s->lines++) {
            size_t x = hk_input_at(&across, at.x, k);
            if (x < across.inputs && x + (line_length(form) - 1) * step < across.inputs) {
                FOR_EACH (place, line_length(form))
                    *table++ = row + (x + place * step) * channels;
                continue;
            }
            for (size_t place = 0; place < line_length(form); place++, x += step)
                *table++ = x < across.inputs ? row + x * channels : zeros;
        }
    }
}

/* The channels that fill no vector. They are added up in the same order as the others. */
HK_APART void convolve_last_channels(const hk_block *block, spot at, strip s)
{
    const strip_form form = {HK_STRIP, 1, 1};
    size_t channels = block->layer->filters, first = channels / WIDTH * WIDTH;
    floats y[HK_STRIP];
    find_pixels(block, at, form, &s);
    sum_strip(&s, form, first, channels - first, y);
    end_any_pixels(later_filter(s.target, first), s.pixels, 1, channels - first, y);
}

HK_INLINE void convolve_rows_as(const hk_block *block, strip_form form)
{
    size_t height = block->call->sweep.down.outputs, width = block->call->sweep.across.outputs;
    for (size_t row = block->first; row < block->first + block->count; row++) {
        for (spot at = {row / height, row % height, 0}; at.x < width; at.x += form.pixels) {
            strip s = {block->work, .pixels = hk_least(form.pixels, width - at.x),
                       .target = target_at(block, row * width + at.x, 0)};
            find_pixels(block, at, form, &s);
            convolve_strip(&s, form);
            if (block->layer->filters % WIDTH)
                convolve_last_channels(block, at, s);
        }
    }
}

/* Pictures of 224 pixels shrink to rows of 7, 14 and 28. */
HK_INLINE void convolve_rows(const hk_block *block, size_t taps, size_t stride)
{
    size_t width = block->call->sweep.across.outputs;
    if (taps > 1 && hk_pieces(width, HK_STRIP - 1) == hk_pieces(width, HK_STRIP) &&
        width % HK_STRIP)
        convolve_rows_as(block, (strip_form){HK_STRIP - 1, taps, stride});
    else
        convolve_rows_as(block, (strip_form){HK_STRIP, taps, stride});
}

static void convolve_channels(const hk_block *block, size_t first_panel, size_t end_panel)
{
    (void)first_panel, (void)end_panel; /* it always does all */
    const hk_axis *across = &block->call->sweep.across;
    size_t taps = across->dilation == 1 ? across->taps : 0, stride = across->stride;
    if (taps == 3 && stride == 1)
        convolve_rows(block, 3, 1);
    else if (taps == 3 && stride == 2)
        convolve_rows(block, 3, 2);
    else if (taps == 5 && stride == 1)
        convolve_rows(block, 5, 1);
    else if (taps == 5 && stride == 2)
        convolve_rows(block, 5, 2);
    else if (taps == 7 && stride == 1)
        convolve_rows(block, 7, 1);
    else
        convolve_rows(block, 1, 1);
}

#endif
