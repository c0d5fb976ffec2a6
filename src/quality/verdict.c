#include "quality/verdict.h"

#include <math.h>

#include "os/system.h"
#include "quality/scoring.h"

/* Whether more samples would not change the verdict. A quick model gets all of them anyway. */
static bool is_clear(const hn_scoring *scoring, double started)
{
    const double quick_seconds = 10;
    if (hn_wall_time() - started < quick_seconds)
        return false;
    hn_verdict verdict = hn_scoring_verdict(scoring);
    double doubt = 2 * (verdict.with_margin - verdict.used);
    return verdict.used + doubt < 1 || verdict.used - doubt > 1;
}

/* Counts the samples in *taken, as it may stop early. */
static hone_status add_samples(hn_scoring *scoring, hn_picks picks, hn_verdict_request request,
                               size_t *taken, hone_error *err)
{
    const hn_logger *logger = scoring->judge->setup.logger;
    double started = hn_wall_time();
    size_t next_look = request.enough;
    for (*taken = 0; *taken < picks.count;) {
        hn_judge_look_ahead(scoring->judge, picks, *taken);
        scoring->more_inputs = request.more_inputs ? request.more_inputs[*taken] : (hn_record){0};
        HN_TRY(hn_scoring_add_sample(scoring, picks.items[(*taken)++], err));
        bool ends = hn_time_is_up(request.deadline);
        if (*taken == next_look) {
            ends |= is_clear(scoring, started);
            next_look += next_look / 2;
        }
        picks.count = ends ? *taken : picks.count;
        if (request.task)
            hn_progress(logger, request.task, *taken, picks.count);
    }
    return HONE_OK;
}

/* A model that misses the budget on the samples that it was fitted to will miss it on more. And
 * they show how much the error varies, which a few held-out ones cannot. */
static void count_fitted(hn_arena *arena, const hn_judge *judge, hn_verdict *held_out,
                         const hn_verdict *all)
{
    held_out->with_margin = all->objection ? HN_WORST_ERROR : 0;
    for (size_t i = 0; i < all->reading_count; i++) {
        const hn_reading *r = &all->readings[i];
        const hn_reading *held = i < held_out->reading_count ? &held_out->readings[i] : r;
        double margin = fmax(r->used * (r->margin - 1), held->unseen);
        if (r->check->enforced)
            held_out->with_margin = fmax(held_out->with_margin, fmax(r->used, held->used) + margin);
    }
    if (!all->within && !hn_budget_is_stated(judge->setup.budget)) {
        held_out->within = false;
        held_out->objection = hn_format(arena, "with the samples that it was fitted to, %s",
                                        hn_verdict_words(arena, all));
    }
}

static hone_status judge_runner(hn_judge *judge, hn_arena *arena, hn_runner *candidate,
                                hn_verdict_request request, hn_verdict *out, hone_error *err)
{
    hn_scoring scoring;
    HN_TRY(hn_scoring_start(judge, arena, candidate, true, &scoring, err));
    scoring.prompts_only =
        request.prompts_only && judge->stepping.decoder && judge->stepping.decoder->reads_prompts;
    size_t taken;
    HN_TRY(add_samples(&scoring, request.picks, request, &taken, err));
    *out = hn_scoring_verdict(&scoring);
    out->cut_short = taken < request.picks.count && hn_time_is_up(request.deadline);
    if (taken == request.picks.count && request.fitted.count && out->within &&
        !out->comparison.equivalent && !hn_time_is_up(request.deadline)) {
        request.enough = 0;
        request.more_inputs = NULL;
        HN_TRY(add_samples(&scoring, request.fitted, request, &taken, err));
        hn_verdict all = hn_scoring_verdict(&scoring);
        count_fitted(arena, judge, out, &all);
    }
    return request.batches ? hn_try_batches(judge, arena, candidate, request, out, err) : HONE_OK;
}

hone_status hn_judge_model(hn_judge *judge, hn_arena *arena, hn_model_to_judge to_judge,
                           hn_verdict_request request, hn_verdict *out, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    const hn_model *shown =
        to_judge.opaque ? to_judge.model : hn_judge_expose(judge, scratch, to_judge.model);
    hn_runner candidate = {judge->setup.runtime, shown, to_judge.options,
                           .session = to_judge.session};
    if (!to_judge.opaque)
        candidate = hn_runner_new(judge->setup.runtime, shown, to_judge.options,
                                  shown == to_judge.model ? to_judge.session : NULL);
    hone_status status = judge_runner(judge, arena, &candidate, request, out, err);
    hn_runner_close(&candidate);
    hn_arena_free(scratch);
    return status;
}

/* An output's first reading is the one that suits its kind, and says most to its user. */
static const hn_reading *plainest_beside(const hn_verdict *verdict, const hn_reading *worst)
{
    for (const hn_reading *r = verdict->readings; r < verdict->readings + verdict->reading_count;
         r++) {
        bool related =
            worst->check->output ? r->check->output == worst->check->output : r->answers > 0;
        if (related && !r->problem)
            return r;
    }
    return worst;
}

const char *hn_verdict_words(hn_arena *arena, const hn_verdict *verdict)
{
    if (verdict->objection || !verdict->worst)
        return verdict->objection ? verdict->objection : "there is nothing to compare";
    const hn_reading *plain = plainest_beside(verdict, verdict->worst);
    const char *words = hn_reading_words(arena, plain);
    if (plain == verdict->worst || (plain->check->enforced && verdict->within))
        return words;
    const char *worst = hn_reading_words(arena, verdict->worst);
    bool adds_nothing = plain->within && plain->check->enforced && !plain->changed;
    return adds_nothing ? worst : hn_format(arena, "%s, and %s", words, worst);
}

/* To two digits, and upwards. */
static double rounded_up(double value)
{
    double unit = pow(10, floor(log10(value)) - 1);
    return ceil(value / unit) * unit;
}

const char *hn_verdict_flags(hn_arena *arena, const hn_verdict *verdict)
{
    double needed[HN_MEASURE_COUNT] = {0};
    for (const hn_reading *r = verdict->readings; r < verdict->readings + verdict->reading_count;
         r++) {
        hn_measure_id id = r->check->measure;
        double room = fmax(r->margin, 1), value = id == HN_MEASURE_COSINE ? r->error : r->value;
        if (r->check->enforced && r->used * r->margin > 1)
            needed[id] = r->problem ? NAN : fmax(needed[id], value * room);
    }
    hn_text flags = {.arena = arena};
    for (int id = 0; id < HN_MEASURE_COUNT; id++) {
        if (isnan(needed[id]) || (id == HN_MEASURE_COSINE && needed[id] >= 1))
            return "";
        double limit = needed[id] > 0 ? rounded_up(needed[id]) : 0;
        if (limit > 0 && id == HN_MEASURE_CUSTOM)
            hn_text_printf(&flags, "%sa limit of %.10g for your measure", flags.size ? " " : "",
                           limit);
        else if (limit > 0)
            hn_text_printf(&flags, "%s--%s %.10g", flags.size ? " " : "", hn_measures[id]->flag,
                           id == HN_MEASURE_COSINE ? 1 - limit : limit);
    }
    return hn_text_string(&flags);
}
