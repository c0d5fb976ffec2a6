#include "search/mixed.h"

#include <math.h>

#include "format/format.h"
#include "os/system.h"
#include "search/decide.h"
#include "search/head_start.h"
#include "search/ranking.h"

/* Once some choice keeps the budget, only so many more are judged. Each gains less than the last,
 * and fits the judging samples a little more. A decoder's verdict takes far longer. */
enum { MOST_REFINEMENTS = 5, MOST_FOR_A_DECODER = 3 };

typedef struct mixer {
    hn_testbed *bed;
    hn_arena *arena;
    const hn_layers *layers;
    hn_mixing_goal goal;
    hn_mixing *out;
    hn_arena *scratch; /* of the head start, which is made when the first trial needs it */
    hn_head_start *head_start;

    double *errors; /* by layer, from the smallest group that was measured */
    double use_per_error, least_used;
    double likely_kept; /* the share of the savings, by the last choice that was judged */
    size_t refinements;
    bool *best; /* what is quantized in the best choice so far, or NULL */
} mixer;

size_t hn_ranking_sample_count(const hn_model *model)
{
    const double fewest = 4, most = 64, bytes_per_trial = 256e6;
    return (size_t)fmin(most, fmax(fewest, bytes_per_trial / (double)hn_model_encoded_size(model)));
}

/* A classifier's error lies in its few uncertain samples, so it cannot do with fewer. */
size_t hn_quick_ranking_sample_count(const hn_model *model, const hn_judge *judge)
{
    enum { MANY_VALUES = 16384, SHARE = 4 };
    size_t usual = hn_ranking_sample_count(model);
    return judge->values_per_sample >= MANY_VALUES ? usual / SHARE : usual;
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

static hone_status make_head_start(mixer *m, hone_error *err)
{
    const bool *none = HN_ARRAY(m->scratch, bool, m->layers->all.count);
    const hn_model *in_float;
    HN_TRY(m->layers->make(m->layers->user, m->scratch, none, true, &in_float, err));
    m->head_start = HN_NEW(m->scratch, hn_head_start);
    *m->head_start = hn_head_start_of(m->scratch, m->bed, in_float, m->layers->ranking);
    return HONE_OK;
}

/* Some nodes are quantized only along with their neighbours, so a choice may quantize nothing. The
 * verdict then has no samples. */
static hone_status judge(mixer *m, hn_arena *scratch, const bool *quantized, bool for_ranking,
                         hn_verdict *out, hone_error *err)
{
    enum { FEW_SAMPLES = 2 };
    static const char *const no_folding[] = {"optimization.disable_specified_optimizers",
                                             "ConstantFolding", NULL};
    *out = (hn_verdict){.within = true};
    hn_model_to_judge to_judge = {.options = m->bed->candidates};
    HN_TRY(m->layers->make(m->layers->user, scratch, quantized, for_ranking, &to_judge.model, err));
    if (!to_judge.model)
        return HONE_OK;
    if (!for_ranking)
        return hn_testbed_try(m->bed, scratch, to_judge, m->goal.margin, out, err);
    hn_verdict_request request = {.picks = m->layers->ranking, .prompts_only = true};
    if (!m->head_start)
        HN_TRY(make_head_start(m, err));
    to_judge.model = hn_with_head_start(scratch, m->head_start, to_judge.model);
    request.more_inputs = m->head_start->inputs;
    to_judge.options.any_placement = true;
    /* Packing the weights takes longer than a few samples, as does folding or reordering them. */
    to_judge.options.prepack = false;
    if (request.picks.count <= FEW_SAMPLES && !to_judge.options.provider.name) {
        to_judge.options.ceiling = HN_UP_TO_EXTENDED;
        to_judge.options.entries = no_folding;
    }
    return hn_judge_model(m->bed->judge, scratch, to_judge, request, out, err);
}

static hone_status error_of_group(mixer *m, const bool *quantized, double *error, hone_error *err)
{
    const hn_picks *picks = &m->layers->ranking;
    uint64_t key = hn_hash(quantized, m->layers->all.count * sizeof *quantized, m->goal.hash);
    key = hn_hash(picks->items, picks->count * sizeof *picks->items, key);
    if (hn_recall_numbers(m->bed->measurements, key, error, 1))
        return HONE_OK;
    hn_log(m->bed->logger, HONE_LOG_DEBUG, "budget", "measuring a group on %zu samples",
           picks->count);
    hn_arena *scratch = hn_arena_new();
    hn_verdict verdict;
    hone_status status = judge(m, scratch, quantized, true, &verdict, err);
    hn_arena_free(scratch);
    HN_TRY(status);
    *error = verdict.error;
    hn_remember_numbers(m->bed->measurements, key, error, 1);
    return HONE_OK;
}

/* A group's error over the saving of its average layer. No layer in it has a much higher ratio.
 * Few come near it, so a search takes the likely ratio of the worst, and splits fewer groups. */
static hone_status rank_group(void *user, const bool *quantized, double *rank, hone_error *err)
{
    mixer *m = user;
    HN_TRY(begin_trial(m, err));
    m->out->trials++;
    double error, members = sum_of(m, NULL, quantized);
    HN_TRY(error_of_group(m, quantized, &error, err));
    for (size_t i = 0; i < m->layers->all.count; i++)
        m->errors[i] = quantized[i] ? error / members : m->errors[i];
    *rank = error / (sum_of(m, m->goal.savings, quantized) / members);
    *rank /= m->goal.savings ? sqrt(members) : 1;
    hn_log(m->bed->logger, HONE_LOG_DEBUG, "budget", "trial %zu, ranking %.0f layers: error %.3g",
           m->out->trials, members, error);
    return HONE_OK;
}

/* Small errors add up. Large ones multiply, or level off. Counts of answers are too coarse. */
static bool can_forecast(const hn_verdict *verdict)
{
    const double mild_error = 0.3;
    return verdict->error < mild_error && verdict->worst &&
           hn_measures[verdict->worst->check->measure]->is_smooth;
}

static bool must_miss(const mixer *m, const bool *quantized)
{
    const double doubt = m->best ? 1.05 : 1.15; /* by then the rate is that of a like choice */
    double all = sum_of(m, m->errors, NULL), rate = m->use_per_error;
    if (!m->goal.savings || !m->goal.margin || !(all > 0))
        return false;
    if (rate == 0 && can_forecast(m->goal.whole))
        rate = m->goal.whole->with_margin / all;
    return rate * sum_of(m, m->errors, quantized) > doubt;
}

/* Ranking takes many trials, so it ends once the error proves to lie in too many layers. */
static bool is_hopeless(const mixer *m)
{
    const hn_mixing_goal *goal = &m->goal;
    if (!goal->has_rival || m->best)
        return false;
    double kept =
        fmax(m->likely_kept, hn_share_to_keep_of(m->errors, goal->savings, m->layers->all.count,
                                                 goal->whole->used));
    return hn_cost_when_mixed(goal->float_cost, goal->quantized_cost, kept) >= goal->to_beat;
}

static bool is_too_costly(const mixer *m, const bool *quantized)
{
    double saved = sum_of(m, m->goal.savings, quantized);
    return !m->best && hn_cost_when_mixed(m->goal.float_cost, m->goal.quantized_cost, 1 - saved) >=
                           m->goal.to_beat;
}

static bool falls_short(void *user, const bool *quantized)
{
    const mixer *m = user;
    return must_miss(m, quantized) && !is_too_costly(m, quantized) && !is_hopeless(m);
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
    m->out->trials++;
    hone_status status = judge(m, scratch, quantized, false, &verdict, err);
    *passes = status == HONE_OK && hn_keeps_budget(&verdict, m->goal.margin);
    if (status == HONE_OK && verdict.samples) {
        double error = sum_of(m, m->errors, quantized);
        if (error > 0 && can_forecast(&verdict))
            m->use_per_error = verdict.with_margin / error;
        if (m->goal.savings && can_forecast(&verdict))
            m->likely_kept =
                1 - sum_of(m, m->goal.savings, quantized) * (1 - hn_share_to_keep(verdict.used));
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
    if (savings && is_hopeless(m))
        return hn_fail(err, HONE_ERROR_CANCELLED, "too many layers would stay in float");
    if (savings) {
        double saved = sum_of(m, savings, quantized);
        /* This choice is too costly to be the best. Reporting that it meets the budget makes the
         * ranking try fewer kept layers. */
        *meets = is_too_costly(m, quantized);
        size_t most = m->bed->judge->stepping.decoder ? MOST_FOR_A_DECODER : MOST_REFINEMENTS;
        bool futile =
            m->best && (m->refinements == most || saved < sum_of(m, savings, m->best) + least_gain);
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
    m.scratch = hn_arena_new();
    hn_ranked_layers ranked;
    hone_status status = hn_rank_layers(
        arena, &(hn_ranking_problem){count, rank_group, check_choice, &m, falls_short}, &ranked,
        err);
    hn_arena_free(m.scratch);
    hn_progress(bed->logger, "searching", most_trials(&m), most_trials(&m));
    if (m.best)
        list_kept(&m);
    return status == HONE_ERROR_CANCELLED ? HONE_OK : status;
}
