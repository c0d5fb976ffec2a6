#include "pipeline/search.h"

#include "base/system.h"
#include "pipeline/quantize_recipe.h"
#include "pipeline/quantizers.h"
#include "pipeline/search_choose.h"
#include "pipeline/search_record.h"

/* Under auto a flag must suit the precisions that are tried with or without samples. */
static hone_status check_for_auto(const hn_options *options, hone_error *err)
{
    if (options->calibration_save || options->calibration_load.count)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "a calibration file serves one precision; state it with --precision");
    hn_quant_recipe recipe;
    HN_TRY(hn_choose_recipe(options, HN_PRECISION_DYNAMIC, &recipe, err));
    if (hn_quantizer_check(options, &recipe, NULL) == HONE_OK)
        return HONE_OK;
    HN_TRY(hn_choose_recipe(options, HN_PRECISION_INT8, &recipe, err));
    return hn_quantizer_check(options, &recipe, err);
}

hone_status hn_search_check(const hn_options *options, hone_error *err)
{
    bool stated = options->precision != HN_PRECISION_AUTO;
    if (options->no_quant && stated && options->precision != HN_PRECISION_FP32)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "--no-quant contradicts --precision %s; drop one",
                       hn_precision_name(options->precision));
    if (!stated && !options->no_quant)
        return check_for_auto(options, err);
    hn_quant_recipe recipe;
    return hn_choose_recipe(options, stated ? options->precision : HN_PRECISION_FP32, &recipe, err);
}

static const hn_figures *figures_to_ship(const hn_found *found)
{
    return found->made.quantized   ? &found->measured.quantized
           : found->made.optimized ? &found->measured.optimized
                                   : &found->measured.original;
}

/* Makes the models as a later build will from the recipe, with every rewrite verified. */
static hone_status deliver(hn_arena *arena, hn_seeker *s, const hn_trial *trial, hn_found *out,
                           hone_error *err)
{
    HN_TRY(hn_plan_recipe(s, &trial->plan, &out->recipe, err));
    /* The optimizer spares excluded nodes, but a float recipe's config has no place for them. */
    if (!hn_recipe_quantizes(&out->recipe))
        out->recipe.exclude_nodes = (hn_strings){0};
    HN_TRY(hn_make(arena, s->original, s->judge, &out->recipe, &out->made, err));
    return hn_measure_made(arena, s->original, s->judge, &out->made, &out->measured, err);
}

/* The last measurement is a fresh one, and has the last word. */
static const char *objection_to(const hn_seeker *s, const hn_found *found)
{
    const hn_figures *figures = figures_to_ship(found);
    bool has_budget = hn_seeker_chooses_precision(s) || hn_has_budget(s->options);
    if (found->measured.compared && has_budget && !figures->within_budget)
        return "misses the budget";
    bool slower = hn_get_real(hn_get(figures->record, "speedup"), "high") < 1;
    return slower && !hn_search_is_bound(s->options) ? "slower than the input" : NULL;
}

static hone_status conclude(hn_arena *arena, hn_seeker *s, hn_found *out, hone_error *err)
{
    hn_trial *winner;
    for (;; s->champions.count--) {
        winner = hn_seeker_best(s);
        bool is_last = s->champions.count == 1;
        if (winner->problem && !is_last)
            continue;
        hone_error why;
        hone_status status = deliver(arena, s, winner, out, &why);
        if (status != HONE_OK && (is_last || hn_search_is_bound(s->options)))
            return hn_fail(err, status, "%s", why.message);
        if (status != HONE_OK)
            hn_trial_fail(s, winner, why.message);
        else if (is_last || !(winner->outcome = objection_to(s, out)))
            break;
    }
    out->misses_budget = hn_has_budget(s->options) && out->made.quantized &&
                         out->measured.compared && !out->measured.quantized.within_budget;
    hn_search_explain_kept(&winner->plan, out->made.quantization);
    out->reason = hn_search_reason(s, winner);
    hn_search_record(s, winner);
    return HONE_OK;
}

hone_status hn_search(hn_arena *arena, const hn_model *original, hn_judge *judge,
                      const hn_options *options, hn_found *out, hone_error *err)
{
    *out = (hn_found){.record = hn_document_new(arena)};
    hn_put_array(out->record, "candidates");
    hn_put_array(out->record, "skipped");
    hn_seeker s = {arena,
                   original,
                   judge,
                   options,
                   out->record,
                   .timed = !judge->problem && !judge->off_target,
                   .keeps_margin = true,
                   .harmless = {.arena = arena},
                   .start = hn_wall_time()};
    judge->by_sample = true;
    hone_status status = hn_search_choose(&s, err);
    judge->by_sample = false;
    for (size_t i = 0; i < s.trials.count; i++)
        hn_trial_free(s.trials.items[i]);
    HN_TRY(status);
    hn_progress(&options->logger, "searching", s.trials.count, s.trials.count);
    return conclude(arena, &s, out, err);
}
