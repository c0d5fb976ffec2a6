#include "quant/algorithms/input_noise.h"

#include <math.h>

#include "quant/floats.h"

enum { LANES = 16, MOST_FLOAT_INPUTS = 16, INPUTS_FOR_ONE_IN_FLOAT = 32 };

/* The square of the largest among some hundreds of normal values, in units of their variance. */
#define PEAK_SQUARE 10.0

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

HN_KERNEL void energies_loop(const hn_weight *w, float *restrict energies)
{
    const uint8_t *data = w->tensor->data;
    size_t inputs = w->inputs, filters = w->filters;
    for (size_t k = 0; !w->transposed && k < inputs; k++)
        energies[k] += sum_of_squares(data + k * filters * sizeof(float), filters);
    for (size_t n = 0; w->transposed && n < filters; n++)
        for (size_t k = 0; k < inputs; k++)
            energies[k] += hn_float_at(data, n * inputs + k) * hn_float_at(data, n * inputs + k);
}
HN_VECTORIZE(add_energies, energies_loop, (const hn_weight *w, float *energies), (w, energies))

const float *hn_input_energies(hn_arena *arena, hn_layer_list layers)
{
    size_t count = layers.items[0]->weight->inputs;
    float *energies = HN_ARRAY(arena, float, count);
    hn_map added = {.arena = arena};
    for (size_t i = 0; i < layers.count; i++) {
        hn_weight *weight = layers.items[i]->weight;
        if (!hn_map_get(&added, HN_KEY(weight)))
            add_energies(weight, energies);
        *hn_map_slot(&added, HN_KEY(weight)) = weight;
    }
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += energies[i];
    return sum > 0 && sum < 1e30 ? energies : NULL;
}

/* One channel after the treatment. All are 0 for one in float. */
typedef struct channel {
    double low, high, peak, variance, square, energy;
} channel;

static channel channel_of(const hn_treatment *t, size_t i)
{
    for (size_t k = 0; k < t->float_inputs.count; k++)
        if ((size_t)t->float_inputs.items[k] == i)
            return (channel){0};
    const hn_profile *p = t->profile;
    double gain = t->gains ? t->gains[i] : 1, shift = t->shifts ? t->shifts[i] : 0;
    double low = (p->lows[i] - shift) / gain, high = (p->highs[i] - shift) / gain;
    double mean = (p->means[i] - shift) / gain, variance = p->variances[i] / (gain * gain);
    return (channel){low,
                     high,
                     fmax(-low, high),
                     variance,
                     variance + mean * mean,
                     t->energies[i] * gain * gain};
}

static channel mean_channel(const hn_treatment *t)
{
    channel all = {0};
    double count = (double)t->profile->count;
    for (size_t i = 0; i < t->profile->count; i++) {
        channel c = channel_of(t, i);
        all.low = fmin(all.low, c.low);
        all.high = fmax(all.high, c.high);
        all.variance += c.variance / count;
        all.square += c.square / count;
        all.energy += c.energy / count;
    }
    return all;
}

hn_range hn_treated_range(const hn_treatment *treatment)
{
    channel all = mean_channel(treatment);
    return (hn_range){(float)all.low, (float)all.high};
}

/* A channel that reaches far beyond the bulk sets the peak with most of its energy. */
double hn_usual_peak(const hn_treatment *treatment)
{
    double square = PEAK_SQUARE * mean_channel(treatment).square, bulk = 1.5 * sqrt(square);
    for (size_t i = 0; i < treatment->profile->count; i++) {
        channel c = channel_of(treatment, i);
        if (c.peak > bulk)
            square += c.square * (1 - bulk / c.peak) * (1 - bulk / c.peak);
    }
    return sqrt(square);
}

/* Rounding the inputs adds their step times the weights. Rounding the weights adds their step times
 * the inputs. That step follows a filter's largest weight, or pair of weights. */
double hn_expected_noise(const hn_treatment *t)
{
    channel all = mean_channel(t);
    double inputs = t->corrects_bias ? all.variance : all.square;
    if (t->rounding == HN_ROUNDS_BY_BLOCK)
        return (inputs + ldexp(all.square, 2 * (t->block_bits - 8))) * all.energy;
    double bulk = 2 * PEAK_SQUARE * all.energy, weight_steps = bulk;
    for (size_t i = 0; i < t->profile->count; i++)
        weight_steps += fmax(channel_of(t, i).energy - bulk, 0);
    double step = t->rounding == HN_ROUNDS_BY_TOKEN ? hn_usual_peak(t) : (all.high - all.low) / 2;
    return step * step * all.energy + inputs * weight_steps;
}

/* For normal values the noise is least with gains of sqrt(deviation / size of the weights). The
 * coarser the scale of the activation, the more a channel's peak counts beside its deviation. The
 * exponents were measured on two decoders and an encoder. */
hn_treatment hn_with_gains(hn_arena *arena, hn_treatment treatment)
{
    static const struct {
        double peak, spread;
    } exponents[] = {[HN_ROUNDS_BY_BLOCK] = {0, 0.5},
                     [HN_ROUNDS_BY_TOKEN] = {0.5, 0.5},
                     [HN_ROUNDS_AS_A_WHOLE] = {1, 0.65}};
    const double of_peak = exponents[treatment.rounding].peak, idle_peak = 0.3,
                 least_energy = 0x1p-8;
    const double of_spread = exponents[treatment.rounding].spread, widest = 0x1p12;
    size_t count = treatment.profile->count;
    treatment.gains = NULL;
    float *gains = HN_ARRAY(arena, float, count);
    for (size_t i = 0; i < count; i++)
        gains[i] = (float)channel_of(&treatment, i).peak;
    double peak = hn_usual_size(gains, count), energy = hn_usual_size(treatment.energies, count);
    bool by_variance = treatment.rounding == HN_ROUNDS_BY_BLOCK && treatment.corrects_bias;
    for (size_t i = 0; i < count; i++) {
        channel c = channel_of(&treatment, i);
        double spread = pow(by_variance ? c.variance : c.square, (1 - of_peak) / 2) *
                        pow(c.peak + idle_peak * peak, of_peak);
        gains[i] = (float)(pow(spread, of_spread) /
                           pow(fmax(c.energy / energy, least_energy), (1 - of_spread) / 2));
    }
    double usual = hn_usual_size(gains, count);
    for (size_t i = 0; i < count; i++)
        gains[i] = (float)fmin(fmax(gains[i] / usual, 1 / widest), widest);
    /* These must vanish among the integers, and their float weights take the gain. */
    for (size_t k = 0; k < treatment.float_inputs.count; k++) {
        size_t i = (size_t)treatment.float_inputs.items[k];
        const hn_profile *p = treatment.profile;
        gains[i] = (float)fmin(widest * fmaxf(-p->lows[i], p->highs[i]) / peak + 1, 0x1p40);
    }
    treatment.gains = gains;
    return treatment;
}

/* No gain helps a channel whose elements and weights are both large. */
hn_treatment hn_with_float_inputs(hn_arena *arena, hn_treatment treatment)
{
    const double far_above = 3;
    size_t count = treatment.profile->count, most = count / INPUTS_FOR_ONE_IN_FLOAT;
    treatment.gains = NULL;
    float *sizes = HN_ARRAY(arena, float, count);
    for (size_t i = 0; i < count; i++) {
        channel c = channel_of(&treatment, i);
        sizes[i] = (float)sqrt(c.peak * sqrt(c.square) * c.energy);
    }
    double least = far_above * hn_usual_size(sizes, count);
    for (size_t taken = 0; taken < most && taken < MOST_FLOAT_INPUTS; taken++) {
        size_t top = 0;
        for (size_t i = 0; i < count; i++)
            top = sizes[i] > sizes[top] ? i : top;
        sizes[top] = sizes[top] > least ? -1 : sizes[top];
    }
    for (size_t i = 0; i < count; i++)
        if (sizes[i] < 0)
            HN_PUSH(arena, treatment.float_inputs, (int64_t)i);
    return hn_with_gains(arena, treatment);
}
