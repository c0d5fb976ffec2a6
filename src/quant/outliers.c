#include "quant/outliers.h"

#include <math.h>

#include "quant/profile.h"
#include "quant/splice.h"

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

/* The best of the ceilings between the highest peak and the average one, or 0. */
static double choose_ceiling(const forecast *f, double highest, double average, double benefit)
{
    const int steps = 16;
    double best = 0, least = expected_error(f, highest) / benefit;
    for (int i = 1; i <= steps; i++) {
        double ceiling = highest * pow(average / highest, (double)i / steps);
        double error = expected_error(f, ceiling);
        if (error < least) {
            least = error;
            best = ceiling;
        }
    }
    return best;
}

/* NULL if smoothing does not pay. A weight that is not finite makes every error so. */
static const float *choose_gains(hn_arena *arena, group readers, hn_profile input, double benefit)
{
    forecast f = {input, NULL, readers.items[0]->weight->matrix.depth};
    double highest = 0, average = 0;
    for (size_t i = 0; i < f.channels; i++) {
        highest = fmax(highest, input.peaks[i]);
        average += input.peaks[i] / (double)f.channels;
    }
    if (highest * highest <= benefit * average * average)
        return NULL;
    f.energies = HN_ARRAY(arena, double, f.channels);
    for (size_t j = 0; j < readers.count; j++) {
        const float *energies = hn_input_energies(arena, readers.items[j]->weight->matrix);
        for (size_t i = 0; i < f.channels; i++)
            f.energies[i] += energies[i];
    }
    double ceiling = choose_ceiling(&f, highest, average, benefit);
    float *gains = ceiling > 0 ? HN_ARRAY(arena, float, f.channels) : NULL;
    for (size_t i = 0; gains && i < f.channels; i++)
        gains[i] = (float)gain_under(&f, i, ceiling);
    return gains;
}

const hn_tensor *hn_inverse_gains(hn_arena *arena, const float *gains, size_t count)
{
    hn_tensor *inverses = hn_tensor_new(arena, HN_FLOAT, 1, (int64_t[]){(int64_t)count});
    for (size_t i = 0; i < count; i++)
        hn_tensor_set_double(inverses, i, 1.0 / gains[i]);
    return inverses;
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

static void smooth(hn_arena *arena, group readers, const hn_calibration *calibration)
{
    hn_value *x = readers.items[0]->x;
    size_t channels = readers.items[0]->weight->matrix.depth;
    hn_profile input = hn_profile_input(arena, readers.items[0], calibration);
    if (!input.peaks)
        return;
    hn_affine affine = hn_affine_behind(x, channels);
    bool folds = affine.gain && affine.only_feeds_x && hn_count_data_uses(x) == readers.count;
    const float *gains = choose_gains(arena, readers, input, folds ? FREE_BENEFIT : PAID_BENEFIT);
    if (!gains)
        return;
    if (folds) {
        divide_constant(affine.gain, gains);
        if (affine.shift)
            divide_constant(affine.shift, gains);
    } else {
        const hn_tensor *inverses = hn_inverse_gains(x->graph->model->arena, gains, channels);
        x = hn_splice_after(x, "smoothed", HN_OP_Mul, hn_splice_constant(x, "smoothing", inverses));
    }
    for (size_t i = 0; i < readers.count; i++) {
        readers.items[i]->x = x;
        readers.items[i]->weight->gains = gains;
    }
}

/* A weight that several products share would have to be stored once for each. */
static bool can_smooth(const hn_layer *layer)
{
    return !layer->reason && layer->kind != HN_LAYER_LOOKUP && !layer->transpose_x &&
           layer->weight->products == 1 && layer->weight->matrix.depth <= HN_SAFE_DEPTH;
}

void hn_smooth_outliers(hn_arena *arena, hn_layers layers, const hn_calibration *calibration)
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
        smooth(arena, *groups.items[i], calibration);
}
