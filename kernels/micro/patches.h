/* From a picture to the tokens of a convolution by patches. */
#ifndef HK_MICRO_PATCHES_H
#define HK_MICRO_PATCHES_H

#include "micro/pool.h"
#include "micro/spots.h"
#include "micro/tokens.h"
#include "micro/words.h"

/* Writes whole vectors, and reads whole ones unless it `is_last` in its array. */
HK_INLINE void copy_vectors(float *to, const float *from, size_t count, bool is_last)
{
    if (is_last)
        memcpy(to, from, count * sizeof(float));
    for (size_t k = 0; !is_last && k < count; k += WIDTH) {
        floats v = load(from + k);
        KEEP_IN_REGISTER(v); /* or the loop becomes a call */
        store(to + k, v);
    }
}

/* It may write a vector past the end, so tokens are made in order. */
HK_INLINE void pad_token(float *token, size_t depth, size_t padded)
{
    for (size_t k = depth; k < padded; k += WIDTH) {
        floats zero = splat(0);
        KEEP_IN_REGISTER(zero);
        store(token + k, zero);
    }
}

/* For a window that reaches into the padding, or whose rows are not in one piece. */
HK_APART void gather_by_taps(const hk_block *block, spot at, const float *end, float *out)
{
    const hk_axis down = block->call->sweep.down, across = block->call->sweep.across;
    const float *picture = pixel_at(block, at.picture, 0, 0), *zeros = block->layer->zeros;
    size_t inputs = block->layer->inputs, channels = block->layer->is.inputs;
    for (size_t i = 0; i < down.taps; i++) {
        size_t y = hk_input_at(&down, at.y, i);
        for (size_t k = 0; k < across.taps; k++, out += inputs) {
            size_t x = hk_input_at(&across, at.x, k);
            bool is_inside = y < down.inputs && x < across.inputs;
            const float *from = is_inside ? picture + (y * across.inputs + x) * channels : zeros;
            copy_vectors(out, from, inputs, is_inside && (size_t)(end - from) < inputs + WIDTH);
        }
    }
}

/* Copies that many patches, each padded with zeros, to `stride` apart. */
HK_APART void gather_patches(const hk_block *block, spot at, size_t count, float *out,
                             size_t stride)
{
    const hk_conv *layer = block->layer;
    const hk_axis down = block->call->sweep.down, across = block->call->sweep.across;
    size_t channels = layer->is.inputs, row = across.inputs * channels;
    size_t piece = across.taps * layer->inputs, depth = layer->depth, padded = layer->padded_depth;
    const float *x = pixel_at(block, 0, 0, 0);
    const float *end = block->call->x + block->call->sweep.batch * down.inputs * row;
    /* A window that starts before these lies inside, and each of its rows is in one piece. */
    size_t reach = (down.taps - 1) * down.dilation;
    size_t tops = down.inputs > reach ? down.inputs - reach : 0;
    size_t spare = across.taps + hk_pieces(WIDTH, channels) - 1;
    bool has_pieces = across.taps == 1 || (across.dilation == 1 && layer->groups == 1);
    size_t lefts = has_pieces && across.inputs >= across.taps ? across.inputs - across.taps + 1 : 0;
    for (; count > 0; count--, out += stride, step_on(&at, down.outputs, across.outputs)) {
        size_t top = hk_input_at(&down, at.y, 0), left = hk_input_at(&across, at.x, 0);
        /* Whole vectors are read, which must not pass the end of a picture. */
        if (top < tops && left < lefts &&
            ((top + 1 < tops && row >= WIDTH) || left + spare < across.inputs)) {
            const float *from = x + (at.picture * down.inputs + top) * row + left * channels;
            for (float *to = out; to < out + depth; to += piece, from += down.dilation * row)
                copy_vectors(to, from, piece, false);
        } else {
            gather_by_taps(block, at, end, out);
        }
        pad_token(out, depth, padded);
    }
}

/* Each row of factors may be NULL. */
HK_INLINE void multiply_by(const float *x, const float *gate, const float *gains, size_t at,
                           size_t count, float *out)
{
    floats v = load_within(x + at, 0, count);
    v = gate ? multiply(v, load_within(gate + at, 0, count)) : v;
    store(out + at, gains ? multiply(v, load(gains + at)) : v);
}

HK_INLINE void scale_token(const float *x, const float *gate, const float *gains, size_t count,
                           float *out)
{
    size_t k = 0;
    for (; k + COLUMNS <= count; k += COLUMNS)
        FOR_EACH (i, 2)
            multiply_by(x, gate, gains, k + i * WIDTH, WIDTH, out);
    for (; k < count; k += WIDTH)
        multiply_by(x, gate, gains, k, count - k, out);
}

HK_APART void squeeze_pictures(const hk_block *block, size_t first, size_t count, float *out,
                               size_t stride)
{
    const hk_conv *layer = block->layer;
    size_t height = block->call->sweep.down.inputs, width = block->call->sweep.across.inputs;
    for (size_t i = 0; i < count; i++, out += stride) {
        area all = {pixel_at(block, first + i, 0, 0), height, width, width * layer->inputs,
                    layer->inputs};
        pool_area(all, true, 1 / (float)(height * width), out);
        pad_token(out, layer->depth, layer->padded_depth);
    }
}

/* Says where some tokens are, padded with zeros: in the input, or from `out` on. */
HK_APART void find_tokens(const hk_block *block, size_t first, size_t count, float *out,
                          size_t stride, const float **tokens)
{
    const hk_conv *layer = block->layer;
    const hk_axis down = block->call->sweep.down, across = block->call->sweep.across;
    spot at = spot_at(first, down.outputs, across.outputs);
    if (layer->is.squeezes)
        squeeze_pictures(block, first, count, out, stride);
    else if (!block->in_place)
        gather_patches(block, at, count, out, stride);
    bool is_even = !block->in_place || down.stride * across.stride == 1;
    const float *start = block->in_place && is_even ? pixel_at(block, 0, 0, first) : out;
    size_t gap = block->in_place ? layer->is.inputs : stride;
    for (size_t i = 0; is_even && i < count; i++)
        tokens[i] = start + i * gap;
    for (size_t i = 0; !is_even && i < count; i++, step_on(&at, down.outputs, across.outputs))
        tokens[i] = pixel_at(block, at.picture, at.y * down.stride, at.x * across.stride);
}

HK_APART void scale_tokens(const hk_block *block, size_t first, size_t count, float *out,
                           size_t stride, const float **tokens)
{
    const hk_sweep *sweep = &block->call->sweep;
    size_t depth = block->layer->depth, padded = block->layer->padded_depth;
    size_t pixels = sweep->down.outputs * sweep->across.outputs, left = pixels - first % pixels;
    const float *gate = block->call->gate, *gains = block->layer->gains;
    gate = gate ? gate + first / pixels * depth : NULL;
    for (size_t i = 0; i < count; i++, out += stride) {
        scale_token(tokens[i], gate, gains, depth, out);
        if (tokens[i] != out)
            pad_token(out, depth, padded);
        tokens[i] = out;
        if (gate && --left == 0) {
            left = pixels;
            gate += depth;
        }
    }
}

/* Floats that need no change are multiplied where they lie. */
HK_INLINE bool needs_packing(const hk_block *block)
{
    return block->layer->is.arithmetic != HK_IN_FLOATS || !block->in_place || block->call->gate;
}

static void pack_patches(const hk_block *block)
{
    const hk_conv *layer = block->layer;
    hk_arithmetic arithmetic = layer->is.arithmetic;
    size_t together = hk_tokens_together(layer), bytes = block->token_bytes;
    size_t stride =
        arithmetic == HK_IN_FLOATS ? bytes / sizeof(float) : layer->padded_depth + COLUMNS;
    for (size_t first = 0; needs_packing(block) && first < block->count; first += together) {
        size_t count = hk_least(together, block->count - first);
        uint8_t *out = block->tokens + first * bytes;
        float *copies = arithmetic == HK_IN_FLOATS ? (void *)out : block->work;
        float *steps = block->steps + first;
        const float *tokens[HK_SHORT_TOKENS_TOGETHER];
        find_tokens(block, block->first + first, count, copies, stride, tokens);
        if (block->call->gate || layer->gains)
            scale_tokens(block, block->first + first, count, copies, stride, tokens);
        for (size_t i = 0; arithmetic == HK_IN_BYTES && i < count; i += ROWS)
            quantize_tokens(&layer->bytes, tokens + i, hk_least(ROWS, count - i), steps + i,
                            out + i * bytes, layer->bytes.token_bytes);
        if (arithmetic != HK_IN_WORDS)
            continue;
        for (; count % ROWS; count++)
            tokens[count] = layer->zeros;
        round_to_words(tokens, count, layer->padded_depth, steps, out, bytes);
    }
}

#endif
