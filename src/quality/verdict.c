#include "quality/verdict.h"

#include <math.h>

#include "os/system.h"
#include "quality/scoring.h"

/* More samples would not change it. A model that runs quickly is given them all the same. */
static bool is_clear(const hn_scoring *scoring, double started)
{
    const double quick_seconds = 10;
    if (hn_wall_time() - started < quick_seconds)
        return false;
    hn_verdict verdict = hn_scoring_verdict(scoring);
    double doubt = 2 * (verdict.cautious - verdict.used);
    return verdict.used + doubt < 1 || verdict.used - doubt > 1;
}

/* Gives how many it took. */
static hone_status add_samples(hn_scoring *scoring, hn_picks picks, hn_exam exam, size_t *taken,
                               hone_error *err)
{
    const hn_logger *logger = scoring->judge->setup.logger;
    double started = hn_wall_time();
    size_t next_look = exam.enough;
    for (*taken = 0; *taken < picks.count;) {
        HN_TRY(hn_scoring_add_sample(scoring, picks.items[(*taken)++], err));
        bool ends = hn_time_is_up(exam.deadline);
        if (*taken == next_look) {
            ends |= is_clear(scoring, started);
            next_look += next_look / 2;
        }
        picks.count = ends ? *taken : picks.count;
        if (exam.task)
            hn_progress(logger, exam.task, *taken, picks.count);
    }
    return HONE_OK;
}

/* A model that misses the budget on the samples that it was fitted to will miss it on more. And
 * they show how much the error varies, which a few held-out ones cannot. */
static void count_fitted(hn_arena *arena, const hn_judge *judge, hn_verdict *held_out,
                         const hn_verdict *all)
{
    held_out->cautious = all->objection ? HN_RUINED : 0;
    for (size_t i = 0; i < all->reading_count; i++) {
        const hn_reading *r = &all->readings[i];
        const hn_reading *held = i < held_out->reading_count ? &held_out->readings[i] : r;
        double margin = fmax(r->used * (r->margin - 1), held->unseen);
        if (r->check->enforced)
            held_out->cautious = fmax(held_out->cautious, fmax(r->used, held->used) + margin);
    }
    if (!all->within && !hn_budget_is_stated(judge->setup.budget)) {
        held_out->within = false;
        held_out->objection = hn_format(arena, "with the samples that it was fitted to, %s",
                                        hn_verdict_words(arena, all));
    }
}

static hone_status examine(hn_judge *judge, hn_arena *arena, hn_runner *candidate, hn_exam exam,
                           hn_verdict *out, hone_error *err)
{
    hn_scoring scoring;
    HN_TRY(hn_scoring_start(judge, arena, candidate, true, &scoring, err));
    scoring.prompts_only =
        exam.prompts_only && judge->stepping.decoder && judge->stepping.decoder->reads_prompts;
    size_t taken;
    HN_TRY(add_samples(&scoring, exam.picks, exam, &taken, err));
    *out = hn_scoring_verdict(&scoring);
    out->cut_short = taken < exam.picks.count && hn_time_is_up(exam.deadline);
    if (taken == exam.picks.count && exam.fitted.count && out->within &&
        !out->comparison.equivalent && !hn_time_is_up(exam.deadline)) {
        exam.enough = 0;
        HN_TRY(add_samples(&scoring, exam.fitted, exam, &taken, err));
        hn_verdict all = hn_scoring_verdict(&scoring);
        count_fitted(arena, judge, out, &all);
    }
    return exam.batches ? hn_try_batches(judge, arena, candidate, exam, out, err) : HONE_OK;
}

hone_status hn_examine(hn_judge *judge, hn_arena *arena, hn_contender contender, hn_exam exam,
                       hn_verdict *out, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    const hn_model *shown =
        contender.opaque ? contender.model : hn_judge_expose(judge, scratch, contender.model);
    hn_runner candidate = {judge->setup.runtime, shown, contender.options,
                           .session = contender.session};
    if (!contender.opaque)
        candidate = hn_runner_new(judge->setup.runtime, shown, contender.options,
                                  shown == contender.model ? contender.session : NULL);
    hone_status status = examine(judge, arena, &candidate, exam, out, err);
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
