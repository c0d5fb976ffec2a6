/* A few large channels in a layer's input cost twice: they coarsen the one scale of a dynamically
 * quantized activation, and they magnify the errors of the weights that they meet. */
#include <math.h>

#include "ops/traits.h"
#include "quant/algorithms/rounding.h"
#include "quant/algorithms/smoothing.h"
#include "quant/calibrate/calibration.h"
#include "quant/floats.h"
#include "quant/values.h"

/* By how much the expected squared error must fall: where a normalization's constants can take the
 * change, and where it costs a Mul at run time. */
#define FREE_BENEFIT 1.1
#define PAID_BENEFIT 1.5

enum { LANES = 16 };

/* Looks through a reshape, and through an Add behind a Mul. The constants show that the reshape
 * keeps the channels. `only_feeds_x` says whether nothing else depends on them. */
static hn_affine affine_behind(const hn_value *x, size_t channels, bool *only_feeds_x)
{
    *only_feeds_x = true;
    if (x->producer && hn_op_has(x->producer->op, HN_TRAIT_RESHAPE)) {
        x = hn_input(x->producer, 0);
        *only_feeds_x = hn_count_data_uses(x) == 1;
    }
    hn_node *add = hn_made_by(x, HN_OP_Add);
    if (hn_made_by(x, HN_OP_SimplifiedLayerNormalization))
        return (hn_affine){0}; /* only static quantization smooths into it */
    if (!add)
        return hn_affine_of(x, channels);
    int shift = !hn_is_row(hn_input(add, 0), channels);
    x = hn_input(add, !shift);
    if (!hn_is_row(hn_input(add, shift), channels) || !hn_made_by(x, HN_OP_Mul))
        return (hn_affine){0};
    *only_feeds_x &= hn_count_data_uses(x) == 1;
    return (hn_affine){hn_affine_of(x, channels).gain, {add, shift}};
}

static void profile_input(const hn_quant_job *job, const hn_layer *layer)
{
    /* Other samples may use a channel that looks idle, so each gets a share of the average. */
    const double idle_share = 0.1, usual_peak = 3, largest_square = 1e30;
    size_t count = layer->weight->inputs;
    const hn_channels *seen = hn_calibration_channels(job->calibration, layer);
    bool only_feeds_x;
    hn_affine affine = affine_behind(layer->x, count, &only_feeds_x);
    const hn_tensor *gains = hn_constant_at(affine.gain), *shifts = hn_constant_at(affine.shift);
    if (!seen && !gains)
        return;
    float *mean_squares = HN_ARRAY(job->arena, float, count);
    float *peaks = HN_ARRAY(job->arena, float, count);
    double average = 0;
    for (size_t i = 0; i < count; i++) {
        double gain = gains ? hn_tensor_double(gains, i) : 0;
        double mean = shifts ? hn_tensor_double(shifts, i) : 0;
        double square = seen ? hn_channel_mean_square(seen, i) : gain * gain + mean * mean;
        if (!(square < largest_square))
            return;
        mean_squares[i] = (float)square;
        peaks[i] = seen ? fmaxf(-seen->lows[i], seen->highs[i])
                        : (float)(usual_peak * fabs(gain) + fabs(mean));
        average += mean_squares[i] / (double)count;
    }
    for (size_t i = 0; i < count; i++)
        mean_squares[i] += (float)(average * idle_share);
    layer->weight->input_mean_squares = mean_squares;
    layer->weight->input_peaks = peaks;
}

void hn_profile_inputs(const hn_quant_job *job, hn_layer_list layers)
{
    for (size_t i = 0; i < layers.count; i++) {
        const hn_layer *layer = layers.items[i];
        if (!layer->reason && layer->has_channels && layer->channel_axis == -1 &&
            hn_weight_products(layer->weight) == 1)
            profile_input(job, layer);
    }
}

HN_KERNEL float sum_of_squares(const uint8_t *floats, size_t count)
{
    float lanes[LANES] = {0}, sum = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t j = 0; j < LANES; j++)
            lanes[j] += hn_float_at(floats, i + j) * hn_float_at(floats, i + j);
    for (; i < count; i++)
        sum += hn_float_at(floats, i) * hn_float_at(floats, i);
    for (size_t j = 0; j < LANES; j++)
        sum += lanes[j];
    return sum;
}

/* For each input of a float32 matrix, the sum of its weights' squares. */
HN_KERNEL void energies_loop(const hn_weight *w, float *restrict energies)
{
    const uint8_t *data = w->tensor->data;
    size_t inputs = w->inputs, filters = w->filters;
    for (size_t k = 0; !w->transposed && k < inputs; k++)
        energies[k] = sum_of_squares(data + k * filters * sizeof(float), filters);
    for (size_t n = 0; w->transposed && n < filters; n++)
        for (size_t k = 0; k < inputs; k++)
            energies[k] += hn_float_at(data, n * inputs + k) * hn_float_at(data, n * inputs + k);
}
HN_VECTORIZE(sum_energies, energies_loop, (const hn_weight *w, float *energies), (w, energies))

/* For each channel of an activation. */
typedef struct sizes {
    const float *mean_squares, *peaks;
    double *energies; /* of its weights, in all the layers that read it */
    size_t channels;
} sizes;

static double gain_under(const sizes *s, size_t channel, double ceiling)
{
    return fmax(s->peaks[channel] / ceiling, 1);
}

/* The outputs' squared error, up to a factor, once no channel exceeds `ceiling`. Rounding the
 * inputs adds their step times the weights. Rounding the weights adds their step times the inputs.
 * That step follows a filter's largest weight: about 4 deviations, or one that a gain enlarged. */
static double expected_error(const sizes *s, double ceiling)
{
    const double usual_peak = 4;
    double weights = 0, inputs = 0, steps = 0;
    for (size_t i = 0; i < s->channels; i++) {
        double gain = gain_under(s, i, ceiling), square = gain * gain;
        weights += s->energies[i] * square;
        inputs += s->mean_squares[i] / square;
        steps += s->energies[i] * (usual_peak * usual_peak / (double)s->channels + square - 1);
    }
    return ceiling * ceiling * weights + inputs * steps;
}

/* Tries ceilings between the highest peak and the average one. Returns by what factor the best of
 * them lowers the error. */
static double clip_peaks(const sizes *s, float *gains)
{
    const int steps = 16;
    double highest = 0, average = 0;
    for (size_t i = 0; i < s->channels; i++) {
        highest = fmax(highest, s->peaks[i]);
        average += s->peaks[i] / (double)s->channels;
    }
    double before = expected_error(s, highest), best = highest, least = before;
    for (int i = 1; i <= steps; i++) {
        double ceiling = highest * pow(average / highest, (double)i / steps);
        double error = expected_error(s, ceiling);
        if (error < least) {
            least = error;
            best = ceiling;
        }
    }
    for (size_t i = 0; i < s->channels; i++)
        gains[i] = (float)gain_under(s, i, best);
    return before / least;
}

/* Where only the weights are rounded, the error is about their energy times that of the inputs.
 * That is least with gains of the fourth root of each channel's share of the two. */
static double balance_energies(const sizes *s, float *gains)
{
    double inputs = 0, weights = 0, inputs_after = 0, weights_after = 0;
    for (size_t i = 0; i < s->channels; i++) {
        inputs += s->mean_squares[i];
        weights += s->energies[i];
    }
    for (size_t i = 0; i < s->channels; i++) {
        double energy = fmax(s->energies[i] / weights, 0.25 / (double)s->channels);
        double square = sqrt(s->mean_squares[i] / inputs / energy);
        gains[i] = (float)sqrt(square);
        inputs_after += s->mean_squares[i] / square;
        weights_after += s->energies[i] * square;
    }
    return inputs * weights / (inputs_after * weights_after);
}

static bool is_even(const float *peaks, size_t count)
{
    double highest = 0, sum = 0;
    for (size_t i = 0; i < count; i++) {
        highest = fmax(highest, peaks[i]);
        sum += peaks[i];
    }
    return highest * (double)count <= sqrt(FREE_BENEFIT) * sum;
}

/* NULL if smoothing does not pay. A weight that is not finite makes the benefit NaN. */
static const float *choose_gains(hn_arena *arena, hn_layer_list readers, double benefit)
{
    const hn_weight *first = readers.items[0]->weight;
    sizes s = {first->input_mean_squares, first->input_peaks,
               HN_ARRAY(arena, double, first->inputs), first->inputs};
    if (is_even(s.peaks, s.channels))
        return NULL;
    for (size_t j = 0; j < readers.count; j++) {
        float *energies = HN_ARRAY(arena, float, s.channels);
        sum_energies(readers.items[j]->weight, energies);
        for (size_t i = 0; i < s.channels; i++)
            s.energies[i] += energies[i];
    }
    float *gains = HN_ARRAY(arena, float, s.channels);
    double expected = first->block_size ? balance_energies(&s, gains) : clip_peaks(&s, gains);
    return expected > benefit ? gains : NULL;
}

static void smooth(const hn_quant_job *job, hn_layer_list readers)
{
    const hn_layer *first = readers.items[0];
    bool folds;
    hn_affine affine = affine_behind(first->x, first->weight->inputs, &folds);
    folds &= affine.gain.node && hn_count_data_uses(first->x) == readers.count;
    const float *gains = choose_gains(job->arena, readers, folds ? FREE_BENEFIT : PAID_BENEFIT);
    if (gains)
        hn_set_smoothing(job->arena, readers, gains, NULL,
                         folds ? (hn_smoothing){.fold = affine}
                               : (hn_smoothing){.needs_mul = true});
}

/* Its rounding must not fail, which it might with more inputs. */
static bool can_smooth(const hn_layer *layer)
{
    return !layer->reason && layer->has_channels && layer->weight->input_peaks &&
           layer->weight->tensor->dtype == HN_FLOAT && layer->weight->inputs <= HN_SAFE_INPUTS;
}

void hn_smooth_outliers(const hn_quant_job *job, hn_layer_list layers)
{
    hn_map by_input = {.arena = job->arena};
    hn_layer_list *groups = HN_ARRAY(job->arena, hn_layer_list, layers.count), *end = groups;
    for (size_t i = 0; i < layers.count; i++) {
        hn_layer *layer = layers.items[i];
        if (!can_smooth(layer))
            continue;
        const uintptr_t key[] = {(uintptr_t)layer->x, layer->weight->inputs};
        void **slot = hn_map_slot(&by_input, HN_KEY(key));
        hn_layer_list *readers = *slot = *slot ? *slot : end++;
        HN_PUSH(job->arena, *readers, layer);
    }
    for (const hn_layer_list *readers = groups; readers < end; readers++)
        smooth(job, *readers);
}
