#include "data/decoder.h"

#include <math.h>

#include "data/generate/usage.h"
#include "infer/infer.h"
#include "ir/clone.h"
#include "ir/order.h"
#include "tensor/layout.h"

/* Telling the inputs apart */

/* The rows of the table that it indexes, or 0. */
static int64_t table_size(hn_usage usage)
{
    int64_t size = 0;
    for (size_t i = 0; usage.role == HN_ROLE_INDEX && i < usage.bounds.count; i++) {
        hn_dim bound = usage.bounds.items[i].size;
        if (hn_dim_is_const(bound) && (!size || bound.constant < size))
            size = bound.constant;
    }
    return size;
}

/* The mask of an encoder's states is as long as those, or as their keys and values. */
static bool masks_another_input(const hn_decoder *d, const hn_model_input *mask)
{
    for (size_t i = 0; i < d->inputs->count; i++) {
        const hn_model_input *other = &d->inputs->items[i];
        hn_shape shape = other->type->shape;
        if (other != d->tokens && shape.rank >= 3 && !hn_feedback_find(d->cache, other->name) &&
            hn_dim_same(shape.dims[shape.rank - 2], mask->type->shape.dims[1]))
            return true;
    }
    return false;
}

/* Both tokens and positions index tables, and a graph often shows no more than that. */
static void place_integers(hn_arena *arena, hn_decoder *d, const hn_model_input *input,
                           const hn_value *value)
{
    enum { MOST_SEGMENTS = 16 };
    hn_usage usage = hn_usage_of(arena, value, input->type->dtype);
    int64_t size = table_size(usage);
    bool counts_up = usage.role == HN_ROLE_POSITION || hn_contains_nocase(input->name, "position");
    if (!counts_up && !d->tokens && input->type->shape.rank == 2) {
        d->tokens = input;
        d->vocabulary = size;
    } else if (counts_up || (!d->positions && size > MOST_SEGMENTS && size != d->vocabulary)) {
        d->positions = input;
    }
}

static void place_inputs(hn_arena *arena, hn_decoder *d, const hn_graph *inferred)
{
    const hn_model_input *embeddings = NULL;
    HN_VEC(hn_mask) masks = {0};
    for (size_t i = 0; i < d->inputs->count; i++) {
        const hn_model_input *input = &d->inputs->items[i];
        const hn_value *value = inferred->inputs.items[i].value;
        const hn_type *type = input->type;
        if (!input->required || type->kind != HN_TYPE_TENSOR ||
            hn_feedback_find(d->cache, input->name))
            continue;
        hn_mask mask = hn_mask_of(input, value);
        if (type->dtype == HN_BOOL && hn_shape_count(type->shape) == 1)
            d->branch = input;
        else if (mask.input)
            HN_PUSH(arena, masks, mask);
        else if (hn_dtype_is_integer(type->dtype) && type->shape.rank >= 1 && type->shape.rank <= 2)
            place_integers(arena, d, input, value);
        else if (!embeddings && hn_dtype_is_real(type->dtype) && type->shape.rank == 3)
            embeddings = input;
    }
    d->tokens = d->tokens ? d->tokens : embeddings;
    for (size_t i = 0; i < masks.count && !d->mask.input; i++) {
        if (!masks_another_input(d, masks.items[i].input))
            d->mask = masks.items[i];
    }
}

const hn_decoder *hn_decoder_of(hn_arena *arena, const hn_model *model,
                                const hn_model_inputs *inputs, hn_feedbacks feedback)
{
    hn_decoder d = {.inputs = inputs};
    for (size_t i = 0; i < feedback.count; i++) {
        if (feedback.items[i].axis >= 0)
            HN_PUSH(arena, d.cache, feedback.items[i]);
    }
    if (!d.cache.count)
        return NULL;
    hn_model *copy = hn_model_clone(model);
    if (hn_graph_sort(copy->graph, NULL) == HONE_OK)
        (void)hn_infer_model(copy, NULL); /* what is wrong, the runtime will say */
    place_inputs(arena, &d, copy->graph);
    hn_model_free(copy);
    if (!d.tokens)
        return NULL;
    hn_dim length = d.tokens->type->shape.dims[1];
    d.reads_prompts = !hn_dim_is_fixed(length);
    d.steps = d.reads_prompts || hn_dim_is(length, 1);
    return HN_COPY(arena, hn_decoder, &d, 1);
}

/* Making inputs */

int64_t hn_decoder_token_count(const hn_decoder *decoder, const hn_record *sample)
{
    return hn_record_tensor(sample, decoder->tokens->name)->dims[1];
}

int64_t hn_decoder_cache_length(const hn_decoder *decoder, const hn_record *sample)
{
    const hn_feedback *first = decoder->cache.items;
    const hn_tensor *cache = hn_record_tensor(sample, first->input->name);
    return cache ? cache->dims[first->axis] : 0;
}

static const hn_tensor *filled(hn_arena *arena, const hn_model_input *input, const int64_t *dims,
                               double value)
{
    return hn_tensor_filled(arena, input->type->dtype, input->type->shape.rank, dims, value);
}

/* NULL if the model leaves open more than the batch and the length. */
static const hn_tensor *empty_cache(hn_arena *arena, const hn_feedback *cache, int64_t batch)
{
    hn_shape shape = cache->input->type->shape;
    int64_t *dims = HN_ARRAY(arena, int64_t, shape.rank);
    int open = 0;
    for (int i = 0; i < shape.rank; i++) {
        bool is_batch = i != cache->axis && !hn_dim_is_fixed(shape.dims[i]);
        dims[i] = is_batch ? batch : i == cache->axis ? 0 : shape.dims[i].constant;
        open += is_batch;
    }
    return open <= 1 ? filled(arena, cache->input, dims, 0) : NULL;
}

/* Each token's is the number of tokens before it, padding left out. */
static const hn_tensor *positions_of(hn_arena *arena, const hn_decoder *d, const hn_record *inputs)
{
    const hn_tensor *tokens = hn_record_tensor(inputs, d->tokens->name);
    const hn_tensor *mask = hn_mask_tensor(d->mask, inputs);
    int rank = d->positions->type->shape.rank;
    hn_tensor *positions =
        hn_tensor_new(arena, d->positions->type->dtype, rank, tokens->dims + 2 - rank);
    size_t count = (size_t)tokens->dims[1], past = (size_t)hn_decoder_cache_length(d, inputs);
    bool masked = mask && mask->count == (size_t)tokens->dims[0] * (past + count);
    for (size_t row = 0; row * count < positions->count; row++) {
        int64_t seen = 0;
        for (size_t i = 0; i < past + count; i++) {
            if (i >= past)
                hn_tensor_set_int(positions, row * count + i - past, seen);
            seen += !masked || hn_mask_shows(d->mask, mask, row * (past + count) + i);
        }
    }
    return positions;
}

static hn_record with_branch(hn_arena *arena, const hn_decoder *d, const hn_record *inputs,
                             bool has_cache)
{
    if (!d->branch)
        return *inputs;
    int64_t *ones = HN_ARRAY(arena, int64_t, d->branch->type->shape.rank);
    for (int i = 0; i < d->branch->type->shape.rank; i++)
        ones[i] = 1;
    return hn_record_with(arena, inputs, d->branch->name,
                          filled(arena, d->branch, ones, has_cache));
}

static bool lacks(const hn_record *inputs, const hn_model_input *input)
{
    return input && !hn_record_find(inputs, input->name);
}

void hn_decoder_complete(hn_arena *arena, const hn_decoder *decoder, hn_record *inputs)
{
    const hn_tensor *tokens = hn_record_tensor(inputs, decoder->tokens->name);
    if (!tokens)
        return;
    int64_t batch = tokens->dims[0], past = hn_decoder_cache_length(decoder, inputs);
    for (size_t i = 0; past == 0 && i < decoder->cache.count; i++) {
        const hn_feedback *cache = &decoder->cache.items[i];
        const hn_tensor *empty = empty_cache(arena, cache, batch);
        if (empty && lacks(inputs, cache->input))
            *inputs = hn_record_with(arena, inputs, cache->input->name, empty);
    }
    const hn_model_input *mask = decoder->mask.input;
    if (lacks(inputs, mask))
        *inputs = hn_record_with(
            arena, inputs, mask->name,
            filled(arena, mask, (int64_t[]){batch, past + tokens->dims[1]}, decoder->mask.shown));
    if (lacks(inputs, decoder->positions))
        *inputs = hn_record_with(arena, inputs, decoder->positions->name,
                                 positions_of(arena, decoder, inputs));
    if (lacks(inputs, decoder->branch))
        *inputs = with_branch(arena, decoder, inputs, past > 0);
}

hn_record hn_decoder_trim(hn_arena *arena, const hn_decoder *decoder, const hn_record *sample)
{
    int64_t length = hn_unpadded_length(decoder->mask, sample);
    if (length == 0 || hn_decoder_cache_length(decoder, sample) > 0)
        return *sample;
    return hn_decoder_window(arena, decoder, sample, 0, length);
}

/* The axis on which an input has an entry for each token, or -1. */
static int token_axis(const hn_decoder *d, const hn_entry *entry)
{
    const hn_model_input *input = hn_model_inputs_find(d->inputs, entry->name);
    if (!input || input == d->mask.input || hn_feedback_find(d->cache, entry->name))
        return -1;
    hn_shape shape = input->type->shape;
    if (input == d->positions)
        return shape.rank - 1;
    bool follows = d->reads_prompts && shape.rank >= 2 &&
                   hn_dim_same(shape.dims[1], d->tokens->type->shape.dims[1]);
    return input == d->tokens || follows ? 1 : -1;
}

hn_record hn_decoder_window(hn_arena *arena, const hn_decoder *decoder, const hn_record *sample,
                            int64_t first, int64_t end)
{
    hn_record window = *sample;
    for (const hn_entry *entry = sample->items; entry < sample->items + sample->count; entry++) {
        int axis = token_axis(decoder, entry);
        if (axis >= 0 && entry->datum.tensor->dims[axis] >= end)
            window = hn_record_with(
                arena, &window, entry->name,
                hn_tensor_slice(arena, entry->datum.tensor, axis, first, end - first));
    }
    const hn_tensor *mask = hn_mask_tensor(decoder->mask, sample);
    int64_t length = hn_decoder_cache_length(decoder, sample) + end;
    if (mask)
        window = hn_record_with(arena, &window, decoder->mask.input->name,
                                hn_tensor_resized(arena, mask, 1, length, decoder->mask.shown));
    return first > 0 ? with_branch(arena, decoder, &window, true) : window;
}

/* Turns the logits into weights. */
static int64_t draw_token(float *logits, size_t count, uint64_t random)
{
    float top = -INFINITY;
    double total = 0;
    for (size_t i = 0; i < count; i++)
        top = logits[i] > top ? logits[i] : top;
    for (size_t i = 0; i < count; i++)
        total += logits[i] = expf(logits[i] - top);
    double rest = total * ldexp((double)(random >> 11), -53);
    size_t token = 0;
    while (token + 1 < count && (rest -= logits[token]) > 0)
        token++;
    return (int64_t)token;
}

const int64_t *hn_decoder_draw(hn_arena *arena, const hn_decoder *decoder, const hn_record *sample,
                               const hn_record *outputs, uint64_t seed)
{
    const hn_tensor *logits = NULL;
    for (size_t i = 0; i < outputs->count && !logits; i++) {
        const hn_tensor *tensor = hn_record_tensor(outputs, outputs->items[i].name);
        if (tensor && tensor->count && tensor->rank >= 2 && hn_dtype_is_real(tensor->dtype) &&
            !hn_feedback_find(decoder->cache, outputs->items[i].name))
            logits = tensor;
    }
    const hn_tensor *tokens = hn_record_tensor(sample, decoder->tokens->name);
    if (!logits || !hn_dtype_is_integer(tokens->dtype) || logits->dims[0] != tokens->dims[0])
        return NULL;
    size_t rows = (size_t)logits->dims[0], width = (size_t)logits->dims[logits->rank - 1];
    size_t known = decoder->vocabulary && (size_t)decoder->vocabulary < width
                       ? (size_t)decoder->vocabulary
                       : width;
    int64_t *drawn = HN_ARRAY(arena, int64_t, rows);
    float *last = HN_ARRAY(arena, float, width);
    for (size_t row = 0; row < rows; row++) {
        hn_tensor_read_floats(logits, (row + 1) * (logits->count / rows) - width, width, last);
        drawn[row] = draw_token(last, known, hn_hash(&row, sizeof row, seed));
    }
    hn_arena_release(arena, last);
    return drawn;
}

hn_record hn_decoder_append(hn_arena *arena, const hn_decoder *decoder, const hn_record *sample,
                            const int64_t *tokens)
{
    hn_record longer = *sample;
    for (const hn_entry *entry = sample->items; entry < sample->items + sample->count; entry++) {
        int axis = token_axis(decoder, entry);
        const hn_tensor *before = entry->datum.tensor;
        if (axis < 0 || before->dims[axis] == 0)
            continue;
        hn_tensor *next = hn_tensor_slice(arena, before, axis, before->dims[axis] - 1, 1);
        bool counts_up = decoder->positions && hn_streq(entry->name, decoder->positions->name);
        bool chosen = tokens && hn_streq(entry->name, decoder->tokens->name);
        for (size_t i = 0; (counts_up || chosen) && i < next->count; i++)
            hn_tensor_set_int(next, i, chosen ? tokens[i] : hn_tensor_int(next, i) + 1);
        longer = hn_record_with(
            arena, &longer, entry->name,
            hn_tensor_concat(arena, (const hn_tensor *const[]){before, next}, 2, axis));
    }
    return longer;
}

/* The mask and the positions are made anew. */
static hn_record on_blank_cache(hn_arena *arena, const hn_decoder *d, const hn_record *sample,
                                int64_t length)
{
    hn_record inputs = {0};
    for (size_t i = 0; i < sample->count; i++) {
        hn_entry entry = sample->items[i];
        const hn_model_input *input = hn_model_inputs_find(d->inputs, entry.name);
        const hn_feedback *cache = hn_feedback_find(d->cache, entry.name);
        if (cache) {
            const hn_tensor *empty =
                hn_tensor_resized(arena, entry.datum.tensor, cache->axis, 0, 0);
            entry.datum = hn_datum_of(hn_tensor_resized(arena, empty, cache->axis, length, 0));
        }
        if (!input || (input != d->mask.input && input != d->positions && input != d->branch))
            HN_PUSH(arena, inputs, entry);
    }
    hn_decoder_complete(arena, d, &inputs);
    return inputs;
}

hn_record hn_decoder_prompt(hn_arena *arena, const hn_decoder *decoder, const hn_record *sample)
{
    return on_blank_cache(arena, decoder, sample, 0);
}

void hn_decoder_phases(hn_arena *arena, const hn_decoder *decoder, const hn_record *sample,
                       hn_record *generation, hn_record *prompt)
{
    hn_record all = hn_decoder_trim(arena, decoder, sample);
    int64_t count = hn_decoder_token_count(decoder, &all);
    *generation = all;
    if (count > 1) {
        hn_record last = hn_decoder_window(arena, decoder, &all, count - 1, count);
        *generation = on_blank_cache(arena, decoder, &last, count - 1);
    }
    for (size_t i = 0; count == 1 && i < all.count; i++) {
        hn_entry entry = all.items[i];
        int axis = token_axis(decoder, &entry);
        int64_t length = hn_decoder_cache_length(decoder, sample) + 1;
        if (axis >= 0)
            all = hn_record_with(arena, &all, entry.name,
                                 hn_tensor_resized(arena, entry.datum.tensor, axis, length, 0));
    }
    *prompt = hn_decoder_prompt(arena, decoder, &all);
}
