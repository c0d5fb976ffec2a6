/* Timing the rows of perf, and the inputs that they are timed on. */
#include <math.h>

#include "commands/perf/job.h"
#include "data/batch.h"
#include "data/inputs.h"
#include "format/format.h"
#include "os/system.h"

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
static const hn_model *choose_fed(const hn_perf_job *j)
{
    const hn_model *model = j->request.models[HN_PERF_MODEL],
                   *reference = j->request.models[HN_PERF_REFERENCE];
    if (!reference)
        return model;
    bool stricter = count_free_sizes(j->arena, model) < count_free_sizes(j->arena, reference) &&
                    !hn_input_mismatch(j->arena, reference, model) &&
                    hn_sizes_check(&j->bench->inputs.sizes, model, NULL) == HONE_OK;
    return stricter ? model : reference;
}

static hone_status make_inputs(hn_perf_job *j, hone_error *err)
{
    hn_batch_sizes sizes = j->request.repeat.batch_sizes;
    hn_phases phases = {.count = 1};
    HN_TRY(j->out->decoder ? hn_samples_phases(j->out->samples, j->arena, &phases, err)
                           : hn_samples_get(j->out->samples, hn_samples_typical(j->out->samples),
                                            j->arena, phases.inputs, err));
    j->feed_count = phases.count * j->batch_count;
    for (size_t i = 0; i < j->feed_count; i++) {
        const hn_record *first = &phases.inputs[i / j->batch_count];
        j->inputs[i] = *first;
        if (sizes.count)
            HN_TRY(hn_batch_make(j->arena, j->fed, j->out->samples, first,
                                 sizes.items[i % sizes.count], &j->inputs[i], err));
    }
    return HONE_OK;
}

hone_status hn_perf_make_inputs(hn_perf_job *j, hone_error *err)
{
    size_t asked = j->request.repeat.batch_sizes.count;
    j->fed = choose_fed(j);
    j->batch_count = asked ? asked : 1;
    j->inputs = HN_ARRAY(j->arena, hn_record, HN_MOST_PHASES * j->batch_count);
    HN_TRY(hn_bench_timing_samples(j->bench, j->fed, &j->out->samples, err));
    j->out->decoder = hn_samples_decoder(j->out->samples);
    return make_inputs(j, err);
}

/* Looks for generated inputs that run. It is done only after a failure, so that the first run that
 * is timed is a cold one. */
static hone_status settle_samples(hn_perf_job *j, const hn_setup *setup, hone_error *err)
{
    j->samples_settled = true;
    hn_arena *scratch = hn_arena_new();
    hn_session *session;
    hn_record inputs, outputs;
    hone_status status =
        hn_open_as_saved(scratch, setup->runtime, j->fed, setup->session, &session, err);
    if (status == HONE_OK)
        status = hn_samples_run(j->out->samples, 0, session, scratch, &inputs, &outputs, err);
    hn_arena_free(scratch);
    return status == HONE_OK ? make_inputs(j, err) : status;
}

/* Timing */

/* Rows that are timed in turns. Each has a session for each model. */
typedef struct group {
    hn_perf_job *job;
    HN_VEC(hn_perf_row *) rows;
} group;

static hone_status open_session(void *user, size_t index, hn_arena *arena, hn_session **out,
                                hone_error *err)
{
    const group *f = user;
    size_t models = f->job->out->model_count;
    const hn_setup *setup = f->rows.items[index / models]->setup;
    hn_session_options options = setup->session;
    options.stop_spinning = f->rows.count * models > 1;
    return hn_open_as_saved(arena, setup->runtime, f->job->request.models[index % models], options,
                            out, err);
}

static hone_status time_group(group *f, hn_benchmark_result *results, hone_error *err)
{
    hn_perf_job *j = f->job;
    size_t count = f->rows.count * j->out->model_count;
    double seconds = j->request.repeat.duration;
    hn_benchmark benchmark = {.count = count,
                              .open = open_session,
                              .user = f,
                              .inputs = f->rows.items[0]->inputs,
                              .timing = {.warmup = (int)j->request.repeat.warmup,
                                         .iterations = (int)j->request.repeat.iterations,
                                         .budget = seconds > 0 ? seconds : fmax(2, (double)count),
                                         .most = seconds > 0 ? HN_MOST_ITERATIONS : 0,
                                         .gpu = j->watch.gpu,
                                         .tick = hn_watch_tick,
                                         .user = &j->watch},
                              .loads = (int)j->request.repeat.loads};
    return hn_benchmark_run(j->arena, &benchmark, results, err);
}

/* Takes the row that made a benchmark fail out of it, unless other inputs may mend that. */
static void blame(group *f, const hn_benchmark_result *results, hone_status status, hone_error *why)
{
    hn_perf_job *j = f->job;
    size_t culprit = 0;
    for (size_t i = 0; i < f->rows.count * j->out->model_count; i++)
        if (results[i].unloadable || results[i].timing.failed)
            culprit = i;
    hn_perf_row *failed = f->rows.items[culprit / j->out->model_count];
    if (!results[culprit].unloadable && !j->samples_settled &&
        settle_samples(j, failed->setup, why) == HONE_OK)
        return;
    failed->status = status;
    failed->problem = hn_format(
        j->arena, "%s%s",
        culprit % j->out->model_count == HN_PERF_REFERENCE ? "the reference: " : "", why->message);
}

/* `first` and every `feed_count`th row after it, `count` in all. */
static void time_together(hn_perf_job *j, hn_perf_row *first, size_t count)
{
    hn_benchmark_result *results =
        HN_ARRAY(j->arena, hn_benchmark_result, count * j->out->model_count);
    for (;;) {
        group f = {.job = j};
        for (size_t i = 0; i < count; i++)
            if (!first[i * j->feed_count].problem)
                HN_PUSH(j->arena, f.rows, &first[i * j->feed_count]);
        if (!f.rows.count)
            return;
        hone_error why;
        hone_status status = time_group(&f, results, &why);
        if (status != HONE_OK) {
            blame(&f, results, status, &why);
            continue;
        }
        for (size_t i = 0; i < f.rows.count; i++) {
            f.rows.items[i]->first = f.rows.items[0];
            memcpy(f.rows.items[i]->results, results + i * j->out->model_count,
                   j->out->model_count * sizeof *results);
        }
        j->samples_settled = true;
        return;
    }
}

/* A session may hold its weights twice as it loads. */
static bool all_fit_in_memory(const hn_perf_job *j)
{
    double bytes = 0, memory = (double)hn_usable_memory();
    for (size_t i = 0; i < j->out->model_count; i++)
        bytes += (double)hn_model_encoded_size(j->request.models[i]);
    return memory == 0 || bytes * (double)(j->out->setups.count + 2) < 0.8 * memory;
}

/* A runtime sets itself up as it makes its first session, which must not count against whichever
 * of several comes first. */
static void break_in_runtimes(const hn_perf_job *j)
{
    static const char text[] = "<ir_version: 8, opset_import: [\"\" : 13]>"
                               "g (float[1] x) => (float[1] y) { y = Relu(x) }";
    hn_model *model;
    if (hn_model_parse_text(hn_bytes_of(text), &model, NULL) != HONE_OK)
        return;
    for (const hn_setup *s = j->out->setups.items; s < j->out->setups.items + j->out->setups.count;
         s++) {
        hn_session *session;
        if (s == j->out->setups.items || s->runtime != s[-1].runtime)
            hn_session_open(model->arena, s->runtime, model,
                            (hn_session_options){.optimize = true, .threads = 1}, &session, NULL);
    }
    hn_model_free(model);
}

static void time_rows(hn_perf_job *j)
{
    j->out->row_count = j->out->setups.count * j->feed_count;
    j->out->rows = HN_ARRAY(j->arena, hn_perf_row, j->out->row_count);
    for (size_t i = 0; i < j->out->row_count; i++) {
        const hn_setup *setup = &j->out->setups.items[i / j->feed_count];
        size_t feed = i % j->feed_count;
        const char *phase = feed < j->batch_count ? "generation" : "prompt";
        j->out->rows[i] = (hn_perf_row){setup,
                                        &j->inputs[feed],
                                        j->out->decoder ? phase : NULL,
                                        .problem = setup->problem,
                                        HONE_ERROR_NO_RUNTIME,
                                        .gpu_times = {NAN, NAN}};
    }
    if (j->out->row_count * j->out->model_count > 1)
        break_in_runtimes(j);
    size_t together = j->out->setups.count > 1 && all_fit_in_memory(j) ? j->out->setups.count : 1;
    if (together < j->out->setups.count)
        hn_log(&j->bench->logger, HONE_LOG_WARNING, "perf",
               "%zu sessions do not fit in memory together, so the rows are timed one after "
               "another and not compared",
               j->out->setups.count * j->out->model_count);
    size_t benchmarks = j->out->row_count / together;
    hn_watch_begin(&j->watch, "timing", benchmarks);
    for (size_t i = 0; i < benchmarks; i++) {
        hn_watch_step(&j->watch, i);
        time_together(j, &j->out->rows[i], together);
    }
    hn_watch_end(&j->watch);
    for (hn_perf_row *r = j->out->rows; r < j->out->rows + j->out->row_count; r++)
        r->batch_size = hn_batch_size_of(j->fed, r->inputs);
}

static bool every_phase_ran(const hn_perf_job *j)
{
    bool ran[HN_MOST_PHASES] = {[HN_PROMPT_PHASE] = j->feed_count == j->batch_count};
    for (const hn_perf_row *r = j->out->rows; r < j->out->rows + j->out->row_count; r++)
        ran[(size_t)(r->inputs - j->inputs) / j->batch_count] |= !r->problem;
    return ran[HN_MAIN_PHASE] && ran[HN_PROMPT_PHASE];
}

hone_status hn_perf_time_rows(hn_perf_job *j, hone_error *err)
{
    time_rows(j);
    if (!j->out->decoder || every_phase_ran(j))
        return HONE_OK;
    /* What only looks like a decoder is timed on its sample as that is. */
    j->out->decoder = NULL;
    j->samples_settled = false;
    HN_TRY(make_inputs(j, err));
    time_rows(j);
    return HONE_OK;
}
