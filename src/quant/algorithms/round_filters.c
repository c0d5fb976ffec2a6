#include "quant/algorithms/round_filters.h"

#include <float.h>
#include <math.h>

#include "os/parallel.h"
#include "quant/emit/qdq.h"
#include "quant/floats.h"

/* Short of INT32_MAX by more than rounding can add. */
#define LARGEST_SUM 2.0e9

typedef struct filter {
    hn_range range;
    double magnitude; /* the sum of the weights' */
    double shift;     /* what the shifts of the inputs take from the output */
    double drift;     /* what rounding takes from it, on average */
    hn_grid grid;
} filter;

typedef struct job {
    const hn_qdq_layer *layer;
    const hn_tensor *weights;
    bool paired;
    const float *means; /* of the inputs as the layer reads them, or NULL */
    filter *filters;
    hn_tensor *codes;
} job;

/* The kernels take a filter tap by tap, and input by input within each, and pair each weight at an
 * even place with the next. ONNX Runtime's count the places through the whole filter, and most of
 * OpenVINO's anew in each tap. The sum of either's pair counts as one more weight. */
HN_KERNEL void measure_loop(const job *j, hn_panel panel)
{
    const hn_qdq_layer *layer = j->layer;
    float row[HN_PANEL_WIDTH] = {0}, previous[HN_PANEL_WIDTH] = {0};
    float low[HN_PANEL_WIDTH] = {0}, high[HN_PANEL_WIDTH] = {0};
    double magnitude[HN_PANEL_WIDTH] = {0}, shift[HN_PANEL_WIDTH] = {0};
    for (size_t place = 0; place < layer->taps * layer->inputs; place++) {
        size_t input = place % layer->inputs, channel = panel.group * layer->inputs + input;
        hn_panel_read(layer, j->weights, panel, input, place / layer->inputs, row);
        float pairing = j->paired && (place % 2 || input % 2) ? 1.0F : 0.0F;
        for (size_t i = 0; i < panel.width; i++) {
            float sum = row[i] + previous[i] * pairing;
            low[i] = hn_smaller(low[i], hn_smaller(row[i], sum));
            high[i] = hn_larger(high[i], hn_larger(row[i], sum));
            magnitude[i] += fabsf(row[i]);
            previous[i] = row[i];
        }
        if (layer->input_shifts) {
            double amount = (double)layer->input_shifts[channel] / layer->input_gains[channel];
            for (size_t i = 0; i < panel.width; i++)
                shift[i] += amount * row[i];
        }
    }
    filter *filters = j->filters + panel.group * layer->filters + panel.first;
    for (size_t i = 0; i < panel.width; i++) {
        hn_range range = {hn_larger(low[i], -FLT_MAX), hn_smaller(high[i], FLT_MAX)};
        filters[i] = (filter){.range = range, .magnitude = magnitude[i], .shift = shift[i]};
    }
}

HN_KERNEL void store_row(const job *j, size_t at, const int32_t *restrict codes, size_t width)
{
    size_t stride = j->layer->to.filter;
    if (j->codes->size > j->codes->count) {
        uint16_t *out = (uint16_t *)hn_tensor_data(j->codes) + at;
        for (size_t i = 0; i < width; i++)
            out[i * stride] = (uint16_t)codes[i];
        return;
    }
    uint8_t *out = (uint8_t *)hn_tensor_data(j->codes) + at;
    if (stride == 1) {
        for (size_t i = 0; i < width; i++)
            out[i] = (uint8_t)codes[i];
    } else {
        for (size_t i = 0; i < width; i++)
            out[i * stride] = (uint8_t)codes[i];
    }
}

HN_KERNEL void round_loop(const job *j, hn_panel panel)
{
    const hn_qdq_layer *layer = j->layer;
    filter *filters = j->filters + panel.group * layer->filters + panel.first;
    float row[HN_PANEL_WIDTH] = {0}, gain[HN_PANEL_WIDTH] = {0}, zero[HN_PANEL_WIDTH] = {0};
    float drift[HN_PANEL_WIDTH] = {0};
    int32_t codes[HN_PANEL_WIDTH] = {0};
    float lowest = (float)hn_lowest_code(j->codes->dtype);
    float highest = (float)hn_highest_code(j->codes->dtype);
    for (size_t i = 0; i < panel.width; i++) {
        gain[i] = 1 / filters[i].grid.scale;
        zero[i] = (float)filters[i].grid.zero_point;
    }
    size_t start = panel.group * layer->to.group + panel.first * layer->to.filter;
    for (size_t place = 0; place < layer->inputs * layer->taps; place++) {
        size_t input = place / layer->taps, tap = place % layer->taps;
        hn_panel_read(layer, j->weights, panel, input, tap, row);
        float mean = j->means ? j->means[panel.group * layer->inputs + input] : 0;
        for (size_t i = 0; i < panel.width; i++) {
            float exact = row[i] * gain[i] + zero[i];
            float shifted = hn_smaller(hn_larger(exact, lowest), highest) + HN_ROUNDER;
            float code = shifted - HN_ROUNDER;
            drift[i] += (exact - code) * mean;
            codes[i] = (int32_t)code;
        }
        store_row(j, start + input * layer->to.input + tap, codes, panel.width);
    }
    for (size_t i = 0; i < panel.width; i++)
        filters[i].drift = (double)drift[i] * filters[i].grid.scale;
}

HN_VECTORIZE(measure_panel, measure_loop, (const job *j, hn_panel panel), (j, panel))
HN_VECTORIZE(round_panel, round_loop, (const job *j, hn_panel panel), (j, panel))

static void measure_turn(void *context, size_t index, int worker)
{
    (void)worker;
    const job *j = context;
    measure_panel(j, hn_panel_at(j->layer, index));
}

static void round_turn(void *context, size_t index, int worker)
{
    (void)worker;
    const job *j = context;
    round_panel(j, hn_panel_at(j->layer, index));
}

static void each_panel(job *j, hn_turn *turn)
{
    enum { WEIGHTS_FOR_A_WORKER = 1 << 18 };
    int workers = hn_parallel_workers(j->weights->count / WEIGHTS_FOR_A_WORKER + 1);
    hn_parallel_for(workers, hn_panel_count(j->layer), turn, j);
}

/* Depthwise kernels widen to 16 bits before they multiply, as do those for unsigned weights. */
static bool may_saturate(const hn_qdq_layer *layer, const hn_quant_recipe *recipe)
{
    bool depthwise = layer->node->op == HN_OP_Conv && layer->groups > 1 && layer->inputs == 1 &&
                     layer->filters == 1;
    return recipe->reduce_range && recipe->weight_type == HN_INT8 &&
           hn_dtype_bits(recipe->activation_type) == 8 && !depthwise;
}

/* The scale below which a layer's sum for the filter could overflow, or its bias's scale vanish. */
static double least_scale(const hn_qdq_layer *layer, const filter *f, size_t index, bool narrow)
{
    double input_scale = layer->input_grid.scale;
    double bias = layer->bias ? fabs(layer->bias[index] + f->shift) / input_scale : 0;
    double sum = bias + (narrow ? f->magnitude * UINT8_MAX : 0);
    return fmax(sum / LARGEST_SUM, 2 * FLT_MIN / input_scale);
}

/* One grid for `count` filters from `first` on. */
static void choose_grid(filter *filters, size_t first, size_t count, hn_qdq_layer *const *layers,
                        size_t layer_count, const hn_quant_recipe *recipe)
{
    bool narrow = hn_dtype_bits(recipe->weight_type) + hn_dtype_bits(recipe->activation_type) == 16;
    bool biased = false;
    hn_range range = {0, 0};
    double least = FLT_MIN;
    for (size_t i = first; i < first + count; i++) {
        range.low = hn_smaller(range.low, filters[i].range.low);
        range.high = hn_larger(range.high, filters[i].range.high);
        for (size_t k = 0; k < layer_count; k++) {
            least = fmax(least, least_scale(layers[k], &filters[i], i, narrow));
            biased |= layers[k]->bias && layers[k]->bias[i] != 0;
        }
    }
    bool symmetric = recipe->symmetric || hn_dtype_is_signed(recipe->weight_type);
    hn_grid grid = hn_grid_over(range, recipe->weight_type, symmetric);
    /* Zeros fit any grid, so their bias gets the finest. */
    if (grid.scale < least || (range.low == range.high && biased))
        grid.scale = (float)fmin(least, FLT_MAX);
    for (size_t i = first; i < first + count; i++)
        filters[i].grid = grid;
}

static const float *means_of(hn_arena *arena, const hn_qdq_layer *layer,
                             const hn_quant_recipe *recipe)
{
    if (!recipe->bias_correction || !layer->bias || !layer->channels)
        return NULL;
    float *means = HN_ARRAY(arena, float, layer->channels->count);
    for (size_t i = 0; i < layer->channels->count; i++) {
        double shift = layer->input_shifts ? layer->input_shifts[i] : 0;
        double gain = layer->input_gains ? layer->input_gains[i] : 1;
        means[i] = (float)((hn_channel_mean(layer->channels, i) - shift) / gain);
    }
    return means;
}

static hn_codes list_grids(hn_arena *arena, const job *j, bool per_channel)
{
    int64_t count = per_channel ? (int64_t)hn_layer_outputs(j->layer) : 1;
    hn_tensor *scales = hn_tensor_new(arena, HN_FLOAT, per_channel, &count);
    hn_tensor *zero_points = hn_tensor_new(arena, j->codes->dtype, per_channel, &count);
    for (size_t i = 0; i < scales->count; i++) {
        hn_tensor_set_double(scales, i, j->filters[i].grid.scale);
        hn_tensor_set_int(zero_points, i, j->filters[i].grid.zero_point);
    }
    return (hn_codes){j->codes, scales, zero_points};
}

hn_codes hn_encode_weights(hn_arena *arena, hn_qdq_layer *const *layers, size_t count,
                           const hn_quant_recipe *recipe)
{
    const hn_qdq_layer *first = layers[0];
    size_t outputs = hn_layer_outputs(first);
    hn_arena *scratch = hn_arena_new();
    job j = {.layer = first,
             .weights = hn_constant(first->stored),
             .paired = may_saturate(first, recipe),
             .filters = HN_ARRAY(scratch, filter, outputs),
             .codes = hn_tensor_new(arena, recipe->weight_type, first->rank, first->dims)};
    each_panel(&j, measure_turn);

    /* QLinearConv takes one zero point for all of its filters. */
    bool zero_points_vary = !recipe->symmetric && !hn_dtype_is_signed(recipe->weight_type);
    bool per_channel =
        hn_scales_per_channel(recipe, first->node->op) && first->filter_axis >= 0 && outputs > 1;
    hn_quant_recipe settled = *recipe;
    settled.symmetric |= per_channel && zero_points_vary && first->node->op == HN_OP_Conv;
    for (size_t i = 0; i < outputs; i += per_channel ? 1 : outputs)
        choose_grid(j.filters, i, per_channel ? 1 : outputs, layers, count, &settled);

    for (size_t k = 0; k < count; k++) {
        j.means = means_of(scratch, layers[k], recipe);
        if (k == 0 || j.means)
            each_panel(&j, round_turn);
        for (size_t i = 0; layers[k]->bias && i < outputs; i++)
            layers[k]->bias[i] += j.filters[i].shift + (j.means ? j.filters[i].drift : 0);
    }
    hn_codes codes = list_grids(arena, &j, per_channel);
    hn_arena_free(scratch);
    return codes;
}

hn_codes hn_encode_bias(hn_arena *arena, const hn_qdq_layer *layer, const hn_tensor *weight_scales)
{
    int64_t count = (int64_t)hn_layer_outputs(layer);
    hn_tensor *values = hn_tensor_new(arena, HN_INT32, 1, &count);
    hn_tensor *scales = hn_tensor_new(arena, HN_FLOAT, weight_scales->rank, weight_scales->dims);
    for (size_t i = 0; i < scales->count; i++) {
        double scale = hn_tensor_double(weight_scales, i) * layer->input_grid.scale;
        hn_tensor_set_double(scales, i, fmin(scale, FLT_MAX));
    }
    for (size_t i = 0; i < values->count; i++) {
        double code = layer->bias[i] / hn_tensor_double(scales, scales->rank ? i : 0);
        hn_tensor_set_int(values, i, llrint(fmax(fmin(code, INT32_MAX), -INT32_MAX)));
    }
    return (hn_codes){values, scales, NULL};
}
