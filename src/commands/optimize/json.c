#include "commands/common/json.h"

#include <math.h>

#include "analysis/costs.h"
#include "commands/optimize/optimize.h"
#include "passes/winml_names.h"

/* Each call of a function counts as its body, so that inlining alone changes nothing. */
static size_t count_nodes(const hn_model *model)
{
    hn_model *expanded = model->functions.count ? hn_model_expanded(model, &(hn_sizes){0}) : NULL;
    size_t count = hn_graph_count_deep((expanded ? expanded : model)->graph);
    hn_model_free(expanded);
    return count;
}

void hn_put_rules(json_t *object, hn_rule_counts counts, const hn_changes *places)
{
    json_t *list = hn_put_array(object, "rules");
    for (size_t i = 0; i < counts.count; i++) {
        const hn_rule *rule = counts.items[i].rule;
        json_t *entry = hn_put_object(list, NULL);
        hn_put_string(entry, "rule", rule->name);
        hn_put_string(entry, "capability", hn_capabilities[rule->capability].name);
        hn_put_int(entry, "count", counts.items[i].count);
        json_t *at = places ? hn_put_array(entry, "at") : NULL;
        for (size_t k = 0; at && k < places->count; k++) {
            const hn_change *change = &places->items[k];
            if (hn_streq(change->rule->name, rule->name) && *hn_change_place(change))
                hn_put_string(at, NULL, hn_change_place(change));
        }
    }
}

/* What would switch the explained capability on, or NULL if it is. */
static const char *flags_needed(hn_arena *arena, const hn_optimized *o)
{
    const hn_capability_info *info = &hn_capabilities[o->choices.explained];
    if (o->choices.enabled[o->choices.explained])
        return NULL;
    bool needs_provider = info->level == HN_LEVEL_ALL && !o->provider;
    if (needs_provider && info->use == HN_BY_LEVEL && o->request.options.level == HN_LEVEL_ALL)
        return "--ep cpu";
    char *name = hn_strdup(arena, info->name);
    for (char *gap = name; (gap = strchr(gap, '_'));)
        *gap = '-';
    return hn_format(arena, "%s--enable-%s", needs_provider ? "--ep cpu " : "", name);
}

static void put_explanation(hn_arena *arena, const hn_optimized *o, json_t *why)
{
    hn_put_string(why, "capability", hn_capabilities[o->choices.explained].name);
    hn_put_bool(why, "enabled", o->choices.enabled[o->choices.explained]);
    hn_put_string(why, "summary", hn_capabilities[o->choices.explained].summary);
    hn_put_string(why, "needs", flags_needed(arena, o));
    json_t *misses = hn_put_array(why, "misses");
    for (size_t i = 0; i < o->misses.count; i++) {
        json_t *miss = hn_put_object(misses, NULL);
        hn_put_string(miss, "rule", o->misses.items[i].rule->name);
        hn_put_string(miss, "node", o->misses.items[i].node);
        hn_put_string(miss, "reason", o->misses.items[i].reason);
    }
}

const char *const hn_verification_names[] = {"skipped", "not_verified", "verified", "differs"};

void hn_put_left_out(json_t *object, const hn_verification *verification)
{
    json_t *held_back = hn_put_array(object, "held_back"), *banned = hn_put_array(object, "banned");
    for (int i = 0; i < HN_CAP_COUNT; i++)
        if (verification->held_back[i])
            hn_put_string(held_back, NULL, hn_capabilities[i].name);
    for (size_t i = 0; i < verification->banned.count; i++) {
        json_t *ban = hn_put_object(banned, NULL);
        hn_put_string(ban, "rule", verification->banned.items[i].rule->name);
        hn_put_string(ban, "value", verification->banned.items[i].value);
    }
}

static void put_verification(json_t *object, const hn_verification *verification)
{
    hn_put_string(object, "status", hn_verification_names[verification->status]);
    if (verification->status == HN_NOT_VERIFIED) {
        hn_put_string(object, "reason", verification->unverified);
    } else if (verification->status != HN_VERIFY_SKIPPED) {
        hn_put_int(object, "samples", (int64_t)verification->comparison.samples);
        hn_put_generated(object, verification->samples);
        hn_put_bool(object, "unfinished", verification->unfinished);
        hn_put_real(object, "max_error", verification->comparison.max_error);
        hn_put_real(object, "cosine", verification->comparison.min_cosine);
        hn_put_int(object, "pinned_values", (int64_t)verification->pins);
        hn_put_real(object, "runtime_drift",
                    verification->runtime_drift > 0 ? verification->runtime_drift : NAN);
    }
    hn_put_left_out(object, verification);
}

void hn_put_optimized(json_t *result, const hn_optimized *o)
{
    hn_arena *scratch = hn_arena_new();
    const hn_model *before = o->request.model, *after = o->model;
    hn_put_bool(result, "dry_run", o->dry_run);
    hn_put_string(result, "level", hn_level_names[o->request.options.level]);
    hn_put_string(result, "provider", o->provider);
    json_t *nodes = hn_put_object(result, "nodes"), *opset = hn_put_object(result, "opset");
    hn_put_int(nodes, "before", (int64_t)count_nodes(before));
    hn_put_int(nodes, "after", (int64_t)count_nodes(after));
    hn_put_int(opset, "before", hn_graph_opset(before->graph, HN_DOMAIN_ONNX));
    hn_put_int(opset, "after", hn_graph_opset(after->graph, HN_DOMAIN_ONNX));
    hn_put_string(opset, "raised_for", o->opset_cause);
    hn_rule_counts counts = {0};
    hn_count_rules(scratch, o->changes, &counts);
    hn_put_rules(result, counts, o->dry_run ? &o->changes : NULL);
    if (o->request.options.why)
        put_explanation(scratch, o, hn_put_object(result, "why"));
    put_verification(hn_put_object(result, "verification"), &o->verification);
    hn_put_strings(result, "lacking_operators", o->lacking);
    hn_arena_free(scratch);
}

static void put_winml_names(json_t *names)
{
    for (const hn_winml_name *known = hn_winml_names; known->name; known++) {
        json_t *entry = hn_put_object(names, known->name), *own = hn_put_array(entry, "made_by");
        for (int i = 0; i < known->count; i++)
            hn_put_string(own, NULL, hn_capabilities[known->capabilities[i]].name);
        hn_put_string(entry, "advice", known->advice);
    }
}

void hn_put_capabilities(json_t *result)
{
    hn_arena *scratch = hn_arena_new();
    hn_rules rules = hn_all_rules(scratch);
    json_t *list = hn_put_array(result, "capabilities");
    for (int i = 0; i < HN_CAP_COUNT; i++) {
        const hn_capability_info *info = &hn_capabilities[i];
        json_t *entry = hn_put_object(list, NULL);
        hn_put_string(entry, "name", info->name);
        hn_put_string(entry, "summary", info->summary);
        hn_put_string(entry, "level",
                      info->use == HN_BY_LEVEL ? hn_level_names[info->level] : NULL);
        hn_put_bool(entry, "needs_provider", info->level == HN_LEVEL_ALL);
        hn_put_bool(entry, "changes_results", info->use == HN_CHANGES_RESULTS);
        json_t *names = hn_put_array(entry, "rules");
        for (size_t k = 0; k < rules.count; k++)
            if (rules.items[k]->capability == i)
                hn_put_string(names, NULL, rules.items[k]->name);
    }
    put_winml_names(hn_put_object(result, "winml_names"));
    hn_arena_free(scratch);
}
