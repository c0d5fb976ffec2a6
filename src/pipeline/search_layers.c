#include "pipeline/search_layers.h"

#include <math.h>

#include "pipeline/layer_trials.h"
#include "pipeline/quantize_calibrate.h"
#include "pipeline/quantize_recipe.h"
#include "pipeline/search_decide.h"
#include "quant/mixed.h"

/* Once some choice keeps the budget, only so many more are judged. Each gains less than the last,
 * and fits the judging samples a little more. */
enum { MOST_REFINEMENTS = 5 };

typedef struct mixer {
    hn_seeker *s;
    hn_arena *arena;
    const hn_trial *whole;
    double to_beat;
    hn_options recipe;
    hn_quant_recipe quant;
    hn_quantizer quantizer;
    hn_layer_trials trials;

    double *shares; /* of what quantizing saves, by layer */
    double *harms;  /* the same, from the smallest group that was measured */
    double strain_per_harm;
    size_t ranked, judged, refinements;

    bool *best; /* what is quantized in the best choice so far, or NULL */
} mixer;

/* A layer that saves no time still saves bytes, and one that saves no bytes still saves time. */
static void weigh_layers(mixer *m)
{
    const hn_survey *survey = &m->s->survey;
    const double lesser_goal = 0.02;
    double by_size = m->s->options->build.for_size ? 1 - lesser_goal : lesser_goal, total = 0;
    size_t count = m->trials.layers.count;
    m->shares = HN_ARRAY(m->arena, double, count);
    for (size_t i = 0; i < count; i++) {
        const hn_surveyed *layer = hn_survey_find(survey, m->trials.layers.items[i]->node);
        double share = 1 / (double)count;
        if (layer && survey->weights)
            share = (1 - by_size) * layer->share +
                    by_size * (double)layer->weights / (double)survey->weights;
        total += m->shares[i] = fmax(share, lesser_goal / (double)count);
    }
    for (size_t i = 0; i < count; i++)
        m->shares[i] /= total;
}

static double sum_of(const mixer *m, const double *values, const bool *chosen)
{
    double sum = 0;
    for (size_t i = 0; i < m->trials.layers.count; i++)
        sum += !chosen || chosen[i] ? values[i] : 0;
    return sum;
}

static hone_status check_time(mixer *m, hone_error *err)
{
    return hn_seeker_goes_on(m->s) ? HONE_OK : hn_fail(err, HONE_ERROR_CANCELLED, "time is up");
}

/* The harm for the saving of a typical member, which bounds that of any member, roughly. */
static hone_status rank_group(void *user, const bool *quantized, double *rank, hone_error *err)
{
    mixer *m = user;
    double harm, members = 0;
    HN_TRY(check_time(m, err));
    HN_TRY(hn_layer_trials_harm(&m->trials, quantized, &harm, err));
    m->ranked++;
    for (size_t i = 0; i < m->trials.layers.count; i++)
        members += quantized[i];
    for (size_t i = 0; i < m->trials.layers.count; i++)
        m->harms[i] = quantized[i] ? harm / members : m->harms[i];
    *rank = harm / (sum_of(m, m->shares, quantized) / members);
    return HONE_OK;
}

static hn_plan plan_of(const mixer *m, const bool *quantized)
{
    hn_strings names = {0};
    for (size_t i = 0; i < m->trials.layers.count; i++) {
        if (!quantized[i])
            HN_PUSH(m->arena, names, m->trials.layers.items[i]->node);
    }
    hn_plan plan = m->whole->plan;
    hn_plan_keep(m->s, &plan, names);
    return plan;
}

/* Small harms add up. Large ones multiply, or level off. */
static bool is_mild(const mixer *m, const hn_trial *trial)
{
    const double mild_harm = 0.1;
    return trial->strain * (1 - hn_budget(m->s->options)) < mild_harm;
}

/* It is no row of the table, and needs no calibration of its own. */
static hone_status judge_choice(mixer *m, const bool *quantized, bool *holds, hone_error *err)
{
    hn_trial *trial = hn_trial_begin(m->s, plan_of(m, quantized), m->whole);
    hn_quant_scope scope;
    hn_model *model = NULL;
    hone_status status =
        hn_layer_trials_make(&m->trials, trial->store, quantized, &scope, &model, err);
    trial->made.quantized = model;
    trial->screened = true;
    *holds = status == HONE_OK && hn_trial_holds(m->s, trial);
    double harm = sum_of(m, m->harms, quantized);
    if (trial->scored && harm > 0 && is_mild(m, trial))
        m->strain_per_harm = trial->strain / harm;
    if (*holds && scope.quantized)
        m->best = HN_COPY(m->arena, bool, quantized, m->trials.layers.count);
    hn_trial_free(trial);
    m->judged++;
    return status;
}

/* By the forecast from the harms, which says nothing of points of accuracy. */
static bool must_miss(const mixer *m, const bool *quantized)
{
    const double doubt = 1.15;
    double all = sum_of(m, m->harms, NULL);
    if (m->s->options->max_accuracy_drop >= 0 || !m->s->keeps_margin || !(all > 0))
        return false;
    double rate = m->strain_per_harm;
    if (rate == 0 && is_mild(m, m->whole))
        rate = m->whole->strain / all;
    return rate * sum_of(m, m->harms, quantized) > doubt;
}

static hone_status check_choice(void *user, const bool *quantized, bool *meets, hone_error *err)
{
    mixer *m = user;
    const double least_gain = 0.005;
    HN_TRY(check_time(m, err));
    double share = sum_of(m, m->shares, quantized);
    double cost = hn_cost_when_mixed(hn_trial_cost(m->s, m->s->plain),
                                     hn_trial_cost(m->s, m->whole), 1 - share);
    /* To call a choice that cannot win enough sends the search back to fewer kept layers. */
    *meets = !m->best && cost >= m->to_beat;
    bool futile = m->best && (m->refinements == MOST_REFINEMENTS ||
                              share < sum_of(m, m->shares, m->best) + least_gain);
    if (*meets || futile || must_miss(m, quantized))
        return HONE_OK;
    m->refinements += m->best != NULL;
    return judge_choice(m, quantized, meets, err);
}

/* A larger model takes longer for each sample, and averages over more values in it. */
static size_t ranking_sample_count(const hn_seeker *s)
{
    const double fewest = 2, most = 64, bytes_per_trial = 256e6;
    return (size_t)fmin(most, fmax(fewest, bytes_per_trial / (double)s->plain->bytes));
}

static hone_status mix(mixer *m, hone_error *err)
{
    hn_seeker *s = m->s;
    const hn_model *clean = m->whole->made.optimized ? m->whole->made.optimized : s->original;
    HN_TRY(hn_plan_quiet_recipe(s, &m->whole->plan, &m->recipe, err));
    HN_TRY(hn_choose_recipe(&m->recipe, m->recipe.precision, &m->quant, err));
    HN_TRY(hn_quantizer_open(m->arena, clean, &m->recipe, &m->quant, &m->quantizer, err));
    HN_TRY(hn_calibrate(m->arena, s->original, s->judge, &m->quantizer, hn_document_new(m->arena),
                        err));
    hn_quant_scope scope = hn_quantizer_scope(m->arena, &m->quantizer);
    hn_model *model;
    HN_TRY(hn_quantizer_run(&m->quantizer, &scope, &model, err));
    HN_TRY(hn_layer_trials_open(&m->quantizer, s->judge, &scope, ranking_sample_count(s),
                                &m->trials, err));
    if (m->trials.layers.count < 2)
        return HONE_OK;
    weigh_layers(m);
    m->harms = HN_ARRAY(m->arena, double, m->trials.layers.count);
    hn_mixed_problem problem = {m->trials.layers.count, rank_group, check_choice, m};
    hn_kept_layers kept;
    return hn_mixed_search(m->arena, &problem, &kept, err);
}

/* In the form that the quantization stage gives its own search. */
static json_t *describe_best(const mixer *m)
{
    size_t count = m->trials.layers.count;
    json_t *record = hn_document_new(m->s->arena);
    hn_put_int(record, "layers", (int64_t)count);
    hn_put_int(record, "trials", (int64_t)(m->ranked + m->judged));
    hn_put_int(record, "ranking_samples", (int64_t)m->trials.ranking.count);
    json_t *kept = hn_put_array(record, "kept");
    for (bool *listed = HN_COPY(m->arena, bool, m->best, count);;) {
        size_t worst = count;
        for (size_t i = 0; i < count; i++) {
            if (!listed[i] && (worst == count || m->harms[i] > m->harms[worst]))
                worst = i;
        }
        if (worst == count)
            return record;
        listed[worst] = true;
        hn_put_kept_layer(kept, m->trials.layers.items[worst], m->harms[worst]);
    }
}

hn_trial *hn_search_layers(hn_seeker *s, const hn_trial *whole, double to_beat)
{
    if (!hn_seeker_goes_on(s))
        return NULL;
    const hn_logger *logger = &s->options->logger;
    hn_log(logger, HONE_LOG_INFO, "search", "%s needs some layers in float; ranking them",
           hn_precision_words(whole->plan.precision));
    mixer m = {s, hn_arena_new(), whole, .to_beat = to_beat};
    hone_error why;
    if (mix(&m, &why) != HONE_OK)
        hn_log(logger, HONE_LOG_DEBUG, "search", "the ranking stops: %s", why.message);
    hn_log(logger, HONE_LOG_DEBUG, "search", "%zu layers: %zu groups ranked, %zu choices judged",
           m.trials.layers.count, m.ranked, m.judged);
    hn_plan plan = m.best ? plan_of(&m, m.best) : whole->plan;
    plan.mixing = m.best ? describe_best(&m) : NULL;
    hn_arena_free(m.arena);
    if (!m.best)
        return NULL;
    hn_trial *mixed = hn_trial_make(s, plan, whole);
    if (hn_trial_holds(s, mixed))
        return mixed;
    hn_trial_drop(s, mixed, NULL);
    return NULL;
}
