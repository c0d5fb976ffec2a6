/* The codes of a matrix, block by block along its inputs. A worker takes HN_LANES filters at a
 * time. With a scale for each filter, this runs only to improve on the codes of hn_round_dynamic(),
 * or to keep within the bounds of hone's kernels. */
#include <float.h>
#include <math.h>

#include "kernels/operators.h"
#include "os/parallel.h"
#include "quant/algorithms/block_grids.h"
#include "quant/algorithms/gptq.h"
#include "quant/algorithms/panel.h"
#include "quant/algorithms/profile.h"
#include "quant/algorithms/rounding.h"
#include "quant/tile.h"

enum { LANES = HN_LANES, ROWS_AT_A_TIME = 32, BYTE_ZERO = 128 };

typedef struct conversion {
    const hn_weight *weight;   /* with gains of 0 for its float inputs */
    size_t size, blocks;       /* what lies past a filter's last input counts as 0 */
    bool paired;               /* whether to allow for saturation */
    size_t run;                /* of a kernel's bytes, or 0 */
    const hn_gptq_span *spans; /* may be NULL */
    const float *importance;   /* of each input, where there are no spans */
    const float *means;        /* of the inputs as the products read them; NULL without a bias */
    float *bias;
    uint8_t *values, *zero_points;
    float *scales;
    struct workspace *workspaces; /* one for each worker */
} conversion;

typedef struct workspace {
    size_t top, rows;                       /* of the block */
    float weights[HN_LARGEST_BLOCK][LANES]; /* with their gains */
    float targets[HN_LARGEST_BLOCK][LANES]; /* the same, moved for the errors of earlier blocks */
    float levels[HN_LARGEST_BLOCK][LANES];  /* codes less the zero point */
    float errors[HN_LONGEST_SPAN][LANES];   /* of the span so far */
    float scale[LANES], least[LANES], most[LANES];
    float room[LANES]; /* what the squares of the rest of a kernel's run may add up to */
    hn_block_search search;
} workspace;

HN_KERNEL void load(const conversion *c, hn_panel panel, workspace *s)
{
    const hn_weight *w = c->weight;
    for (size_t i = 0; w->transposed && i < panel.width; i++) {
        float column[HN_LARGEST_BLOCK];
        hn_tensor_read_floats(w->tensor, (panel.first + i) * w->inputs + s->top, s->rows, column);
        for (size_t k = 0; k < s->rows; k++)
            s->weights[k][i] = column[k];
    }
    for (size_t k = 0; k < s->rows; k++) {
        float *row = s->weights[k], gain = w->input_gains ? w->input_gains[s->top + k] : 1;
        if (!w->transposed)
            hn_tensor_read_floats(w->tensor, (s->top + k) * w->filters + panel.first, panel.width,
                                  row);
        memset(row + panel.width, 0, (LANES - panel.width) * sizeof(float));
        for (size_t i = 0; i < LANES; i++)
            s->targets[k][i] = row[i] *= gain;
    }
}

/* Adds to a tile's rows of the span, from `at` on, what the errors from `first` up to `end` ask. */
HN_KERNEL void carry(const hn_gptq_span *span, const workspace *s, size_t at, size_t first,
                     size_t end, float (*rows)[LANES])
{
    float tile[HN_TILE_ROWS][HN_TILE_COLUMNS];
    hn_strided carries = {span->carries + at * span->stride + first, span->stride, 1};
    for (size_t left = 0; first < end && left < LANES; left += HN_TILE_COLUMNS) {
        hn_multiply_tile(carries, &s->errors[first][left], LANES, end - first, tile);
        for (size_t k = 0; k < HN_TILE_ROWS; k++)
            for (size_t i = 0; i < HN_TILE_COLUMNS; i++)
                rows[k][left + i] += tile[k][i];
    }
}

/* The scale leaves room for rounding, so this seldom changes a level. */
HN_KERNEL void keep_within_run(workspace *s, bool is_first, float *restrict levels)
{
    int overflows = 0;
    for (size_t i = 0; i < LANES; i++) {
        s->room[i] = is_first ? HK_WEIGHT_NORM * HK_WEIGHT_NORM : s->room[i];
        overflows |= levels[i] * levels[i] > s->room[i];
    }
    for (size_t i = 0; overflows && i < LANES; i++)
        levels[i] = copysignf(fminf(fabsf(levels[i]), floorf(sqrtf(s->room[i]))), levels[i]);
    for (size_t i = 0; i < LANES; i++)
        s->room[i] -= levels[i] * levels[i];
}

/* A pair of neighbours may add up to at most 128 either way; see `reduce_range`. */
HN_KERNEL void round_row(const conversion *c, workspace *s, size_t k, float *restrict row)
{
    const float *before = s->levels[k - (k > 0)];
    float pairing = c->paired && k % 2 ? 1.0F : 0.0F;
    float unbounded = pairing > 0 ? 0.0F : FLT_MAX;
    float levels[LANES];
    for (size_t i = 0; i < LANES; i++) {
        float least = hn_larger(s->least[i], -BYTE_ZERO - before[i] * pairing - unbounded);
        float most = hn_smaller(s->most[i], BYTE_ZERO - before[i] * pairing + unbounded);
        levels[i] = hn_nearest_within(row[i] / s->scale[i], least, most);
    }
    if (c->run)
        keep_within_run(s, k % c->run == 0, levels);
    for (size_t i = 0; i < LANES; i++)
        row[i] = levels[i] * s->scale[i];
    memcpy(s->levels[k], levels, sizeof levels);
}

/* Moves each row of the block for the errors of those before it, into `out`. Without `rounds`, that
 * shows where the rows will lie, apart from the rounding in this block. */
HN_KERNEL void settle(const conversion *c, const hn_gptq_span *span, size_t start, workspace *s,
                      bool rounds, float (*out)[LANES])
{
    memcpy(out, s->targets, s->rows * sizeof *out);
    for (size_t k = 0; k < s->rows; k++) {
        size_t at = start + k, tile_top = at - k % HN_TILE_ROWS;
        if (span && at == tile_top)
            carry(span, s, at, start, at, out + k);
        for (size_t j = tile_top; span && j < at; j++) {
            float share = span->carries[at * span->stride + j];
            for (size_t i = 0; i < LANES; i++)
                out[k][i] += share * s->errors[j][i];
        }
        if (rounds)
            round_row(c, s, k, out[k]);
        for (size_t i = 0; i < LANES; i++)
            s->errors[at][i] = s->weights[k][i] - out[k][i];
    }
}

HN_KERNEL void choose_nibbles(const conversion *c, const hn_gptq_span *span, size_t start,
                              workspace *s)
{
    hn_block_search *search = &s->search;
    search->rows = s->rows;
    settle(c, span, start, s, false, search->weights);
    memcpy(search->importance, span ? span->importance + start : c->importance + s->top,
           s->rows * sizeof(float));
    hn_search_block(search);
    for (size_t i = 0; i < LANES; i++) {
        s->scale[i] = search->scale[i];
        s->least[i] = -search->zero[i];
        s->most[i] = HN_TOP_NIBBLE - search->zero[i];
    }
}

HN_KERNEL void choose_bytes(const conversion *c, hn_panel panel, workspace *s)
{
    int32_t peaks[LANES] = {0};
    for (size_t k = 0; k < s->rows; k++)
        for (size_t i = 0; i < LANES; i++)
            peaks[i] = hn_raise_peak(peaks[i], s->weights[k][i]);
    for (size_t i = 0; i < LANES; i++) {
        s->scale[i] = hn_larger(FLT_MIN, hn_float_of((uint32_t)peaks[i]) / INT8_MAX);
        s->least[i] = -(s->most[i] = INT8_MAX);
    }
    if (!c->weight->block_size)
        memcpy(s->scale, c->scales + panel.first, panel.width * sizeof(float));
}

HN_KERNEL uint8_t byte_of(float code)
{
    return (uint8_t)hn_bits_of(code + HN_ROUNDER);
}

HN_KERNEL void store_block(const conversion *c, hn_panel panel, size_t block, workspace *s)
{
    size_t size = c->size, blocks = c->blocks;
    bool nibbles = c->weight->block_bits == 4;
    memset(s->levels + s->rows, 0, (size - s->rows) * sizeof *s->levels);
    for (size_t i = 0; i < panel.width; i++) {
        size_t n = panel.first + i;
        float zero = nibbles ? -s->least[i] : BYTE_ZERO;
        uint8_t *out = c->values + ((n * blocks + block) * size >> nibbles);
        for (size_t k = 0; nibbles && k < size / 2; k++)
            out[k] = byte_of(s->levels[2 * k][i] + zero + 16 * (s->levels[2 * k + 1][i] + zero));
        for (size_t k = 0; !nibbles && k < size; k++)
            out[k] = byte_of(s->levels[k][i] + zero);
        c->scales[n * blocks + block] = s->scale[i];
        if (nibbles)
            c->zero_points[n * ((blocks + 1) / 2) + block / 2] |=
                byte_of(block % 2 ? 16 * zero : zero);
    }
}

HN_KERNEL void store_filters(const conversion *c, hn_panel panel, const workspace *s)
{
    const hn_weight *w = c->weight;
    float zero = w->codes.values->dtype == HN_UINT8 ? BYTE_ZERO : 0;
    for (size_t i = 0; w->filter_axis == 0 && i < panel.width; i++)
        for (size_t k = 0; k < s->rows; k++)
            c->values[(panel.first + i) * w->inputs + s->top + k] = byte_of(s->levels[k][i] + zero);
    for (size_t k = 0; w->filter_axis == 1 && k < s->rows; k++) {
        uint8_t *restrict out = c->values + (s->top + k) * w->filters + panel.first;
        for (size_t i = 0; i < panel.width; i++)
            out[i] = byte_of(s->levels[k][i] + zero);
    }
}

HN_KERNEL void enter_block(const conversion *c, hn_panel panel, size_t block, workspace *s)
{
    s->top = block * c->size;
    s->rows = c->weight->inputs - s->top < c->size ? c->weight->inputs - s->top : c->size;
    load(c, panel, s);
}

/* The finest at which each weight, each pair and each run fits. NaN if a weight is not finite. */
HN_KERNEL void choose_kernel_scales(const conversion *c, hn_panel panel, workspace *s)
{
    const float norm = HK_WEIGHT_NORM - 1.5F;
    float peaks[LANES] = {0}, squares[LANES] = {0}, largest_squares[LANES] = {0};
    float spoilt[LANES] = {0};
    for (size_t block = 0; block < c->blocks; block++) {
        enter_block(c, panel, block, s);
        for (size_t k = 0; k < s->rows; k++) {
            const float *row = s->weights[k], *partner = s->weights[k & ~(size_t)1];
            float pairing = (float)(k % 2), kept = k % c->run ? 1 : 0;
            for (size_t i = 0; i < LANES; i++) {
                float pair = fabsf(row[i] + partner[i] * pairing);
                peaks[i] = hn_larger(peaks[i], hn_larger(fabsf(row[i]), pair));
                squares[i] = squares[i] * kept + row[i] * row[i];
                largest_squares[i] = hn_larger(largest_squares[i], squares[i]);
                spoilt[i] += squares[i] * 0;
            }
        }
    }
    for (size_t i = 0; i < panel.width; i++)
        c->scales[panel.first + i] =
            fmaxf(FLT_MIN, fmaxf(peaks[i] / INT8_MAX, sqrtf(largest_squares[i]) / norm)) +
            spoilt[i];
}

HN_KERNEL void panel_loop(const conversion *c, hn_panel panel, workspace *s)
{
    const hn_weight *w = c->weight;
    size_t length = hn_moments_span(w->inputs);
    double bias[LANES] = {0};
    if (c->run)
        choose_kernel_scales(c, panel, s);
    for (size_t block = 0; block < c->blocks; block++) {
        enter_block(c, panel, block, s);
        const hn_gptq_span *span = c->spans ? &c->spans[s->top / length] : NULL;
        size_t start = span ? s->top % length : 0;
        for (size_t k = 0; span && k < s->rows; k += HN_TILE_ROWS)
            carry(span, s, start + k, 0, start, s->targets + k);
        if (w->block_bits == 4)
            choose_nibbles(c, span, start, s);
        else
            choose_bytes(c, panel, s);
        settle(c, span, start, s, true, s->search.weights);
        if (w->block_size)
            store_block(c, panel, block, s);
        else
            store_filters(c, panel, s);
        for (size_t k = 0; c->means && k < s->rows; k++) {
            size_t input = s->top + k;
            float shift = w->input_shifts && w->input_gains[input] > 0
                              ? w->input_shifts[input] / w->input_gains[input]
                              : 0;
            for (size_t i = 0; i < LANES; i++)
                bias[i] += shift * s->weights[k][i] + c->means[input] * s->errors[start + k][i];
        }
    }
    for (size_t i = 0; c->means && i < panel.width; i++)
        c->bias[panel.first + i] += (float)bias[i];
}
HN_VECTORIZE(round_panel, panel_loop, (const conversion *c, hn_panel panel, workspace *s),
             (c, panel, s))

static void run_panel(void *context, size_t index, int worker)
{
    const conversion *c = context;
    round_panel(c, hn_panel_at(c->weight, LANES, index), &c->workspaces[worker]);
}

/* A weight's error counts by the square of the input that it meets. */
static void describe_inputs(hn_arena *arena, conversion *c)
{
    const hn_weight *w = c->weight;
    float *importance = HN_ARRAY(arena, float, w->inputs), largest = 0;
    float *means = HN_ARRAY(arena, float, w->inputs);
    for (size_t i = 0; i < w->inputs; i++) {
        float gain = w->input_gains ? w->input_gains[i] : 1, factor = gain > 0 ? 1 / gain : 0;
        if (w->profile && !w->input_shifts)
            means[i] = w->profile->means[i] * factor;
        importance[i] = w->profile ? w->profile->variances[i] * factor * factor : 1;
        importance[i] += w->corrects_bias ? 0 : means[i] * means[i];
        largest = fmaxf(largest, importance[i]);
    }
    for (size_t i = 0; i < w->inputs; i++)
        importance[i] = largest < INFINITY ? importance[i] / largest : 1;
    c->importance = importance;
    c->means = w->corrects_bias ? means : NULL;
}

static void run(hn_arena *scratch, conversion *c)
{
    const hn_weight *w = c->weight;
    size_t panels = hn_panel_count(w, LANES);
    int workers = hn_parallel_workers(panels);
    c->size = w->block_size ? w->block_size : ROWS_AT_A_TIME;
    c->blocks = (w->inputs + c->size - 1) / c->size;
    c->workspaces = HN_ARRAY(scratch, workspace, workers);
    describe_inputs(scratch, c);
    hn_parallel_for(workers, panels, run_panel, c);
}

static const char *round_in_blocks(hn_arena *scratch, hn_weight *w, conversion *c)
{
    hn_arena *arena = w->value->graph->model->arena;
    bool nibbles = w->block_bits == 4;
    const int64_t dims[] = {(int64_t)w->filters, (int64_t)((w->inputs - 1) / w->block_size + 1),
                            (int64_t)w->block_size >> nibbles};
    hn_tensor *values = hn_tensor_new(arena, HN_UINT8, 3, dims);
    hn_tensor *scales = hn_tensor_new(arena, HN_FLOAT, 2, dims);
    hn_tensor *zeros =
        nibbles ? hn_tensor_new(arena, HN_UINT8, 2, (int64_t[]){dims[0], (dims[1] + 1) / 2}) : NULL;
    c->values = hn_tensor_data(values);
    c->scales = hn_tensor_data(scales);
    c->zero_points = zeros ? hn_tensor_data(zeros) : NULL;
    c->spans = nibbles ? hn_gptq_spans(scratch, w) : NULL; /* 8-bit blocks lose little */
    run(scratch, c);
    if (!hn_tensor_is_finite(scales))
        return HN_NOT_FINITE;
    bool is_half = w->tensor->dtype == HN_FLOAT16;
    w->codes = (hn_codes){values, is_half ? hn_tensor_to_float16(arena, scales) : scales, zeros};
    return NULL;
}

static const char *round_by_filter(hn_arena *scratch, hn_weight *w, hn_quant_recipe recipe,
                                   conversion *c)
{
    /* Blocks run on any processor, so the bytes among them must too. */
    c->paired = recipe.reduce_range |= recipe.mode == HN_QUANT_BLOCKS;
    const char *reason = hn_round_dynamic(w, &recipe);
    c->spans = reason || w->inputs > HN_SAFE_INPUTS ? NULL : hn_gptq_spans(scratch, w);
    if (reason || (!c->spans && !w->corrects_bias))
        return reason;
    c->values = hn_tensor_data((hn_tensor *)w->codes.values);
    c->scales = hn_tensor_data((hn_tensor *)w->codes.scales);
    run(scratch, c);
    return NULL;
}

static const char *round_for_kernels(hn_arena *scratch, hn_weight *w, conversion *c)
{
    hn_arena *arena = w->value->graph->model->arena;
    const int64_t dims[] = {(int64_t)w->filters, (int64_t)w->inputs};
    hn_tensor *values = hn_tensor_new(arena, HN_INT8, 2, dims);
    hn_tensor *scales = hn_tensor_new(arena, HN_FLOAT, 1, dims);
    w->codes = (hn_codes){values, scales, hn_tensor_scalar(arena, HN_INT8, 0)};
    c->paired = true;
    c->run = w->kernel_run;
    c->values = hn_tensor_data(values);
    c->scales = hn_tensor_data(scales);
    c->spans = hn_gptq_spans(scratch, w);
    run(scratch, c);
    return hn_tensor_is_finite(scales) ? NULL : HN_NOT_FINITE;
}

const char *hn_round_matrix(hn_arena *arena, hn_weight *weight, const hn_quant_recipe *recipe)
{
    hn_arena *scratch = hn_arena_new();
    hn_weight integers = *weight;
    conversion c = {&integers,
                    .bias = weight->corrects_bias ? HN_ARRAY(arena, float, weight->filters) : NULL};
    float *gains = weight->float_inputs.count
                       ? HN_COPY(scratch, float, weight->input_gains, weight->inputs)
                       : NULL;
    for (size_t k = 0; k < weight->float_inputs.count; k++) {
        size_t input = (size_t)weight->float_inputs.items[k];
        gains[input] = 0;
        integers.input_gains = gains;
        for (size_t i = 0; c.bias && weight->input_shifts && i < weight->filters; i++)
            c.bias[i] += weight->input_shifts[input] * hn_matrix_at(weight, input, i);
    }
    const char *reason = weight->block_size   ? round_in_blocks(scratch, &integers, &c)
                         : weight->kernel_run ? round_for_kernels(scratch, &integers, &c)
                                              : round_by_filter(scratch, &integers, *recipe, &c);
    weight->codes = integers.codes;
    weight->bias_change = c.bias;
    hn_arena_free(scratch);
    return reason;
}
