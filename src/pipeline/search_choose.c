#include "pipeline/search_choose.h"

#include <math.h>

#include "pipeline/search_decide.h"
#include "pipeline/search_duel.h"
#include "pipeline/search_layers.h"
#include "pipeline/search_precisions.h"
#include "pipeline/search_tune.h"

/* The most that tuning has been seen to gain, with and without convolutions to lay out. */
static const double reach_of_layouts = 1.35, reach_of_fusions = 1.15;

/* Between two times that were each measured against the input, it needs no duel of its own. */
static const double clear_lead = 1.25;

static const double least_shrinkage = 1.01;

typedef HN_VEC(hn_trial *) trials;

static bool asks_for_rewrites(const hn_options *options)
{
    bool asks = options->opset || options->avoid_ops.count || hn_option_given(options, "rule");
    for (size_t i = 0; i < options->capabilities.count; i++)
        asks |= options->capabilities.items[i].enabled;
    return asks && !options->no_optimize;
}

bool hn_search_is_bound(const hn_options *options)
{
    return hn_recipe_quantizes(options) || asks_for_rewrites(options);
}

static hone_status report_problem(const hn_trial *trial, hone_error *err)
{
    if (trial->status != HONE_ERROR_RUNTIME)
        return hn_fail(err, trial->status, "%s", trial->problem);
    return hn_fail(err, trial->status, "%s cannot be run: %s", trial->name, trial->problem);
}

static hone_status enter_input(hn_seeker *s, hone_error *err)
{
    hn_tweak untouched = {"no-optimize", .value = "true"};
    hn_plan plan = hn_plan_with(s, (hn_plan){.precision = HN_PRECISION_FP32}, untouched);
    hn_trial *input = s->plain = s->input = hn_trial_make(s, plan, NULL);
    input->scored = input->meets = input->equivalent = true;
    hn_seeker_crown(s, input);
    if (!s->timed)
        return HONE_OK;
    input->time = 1;
    hn_samples *samples;
    hn_record outputs;
    HN_TRY(hn_bench_timing_samples(&s->judge->bench, s->original, &samples, err));
    HN_TRY(hn_samples_run(samples, 0, s->judge->original, s->arena, &s->inputs, &outputs, err));
    bool on_cpu = !s->judge->candidates.provider.name;
    return on_cpu || hn_trial_load(s, input) ? HONE_OK : report_problem(input, err);
}

/* Trials go unverified, as each is compared with the input anyway. Only if the first differs is a
 * wrong rewrite looked for, and then in all. */
static hn_trial *verify_if_need_be(hn_seeker *s, hn_trial *plain)
{
    (void)hn_trial_holds(s, plain);
    if (!plain->scored || plain->equivalent || s->options->no_verify)
        return plain;
    s->verifies = true;
    hn_trial *verified = hn_trial_begin(s, plain->plan, NULL);
    s->verifies = json_array_size(hn_get(verified->made.optimization, "banned")) > 0;
    if (s->verifies) {
        s->trials.count--;
        hn_trial_finish(s, verified);
    }
    hn_trial_free(s->verifies ? plain : verified);
    return s->verifies ? verified : plain;
}

static hone_status enter_optimized(hn_seeker *s, hone_error *err)
{
    if (s->options->no_optimize)
        return HONE_OK;
    hn_trial *plain = hn_trial_make(s, (hn_plan){.precision = HN_PRECISION_FP32}, NULL);
    if (plain->problem)
        return report_problem(plain, err);
    if (!s->judge->problem)
        plain = verify_if_need_be(s, plain);
    if (plain->problem && asks_for_rewrites(s->options))
        return report_problem(plain, err);
    if (!s->judge->problem && !hn_trial_is_fit(s, plain))
        return HONE_OK;
    s->plain = plain;
    bool competes = s->timed && !hn_recipe_quantizes(s->options);
    bool beaten = competes && hn_duel(s, plain, s->input, HN_LEAD_LOSSY);
    if (s->timed && isnan(plain->time))
        plain->time = 1;
    if (plain->problem)
        s->plain = s->input;
    else if (!beaten || asks_for_rewrites(s->options))
        hn_seeker_crown(s, plain);
    return HONE_OK;
}

static bool is_float(const hn_trial *trial)
{
    return trial->plan.precision == HN_PRECISION_FP32;
}

static bool is_slower_than_input(hn_seeker *s, hn_trial *trial)
{
    if (!trial->met_input && !(trial->time * clear_lead < 1))
        trial->lags = hn_duel(s, trial, s->input, HN_LEAD_EXACT);
    trial->met_input = true;
    return trial->lags;
}

/* Crowns the trial if it keeps the budget and beats the best so far. */
static void contend(hn_seeker *s, hn_trial *trial)
{
    hn_trial *best = hn_seeker_best(s);
    if (trial == best || trial->contended || !hn_trial_holds(s, trial))
        return;
    trial->contended = true;
    bool wins;
    if (s->options->build.for_size) {
        wins = (double)trial->bytes * least_shrinkage < (double)best->bytes;
        if (wins && is_slower_than_input(s, trial)) {
            trial->outcome = "slower than the input";
            wins = false;
        }
    } else if (trial->time * clear_lead < best->time || best->time * clear_lead < trial->time) {
        wins = trial->time < best->time;
    } else if (is_float(trial) && !is_float(best)) {
        wins = !hn_duel(s, trial, best, HN_LEAD_LOSSY);
    } else {
        wins = hn_duel(s, best, trial,
                       is_float(best) && !is_float(trial) ? HN_LEAD_LOSSY : HN_LEAD_EXACT);
    }
    if (wins && !trial->problem)
        hn_seeker_crown(s, trial);
}

/* The first other setting that keeps the budget, else the trial that comes closest. */
static hn_trial *try_remedies(hn_seeker *s, hn_trial *trial)
{
    hn_plans remedies = hn_search_remedies(s, &trial->plan);
    for (size_t i = 0; i < remedies.count && !hn_trial_holds(s, trial) && hn_seeker_goes_on(s);
         i++) {
        hn_trial *other = hn_trial_make(s, remedies.items[i], trial);
        other->time = trial->time; /* only its scales differ */
        bool closer = hn_trial_holds(s, other) || (other->scored && other->strain < trial->strain);
        hn_trial_drop(s, closer ? trial : other, NULL);
        trial = closer ? other : trial;
    }
    return trial;
}

/* NULL if it cannot be brought within the budget at a cost below `to_beat`. */
static hn_trial *keep_layers_in_float(hn_seeker *s, hn_trial *trial, double to_beat)
{
    if (hn_trial_holds(s, trial))
        return trial;
    hn_trial_unload(trial);
    hn_trial *mixed = trial->problem ? NULL : hn_search_layers(s, trial, to_beat);
    if (mixed && s->timed)
        (void)hn_duel(s, s->input, mixed, HN_LEAD_LOSSY);
    return mixed && !mixed->problem ? mixed : NULL;
}

/* Tuning comes before the budget, as it changes which layers there are. Under a time limit it comes
 * after, so that there is soon something to deliver. */
static hn_trial *develop_for_speed(hn_seeker *s, hn_trial *trial, const hn_trial *after)
{
    bool tunes_first = !s->options->build.time_limit || hn_trial_holds(s, trial);
    if (tunes_first)
        trial = hn_tune_exact(s, trial, after);
    double to_beat = hn_seeker_best(s)->time;
    if (!hn_trial_holds(s, trial) && trial->time < to_beat) {
        trial = try_remedies(s, trial);
        hn_trial *mixed = keep_layers_in_float(s, trial, to_beat);
        if (!mixed)
            return trial;
        if (mixed != trial)
            hn_trial_drop(s, trial, NULL);
        trial = mixed;
    }
    contend(s, trial);
    if (!tunes_first && hn_trial_holds(s, trial))
        trial = hn_tune_exact(s, trial, after);
    trial = hn_tune_inexact(s, trial, after);
    contend(s, trial);
    return trial;
}

static hn_trial *develop_for_size(hn_seeker *s, hn_trial *trial)
{
    if (is_slower_than_input(s, trial))
        trial = hn_tune_exact(s, trial, NULL);
    if (is_slower_than_input(s, trial)) {
        trial->outcome = "slower than the input";
        return trial;
    }
    trial = try_remedies(s, trial);
    double to_beat = (double)hn_seeker_best(s)->bytes / least_shrinkage;
    hn_trial *mixed = keep_layers_in_float(s, trial, to_beat);
    if (!mixed)
        return trial;
    if (mixed != trial)
        hn_trial_drop(s, trial, NULL);
    contend(s, mixed);
    hn_plans smaller = hn_search_shrinkings(s, &mixed->plan);
    for (size_t i = 0; i < smaller.count && mixed == hn_seeker_best(s) && hn_seeker_goes_on(s);
         i++) {
        hn_trial *other = hn_trial_make(s, smaller.items[i], mixed);
        contend(s, other);
        hn_trial_drop(s, other, NULL);
    }
    return mixed;
}

static double expected_cost(const hn_seeker *s, const hn_trial *trial)
{
    return hn_cost_when_mixed(hn_trial_cost(s, s->plain), hn_trial_cost(s, trial),
                              hn_share_to_keep(trial->strain));
}

static hn_trial *take_most_promising(const hn_seeker *s, trials *waiting)
{
    hn_trial **items = waiting->items, **best = items;
    for (size_t i = 1; i < waiting->count; i++) {
        if (expected_cost(s, items[i]) < expected_cost(s, *best))
            best = &items[i];
    }
    hn_trial *taken = *best;
    *best = items[--waiting->count];
    return taken;
}

static bool may_win(const hn_seeker *s, const hn_trial *trial)
{
    const hn_trial *best = hn_seeker_best(s);
    if (s->options->build.for_size)
        return !is_float(trial) && (trial == best || trial->bytes < best->bytes);
    double reach = s->survey.conv > 0.05 ? reach_of_layouts : reach_of_fusions;
    return trial->time < best->time * reach;
}

/* Each precision gets one trial, with every layer quantized. Those that may yet win are then worked
 * on, the most promising first. */
static hone_status race_precisions(hn_seeker *s, hone_error *err)
{
    trials waiting = {0};
    HN_PUSH(s->arena, waiting, s->plain);
    hn_plans plans = hn_search_precisions(s);
    for (size_t i = 0; i < plans.count && hn_seeker_goes_on(s); i++) {
        hn_trial *trial = hn_trial_make(s, plans.items[i], s->plain);
        if (trial->status == HONE_ERROR_ARGUMENT)
            return report_problem(trial, err);
        (void)hn_duel(s, s->input, trial, HN_LEAD_LOSSY);
        contend(s, trial);
        if (trial->problem)
            hn_trial_drop(s, trial, NULL);
        else
            HN_PUSH(s->arena, waiting, trial);
        if (trial != hn_seeker_best(s))
            hn_trial_unload(trial);
    }
    const hn_trial *tuned = NULL;
    while (waiting.count && !s->input->problem) {
        hn_trial *trial = take_most_promising(s, &waiting);
        if (may_win(s, trial) && hn_seeker_goes_on(s)) {
            trial = s->options->build.for_size ? develop_for_size(s, trial)
                                               : develop_for_speed(s, trial, tuned);
            tuned = tuned ? tuned : trial;
        }
        hn_trial_drop(s, trial, NULL);
    }
    return HONE_OK;
}

static bool has_own_operators(const hn_model *model)
{
    HN_EACH_NODE_DEEP (node, model->graph)
        if (hn_streq(node->domain, HN_DOMAIN_MICROSOFT))
            return true;
    return false;
}

/* The runtime's own operators tie a model to it, so they must earn their place. */
static void prefer_portable(hn_seeker *s)
{
    hn_trial *best = hn_seeker_best(s);
    if (!is_float(best) || !best->made.optimized || s->options->level != HN_LEVEL_ALL ||
        asks_for_rewrites(s->options) || !has_own_operators(best->made.optimized) ||
        has_own_operators(s->original) || !hn_seeker_goes_on(s))
        return;
    hn_tweak standard = {"level", "extended", "standard operators"};
    hn_plan plan = hn_plan_with(s, (hn_plan){.precision = HN_PRECISION_FP32}, standard);
    hn_trial *portable = hn_trial_make(s, plan, NULL);
    if (hn_trial_holds(s, portable) && !hn_duel(s, portable, best, HN_LEAD_INEXACT) &&
        !is_slower_than_input(s, portable))
        hn_seeker_crown(s, portable);
}

/* Folding constants can make a model larger. */
static void prefer_smaller_input(hn_seeker *s)
{
    if (s->options->build.for_size && s->timed && !asks_for_rewrites(s->options) &&
        (double)s->input->bytes * least_shrinkage < (double)hn_seeker_best(s)->bytes)
        hn_seeker_crown(s, s->input);
}

/* With nothing to time, a provider's precisions are tried in turn. Layers in float come last, since
 * they may fall back to the CPU. */
static hone_status follow_custom(hn_seeker *s, hone_error *err)
{
    hn_plans plans = hn_search_precisions(s);
    hn_trial *closest = NULL;
    for (size_t i = 0; i < plans.count && hn_seeker_goes_on(s); i++) {
        hn_trial *trial = hn_trial_make(s, plans.items[i], s->plain);
        if (trial->status == HONE_ERROR_ARGUMENT)
            return report_problem(trial, err);
        trial = trial->problem ? trial : try_remedies(s, trial);
        if (!trial->problem)
            closest = trial;
        if (hn_trial_holds(s, trial))
            break;
    }
    hn_trial *fit = closest ? keep_layers_in_float(s, closest, INFINITY) : NULL;
    if (fit)
        hn_seeker_crown(s, fit);
    return HONE_OK;
}

/* The margin is hone's own caution, so it yields before a stated precision does. */
static hn_trial *meet_users_budget(hn_seeker *s, hn_trial *trial)
{
    bool meets = trial->meets;
    hn_trial *fit = keep_layers_in_float(s, trial, INFINITY);
    s->keeps_margin = fit != NULL;
    if (!fit && !meets)
        fit = keep_layers_in_float(s, trial, INFINITY);
    return fit ? fit : trial;
}

static hone_status obey_precision(hn_seeker *s, hone_error *err)
{
    hn_plan plan = s->plain->plan;
    plan.precision = s->options->precision;
    hn_trial *trial = hn_trial_make(s, plan, s->plain);
    if (trial->is_empty || (!trial->problem && s->judge->problem)) {
        s->champions.count = 0;
        hn_seeker_crown(s, trial);
        return HONE_OK;
    }
    if (s->timed)
        (void)hn_duel(s, s->input, trial, HN_LEAD_LOSSY);
    bool tunes_first = hn_trial_is_fit(s, trial) || !s->options->build.time_limit;
    if (trial->problem)
        return report_problem(trial, err);
    if (tunes_first)
        trial = hn_tune_exact(s, trial, NULL);
    if (hn_has_budget(s->options))
        trial = meet_users_budget(s, trial);
    if (!tunes_first)
        trial = hn_tune_exact(s, trial, NULL);
    s->champions.count = 0; /* nothing else may be delivered */
    hn_seeker_crown(s, trial);
    (void)hn_tune_inexact(s, trial, NULL);
    return HONE_OK;
}

static bool has_choices(const hn_seeker *s)
{
    if (s->judge->problem)
        return false;
    return hn_seeker_chooses_precision(s) || hn_recipe_quantizes(s->options) ||
           (s->timed && s->plain != s->input);
}

hone_status hn_search_choose(hn_seeker *s, hone_error *err)
{
    HN_TRY(enter_input(s, err));
    HN_TRY(enter_optimized(s, err));
    if (has_choices(s))
        s->survey =
            hn_survey_take(s->arena, &s->judge->bench, hn_made_model(&s->plain->made, s->original),
                           s->timed ? &s->inputs : NULL);
    if (hn_recipe_quantizes(s->options))
        return obey_precision(s, err);
    if (!has_choices(s))
        return HONE_OK;
    if (!hn_seeker_chooses_precision(s)) {
        if (!s->options->build.for_size)
            contend(s, hn_tune_exact(s, s->plain, NULL));
    } else if (s->timed) {
        HN_TRY(race_precisions(s, err));
        prefer_portable(s);
    } else {
        HN_TRY(follow_custom(s, err));
    }
    prefer_smaller_input(s);
    return s->input->problem ? report_problem(s->input, err) : HONE_OK;
}
