#include "pipeline/perf.h"

#include <math.h>

#include "base/system.h"
#include "data/batch.h"
#include "data/inputs.h"
#include "format/format.h"
#include "pipeline/perf_levels.h"
#include "pipeline/perf_trace.h"
#include "pipeline/perf_watch.h"

enum { MODEL, REFERENCE, TRACE_WARMUP = 2, MOST_TRACED_RUNS = 10 };

/* One setup at one batch size. */
typedef struct row {
    const hn_setup *setup;
    size_t batch; /* an index */
    const char *problem;
    hone_status status;       /* if there is a problem */
    hn_standing standings[2]; /* of the model and the reference */
    const struct row *first;  /* of those that it took turns with */
    json_t *document;
} row;

typedef struct job {
    hn_arena *arena;
    hn_options options;
    hn_watch watch;
    const hn_model *models[2];
    size_t model_count;
    const hn_model *fed; /* the one that the inputs are made for */
    hn_samples *samples;
    bool samples_settled;
    hn_record *inputs; /* for each batch size */
    size_t batch_count;
    hn_setups setups;
    row *rows;
    size_t row_count;
    hn_timeline timeline;
} job;

/* Inputs */

static size_t count_free_sizes(hn_arena *arena, const hn_model *model)
{
    hn_model_inputs inputs = hn_model_inputs_of(arena, model, NULL);
    size_t count = 0;
    for (size_t i = 0; i < inputs.count; i++) {
        hn_shape shape = hn_type_leaf(inputs.items[i].type)->shape;
        for (int axis = 0; shape.ranked && axis < shape.rank; axis++)
            count += !hn_dim_is_fixed(shape.dims[axis]);
    }
    return count;
}

/* A model whose sizes were fixed takes only those, while its original takes any. */
static const hn_model *choose_fed(const job *j)
{
    const hn_model *model = j->models[MODEL], *reference = j->models[REFERENCE];
    if (!reference)
        return model;
    bool stricter = count_free_sizes(j->arena, model) < count_free_sizes(j->arena, reference) &&
                    !hn_input_mismatch(j->arena, reference, model) &&
                    hn_sizes_check(&j->options.sizes, model, NULL) == HONE_OK;
    return stricter ? model : reference;
}

static hone_status make_inputs(job *j, hone_error *err)
{
    hn_batch_sizes sizes = j->options.measure.batch_sizes;
    if (!sizes.count)
        return hn_samples_get(j->samples, 0, j->arena, j->inputs, err);
    for (size_t i = 0; i < sizes.count; i++)
        HN_TRY(hn_batch_make(j->arena, j->fed, j->samples, sizes.items[i], &j->inputs[i], err));
    return HONE_OK;
}

/* Looks for generated inputs that run. It is done only after a failure, so that the first run that
 * is timed is a cold one. */
static hone_status settle_samples(job *j, const hn_setup *setup, hone_error *err)
{
    j->samples_settled = true;
    hn_arena *scratch = hn_arena_new();
    hn_session *session;
    hn_record inputs, outputs;
    hone_status status =
        hn_open_as_saved(scratch, setup->runtime, j->fed, setup->session, &session, err);
    if (status == HONE_OK)
        status = hn_samples_run(j->samples, 0, session, scratch, &inputs, &outputs, err);
    hn_arena_free(scratch);
    return status == HONE_OK ? make_inputs(j, err) : status;
}

/* Timing */

/* Rows that are timed in turns. Each has an entrant for each model. */
typedef struct field {
    job *job;
    HN_VEC(row *) rows;
} field;

static hone_status open_entrant(void *user, size_t entrant, hn_arena *arena, hn_session **out,
                                hone_error *err)
{
    const field *f = user;
    size_t models = f->job->model_count;
    const hn_setup *setup = f->rows.items[entrant / models]->setup;
    hn_session_options options = setup->session;
    options.stop_spinning = f->rows.count * models > 1;
    return hn_open_as_saved(arena, setup->runtime, f->job->models[entrant % models], options, out,
                            err);
}

static hone_status run_field(field *f, hn_standing *standings, hone_error *err)
{
    job *j = f->job;
    size_t count = f->rows.count * j->model_count;
    double seconds = j->options.measure.duration;
    hn_contest contest = {.count = count,
                          .open = open_entrant,
                          .user = f,
                          .inputs = &j->inputs[f->rows.items[0]->batch],
                          .timing = {.warmup = (int)j->options.warmup,
                                     .iterations = (int)j->options.iterations,
                                     .budget = seconds > 0 ? seconds : fmax(2, (double)count),
                                     .most = seconds > 0 ? HN_MOST_ITERATIONS : 0,
                                     .tick = hn_watch_tick,
                                     .user = &j->watch},
                          .loads = (int)j->options.measure.loads};
    return hn_contest_run(j->arena, &contest, standings, err);
}

/* Takes the row that made a contest fail out of it, unless other inputs may mend that. */
static void blame(field *f, const hn_standing *standings, hone_status status, hone_error *why)
{
    job *j = f->job;
    size_t culprit = 0;
    for (size_t i = 0; i < f->rows.count * j->model_count; i++)
        if (standings[i].unloadable || standings[i].timing.failed)
            culprit = i;
    row *failed = f->rows.items[culprit / j->model_count];
    if (!standings[culprit].unloadable && !j->samples_settled &&
        settle_samples(j, failed->setup, why) == HONE_OK)
        return;
    failed->status = status;
    failed->problem =
        hn_format(j->arena, "%s%s", culprit % j->model_count == REFERENCE ? "the reference: " : "",
                  why->message);
}

/* `first` and every `batch_count`th row after it, `count` in all. */
static void time_together(job *j, row *first, size_t count)
{
    hn_standing *standings = HN_ARRAY(j->arena, hn_standing, count * j->model_count);
    for (;;) {
        field f = {.job = j};
        for (size_t i = 0; i < count; i++)
            if (!first[i * j->batch_count].problem)
                HN_PUSH(j->arena, f.rows, &first[i * j->batch_count]);
        if (!f.rows.count)
            return;
        hone_error why;
        hone_status status = run_field(&f, standings, &why);
        if (status != HONE_OK) {
            blame(&f, standings, status, &why);
            continue;
        }
        for (size_t i = 0; i < f.rows.count; i++) {
            f.rows.items[i]->first = f.rows.items[0];
            memcpy(f.rows.items[i]->standings, standings + i * j->model_count,
                   j->model_count * sizeof *standings);
        }
        j->samples_settled = true;
        return;
    }
}

/* A session may hold its weights twice as it loads. */
static bool all_fit_in_memory(const job *j)
{
    double bytes = 0, memory = (double)hn_usable_memory();
    for (size_t i = 0; i < j->model_count; i++)
        bytes += (double)hn_model_encoded_size(j->models[i]);
    return memory == 0 || bytes * (double)(j->setups.count + 2) < 0.8 * memory;
}

/* A runtime sets itself up as it makes its first session, which must not count against whichever
 * of several comes first. */
static void break_in_runtimes(const job *j)
{
    static const char text[] = "<ir_version: 8, opset_import: [\"\" : 13]>"
                               "g (float[1] x) => (float[1] y) { y = Relu(x) }";
    hn_model *model;
    if (hn_model_parse_text(hn_bytes_of(text), &model, NULL) != HONE_OK)
        return;
    for (const hn_setup *s = j->setups.items; s < j->setups.items + j->setups.count; s++) {
        hn_session *session;
        if (s == j->setups.items || s->runtime != s[-1].runtime)
            hn_session_open(model->arena, s->runtime, model,
                            (hn_session_options){.optimize = true, .threads = 1}, &session, NULL);
    }
    hn_model_free(model);
}

static void time_rows(job *j)
{
    if (j->row_count * j->model_count > 1)
        break_in_runtimes(j);
    size_t together = j->setups.count > 1 && all_fit_in_memory(j) ? j->setups.count : 1;
    if (together < j->setups.count)
        hn_log(&j->options.logger, HONE_LOG_WARNING, "perf",
               "%zu sessions do not fit in memory together, so the rows are timed one after "
               "another and not compared",
               j->setups.count * j->model_count);
    size_t contests = j->row_count / together;
    hn_watch_begin(&j->watch, "timing", contests);
    for (size_t i = 0; i < contests; i++) {
        hn_watch_step(&j->watch, i);
        time_together(j, &j->rows[i], together);
    }
    hn_watch_end(&j->watch);
}

/* The document */

static void put_figures(json_t *object, const hn_model *model, const hn_standing *standing,
                        int64_t batch_size)
{
    const hn_timing *timing = &standing->timing;
    hn_put_string(object, "path", model->path);
    hn_put_real(object, "load_ms", timing->load.wall * 1000);
    hn_put_real(object, "load_cpu_ms", timing->load.cpu * 1000);
    hn_put_int(object, "load_memory_bytes", (int64_t)timing->load.memory);
    hn_put_real(object, "bind_ms", timing->bind * 1000);
    hn_put_real(object, "bind_cpu_ms", timing->bind_cpu * 1000);
    hn_put_int(object, "bind_memory_bytes", (int64_t)timing->bind_memory);
    hn_put_real(object, "first_run_ms", timing->first_run * 1000);
    hn_put_real(object, "first_run_cpu_ms", timing->first_run_cpu * 1000);
    hn_put_int(object, "run_memory_bytes", (int64_t)timing->run_memory);
    hn_put_int(object, "loads", standing->loads);
    hn_put_timing(object, timing);
    hn_put_real(object, "samples_per_second",
                timing->throughput * (double)(batch_size ? batch_size : 1));
    hn_put_int(object, "evaluate_memory_bytes", (int64_t)timing->later_memory);
    hn_put_shared(object, "gpu_ms", NULL);
    hn_put_shared(object, "gpu_memory_bytes", NULL);
    if (!isnan(standing->device_memory))
        hn_put_int(object, "gpu_memory_bytes", (int64_t)standing->device_memory);
}

static void put_row(const job *j, const row *r)
{
    json_t *object = r->document;
    const hn_record *inputs = &j->inputs[r->batch];
    int64_t batch_size = hn_batch_size_of(j->fed, inputs);
    hn_put_setup(object, r->setup);
    hn_put_string(object, "bind", r->setup->session.bind_on_device ? "device" : "cpu");
    hn_put_shared(object, "batch_size", NULL);
    if (batch_size)
        hn_put_int(object, "batch_size", batch_size);
    hn_put_inputs(object, inputs);
    if (r->problem) {
        hn_put_string(object, "error", r->problem);
        return;
    }
    const hn_standing *own = &r->standings[MODEL], *reference = &r->standings[REFERENCE];
    hn_put_int(object, "threads", own->threads);
    put_figures(hn_put_object(object, "model"), j->models[MODEL], own, batch_size);
    if (j->models[REFERENCE]) {
        put_figures(hn_put_object(object, "reference"), j->models[REFERENCE], reference,
                    batch_size);
        hn_put_verdict(object, "speedup", reference, own);
    }
    if (r->first != r)
        hn_put_verdict(object, "over_first", &r->first->standings[MODEL], own);
}

/* The first that was timed as a deployment would run it, or else the first that was timed. */
static const row *leading_row(const job *j)
{
    const row *found = NULL;
    for (const row *r = j->rows; r < j->rows + j->row_count; r++) {
        if (!r->problem && r->setup->level == HN_LEVEL_ALL)
            return r;
        found = found || r->problem ? found : r;
    }
    return found;
}

static void repeat_at_top(json_t *result, const row *r)
{
    static const char *const keys[] = {
        "provider",  "runtime_version", "threads",     "inputs",    "model",
        "reference", "speedup",         "traced_runs", "operators", "nodes"};
    for (size_t i = 0; i < HN_COUNT(keys); i++)
        if (hn_get(r->document, keys[i]))
            hn_put_shared(result, keys[i], hn_get(r->document, keys[i]));
}

/* Tracing */

static bool wants_op_trace(const job *j, const row *r)
{
    return (j->options.measure.op_tracing || j->options.measure.trace) &&
           r->setup->level == HN_LEVEL_ALL;
}

/* Only the profiler knows a GPU's time. */
static bool is_traced(const job *j, const row *r)
{
    bool on_gpu = (r->setup->device && hn_streq(r->setup->device, "gpu")) ||
                  !isnan(r->standings[MODEL].device_memory);
    return !r->problem && (on_gpu || wants_op_trace(j, r));
}

static const char *title_of(const job *j, const row *r, size_t which)
{
    hn_text title = {.arena = j->arena};
    hn_text_printf(&title, "%s %s", which == MODEL ? "model" : "reference",
                   hn_path_name(j->models[which]->path));
    if (*r->setup->label)
        hn_text_printf(&title, ", %s", r->setup->label);
    if (j->batch_count > 1)
        hn_text_printf(&title, ", batch %lld", (long long)hn_get_int(r->document, "batch_size"));
    return hn_text_string(&title);
}

static hone_status trace_model(job *j, const row *r, size_t which, hn_arena *scratch,
                               hone_error *err)
{
    const hn_timing *timing = &r->standings[which].timing;
    int runs = (int)fmin(fmin(MOST_TRACED_RUNS, timing->iterations), fmax(3, 2 / timing->wall.p50));
    hn_session_options options = r->setup->session;
    hn_session *session;
    hn_op_trace trace;
    HN_TRY(hn_op_trace_prepare(scratch, &options, err));
    HN_TRY(hn_open_as_saved(scratch, r->setup->runtime, j->models[which], options, &session, err));
    HN_TRY(
        hn_op_trace_take(scratch, session, &j->inputs[r->batch], TRACE_WARMUP, runs, &trace, err));
    json_t *figures = hn_get(r->document, which == MODEL ? "model" : "reference");
    hn_put_real(figures, "gpu_ms", trace.device_time * 1000);
    if (!wants_op_trace(j, r))
        return HONE_OK;
    hn_put_op_trace(which == MODEL ? r->document : figures, &trace);
    if (j->timeline.draft)
        hn_timeline_add(&j->timeline, title_of(j, r, which), &trace);
    return HONE_OK;
}

static hone_status trace_rows(job *j, hone_error *err)
{
    size_t steps = 0, step = 0;
    for (const row *r = j->rows; r < j->rows + j->row_count; r++)
        steps += is_traced(j, r) ? j->model_count : 0;
    if (!steps)
        return HONE_OK;
    hn_watch_begin(&j->watch, "tracing", steps);
    for (const row *r = j->rows; r < j->rows + j->row_count; r++) {
        for (size_t which = 0; which < j->model_count && is_traced(j, r); which++) {
            hn_watch_step(&j->watch, step++);
            hn_arena *scratch = hn_arena_new();
            hone_status status = trace_model(j, r, which, scratch, err);
            hn_arena_free(scratch);
            if (status != HONE_OK && wants_op_trace(j, r))
                return status;
        }
    }
    hn_watch_end(&j->watch);
    return HONE_OK;
}

static hone_status count_levels(job *j, json_t *result, hone_error *err)
{
    const char *folder = j->options.measure.save_levels;
    json_t *levels = hn_put_array(result, "levels");
    hn_watch_begin(&j->watch, "counting nodes", j->setups.count);
    for (size_t i = 0; i < j->setups.count; i++) {
        const hn_setup *setup = &j->setups.items[i];
        hn_watch_step(&j->watch, i);
        json_t *level = hn_put_object(levels, NULL);
        hn_put_setup(level, setup);
        HN_TRY(hn_put_level(level, j->models[MODEL], setup, folder, err));
        if (folder && !hn_get(level, "path"))
            hn_put_bool(result, "passed", false);
        if (j->models[REFERENCE])
            HN_TRY(hn_put_level(hn_put_object(level, "reference"), j->models[REFERENCE], setup,
                                NULL, err));
    }
    hn_watch_end(&j->watch);
    return HONE_OK;
}

/* The stage */

static hone_status check_request(const job *j, hone_error *err)
{
    const hn_model *model = j->models[MODEL], *reference = j->models[REFERENCE];
    const char *mismatch = reference ? hn_input_mismatch(j->arena, model, reference) : NULL;
    if (mismatch)
        return hn_fail(err, HONE_ERROR_MODEL, "the two cannot be timed on the same inputs: %s",
                       mismatch);
    if (j->options.iterations && j->options.measure.duration > 0)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--iterations and --duration both say how long to time; drop one");
    const char *trace = j->options.measure.trace;
    for (size_t i = 0; trace && i < j->model_count; i++)
        if (hn_model_uses_file(j->models[i], trace))
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "--trace '%s' would overwrite a model; choose another name", trace);
    return HONE_OK;
}

/* Whatever can be refused is refused before any timing. */
static hone_status prepare(job *j, hone_error *err)
{
    const hn_measure_choices *wanted = &j->options.measure;
    HN_TRY(check_request(j, err));
    HN_TRY(hn_watch_start(j->arena, &j->options, &j->watch, err));
    HN_TRY(hn_setups_plan(j->arena, &j->options, &j->setups, err));
    j->fed = choose_fed(j);
    j->batch_count = wanted->batch_sizes.count ? wanted->batch_sizes.count : 1;
    j->inputs = HN_ARRAY(j->arena, hn_record, j->batch_count);
    HN_TRY(hn_bench_timing_samples(&(hn_bench){j->arena, &j->options, NULL}, j->fed, &j->samples,
                                   err));
    HN_TRY(make_inputs(j, err));
    if (wanted->save_levels)
        HN_TRY(hn_levels_check(j->models[MODEL], j->models[REFERENCE], j->setups,
                               wanted->save_levels, err));
    if (wanted->trace)
        HN_TRY(hn_timeline_open(j->arena, wanted->trace, &j->timeline, err));
    for (size_t i = 0; i < j->model_count; i++)
        hn_setups_rehearse(j->arena, &j->options, j->models[i], j->setups);

    j->row_count = j->setups.count * j->batch_count;
    j->rows = HN_ARRAY(j->arena, row, j->row_count);
    for (size_t i = 0; i < j->row_count; i++) {
        const hn_setup *setup = &j->setups.items[i / j->batch_count];
        j->rows[i] =
            (row){setup, i % j->batch_count, setup->problem, .status = HONE_ERROR_NO_RUNTIME};
    }
    return HONE_OK;
}

static hone_status measure(job *j, json_t *result, hone_error *err)
{
    HN_TRY(prepare(j, err));
    time_rows(j);
    const row *leader = leading_row(j);
    if (!leader)
        return hn_fail(err, j->rows->status, "%s", j->rows->problem);
    uint64_t peak_memory = hn_peak_memory();

    json_t *rows = hn_put_array(hn_document_new(j->arena), "rows");
    for (row *r = j->rows; r < j->rows + j->row_count; r++) {
        r->document = hn_put_object(rows, NULL);
        put_row(j, r);
        if (r->problem)
            hn_put_bool(result, "passed", false);
    }
    hn_watch_finish(&j->watch, result);
    HN_TRY(trace_rows(j, err));
    repeat_at_top(result, leader);
    hn_put_int(result, "peak_memory_bytes", (int64_t)peak_memory);
    hn_put_shared(result, "rows", rows);
    if (hn_wants_levels(&j->options.measure))
        HN_TRY(count_levels(j, result, err));
    if (!j->timeline.draft)
        return HONE_OK;
    hn_put_string(result, "trace", j->options.measure.trace);
    return hn_timeline_publish(&j->timeline, err);
}

hone_status hn_perf(const hn_model *model, const hn_model *reference, const hn_options *options,
                    json_t *result, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    job *j = HN_NEW(scratch, job); /* a runtime may log through it until the arena is freed */
    *j = (job){scratch, *options, .models = {model, reference}, .model_count = reference ? 2 : 1};
    hone_status status = measure(j, result, err);
    hn_arena_free(scratch);
    return status;
}
