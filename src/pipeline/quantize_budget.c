#include "pipeline/quantize_budget.h"

#include <math.h>

#include "format/format.h"
#include "pipeline/layer_trials.h"
#include "quant/mixed.h"

typedef struct search {
    hn_judge *judge;
    hn_layer_trials mixing;
    size_t trials;
    double closest; /* the best cosine of a trial on the judging samples */
} search;

/* A larger model takes longer for each sample, and averages over more values in it. */
static size_t ranking_sample_count(const hn_model *model)
{
    const double fewest = 4, most = 64, bytes_per_trial = 256e6;
    return (size_t)fmin(most, fmax(fewest, bytes_per_trial / (double)hn_model_encoded_size(model)));
}

typedef struct outcome {
    double cosine;
    bool meets;
} outcome;

static hone_status try_model(search *s, const hn_model *model, outcome *out, hone_error *err)
{
    hn_judge *judge = s->judge;
    hn_arena *scratch = hn_arena_new();
    hn_session *session;
    hn_score score;
    hone_status status =
        hn_session_open(scratch, judge->bench.runtime, model, judge->candidates, &session, err);
    if (status == HONE_OK)
        status = hn_judge_score(judge, scratch, session, judge->judging, &score, err);
    if (status == HONE_OK)
        *out = (outcome){score.comparison.min_cosine, hn_score_meets(&score, judge->bench.options)};
    hn_arena_free(scratch);
    return status;
}

/* About what ranking every layer takes. Most searches end far sooner. */
static size_t most_trials(const search *s)
{
    size_t usual = s->mixing.layers.count * 3 / 2 + 24;
    return usual > s->trials ? usual : s->trials + 1;
}

static hone_status measure_harm(void *user, const bool *quantized, double *harm, hone_error *err)
{
    search *s = user;
    const hn_logger *logger = &s->mixing.quantizer->options->logger;
    hn_progress(logger, "searching", s->trials, most_trials(s));
    HN_TRY(hn_layer_trials_harm(&s->mixing, quantized, harm, err));
    hn_log(logger, HONE_LOG_DEBUG, "budget", "trial %zu, ranking: harm %.3g", ++s->trials, *harm);
    return HONE_OK;
}

static hone_status check_budget(void *user, const bool *quantized, bool *meets, hone_error *err)
{
    search *s = user;
    const hn_logger *logger = &s->mixing.quantizer->options->logger;
    hn_progress(logger, "searching", s->trials, most_trials(s));
    hn_arena *scratch = hn_arena_new();
    hn_quant_scope scope;
    hn_model *model;
    hone_status status = hn_layer_trials_make(&s->mixing, scratch, quantized, &scope, &model, err);
    /* Some nodes are quantized only along with their neighbours. */
    outcome found = {.cosine = 1, .meets = true};
    if (status == HONE_OK && scope.quantized)
        status = try_model(s, model, &found, err);
    hn_arena_free(scratch);
    HN_TRY(status);
    hn_log(logger, HONE_LOG_DEBUG, "budget",
           "trial %zu, judging with %zu layers quantized: cosine %.6f", ++s->trials,
           scope.quantized, found.cosine);
    if (scope.quantized)
        s->closest = fmax(s->closest, found.cosine);
    *meets = found.meets;
    return HONE_OK;
}

/* Leaves `scope` and `model` alone if nothing would be quantized. */
static hone_status adopt(const search *s, hn_kept_layers kept, hn_quant_scope *scope,
                         hn_model **model, json_t *record, hone_error *err)
{
    bool *quantized = HN_ARRAY(scope->arena, bool, s->mixing.layers.count);
    for (size_t i = 0; i < s->mixing.layers.count; i++)
        quantized[i] = true;
    for (size_t i = 0; i < kept.count; i++)
        quantized[kept.items[i].layer] = false;
    hn_quant_scope fewer;
    hn_model *mixed;
    HN_TRY(hn_layer_trials_make(&s->mixing, scope->arena, quantized, &fewer, &mixed, err));
    if (fewer.quantized == 0) {
        hn_put_real(record, "closest_cosine", s->closest);
        return HONE_OK;
    }
    *scope = fewer;
    *model = mixed;
    json_t *list = hn_put_array(record, "kept");
    for (size_t i = 0; i < kept.count; i++)
        hn_put_kept_layer(list, s->mixing.layers.items[kept.items[i].layer], kept.items[i].harm);
    return HONE_OK;
}

hone_status hn_meet_budget(const hn_quantizer *quantizer, hn_judge *judge, hn_quant_scope *scope,
                           hn_model **model, json_t *result, hone_error *err)
{
    const hn_logger *logger = &quantizer->options->logger;
    search s = {.judge = judge};
    outcome whole;
    HN_TRY(try_model(&s, *model, &whole, err));
    if (whole.meets || scope->quantized == 0)
        return HONE_OK;
    hn_log(logger, HONE_LOG_INFO, "budget",
           "the budget is missed, so looking for layers to keep in float");
    s.closest = whole.cosine;
    HN_TRY(hn_layer_trials_open(quantizer, judge, scope, ranking_sample_count(quantizer->model),
                                &s.mixing, err));
    hn_mixed_problem problem = {s.mixing.layers.count, measure_harm, check_budget, &s};
    hn_kept_layers kept;
    HN_TRY(hn_mixed_search(scope->arena, &problem, &kept, err));
    hn_progress(logger, "searching", most_trials(&s), most_trials(&s));

    json_t *record = hn_put_object(result, "search");
    hn_put_int(record, "layers", (int64_t)s.mixing.layers.count);
    hn_put_int(record, "trials", (int64_t)s.trials);
    hn_put_int(record, "ranking_samples", (int64_t)s.mixing.ranking.count);
    return adopt(&s, kept, scope, model, record, err);
}
