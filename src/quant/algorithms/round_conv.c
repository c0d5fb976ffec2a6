#include "quant/algorithms/round_conv.h"

#include <float.h>
#include <math.h>

#include "kernels/operators.h"
#include "quant/algorithms/input_noise.h"
#include "quant/algorithms/rounded.h"
#include "quant/floats.h"

hn_watch hn_watch_conv(const hn_layer *layer, const hn_quant_recipe *recipe)
{
    hn_watch watch = hn_watch_channels(layer);
    /* The moments of whole patches would need far more samples, and gain little. */
    watch.moments = recipe->gptq && layer->weight->taps == 1 ? layer->weight->inputs : 0;
    watch.optional = true;
    return watch;
}

static hn_tensor *as_matrix(hn_arena *arena, const hn_weight *w)
{
    size_t depth = w->inputs * w->taps, filters = hn_weight_outputs(w);
    hn_tensor *matrix =
        hn_tensor_new(arena, HN_FLOAT, 2, (int64_t[]){(int64_t)filters, (int64_t)depth});
    float *out = hn_tensor_data(matrix);
    for (size_t first = 0; first < filters * depth; first += depth)
        for (size_t tap = 0; tap < w->taps; tap++)
            for (size_t i = 0; i < w->inputs; i++)
                *out++ = hn_float_at(w->tensor->data, first + i * w->taps + tap);
    return matrix;
}

static void round_to_words(hn_arena *arena, const hn_tensor *matrix, hn_conv_constants *out)
{
    hn_tensor *words = hn_tensor_new(arena, HN_INT16, 2, matrix->dims);
    hn_tensor *scales = hn_tensor_new(arena, HN_FLOAT, 1, matrix->dims);
    size_t depth = (size_t)matrix->dims[1];
    for (size_t filter = 0; filter < scales->count; filter++) {
        const float *row = (const float *)(const void *)matrix->data + filter * depth;
        int16_t *codes = (int16_t *)hn_tensor_data(words) + filter * depth;
        int32_t peak = 0;
        for (size_t k = 0; k < depth; k++)
            peak = hn_raise_peak(peak, row[k]);
        float scale = fmaxf(hn_float_of((uint32_t)peak) / INT16_MAX, FLT_MIN);
        for (size_t k = 0; k < depth; k++)
            codes[k] = (int16_t)hn_nearest_within(row[k] / scale, -INT16_MAX, INT16_MAX);
        hn_tensor_set_double(scales, filter, scale);
    }
    out->weights = words;
    out->scales = scales;
}

/* Each tap sees the same channels. */
static const hn_profile *profile_of_patches(const hn_quant_job *job, const hn_layer *layer)
{
    const hn_profile *pixel = hn_profile_of_layer(job, layer);
    if (!pixel || layer->weight->taps == 1)
        return pixel;
    hn_profile *patch = HN_COPY(job->arena, hn_profile, pixel, 1);
    patch->count *= layer->weight->taps;
    patch->moments = NULL;
    float **rows[] = {&patch->means, &patch->variances, &patch->lows, &patch->highs};
    for (size_t i = 0; i < HN_COUNT(rows); i++) {
        float *repeated = HN_ARRAY(job->arena, float, patch->count);
        for (size_t k = 0; k < patch->count; k++)
            repeated[k] = (*rows[i])[k % pixel->count];
        *rows[i] = repeated;
    }
    return patch;
}

/* Chooses the gains, where they are worth a multiplication, and the code of 0. */
static int treat_input(const hn_quant_job *job, hn_layer *product, bool may_smooth)
{
    const double least_benefit = 1.25;
    hn_weight *w = product->weight;
    hn_treatment plain = {w->profile, .rounding = HN_ROUNDS_BY_TOKEN, .corrects_bias = true};
    plain.energies =
        w->profile ? hn_input_energies(job->arena, (hn_layer_list){&product, 1, 1}) : NULL;
    if (!plain.energies)
        return 128;
    hn_treatment smoothed = hn_with_gains(job->arena, plain);
    bool smooths = may_smooth && job->recipe->equalization &&
                   hn_expected_noise(&smoothed) * least_benefit < hn_expected_noise(&plain);
    const hn_treatment *chosen = smooths ? &smoothed : &plain;
    w->input_gains = chosen->gains;
    w->corrects_bias = true;
    /* The bound on a run leaves room for three quarters of the codes on one side. */
    return -hn_treated_range(chosen).low < hn_usual_peak(chosen) / 3 ? 64 : 128;
}

static bool round_to_bytes(const hn_quant_job *job, const hn_layer *layer, const hn_tensor *matrix,
                           hn_conv_form form, hn_conv_constants *out)
{
    hn_arena *arena = job->model->arena;
    size_t filters = (size_t)matrix->dims[0], depth = (size_t)matrix->dims[1];
    hn_weight w = {layer->weight->value,
                   matrix,
                   1,
                   filters,
                   depth,
                   1,
                   {0, depth, 1},
                   .transposed = true,
                   .profile = profile_of_patches(job, layer),
                   /* The kernel rounds these again, so they should be as fine as can be. */
                   .kernel_run = form.winograd ? HK_SHORT_RUN : form.run};
    out->zero_point = treat_input(job, &(hn_layer){.weight = &w}, !form.winograd);
    if (hn_round_matrix_once(job->rounded, job->arena, &w, job->recipe))
        return false;
    out->weights = w.codes.values;
    out->scales = w.codes.scales;
    hn_tensor *gains = w.input_gains ? hn_tensor_new(arena, HN_FLOAT, 1, matrix->dims + 1) : NULL;
    for (size_t k = 0; gains && k < depth; k++)
        hn_tensor_set_double(gains, k, 1 / w.input_gains[k]);
    out->gains = gains;
    if (form.winograd && w.profile) {
        hn_tensor *means = hn_tensor_new(arena, HN_FLOAT, 1, layer->weight->tensor->dims + 1);
        memcpy(hn_tensor_data(means), w.profile->means, means->size);
        out->means = means;
    }
    hn_tensor *bias = hn_tensor_new(arena, HN_FLOAT, 1, matrix->dims);
    for (size_t i = 0; i < filters; i++)
        hn_tensor_set_double(bias, i,
                             (out->bias ? hn_tensor_double(out->bias, i) : 0) +
                                 (w.bias_change ? w.bias_change[i] : 0));
    out->bias = bias;
    return true;
}

bool hn_round_conv(const hn_quant_job *job, const hn_layer *layer, hn_conv_form form,
                   hn_conv_constants *out)
{
    *out = (hn_conv_constants){.bias = hn_constant(layer->addend)};
    if (form.arithmetic == HN_IN_FLOATS) {
        out->weights = as_matrix(job->model->arena, layer->weight);
        return true;
    }
    hn_arena *scratch = hn_arena_new();
    const hn_tensor *matrix = as_matrix(scratch, layer->weight);
    bool fits = hn_tensor_is_finite(matrix);
    if (fits && form.arithmetic == HN_IN_WORDS)
        round_to_words(job->model->arena, matrix, out);
    else if (fits)
        fits = round_to_bytes(job, layer, matrix, form, out);
    hn_arena_free(scratch);
    return fits;
}
