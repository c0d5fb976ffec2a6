#include "commands/quantize/layers.h"

typedef struct source {
    hn_quantizer quantizer;
    hn_quantizer ranker; /* calibrated without the ranking samples */
    hn_layers layers;
} source;

/* Nodes that share a name can only be excluded together, so they are one layer. */
static void list_layers(hn_layers *layers, const hn_quant_scope *scope)
{
    hn_map seen = {.arena = scope->arena};
    for (size_t i = 0; i < scope->entries.count; i++) {
        hn_quant_entry *entry = &scope->entries.items[i];
        void **slot = hn_map_slot(&seen, hn_bytes_of(entry->node));
        if (!entry->reason && !*slot) {
            *slot = entry;
            HN_PUSH(scope->arena, layers->all, entry);
        }
    }
}

/* On the samples that calibrated it a layer never clips, so there that error would not show. */
static hone_status prepare_ranking(source *s, const hn_quantize_job *job, const hn_testbed *bed,
                                   hone_error *err)
{
    hn_arena *arena = job->bench->arena;
    const hn_quantizer *quantizer = &s->quantizer;
    hn_picks fitting = bed->split.fitting, others = {0}, *ranking = &s->layers.ranking;
    size_t count = job->shared ? hn_quick_ranking_sample_count(quantizer->model, bed->judge)
                               : hn_ranking_sample_count(quantizer->model);
    *ranking = hn_picks_thin(arena, fitting, count);
    bool clips =
        job->recipe.mode == HN_QUANT_STATIC || job->recipe.activation_scale == HN_SCALE_FIXED;
    if (!clips || !hn_wants_calibration(job) || fitting.count < 2 || count < 2)
        return HONE_OK;
    *ranking = hn_picks_thin(arena, *ranking, (fitting.count + 2) / 3);
    for (size_t i = 0, next = 0; i < fitting.count; i++) {
        if (next < ranking->count && fitting.items[i] == ranking->items[next])
            next++;
        else
            HN_PUSH(arena, others, fitting.items[i]);
    }
    return hn_recalibrate(job, bed, others, &s->ranker, err);
}

static hone_status quantize_some(void *user, hn_arena *arena, const bool *quantized,
                                 bool for_ranking, const hn_model **out, hone_error *err)
{
    const source *s = user;
    const hn_quantizer *quantizer = for_ranking ? &s->ranker : &s->quantizer;
    hn_quant_scope scope = hn_quantizer_scope(arena, quantizer);
    bool is_asked = false;
    for (size_t i = 0; i < s->layers.all.count; i++) {
        is_asked |= quantized[i];
        if (!quantized[i] && s->layers.widens && !for_ranking)
            hn_quant_widen(&scope, s->layers.all.items[i]->node);
        else if (!quantized[i])
            hn_quant_exclude(&scope, s->layers.all.items[i]->node, HN_KEPT_FOR_BUDGET);
    }
    hn_model *model;
    HN_TRY(hn_quantizer_run(quantizer, &scope, &model, err));
    *out = scope.quantized || !is_asked ? model : NULL;
    return HONE_OK;
}

hone_status hn_layers_open(const hn_quantize_job *job, const hn_testbed *bed,
                           const hn_quantizer *quantizer, const hn_quant_scope *scope, bool widens,
                           hn_layers *out, hone_error *err)
{
    source *s = HN_NEW(scope->arena, source);
    *s = (source){*quantizer, *quantizer, {.widens = widens, .make = quantize_some, .user = s}};
    list_layers(&s->layers, scope);
    HN_TRY(prepare_ranking(s, job, bed, err));
    *out = s->layers;
    return HONE_OK;
}
