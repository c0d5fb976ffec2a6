#include "pipeline/search_record.h"

#include <math.h>

#include "base/system.h"
#include "pipeline/layer_trials.h"

static bool misses_budget(const hn_seeker *s, const hn_trial *trial)
{
    return trial->scored && !hn_trial_kept_budget(s, trial);
}

static const char *outcome_of(const hn_seeker *s, const hn_trial *trial, const hn_trial *winner)
{
    if (trial == winner)
        return "chosen";
    if (trial->problem)
        return "failed";
    if (misses_budget(s, trial))
        return trial->meets ? "too near the budget" : "misses the budget";
    if (s->options->build.for_size && trial->bytes > winner->bytes)
        return "larger";
    if (trial->outcome)
        return trial->outcome;
    if (!s->timed)
        return "not the usual recipe";
    return trial->time > winner->time ? "slower" : s->cut_short ? "out of time" : "no faster";
}

static void put_row(const hn_seeker *s, const hn_trial *trial, const hn_trial *winner)
{
    json_t *row = hn_put_object(hn_get(s->record, "candidates"), NULL), *value;
    hn_put_string(row, "name", trial->name);
    hn_put_string(row, "precision", hn_precision_name(trial->plan.precision));
    hn_put_bool(row, "chosen", trial == winner);
    hn_put_string(row, "outcome", outcome_of(s, trial, winner));
    hn_put_string(row, "problem", trial->problem);
    const char *key;
    json_object_foreach (trial->row, key, value)
        hn_put_shared(row, key, value);
    if (trial->scored && trial != s->input)
        hn_put_real(row, "budget_used", trial->strain);
    if (trial->latency > 0 && !isnan(trial->time)) {
        hn_put_real(hn_put_object(row, "latency_ms"), "p50",
                    1000 * trial->time * s->input->latency);
        hn_put_real(hn_put_object(row, "speedup"), "median", 1 / trial->time);
    }
    json_t *kept = hn_put_array(row, "kept_in_float");
    for (size_t i = 0; i < trial->plan.kept.count; i++)
        hn_put_string(kept, NULL, trial->plan.kept.items[i]);
}

void hn_search_record(hn_seeker *s, const hn_trial *winner)
{
    for (size_t i = 0; i < s->trials.count; i++)
        put_row(s, s->trials.items[i], winner);
    hn_put_string(s->record, "goal", hn_goal_name(&s->options->build));
    hn_put_bool(s->record, "timed", s->timed);
    hn_put_bool(s->record, "cut_short", s->cut_short);
    hn_put_real(s->record, "seconds", hn_wall_time() - s->start);
    if (s->survey.profiled) {
        json_t *shares = hn_put_object(s->record, "time_shares");
        hn_put_real(shares, "convolutions", s->survey.conv);
        hn_put_real(shares, "products", s->survey.product);
        hn_put_real(shares, "thin_products", s->survey.thin);
    }
}

void hn_search_explain_kept(const hn_plan *plan, json_t *quantization)
{
    if (quantization && plan->mixing)
        hn_put_shared(quantization, "search", plan->mixing);
    const json_t *left = hn_get(quantization, "left"), *needed = hn_get(plan->mixing, "kept");
    for (size_t i = 0; i < json_array_size(left); i++) {
        json_t *entry = json_array_get(left, i);
        const char *name = hn_get_string(entry, "node"), *reason = NULL;
        for (size_t k = 0; k < plan->kept.count; k++)
            reason =
                hn_streq(plan->kept.items[k], name) ? "measured to be faster in float" : reason;
        for (size_t k = 0; reason && k < json_array_size(needed); k++) {
            if (hn_streq(hn_get_string(json_array_get(needed, k), "node"), name))
                reason = HN_KEPT_FOR_BUDGET;
        }
        if (reason)
            hn_put_string(entry, "reason", reason);
    }
}

static const char *budget_words(hn_seeker *s)
{
    const hn_options *options = s->options;
    const char *cosine = hn_format(s->arena, "a cosine of %.10g", hn_budget(options));
    if (options->max_accuracy_drop < 0)
        return cosine;
    const char *drop = hn_format(s->arena, "a drop of %g points", options->max_accuracy_drop);
    return options->min_cosine > 0 ? hn_format(s->arena, "%s and %s", cosine, drop) : drop;
}

static const char *miss_words(hn_seeker *s, const hn_trial *trial)
{
    const json_t *accuracy = hn_get(hn_get(trial->row, "comparison"), "accuracy");
    const char *figure = hn_format(s->arena, "has a cosine of %.7g", trial->cosine);
    if (s->options->max_accuracy_drop >= 0)
        figure = hn_format(s->arena, "%s and loses %.2f points", figure,
                           hn_get_real(accuracy, "before") - hn_get_real(accuracy, "after"));
    return hn_format(s->arena, "%s, %s%s", trial->name, figure,
                     trial->meets ? ", which leaves no margin for other samples" : "");
}

static const char *skip_words(hn_seeker *s)
{
    const json_t *skipped = hn_get(s->record, "skipped"), *told = json_array_get(skipped, 0);
    for (size_t i = 0; i < json_array_size(skipped); i++) {
        if (strstr(hn_get_string(json_array_get(skipped, i), "reason"), "--input-data"))
            told = json_array_get(skipped, i);
    }
    if (s->survey.weights == 0)
        return hn_get_string(told, "reason");
    return hn_format(s->arena, "%s was not tried, as %s", hn_get_string(told, "name"),
                     hn_get_string(told, "reason"));
}

static const char *why_float(hn_seeker *s)
{
    const hn_trial *closest = NULL, *failed = NULL;
    bool some_hold = false;
    for (size_t i = 0; i < s->trials.count; i++) {
        const hn_trial *trial = s->trials.items[i];
        /* One that was never scored is a variant of another, and lost to it on speed. */
        if (trial->plan.precision == HN_PRECISION_FP32 || !(trial->scored || trial->problem))
            continue;
        if (trial->problem)
            failed = trial;
        else if (!misses_budget(s, trial))
            some_hold = true;
        else if (!closest || trial->strain < closest->strain)
            closest = trial;
    }
    const char *gains = s->options->build.for_size ? "smaller and as fast" : "faster";
    if (some_hold && closest)
        return hn_format(s->arena, "no quantized model within the budget of %s is %s",
                         budget_words(s), gains);
    if (some_hold)
        return hn_format(s->arena, "no quantized model is %s", gains);
    if (closest)
        return hn_format(s->arena, "every quantized model misses the budget of %s; the closest, %s",
                         budget_words(s), miss_words(s, closest));
    if (failed && failed->is_empty)
        return failed->problem;
    if (failed)
        return hn_format(s->arena, "%s failed: %s", failed->name, failed->problem);
    return s->cut_short ? "no quantized model was tried" : skip_words(s);
}

static const char *why_stated(hn_seeker *s, const hn_trial *winner)
{
    const char *name = hn_precision_name(winner->plan.precision);
    size_t kept = winner->plan.kept.count;
    if (winner->is_empty)
        return hn_format(s->arena, "%s was asked for, but %s", name, winner->problem);
    if (kept)
        return hn_format(s->arena, "%s was asked for, and the budget keeps %zu layer%s in float",
                         name, kept, kept == 1 ? "" : "s");
    if (hn_has_budget(s->options) && misses_budget(s, winner))
        return hn_format(s->arena, "%s was asked for, but it misses the budget of %s%s", name,
                         budget_words(s), s->cut_short ? "" : " whatever stays in float");
    return hn_format(s->arena, "%s was asked for", name);
}

static const char *main_reason(hn_seeker *s, const hn_trial *winner)
{
    const hn_options *options = s->options;
    if (hn_recipe_quantizes(options))
        return why_stated(s, winner);
    const char *untouched = "";
    if (winner == s->input && !options->no_optimize)
        untouched = hn_format(s->arena, "no optimized model is as %s and as close, and ",
                              options->build.for_size ? "small, as fast" : "fast");
    if (!hn_seeker_chooses_precision(s))
        return hn_format(s->arena, "%squantization was not asked for", untouched);
    if (s->judge->problem)
        return "the model cannot be run here, so no quantized one could be checked";
    if (winner->plan.precision == HN_PRECISION_FP32)
        return hn_format(s->arena, "%s%s", untouched, why_float(s));
    if (!s->timed)
        return hn_format(s->arena, "it is the usual recipe for %s that keeps the budget on the CPU",
                         options->provider);
    return hn_format(s->arena, "of %zu candidates, it is the %s that keeps the budget",
                     s->trials.count, options->build.for_size ? "smallest" : "fastest");
}

/* Nobody asked for these, and they change the results of even a float model. */
static const char *approximations_of(hn_seeker *s, const hn_plan *plan)
{
    hn_text words = {.arena = s->arena};
    for (int i = 0; i < HN_CAP_COUNT; i++) {
        const hn_capability_info *info = &hn_capabilities[i];
        if (info->use == HN_CHANGES_RESULTS && hn_plan_has(plan, "enable", info->name))
            hn_text_printf(&words, "; it uses %s, which is faster but not exact", info->name);
    }
    return hn_text_string(&words);
}

const char *hn_search_reason(hn_seeker *s, const hn_trial *winner)
{
    return hn_format(s->arena, "%s%s%s", main_reason(s, winner),
                     approximations_of(s, &winner->plan),
                     s->cut_short ? "; the time limit ended the search" : "");
}
