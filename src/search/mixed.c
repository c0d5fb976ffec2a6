#include "search/mixed.h"

#include <math.h>

#include "format/format.h"
#include "os/system.h"
#include "search/decide.h"
#include "search/ranking.h"

/* Once some choice keeps the budget, only so many more are judged. Each gains less than the last,
 * and fits the judging samples a little more. */
enum { MOST_REFINEMENTS = 5 };

typedef struct mixer {
    hn_testbed *bed;
    hn_arena *arena;
    const hn_layers *layers;
    hn_mixing_goal goal;
    hn_mixing *out;

    double *errors; /* by layer, from the smallest group that was measured */
    double use_per_error, least_used;
    size_t refinements;
    bool *best; /* what is quantized in the best choice so far, or NULL */
} mixer;

size_t hn_ranking_sample_count(const hn_model *model)
{
    const double fewest = 4, most = 64, bytes_per_trial = 256e6;
    return (size_t)fmin(most, fmax(fewest, bytes_per_trial / (double)hn_model_encoded_size(model)));
}

/* NULL stands for ones, and for all layers. */
static double sum_of(const mixer *m, const double *values, const bool *chosen)
{
    double sum = 0;
    for (size_t i = 0; i < m->layers->all.count; i++)
        sum += !chosen || chosen[i] ? values ? values[i] : 1 : 0;
    return sum;
}

/* About what ranking every layer takes. Most searches end far sooner. */
static size_t most_trials(const mixer *m)
{
    size_t usual = m->layers->all.count * 3 / 2 + 24;
    return usual > m->out->trials ? usual : m->out->trials + 1;
}

static hone_status begin_trial(const mixer *m, hone_error *err)
{
    hn_progress(m->bed->logger, "searching", m->out->trials, most_trials(m));
    return hn_time_is_up(m->bed->schedule.search) ? hn_fail(err, HONE_ERROR_CANCELLED, "time is up")
                                                  : HONE_OK;
}

/* Some nodes are quantized only along with their neighbours, so a choice may quantize nothing. The
 * verdict then has no samples. */
static hone_status judge(const mixer *m, hn_arena *scratch, const bool *quantized, bool for_ranking,
                         hn_verdict *out, hone_error *err)
{
    *out = (hn_verdict){.within = true};
    hn_model_to_judge to_judge = {.options = m->bed->candidates};
    m->out->trials++;
    HN_TRY(m->layers->make(m->layers->user, scratch, quantized, for_ranking, &to_judge.model, err));
    if (!to_judge.model)
        return HONE_OK;
    hn_verdict_request request = {.picks = m->layers->ranking, .prompts_only = true};
    to_judge.options.any_placement |= for_ranking;
    to_judge.options.prepack &= !for_ranking; /* which takes longer than a few samples */
    if (!for_ranking)
        return hn_testbed_try(m->bed, scratch, to_judge, m->goal.margin, out, err);
    return hn_judge_model(m->bed->judge, scratch, to_judge, request, out, err);
}

/* A group's error over the saving of its average layer. No layer in it has a much higher ratio. */
static hone_status rank_group(void *user, const bool *quantized, double *rank, hone_error *err)
{
    mixer *m = user;
    HN_TRY(begin_trial(m, err));
    hn_arena *scratch = hn_arena_new();
    hn_verdict verdict;
    hone_status status = judge(m, scratch, quantized, true, &verdict, err);
    hn_arena_free(scratch);
    double members = sum_of(m, NULL, quantized);
    for (size_t i = 0; i < m->layers->all.count; i++)
        m->errors[i] = quantized[i] ? verdict.error / members : m->errors[i];
    *rank = verdict.error / (sum_of(m, m->goal.savings, quantized) / members);
    hn_log(m->bed->logger, HONE_LOG_DEBUG, "budget", "trial %zu, ranking %.0f layers: error %.3g",
           m->out->trials, members, verdict.error);
    return status;
}

/* Small errors add up. Large ones multiply, or level off. Counts of answers are too coarse. */
static bool can_forecast(const hn_verdict *verdict)
{
    const double mild_error = 0.1;
    return verdict->error < mild_error && verdict->worst &&
           hn_measures[verdict->worst->check->measure]->is_smooth;
}

static bool must_miss(const mixer *m, const bool *quantized)
{
    const double doubt = 1.15;
    double all = sum_of(m, m->errors, NULL), rate = m->use_per_error;
    if (!m->goal.savings || !m->goal.margin || !(all > 0))
        return false;
    if (rate == 0 && can_forecast(m->goal.whole))
        rate = m->goal.whole->with_margin / all;
    return rate * sum_of(m, m->errors, quantized) > doubt;
}

static void note_closest(mixer *m, const hn_verdict *verdict)
{
    if (m->out->closest && verdict->used >= m->least_used)
        return;
    m->least_used = verdict->used;
    m->out->closest_cosine = verdict->comparison.min_cosine;
    m->out->closest = hn_strdup(m->arena, hn_verdict_words(m->arena, verdict));
}

static hone_status judge_choice(mixer *m, const bool *quantized, bool *passes, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_verdict verdict;
    hone_status status = judge(m, scratch, quantized, false, &verdict, err);
    *passes = status == HONE_OK && hn_keeps_budget(&verdict, m->goal.margin);
    if (status == HONE_OK && verdict.samples) {
        double error = sum_of(m, m->errors, quantized);
        if (error > 0 && can_forecast(&verdict))
            m->use_per_error = verdict.with_margin / error;
        if (*passes)
            m->best = HN_COPY(m->arena, bool, quantized, m->layers->all.count);
        note_closest(m, &verdict);
        hn_log(m->bed->logger, HONE_LOG_DEBUG, "budget",
               "trial %zu, with %.0f layers quantized: %s", m->out->trials,
               sum_of(m, NULL, quantized), hn_verdict_words(scratch, &verdict));
    }
    hn_arena_free(scratch);
    return status;
}

static hone_status check_choice(void *user, const bool *quantized, bool *meets, hone_error *err)
{
    mixer *m = user;
    const double least_gain = 0.005, *savings = m->goal.savings;
    HN_TRY(begin_trial(m, err));
    if (savings) {
        double saved = sum_of(m, savings, quantized);
        /* This choice is too costly to be the best. Reporting that it meets the budget makes the
         * ranking try fewer kept layers. */
        *meets = !m->best && hn_cost_when_mixed(m->goal.float_cost, m->goal.quantized_cost,
                                                1 - saved) >= m->goal.to_beat;
        bool futile = m->best && (m->refinements == MOST_REFINEMENTS ||
                                  saved < sum_of(m, savings, m->best) + least_gain);
        if (*meets || futile || must_miss(m, quantized))
            return HONE_OK;
    }
    m->refinements += m->best != NULL;
    return judge_choice(m, quantized, meets, err);
}

static void list_kept(const mixer *m)
{
    size_t count = m->layers->all.count;
    for (bool *listed = m->best;;) {
        size_t worst = count;
        for (size_t i = 0; i < count; i++) {
            if (!listed[i] && (worst == count || m->errors[i] > m->errors[worst]))
                worst = i;
        }
        if (worst == count)
            return;
        listed[worst] = true;
        const hn_quant_entry *layer = m->layers->all.items[worst];
        HN_PUSH(m->arena, m->out->kept,
                (hn_kept){hn_strdup(m->arena, layer->node), hn_strdup(m->arena, layer->op_type),
                          m->errors[worst]});
    }
}

hone_status hn_mix(hn_testbed *bed, hn_arena *arena, const hn_layers *layers, hn_mixing_goal goal,
                   hn_mixing *out, hone_error *err)
{
    size_t count = layers->all.count;
    *out = (hn_mixing){count, .ranking_samples = layers->ranking.count, .widens = layers->widens};
    mixer m = {bed, arena, layers, goal, out, .errors = HN_ARRAY(arena, double, count)};
    note_closest(&m, goal.whole);
    if (count < 2)
        return HONE_OK;
    hn_ranked_layers ranked;
    hone_status status = hn_rank_layers(
        arena, &(hn_ranking_problem){count, rank_group, check_choice, &m}, &ranked, err);
    hn_progress(bed->logger, "searching", most_trials(&m), most_trials(&m));
    if (m.best)
        list_kept(&m);
    return status == HONE_ERROR_CANCELLED ? HONE_OK : status;
}
