#include "commands/optimize/optimize.h"

#include <limits.h>
#include <math.h>

#include "analysis/costs.h"
#include "commands/common/bench.h"
#include "commands/common/target.h"
#include "commands/optimize/verify.h"
#include "ir/check.h"
#include "ir/clone.h"
#include "options/capabilities.h"
#include "options/user_rules.h"

typedef struct {
    hn_arena *arena;
    const hn_model *original;
    const hn_options *options;
    hn_choices choices;
    hn_recipe recipe;
    hn_misses misses;
    hn_rewritten candidate;
    const char *opset_cause; /* the capability that the opset was raised for, or NULL */

    /* The runtime takes longer to start than most models to optimize, so it waits until needed. */
    const hn_runtime *runtime;
    hone_status runtime_status;
    hone_error runtime_error;
} job;

static const hn_runtime *runtime_of(job *j)
{
    if (!j->runtime && j->runtime_status == HONE_OK)
        j->runtime_status = hn_runtime_open(j->arena, j->options->ort_lib, &j->options->logger,
                                            &j->runtime, &j->runtime_error);
    return j->runtime;
}

static bool evaluate(void *user, const hn_model *model, hn_arena *arena, const hn_tensor **outputs)
{
    job *j = user;
    const hn_runtime *runtime = j->options->static_only ? NULL : runtime_of(j);
    return runtime && hn_runtime_evaluate(runtime, model, arena, outputs, NULL) == HONE_OK;
}

static hone_status run_recipe(job *j, hone_error *err)
{
    hn_model_free(j->candidate.model);
    j->misses = (hn_misses){0};
    j->candidate.journal = hn_journal_new(j->arena);
    hone_status status =
        hn_run_recipe(j->original, &j->recipe, &j->candidate.journal, &j->candidate.model, err);
    if (status == HONE_ERROR_INTERNAL && j->recipe.enabled[HN_CAP_USER_RULES])
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "%s. A --rule must not undo itself or another rule; --level none leaves out "
                       "the built-in ones",
                       hn_message(err));
    return status;
}

/* ONNX Runtime has operators of its own for every fusion but layer normalization, and its CPU
 * provider has them all. */
static bool may_raise_opset(const job *j, int capability)
{
    const hn_target *target = &j->recipe.target;
    if (target->own_operators && capability == HN_CAP_LAYER_NORM_FUSION)
        return j->choices.enabled[capability];
    return j->choices.requested[capability] && !hn_target_is_cpu(target);
}

/* An operator that the provider is known to run at the model's opset and not at the candidate's,
 * or NULL. */
static const char *lost_to_opset(const job *j)
{
    const hn_target *target = &j->recipe.target;
    HN_EACH_NODE_DEEP (node, j->candidate.model->graph)
        if (node->op != HN_OP_UNKNOWN && hn_graph_schema(j->original->graph, node->op) &&
            hn_target_has(target, node->graph, node->op) != HN_SUPPORT_YES &&
            hn_target_has(target, j->original->graph, node->op) == HN_SUPPORT_YES)
            return node->op_type;
    return NULL;
}

/* The capability that asks for the highest opset above `current` and below `limit`, or
 * HN_CAP_COUNT. */
static int most_demanding(const job *j, int64_t current, int limit, bool must_have_fired)
{
    int best = HN_CAP_COUNT;
    for (int i = 0; i < HN_CAP_COUNT; i++) {
        if (hn_capabilities[i].opset > current && hn_capabilities[i].opset < limit &&
            may_raise_opset(j, i) &&
            (!must_have_fired || hn_changes_include(&j->candidate.journal.changes, i))) {
            best = i;
            current = hn_capabilities[i].opset;
        }
    }
    return best;
}

/* Tries the highest opset that a fusion may need, then settles for what those that fired do. `lost`
 * gets, for a capability whose opset the target rules out, the operator at fault. */
static hone_status settle_opset(job *j, const char **lost, hone_error *err)
{
    int64_t current = hn_graph_opset(j->original->graph, HN_DOMAIN_ONNX);
    int limit = INT_MAX;
    int cause =
        j->options->opset || !current ? HN_CAP_COUNT : most_demanding(j, current, limit, false);
    while (cause != HN_CAP_COUNT) {
        j->recipe.opset = limit = hn_capabilities[cause].opset;
        hone_error why;
        if (run_recipe(j, &why) != HONE_OK) {
            hn_log(&j->options->logger, HONE_LOG_WARNING, "optimize", "%s needs opset %d, but %s",
                   hn_capabilities[cause].name, j->recipe.opset, why.message);
            break;
        }
        cause = most_demanding(j, current, limit + 1, true);
        if (cause == HN_CAP_COUNT || hn_capabilities[cause].opset < limit)
            continue;
        const char *op = lost_to_opset(j);
        if (!op) {
            j->opset_cause = hn_capabilities[cause].name;
            return HONE_OK;
        }
        lost[cause] = hn_strdup(j->arena, op);
        cause = most_demanding(j, current, limit, true);
    }
    j->recipe.opset = (int)j->options->opset;
    return run_recipe(j, err);
}

/* The target's own operator may have stood in for the standard one, and then all is well. */
static hone_status run_at_needed_opset(job *j, hone_error *err)
{
    const char *lost[HN_CAP_COUNT] = {0};
    HN_TRY(settle_opset(j, lost, err));
    for (int i = 0; i < HN_CAP_COUNT; i++)
        if (lost[i] && !hn_changes_include(&j->candidate.journal.changes, i))
            hn_log(&j->options->logger, HONE_LOG_WARNING, "optimize",
                   "%s needs opset %d, where the target is not known to run %s",
                   hn_capabilities[i].name, hn_capabilities[i].opset, lost[i]);
    return HONE_OK;
}

/* Each call of a function counts as its body, so that inlining alone changes nothing. */
static size_t count_nodes(const hn_model *model)
{
    hn_model *expanded = model->functions.count ? hn_model_expanded(model, &(hn_sizes){0}) : NULL;
    size_t count = hn_graph_count_deep((expanded ? expanded : model)->graph);
    hn_model_free(expanded);
    return count;
}

static void put_rules(const job *j, bool with_places, json_t *list)
{
    hn_map entries = {.arena = j->arena};
    const hn_changes *changes = &j->candidate.journal.changes;
    for (size_t i = 0; i < changes->count; i++) {
        const hn_change *change = &changes->items[i];
        void **slot = hn_map_slot(&entries, hn_bytes_of(change->rule->name));
        if (!*slot) {
            *slot = hn_put_object(list, NULL);
            hn_put_string(*slot, "rule", change->rule->name);
            hn_put_string(*slot, "capability", hn_capabilities[change->rule->capability].name);
            hn_put_int(*slot, "count", 0);
            if (with_places)
                hn_put_array(*slot, "at");
        }
        hn_put_one_more(*slot, "count");
        if (with_places && (*change->node || *change->value))
            hn_put_string(hn_get(*slot, "at"), NULL, *change->node ? change->node : change->value);
    }
}

/* What would switch the explained capability on, or NULL if it is. */
static const char *flags_needed(const job *j)
{
    const hn_capability_info *info = &hn_capabilities[j->choices.explained];
    if (j->choices.enabled[j->choices.explained])
        return NULL;
    bool needs_provider = info->level == HN_LEVEL_ALL && !j->options->provider;
    if (needs_provider && info->use == HN_BY_LEVEL && j->options->level == HN_LEVEL_ALL)
        return "--ep cpu";
    char *name = hn_strdup(j->arena, info->name);
    for (char *gap = name; (gap = strchr(gap, '_'));)
        *gap = '-';
    return hn_format(j->arena, "%s--enable-%s", needs_provider ? "--ep cpu " : "", name);
}

static void put_explanation(const job *j, json_t *why)
{
    hn_put_string(why, "capability", hn_capabilities[j->choices.explained].name);
    hn_put_bool(why, "enabled", j->choices.enabled[j->choices.explained]);
    hn_put_string(why, "summary", hn_capabilities[j->choices.explained].summary);
    hn_put_string(why, "needs", flags_needed(j));
    json_t *misses = hn_put_array(why, "misses");
    for (size_t i = 0; i < j->misses.count; i++) {
        json_t *miss = hn_put_object(misses, NULL);
        hn_put_string(miss, "rule", j->misses.items[i].rule->name);
        hn_put_string(miss, "node", j->misses.items[i].node);
        hn_put_string(miss, "reason", j->misses.items[i].reason);
    }
}

/* `verdict` is NULL if none was sought. */
static void put_verification(const hn_verification *verdict, json_t *out)
{
    const char *status = !verdict              ? "skipped"
                         : verdict->unverified ? "not_verified"
                         : verdict->equivalent ? "verified"
                                               : "differs";
    hn_put_string(out, "status", status);
    if (verdict && verdict->unverified) {
        hn_put_string(out, "reason", verdict->unverified);
    } else if (verdict) {
        hn_put_int(out, "samples", (int64_t)verdict->comparison.samples);
        hn_put_generated(out, verdict->samples);
        hn_put_bool(out, "unfinished", verdict->unfinished);
        hn_put_real(out, "max_error", verdict->comparison.max_error);
        hn_put_real(out, "cosine", verdict->comparison.min_cosine);
        hn_put_int(out, "pinned_values", (int64_t)verdict->pins);
        hn_put_real(out, "runtime_drift",
                    verdict->runtime_drift > 0 ? verdict->runtime_drift : NAN);
    }
    json_t *held_back = hn_put_array(out, "held_back");
    for (int i = 0; verdict && i < HN_CAP_COUNT; i++)
        if (verdict->held_back[i])
            hn_put_string(held_back, NULL, hn_capabilities[i].name);
    json_t *banned = hn_put_array(out, "banned");
    for (size_t i = 0; verdict && i < verdict->banned.count; i++) {
        json_t *ban = hn_put_object(banned, NULL);
        hn_put_string(ban, "rule", verdict->banned.items[i].rule->name);
        hn_put_string(ban, "value", verdict->banned.items[i].value);
    }
}

static void put_result(const job *j, bool dry_run, const hn_verification *verdict, json_t *result)
{
    const hn_model *before = j->original, *after = j->candidate.model;
    hn_put_bool(result, "dry_run", dry_run);
    hn_put_string(result, "level", hn_level_name(j->options->level));
    hn_put_string(result, "provider", j->options->provider);
    json_t *nodes = hn_put_object(result, "nodes"), *opset = hn_put_object(result, "opset");
    hn_put_int(nodes, "before", (int64_t)count_nodes(before));
    hn_put_int(nodes, "after", (int64_t)count_nodes(after));
    hn_put_int(opset, "before", hn_graph_opset(before->graph, HN_DOMAIN_ONNX));
    hn_put_int(opset, "after", hn_graph_opset(after->graph, HN_DOMAIN_ONNX));
    hn_put_string(opset, "raised_for", j->opset_cause);
    put_rules(j, dry_run, hn_put_array(result, "rules"));
    if (j->recipe.misses)
        put_explanation(j, hn_put_object(result, "why"));
    put_verification(verdict, hn_put_object(result, "verification"));
}

static hone_status verify(job *j, hn_verification *verdict, hone_error *err)
{
    if (runtime_of(j)) {
        hn_log(&j->options->logger, HONE_LOG_INFO, "verify", "comparing with the original");
        HN_TRY(hn_verify(j->arena, j->runtime, j->original, &j->recipe, j->options, &j->candidate,
                         verdict, err));
    } else {
        *verdict = (hn_verification){.unverified = j->runtime_error.message};
    }
    return HONE_OK;
}

static hone_status check_avoided(hn_arena *arena, const hn_options *options, hone_error *err)
{
    for (size_t i = 0; i < options->avoid_ops.count; i++) {
        const char *name = options->avoid_ops.items[i];
        hn_strings known = {0};
        bool found = false;
        for (int op = HN_OP_UNKNOWN + 1; op < HN_OP_COUNT; op++) {
            HN_PUSH(arena, known, hn_op_name((hn_op)op));
            found |= hn_streq_nocase(name, hn_op_name((hn_op)op));
        }
        const char *nearest = found ? NULL : hn_nearest(name, known.items, known.count);
        if (!found)
            return hn_fail(err, HONE_ERROR_ARGUMENT, "--avoid-ops: there is no operator '%s'%s",
                           name, nearest ? hn_format(arena, "; did you mean '%s'?", nearest) : "");
    }
    return HONE_OK;
}

/* Names what the target still lacks, since no rule could spell it out. */
static void put_lacking(const job *j, json_t *list)
{
    const hn_target *target = &j->recipe.target;
    bool listed[HN_OP_COUNT] = {0};
    if (!target->provider && !target->avoided.count)
        return;
    HN_EACH_NODE_DEEP (node, j->candidate.model->graph) {
        if (listed[node->op] || node->op == HN_OP_Constant ||
            hn_target_runs(target, node) != HN_SUPPORT_NO)
            continue;
        listed[node->op] = true;
        hn_put_string(list, NULL, node->op_type);
    }
}

static hone_status make_candidate(job *j, hone_error *err)
{
    const hn_options *options = j->options;
    HN_TRY(check_avoided(j->arena, options, err));
    HN_TRY(hn_choose_capabilities(options, &j->choices, err));
    if (options->ort_lib && !runtime_of(j))
        return hn_fail(err, j->runtime_status, "%s", j->runtime_error.message);
    HN_TRY(hn_model_check(j->original, err));

    bool own_operators = options->provider && options->level == HN_LEVEL_ALL;
    for (int i = 0; i < HN_CAP_COUNT; i++) {
        j->recipe.enabled[i] = j->choices.enabled[i];
        own_operators |= options->provider && j->choices.requested[i];
        j->recipe.insists |= j->choices.requested[i] || options->provider || options->opset;
    }
    j->recipe.target = (hn_target){options->provider,  options->device, own_operators,
                                   options->avoid_ops, evaluate,        j};
    j->recipe.logger = &options->logger;
    j->recipe.kept_nodes = options->exclude_nodes;
    j->recipe.sizes = &options->sizes;
    j->recipe.extra_rules = options->extra_rules;
    j->recipe.explained = j->choices.explained;
    j->recipe.misses = options->why ? &j->misses : NULL;
    return run_at_needed_opset(j, err);
}

hone_status hn_rehearse(hn_arena *arena, const hn_model *model, const hn_options *options,
                        hn_model **out, hn_changes *changes, hone_error *err)
{
    job j = {.arena = arena, .original = model, .options = options};
    hone_status status = make_candidate(&j, err);
    *out = j.candidate.model;
    *changes = j.candidate.journal.changes;
    return status;
}

static hone_status optimize(job *j, json_t *result, hone_error *err)
{
    const hn_options *options = j->options;
    HN_TRY(make_candidate(j, err));
    bool dry_run = options->check_optim || options->why, verifies = !dry_run && !options->no_verify;
    if (!options->why && j->recipe.enabled[HN_CAP_USER_RULES])
        hn_warn_of_idle_rules(options, &j->candidate.journal.changes);
    hn_verification verdict;
    if (verifies)
        HN_TRY(verify(j, &verdict, err));
    put_result(j, dry_run, verifies ? &verdict : NULL, result);
    put_lacking(j, hn_put_array(result, "lacking_operators"));
    if (dry_run) {
        hn_model_free(j->candidate.model);
        j->candidate.model = hn_model_clone(j->original);
    }
    return HONE_OK;
}

hone_status hn_optimize(const hn_model *model, const hn_options *options, hn_model **out,
                        json_t *result, hone_error *err)
{
    hn_options resolved = *options;
    job j = {.arena = hn_arena_new(), .original = model, .options = &resolved};
    hone_status status = hn_target_resolve(j.arena, &resolved, HN_PROVIDER_MISSING, err);
    if (status == HONE_OK)
        status = optimize(&j, result, err);
    *out = status == HONE_OK ? j.candidate.model : NULL;
    if (status != HONE_OK)
        hn_model_free(j.candidate.model);
    hn_arena_free(j.arena);
    return status;
}
