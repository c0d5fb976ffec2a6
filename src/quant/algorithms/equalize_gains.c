/* Rounding to a step d adds noise of power d^2 / 12. Noise in a channel of the activation reaches
 * the outputs through that channel's weights, and noise in a weight through the channel's signal.
 * Gains trade the one for the other. The candidates are spread^a / weight^(1 - a), as in
 * SmoothQuant. The spread is a channel's peak, its deviation, or the peak of the filter that makes
 * it, which with a = 1/2 is cross-layer equalization. */
#include "quant/algorithms/equalize_gains.h"

#include <math.h>

#include "measure/timing.h"
#include "quant/algorithms/panel.h"
#include "quant/calibrate/channels.h"

/* Of a large matrix, three panels of 64 filters stand for all. */
enum { SAMPLED_PANELS = 3, PANEL = 64 };

/* What a range may be widened by. */
static const float MARGINS[] = {1, 1.25F, 1.6F, 2};

/* As shares of the median channel's. A channel that was quiet in calibration need not stay so. */
#define LEAST_SPREAD 0.25F
#define LEAST_WEIGHT 0x1p-6F

/* Of the way from a channel's bulk to its extreme, for how far a new extreme tends to overshoot. */
#define TAIL_SHARE 0.125

typedef struct noise_model {
    hn_arena *arena;
    const hn_activation *activation;
    const hn_quant_recipe *recipe;
    size_t count; /* of channels */
    double draws; /* how many independent elements of each channel calibration saw */
    const float *shifts;
    float *lows, *highs;           /* after the shifts */
    float *low_tails, *high_tails; /* how far beyond them a new extreme tends to lie */
    float *energies;               /* the sum of the squares of each channel's weights */
    float *source_peaks;           /* of its filters, if they share one scale; else NULL */
    double source_power;           /* that the noise of each of them is multiplied by */
} noise_model;

typedef struct sample {
    size_t panels;
    double factor; /* how many filters each of theirs stands for */
} sample;

static hn_panel sample_at(const hn_layer *layer, sample s, size_t index)
{
    return hn_panel_at(layer->weight, PANEL,
                       index * hn_panel_count(layer->weight, PANEL) / s.panels);
}

/* Under a single scale, one filter that was passed over could coarsen all the others. */
static sample sample_of(const hn_layer *layer, const hn_quant_recipe *recipe)
{
    sample s = {hn_panel_count(layer->weight, PANEL), 1};
    if (!hn_scales_per_channel(recipe, layer->node->op) || layer->weight->groups > 1 ||
        s.panels <= SAMPLED_PANELS)
        return s;
    s.panels = SAMPLED_PANELS;
    size_t filters = 0;
    for (size_t i = 0; i < s.panels; i++)
        filters += sample_at(layer, s, i).width;
    s.factor = (double)hn_weight_outputs(layer->weight) / (double)filters;
    return s;
}

static void add_energies(noise_model *m, const hn_layer *layer)
{
    const hn_weight *w = layer->weight;
    float row[PANEL] = {0};
    sample s = sample_of(layer, m->recipe);
    for (size_t i = 0; i < s.panels; i++) {
        hn_panel panel = sample_at(layer, s, i);
        for (size_t place = 0; place < w->inputs * w->taps; place++) {
            size_t input = place / w->taps;
            hn_panel_read(w, panel, input, place % w->taps, row);
            double sum = 0;
            for (size_t k = 0; k < panel.width; k++)
                sum += (double)row[k] * row[k];
            m->energies[panel.first_input + input] += (float)fmin(sum * s.factor, 1e30);
        }
    }
}

/* For filters that each lie in one piece, as a Conv's do. A panel would read those one by one. */
HN_KERNEL void peaks_loop(const hn_weight *w, hn_panel panel, float *restrict peaks)
{
    size_t count = w->inputs * w->taps;
    hn_arena *scratch = hn_arena_new();
    float *gains = HN_ARRAY(scratch, float, count);
    for (size_t i = 0; i < count; i++)
        gains[i] = w->input_gains ? w->input_gains[panel.first_input + i / w->taps] : 1;
    for (size_t k = 0; k < panel.width; k++) {
        size_t first = hn_panel_offset(w->strides, panel, 0, 0) + k * w->strides.filter;
        int32_t peak = 0;
        for (size_t i = 0; i < count; i++)
            peak = hn_raise_peak(peak, hn_float_at(w->tensor->data, first + i) * gains[i]);
        float gain = w->filter_gains ? fabsf(w->filter_gains[panel.first_output + k]) : 1;
        peaks[k] = hn_larger(hn_float_of((uint32_t)peak) * gain, peaks[k]);
    }
    hn_arena_free(scratch);
}
HN_VECTORIZE(find_peaks_in_rows, peaks_loop, (const hn_weight *w, hn_panel panel, float *peaks),
             (w, panel, peaks))

static void find_peaks(const hn_weight *w, hn_panel panel, float *restrict peaks)
{
    float row[PANEL] = {0};
    if (w->strides.input == w->taps && w->strides.filter > 1) {
        find_peaks_in_rows(w, panel, peaks);
        return;
    }
    for (size_t input = 0; input < w->inputs; input++) {
        for (size_t tap = 0; tap < w->taps; tap++) {
            hn_panel_read(w, panel, input, tap, row);
            for (size_t k = 0; k < panel.width; k++)
                peaks[k] = hn_larger(fabsf(row[k]), peaks[k]);
        }
    }
}

static double variance_of(const hn_channels *channels, size_t index)
{
    double mean = hn_channel_mean(channels, index);
    return fmax(hn_channel_mean_square(channels, index) - mean * mean, 0);
}

/* The power that meets the weights of one filter in a group. Bias correction cancels the means. */
static double input_power(const hn_layer *layer, size_t group, const hn_quant_recipe *recipe)
{
    const hn_weight *w = layer->weight;
    if (!layer->channels)
        return 1;
    bool corrected = recipe->bias_correction && (layer->bias || layer->node->op != HN_OP_MatMul);
    double power = 0;
    for (size_t i = group * w->inputs; i < (group + 1) * w->inputs; i++) {
        double mean = hn_channel_mean(layer->channels, i);
        double offset = corrected ? 0 : mean - (w->input_shifts ? w->input_shifts[i] : 0);
        double gain = w->input_gains ? w->input_gains[i] : 1;
        power += (variance_of(layer->channels, i) + offset * offset) / (gain * gain);
    }
    return power * (double)w->taps;
}

static double weight_step(const hn_quant_recipe *recipe, double peak)
{
    return ldexp(peak, 1 - hn_dtype_bits(recipe->weight_type));
}

static double weight_noise(const hn_layer *layer, const hn_quant_recipe *recipe)
{
    sample s = sample_of(layer, recipe);
    double noise = 0, total_power = 0, largest_step = 0;
    for (size_t i = 0; i < s.panels; i++) {
        hn_panel panel = sample_at(layer, s, i);
        float peaks[PANEL] = {0};
        find_peaks(layer->weight, panel, peaks);
        double power = input_power(layer, panel.group, recipe);
        for (size_t k = 0; k < panel.width; k++) {
            double step = weight_step(recipe, peaks[k]);
            noise += step * step * power;
            total_power += power;
            largest_step = fmax(largest_step, step);
        }
    }
    bool per_channel = hn_scales_per_channel(recipe, layer->node->op);
    return s.factor * (per_channel ? noise : largest_step * largest_step * total_power);
}

/* A new element passes a channel's extreme about once in `draws`, by an amount that falls off
 * exponentially. Gains that stretch every channel to the ends of the grid make that count. */
static double overshoot(const noise_model *m, double tail, double room)
{
    return tail > 0 ? 12 * 2 * tail * tail * exp(-room / tail) / m->draws : 0;
}

static double activation_noise(const noise_model *m, const float *gains, hn_range range)
{
    const hn_quant_recipe *recipe = m->recipe;
    float source_peak = 0; /* as a double, it crashes GCC 12 for Arm */
    double noise = 0;
    for (size_t i = 0; m->source_peaks && i < m->count; i++)
        source_peak = fmaxf(source_peak, m->source_peaks[i] / gains[i]);
    double step = hn_grid_over(range, recipe->activation_type, recipe->symmetric).scale;
    double source_step = weight_step(recipe, source_peak);
    double rounding = step * step + source_step * source_step * m->source_power;
    for (size_t i = 0; i < m->count; i++) {
        double gain = gains[i];
        noise += m->energies[i] * (rounding * gain * gain +
                                   overshoot(m, m->low_tails[i], m->lows[i] - range.low * gain) +
                                   overshoot(m, m->high_tails[i], range.high * gain - m->highs[i]));
    }
    return noise;
}

/* With the best margin around the range. */
static hn_balance assess(const noise_model *m, const float *gains)
{
    hn_range seen = {0, 0};
    for (size_t i = 0; i < m->count; i++) {
        seen.low = fminf(seen.low, m->lows[i] / gains[i]);
        seen.high = fmaxf(seen.high, m->highs[i] / gains[i]);
    }
    hn_balance best = {gains, m->shifts, seen, INFINITY, 1};
    for (size_t i = 0; i < HN_COUNT(MARGINS); i++) {
        hn_range range = {seen.low * MARGINS[i], seen.high * MARGINS[i]};
        double noise = isfinite(range.high - range.low) ? activation_noise(m, gains, range) : NAN;
        if (noise < best.noise)
            best = (hn_balance){gains, m->shifts, range, noise, MARGINS[i]};
    }
    for (size_t i = 0; i < m->activation->readers.count; i++) {
        hn_layer reader = *m->activation->readers.items[i];
        hn_weight weight = *reader.weight;
        weight.input_gains = gains;
        weight.input_shifts = m->shifts;
        reader.weight = &weight;
        best.noise += weight_noise(&reader, m->recipe);
    }
    return best;
}

static void describe_source(noise_model *m, const hn_layer *source)
{
    const hn_weight *w = source->weight;
    m->source_peaks = HN_ARRAY(m->arena, float, m->count);
    for (size_t i = 0; i < hn_panel_count(w, PANEL); i++) {
        hn_panel panel = hn_panel_at(w, PANEL, i);
        find_peaks(w, panel, m->source_peaks + panel.first_output);
    }
    for (size_t group = 0; group < w->groups; group++)
        m->source_power += input_power(source, group, m->recipe) / (double)w->groups;
}

/* On the `side` of 1 or -1. An extreme that holds much of the channel's variance stands nearly
 * alone, as with few samples or a Relu that is mostly off. The next may then lie as far again
 * beyond it. Only mse allows for that, and not at 0, which is a Relu's bound. */
static float tail_beyond(const noise_model *m, size_t index, float extreme, double side)
{
    const hn_channels *channels = m->activation->channels;
    double variance = variance_of(channels, index);
    double reach = side * (extreme - hn_channel_mean(channels, index));
    double tail = (reach - sqrt(variance)) * TAIL_SHARE;
    if (m->recipe->method != HN_RANGE_MSE || extreme == 0 || variance == 0)
        return (float)tail;
    double share = fmin(1, reach * reach / (variance * (double)channels->elements));
    return (float)fmax(tail, reach * share);
}

static void set_extremes(noise_model *m, float *shifts)
{
    const hn_channels *channels = m->activation->channels;
    hn_range range = m->activation->range;
    for (size_t i = 0; i < m->count; i++) {
        float low = fminf(fmaxf(channels->lows[i], range.low), range.high);
        float high = fminf(fmaxf(channels->highs[i], range.low), range.high);
        float shift = shifts ? shifts[i] = low / 2 + high / 2 : 0;
        m->lows[i] = low - shift;
        m->highs[i] = high - shift;
        m->low_tails[i] = tail_beyond(m, i, low, -1);
        m->high_tails[i] = tail_beyond(m, i, high, 1);
    }
    m->shifts = shifts;
}

/* Raises sizes to a share of their median, and divides them by it. */
static void normalize(hn_arena *arena, float *sizes, size_t count, float least)
{
    double *sorted = HN_ARRAY(arena, double, count);
    for (size_t i = 0; i < count; i++)
        sorted[i] = sizes[i];
    hn_sort_numbers(sorted, count);
    size_t zeros = 0;
    while (zeros < count - 1 && sorted[zeros] == 0)
        zeros++;
    float median = (float)sorted[(zeros + count) / 2];
    for (size_t i = 0; i < count; i++)
        sizes[i] = median > 0 ? fminf(fmaxf(sizes[i] / median, least), 0x1p12F) : 1;
}

static void try_exponents(const noise_model *m, const float *spreads, const float *weights,
                          hn_balance *best)
{
    static const float exponents[] = {0.35F, 0.5F, 0.65F, 0.8F, 1.0F};
    for (size_t k = 0; k < HN_COUNT(exponents); k++) {
        float *gains = HN_ARRAY(m->arena, float, m->count);
        for (size_t i = 0; i < m->count; i++)
            gains[i] = powf(spreads[i], exponents[k]) / powf(weights[i], 1 - exponents[k]);
        hn_balance candidate = assess(m, gains);
        if (candidate.noise < best->noise)
            *best = candidate;
    }
}

static hn_balance search(noise_model *m, bool centered)
{
    float *ones = HN_ARRAY(m->arena, float, m->count),
          *spreads = HN_ARRAY(m->arena, float, m->count);
    float *weights = HN_ARRAY(m->arena, float, m->count);
    for (size_t i = 0; i < m->count; i++)
        ones[i] = 1;
    set_extremes(m, NULL);
    double plain = assess(m, ones).noise;
    hn_balance best = {.noise = plain};

    if (centered)
        set_extremes(m, HN_ARRAY(m->arena, float, m->count));
    for (size_t i = 0; i < m->count; i++) {
        spreads[i] = fmaxf(fabsf(m->lows[i]), fabsf(m->highs[i]));
        weights[i] = sqrtf(m->energies[i]);
    }
    normalize(m->arena, spreads, m->count, LEAST_SPREAD);
    normalize(m->arena, weights, m->count, LEAST_WEIGHT);
    try_exponents(m, spreads, weights, &best);
    for (size_t i = 0; i < m->count; i++)
        spreads[i] = (float)sqrt(variance_of(m->activation->channels, i));
    normalize(m->arena, spreads, m->count, LEAST_SPREAD);
    try_exponents(m, spreads, weights, &best);
    if (m->source_peaks) {
        float *peaks = HN_COPY(m->arena, float, m->source_peaks, m->count);
        normalize(m->arena, peaks, m->count, LEAST_WEIGHT);
        try_exponents(m, peaks, weights, &best);
    }
    best.noise = best.gains ? best.noise / plain : 1;
    return best;
}

hn_balance hn_find_balance(hn_arena *arena, const hn_activation *activation,
                           const hn_quant_recipe *recipe, bool centered)
{
    hn_arena *scratch = hn_arena_new();
    size_t count = activation->channels->count;
    /* The elements of one sample are neither all alike nor independent. */
    double draws =
        sqrt(fmax((double)activation->samples, 1) * (double)activation->channels->elements);
    noise_model m = {.arena = scratch,
                     .activation = activation,
                     .recipe = recipe,
                     .count = count,
                     .draws = draws,
                     .lows = HN_ARRAY(scratch, float, count),
                     .highs = HN_ARRAY(scratch, float, count),
                     .low_tails = HN_ARRAY(scratch, float, count),
                     .high_tails = HN_ARRAY(scratch, float, count),
                     .energies = HN_ARRAY(scratch, float, count)};
    for (size_t i = 0; i < activation->readers.count; i++)
        add_energies(&m, activation->readers.items[i]);
    if (activation->source && (!hn_scales_per_channel(recipe, activation->source->node->op) ||
                               activation->source->weight->filter_axis < 0))
        describe_source(&m, activation->source);
    hn_balance best = search(&m, centered);
    best.gains = best.gains ? HN_COPY(arena, float, best.gains, count) : NULL;
    best.shifts = best.shifts ? HN_COPY(arena, float, best.shifts, count) : NULL;
    hn_arena_free(scratch);
    return best;
}
