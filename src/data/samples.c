#include "data/samples.h"

#include "data/formats/readers.h"
#include "data/generate/generate.h"

/* Sizes and switches come round again after this many samples. */
enum { PERIOD = 4 };

struct hn_samples {
    hn_arena *arena;
    hn_model_inputs inputs;
    hn_feedbacks feedback;
    const hn_decoder *decoder;
    hn_strings generated, guessed;
    size_t count;
    const char *path;
    hn_dataset dataset;            /* if there is a path, or pictures are generated */
    const hn_generator *generator; /* NULL if the first sample of the file has every input */
    hn_map attempts;               /* for each sample that has run, the one that worked */
    int latest_attempt;
};

static hone_status in_file(const hn_samples *samples, hone_status status, hone_error *err)
{
    if (status != HONE_ERROR_DATA || !samples->path)
        return status;
    return hn_fail(err, status, "cannot use '%s': %s", samples->path, hn_message(err));
}

static hone_status read_given(const hn_samples *samples, size_t index, hn_arena *arena,
                              hn_record *inputs, hone_error *err)
{
    *inputs = (hn_record){0};
    if (!samples->dataset.read)
        return HONE_OK;
    const hn_dataset *dataset = &samples->dataset;
    HN_TRY(in_file(samples, dataset->read(dataset->source, index, arena, inputs, err), err));
    if (samples->decoder)
        hn_decoder_complete(arena, samples->decoder, inputs);
    return HONE_OK;
}

static void note_generated(hn_samples *samples, const hn_record *given)
{
    for (size_t i = 0; i < samples->inputs.count; i++) {
        const hn_model_input *input = &samples->inputs.items[i];
        if (!input->required || hn_record_find(given, input->name))
            continue;
        HN_PUSH(samples->arena, samples->generated, input->name);
        hn_shape shape = hn_type_leaf(input->type)->shape;
        bool is_open = !shape.ranked;
        for (int axis = 0; axis < shape.rank; axis++)
            is_open |= !hn_dim_is_fixed(shape.dims[axis]);
        if (is_open)
            HN_PUSH(samples->arena, samples->guessed, input->name);
    }
}

static hone_status refuse_missing(const hn_samples *samples, hone_error *err)
{
    const char *name = samples->generated.items[0];
    size_t more = samples->generated.count - 1;
    bool is_cache = samples->decoder && hn_feedback_find(samples->decoder->cache, name);
    return hn_fail(err, HONE_ERROR_DATA,
                   "cannot use '%s': it lacks the input '%s'%s; add %s, %sor have %s made up with "
                   "--generate-missing",
                   samples->path, name,
                   more ? hn_format(samples->arena, " and %zu more", more) : "",
                   more ? "them" : "it", is_cache ? "fix the cache's other sizes with --dim, " : "",
                   more ? "them" : "it");
}

static void warn_of_leftovers(const hn_dataset *data, const hn_logger *logger)
{
    if (data->rows < data->batch)
        hn_log(logger, HONE_LOG_WARNING, "data",
               "the model takes batches of %zu, so %zu images are repeated to fill one",
               data->batch, data->rows);
    else if (data->rows % data->batch)
        hn_log(logger, HONE_LOG_WARNING, "data",
               "the model takes batches of %zu, which leaves %zu of %zu %s unused", data->batch,
               data->rows % data->batch, data->rows, data->images ? "images" : "rows");
}

/* Reads the first sample too, so that data of the wrong kind is refused before any work is done. */
static hone_status open_dataset(hn_samples *samples, hn_data_source source,
                                const hn_sample_options *options, hone_error *err)
{
    hn_dataset *dataset = &samples->dataset;
    hone_status status = HONE_OK;
    if (options->prepared)
        *dataset = hn_prepared_dataset(source.arena, options->prepared, source.inputs);
    else if (options->held)
        status = hn_held_dataset_open(source.arena, options->held, source.inputs, dataset, err);
    else
        status = hn_read_samples(source, dataset, err);
    HN_TRY(in_file(samples, status, err));
    dataset->path = samples->path;
    if (dataset->batch > 1)
        warn_of_leftovers(dataset, options->logger);
    hn_arena *scratch = hn_arena_new();
    hn_record first;
    status = read_given(samples, 0, scratch, &first, err);
    note_generated(samples, &first);
    hn_arena_free(scratch);
    HN_TRY(status);
    if (samples->generated.count && !options->generate_missing)
        return refuse_missing(samples, err);
    for (size_t i = 0; i < samples->generated.count; i++)
        hn_log(options->logger, HONE_LOG_WARNING, "data",
               "'%s' lacks the input '%s', so it is generated", samples->path,
               samples->generated.items[i]);
    return HONE_OK;
}

hone_status hn_samples_open(hn_arena *arena, const hn_model *model, hn_sample_options options,
                            hn_samples **out, hone_error *err)
{
    *out = NULL;
    if (options.sizes)
        HN_TRY(hn_sizes_check(options.sizes, model, err));
    if (arena != model->arena)
        hn_arena_hold(arena, model->arena); /* for its names, types and dimensions */
    hn_samples *samples = HN_NEW(arena, hn_samples);
    *samples = (hn_samples){.arena = arena,
                            .inputs = hn_model_inputs_of(arena, model, options.sizes),
                            .path = options.path ? hn_strdup(arena, options.path) : NULL,
                            .attempts = {.arena = arena}};
    samples->feedback = hn_feedbacks_of(arena, model, &samples->inputs, options.states);
    samples->decoder = hn_decoder_of(arena, model, &samples->inputs, samples->feedback);
    hn_data_source source = {arena, samples->path, &samples->inputs, options.image,
                             .logger = options.logger};
    if (samples->path)
        HN_TRY(open_dataset(samples, source, &options, err));
    else
        note_generated(samples, &(hn_record){0});
    if (!samples->path && hn_wants_pictures(&options.image))
        HN_TRY(hn_generated_image_samples(&source, options.seed, &samples->dataset, err));
    if (hn_image_options_given(&options.image) && !samples->dataset.images &&
        (samples->path || !samples->dataset.read))
        return hn_fail(err, HONE_ERROR_ARGUMENT, "%s are for images, and --input-data names none",
                       hn_wants_pictures(&options.image) ? "--color and --layout"
                                                         : "--resize, --scale, --mean and --std");
    if (!samples->path || samples->generated.count)
        samples->generator =
            hn_generator_new(arena, model, &samples->inputs, options.purpose, options.seed);

    samples->count =
        samples->path ? samples->dataset.count : hn_generator_enough(samples->generator);
    if (options.count > 0 && (!samples->path || options.count < samples->count))
        samples->count = options.count;
    *out = samples;
    return HONE_OK;
}

size_t hn_samples_count(const hn_samples *samples)
{
    return samples->count;
}

const hn_model_inputs *hn_samples_inputs(const hn_samples *samples)
{
    return &samples->inputs;
}

hn_feedbacks hn_samples_feedback(const hn_samples *samples)
{
    return samples->feedback;
}

const hn_decoder *hn_samples_decoder(const hn_samples *samples)
{
    return samples->decoder && samples->decoder->steps ? samples->decoder : NULL;
}

hn_strings hn_samples_generated(const hn_samples *samples)
{
    return samples->generated;
}

hn_strings hn_samples_guessed(const hn_samples *samples)
{
    return samples->guessed;
}

const hn_dataset *hn_samples_dataset(const hn_samples *samples)
{
    return samples->path ? &samples->dataset : NULL;
}

static hone_status make_sample(const hn_samples *samples, size_t index, int attempt,
                               hn_arena *arena, hn_record *inputs, hone_error *err)
{
    HN_TRY(read_given(samples, index, arena, inputs, err));
    if (!samples->generator)
        return HONE_OK;
    return hn_generate(samples->generator, index, attempt, arena, inputs, err);
}

static int attempt_of(const hn_samples *samples, size_t index, int fallback)
{
    const int *attempt = hn_map_get(&samples->attempts, HN_KEY(index));
    return attempt ? *attempt : fallback;
}

hone_status hn_samples_get(hn_samples *samples, size_t index, hn_arena *arena, hn_record *inputs,
                           hone_error *err)
{
    int attempt = attempt_of(samples, index, samples->latest_attempt);
    return make_sample(samples, index, attempt, arena, inputs, err);
}

size_t hn_samples_typical(const hn_samples *samples)
{
    return samples->dataset.typical;
}

hone_status hn_samples_phases(hn_samples *samples, hn_arena *arena, hn_phases *out, hone_error *err)
{
    *out = (hn_phases){.count = 1, .guessed = samples->guessed};
    HN_TRY(
        hn_samples_get(samples, samples->dataset.typical, arena, &out->inputs[HN_MAIN_PHASE], err));
    if (!samples->decoder || !samples->decoder->reads_prompts)
        return HONE_OK;
    hn_record sample = out->inputs[HN_MAIN_PHASE];
    hn_decoder_phases(arena, samples->decoder, &sample, &out->inputs[HN_MAIN_PHASE],
                      &out->inputs[HN_PROMPT_PHASE]);
    out->count = HN_MOST_PHASES;
    return HONE_OK;
}

/* What a failed attempt took is given back at once. */
static hone_status try_attempt(hn_samples *samples, size_t index, int attempt, hn_session *session,
                               hn_arena *arena, hn_record *inputs, hn_record *outputs,
                               hone_error *err)
{
    hn_arena *own = hn_arena_new();
    hone_status status = make_sample(samples, index, attempt, own, inputs, err);
    if (status == HONE_OK)
        status = hn_session_run(session, inputs, own, outputs, err);
    if (status == HONE_OK)
        hn_arena_hold(arena, own);
    if (status == HONE_OK && samples->generator) {
        *hn_map_slot(&samples->attempts, HN_KEY(index)) = HN_COPY(samples->arena, int, &attempt, 1);
        samples->latest_attempt = attempt;
    }
    hn_arena_free(own);
    return status;
}

hone_status hn_samples_run(hn_samples *samples, size_t index, hn_session *session, hn_arena *arena,
                           hn_record *inputs, hn_record *outputs, hone_error *err)
{
    int first = attempt_of(samples, index, attempt_of(samples, index % PERIOD, 0));
    hone_status status = try_attempt(samples, index, first, session, arena, inputs, outputs, err);
    if (status != HONE_ERROR_RUNTIME || !samples->generator)
        return status;
    for (int attempt = 0; attempt < HN_ATTEMPTS; attempt++)
        if (attempt != first &&
            try_attempt(samples, index, attempt, session, arena, inputs, outputs, NULL) == HONE_OK)
            return HONE_OK;
    return hn_fail(err, status,
                   "%s (the inputs were generated: try --input-data, --shape or --dim)",
                   hn_message(err));
}
