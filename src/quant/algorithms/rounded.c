#include "quant/algorithms/rounded.h"

#include "quant/algorithms/profile.h"
#include "quant/algorithms/rounding.h"
#include "quant/calibrate/channels.h"

typedef struct entry {
    hn_codes codes; /* empty until they are known, and once they are forgotten */
    const float *bias_change;
    const double *bias;
    hn_codes bias_codes;
} entry;

struct hn_rounded {
    hn_arena *arena;
    hn_map by_key;
    HN_VEC(entry *) in_order;
    size_t oldest;
    uint64_t room, size;
};

hn_rounded *hn_rounded_new(hn_arena *arena, uint64_t room)
{
    hn_rounded fresh = {arena, {.arena = arena}, .room = room};
    return HN_COPY(arena, hn_rounded, &fresh, 1);
}

/* Keys */

static uint64_t hash_array(const void *items, size_t count, size_t size, uint64_t hash)
{
    return items ? hn_hash(items, count * size, hash) : hash + 1;
}

static uint64_t hash_weight(const hn_weight *w, const hn_quant_recipe *recipe)
{
    const size_t inputs = w->groups * w->inputs;
    const uint64_t layout[] = {w->groups, w->filters,    w->inputs,
                               w->taps,   w->transposed, (uint64_t)w->filter_axis};
    const uint64_t form[] = {w->block_size,    (uint64_t)w->block_bits, w->kernel_run,
                             w->corrects_bias, w->rounded_at_load,      hn_weight_products(w)};
    const uint64_t settings[] = {recipe->mode,        recipe->reduce_range,
                                 recipe->weight_type, recipe->per_channel,
                                 recipe->symmetric,   recipe->bias_correction};
    uint64_t hash = hn_hash(w->tensor->data, w->tensor->size, 0);
    hash = hn_hash(layout, sizeof layout, hash);
    hash = hn_hash(form, sizeof form, hash);
    hash = hn_hash(settings, sizeof settings, hash);
    hash = hash_array(w->input_gains, inputs, sizeof(float), hash);
    hash = hash_array(w->input_shifts, inputs, sizeof(float), hash);
    hash = hash_array(w->filter_gains, hn_weight_outputs(w), sizeof(float), hash);
    return hash_array(w->float_inputs.items, w->float_inputs.count, sizeof(int64_t), hash);
}

/* The means and variances tell the second moments apart too, as they are of the same samples. */
static uint64_t hash_profile(const hn_profile *profile, uint64_t hash)
{
    if (!profile)
        return hash;
    hash = hash_array(profile->means, profile->count, sizeof(float), hash + !profile->moments);
    return hash_array(profile->variances, profile->count, sizeof(float), hash);
}

static uint64_t hash_static_layer(const hn_layer *layer, uint64_t hash)
{
    const double input[] = {layer->node->op, layer->input_grid.dtype, layer->input_grid.scale};
    hash = hn_hash(input, sizeof input, hash);
    if (layer->channels)
        hash = hash_array(layer->channels->sums, layer->channels->count, sizeof(double), hash);
    return hash_array(layer->bias, hn_weight_outputs(layer->weight), sizeof(double), hash);
}

/* Entries */

static entry *entry_for(hn_rounded *rounded, uint64_t key)
{
    void **slot = hn_map_slot(&rounded->by_key, HN_KEY(key));
    return *slot = *slot ? *slot : HN_NEW(rounded->arena, entry);
}

static const hn_tensor *copy_tensor(hn_arena *arena, const hn_tensor *tensor)
{
    if (!tensor)
        return NULL;
    hn_tensor *copy = hn_tensor_new(arena, tensor->dtype, tensor->rank, tensor->dims);
    memcpy(hn_tensor_data(copy), tensor->data, tensor->size);
    return copy;
}

static hn_codes copy_codes(hn_arena *arena, hn_codes codes)
{
    return (hn_codes){copy_tensor(arena, codes.values), copy_tensor(arena, codes.scales),
                      copy_tensor(arena, codes.zero_points)};
}

static void keep_codes(hn_rounded *rounded, entry *fresh, hn_codes codes)
{
    while (rounded->size > rounded->room) {
        hn_codes *old = &rounded->in_order.items[rounded->oldest++]->codes;
        rounded->size -= old->values->size;
        hn_arena_release(rounded->arena, old->values->data);
        hn_arena_release(rounded->arena, old->scales->data);
        *old = (hn_codes){0};
    }
    fresh->codes = copy_codes(rounded->arena, codes);
    rounded->size += codes.values->size;
    HN_PUSH(rounded->arena, rounded->in_order, fresh);
}

const char *hn_round_matrix_once(hn_rounded *rounded, hn_arena *arena, hn_weight *weight,
                                 const hn_quant_recipe *recipe)
{
    if (!rounded)
        return hn_round_matrix(arena, weight, recipe);
    entry *known = entry_for(rounded, hash_profile(weight->profile, hash_weight(weight, recipe)));
    if (known->codes.values) {
        weight->codes = copy_codes(weight->value->graph->model->arena, known->codes);
        weight->bias_change = known->bias_change;
        return NULL;
    }
    const char *reason = hn_round_matrix(arena, weight, recipe);
    if (reason)
        return reason;
    keep_codes(rounded, known, weight->codes);
    if (weight->bias_change)
        known->bias_change = HN_COPY(rounded->arena, float, weight->bias_change, weight->filters);
    return NULL;
}

void hn_round_static_once(hn_rounded *rounded, hn_weight *weight, const hn_quant_recipe *recipe)
{
    if (!rounded || weight->layers.count > 1) {
        hn_round_static(weight, recipe);
        return;
    }
    hn_layer *layer = weight->layers.items[0];
    hn_arena *arena = weight->value->graph->model->arena;
    size_t outputs = hn_weight_outputs(weight);
    entry *known = entry_for(rounded, hash_static_layer(layer, hash_weight(weight, recipe)));
    if (known->codes.values) {
        weight->codes = copy_codes(arena, known->codes);
        layer->bias_codes = copy_codes(arena, known->bias_codes);
        if (layer->bias)
            memcpy(layer->bias, known->bias, outputs * sizeof *layer->bias);
        return;
    }
    hn_round_static(weight, recipe);
    keep_codes(rounded, known, weight->codes);
    known->bias_codes = copy_codes(rounded->arena, layer->bias_codes);
    known->bias = layer->bias ? HN_COPY(rounded->arena, double, layer->bias, outputs) : NULL;
}
