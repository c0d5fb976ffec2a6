#include "quant/algorithms/profile.h"

#include <math.h>

#include "measure/timing.h"
#include "ops/traits.h"
#include "quant/calibrate/calibration.h"
#include "quant/values.h"

/* A few huge sizes would set a mean, and many tiny ones a median. */
double hn_usual_size(const float *sizes, size_t count)
{
    const double mean_share = 0.3;
    const size_t one_outlier_in = 64;
    hn_arena *scratch = hn_arena_new();
    double *sorted = HN_ARRAY(scratch, double, count + 1), sum = 0;
    size_t positive = 0;
    for (size_t i = 0; i < count; i++)
        if (sizes[i] > 0)
            sorted[positive++] = sizes[i];
    hn_sort_numbers(sorted, positive);
    for (size_t i = 0; i + 2 + positive / one_outlier_in < positive; i++)
        sum += sorted[i] / (double)positive;
    double usual = fmax(sorted[positive / 2], mean_share * sum);
    hn_arena_free(scratch);
    return usual;
}

/* The constants show that a reshape keeps the channels. */
hn_affine hn_affine_behind(const hn_layer *layer, bool *only_feeds_x)
{
    const hn_value *x = layer->x;
    size_t channels = layer->weight->inputs;
    *only_feeds_x = true;
    if (x->producer && hn_op_has(x->producer->op, HN_TRAIT_RESHAPE)) {
        x = hn_input(x->producer, 0);
        *only_feeds_x = hn_count_data_uses(x) == 1;
    }
    hn_node *add = hn_made_by(x, HN_OP_Add);
    if (!add)
        return hn_affine_of(x, channels);
    int shift = !hn_is_row(hn_input(add, 0), channels);
    x = hn_input(add, !shift);
    if (!hn_is_row(hn_input(add, shift), channels) || !hn_made_by(x, HN_OP_Mul))
        return (hn_affine){0};
    *only_feeds_x &= hn_count_data_uses(x) == 1;
    return (hn_affine){hn_affine_of(x, channels).gain, {add, shift}};
}

/* Adds what calibration saw of one more input of the group. */
static void pool(const hn_quant_job *job, const hn_layer *layer, hn_channels *channels,
                 hn_profile *profile)
{
    const hn_channels *seen = hn_calibration_channels(job->calibration, layer);
    if (!seen)
        return;
    hn_channels_merge(job->arena, channels, seen);
    const hn_moments *more = hn_calibration_find(job->calibration, layer->x->name)->moments;
    if (!job->recipe->gptq || !more || more->count != profile->count ||
        more->axis != layer->channel_axis || more->rows == 0)
        return;
    if (profile->moments) {
        hn_moments *both = hn_moments_new(job->arena, more->count, more->axis);
        hn_moments_merge(both, profile->moments);
        hn_moments_merge(both, more);
        hn_arena_release(job->arena, profile->moments->products);
        more = both;
    }
    profile->moments = more;
}

static void measure(const hn_channels *channels, hn_profile *p)
{
    for (size_t i = 0; i < p->count; i++) {
        double mean = hn_channel_mean(channels, i);
        p->means[i] = (float)mean;
        p->variances[i] =
            (float)fmin(fmax(hn_channel_mean_square(channels, i) - mean * mean, 0), 1e38);
        p->lows[i] = channels->lows[i];
        p->highs[i] = channels->highs[i];
    }
    p->rows = channels->elements;
}

/* A Mul by constants shows the sizes of its result only if its other operand has a deviation of 1,
 * as after a division by a computed one. Else it may well be what gives the channels that
 * deviation. */
static bool follows_normalization(hn_node_input gain)
{
    if (gain.node->op != HN_OP_Mul)
        return true;
    const hn_node *before = hn_input(gain.node, !gain.index)->producer;
    if (!HN_IS_ONE_OF(before, HN_OP_Div, HN_OP_Mul))
        return before && hn_affine_of(before->outputs[0], hn_constant_at(gain)->count).gain.node;
    for (int i = 0; i < 2; i++) {
        const hn_node *root = hn_input(before, i)->producer;
        if (HN_IS_ONE_OF(root, HN_OP_Sqrt, HN_OP_Reciprocal, HN_OP_Div, HN_OP_Pow))
            return true;
    }
    return false;
}

static bool estimate(const hn_layer *layer, hn_profile *p)
{
    const float usual_peak = 3;
    bool only_feeds_x;
    hn_affine affine = hn_affine_behind(layer, &only_feeds_x);
    const hn_tensor *gains = hn_constant_at(affine.gain), *shifts = hn_constant_at(affine.shift);
    if (!gains || !follows_normalization(affine.gain))
        return false;
    for (size_t i = 0; i < p->count; i++) {
        float gain = fabsf((float)hn_tensor_double(gains, i));
        p->means[i] = shifts ? (float)hn_tensor_double(shifts, i) : 0;
        p->variances[i] = gain * gain;
        p->lows[i] = p->means[i] - usual_peak * gain;
        p->highs[i] = p->means[i] + usual_peak * gain;
    }
    return true;
}

static const hn_profile *profile_of(const hn_quant_job *job, hn_layer_list layers)
{
    const float idle_share = 0.1F, largest = 1e15F;
    hn_arena *arena = job->arena;
    size_t count = layers.items[0]->weight->inputs;
    hn_profile p = {count, HN_ARRAY(arena, float, count), HN_ARRAY(arena, float, count),
                    HN_ARRAY(arena, float, count), .highs = HN_ARRAY(arena, float, count)};
    hn_channels channels = {.axis = layers.items[0]->channel_axis};
    hn_map pooled = {.arena = arena};
    for (size_t i = 0; i < layers.count; i++) {
        hn_layer *layer = layers.items[i];
        if (layer->channel_axis == 0)
            return NULL;
        if (!hn_map_get(&pooled, HN_KEY(layer->x)))
            pool(job, layer, &channels, &p);
        *hn_map_slot(&pooled, HN_KEY(layer->x)) = layer;
    }
    if (channels.count)
        measure(&channels, &p);
    else if (channels.axis != -1 || !estimate(layers.items[0], &p))
        return NULL;
    float idle = idle_share * (float)hn_usual_size(p.variances, count);
    for (size_t i = 0; i < count; i++) {
        p.variances[i] += idle;
        if (!(p.lows[i] > -largest && p.highs[i] < largest && p.variances[i] < largest * largest &&
              fabsf(p.means[i]) < largest))
            return NULL;
    }
    return idle > 0 ? HN_COPY(arena, hn_profile, &p, 1) : NULL;
}

const hn_profile *hn_profile_of_layer(const hn_quant_job *job, const hn_layer *layer)
{
    return profile_of(job, (hn_layer_list){&(hn_layer *){(hn_layer *)layer}, 1, 1});
}

/* Appends the members of `candidates` that no group has yet. */
static void take_layers(hn_map *taken, hn_layer_list *candidates, hn_layer_list *group)
{
    for (size_t i = 0; i < candidates->count; i++) {
        hn_layer *layer = candidates->items[i];
        void **slot = hn_map_slot(taken, HN_KEY(layer));
        if (!*slot && layer->has_channels) {
            *slot = layer;
            HN_PUSH(taken->arena, *group, layer);
        }
    }
}

static hn_layer_list *readers_of(hn_map *readers, const hn_layer *layer)
{
    const uintptr_t key[] = {(uintptr_t)layer->x, layer->weight->inputs};
    void **slot = hn_map_slot(readers, HN_KEY(key));
    return *slot = *slot ? *slot : HN_NEW(readers->arena, hn_layer_list);
}

hn_product_groups hn_profile_products(const hn_quant_job *job, hn_layer_list layers)
{
    hn_map readers = {.arena = job->arena}, taken = {.arena = job->arena};
    hn_product_groups groups = {0};
    for (size_t i = 0; i < layers.count; i++) {
        hn_layer *layer = layers.items[i];
        hn_layer_list *list = layer->reason ? NULL : readers_of(&readers, layer);
        if (list)
            HN_PUSH(job->arena, *list, layer);
    }
    for (size_t i = 0; i < layers.count; i++) {
        hn_product_group group = {0};
        if (!layers.items[i]->reason)
            take_layers(&taken, &(hn_layer_list){&layers.items[i], 1, 1}, &group.layers);
        for (size_t k = 0; k < group.layers.count; k++) {
            hn_layer *member = group.layers.items[k];
            take_layers(&taken, readers_of(&readers, member), &group.layers);
            take_layers(&taken, &member->weight->layers, &group.layers);
        }
        if (group.layers.count == 0)
            continue;
        group.profile = profile_of(job, group.layers);
        for (size_t k = 0; k < group.layers.count; k++)
            group.layers.items[k]->weight->profile = group.profile;
        HN_PUSH(job->arena, groups, group);
    }
    return groups;
}
