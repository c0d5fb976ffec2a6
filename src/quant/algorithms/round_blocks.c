/* Matrices in blocks of 4 bits.
 *
 * Plain rounding spends the 16 levels on a block's two extremes. Here each block tries grids that
 * are a little wider and narrower, at the two zero points nearest its centre, and fits each grid's
 * scale by least squares. One lane searches one filter's block. */
#include <float.h>
#include <math.h>

#include "os/parallel.h"
#include "quant/algorithms/panel.h"
#include "quant/algorithms/rounding.h"
#include "quant/scope.h"

enum { LANES = 64, SHORT_BLOCK = 32, TOP = 15 };

/* How many steps a block's range spans. Above TOP its extremes are clipped, which suits long
 * blocks. */
static const float spans[] = {15,    14.2F, 14.6F, 15.35F, 15.7F, 16.05F,
                              16.4F, 16.8F, 17.3F, 18,     19,    20.5F};

typedef struct conversion {
    const hn_weight *weight;
    size_t blocks;           /* of each filter; what lies past its last input counts as 0 */
    const float *importance; /* of each input, from 0 to 1; NULL if all count alike */
    uint8_t *values, *zero_points;
    float *scales;      /* a scale is NaN if its block is not finite */
    struct tile *tiles; /* one for each worker */
} conversion;

/* One block of each of LANES filters. */
typedef struct tile {
    size_t rows;
    float weights[HN_LARGEST_BLOCK][LANES]; /* in `unit`s, so that no sum overflows */
    float importance[HN_LARGEST_BLOCK], gains[HN_LARGEST_BLOCK];
    float costs[HN_LARGEST_BLOCK][LANES]; /* what each weight's squared error counts */
    float unit[LANES], low[LANES], high[LANES];
    float score[LANES], scale[LANES], zero[LANES]; /* of the best grid so far */
    uint8_t codes[HN_LARGEST_BLOCK][LANES];
} tile;

static void load(const conversion *c, size_t first, size_t count, size_t top, tile *t)
{
    const hn_weight *w = c->weight;
    size_t left = w->inputs - top;
    t->rows = left < w->block_size ? left : w->block_size;
    for (size_t k = 0; k < t->rows; k++) {
        t->importance[k] = c->importance ? c->importance[top + k] : 1;
        t->gains[k] = w->input_gains ? w->input_gains[top + k] : 1;
        memset(t->weights[k] + count, 0, (LANES - count) * sizeof(float));
        if (!w->transposed)
            hn_tensor_read_floats(w->tensor, (top + k) * w->filters + first, count, t->weights[k]);
    }
    for (size_t i = 0; w->transposed && i < count; i++) {
        float column[HN_LARGEST_BLOCK];
        hn_tensor_read_floats(w->tensor, (first + i) * w->inputs + top, t->rows, column);
        for (size_t k = 0; k < t->rows; k++)
            t->weights[k][i] = column[k];
    }
}

/* Every range includes 0, since the zero point is one of the levels. Least squares alone clips a
 * long block's largest weights more than trained models can take, so there they count extra. */
HN_KERNEL void normalize(tile *t)
{
    float emphasis = t->rows > SHORT_BLOCK ? 10 : 0;
    int32_t peaks[LANES] = {0};
    for (size_t k = 0; k < t->rows; k++)
        for (size_t i = 0; i < LANES; i++)
            peaks[i] = hn_raise_peak(peaks[i], t->weights[k][i] * t->gains[k]);
    for (size_t i = 0; i < LANES; i++) {
        t->unit[i] = hn_larger(FLT_MIN, hn_float_of((uint32_t)peaks[i]));
        t->low[i] = t->high[i] = t->score[i] = t->zero[i] = 0;
        t->scale[i] = 1;
    }
    for (size_t k = 0; k < t->rows; k++) {
        for (size_t i = 0; i < LANES; i++) {
            float weight = t->weights[k][i] * t->gains[k] / t->unit[i];
            t->weights[k][i] = weight;
            t->costs[k][i] = t->importance[k] * (1 + emphasis * weight * weight);
            t->low[i] = hn_smaller(weight, t->low[i]);
            t->high[i] = hn_larger(weight, t->high[i]);
        }
    }
}

/* With levels q, the best scale is sum(w q) / sum(q q), and it takes sum(w q)^2 / sum(q q) off the
 * squared error. `side` is -1/2 or 1/2, for the zero point below or above the ideal one. */
HN_KERNEL void try_grid(tile *t, float span, float side)
{
    float gain[LANES], least[LANES], most[LANES], wq[LANES] = {0}, qq[LANES] = {0};
    for (size_t i = 0; i < LANES; i++) {
        gain[i] = span / hn_larger(t->high[i] - t->low[i], 1);
        float ideal = (TOP - gain[i] * (t->high[i] + t->low[i])) / 2;
        least[i] = -hn_nearest_within(ideal + side, 0, TOP);
        most[i] = least[i] + TOP;
    }
    for (size_t k = 0; k < t->rows; k++) {
        for (size_t i = 0; i < LANES; i++) {
            float level = hn_nearest_within(t->weights[k][i] * gain[i], least[i], most[i]);
            float weighted = level * t->costs[k][i];
            wq[i] += weighted * t->weights[k][i];
            qq[i] += weighted * level;
        }
    }
    for (size_t i = 0; i < LANES; i++) {
        float scale = wq[i] / (qq[i] + FLT_MIN), score = scale * wq[i];
        uint32_t keep = (uint32_t)(score > t->score[i]) - 1;
        t->scale[i] = hn_float_of((hn_bits_of(t->scale[i]) & keep) | (hn_bits_of(scale) & ~keep));
        t->zero[i] = hn_float_of((hn_bits_of(t->zero[i]) & keep) | (hn_bits_of(-least[i]) & ~keep));
        t->score[i] = hn_larger(score, t->score[i]);
    }
}

HN_KERNEL void search_loop(tile *t, size_t grids)
{
    normalize(t);
    for (size_t i = 0; i < grids; i++) {
        try_grid(t, spans[i], -0.5F);
        try_grid(t, spans[i], 0.5F);
    }
    for (size_t k = 0; k < t->rows; k++) {
        for (size_t i = 0; i < LANES; i++) {
            float code = hn_nearest_within(t->weights[k][i] / t->scale[i] + t->zero[i], 0, TOP);
            t->codes[k][i] = (uint8_t)hn_bits_of(code + HN_ROUNDER);
        }
    }
}
HN_VECTORIZE(search, search_loop, (tile * t, size_t grids), (t, grids))

static void store(const conversion *c, size_t first, size_t count, size_t block, tile *t)
{
    size_t size = c->weight->block_size, blocks = c->blocks;
    for (size_t i = 0; i < count; i++) {
        size_t n = first + i;
        uint8_t zero = (uint8_t)t->zero[i];
        for (size_t k = t->rows; k < size; k++)
            t->codes[k][i] = zero;
        uint8_t *out = c->values + (n * blocks + block) * size / 2;
        for (size_t k = 0; k < size / 2; k++)
            out[k] = (uint8_t)(t->codes[2 * k][i] | t->codes[2 * k + 1][i] << 4);
        c->scales[n * blocks + block] = t->scale[i] * t->unit[i];
        c->zero_points[n * ((blocks + 1) / 2) + block / 2] |= (uint8_t)(zero << block % 2 * 4);
    }
}

static void round_panel(void *context, size_t index, int worker)
{
    const conversion *c = context;
    tile *t = &c->tiles[worker];
    hn_panel panel = hn_panel_at(c->weight, LANES, index);
    size_t size = c->weight->block_size;
    for (size_t block = 0; block < c->blocks; block++) {
        load(c, panel.first, panel.width, block * size, t);
        search(t, HN_COUNT(spans) - (size <= SHORT_BLOCK ? 2 : 0));
        store(c, panel.first, panel.width, block, t);
    }
}

/* A weight's error counts by the square of the input that it meets. NULL if that is not known. */
static const float *importance_of(hn_arena *arena, const hn_weight *w)
{
    float *importance = HN_ARRAY(arena, float, w->inputs), largest = 0;
    for (size_t i = 0; w->input_mean_squares && i < w->inputs; i++) {
        float gain = w->input_gains ? w->input_gains[i] : 1;
        importance[i] = w->input_mean_squares[i] / (gain * gain);
        largest = fmaxf(largest, importance[i]);
    }
    for (size_t i = 0; largest > 0 && i < w->inputs; i++)
        importance[i] /= largest;
    return largest > 0 ? importance : NULL;
}

const char *hn_round_blocks(hn_weight *weight)
{
    hn_arena *arena = weight->value->graph->model->arena, *scratch = hn_arena_new();
    size_t blocks = (weight->inputs + weight->block_size - 1) / weight->block_size;
    const int64_t dims[] = {(int64_t)weight->filters, (int64_t)blocks,
                            (int64_t)weight->block_size / 2};
    hn_tensor *values = hn_tensor_new(arena, HN_UINT8, 3, dims);
    hn_tensor *scales = hn_tensor_new(arena, HN_FLOAT, 2, dims);
    hn_tensor *zeros = hn_tensor_new(arena, HN_UINT8, 2, (int64_t[]){dims[0], (dims[1] + 1) / 2});
    size_t panels = hn_panel_count(weight, LANES);
    int workers = hn_parallel_workers(panels);
    conversion c = {.weight = weight,
                    .blocks = blocks,
                    .importance = importance_of(scratch, weight),
                    .values = hn_tensor_data(values),
                    .zero_points = hn_tensor_data(zeros),
                    .scales = hn_tensor_data(scales),
                    .tiles = HN_ARRAY(scratch, tile, workers)};
    hn_parallel_for(workers, panels, round_panel, &c);
    hn_arena_free(scratch);
    if (!hn_tensor_is_finite(scales))
        return HN_NOT_FINITE;
    bool is_half = weight->tensor->dtype == HN_FLOAT16;
    weight->codes =
        (hn_codes){values, is_half ? hn_tensor_to_float16(arena, scales) : scales, zeros};
    return NULL;
}
