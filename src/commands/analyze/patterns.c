/* What the optimizer would do to the model, found by running it. */
#include "commands/analyze/parts.h"
#include "commands/optimize/optimize.h"
#include "runtime/catalog.h"

/* One that only a measurement can recommend, and that makes no operator, is no pattern. */
static bool is_pattern(int capability)
{
    const hn_capability_info *info = &hn_capabilities[capability];
    if (info->use != HN_BY_LEVEL || (info->tunable && !info->opset))
        return false;
    return info->level >= HN_LEVEL_EXTENDED || capability == HN_CAP_OPERATOR_EXPANSION;
}

typedef struct {
    hn_provider provider;
    bool by_name; /* each pattern is asked for as a config would, so that it may raise the opset */
    const char *without; /* a capability that is switched off, or NULL */

    hn_changes changes;
    hn_prepared outcome;
} rehearsal;

static hone_status rehearse(const hn_analysis *a, rehearsal *r, hone_error *err)
{
    hn_options options = hn_default_options;
    options.logger = a->options->logger;
    options.logger.write = NULL;
    options.level = a->options->level;
    options.static_only = !a->runtime;
    options.ort_lib = a->runtime ? a->options->ort_lib : NULL;
    options.provider = r->provider.name;
    options.device = r->provider.device;
    for (int i = 0; r->by_name && i < HN_CAP_COUNT; i++)
        if (is_pattern(i) && hn_capabilities[i].level <= options.level)
            HN_PUSH(a->arena, options.capabilities,
                    (hn_capability_choice){hn_capabilities[i].name, true});
    if (r->without)
        HN_PUSH(a->arena, options.capabilities, (hn_capability_choice){r->without, false});
    hn_model *made;
    HN_TRY(hn_rehearse(a->arena, a->model, &options, &made, &r->changes, err));
    hone_status status = hn_prepared_make(a->arena, made, &r->outcome, err);
    hn_model_free(made);
    return status;
}

static hn_provider provider_of(const hn_analysis *a, const json_t *entry)
{
    hn_provider provider = {hn_get_string(entry, "ep_type"), .settings = a->options->ep_options};
    for (size_t i = 0; i < HN_COUNT(hn_device_kinds); i++)
        if (hn_streq_nocase(hn_device_kinds[i], hn_get_string(entry, "device_type")))
            provider.device = hn_device_kinds[i];
    return provider;
}

/* Fixes */

static bool wants_fix(const json_t *node)
{
    return hn_streq(hn_get_string(node, "verdict"), "partial") && !hn_get(node, "fix") &&
           !hn_streq(hn_get_string(node, "reason"), "neighbor");
}

/* The optimizer is the fix for an operator that it leaves none of, or none that the table minds. */
static void suggest_optimizing(const hn_analysis *a, json_t *entry)
{
    hn_provider provider = provider_of(a, entry);
    json_t *nodes = hn_get(entry, "nodes"), *node;
    size_t i, wanting = 0;
    json_array_foreach (nodes, i, node)
        wanting += wants_fix(node);
    rehearsal r = {.provider = provider};
    if (!wanting || rehearse(a, &r, NULL) != HONE_OK)
        return;
    hn_provider_findings after = hn_findings_by_table(&r.outcome, provider);
    hn_map remaining = {.arena = a->arena}, minded = {.arena = a->arena};
    for (i = 0; i < r.outcome.nodes.count; i++) {
        hn_bytes op = hn_bytes_of(r.outcome.nodes.items[i]->op_type);
        *hn_map_slot(&remaining, op) = entry;
        if (after.findings[i].support != HN_SUPPORTED && !after.findings[i].fix)
            *hn_map_slot(&minded, op) = entry;
    }
    const char *fix =
        hn_format(a->arena, "run `hone optimize --ep %s`", hn_provider_word(provider.name));
    json_array_foreach (nodes, i, node) {
        bool declined = hn_streq(hn_get_string(node, "reason"), "declined");
        hn_bytes op = hn_bytes_of(hn_get_string(node, "op_type"));
        if (wants_fix(node) && !hn_map_get(declined ? &remaining : &minded, op))
            hn_put_string(node, "fix", fix);
    }
}

/* Patterns */

static json_t *begin_capability(const rehearsal *r, int capability, json_t *list)
{
    json_t *entry = hn_put_object(list, NULL);
    hn_put_string(entry, "capability", hn_capabilities[capability].name);
    hn_put_string(entry, "summary", hn_capabilities[capability].summary);
    json_t *places = hn_put_array(entry, "at");
    int64_t count = 0;
    for (size_t i = 0; i < r->changes.count; i++) {
        const hn_change *change = &r->changes.items[i];
        if (change->rule->capability != capability)
            continue;
        count++;
        if (*change->node || *change->value)
            hn_put_string(places, NULL, *change->node ? change->node : change->value);
    }
    hn_put_int(entry, "count", count);
    return entry;
}

/* The nodes of the operators that there would be fewer of without the capability. */
static bool *made_by(const hn_analysis *a, const rehearsal *r, int capability)
{
    const hn_prepared *s = &r->outcome;
    bool *made = HN_ARRAY(a->arena, bool, s->nodes.count);
    rehearsal other = {r->provider, r->by_name, .without = hn_capabilities[capability].name};
    if (!is_pattern(capability) || rehearse(a, &other, NULL) != HONE_OK)
        return made;
    int64_t *gains = HN_ARRAY(a->arena, int64_t, HN_OP_COUNT);
    for (size_t i = 0; i < s->nodes.count; i++)
        gains[s->nodes.items[i]->op]++;
    for (size_t i = 0; i < other.outcome.nodes.count; i++)
        gains[other.outcome.nodes.items[i]->op]--;
    for (size_t i = 0; i < s->nodes.count; i++)
        made[i] = gains[s->nodes.items[i]->op] > 0;
    return made;
}

/* With its device, where the provider has an entry for several. */
static const char *support_key(hn_arena *arena, const json_t *results, const json_t *entry)
{
    const char *name = hn_get_string(entry, "ep_type");
    HN_EACH_JSON (other, results) {
        if (other != entry && hn_streq(hn_get_string(other, "ep_type"), name))
            return hn_format(arena, "%s %s", name, hn_get_string(entry, "device_type"));
    }
    return name;
}

static void put_made(const hn_prepared *outcome, const bool *made, const json_t *results,
                     const hn_provider_findings *surveys, json_t *entry)
{
    json_t *operators = hn_put_array(entry, "makes"), *support = hn_put_object(entry, "support");
    hn_map listed = {.arena = outcome->arena};
    for (size_t i = 0; i < outcome->nodes.count; i++) {
        const char *op = outcome->nodes.items[i]->op_type;
        if (!made[i] || hn_map_get(&listed, hn_bytes_of(op)))
            continue;
        *hn_map_slot(&listed, hn_bytes_of(op)) = entry;
        hn_put_string(operators, NULL, op);
    }
    for (size_t k = 0; listed.count && k < json_array_size(results); k++) {
        hn_node_support worst = HN_SUPPORTED;
        for (size_t i = 0; i < outcome->nodes.count; i++) {
            hn_finding found = surveys[k].findings[i];
            /* Open sizes are the model's, whatever is made of it. */
            if (made[i] && found.reason != HN_REASON_DYNAMIC_SHAPE && worst != HN_UNSUPPORTED &&
                found.support != HN_SUPPORTED && (!worst || found.support != HN_UNDECIDED))
                worst = found.support;
        }
        hn_put_string(support, support_key(outcome->arena, results, json_array_get(results, k)),
                      hn_standing_name(worst));
    }
}

/* With `done`, only the patterns that did not fire there. */
static void put_checks(const hn_analysis *a, const rehearsal *r, const rehearsal *done,
                       const json_t *results, json_t *list)
{
    hn_provider_findings *surveys =
        HN_ARRAY(a->arena, hn_provider_findings, json_array_size(results));
    for (size_t k = 0; k < json_array_size(results); k++)
        surveys[k] = hn_findings_by_table(&r->outcome, provider_of(a, json_array_get(results, k)));
    for (int i = 0; i < HN_CAP_COUNT; i++) {
        if (!hn_changes_include(&r->changes, i) ||
            (done && (!is_pattern(i) || hn_changes_include(&done->changes, i))))
            continue;
        json_t *entry = begin_capability(r, i, list);
        hn_put_bool(entry, "fires", !done);
        put_made(&r->outcome, made_by(a, r, i), results, surveys, entry);
    }
}

static hone_status check_optim(const hn_analysis *a, const rehearsal *r, bool targeted,
                               json_t *result, hone_error *err)
{
    json_t *list = hn_put_array(result, "check_optim"), *results = hn_get(result, "results");
    put_checks(a, r, NULL, results, list);
    if (!targeted)
        return HONE_OK;
    rehearsal portable = {.by_name = true};
    HN_TRY(rehearse(a, &portable, err));
    put_checks(a, &portable, r, results, list);
    return HONE_OK;
}

hone_status hn_put_patterns(const hn_analysis *a, const char *only, json_t *result, hone_error *err)
{
    json_t *patterns = hn_put_array(result, "patterns"), *entry;
    json_t *config = hn_put_object(result, "optim_config");
    json_t *counts = hn_put_object(hn_get(result, "metadata"), "detected_pattern_count");
    if (a->options->level == HN_LEVEL_NONE)
        return HONE_OK;
    size_t k;
    json_array_foreach (hn_get(result, "results"), k, entry)
        suggest_optimizing(a, entry);

    rehearsal r = {{only, .device = only ? a->options->device : NULL}, .by_name = true};
    hone_error why;
    if (rehearse(a, &r, &why) != HONE_OK) {
        hn_log(&a->options->logger, HONE_LOG_WARNING, "analyze",
               "no patterns are listed, as the optimizer refuses the model: %s", why.message);
        return HONE_OK;
    }
    for (int i = 0; i < HN_CAP_COUNT; i++) {
        if (!is_pattern(i) || !hn_changes_include(&r.changes, i))
            continue;
        entry = begin_capability(&r, i, patterns);
        hn_put_int(counts, hn_capabilities[i].name, hn_get_int(entry, "count"));
        hn_put_bool(config, hn_capabilities[i].name, true);
    }
    json_t *outcome = hn_put_object(result, "optimized");
    hn_put_string(outcome, "ep", only ? hn_provider_word(only) : NULL);
    hn_put_int(outcome, "nodes", (int64_t)r.outcome.nodes.count);
    hn_put_int(outcome, "opset", hn_graph_opset(r.outcome.model->graph, HN_DOMAIN_ONNX));
    return a->options->check_optim ? check_optim(a, &r, only != NULL, result, err) : HONE_OK;
}
