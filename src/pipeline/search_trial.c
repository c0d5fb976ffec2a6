#include "pipeline/search_trial.h"

#include <assert.h>
#include <math.h>

#include "base/system.h"
#include "format/format.h"
#include "pipeline/search_decide.h"
#include "pipeline/search_screen.h"

/* The number of trials is not known ahead, so the bar only ever nears its end. */
enum { USUAL_STEPS = 16, STEPS_AHEAD = 3 };

/* With fewer judging samples than this, fitting ones make up the number for the margin. */
enum { ENOUGH_TO_JUDGE = 12 };

static const char *figures_of(hn_seeker *s, const hn_trial *trial)
{
    if (s->options->build.for_size)
        return hn_format(s->arena, ", %s", hn_format_bytes(s->arena, trial->bytes));
    return isnan(trial->time) ? "" : hn_format(s->arena, ", %.2fx", 1 / trial->time);
}

bool hn_seeker_goes_on(hn_seeker *s)
{
    const hn_trial *best = hn_seeker_best(s);
    const char *task = "searching";
    if (best && best != s->input)
        task = hn_format(s->arena, "best: %s%s", hn_precision_words(best->plan.precision),
                         figures_of(s, best));
    size_t done = s->trials.count;
    size_t total = done + STEPS_AHEAD > USUAL_STEPS ? done + STEPS_AHEAD : USUAL_STEPS;
    hn_progress(&s->options->logger, task, done, total);
    int64_t limit = s->options->build.time_limit;
    s->cut_short |= limit && hn_wall_time() - s->start >= (double)limit;
    return !s->cut_short;
}

void hn_seeker_crown(hn_seeker *s, hn_trial *trial)
{
    hn_trial *former = hn_seeker_best(s);
    if (former == trial)
        return;
    HN_PUSH(s->arena, s->champions, trial);
    if (former)
        hn_trial_unload(former);
    if (trial != s->input)
        hn_log(&s->options->logger, HONE_LOG_INFO, "search", "best so far: %s%s", trial->name,
               figures_of(s, trial));
}

void hn_seeker_skip(hn_seeker *s, const char *name, const char *reason)
{
    json_t *entry = hn_put_object(hn_get(s->record, "skipped"), NULL);
    hn_put_string(entry, "name", name);
    hn_put_string(entry, "reason", reason);
    hn_log(&s->options->logger, HONE_LOG_DEBUG, "search", "skipping %s: %s", name, reason);
}

const char *hn_precision_words(hn_precision precision)
{
    return precision == HN_PRECISION_FP32      ? "float"
           : precision == HN_PRECISION_DYNAMIC ? "dynamic int8"
           : precision == HN_PRECISION_INT8    ? "static int8"
                                               : hn_precision_name(precision);
}

static bool is_capability(const hn_tweak *tweak)
{
    return hn_streq(tweak->option, "enable") || hn_streq(tweak->option, "disable");
}

hn_plan hn_plan_with(hn_seeker *s, hn_plan plan, hn_tweak tweak)
{
    hn_plan changed = {plan.precision, .kept = plan.kept, .mixing = plan.mixing};
    for (size_t i = 0; i < plan.tweaks.count; i++) {
        const hn_tweak *old = &plan.tweaks.items[i];
        if (!hn_streq(old->option, tweak.option) ||
            (is_capability(old) && !hn_streq(old->value, tweak.value)))
            HN_PUSH(s->arena, changed.tweaks, *old);
    }
    HN_PUSH(s->arena, changed.tweaks, tweak);
    return changed;
}

void hn_plan_keep(hn_seeker *s, hn_plan *plan, hn_strings layers)
{
    hn_strings all = {0};
    for (size_t i = 0; i < plan->kept.count; i++)
        HN_PUSH(s->arena, all, plan->kept.items[i]);
    for (size_t i = 0; i < layers.count; i++)
        HN_PUSH(s->arena, all, hn_strdup(s->arena, layers.items[i]));
    plan->kept = all;
}

bool hn_plan_has(const hn_plan *plan, const char *option, const char *value)
{
    for (size_t i = 0; i < plan->tweaks.count; i++) {
        const hn_tweak *tweak = &plan->tweaks.items[i];
        if (hn_streq(tweak->option, option) && (!value || hn_streq(tweak->value, value)))
            return true;
    }
    return false;
}

hone_status hn_plan_recipe(hn_seeker *s, const hn_plan *plan, hn_options *out, hone_error *err)
{
    *out = hn_options_copy(s->arena, s->options);
    HN_TRY(hn_options_set(out, s->arena, "precision", hn_precision_name(plan->precision), err));
    for (size_t i = 0; i < plan->tweaks.count; i++) {
        const hn_tweak *tweak = &plan->tweaks.items[i];
        HN_TRY(hn_options_set(out, s->arena, tweak->option, tweak->value, err));
    }
    /* Not by the flag, which would split a name at its commas. */
    for (size_t i = 0; i < plan->kept.count; i++)
        HN_PUSH(s->arena, out->exclude_nodes, plan->kept.items[i]);
    return HONE_OK;
}

hone_status hn_plan_quiet_recipe(hn_seeker *s, const hn_plan *plan, hn_options *out,
                                 hone_error *err)
{
    HN_TRY(hn_plan_recipe(s, plan, out, err));
    out->logger.write = NULL;
    out->logger.progress = NULL;
    return HONE_OK;
}

static const char *name_of(hn_seeker *s, const hn_plan *plan)
{
    if (plan->precision == HN_PRECISION_FP32 &&
        (s->options->no_optimize || hn_plan_has(plan, "no-optimize", NULL)))
        return "the input";
    hn_text name = {.arena = s->arena};
    hn_text_add(&name, hn_precision_words(plan->precision));
    for (size_t i = 0; i < plan->tweaks.count; i++) {
        if (plan->tweaks.items[i].words)
            hn_text_printf(&name, ", %s", plan->tweaks.items[i].words);
    }
    if (plan->kept.count)
        hn_text_printf(&name, ", %zu layer%s in float", plan->kept.count,
                       plan->kept.count == 1 ? "" : "s");
    return hn_text_string(&name);
}

void hn_trial_fail(hn_seeker *s, hn_trial *trial, const char *problem)
{
    trial->status = trial->status == HONE_OK ? HONE_ERROR_RUNTIME : trial->status;
    trial->problem = hn_strdup(s->arena, problem);
    hn_log(&s->options->logger, HONE_LOG_DEBUG, "search", "%s fails: %s", trial->name, problem);
}

void hn_trial_free(hn_trial *trial)
{
    hn_trial_unload(trial);
    hn_arena_free(trial->store);
    trial->store = NULL;
    trial->made = (hn_made){0};
}

hn_trial *hn_trial_begin(hn_seeker *s, hn_plan plan, const hn_trial *like)
{
    hn_trial *trial = HN_NEW(s->arena, hn_trial);
    *trial = (hn_trial){plan,        name_of(s, &plan),       .row = hn_document_new(s->arena),
                        .time = NAN, .store = hn_arena_new(), .cosine = NAN};
    if (like && like->made.optimized) {
        hn_arena_hold(trial->store, like->made.optimized->arena);
        trial->made.optimized = like->made.optimized;
        trial->made.optimization = hn_document_new(trial->store);
        hn_put_shared(trial->made.optimization, "rules", hn_get(like->made.optimization, "rules"));
        return trial;
    }
    hn_options recipe;
    hone_error why;
    trial->status = hn_plan_quiet_recipe(s, &plan, &recipe, &why);
    recipe.no_verify |= !s->verifies;
    if (trial->status == HONE_OK)
        trial->status =
            hn_make_optimized(trial->store, s->original, s->judge, &recipe, &trial->made, &why);
    if (trial->status != HONE_OK)
        hn_trial_fail(s, trial, why.message);
    return trial;
}

static hone_status quantize(hn_seeker *s, hn_trial *trial, hone_error *err)
{
    hn_options recipe;
    HN_TRY(hn_plan_quiet_recipe(s, &trial->plan, &recipe, err));
    HN_TRY(hn_make_quantized(trial->store, s->original, s->judge, &recipe, &trial->made, err));
    trial->is_empty = hn_recipe_quantizes(&recipe) && !trial->made.quantized;
    if (trial->is_empty)
        return hn_fail(err, HONE_ERROR_DATA, "there is nothing to quantize");
    hn_put_size(trial->row, hn_made_model(&trial->made, s->original));
    trial->bytes = (uint64_t)hn_get_int(trial->row, "bytes");
    trial->nodes = (uint64_t)hn_get_int(trial->row, "nodes");
    return HONE_OK;
}

void hn_trial_finish(hn_seeker *s, hn_trial *trial)
{
    HN_PUSH(s->arena, s->trials, trial);
    if (trial->problem)
        return;
    hone_error why;
    trial->status = quantize(s, trial, &why);
    if (trial->status != HONE_OK)
        hn_trial_fail(s, trial, why.message);
}

hn_trial *hn_trial_make(hn_seeker *s, hn_plan plan, const hn_trial *like)
{
    hn_trial *trial = hn_trial_begin(s, plan, like);
    hn_trial_finish(s, trial);
    return trial;
}

bool hn_trial_load(hn_seeker *s, hn_trial *trial)
{
    if (trial->problem || trial->session)
        return !trial->problem;
    assert(trial->store);
    const hn_model *model = hn_made_model(&trial->made, s->original);
    const char *crash = trial->screened ? NULL : hn_search_screen(s, model);
    trial->screened = true;
    if (crash) {
        hn_trial_fail(s, trial, crash);
        return false;
    }
    hn_session_options how = s->judge->candidates;
    how.any_placement |= !trial->made.quantized; /* a provider for integers may take no float */
    hone_error why;
    trial->loaded = hn_arena_new();
    if (hn_session_open(trial->loaded, s->judge->bench.runtime, model, how, &trial->session,
                        &why) != HONE_OK) {
        hn_trial_unload(trial);
        hn_trial_fail(s, trial, why.message);
    }
    return !trial->problem;
}

void hn_trial_unload(hn_trial *trial)
{
    hn_arena_free(trial->loaded);
    trial->loaded = NULL;
    trial->session = NULL;
    trial->warm_runs = 0;
}

void hn_trial_drop(hn_seeker *s, hn_trial *trial, const char *outcome)
{
    if (trial == hn_seeker_best(s))
        return;
    trial->outcome = trial->outcome ? trial->outcome : outcome;
    if (trial == s->input || trial == s->plain)
        hn_trial_unload(trial);
    else
        hn_trial_free(trial);
}

static double share_of(double used, double allowed)
{
    const double ruin = 1e6;
    return used <= 0 ? 0 : used < allowed * ruin ? used / allowed : ruin;
}

static hone_status measure_strain(hn_seeker *s, hn_arena *scratch, hn_trial *trial,
                                  const hn_score *judged, hone_error *err)
{
    const hn_options *options = s->options;
    hn_judge *judge = s->judge;
    if (options->max_accuracy_drop >= 0) {
        double drop = hn_accuracy_top1(&judged->before) - hn_accuracy_top1(&judged->after);
        trial->strain = share_of(hn_drop_with_margin(drop, judged->changed, judged->before.labels),
                                 options->max_accuracy_drop);
        if (options->min_cosine <= 0)
            return HONE_OK;
    }
    double allowed = 1 - hn_budget(options), harm = hn_worst_harm(&judged->comparison);
    hn_score all = *judged;
    /* A model that misses the budget on the samples that it was fitted to will miss it on more. */
    if (judge->judging.count < ENOUGH_TO_JUDGE && judge->fitting.count && trial->meets &&
        !hn_judge_is_biased(judge) && !judged->comparison.equivalent) {
        hn_score fitted;
        hn_picks more =
            hn_picks_thin(scratch, judge->fitting, ENOUGH_TO_JUDGE - judge->judging.count);
        HN_TRY(hn_judge_score(judge, scratch, trial->session, more, &fitted, err));
        harm = fmax(harm, hn_worst_harm(&fitted.comparison));
        for (size_t i = 0; i < fitted.harms.count; i++)
            HN_PUSH(scratch, all.harms, fitted.harms.items[i]);
    }
    double margin = hn_harm_margin(all.harms.items, all.harms.count);
    trial->strain = fmax(trial->strain, share_of(harm * margin, allowed));
    return HONE_OK;
}

static hone_status score(hn_seeker *s, hn_arena *scratch, hn_trial *trial, hone_error *err)
{
    hn_score judged;
    HN_TRY(hn_judge_score(s->judge, scratch, trial->session, s->judge->judging, &judged, err));
    hn_put_score(hn_put_object(trial->row, "comparison"), s->judge, &judged);
    trial->meets = hn_score_meets(&judged, s->options);
    trial->equivalent = judged.comparison.equivalent;
    trial->cosine = judged.comparison.min_cosine;
    HN_TRY(measure_strain(s, scratch, trial, &judged, err));
    hn_log(&s->options->logger, HONE_LOG_DEBUG, "search", "%s: cosine %.6f, %.0f%% of the budget",
           trial->name, trial->cosine, 100 * trial->strain);
    return HONE_OK;
}

bool hn_trial_holds(hn_seeker *s, hn_trial *trial)
{
    if (!trial->scored && hn_trial_load(s, trial)) {
        hn_arena *scratch = hn_arena_new();
        hone_error why;
        trial->scored = score(s, scratch, trial, &why) == HONE_OK;
        if (!trial->scored)
            hn_trial_fail(s, trial, why.message);
        hn_arena_free(scratch);
    }
    return !trial->problem && hn_trial_kept_budget(s, trial);
}

bool hn_trial_is_fit(hn_seeker *s, hn_trial *trial)
{
    bool bound = hn_seeker_chooses_precision(s) || hn_has_budget(s->options);
    return hn_trial_holds(s, trial) || (!bound && !trial->problem);
}

double hn_trial_cost(const hn_seeker *s, const hn_trial *trial)
{
    return s->options->build.for_size || !s->timed ? (double)trial->bytes : trial->time;
}
