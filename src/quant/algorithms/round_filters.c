/* Weights in 8 or 16 bits, where no filter has more than one scale. One pass measures the filters,
 * and a second rounds them to the grids that were chosen in between. Only static quantization needs
 * zero points, clamping and the sums behind a bias, so each pass is compiled with those and
 * without. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "os/parallel.h"
#include "quant/algorithms/panel.h"
#include "quant/algorithms/rounding.h"
#include "quant/calibrate/channels.h"
#include "quant/scope.h"

/* Short of INT32_MAX by more than rounding can add. */
#define LARGEST_SUM 2.0e9

/* A wide panel reads long runs of a row. Filters that lie apart must share the cache instead. */
enum { WIDE_PANEL = 256, NARROW_PANEL = 32 };

typedef struct filter {
    hn_range half_range; /* of the halved weights, so that no sum of two overflows */
    int32_t half_peak;   /* in its place for dynamic: the bits of the largest magnitude */
    double magnitude;    /* the sum of the weights' */
    double shift;        /* what the shifts of the inputs take from the output */
    double mean_error;   /* what rounding takes from it, on average */
    hn_grid grid;
} filter;

typedef struct job {
    hn_arena *arena, *scratch;
    const hn_weight *weight;
    bool paired;        /* whether to allow for saturation */
    bool by_kernel;     /* whether to round with round_kernels() */
    const float *means; /* of the inputs as the layer reads them, or NULL */
    const float *gains; /* of the inputs, for round_row(); never NULL there */
    size_t width;       /* of a panel */
    filter *filters;
    hn_tensor *codes;
    hn_strides strides; /* of the codes */
    void (*run_panel)(const struct job *j, hn_panel panel);
} job;

/* The kernels take a filter tap by tap, and input by input within each, and pair each weight at an
 * even place with the next. ONNX Runtime's count the places through the whole filter, and most of
 * OpenVINO's anew in each tap. The sum of either's pair counts as one more weight. That costs
 * normal weights less than half a bit, where halving the range costs a whole one. */
HN_KERNEL void measure_loop(const job *j, hn_panel panel, bool is_static)
{
    const hn_weight *w = j->weight;
    float row[WIDE_PANEL] = {0}, previous[WIDE_PANEL] = {0};
    float low[WIDE_PANEL] = {0}, high[WIDE_PANEL] = {0};
    int32_t peak[WIDE_PANEL] = {0};
    double magnitude[WIDE_PANEL] = {0}, shift[WIDE_PANEL] = {0};
    for (size_t place = 0; place < w->taps * w->inputs; place++) {
        size_t input = place % w->inputs, channel = panel.first_input + input;
        hn_panel_read(w, panel, input, place / w->inputs, row);
        float pairing = j->paired && (place % 2 || input % 2) ? 1.0F : 0.0F;
        for (size_t i = 0; i < panel.width; i++) {
            float half = row[i] / 2, sum = half + previous[i] * pairing;
            previous[i] = half;
            if (is_static) {
                low[i] = hn_smaller(low[i], hn_smaller(half, sum));
                high[i] = hn_larger(high[i], hn_larger(half, sum));
                magnitude[i] += fabsf(row[i]);
            } else {
                peak[i] = hn_raise_peak(hn_raise_peak(peak[i], half), sum);
            }
        }
        if (w->input_shifts) {
            double amount = (double)w->input_shifts[channel] / w->input_gains[channel];
            for (size_t i = 0; i < panel.width; i++)
                shift[i] += amount * row[i];
        }
    }
    for (size_t i = 0; i < panel.width; i++)
        j->filters[panel.first_output + i] =
            (filter){{low[i], high[i]}, peak[i], magnitude[i], .shift = shift[i]};
}

HN_KERNEL void store_row(const job *j, size_t at, const int32_t *restrict codes, size_t width)
{
    size_t stride = j->strides.filter;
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

HN_KERNEL void round_loop(const job *j, hn_panel panel, bool is_static)
{
    const hn_weight *w = j->weight;
    filter *filters = j->filters + panel.first_output;
    float row[WIDE_PANEL] = {0}, gain[WIDE_PANEL] = {0}, zero[WIDE_PANEL] = {0};
    float error[WIDE_PANEL] = {0};
    int32_t codes[WIDE_PANEL] = {0};
    float lowest = (float)hn_lowest_code(j->codes->dtype);
    float highest = (float)hn_highest_code(j->codes->dtype);
    for (size_t i = 0; i < panel.width; i++) {
        gain[i] = 1 / filters[i].grid.scale;
        zero[i] = (float)filters[i].grid.zero_point;
    }
    for (size_t place = 0; place < w->inputs * w->taps; place++) {
        size_t input = place / w->taps, tap = place % w->taps;
        hn_panel_read(w, panel, input, tap, row);
        float mean = j->means ? j->means[panel.first_input + input] : 0;
        for (size_t i = 0; i < panel.width; i++) {
            float exact = is_static ? row[i] * gain[i] + zero[i] : row[i] * gain[i];
            float code = is_static ? hn_nearest_within(exact, lowest, highest) : exact;
            if (is_static)
                error[i] += (exact - code) * mean;
            codes[i] = (int32_t)(hn_bits_of(code + HN_ROUNDER) - hn_bits_of(HN_ROUNDER));
        }
        store_row(j, hn_panel_offset(j->strides, panel, input, tap), codes, panel.width);
    }
    for (size_t i = 0; i < panel.width; i++)
        filters[i].mean_error = (double)error[i] * filters[i].grid.scale;
}

static void run_one_panel(void *context, size_t index, int worker)
{
    (void)worker;
    const job *j = context;
    j->run_panel(j, hn_panel_at(j->weight, j->width, index));
}

static void each_panel(job *j)
{
    enum { WEIGHTS_FOR_A_WORKER = 1 << 18 };
    int workers = hn_parallel_workers(j->weight->tensor->count / WEIGHTS_FOR_A_WORKER + 1);
    hn_parallel_for(workers, hn_panel_count(j->weight, j->width), run_one_panel, j);
}

/* Makes room for the codes. The caller frees `scratch`. */
static job start_job(const hn_weight *w, hn_dtype dtype, bool paired)
{
    job j = {w->value->graph->model->arena, hn_arena_new(), w, paired, .strides = w->strides};
    j.width = w->strides.filter == 1 ? WIDE_PANEL : NARROW_PANEL;
    const int64_t *dims = w->tensor->dims;
    if (w->tensor->rank == 2 && w->filter_axis != !w->transposed) {
        dims = HN_COPY(j.scratch, int64_t, ((int64_t[]){dims[1], dims[0]}), 2);
        j.strides = w->transposed ? (hn_strides){0, 1, w->filters} : (hn_strides){0, w->inputs, 1};
    }
    j.codes = hn_tensor_new(j.arena, dtype, w->tensor->rank, dims);
    j.filters = HN_ARRAY(j.scratch, filter, hn_weight_outputs(w));
    return j;
}

/* Static quantization */

enum { MOST_TAPS = 128 };

/* Neighbouring pixels are alike, so the errors of a kernel's taps mostly act as their sum. While
 * that is over half a step, the tap that is nearest to a tie goes to its other neighbour. No error
 * reaches a whole step, so a pair's sum stays within 128. Returns the sum. */
static float round_kernel(const float *exact, float *codes, size_t taps, float lowest,
                          float highest)
{
    float sum = 0;
    for (size_t tap = 0; tap < taps; tap++) {
        codes[tap] = hn_nearest_within(exact[tap], lowest, highest);
        sum += exact[tap] - codes[tap];
    }
    while (fabsf(sum) > 0.5F) {
        float way = sum > 0 ? 1.0F : -1.0F, end = sum > 0 ? highest : lowest, largest = 0.01F;
        size_t chosen = taps;
        for (size_t tap = 0; tap < taps; tap++) {
            float error = (exact[tap] - codes[tap]) * way;
            if (error > largest && codes[tap] != end) {
                largest = error;
                chosen = tap;
            }
        }
        if (chosen == taps)
            break;
        codes[chosen] += way;
        sum -= way;
    }
    return sum;
}

/* In place of round_loop(), for a Conv with 8-bit weights. */
static void round_kernels(const job *j, hn_panel panel)
{
    const hn_weight *w = j->weight;
    filter *filters = j->filters + panel.first_output;
    float rows[MOST_TAPS][NARROW_PANEL] = {{0}}, exact[MOST_TAPS], codes[MOST_TAPS];
    float lowest = (float)hn_lowest_code(j->codes->dtype);
    float highest = (float)hn_highest_code(j->codes->dtype);
    for (size_t i = 0; i < panel.width; i++)
        filters[i].mean_error = 0;
    for (size_t input = 0; input < w->inputs; input++) {
        for (size_t tap = 0; tap < w->taps; tap++)
            hn_panel_read(w, panel, input, tap, rows[tap]);
        double mean = j->means ? j->means[panel.first_input + input] : 0;
        uint8_t *out = hn_tensor_data(j->codes);
        out += hn_panel_offset(j->strides, panel, input, 0);
        for (size_t i = 0; i < panel.width; i++) {
            hn_grid grid = filters[i].grid;
            float gain = 1 / grid.scale;
            for (size_t tap = 0; tap < w->taps; tap++)
                exact[tap] = rows[tap][i] * gain + (float)grid.zero_point;
            filters[i].mean_error +=
                round_kernel(exact, codes, w->taps, lowest, highest) * mean * grid.scale;
            for (size_t tap = 0; tap < w->taps; tap++)
                out[i * j->strides.filter + tap] = (uint8_t)(int32_t)codes[tap];
        }
    }
}

/* The first pass until the weight has its scales, and then the second. */
HN_KERNEL void static_loop(const job *j, hn_panel panel)
{
    if (j->weight->codes.scales && j->by_kernel)
        round_kernels(j, panel);
    else if (j->weight->codes.scales)
        round_loop(j, panel, true);
    else
        measure_loop(j, panel, true);
}
HN_VECTORIZE(static_panel, static_loop, (const job *j, hn_panel panel), (j, panel))

/* Depthwise kernels widen to 16 bits before they multiply, as do those for unsigned weights. */
static bool may_saturate(const hn_weight *w, hn_op op, const hn_quant_recipe *recipe)
{
    bool depthwise = op == HN_OP_Conv && w->groups > 1 && w->inputs == 1 && w->filters == 1;
    bool narrow = false;
    for (size_t i = 0; i < w->layers.count; i++)
        narrow |= hn_dtype_bits(w->layers.items[i]->input_grid.dtype) == 8;
    return recipe->reduce_range && recipe->weight_type == HN_INT8 && narrow && !depthwise;
}

/* The scale below which a layer's sum for the filter could overflow, or its bias's scale vanish. */
static double least_scale(const hn_layer *layer, const filter *f, size_t index, hn_dtype dtype)
{
    bool is_8_bit = hn_dtype_bits(dtype) + hn_dtype_bits(layer->input_grid.dtype) == 16;
    double input_scale = layer->input_grid.scale;
    double bias = layer->bias ? fabs(layer->bias[index] + f->shift) / input_scale : 0;
    double sum = bias + (is_8_bit ? f->magnitude * UINT8_MAX : 0);
    return fmax(sum / LARGEST_SUM, 2 * FLT_MIN / input_scale);
}

/* One grid for `count` filters from `first` on. */
static hn_grid choose_grid(const job *j, size_t first, size_t count, bool symmetric,
                           const hn_quant_recipe *recipe)
{
    bool biased = false;
    hn_range range = {0, 0};
    double least = FLT_MIN;
    for (size_t i = first; i < first + count; i++) {
        range.low = fminf(range.low, fmaxf(2 * j->filters[i].half_range.low, -FLT_MAX));
        range.high = fmaxf(range.high, fminf(2 * j->filters[i].half_range.high, FLT_MAX));
        for (size_t k = 0; k < j->weight->layers.count; k++) {
            const hn_layer *layer = j->weight->layers.items[k];
            least = fmax(least, least_scale(layer, &j->filters[i], i, recipe->weight_type));
            biased |= layer->bias && layer->bias[i] != 0;
        }
    }
    hn_grid grid = hn_grid_over(range, recipe->weight_type, symmetric);
    /* Zeros fit any grid, so their bias gets the finest. */
    if (grid.scale < least || (range.low == range.high && biased))
        grid.scale = (float)fmin(least, FLT_MAX);
    for (size_t i = first; i < first + count; i++)
        j->filters[i].grid = grid;
    return grid;
}

static const float *input_means(hn_arena *arena, const hn_layer *layer)
{
    const hn_weight *w = layer->weight;
    float *means = HN_ARRAY(arena, float, layer->channels->count);
    for (size_t i = 0; i < layer->channels->count; i++) {
        double shift = w->input_shifts ? w->input_shifts[i] : 0;
        double gain = w->input_gains ? w->input_gains[i] : 1;
        means[i] = (float)((hn_channel_mean(layer->channels, i) - shift) / gain);
    }
    return means;
}

/* As int32, in steps of the input's scale times the weights', which integer kernels assume. */
static hn_codes round_bias(hn_arena *arena, const hn_layer *layer)
{
    const hn_tensor *weight_scales = layer->weight->codes.scales;
    int64_t count = (int64_t)hn_weight_outputs(layer->weight);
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

static hn_codes choose_grids(const job *j, hn_op op, const hn_quant_recipe *recipe)
{
    size_t outputs = hn_weight_outputs(j->weight);
    bool per_channel =
        hn_scales_per_channel(recipe, op) && j->weight->filter_axis >= 0 && outputs > 1;
    /* QLinearConv takes one zero point for all of its filters. */
    bool symmetric = recipe->symmetric || hn_dtype_is_signed(recipe->weight_type) ||
                     (per_channel && op == HN_OP_Conv);
    const int64_t dims[] = {(int64_t)outputs};
    hn_tensor *scales = hn_tensor_new(j->arena, HN_FLOAT, per_channel, dims);
    hn_tensor *zero_points = hn_tensor_new(j->arena, recipe->weight_type, per_channel, dims);
    for (size_t i = 0; i < scales->count; i++) {
        hn_grid grid = choose_grid(j, i, per_channel ? 1 : outputs, symmetric, recipe);
        hn_tensor_set_double(scales, i, grid.scale);
        hn_tensor_set_int(zero_points, i, grid.zero_point);
    }
    return (hn_codes){j->codes, scales, zero_points};
}

void hn_round_static(hn_weight *weight, const hn_quant_recipe *recipe)
{
    hn_op op = weight->layers.items[0]->node->op;
    job j = start_job(weight, recipe->weight_type, may_saturate(weight, op, recipe));
    j.by_kernel = op == HN_OP_Conv && weight->taps > 1 && weight->taps <= MOST_TAPS &&
                  hn_dtype_bits(recipe->weight_type) == 8 && !weight->rounded_at_load;
    j.run_panel = static_panel;
    each_panel(&j);
    weight->codes = choose_grids(&j, op, recipe);
    for (size_t k = 0; k < weight->layers.count; k++) {
        hn_layer *layer = weight->layers.items[k];
        bool corrects = recipe->bias_correction && layer->bias && layer->channels;
        j.means = corrects ? input_means(j.scratch, layer) : NULL;
        if (k == 0 || corrects)
            each_panel(&j);
        for (size_t i = 0; layer->bias && i < hn_weight_outputs(weight); i++)
            layer->bias[i] += j.filters[i].shift + (corrects ? j.filters[i].mean_error : 0);
        if (layer->bias && hn_placement_for(recipe) != HN_PLACE_INPUTS)
            layer->bias_codes = round_bias(j.arena, layer);
    }
    hn_arena_free(j.scratch);
}

/* Dynamic quantization */

/* NaN unless the peak is finite. Rounding adds at most 1 to a pair's sum of 127. */
HN_KERNEL float dynamic_scale(int32_t half_peak)
{
    if (half_peak >= HN_INFINITY_BITS)
        return NAN;
    return half_peak ? hn_larger(hn_float_of((uint32_t)half_peak) / (INT8_MAX * 0.5F), FLT_MIN) : 1;
}

/* Both passes for a filter whose weights and codes lie in a row, as in a table. A panel would read
 * and write those one by one. */
HN_KERNEL void round_row(const job *j, size_t index)
{
    size_t count = j->weight->inputs;
    const uint8_t *row = j->weight->tensor->data + index * count * sizeof(float);
    const float *gains = j->gains;
    float pairing = j->paired ? 1.0F : 0.0F;
    int32_t peak = hn_raise_peak(0, hn_float_at(row, count - 1) * gains[count - 1] / 2);
    for (size_t k = 0; k < count / 2; k++) {
        float even = hn_float_at(row, 2 * k) * gains[2 * k] / 2;
        float odd = hn_float_at(row, 2 * k + 1) * gains[2 * k + 1] / 2;
        int32_t pair =
            hn_raise_peak(hn_raise_peak(hn_raise_peak(0, even), odd), (even + odd) * pairing);
        peak = pair > peak ? pair : peak;
    }
    float scale = j->filters[index].grid.scale = dynamic_scale(peak);
    float inverse = 1 / scale;
    uint8_t *restrict out = (uint8_t *)hn_tensor_data(j->codes) + index * count;
    for (size_t k = 0; k < count; k++)
        out[k] = (uint8_t)hn_bits_of(hn_float_at(row, k) * gains[k] * inverse + HN_ROUNDER);
}

/* A scale depends on its filter alone, so a panel is rounded while it is still in the cache. */
HN_KERNEL void dynamic_loop(const job *j, hn_panel panel)
{
    if (j->weight->transposed && j->strides.input == 1) {
        for (size_t i = 0; i < panel.width; i++)
            round_row(j, panel.first + i);
        return;
    }
    measure_loop(j, panel, false);
    for (filter *f = j->filters + panel.first; f < j->filters + panel.first + panel.width; f++)
        f->grid.scale = dynamic_scale(f->half_peak);
    round_loop(j, panel, false);
}
HN_VECTORIZE(dynamic_panel, dynamic_loop, (const job *j, hn_panel panel), (j, panel))

/* Whether some 8-bit input could take a filter's sum past 32 bits. */
static bool may_overflow(const job *j)
{
    for (size_t i = 0; i < j->weight->filters && j->weight->inputs > HN_SAFE_INPUTS; i++) {
        int64_t sum = 0;
        for (size_t k = 0; k < j->weight->inputs; k++)
            sum += llabs(hn_tensor_int(j->codes, i * j->strides.filter + k * j->strides.input));
        if (sum > INT32_MAX / UINT8_MAX)
            return true;
    }
    return false;
}

const char *hn_round_dynamic(hn_weight *weight, const hn_quant_recipe *recipe)
{
    job j = start_job(weight, HN_INT8, recipe->reduce_range && hn_weight_products(weight));
    float *gains = HN_ARRAY(j.scratch, float, weight->inputs);
    for (size_t i = 0; i < weight->inputs; i++)
        gains[i] = weight->input_gains ? weight->input_gains[i] : 1;
    j.gains = gains;
    j.run_panel = dynamic_panel;
    each_panel(&j);
    hn_tensor *scales = hn_tensor_new(j.arena, HN_FLOAT, 1, (int64_t[]){(int64_t)weight->filters});
    for (size_t i = 0; i < weight->filters; i++)
        hn_tensor_set_double(scales, i, j.filters[i].grid.scale);
    hn_arena_free(j.scratch);
    if (!hn_tensor_is_finite(scales))
        return HN_NOT_FINITE;
    if (may_overflow(&j))
        return "its sums could overflow 32 bits";
    /* Unsigned codes are the same numbers about a zero point of 128. */
    uint8_t zero = recipe->mode == HN_QUANT_DYNAMIC && recipe->weight_type == HN_UINT8 ? 128 : 0;
    uint8_t *bytes = hn_tensor_data(j.codes);
    for (size_t i = 0, count = zero ? j.codes->count : 0; i < count; i++)
        bytes[i] += zero;
    j.codes->dtype = zero ? HN_UINT8 : HN_INT8;
    weight->codes = (hn_codes){j.codes, scales, hn_tensor_scalar(j.arena, j.codes->dtype, zero)};
    return NULL;
}
