#include "commands/run/run.h"

#include "commands/common/json.h"
#include "commands/common/target.h"
#include "commands/run/values.h"
#include "data/class_names.h"
#include "data/expected.h"

enum { USUAL_TOP = 5 };

typedef struct {
    const hn_bench *bench;
    const hn_run_request *request;
    hn_session *session;
    hn_samples *samples;
    const hn_dataset *dataset; /* NULL if all inputs are generated */
    const hn_expected *expected;
    hn_tally *tally;
    hn_ranking ranking; /* its count is 0 if no classes are to be listed */
} runner;

static void put_sources(json_t *sample, const hn_dataset *dataset, size_t index)
{
    json_t *sources = hn_put_array(sample, "sources");
    if (dataset && dataset->folders)
        hn_put_string(sources, NULL, hn_path_name(dataset->folders[index]));
    for (size_t row = 0; dataset && dataset->images && row < dataset->batch; row++)
        hn_put_string(sources, NULL,
                      dataset->images[(index * dataset->batch + row) % dataset->rows].name);
}

static hone_status refuse_ranking(const runner *r, hn_arena *scratch, const hn_record *outputs,
                                  hone_error *err)
{
    hn_text list = {.arena = scratch};
    for (size_t i = 0; i < outputs->count; i++)
        hn_text_printf(&list, "%s'%s' is %s", i ? ", " : "", outputs->items[i].name,
                       hn_datum_describe(scratch, &outputs->items[i].datum));
    if (r->bench->inputs.labels)
        return hn_fail(err, HONE_ERROR_DATA,
                       "'%s' names %zu classes, and no output has that many scores: %s",
                       r->bench->inputs.labels, r->ranking.names.count, hn_text_string(&list));
    return hn_fail(err, HONE_ERROR_ARGUMENT, "--top needs an output of scores, but %s",
                   hn_text_string(&list));
}

static hone_status put_sample(const runner *r, hn_arena *scratch, size_t index,
                              const hn_record *inputs, const hn_record *outputs, json_t *sample,
                              hone_error *err)
{
    put_sources(sample, r->dataset, index);
    hn_put_inputs(sample, inputs);
    json_t *list = hn_put_array(sample, "outputs");
    bool ranked = false;
    for (size_t i = 0; i < outputs->count; i++) {
        json_t *output = hn_put_object(list, NULL);
        hn_put_string(output, "name", outputs->items[i].name);
        hn_put_datum(scratch, output, &outputs->items[i].datum, r->request->options.elements);
        const hn_datum *datum = &outputs->items[i].datum;
        size_t classes = r->ranking.count ? hn_put_top(output, datum, &r->ranking) : 0;
        ranked |= classes > 0;
        if (index == 0 && classes && datum->kind == HN_TYPE_TENSOR && r->ranking.names.count &&
            r->ranking.names.count != classes)
            hn_log(&r->bench->logger, HONE_LOG_WARNING, "run",
                   "'%s' names %zu classes and output '%s' scores %zu, so the first of the longer "
                   "list is taken for the background",
                   r->bench->inputs.labels, r->ranking.names.count, outputs->items[i].name,
                   classes);
    }
    if (index == 0 && r->ranking.any_shape && !ranked)
        return refuse_ranking(r, scratch, outputs, err);
    return HONE_OK;
}

static hone_status repeat(const runner *r, hn_arena *scratch, const hn_record *inputs,
                          hone_error *err)
{
    hn_binding *binding;
    HN_TRY(hn_session_bind(r->session, inputs, scratch, &binding, err));
    for (int64_t i = 1; i < r->request->repeat.iterations; i++)
        HN_TRY(hn_binding_run(binding, err));
    return HONE_OK;
}

static hone_status run_sample(const runner *r, hn_arena *scratch, size_t index, json_t *sample,
                              hn_record *outputs, hone_error *err)
{
    hn_record inputs = {0}, expected;
    HN_TRY(hn_samples_run(r->samples, index, r->session, scratch, &inputs, outputs, err));
    if (r->request->repeat.iterations > 1 && !r->request->options.every_iteration)
        HN_TRY(repeat(r, scratch, &inputs, err));
    HN_TRY(hn_expected_read(r->expected, index, outputs, scratch, &expected, err));
    if (expected.count)
        hn_tally_add(r->tally, &expected, outputs);
    return put_sample(r, scratch, index, &inputs, outputs, sample, err);
}

/* Copies, so that the result holds on to neither the inputs nor the runtime. */
static void keep(hn_arena *arena, const hn_record *outputs, hn_outputs *kept)
{
    hn_record copy = {0};
    for (size_t i = 0; i < outputs->count; i++)
        HN_PUSH(arena, copy,
                (hn_entry){hn_strdup(arena, outputs->items[i].name),
                           hn_datum_copy(arena, &outputs->items[i].datum)});
    HN_PUSH(arena, kept->samples, copy);
}

/* Stored outputs often come from another framework, so more than rounding may part them. */
static bool matches(const hn_difference *d, const hn_budget *budget)
{
    const double tolerance = 1e-3;
    if (budget->stated[HN_MEASURE_COSINE])
        return hn_difference_meets(d, budget->limits[HN_MEASURE_COSINE]);
    return d->equivalent ||
           (d->is_float && !d->mismatch && d->max_error <= tolerance * d->magnitude);
}

static const char *describe(hn_arena *arena, const hn_difference *d)
{
    if (d->mismatch)
        return d->mismatch;
    if (d->is_float)
        return hn_format(arena, "largest error %.3g, in values of up to %.3g", d->max_error,
                         d->magnitude);
    return hn_format(arena, "%.0f of %llu elements differ",
                     (1 - d->equal_share) * (double)d->elements, (unsigned long long)d->elements);
}

static void check_outputs(const runner *r, hn_ran *ran)
{
    hn_arena *arena = r->bench->arena;
    hn_comparison comparison = hn_tally_result(r->tally);
    if (comparison.output_count == 0 && r->request->budget->stated[HN_MEASURE_COSINE])
        hn_log(&r->bench->logger, HONE_LOG_WARNING, "run",
               "--min-cosine has nothing to judge, as the data holds no expected outputs");
    ran->passed = true;
    for (size_t i = 0; i < comparison.output_count; i++) {
        const hn_difference *d = &comparison.outputs[i];
        hn_checked_output checked = {d, describe(arena, d), matches(d, r->request->budget)};
        HN_PUSH(arena, ran->checked, checked);
        ran->passed &= checked.matches;
    }
}

static hone_status prepare(runner *r, hone_error *err)
{
    const hn_bench *bench = r->bench;
    const hn_model *model = r->request->model;
    const char *labels = bench->inputs.labels;
    int64_t top = r->request->options.top;
    HN_TRY(hn_bench_open_samples(bench, model, HN_FOR_TIMING, (size_t)bench->inputs.samples,
                                 &r->samples, err));
    r->dataset = hn_samples_dataset(r->samples);
    HN_TRY(hn_expected_open(bench->arena, model, r->dataset, &r->expected, err));
    r->tally = hn_tally_new(bench->arena, hn_model_precision(model));

    r->ranking.any_shape = top || labels;
    if (r->ranking.any_shape || (r->dataset && r->dataset->images))
        r->ranking.count = top ? (size_t)top : USUAL_TOP;
    if (labels)
        HN_TRY(hn_class_names_read(bench->arena, labels, &r->ranking.names, err));

    hn_session_options wanted = hn_bench_session(bench);
    wanted.bind_on_device = r->request->repeat.bind == HN_BIND_ON_DEVICE;
    wanted.fixed_seeds = false;
    return hn_session_open(bench->arena, bench->runtime, model, wanted, &r->session, err);
}

hone_status hn_run_model(hn_bench *bench, hn_run_request request, hn_ran *out, hn_arena *keeper,
                         hn_outputs *kept, hone_error *err)
{
    /* One run in place of the several that were asked for would hide a mistake. */
    if (request.options.variations)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "--each is for a run over a folder");
    request.repeat.iterations = request.repeat.iterations ? request.repeat.iterations : 1;
    runner r = {bench, .request = &request};
    HN_TRY(hn_target_resolve(bench, HN_PROVIDER_RUNS, err));
    HN_TRY(hn_bench_open(bench, err));
    HN_TRY(prepare(&r, err));
    *out = (hn_ran){request, hn_provider_name(bench->target.provider),
                    hn_runtime_version(bench->runtime), r.samples,
                    .runs = hn_put_array(hn_document_new(bench->arena), "runs")};
    if (kept)
        *kept = (hn_outputs){.batch = r.dataset ? r.dataset->batch : 1};

    size_t rounds = request.options.every_iteration ? (size_t)request.repeat.iterations : 1;
    size_t count = hn_samples_count(r.samples) * rounds;
    for (size_t i = 0; i < count; i++) {
        hn_progress(&bench->logger, "running", i, count);
        hn_arena *scratch = hn_arena_new();
        hn_record outputs = {0};
        json_t *entry = hn_put_object(out->runs, NULL);
        hn_put_int(entry, "sample", (int64_t)(i / rounds));
        hn_put_int(entry, "iteration", (int64_t)(i % rounds) + 1);
        hone_status status = run_sample(&r, scratch, i / rounds, entry, &outputs, err);
        if (status == HONE_OK && kept && i % rounds == 0)
            keep(keeper, &outputs, kept);
        hn_arena_free(scratch);
        if (status == HONE_ERROR_RUNTIME && count > 1)
            return hn_fail(err, status, "sample %zu: %s", i / rounds, hn_message(err));
        HN_TRY(status);
    }
    hn_progress(&bench->logger, "running", count, count);
    check_outputs(&r, out);
    return HONE_OK;
}

/* JSON */

void hn_put_run_conditions(json_t *object, const hn_ran *ran)
{
    hn_put_string(object, "provider", ran->provider);
    hn_put_string(object, "runtime_version", ran->runtime_version);
    hn_put_string(object, "bind", hn_bind_names[ran->request.repeat.bind]);
    hn_put_int(object, "iterations", ran->request.repeat.iterations);
    hn_put_generated(object, ran->samples);
}

void hn_put_ran(json_t *result, const hn_ran *ran)
{
    const hn_dataset *dataset = hn_samples_dataset(ran->samples);
    hn_put_string(result, "model", ran->request.model->path);
    hn_put_string(result, "data", dataset ? dataset->path : NULL);
    hn_put_run_conditions(result, ran);
    hn_put_shared(result, "samples", ran->runs);
    json_t *list = hn_put_array(result, "expected");
    for (size_t i = 0; i < ran->checked.count; i++) {
        const hn_difference *d = ran->checked.items[i].difference;
        json_t *entry = hn_put_object(list, NULL);
        hn_put_string(entry, "name", d->name);
        hn_put_bool(entry, "matches", ran->checked.items[i].matches);
        hn_put_string(entry, "difference", ran->checked.items[i].summary);
        hn_put_real(entry, "max_error", d->max_error);
        hn_put_real(entry, "equal_share", d->equal_share);
        if (d->is_float)
            hn_put_real(entry, "cosine", d->cosine);
    }
}
