#include "pipeline/quantize_budget.h"

#include <math.h>

#include "format/format.h"
#include "pipeline/quantize_calibrate.h"
#include "quant/mixed.h"

typedef struct search {
    const hn_quantizer *quantizer;
    hn_judge *judge;
    HN_VEC(const hn_quant_entry *) layers;
    hn_picks ranking;    /* some of the fitting samples */
    hn_quantizer ranker; /* calibrated without those */
    size_t trials;
    double closest; /* the best cosine of a trial on the judging samples */
} search;

/* Nodes that share a name can only be excluded together, so they are one layer. */
static void list_layers(search *s, const hn_quant_scope *scope)
{
    hn_map seen = {.arena = scope->arena};
    for (size_t i = 0; i < scope->entries.count; i++) {
        hn_quant_entry *entry = &scope->entries.items[i];
        void **slot = hn_map_slot(&seen, hn_bytes_of(entry->node));
        if (!entry->reason && !*slot) {
            *slot = entry;
            HN_PUSH(scope->arena, s->layers, entry);
        }
    }
}

/* A larger model takes longer for each sample, and averages over more values in it. */
static size_t ranking_sample_count(const hn_model *model)
{
    const double fewest = 4, most = 64, bytes_per_trial = 256e6;
    return (size_t)fmin(most, fmax(fewest, bytes_per_trial / (double)hn_model_encoded_size(model)));
}

/* On the samples that calibrated it a layer never clips, so there that harm would not show. */
static hone_status prepare_ranking(search *s, hn_arena *arena, hone_error *err)
{
    const hn_quantizer *quantizer = s->quantizer;
    hn_picks fitting = s->judge->fitting, others = {0};
    s->ranker = *quantizer;
    s->ranking = hn_picks_thin(arena, fitting, ranking_sample_count(quantizer->model));
    if (!hn_wants_calibration(quantizer->options, quantizer->recipe) || fitting.count < 2)
        return HONE_OK;
    s->ranking = hn_picks_thin(arena, s->ranking, (fitting.count + 2) / 3);
    for (size_t i = 0, next = 0; i < fitting.count; i++) {
        if (next < s->ranking.count && fitting.items[i] == s->ranking.items[next])
            next++;
        else
            HN_PUSH(arena, others, fitting.items[i]);
    }
    return hn_recalibrate(arena, s->judge, others, &s->ranker, err);
}

static hone_status quantize_some(const search *s, const hn_quantizer *quantizer, hn_arena *arena,
                                 const bool *quantized, hn_quant_scope *scope, hn_model **model,
                                 hone_error *err)
{
    *scope = hn_quantizer_scope(arena, quantizer);
    for (size_t i = 0; i < s->layers.count; i++) {
        if (!quantized[i])
            hn_quant_exclude(scope, s->layers.items[i]->node, "kept in float for the budget");
    }
    return hn_quantizer_run(quantizer, scope, model, err);
}

/* Like 1 - cosine, it grows with the square of the error. It is 1 - C at the edge of budget C. */
static double harm_of(const hn_comparison *comparison)
{
    const double ruin = 1e6;
    double sum = 0;
    for (size_t i = 0; i < comparison->output_count; i++) {
        const hn_difference *output = &comparison->outputs[i];
        double stretch = output->norm_ratio - 1;
        sum +=
            output->mismatch ? ruin : fmin(ruin, fmax(1 - output->cosine, stretch * stretch / 2));
    }
    return sum;
}

typedef struct outcome {
    double harm, cosine;
    bool meets;
} outcome;

static hone_status try_model(search *s, const hn_model *model, bool for_ranking, outcome *out,
                             hone_error *err)
{
    hn_judge *judge = s->judge;
    hn_session_options how = judge->candidates;
    how.prepack = !for_ranking; /* which takes longer than a few samples */
    hn_arena *scratch = hn_arena_new();
    hn_session *session;
    hn_score score;
    hone_status status = hn_session_open(scratch, judge->bench.runtime, model, how, &session, err);
    if (status == HONE_OK)
        status = hn_judge_score(judge, scratch, session, for_ranking ? s->ranking : judge->judging,
                                &score, err);
    if (status == HONE_OK)
        *out = (outcome){harm_of(&score.comparison), score.comparison.min_cosine,
                         hn_score_meets(&score, judge->bench.options)};
    hn_arena_free(scratch);
    return status;
}

/* About what ranking every layer takes. Most searches end far sooner. */
static size_t most_trials(const search *s)
{
    size_t usual = s->layers.count * 3 / 2 + 24;
    return usual > s->trials ? usual : s->trials + 1;
}

static hone_status try_layers(search *s, const bool *quantized, bool for_ranking, outcome *out,
                              hone_error *err)
{
    const hn_logger *logger = &s->quantizer->options->logger;
    hn_progress(logger, "searching", s->trials, most_trials(s));
    hn_arena *scratch = hn_arena_new();
    hn_quant_scope scope;
    hn_model *model;
    const hn_quantizer *quantizer = for_ranking ? &s->ranker : s->quantizer;
    hone_status status = quantize_some(s, quantizer, scratch, quantized, &scope, &model, err);
    /* Some nodes are quantized only along with their neighbours. */
    *out = (outcome){.cosine = 1, .meets = true};
    if (status == HONE_OK && scope.quantized)
        status = try_model(s, model, for_ranking, out, err);
    hn_arena_free(scratch);
    HN_TRY(status);
    hn_log(logger, HONE_LOG_DEBUG, "budget", "trial %zu, %s with %zu layers quantized: cosine %.6f",
           ++s->trials, for_ranking ? "ranking" : "judging", scope.quantized, out->cosine);
    if (!for_ranking && scope.quantized)
        s->closest = fmax(s->closest, out->cosine);
    return HONE_OK;
}

static hone_status measure_harm(void *user, const bool *quantized, double *harm, hone_error *err)
{
    outcome found;
    HN_TRY(try_layers(user, quantized, true, &found, err));
    *harm = found.harm;
    return HONE_OK;
}

static hone_status check_budget(void *user, const bool *quantized, bool *meets, hone_error *err)
{
    outcome found;
    HN_TRY(try_layers(user, quantized, false, &found, err));
    *meets = found.meets;
    return HONE_OK;
}

static void put_kept(const search *s, hn_kept_layers kept, json_t *list)
{
    for (size_t i = 0; i < kept.count; i++) {
        const hn_quant_entry *layer = s->layers.items[kept.items[i].layer];
        json_t *object = hn_put_object(list, NULL);
        hn_put_string(object, "node", layer->node);
        hn_put_string(object, "op_type", layer->op_type);
        hn_put_real(object, "sensitivity", kept.items[i].harm);
    }
}

/* Leaves `scope` and `model` alone if nothing would be quantized. */
static hone_status adopt(const search *s, hn_kept_layers kept, hn_quant_scope *scope,
                         hn_model **model, json_t *record, hone_error *err)
{
    bool *quantized = HN_ARRAY(scope->arena, bool, s->layers.count);
    for (size_t i = 0; i < s->layers.count; i++)
        quantized[i] = true;
    for (size_t i = 0; i < kept.count; i++)
        quantized[kept.items[i].layer] = false;
    hn_quant_scope fewer;
    hn_model *mixed;
    HN_TRY(quantize_some(s, s->quantizer, scope->arena, quantized, &fewer, &mixed, err));
    if (fewer.quantized == 0) {
        hn_put_real(record, "closest_cosine", s->closest);
        return HONE_OK;
    }
    *scope = fewer;
    *model = mixed;
    put_kept(s, kept, hn_put_array(record, "kept"));
    return HONE_OK;
}

hone_status hn_meet_budget(const hn_quantizer *quantizer, hn_judge *judge, hn_quant_scope *scope,
                           hn_model **model, json_t *result, hone_error *err)
{
    const hn_logger *logger = &quantizer->options->logger;
    search s = {.quantizer = quantizer, .judge = judge};
    outcome whole;
    HN_TRY(try_model(&s, *model, false, &whole, err));
    list_layers(&s, scope);
    if (whole.meets || s.layers.count == 0)
        return HONE_OK;
    hn_log(logger, HONE_LOG_INFO, "budget",
           "the budget is missed, so looking for layers to keep in float");
    s.closest = whole.cosine;
    HN_TRY(prepare_ranking(&s, scope->arena, err));
    hn_mixed_problem problem = {s.layers.count, measure_harm, check_budget, &s};
    hn_kept_layers kept;
    HN_TRY(hn_mixed_search(scope->arena, &problem, &kept, err));
    hn_progress(logger, "searching", most_trials(&s), most_trials(&s));

    json_t *record = hn_put_object(result, "search");
    hn_put_int(record, "layers", (int64_t)s.layers.count);
    hn_put_int(record, "trials", (int64_t)s.trials);
    hn_put_int(record, "ranking_samples", (int64_t)s.ranking.count);
    return adopt(&s, kept, scope, model, record, err);
}
