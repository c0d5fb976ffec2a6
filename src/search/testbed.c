#include "search/testbed.h"

#include <math.h>

#include "format/hash.h"
#include "os/system.h"
#include "quality/record.h"

enum { ENOUGH_FOR_A_MARGIN = 12, ENOUGH_TO_CONFIRM = 256, USUAL_ROUNDS = 6 };

hn_schedule hn_schedule_of(double start, double seconds, bool compiles)
{
    if (seconds <= 0)
        return (hn_schedule){0};
    double span = compiles ? 0.7 * seconds : seconds;
    return (hn_schedule){start + 0.1 * span,    start + 0.55 * span, start + 0.7 * span,
                         start + 0.8 * span,    start + 0.92 * span, start + seconds,
                         start + 0.95 * seconds};
}

bool hn_testbed_counts_cpu_time(const hn_testbed *bed, const hn_session *session)
{
    return !bed->candidates.provider.name && hn_session_threads(session) == 1;
}

static hn_picks fitted_of(const hn_testbed *bed)
{
    return hn_split_is_biased(&bed->split) ? (hn_picks){0} : bed->split.fitting;
}

/* False if the verdict is not to be kept. The spreads that errors are measured against come from
 * fewer samples when time is short, so their number counts too. */
static bool key_of(const hn_testbed *bed, hn_model_to_judge to_judge, hn_verdict_request request,
                   uint64_t *key)
{
    if (!bed->measurements || hn_hash_model(to_judge.model, key, NULL) != HONE_OK)
        return false;
    const uint64_t way[] = {request.enough, request.picks.count, bed->judge->observed_samples};
    *key = hn_hash(way, sizeof way, *key);
    *key = hn_hash(request.picks.items, request.picks.count * sizeof(size_t), *key);
    *key = hn_hash(request.fitted.items, request.fitted.count * sizeof(size_t), *key);
    return true;
}

static hn_verdict_request request_to_try(const hn_testbed *bed, hn_arena *arena, bool margin)
{
    hn_verdict_request request = {bed->split.judging, .task = "comparing"};
    if (margin && request.picks.count < ENOUGH_FOR_A_MARGIN)
        request.fitted =
            hn_picks_thin(arena, fitted_of(bed), ENOUGH_FOR_A_MARGIN - request.picks.count);
    if (bed->is_thorough) {
        request.picks = hn_split_held_out(arena, &bed->split);
        request.enough = ENOUGH_TO_CONFIRM;
        request.fitted = fitted_of(bed);
    }
    return request;
}

hone_status hn_testbed_try(hn_testbed *bed, hn_arena *arena, hn_model_to_judge to_judge,
                           bool margin, hn_verdict *out, hone_error *err)
{
    hn_verdict_request request = request_to_try(bed, arena, margin);
    uint64_t key;
    if (!key_of(bed, to_judge, request, &key))
        return hn_judge_model(bed->judge, arena, to_judge, request, out, err);
    if (hn_verdict_restore(arena, bed->judge, hn_recall(bed->measurements, key), out))
        return HONE_OK;
    hn_log(bed->logger, HONE_LOG_DEBUG, "search", "judging on %zu samples", request.picks.count);
    HN_TRY(hn_judge_model(bed->judge, arena, to_judge, request, out, err));
    hn_arena *scratch = hn_arena_new();
    hn_remember(bed->measurements, key, hn_verdict_record(scratch, bed->judge, out));
    hn_arena_free(scratch);
    return HONE_OK;
}

bool hn_testbed_recall(const hn_testbed *bed, hn_arena *arena, hn_model_to_judge to_judge,
                       hn_verdict *out)
{
    uint64_t key;
    return key_of(bed, to_judge, request_to_try(bed, arena, true), &key) &&
           hn_verdict_restore(arena, bed->judge, hn_recall(bed->measurements, key), out);
}

hone_status hn_testbed_confirm(hn_testbed *bed, hn_arena *arena, hn_model_to_judge to_judge,
                               bool like_eval, hn_verdict *out, hone_error *err)
{
    hn_verdict_request request = {
        hn_split_held_out(arena, &bed->split),
        bed->split.judging.count > ENOUGH_TO_CONFIRM ? bed->split.judging.count : ENOUGH_TO_CONFIRM,
        like_eval ? fitted_of(bed) : (hn_picks){0},
        hn_batch_test_for(bed->budget),
        bed->schedule.confirm,
        .task = "confirming"};
    return hn_judge_model(bed->judge, arena, to_judge, request, out, err);
}

static void show_timing(void *logger, double done)
{
    enum { STEPS = 100 };
    hn_progress(logger, "timing", (size_t)(fmin(done, 1) * (STEPS - 1)), STEPS);
}

static hn_timing_options timing_options(const hn_testbed *bed, size_t count, bool cpu_clock,
                                        hn_measuring how)
{
    const double usual_seconds = 2, brief_seconds = 0.3;
    hn_timing_options options = {bed->warmup,
                                 bed->iterations,
                                 how == HN_LAST_STAGE_BRIEFLY ? brief_seconds : usual_seconds,
                                 .ends_when_clear = true,
                                 .cpu_clock = cpu_clock,
                                 .tick = show_timing,
                                 .user = (void *)bed->logger};
    if (bed->schedule.timing > 0) {
        double left = (bed->schedule.timing - hn_wall_time()) / (double)bed->phases.count;
        double round = (double)count * bed->judge->seconds_per_run;
        options.budget = fmin(options.budget, fmax(left, 0.01));
        options.fewest = (int)fmax(1, fmin(USUAL_ROUNDS, left / round - 1));
        if (options.iterations > options.fewest && options.iterations * round > left)
            options.iterations = options.fewest;
    }
    return options;
}

static hone_status time_stages(const hn_testbed *bed, hn_arena *arena, hn_session **sessions,
                               hn_measuring how, hn_measured *out, hone_error *err)
{
    hn_session *present[HN_STAGE_COUNT];
    hn_stage_figures *figures[HN_STAGE_COUNT];
    size_t count = 0;
    for (int stage = 0; stage < HN_STAGE_COUNT; stage++) {
        present[count] = sessions[stage];
        figures[count] = &out->stages[stage];
        count += sessions[stage] != NULL;
    }
    out->threads = hn_session_threads(sessions[HN_ORIGINAL]);
    out->cpu_clock = hn_testbed_counts_cpu_time(bed, sessions[HN_ORIGINAL]);
    hn_timing_options options = timing_options(bed, count, out->cpu_clock, how);
    for (size_t phase = 0; phase < bed->phases.count; phase++) {
        hn_timing timings[HN_STAGE_COUNT];
        HN_TRY(hn_sessions_time(arena, present, count, &bed->phases.inputs[phase], options, timings,
                                err));
        out->was_busy |= timings[0].was_busy;
        for (size_t i = 0; i < count; i++) {
            hn_speed *speed = &figures[i]->speeds[phase];
            speed->timing = timings[i];
            /* Each was loaded once, so the interval is wider. */
            speed->verdict = hn_benchmark_compare(&(hn_benchmark_result){timings[0], .loads = 1},
                                                  &(hn_benchmark_result){timings[i], .loads = 1},
                                                  &speed->speedup);
        }
    }
    hn_progress(bed->logger, "timing", 1, 1);
    out->timed = true;
    return HONE_OK;
}

static hone_status measure_stage(hn_testbed *bed, hn_arena *arena, hn_arena *loaded, hn_stage stage,
                                 hn_measuring how, hn_session **session, hn_measured *out,
                                 hone_error *err)
{
    hn_stage_figures *figures = &out->stages[stage];
    hn_model_to_judge to_judge = {figures->model, .options = bed->candidates};
    /* A provider for integers may take nothing of the float models on the way to them. */
    to_judge.options.any_placement = stage == HN_ORIGINAL || stage != out->last;
    if (!figures->model || (stage == HN_ORIGINAL && !bed->phases.count))
        return HONE_OK;
    HN_TRY(hn_session_open(loaded, bed->runtime, to_judge.model, to_judge.options, session, err));
    to_judge.session = *session;
    if (stage == HN_ORIGINAL)
        return HONE_OK;
    if (stage == out->last)
        return hn_testbed_confirm(bed, arena, to_judge, how != HN_LAST_STAGE_BRIEFLY,
                                  &figures->verdict, err);
    /* Under a budget of the user's this stage may come to be shipped, so it is judged anew. */
    if (how != HN_ALL_STAGES || (!hn_budget_is_stated(bed->budget) &&
                                 hn_testbed_recall(bed, arena, to_judge, &figures->verdict)))
        return HONE_OK;
    hn_verdict_request request = {bed->split.judging, .deadline = bed->schedule.confirm,
                                  .task = "comparing"};
    return hn_judge_model(bed->judge, arena, to_judge, request, &figures->verdict, err);
}

hn_stage hn_stage_to_ship(const hn_testbed *bed, const hn_measured *measured)
{
    int stage = (int)measured->last;
    while (stage > HN_ORIGINAL && hn_budget_is_stated(bed->budget) &&
           !(measured->stages[stage].model && measured->stages[stage].verdict.within))
        stage--;
    return (hn_stage)stage;
}

hone_status hn_testbed_measure(hn_testbed *bed, hn_arena *arena, const hn_model *const *models,
                               hn_measuring how, hn_measured *out, hone_error *err)
{
    static const char *const names[] = {"original", "optimized", "quantized"};
    *out = (hn_measured){.compared = bed->judge != NULL};
    for (int stage = 0; stage < HN_STAGE_COUNT; stage++) {
        out->stages[stage] = (hn_stage_figures){models[stage], .verdict.within = true};
        out->last = models[stage] ? (hn_stage)stage : out->last;
    }
    if (!bed->judge)
        return HONE_OK;
    hn_arena *loaded = hn_arena_new();
    hn_session *sessions[HN_STAGE_COUNT] = {0};
    hone_status status = HONE_OK;
    for (int stage = HN_STAGE_COUNT; stage-- > 0 && status == HONE_OK;) {
        status =
            measure_stage(bed, arena, loaded, (hn_stage)stage, how, &sessions[stage], out, err);
        if (status != HONE_OK)
            hn_explain(err, "the %s model: %s", names[stage], hn_message(err));
    }
    if (status == HONE_OK && bed->phases.count)
        status = time_stages(bed, arena, sessions, how, out, err);
    hn_arena_free(loaded);
    return status;
}
