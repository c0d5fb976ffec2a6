#include "pipeline/layer_trials.h"

#include "pipeline/quantize_calibrate.h"

/* Nodes that share a name can only be excluded together, so they are one layer. */
static void list_layers(hn_layer_trials *t, const hn_quant_scope *scope)
{
    hn_map seen = {.arena = scope->arena};
    for (size_t i = 0; i < scope->entries.count; i++) {
        hn_quant_entry *entry = &scope->entries.items[i];
        void **slot = hn_map_slot(&seen, hn_bytes_of(entry->node));
        if (!entry->reason && !*slot) {
            *slot = entry;
            HN_PUSH(scope->arena, t->layers, entry);
        }
    }
}

/* On the samples that calibrated it a layer never clips, so there that harm would not show. */
static hone_status prepare_ranking(hn_layer_trials *t, hn_arena *arena, size_t most,
                                   hone_error *err)
{
    const hn_quantizer *quantizer = t->quantizer;
    hn_picks fitting = t->judge->fitting, others = {0};
    t->ranker = *quantizer;
    t->ranking = hn_picks_thin(arena, fitting, most);
    if (!hn_wants_calibration(quantizer->options, quantizer->recipe) || fitting.count < 2)
        return HONE_OK;
    t->ranking = hn_picks_thin(arena, t->ranking, (fitting.count + 2) / 3);
    for (size_t i = 0, next = 0; i < fitting.count; i++) {
        if (next < t->ranking.count && fitting.items[i] == t->ranking.items[next])
            next++;
        else
            HN_PUSH(arena, others, fitting.items[i]);
    }
    return hn_recalibrate(arena, t->judge, others, &t->ranker, err);
}

static hone_status quantize_some(const hn_layer_trials *t, const hn_quantizer *quantizer,
                                 hn_arena *arena, const bool *quantized, hn_quant_scope *scope,
                                 hn_model **model, hone_error *err)
{
    *scope = hn_quantizer_scope(arena, quantizer);
    for (size_t i = 0; i < t->layers.count; i++) {
        if (!quantized[i])
            hn_quant_exclude(scope, t->layers.items[i]->node, HN_KEPT_FOR_BUDGET);
    }
    return hn_quantizer_run(quantizer, scope, model, err);
}

hone_status hn_layer_trials_open(const hn_quantizer *quantizer, hn_judge *judge,
                                 const hn_quant_scope *scope, size_t most_ranking_samples,
                                 hn_layer_trials *out, hone_error *err)
{
    *out = (hn_layer_trials){.quantizer = quantizer, .judge = judge};
    list_layers(out, scope);
    return prepare_ranking(out, scope->arena, most_ranking_samples, err);
}

hone_status hn_layer_trials_make(const hn_layer_trials *trials, hn_arena *arena,
                                 const bool *quantized, hn_quant_scope *scope, hn_model **model,
                                 hone_error *err)
{
    return quantize_some(trials, trials->quantizer, arena, quantized, scope, model, err);
}

static hone_status measure_harm(const hn_layer_trials *t, hn_arena *scratch, const bool *quantized,
                                double *harm, hone_error *err)
{
    hn_quant_scope scope;
    hn_model *model;
    HN_TRY(quantize_some(t, &t->ranker, scratch, quantized, &scope, &model, err));
    /* Some nodes are quantized only along with their neighbours. */
    if (scope.quantized == 0)
        return HONE_OK;
    hn_judge *judge = t->judge;
    hn_session_options how = judge->candidates;
    how.prepack = false; /* which takes longer than a few samples */
    how.any_placement = true;
    hn_session *session;
    hn_score score;
    HN_TRY(hn_session_open(scratch, judge->bench.runtime, model, how, &session, err));
    HN_TRY(hn_judge_score(judge, scratch, session, t->ranking, &score, err));
    for (size_t i = 0; i < score.comparison.output_count; i++)
        *harm += hn_harm_of(&score.comparison.outputs[i]);
    return HONE_OK;
}

hone_status hn_layer_trials_harm(const hn_layer_trials *trials, const bool *quantized, double *harm,
                                 hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    *harm = 0;
    hone_status status = measure_harm(trials, scratch, quantized, harm, err);
    hn_arena_free(scratch);
    return status;
}

void hn_put_kept_layer(json_t *list, const hn_quant_entry *layer, double harm)
{
    json_t *object = hn_put_object(list, NULL);
    hn_put_string(object, "node", layer->node);
    hn_put_string(object, "op_type", layer->op_type);
    hn_put_real(object, "sensitivity", harm);
}
