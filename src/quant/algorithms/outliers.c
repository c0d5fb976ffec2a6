#include "quant/algorithms/outliers.h"

#include <math.h>

#include "quant/algorithms/smoothing.h"
#include "quant/emit/nodes.h"

/* By how much the expected squared error must fall: where a normalization's constants can take the
 * change, and where it costs a Mul at run time. */
#define FREE_BENEFIT 1.1
#define PAID_BENEFIT 1.5

/* The layers that read one activation. */
typedef HN_VEC(hn_layer *) group;

typedef struct forecast {
    hn_profile input;
    double *energies; /* of each channel's weights, in all the layers */
    size_t channels;
} forecast;

static double gain_under(const forecast *f, size_t channel, double ceiling)
{
    return fmax(f->input.peaks[channel] / ceiling, 1);
}

/* The outputs' squared error, up to a factor, once no channel exceeds `ceiling`. An input errs by
 * its step, through the weights. A weight errs by its output's step, through the inputs; that step
 * follows the output's largest weight, which is some 4 deviations or else an enlarged one. */
static double expected_error(const forecast *f, double ceiling)
{
    const double usual_peak = 4;
    double weights = 0, inputs = 0, steps = 0;
    for (size_t i = 0; i < f->channels; i++) {
        double gain = gain_under(f, i, ceiling), square = gain * gain;
        weights += f->energies[i] * square;
        inputs += f->input.mean_squares[i] / square;
        steps += f->energies[i] * (usual_peak * usual_peak / (double)f->channels + square - 1);
    }
    return ceiling * ceiling * weights + inputs * steps;
}

/* Tries ceilings between the highest peak and the average one. Returns by what factor the best of
 * them lowers the error. */
static double clip_peaks(const forecast *f, float *gains)
{
    const int steps = 16;
    double highest = 0, average = 0;
    for (size_t i = 0; i < f->channels; i++) {
        highest = fmax(highest, f->input.peaks[i]);
        average += f->input.peaks[i] / (double)f->channels;
    }
    double before = expected_error(f, highest), best = highest, least = before;
    for (int i = 1; i <= steps; i++) {
        double ceiling = highest * pow(average / highest, (double)i / steps);
        double error = expected_error(f, ceiling);
        if (error < least) {
            least = error;
            best = ceiling;
        }
    }
    for (size_t i = 0; i < f->channels; i++)
        gains[i] = (float)gain_under(f, i, best);
    return before / least;
}

/* Where only the weights are rounded, the error is about their energy times that of the inputs.
 * That is least with gains of the fourth root of each channel's share of the two. */
static double balance_energies(const forecast *f, float *gains)
{
    double inputs = 0, weights = 0, inputs_after = 0, weights_after = 0;
    for (size_t i = 0; i < f->channels; i++) {
        inputs += f->input.mean_squares[i];
        weights += f->energies[i];
    }
    for (size_t i = 0; i < f->channels; i++) {
        double energy = fmax(f->energies[i] / weights, 0.25 / (double)f->channels);
        double square = sqrt(f->input.mean_squares[i] / inputs / energy);
        gains[i] = (float)sqrt(square);
        inputs_after += f->input.mean_squares[i] / square;
        weights_after += f->energies[i] * square;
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
static const float *choose_gains(hn_arena *arena, group readers, hn_quant_mode mode, double benefit)
{
    const hn_weight *first = readers.items[0]->weight;
    forecast f = {first->input, HN_ARRAY(arena, double, first->matrix.depth), first->matrix.depth};
    if (is_even(f.input.peaks, f.channels))
        return NULL;
    for (size_t j = 0; j < readers.count; j++) {
        const float *energies = hn_input_energies(arena, readers.items[j]->weight->matrix);
        for (size_t i = 0; i < f.channels; i++)
            f.energies[i] += energies[i];
    }
    float *gains = HN_ARRAY(arena, float, f.channels);
    double expected = mode == HN_QUANT_INT4 ? balance_energies(&f, gains) : clip_peaks(&f, gains);
    return expected > benefit ? gains : NULL;
}

static hn_value *inverse_gains(const hn_value *base, const float *gains, size_t count)
{
    hn_tensor *inverses =
        hn_tensor_new(base->graph->model->arena, HN_FLOAT, 1, (int64_t[]){(int64_t)count});
    for (size_t i = 0; i < count; i++)
        hn_tensor_set_double(inverses, i, 1.0 / gains[i]);
    return hn_splice_constant(base, "smoothing", inverses);
}

hn_value *hn_undo_smoothing(const hn_layer *lookup, hn_value *rows)
{
    const hn_weight *weight = lookup->weight;
    if (!weight->gains)
        return rows;
    return hn_splice_before(lookup->node, "restored", HN_OP_Mul, rows,
                            inverse_gains(rows, weight->gains, weight->matrix.depth));
}

static void divide_constant(hn_use *use, const float *gains)
{
    hn_value *old = use->value;
    const hn_tensor *tensor = hn_constant(old);
    hn_tensor *divided =
        hn_tensor_new(old->graph->model->arena, tensor->dtype, tensor->rank, tensor->dims);
    for (size_t i = 0; i < tensor->count; i++)
        hn_tensor_set_double(divided, i, hn_tensor_double(tensor, i) / gains[i]);
    hn_use_set(use, hn_splice_constant(old, "smoothed", divided));
    hn_splice_drop(old);
}

static void smooth(hn_arena *arena, group readers, hn_quant_mode mode)
{
    hn_value *x = readers.items[0]->x;
    size_t channels = readers.items[0]->weight->matrix.depth;
    hn_affine affine = hn_affine_behind(x, channels);
    bool folds = affine.gain && affine.only_feeds_x && hn_count_data_uses(x) == readers.count;
    const float *gains = choose_gains(arena, readers, mode, folds ? FREE_BENEFIT : PAID_BENEFIT);
    if (!gains)
        return;
    if (folds) {
        divide_constant(affine.gain, gains);
        if (affine.shift)
            divide_constant(affine.shift, gains);
    } else {
        x = hn_splice_after(x, "smoothed", HN_OP_Mul, inverse_gains(x, gains, channels));
    }
    for (size_t i = 0; i < readers.count; i++) {
        readers.items[i]->x = x;
        readers.items[i]->weight->gains = gains;
    }
}

/* Its conversion must not fail, which a deeper matrix's might. */
static bool can_smooth(const hn_layer *layer)
{
    return !layer->reason && layer->kind != HN_LAYER_LOOKUP && layer->weight->input.peaks &&
           layer->weight->matrix.tensor->dtype == HN_FLOAT &&
           layer->weight->matrix.depth <= HN_SAFE_DEPTH;
}

void hn_smooth_outliers(hn_arena *arena, hn_layers layers, hn_quant_mode mode)
{
    hn_map by_input = {.arena = arena};
    HN_VEC(group *) groups = {0};
    for (size_t i = 0; i < layers.count; i++) {
        hn_layer *layer = &layers.items[i];
        if (!can_smooth(layer))
            continue;
        const uintptr_t key[] = {(uintptr_t)layer->x, layer->weight->matrix.depth};
        void **slot = hn_map_slot(&by_input, HN_KEY(key));
        if (!*slot) {
            *slot = HN_NEW(arena, group);
            HN_PUSH(arena, groups, *slot);
        }
        HN_PUSH(arena, *(group *)*slot, layer);
    }
    for (size_t i = 0; i < groups.count; i++)
        smooth(arena, *groups.items[i], mode);
}
