/* What happens to a token before it is multiplied. */
#ifndef HK_MICRO_TOKENS_H
#define HK_MICRO_TOKENS_H

#include "compute/linear.h"
#include "micro/floats.h"

/* Of a padded token, in four sums that do not wait for each other. */
HK_INLINE float sum_along(const float *x, size_t depth, bool squares)
{
    floats sums[4] = {splat(0), splat(0), splat(0), splat(0)};
    size_t k = 0;
    for (; k + (size_t)4 * WIDTH <= depth; k += (size_t)4 * WIDTH) {
        HK_UNROLL
        for (size_t i = 0; i < 4; i++) {
            floats v = load(x + k + i * WIDTH);
            sums[i] = squares ? multiply_add(v, v, sums[i]) : add(v, sums[i]);
        }
    }
    for (; k < depth; k += WIDTH)
        sums[0] = multiply_add(load(x + k), squares ? load(x + k) : splat(1), sums[0]);
    return sum_of(add(add(sums[0], sums[1]), add(sums[2], sums[3])));
}

static void normalize(const hk_linear *layer, float *x)
{
    size_t inputs = layer->is.inputs, depth = layer->depth;
    if (layer->is.norm == HK_LAYER_NORM) {
        floats mean = splat(sum_along(x, depth, false) / (float)inputs);
        for (size_t k = 0; k < depth; k += WIDTH)
            store(x + k, subtract(load(x + k), mean));
        for (size_t k = inputs; k < depth; k++)
            x[k] = 0;
    }
    floats factor = splat(1 / sqrtf(sum_along(x, depth, true) / (float)inputs + layer->is.epsilon));
    const float *scale = layer->norm_scale, *shift = layer->norm_shift;
    for (size_t k = 0; k < depth; k += WIDTH)
        store(x + k, multiply_add(multiply(load(x + k), factor), load(scale + k), load(shift + k)));
}

static void prepare_token(const hk_linear *layer, const float *x, float *normalized, float *out)
{
    size_t inputs = layer->is.inputs, depth = layer->depth;
    memcpy(out, x, inputs * sizeof(float));
    for (size_t k = inputs; k < depth; k++)
        out[k] = 0;
    if (layer->is.norm)
        normalize(layer, out);
    if (normalized)
        memcpy(normalized, out, inputs * sizeof(float));
    const float *gains = layer->gains, *offsets = layer->offsets;
    for (size_t k = 0; gains && k < depth; k += WIDTH)
        store(out + k, multiply_add(load(out + k), load(gains + k), load(offsets + k)));
}

typedef struct extremes {
    floats lowest, highest, square; /* the last of a run */
    floats all_squares;             /* which alone is sure to show a NaN */
} extremes;

/* Of two runs or four. */
HK_INLINE void measure_runs(const float *x, size_t run, size_t count, extremes *e)
{
    floats squares[4] = {splat(0), splat(0), splat(0), splat(0)}, low = splat(0), high = splat(0);
    HK_UNROLL
    for (size_t i = 0; i < count; i++) {
        HK_UNROLL
        for (size_t k = 0; k < run; k += WIDTH) {
            floats v = load(x + i * run + k);
            squares[i] = multiply_add(v, v, squares[i]);
            low = smaller(low, v);
            high = larger(high, v);
        }
    }
    floats sums = sums_of(squares);
    *e = (extremes){smaller(e->lowest, low), larger(e->highest, high), larger(e->square, sums),
                    add(e->all_squares, sums)};
}

/* NaN unless the token is finite. */
HK_INLINE float step_of_runs(const hk_linear *layer, const float *x, size_t run)
{
    size_t depth = layer->depth, top = 0;
    extremes e = {splat(0), splat(0), splat(0), splat(0)};
    for (; top + 4 * run <= depth; top += 4 * run)
        measure_runs(x + top, run, 4, &e);
    if (top < depth)
        measure_runs(x + top, run, 2, &e);
    float zero = (float)layer->is.zero_point, step = HK_LEAST_STEP;
    const float bounds[] = {largest_of(e.highest) / (UINT8_MAX - zero),
                            largest_of(magnitude(e.lowest)) / zero,
                            sqrtf(largest_of(e.square)) / HK_TOKEN_NORM};
    for (size_t i = 0; i < sizeof bounds / sizeof *bounds; i++)
        step = bounds[i] > step ? bounds[i] : step;
    return sum_of(e.all_squares) <= FLT_MAX ? step : NAN;
}

HK_INLINE void round_runs(const hk_linear *layer, const float *x, float step, uint8_t *codes,
                          size_t run)
{
    floats factor = splat(1 / step), offset = splat((float)layer->is.zero_point);
    for (const float *end = x + layer->depth; x < end; x += 2 * run, codes += run * 2 * ROWS) {
        HK_UNROLL
        for (size_t k = 0; k < run; k += WIDTH)
            store_woven_bytes(codes + 2 * k, to_ints(multiply_add(load(x + k), factor, offset)),
                              to_ints(multiply_add(load(x + run + k), factor, offset)));
    }
}

/* All are measured first, so that their long waits overlap. */
HK_INLINE void quantize_in_runs(const hk_linear *layer, const float *const *tokens, size_t count,
                                float *steps, uint8_t *codes, size_t stride, size_t run)
{
    for (size_t i = 0; i < count; i++)
        steps[i] = step_of_runs(layer, tokens[i], run);
    for (size_t i = 0; i < count; i++)
        round_runs(layer, tokens[i], steps[i], codes + i * stride, run);
}

/* Their codes start `stride` apart. */
HK_APART void quantize_tokens(const hk_linear *layer, const float *const *tokens, size_t count,
                              float *steps, uint8_t *codes, size_t stride)
{
    if (layer->is.run == HK_SHORT_RUN)
        quantize_in_runs(layer, tokens, count, steps, codes, stride, HK_SHORT_RUN);
    else
        quantize_in_runs(layer, tokens, count, steps, codes, stride, HK_LONG_RUN);
}

static float quantize_token(const hk_linear *layer, const float *x, uint8_t *codes)
{
    float step;
    quantize_tokens(layer, &x, 1, &step, codes, 0);
    return step;
}

static void quantize_blocks(const hk_linear *layer, const float *x, uint8_t *codes)
{
    hk_token_block *block = (void *)codes;
    for (size_t top = 0; top < layer->depth; top += HK_BLOCK, block += ROWS) {
        floats peaks = splat(0), sums = splat(0);
        for (size_t k = 0; k < HK_BLOCK; k += WIDTH)
            peaks = larger(peaks, magnitude(load(x + top + k)));
        float step = largest_of(peaks) / INT8_MAX;
        block->step = step > HK_LEAST_STEP ? step : HK_LEAST_STEP;
        floats factor = splat(1 / block->step);
        for (size_t k = 0; k < HK_BLOCK; k += WIDTH) {
            floats v = load(x + top + k);
            ints rounded = to_ints(multiply(v, factor));
            store_bytes(block->codes + k, rounded);
            /* Times 0, what is not finite becomes NaN, and spoils the sum as it should. */
            sums = add(sums, multiply_add(v, splat(0), to_floats(rounded)));
        }
        block->sum = sum_of(sums);
    }
}

#endif
