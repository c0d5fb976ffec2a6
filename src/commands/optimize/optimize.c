#include "commands/optimize/optimize.h"

#include <limits.h>

#include "ir/check.h"

typedef struct {
    hn_arena *arena;
    hn_bench *bench;
    const hn_model *original;
    const hn_optimize_options *options;
    hn_optimized *out;
    hn_recipe recipe;
    hn_rewritten candidate;

    /* The runtime takes longer to start than most models to optimize, so it waits until needed. */
    hone_status runtime_status;
    hone_error runtime_error;
} job;

static const hn_runtime *runtime_of(job *j)
{
    if (j->runtime_status == HONE_OK)
        j->runtime_status = hn_bench_open(j->bench, &j->runtime_error);
    return j->bench->runtime;
}

static bool evaluate(void *user, const hn_model *model, hn_arena *arena, const hn_tensor **outputs)
{
    job *j = user;
    const hn_runtime *runtime = j->out->request.no_runtime ? NULL : runtime_of(j);
    return runtime && hn_runtime_evaluate(runtime, model, arena, outputs, NULL) == HONE_OK;
}

static hone_status run_recipe(job *j, hone_error *err)
{
    hn_model_free(j->candidate.model);
    j->out->misses = (hn_misses){0};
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
        return j->out->choices.enabled[capability];
    return j->out->choices.requested[capability] && !hn_target_is_cpu(target);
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
            hn_log(&j->bench->logger, HONE_LOG_WARNING, "optimize", "%s needs opset %d, but %s",
                   hn_capabilities[cause].name, j->recipe.opset, why.message);
            break;
        }
        cause = most_demanding(j, current, limit + 1, true);
        if (cause == HN_CAP_COUNT || hn_capabilities[cause].opset < limit)
            continue;
        const char *op = lost_to_opset(j);
        if (!op) {
            j->out->opset_cause = hn_capabilities[cause].name;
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
            hn_log(&j->bench->logger, HONE_LOG_WARNING, "optimize",
                   "%s needs opset %d, where the target is not known to run %s",
                   hn_capabilities[i].name, hn_capabilities[i].opset, lost[i]);
    return HONE_OK;
}

static hone_status check_avoided(hn_arena *arena, const hn_optimize_options *options,
                                 hone_error *err)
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

static void list_lacking(const job *j)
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
        HN_PUSH(j->arena, j->out->lacking, node->op_type);
    }
}

static void warn_of_idle_rules(const job *j)
{
    hn_changes changes = j->candidate.journal.changes;
    for (const hn_rule *rule = j->options->extra_rules; rule && rule->name; rule++) {
        bool idle = rule->capability == HN_CAP_USER_RULES;
        for (size_t i = 0; idle && i < changes.count; i++)
            idle = changes.items[i].rule != rule;
        if (idle)
            hn_log(&j->bench->logger, HONE_LOG_WARNING, "optimize",
                   "rule '%s' changed nothing; --why user-rules says where it comes close",
                   rule->name);
    }
}

static hone_status make_candidate(job *j, hone_error *err)
{
    const hn_optimize_options *options = j->options;
    const hn_target_options *target = &j->bench->target;
    hn_choices *choices = &j->out->choices;
    HN_TRY(check_avoided(j->arena, options, err));
    HN_TRY(hn_choose_capabilities(options, j->out->request.config, target->provider,
                                  &j->bench->logger, choices, err));
    if (hn_names_libraries(target) && !j->out->request.no_runtime && !runtime_of(j))
        return hn_fail(err, j->runtime_status, "%s", j->runtime_error.message);
    HN_TRY(hn_model_check(j->original, err));

    bool own_operators = target->provider && options->level == HN_LEVEL_ALL;
    for (int i = 0; i < HN_CAP_COUNT; i++) {
        j->recipe.enabled[i] = choices->enabled[i];
        own_operators |= target->provider && choices->requested[i];
        j->recipe.insists |= choices->requested[i] || target->provider || options->opset;
    }
    j->recipe.target = (hn_target){target->provider,   target->device, own_operators,
                                   options->avoid_ops, evaluate,       j};
    j->recipe.logger = &j->bench->logger;
    j->recipe.kept_nodes = j->out->request.spared;
    j->recipe.sizes = &j->bench->inputs.sizes;
    j->recipe.extra_rules = options->extra_rules;
    j->recipe.explained = choices->explained;
    j->recipe.misses = options->why ? &j->out->misses : NULL;
    return run_at_needed_opset(j, err);
}

static hone_status verify(job *j, hone_error *err)
{
    if (!runtime_of(j)) {
        j->out->verification = (hn_verification){
            HN_NOT_VERIFIED, .unverified = hn_strdup(j->arena, j->runtime_error.message)};
        return HONE_OK;
    }
    hn_log(&j->bench->logger, HONE_LOG_INFO, "verify", "comparing with the original");
    return hn_verify(j->bench, j->original, &j->recipe, &j->candidate, &j->out->verification, err);
}

static hone_status optimize(job *j, hone_error *err)
{
    HN_TRY(make_candidate(j, err));
    if (!j->options->why && j->recipe.enabled[HN_CAP_USER_RULES])
        warn_of_idle_rules(j);
    if (!j->out->dry_run && !j->out->request.no_verify)
        HN_TRY(verify(j, err));
    list_lacking(j);
    j->out->model = j->candidate.model;
    j->out->changes = j->candidate.journal.changes;
    hn_arena_hold(j->arena, j->candidate.model->arena);
    return HONE_OK;
}

hone_status hn_optimize(const hn_bench *bench, hn_optimize_request request, hn_optimized *out,
                        hone_error *err)
{
    *out = (hn_optimized){request, bench->target.provider,
                          .dry_run = request.options.check_optim || request.options.why};
    job j = {bench->arena, hn_bench_copy(bench->arena, bench), request.model, &request.options,
             .out = out};
    hone_status status = optimize(&j, err);
    hn_model_free(j.candidate.model);
    return status;
}

void hn_count_rules(hn_arena *arena, hn_changes changes, hn_rule_counts *counts)
{
    for (size_t i = 0; i < changes.count; i++) {
        const hn_rule *rule = changes.items[i].rule;
        size_t k = 0;
        while (k < counts->count && !hn_streq(counts->items[k].rule->name, rule->name))
            k++;
        if (k == counts->count)
            HN_PUSH(arena, *counts, (hn_rule_count){rule, 0});
        counts->items[k].count++;
    }
}
