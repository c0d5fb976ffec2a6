#include "commands/optimize/verify.h"

#include "measure/baseline.h"
#include "measure/pins.h"
#include "os/system.h"

/* A rule that is wrong this often is left out everywhere, rather than hunted place by place. */
enum { MOST_BANS_OF_A_RULE = 3 };

typedef struct {
    hn_arena *arena;
    const hn_bench *bench;
    const hn_model *original;
    hn_verification *verdict;
    hn_samples *samples;
    const hn_baseline *baseline;
    hn_pins pins;        /* none, unless the model amplifies rounding */
    hn_comparison drift; /* of the original under the runtime's own optimizer, once it is known */
} verifier;

/* How one model fared. */
typedef struct {
    const char *failure; /* why it does not run, or NULL */
    hn_comparison comparison;
    bool holds;
} run_outcome;

static hone_status open_samples(verifier *v, hone_error *err)
{
    const hn_input_options *inputs = &v->bench->inputs;
    /* Every sample's outputs stay in memory, and a few tell as much as a thousand. */
    size_t usual = inputs->data ? 8 : 0;
    return hn_bench_open_samples(v->bench, v->original, HN_FOR_COMPARING,
                                 inputs->samples ? (size_t)inputs->samples : usual, &v->samples,
                                 err);
}

static hone_status open_session(const verifier *v, hn_arena *arena, const hn_model *model,
                                hn_session_options options, hn_session **out, hone_error *err)
{
    options.threads = (int)v->bench->target.threads;
    return hn_session_open(arena, v->bench->runtime, model, options, out, err);
}

/* Under a deadline it takes only as many samples as leave time for a search. */
static hone_status record_baseline(verifier *v, const hn_model *reference, hone_error *err)
{
    const double share = 0.05;
    hn_arena *scratch = hn_arena_new();
    hn_session *session;
    hone_status status = open_session(v, scratch, reference, HN_SESSION_LITERAL, &session, err);
    double now = hn_wall_time(), deadline = v->bench->deadline;
    if (status == HONE_OK)
        status = hn_baseline_record(v->arena, v->original, session, v->samples,
                                    deadline > 0 ? now + share * (deadline - now) : 0, &v->baseline,
                                    err);
    hn_arena_free(scratch);
    return status;
}

/* An output that the runtime's own optimizer moves a little beyond rounding may move as much. */
static bool is_within_drift(const verifier *v, const hn_comparison *comparison)
{
    const double mild = 10, room = 2;
    for (size_t i = 0; i < comparison->output_count; i++) {
        const hn_difference *output = &comparison->outputs[i];
        const hn_difference *own = i < v->drift.output_count ? &v->drift.outputs[i] : NULL;
        if (!output->equivalent &&
            (!own || output->mismatch || own->mismatch || !output->is_float || own->excess > mild ||
             output->excess > room * own->excess))
            return false;
    }
    return true;
}

static void log_outcome(const verifier *v, run_outcome outcome)
{
    const hn_logger *logger = &v->bench->logger;
    if (outcome.failure)
        hn_log(logger, HONE_LOG_DEBUG, "verify", "it does not run: %s", outcome.failure);
    for (size_t i = 0; !outcome.failure && i < outcome.comparison.output_count; i++) {
        const hn_difference *output = &outcome.comparison.outputs[i];
        if (output->mismatch)
            hn_log(logger, HONE_LOG_DEBUG, "verify", "'%s': %s", output->name, output->mismatch);
        else if (!output->equivalent)
            hn_log(logger, HONE_LOG_DEBUG, "verify", "'%s', of size %g, is off by %g", output->name,
                   output->magnitude, output->max_error);
    }
}

static run_outcome try_with(const verifier *v, const hn_model *model, hn_session_options options)
{
    enum { STEPS_AHEAD = 2 };
    size_t done = v->verdict->attempts++;
    hn_progress(&v->bench->logger, "verifying", done, done + STEPS_AHEAD);
    run_outcome outcome = {0};
    hn_arena *scratch = hn_arena_new();
    hn_session *session;
    hone_error why;
    if (open_session(v, scratch, model, options, &session, &why) != HONE_OK ||
        hn_baseline_compare(v->arena, v->baseline, session, &outcome.comparison, &why) != HONE_OK)
        outcome.failure = hn_strdup(v->arena, why.message);
    hn_arena_free(scratch);
    outcome.holds = !outcome.failure && is_within_drift(v, &outcome.comparison);
    log_outcome(v, outcome);
    return outcome;
}

static run_outcome try_model(const verifier *v, const hn_model *model)
{
    hn_model *pinned = v->pins.count ? hn_pin_candidate(model, &v->pins) : NULL;
    run_outcome outcome = try_with(v, pinned ? pinned : model, HN_SESSION_LITERAL);
    hn_model_free(pinned);
    return outcome;
}

static bool is_late(const verifier *v)
{
    return hn_time_is_up(v->bench->deadline);
}

/* Runs the recipe again, without the banned changes and up to a number of them. */
static hone_status remake(const verifier *v, const hn_recipe *recipe, size_t limit,
                          hn_rewritten *candidate, hone_error *err)
{
    hn_model_free(candidate->model);
    candidate->journal = hn_journal_new(v->arena);
    candidate->journal.limit = limit;
    candidate->journal.banned = &v->verdict->banned;
    return hn_run_recipe(v->original, recipe, &candidate->journal, &candidate->model, err);
}

static void ban(const verifier *v, hn_change change)
{
    hn_changes *banned = &v->verdict->banned;
    size_t earlier = 0;
    for (size_t i = 0; i < banned->count; i++)
        earlier += banned->items[i].rule == change.rule;
    if (earlier >= MOST_BANS_OF_A_RULE)
        change = (hn_change){.rule = change.rule, .node = ""};
    hn_log(&v->bench->logger, HONE_LOG_WARNING, "verify",
           "rule '%s' changes the results%s%s%s, so it is left out %s", change.rule->name,
           change.value ? " at '" : "", change.value ? change.value : "", change.value ? "'" : "",
           change.value ? "there" : "everywhere");
    HN_PUSH(v->arena, *banned, change);
}

/* With none of the changes the results hold, and with all they do not: bans one at the border.
 * If the time is up first, the candidate is left with those that are known to hold. */
static hone_status ban_a_culprit(const verifier *v, const hn_recipe *recipe,
                                 hn_rewritten *candidate, hone_error *err)
{
    hn_changes changes = candidate->journal.changes;
    size_t good = 0, bad = changes.count;
    while (bad - good > 1) {
        v->verdict->unfinished = is_late(v);
        if (v->verdict->unfinished) {
            hn_log(
                &v->bench->logger, HONE_LOG_WARNING, "verify",
                "the time limit ended the search for a wrong rewrite, so %zu of %zu are left out",
                changes.count - good, changes.count);
            return remake(v, recipe, good, candidate, err);
        }
        size_t middle = good + (bad - good) / 2;
        HN_TRY(remake(v, recipe, middle, candidate, err));
        *(try_model(v, candidate->model).holds ? &good : &bad) = middle;
    }
    ban(v, changes.items[bad - 1]);
    return HONE_OK;
}

/* Something other than a rewrite is the cause: the opset, the runtime, or chance. */
static hone_status explain_untouched(const verifier *v, const hn_recipe *recipe,
                                     run_outcome outcome, hone_error *err)
{
    if (outcome.failure && recipe->opset)
        v->verdict->unverified =
            hn_format(v->arena, "ONNX Runtime %s cannot run the model at opset %d: %s",
                      hn_runtime_version(v->bench->runtime), recipe->opset, outcome.failure);
    else if (!try_model(v, v->original).holds)
        v->verdict->unverified = "the model's results differ from run to run";
    else if (recipe->opset)
        return hn_fail(err, HONE_ERROR_MODEL,
                       "at opset %d ONNX Runtime gives other results for this model (by up to %g); "
                       "choose another --opset, or accept that with --no-verify",
                       recipe->opset, outcome.comparison.max_error);
    else
        return hn_fail(err, HONE_ERROR_INTERNAL, "the model changes without any rewrite: %s",
                       outcome.failure ? outcome.failure : "its results differ");
    return HONE_OK;
}

/* Bans changes until the recipe's outcome holds. */
static hone_status weed(const verifier *v, const hn_recipe *recipe, hn_rewritten *candidate,
                        hone_error *err)
{
    HN_TRY(remake(v, recipe, 0, candidate, err));
    run_outcome untouched = try_model(v, candidate->model);
    if (!untouched.holds)
        return explain_untouched(v, recipe, untouched, err);
    while (!v->verdict->unfinished) {
        HN_TRY(remake(v, recipe, SIZE_MAX, candidate, err));
        if (candidate->journal.changes.count == 0 || try_model(v, candidate->model).holds)
            return HONE_OK;
        hn_log(&v->bench->logger, HONE_LOG_INFO, "verify",
               "the results differ; searching %zu rewrites for the cause",
               candidate->journal.changes.count);
        HN_TRY(ban_a_culprit(v, recipe, candidate, err));
    }
    return HONE_OK;
}

/* All further runs have pins, if there is anything to pin. */
static bool pin(verifier *v, bool all)
{
    const verifier plain = *v;
    hn_model *reference = hn_pin_reference(v->arena, v->original, all, &v->pins);
    if (!v->pins.count || record_baseline(v, reference, NULL) != HONE_OK)
        *v = plain;
    hn_model_free(reference);
    return v->baseline != plain.baseline;
}

/* Whether the original disagrees with itself once the runtime sums in another order. */
static bool drifts(verifier *v)
{
    run_outcome itself = try_with(v, v->original, HN_SESSION_DEPLOYED);
    if (itself.failure)
        return false;
    v->drift = itself.comparison;
    v->verdict->runtime_drift = itself.holds ? 0 : itself.comparison.max_error;
    return !itself.holds;
}

/* Whether an output is so near 0 throughout that no error would show in it. */
static bool has_quiet_sigmoid(const verifier *v, const hn_comparison *comparison)
{
    const double quiet = 0.5;
    hn_strings names = hn_sigmoid_outputs(v->arena, v->original);
    for (size_t i = 0; i < comparison->output_count; i++) {
        if (hn_strings_has(names, comparison->outputs[i].name) &&
            comparison->outputs[i].magnitude < quiet)
            return true;
    }
    return false;
}

/* Runs the recipe, and says whether it gives the original's outputs. */
static hone_status attempt(const verifier *v, const hn_recipe *recipe, hn_rewritten *candidate,
                           run_outcome *outcome, hone_error *err)
{
    HN_TRY(remake(v, recipe, SIZE_MAX, candidate, err));
    *outcome = try_model(v, candidate->model);
    return HONE_OK;
}

/* In a model that amplifies rounding, a right fusion can still change the outputs. This keeps those
 * that do not, if the model is equal without any; `whole` then holds. */
static hone_status hold_back_fusions(const verifier *v, const hn_recipe *recipe,
                                     hn_rewritten *candidate, run_outcome *whole, hone_error *err)
{
    hn_changes changes = candidate->journal.changes;
    hn_recipe modest = *recipe;
    for (int i = 0; i < HN_CAP_COUNT; i++)
        modest.enabled[i] &= hn_capabilities[i].level == HN_LEVEL_BASIC;
    run_outcome outcome;
    HN_TRY(attempt(v, &modest, candidate, &outcome, err));
    if (!outcome.holds)
        return remake(v, recipe, SIZE_MAX, candidate, err);
    *whole = outcome;
    for (int i = 0; i < HN_CAP_COUNT; i++) {
        if (modest.enabled[i] || !hn_changes_include(&changes, i))
            continue;
        modest.enabled[i] = true;
        outcome.holds = false;
        if (!is_late(v))
            HN_TRY(attempt(v, &modest, candidate, &outcome, err));
        modest.enabled[i] = outcome.holds;
        v->verdict->held_back[i] = !outcome.holds;
        *whole = outcome.holds ? outcome : *whole;
    }
    return remake(v, &modest, SIZE_MAX, candidate, err);
}

/* What the user asked to change the results is set aside while the rest is proved. If the rest
 * holds as it is, the candidate stays the same and *is_same says so. */
static hone_status mend(const verifier *v, const hn_recipe *recipe, hn_rewritten *candidate,
                        bool *is_same, hone_error *err)
{
    hn_recipe exact = *recipe;
    bool approximates = false;
    for (int i = 0; i < HN_CAP_COUNT; i++) {
        exact.enabled[i] &= hn_capabilities[i].use != HN_CHANGES_RESULTS;
        approximates |= !exact.enabled[i] && hn_changes_include(&candidate->journal.changes, i);
    }
    run_outcome outcome = {0};
    if (approximates)
        HN_TRY(attempt(v, &exact, candidate, &outcome, err));
    *is_same = outcome.holds;
    if (!outcome.holds)
        HN_TRY(weed(v, &exact, candidate, err));
    return v->verdict->unfinished ? HONE_OK : remake(v, recipe, SIZE_MAX, candidate, err);
}

static hone_status prove(verifier *v, const hn_recipe *recipe, hn_rewritten *candidate,
                         hone_error *err)
{
    hn_verification *verdict = v->verdict;
    run_outcome whole = try_model(v, candidate->model);
    bool is_chaotic = !whole.holds && !whole.failure && drifts(v);
    whole.holds = !whole.failure && is_within_drift(v, &whole.comparison);
    const verifier end_to_end = *v;
    run_outcome decisive = whole;
    /* The outputs alone then cannot tell a right rewrite from a wrong one. */
    is_chaotic &= !whole.holds;
    if ((is_chaotic || has_quiet_sigmoid(v, &whole.comparison)) && pin(v, is_chaotic))
        decisive = try_model(v, candidate->model);
    if (is_chaotic && decisive.holds && !recipe->insists)
        HN_TRY(hold_back_fusions(&end_to_end, recipe, candidate, &whole, err));
    if (!decisive.holds) {
        bool is_same;
        HN_TRY(mend(v, recipe, candidate, &is_same, err));
        if (verdict->unverified)
            return HONE_OK;
        if (!is_same) {
            decisive = try_model(v, candidate->model);
            whole = v->pins.count ? try_model(&end_to_end, candidate->model) : decisive;
        }
    }
    if (whole.failure)
        return hn_fail(err, HONE_ERROR_RUNTIME,
                       "with the capabilities that change results the model does not run: %s",
                       whole.failure);
    verdict->status = decisive.holds ? HN_VERIFIED : HN_DIFFERS;
    verdict->pins = whole.holds ? 0 : v->pins.count;
    verdict->comparison = whole.comparison;
    return HONE_OK;
}

hone_status hn_verify(const hn_bench *bench, const hn_model *original, const hn_recipe *recipe,
                      hn_rewritten *candidate, hn_verification *verdict, hone_error *err)
{
    *verdict = (hn_verification){.status = HN_NOT_VERIFIED};
    verifier v = {bench->arena, bench, original, .verdict = verdict};
    hone_error why;
    hone_status status = open_samples(&v, &why);
    if (status == HONE_OK)
        status = record_baseline(&v, original, &why);
    if (status != HONE_OK && status != HONE_ERROR_RUNTIME && bench->inputs.data)
        return hn_fail(err, status, "%s", why.message);
    if (status != HONE_OK) {
        verdict->unverified = hn_format(bench->arena, "the original does not run: %s", why.message);
        return HONE_OK;
    }
    verdict->samples = v.samples;
    status = prove(&v, recipe, candidate, err);
    hn_progress(&bench->logger, "verifying", verdict->attempts, verdict->attempts);
    return status;
}
