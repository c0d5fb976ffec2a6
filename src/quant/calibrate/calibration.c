#include "quant/calibrate/calibration.h"

#include "os/parallel.h"
#include "quant/calibrate/texts.h"
#include "quant/layer.h"

static uint64_t hash_string(const char *string, uint64_t hash)
{
    return hn_hash(string, strlen(string) + 1, hash);
}

static uint64_t hash_tensor(const hn_tensor *tensor, uint64_t hash)
{
    uint64_t own = tensor ? hn_tensor_hash(tensor) : 0;
    return hn_hash(&own, sizeof own, hash);
}

static uint64_t hash_node(const hn_node *node, uint64_t hash)
{
    hash = hash_string(node->op_type, hash);
    for (int i = 0; i < node->input_count; i++)
        hash = hash_string(hn_input(node, i) ? hn_input(node, i)->name : "", hash);
    for (int i = 0; i < node->output_count; i++)
        hash = hash_string(node->outputs[i] ? node->outputs[i]->name : "", hash);
    return hash_tensor(node->op == HN_OP_Constant ? hn_attr_tensor(node, "value") : NULL, hash);
}

/* Saved files hold this, so changing it takes a new version of them. The parts are added up, since
 * their order in the file means nothing. */
static uint64_t fingerprint_of(const hn_model *model)
{
    uint64_t sum = 0;
    HN_EACH_GRAPH (graph, model->graph) {
        HN_EACH_INITIALIZER (value, graph)
            sum += hash_tensor(value->initializer, hash_string(value->name, 0));
        HN_EACH_NODE (node, graph)
            sum += hash_node(node, 0);
    }
    return sum;
}

hn_calibration *hn_calibration_new(hn_arena *arena, const hn_model *original)
{
    hn_calibration *calibration = HN_NEW(arena, hn_calibration);
    *calibration = (hn_calibration){
        .arena = arena, .fingerprint = fingerprint_of(original), .by_name = {.arena = arena}};
    return calibration;
}

hn_observed *hn_calibration_entry(hn_calibration *calibration, const char *name)
{
    hn_arena *arena = calibration->arena;
    void **slot = hn_map_slot(&calibration->by_name, hn_bytes_of(name));
    if (!*slot) {
        hn_observed fresh = {.name = hn_strdup(arena, name), .extremes = HN_NO_EXTREMES};
        *slot = HN_COPY(arena, hn_observed, &fresh, 1);
        HN_PUSH(arena, calibration->values, *slot);
    }
    return *slot;
}

static hn_channels *channels_along(const hn_observed *observed, int axis)
{
    for (size_t i = 0; i < observed->channels.count; i++)
        if (observed->channels.items[i].axis == axis)
            return &observed->channels.items[i];
    return NULL;
}

const hn_observed *hn_calibration_find(const hn_calibration *calibration, const char *name)
{
    const hn_observed *observed =
        calibration ? hn_map_get(&calibration->by_name, hn_bytes_of(name)) : NULL;
    return observed && observed->extremes.min <= observed->extremes.max ? observed : NULL;
}

hn_watch hn_watch_channels(const hn_layer *layer)
{
    return (hn_watch){layer->x->name, .channels = true, .axis = layer->channel_axis};
}

const hn_channels *hn_calibration_channels(const hn_calibration *calibration, const hn_layer *layer)
{
    const hn_observed *observed = hn_calibration_find(calibration, layer->x->name);
    const hn_channels *channels =
        observed && layer->has_channels ? channels_along(observed, layer->channel_axis) : NULL;
    size_t count = layer->weight->groups * layer->weight->inputs;
    return channels && channels->count == count ? channels : NULL;
}

const char *hn_calibration_lack(const hn_calibration *calibration, const hn_watch *watch)
{
    const hn_observed *observed = hn_map_get(&calibration->by_name, hn_bytes_of(watch->name));
    if (!observed)
        return "range";
    if (watch->histogram && !observed->histogram)
        return "histogram";
    if (watch->channels && !channels_along(observed, watch->axis))
        return "figures by channel";
    return watch->moments && !(observed->moments && observed->moments->axis == watch->axis)
               ? "second moments"
               : NULL;
}

hone_status hn_calibration_covers(const hn_calibration *calibration, hn_watches watches,
                                  hone_error *err)
{
    for (size_t i = 0; i < watches.count; i++) {
        const hn_watch *watch = &watches.items[i];
        const char *lacking = hn_calibration_lack(calibration, watch);
        if (lacking && !watch->optional)
            return hn_fail(err, HONE_ERROR_DATA,
                           "the saved statistics have no %s for '%s'; save each file with the "
                           "precision and method that it will be used for",
                           lacking, watch->name);
    }
    return HONE_OK;
}

/* What one part lacks is dropped, as it would not speak for all the samples. */
static void merge_observed(hn_arena *arena, hn_observed *into, const hn_observed *other)
{
    hn_extremes_merge(&into->extremes, other->extremes);
    if (into->histogram && other->histogram) {
        into->histogram->zeros += other->histogram->zeros;
        hn_bins_merge(&into->histogram->positive, &other->histogram->positive);
        hn_bins_merge(&into->histogram->negative, &other->histogram->negative);
    } else {
        into->histogram = NULL;
    }
    if (into->moments && other->moments && into->moments->count == other->moments->count &&
        into->moments->axis == other->moments->axis)
        hn_moments_merge(into->moments, other->moments);
    else
        into->moments = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < into->channels.count; i++) {
        hn_channels channels = into->channels.items[i];
        const hn_channels *more = channels_along(other, channels.axis);
        if (more) {
            hn_channels_merge(arena, &channels, more);
            into->channels.items[kept++] = channels;
        }
    }
    into->channels.count = kept;
}

static void start_watch(hn_calibration *calibration, hn_watch watch)
{
    hn_observed *observed = hn_calibration_entry(calibration, watch.name);
    if (watch.histogram && !observed->histogram) {
        observed->histogram = HN_NEW(calibration->arena, hn_histogram);
        observed->histogram->positive.exponent = HN_FINEST_BINS;
        observed->histogram->negative.exponent = HN_FINEST_BINS;
    }
    if (watch.channels && !channels_along(observed, watch.axis))
        HN_PUSH(calibration->arena, observed->channels, (hn_channels){.axis = watch.axis});
    if (watch.moments && !observed->moments)
        observed->moments = hn_moments_new(calibration->arena, watch.moments, watch.axis);
}

void hn_calibration_merge(hn_calibration *into, hn_calibration *other)
{
    for (size_t i = 0; i < other->values.count; i++) {
        const hn_observed *more = other->values.items[i];
        if (!hn_map_get(&into->by_name, hn_bytes_of(more->name))) {
            start_watch(into, (hn_watch){.name = more->name,
                                         .histogram = more->histogram != NULL,
                                         .axis = more->moments ? more->moments->axis : 0,
                                         .moments = more->moments ? more->moments->count : 0});
            for (size_t k = 0; k < more->channels.count; k++)
                start_watch(into, (hn_watch){.name = more->name,
                                             .channels = true,
                                             .axis = more->channels.items[k].axis});
        }
        merge_observed(into->arena, hn_calibration_entry(into, more->name), more);
        if (more->moments) /* so that they are never all in memory twice */
            hn_arena_release(other->arena, more->moments->products);
    }
    into->samples += other->samples;
}

typedef struct {
    hn_calibration *seen;
    hn_arena *running;
    int threads;
} observer;

static void observe(void *user, size_t index, const hn_tensor *tensor)
{
    if (!hn_dtype_is_real(tensor->dtype))
        return;
    const observer *o = user;
    hn_observed *observed = o->seen->values.items[index];
    hn_arena *scratch = NULL;
    if (tensor->dtype != HN_FLOAT) {
        scratch = hn_arena_new();
        tensor = hn_tensor_convert(scratch, tensor, HN_FLOAT);
    }
    const float *values = (const float *)tensor->data;
    hn_extremes extremes = hn_extremes_of(values, tensor->count, o->threads);
    hn_extremes_merge(&observed->extremes, extremes);
    if (observed->histogram)
        hn_histogram_add(observed->histogram, values, tensor->count, extremes, o->threads);
    for (size_t i = 0; i < observed->channels.count; i++)
        hn_channels_add(o->seen->arena, &observed->channels.items[i], tensor);
    if (observed->moments)
        hn_moments_add(o->running, observed->moments, tensor, o->threads);
    hn_arena_free(scratch);
}

static hn_mask mask_of(const hn_calibration_job *job)
{
    const hn_graph *graph = job->model->graph;
    hn_mask mask = {0};
    for (size_t i = 0; job->trims_padding && !mask.input && i < graph->inputs.count; i++) {
        const hn_value *value = graph->inputs.items[i].value;
        const hn_model_input *input =
            hn_model_inputs_find(hn_samples_inputs(job->samples), value->name);
        mask = input ? hn_mask_of(input, value) : mask;
    }
    return mask;
}

/* False if the sample has no padding to cut, or does not run without it. */
static bool run_trimmed(hn_arena *arena, const hn_calibration_job *job, hn_mask mask, size_t index,
                        hn_session *session, hn_record *inputs)
{
    const hn_decoder *decoder = hn_samples_decoder(job->samples);
    if (!mask.input || hn_samples_get(job->samples, index, arena, inputs, NULL) != HONE_OK ||
        (decoder && hn_decoder_cache_length(decoder, inputs) > 0))
        return false;
    int64_t length = hn_unpadded_length(mask, inputs);
    if (length == 0 || length == hn_mask_tensor(mask, inputs)->dims[1])
        return false;
    hn_record outputs;
    *inputs = hn_pad_to(arena, hn_samples_inputs(job->samples), mask, inputs, length);
    return hn_session_run(session, inputs, arena, &outputs, NULL) == HONE_OK;
}

static hone_status run_samples(hn_arena *arena, hn_calibration *seen, const hn_calibration_job *job,
                               hone_error *err)
{
    observer o = {seen, arena, job->threads > 0 ? job->threads : hn_parallel_workers(SIZE_MAX)};
    hn_taps taps = {.see = observe, .user = &o};
    for (size_t i = 0; i < seen->values.count; i++)
        HN_PUSH(arena, taps.names, seen->values.items[i]->name);
    hn_session_options options = HN_SESSION_LITERAL;
    options.threads = job->threads;
    options.taps = &taps;
    /* The runtime's threads would spin on the cores that the taps work on. */
    options.entries = (const char *const[]){"session.intra_op.allow_spinning", "0", NULL};
    hn_session *session;
    HN_TRY(hn_session_open(arena, job->runtime, job->model, options, &session, err));
    hn_seeds seeds = {0};
    hn_mask mask = mask_of(job);
    for (; seen->samples < job->count; seen->samples++) {
        size_t index = job->indices ? job->indices[seen->samples] : seen->samples;
        hn_arena *scratch = hn_arena_new();
        hn_record inputs, outputs;
        hone_status status =
            run_trimmed(scratch, job, mask, index, session, &inputs)
                ? HONE_OK
                : hn_samples_run(job->samples, index, session, scratch, &inputs, &outputs, err);
        if (status == HONE_OK && job->text_steps)
            hn_seeds_add(arena, &seeds, job->samples, &inputs);
        hn_arena_free(scratch);
        HN_TRY(status);
        if (job->progress)
            job->progress(job->user, seen->samples + 1, job->count);
    }
    hn_write_texts(&seeds, job->samples, job->text_steps, session);
    for (size_t i = 0; i < seen->values.count; i++)
        if (seen->values.items[i]->moments)
            hn_moments_flush(seen->values.items[i]->moments, o.threads);
    return HONE_OK;
}

hone_status hn_calibration_run(hn_calibration *calibration, const hn_calibration_job *job,
                               hone_error *err)
{
    hn_arena *kept = hn_arena_new(), *running = hn_arena_new();
    hn_calibration seen = {.arena = kept, .by_name = {.arena = kept}};
    for (size_t i = 0; i < job->watches.count; i++)
        start_watch(&seen, job->watches.items[i]);
    hone_status status = run_samples(running, &seen, job, err);
    hn_arena_free(running);
    if (status == HONE_OK)
        hn_calibration_merge(calibration, &seen);
    hn_arena_free(kept);
    return status;
}
