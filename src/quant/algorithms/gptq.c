#include "quant/algorithms/gptq.h"

#include <math.h>

#include "os/parallel.h"
#include "quant/algorithms/profile.h"
#include "quant/tile.h"

typedef struct factoring {
    const hn_weight *weight;
    const float *means, *factors; /* of the inputs: what no bias cancels, and what scales them */
    double idle;                  /* a variance that every input is given more of */
    hn_gptq_span *spans;
    bool *failed;
} factoring;

/* Moments of few rows show relations that are only chance, so the diagonal gets more weight. */
static double damping(const hn_moments *moments, size_t size)
{
    return 0.05 + 0.25 * (double)size / (double)moments->rows;
}

/* The lower triangle of H. */
static void load_moments(const factoring *f, size_t first, size_t size, hn_gptq_span *span)
{
    const double conditioning = 1e-3, least_idle = 0.05;
    const hn_moments *moments = f->weight->profile->moments;
    const float *means = f->means + first, *factors = f->factors + first;
    float share = 1 / (float)moments->rows;
    double extra = damping(moments, size);
    for (size_t k = 0; k < size; k++) {
        const float *products = hn_moments_row(moments, first + k);
        float *row = span->carries + k * span->stride;
        for (size_t j = 0; j <= k; j++)
            row[j] = (products[j] * share + means[k] * means[j]) * factors[k] * factors[j];
        /* The profile's variance allows for a channel that was idle only by chance. */
        double square = (double)factors[k] * factors[k], seen = products[k] * share * square;
        double variance = f->weight->profile->variances[first + k] * square;
        row[k] += (float)(fmax(variance - seen, 0) + extra * variance + conditioning * row[k] +
                          (least_idle + extra / 10) * f->idle);
    }
}

/* Cholesky's method from the last row up, in place: row k becomes column k of V sqrt(D). */
HN_KERNEL void factor_loop(hn_gptq_span *span, size_t size, bool *failed)
{
    size_t stride = span->stride, padded = (size + HN_TILE_ROWS - 1) / HN_TILE_ROWS * HN_TILE_ROWS;
    float tile[HN_TILE_ROWS][HN_TILE_COLUMNS];
    for (size_t end = padded; end > 0; end -= HN_TILE_ROWS) {
        size_t top = end - HN_TILE_ROWS;
        const float *done = span->carries + end * stride;
        for (size_t left = 0; left < end; left += HN_TILE_COLUMNS) {
            hn_multiply_tile((hn_strided){done + top, 1, stride}, done + left, stride, padded - end,
                             tile);
            for (size_t i = 0; i < HN_TILE_ROWS; i++)
                for (size_t j = 0; j < HN_TILE_COLUMNS; j++)
                    span->carries[(top + i) * stride + left + j] -= tile[i][j];
        }
        for (size_t k = end < size ? end : size; k-- > top;) {
            float *restrict row = span->carries + k * stride;
            *failed |= !(row[k] > 0 && row[k] < INFINITY);
            float inverse = 1 / sqrtf(row[k]);
            for (size_t j = 0; j <= k; j++)
                row[j] *= inverse;
            for (size_t i = top; i < k; i++)
                for (size_t j = 0; j <= i; j++)
                    span->carries[i * stride + j] -= row[i] * row[j];
        }
    }
    float largest = 0;
    for (size_t k = 0; k < size; k++) {
        float *row = span->carries + k * stride, inverse = 1 / row[k];
        for (size_t j = 0; j < k; j++)
            row[j] *= inverse;
        largest = fmaxf(largest, span->importance[k] = row[k] * row[k]);
    }
    for (size_t k = 0; k < size; k++)
        span->importance[k] /= largest;
}
HN_VECTORIZE(factor, factor_loop, (hn_gptq_span * span, size_t size, bool *failed),
             (span, size, failed))

static size_t span_size(size_t inputs, size_t index)
{
    size_t span = hn_moments_span(inputs), rest = inputs - index * span;
    return rest < span ? rest : span;
}

static void factor_span(void *context, size_t index, int worker)
{
    (void)worker;
    const factoring *f = context;
    size_t inputs = f->weight->inputs, size = span_size(inputs, index);
    load_moments(f, index * hn_moments_span(inputs), size, &f->spans[index]);
    factor(&f->spans[index], size, &f->failed[index]);
}

const hn_gptq_span *hn_gptq_spans(hn_arena *arena, const hn_weight *weight)
{
    const hn_profile *profile = weight->profile;
    if (!profile || !profile->moments)
        return NULL;
    size_t inputs = weight->inputs, count = (inputs - 1) / hn_moments_span(inputs) + 1;
    float *means = HN_ARRAY(arena, float, inputs), *factors = HN_ARRAY(arena, float, inputs);
    float *variances = HN_ARRAY(arena, float, inputs);
    for (size_t i = 0; i < inputs; i++) {
        float gain = weight->input_gains ? weight->input_gains[i] : 1;
        means[i] = weight->corrects_bias ? 0 : profile->means[i];
        factors[i] = gain > 0 ? 1 / gain : 0;
        variances[i] = profile->variances[i] * factors[i] * factors[i];
    }
    factoring f = {weight,
                   means,
                   factors,
                   hn_usual_size(variances, inputs),
                   HN_ARRAY(arena, hn_gptq_span, count),
                   HN_ARRAY(arena, bool, count)};
    for (size_t i = 0; i < count; i++) {
        /* An odd number of cache lines, so that the rows do not crowd into a few of its sets. */
        size_t stride = ((span_size(inputs, i) / HN_TILE_COLUMNS + 1) | 1) * HN_TILE_COLUMNS;
        f.spans[i] = (hn_gptq_span){stride, HN_ARRAY(arena, float, (stride + 1) * stride),
                                    HN_ARRAY(arena, float, stride)};
    }
    hn_parallel_for(hn_parallel_workers(count), count, factor_span, &f);
    for (size_t i = 0; i < count; i++)
        if (f.failed[i])
            return NULL;
    return f.spans;
}
