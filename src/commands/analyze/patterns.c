/* What the optimizer would do to the model, found by running it. */
#include "commands/analyze/analyze.h"
#include "commands/common/target.h"
#include "commands/optimize/optimize.h"

/* One that only a measurement can recommend, and that makes no operator, is no pattern. */
static bool is_pattern(int capability)
{
    const hn_capability_info *info = &hn_capabilities[capability];
    if (info->use != HN_BY_LEVEL || (info->tunable && !info->opset))
        return false;
    return info->level >= HN_LEVEL_EXTENDED || capability == HN_CAP_OPERATOR_EXPANSION;
}

/* One run of the optimizer, whose model is only looked at. */
typedef struct {
    hn_provider provider;
    bool by_name; /* each pattern is asked for as a config would, so that it may raise the opset */
    const hn_capability *without; /* one that is switched off, or NULL */

    hn_changes changes;
    hn_prepared outcome;
} dry_run;

static hone_status run_optimizer(const hn_bench *bench, const hn_analysis *a, dry_run *r,
                                 hone_error *err)
{
    hn_bench *quiet = hn_bench_copy(bench->arena, bench);
    quiet->logger.write = NULL;
    quiet->inputs.sizes = (hn_sizes){0}; /* the model has them */
    hn_target_narrow(quiet, r->provider);
    hn_optimize_request request = {
        a->model, {.level = a->request.level}, .no_verify = true, .no_runtime = !bench->runtime};
    for (int i = 0; r->by_name && i < HN_CAP_COUNT; i++)
        if (is_pattern(i) && hn_capabilities[i].level <= a->request.level)
            HN_PUSH(bench->arena, request.options.capabilities,
                    (hn_capability_choice){(hn_capability)i, true});
    if (r->without)
        HN_PUSH(bench->arena, request.options.capabilities,
                (hn_capability_choice){*r->without, false});
    hn_optimized made;
    HN_TRY(hn_optimize(quiet, request, &made, err));
    r->changes = made.changes;
    return hn_prepared_make(bench->arena, made.model, &r->outcome, err);
}

static hn_provider provider_of(const hn_bench *bench, const hn_provider_result *result)
{
    return (hn_provider){result->name, hn_is_any_device(result->device) ? NULL : result->device,
                         bench->target.settings};
}

/* Fixes */

static bool wants_fix(const hn_finding *found)
{
    return found->support == HN_PARTIAL && !found->fix && found->reason != HN_REASON_NEIGHBOR;
}

/* The optimizer is the fix for an operator that it leaves none of, or none that the table minds. */
static void suggest_optimizing(const hn_bench *bench, const hn_analysis *a,
                               const hn_provider_result *result)
{
    hn_finding *findings = result->findings.findings;
    size_t wanting = 0;
    for (size_t i = 0; i < a->prepared.nodes.count; i++)
        wanting += wants_fix(&findings[i]);
    dry_run r = {.provider = provider_of(bench, result)};
    if (!wanting || run_optimizer(bench, a, &r, NULL) != HONE_OK)
        return;
    hn_provider_findings after = hn_findings_by_table(&r.outcome, r.provider);
    hn_strings remaining = {0}, minded = {0};
    for (size_t i = 0; i < r.outcome.nodes.count; i++) {
        const char *op = r.outcome.nodes.items[i]->op_type;
        hn_strings_add_once(bench->arena, &remaining, op);
        if (after.findings[i].support != HN_SUPPORTED && !after.findings[i].fix)
            hn_strings_add_once(bench->arena, &minded, op);
    }
    const char *fix =
        hn_format(bench->arena, "run `hone optimize --ep %s`", hn_provider_word(result->name));
    for (size_t i = 0; i < a->prepared.nodes.count; i++) {
        bool declined = findings[i].reason == HN_REASON_DECLINED;
        if (wants_fix(&findings[i]) &&
            !hn_strings_has(declined ? remaining : minded, a->prepared.nodes.items[i]->op_type))
            findings[i].fix = fix;
    }
}

/* Patterns */

static hn_pattern_found pattern_of(hn_arena *arena, const dry_run *r, hn_capability capability)
{
    hn_pattern_found found = {.capability = capability};
    for (size_t i = 0; i < r->changes.count; i++) {
        const hn_change *change = &r->changes.items[i];
        if (change->rule->capability != (int)capability)
            continue;
        found.count++;
        if (*hn_change_place(change))
            HN_PUSH(arena, found.places, hn_change_place(change));
    }
    return found;
}

/* The nodes of the operators that there would be fewer of without the capability. */
static bool *made_by(const hn_bench *bench, const hn_analysis *a, const dry_run *r,
                     hn_capability capability)
{
    const hn_prepared *s = &r->outcome;
    bool *made = HN_ARRAY(bench->arena, bool, s->nodes.count);
    dry_run other = {r->provider, r->by_name, .without = &capability};
    if (!is_pattern(capability) || run_optimizer(bench, a, &other, NULL) != HONE_OK)
        return made;
    int64_t *gains = HN_ARRAY(bench->arena, int64_t, HN_OP_COUNT);
    for (size_t i = 0; i < s->nodes.count; i++)
        gains[s->nodes.items[i]->op]++;
    for (size_t i = 0; i < other.outcome.nodes.count; i++)
        gains[other.outcome.nodes.items[i]->op]--;
    for (size_t i = 0; i < s->nodes.count; i++)
        made[i] = gains[s->nodes.items[i]->op] > 0;
    return made;
}

static hn_node_support worst_support(const hn_prepared *outcome, const bool *made,
                                     const hn_provider_findings *findings)
{
    hn_node_support worst = HN_SUPPORTED;
    for (size_t i = 0; i < outcome->nodes.count; i++) {
        hn_finding found = findings->findings[i];
        /* Open sizes are the model's, whatever is made of it. */
        if (made[i] && found.reason != HN_REASON_DYNAMIC_SHAPE && worst != HN_UNSUPPORTED &&
            found.support != HN_SUPPORTED && (!worst || found.support != HN_UNDECIDED))
            worst = found.support;
    }
    return worst;
}

/* With `done`, only the patterns that did not fire there. */
static void add_checks(const hn_bench *bench, hn_analysis *a, const dry_run *r, const dry_run *done)
{
    hn_arena *arena = bench->arena;
    hn_provider_findings *tables = HN_ARRAY(arena, hn_provider_findings, a->results.count);
    for (size_t k = 0; k < a->results.count; k++)
        tables[k] = hn_findings_by_table(&r->outcome, provider_of(bench, &a->results.items[k]));
    for (int i = 0; i < HN_CAP_COUNT; i++) {
        if (!hn_changes_include(&r->changes, i) ||
            (done && (!is_pattern(i) || hn_changes_include(&done->changes, i))))
            continue;
        hn_pattern_found found = pattern_of(arena, r, (hn_capability)i);
        found.fires = !done;
        const bool *made = made_by(bench, a, r, found.capability);
        for (size_t k = 0; k < r->outcome.nodes.count; k++)
            if (made[k])
                hn_strings_add_once(arena, &found.makes, r->outcome.nodes.items[k]->op_type);
        found.support = HN_ARRAY(arena, hn_node_support, a->results.count);
        for (size_t k = 0; k < a->results.count; k++)
            found.support[k] = worst_support(&r->outcome, made, &tables[k]);
        HN_PUSH(arena, a->checks, found);
    }
}

hone_status hn_find_patterns(const hn_bench *bench, hn_analysis *a, hone_error *err)
{
    for (size_t i = 0; i < a->results.count; i++)
        suggest_optimizing(bench, a, &a->results.items[i]);
    dry_run r = {{a->only, .device = a->only ? bench->target.device : NULL}, .by_name = true};
    hone_error why;
    if (run_optimizer(bench, a, &r, &why) != HONE_OK) {
        hn_log(&bench->logger, HONE_LOG_WARNING, "analyze",
               "no patterns are listed, as the optimizer refuses the model: %s", why.message);
        return HONE_OK;
    }
    a->optimized = HN_COPY(bench->arena, hn_prepared, &r.outcome, 1);
    for (int i = 0; i < HN_CAP_COUNT; i++)
        if (is_pattern(i) && hn_changes_include(&r.changes, i))
            HN_PUSH(bench->arena, a->patterns, pattern_of(bench->arena, &r, (hn_capability)i));
    if (!a->request.check_optim)
        return HONE_OK;
    add_checks(bench, a, &r, NULL);
    if (!a->only)
        return HONE_OK;
    dry_run portable = {.by_name = true};
    HN_TRY(run_optimizer(bench, a, &portable, err));
    add_checks(bench, a, &portable, &r);
    return HONE_OK;
}
