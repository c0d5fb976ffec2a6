#include "quant/algorithms/block_grids.h"

#include <float.h>

#include "base/text.h"
#include "quant/floats.h"

enum { SHORT_BLOCK = 32 };

/* How many steps a block's range spans. Above 15 its extremes are clipped, which suits long
 * blocks. */
static const float spans[] = {15,    14.2F, 14.6F, 15.35F, 15.7F, 16.05F,
                              16.4F, 16.8F, 17.3F, 18,     19,    20.5F};

/* Every range includes 0, since the zero point is one of the levels. Least squares alone clips a
 * long block's largest weights more than trained models can take, so there they count extra.
 * Weights are taken in units of their peak, so that no sum overflows. */
HN_KERNEL void normalize(hn_block_search *t)
{
    float emphasis = t->rows > SHORT_BLOCK ? 10 : 0;
    int32_t peaks[HN_LANES] = {0};
    for (size_t k = 0; k < t->rows; k++)
        for (size_t i = 0; i < HN_LANES; i++)
            peaks[i] = hn_raise_peak(peaks[i], t->weights[k][i]);
    for (size_t i = 0; i < HN_LANES; i++) {
        t->unit[i] = hn_larger(FLT_MIN, hn_float_of((uint32_t)peaks[i]));
        t->low[i] = t->high[i] = t->score[i] = t->zero[i] = 0;
        t->scale[i] = 1;
    }
    for (size_t k = 0; k < t->rows; k++) {
        for (size_t i = 0; i < HN_LANES; i++) {
            float weight = t->weights[k][i] / t->unit[i];
            t->weights[k][i] = weight;
            t->costs[k][i] = t->importance[k] * (1 + emphasis * weight * weight);
            t->low[i] = hn_smaller(weight, t->low[i]);
            t->high[i] = hn_larger(weight, t->high[i]);
        }
    }
}

/* With levels q, the best scale is sum(w q) / sum(q q), and it takes sum(w q)^2 / sum(q q) off the
 * squared error. `side` is -1/2 or 1/2, for the zero point below or above the ideal one. */
HN_KERNEL void try_grid(hn_block_search *t, float span, float side)
{
    float gain[HN_LANES], least[HN_LANES], most[HN_LANES], wq[HN_LANES] = {0}, qq[HN_LANES] = {0};
    for (size_t i = 0; i < HN_LANES; i++) {
        gain[i] = span / hn_larger(t->high[i] - t->low[i], 1);
        float ideal = (HN_TOP_NIBBLE - gain[i] * (t->high[i] + t->low[i])) / 2;
        least[i] = -hn_nearest_within(ideal + side, 0, HN_TOP_NIBBLE);
        most[i] = least[i] + HN_TOP_NIBBLE;
    }
    for (size_t k = 0; k < t->rows; k++) {
        for (size_t i = 0; i < HN_LANES; i++) {
            float level = hn_nearest_within(t->weights[k][i] * gain[i], least[i], most[i]);
            float weighted = level * t->costs[k][i];
            wq[i] += weighted * t->weights[k][i];
            qq[i] += weighted * level;
        }
    }
    for (size_t i = 0; i < HN_LANES; i++) {
        float scale = wq[i] / (qq[i] + FLT_MIN), score = scale * wq[i];
        uint32_t keep = (uint32_t)(score > t->score[i]) - 1;
        t->scale[i] = hn_float_of((hn_bits_of(t->scale[i]) & keep) | (hn_bits_of(scale) & ~keep));
        t->zero[i] = hn_float_of((hn_bits_of(t->zero[i]) & keep) | (hn_bits_of(-least[i]) & ~keep));
        t->score[i] = hn_larger(score, t->score[i]);
    }
}

HN_KERNEL void search_loop(hn_block_search *t)
{
    normalize(t);
    for (size_t i = 0; i < HN_COUNT(spans) - (t->rows > SHORT_BLOCK ? 0 : 2); i++) {
        try_grid(t, spans[i], -0.5F);
        try_grid(t, spans[i], 0.5F);
    }
    for (size_t i = 0; i < HN_LANES; i++)
        t->scale[i] *= t->unit[i];
}
HN_VECTORIZE(search_block, search_loop, (hn_block_search * t), (t))

void hn_search_block(hn_block_search *search)
{
    search_block(search);
}
