
#include "commands/analyze/analyze.h"

static const char *const support_names[] = {"supported", "partial", "unsupported", "unknown"};

static const char *const reason_names[] = {[HN_REASON_NONE] = NULL,
                                           [HN_REASON_OPERATOR] = "operator",
                                           [HN_REASON_OPSET] = "opset",
                                           [HN_REASON_TYPE] = "type",
                                           [HN_REASON_MISSING_QDQ] = "missing_qdq",
                                           [HN_REASON_RANK] = "rank",
                                           [HN_REASON_DYNAMIC_SHAPE] = "dynamic_shape",
                                           [HN_REASON_CONSTANT] = "constant",
                                           [HN_REASON_ATTRIBUTE] = "attribute",
                                           [HN_REASON_NEIGHBOR] = "neighbor",
                                           [HN_REASON_BOUNDARY] = "boundary",
                                           [HN_REASON_DECLINED] = "declined",
                                           [HN_REASON_LOAD] = "load"};

static const char *domain_of(const hn_node *node)
{
    return *hn_domain_canonical(node->domain) ? node->domain : "ai.onnx";
}

static void put_node(const hn_node *node, hn_finding found, json_t *entry)
{
    hn_put_string(entry, "name", node->name);
    hn_put_string(entry, "output", hn_output(node, 0) ? hn_output(node, 0)->name : NULL);
    hn_put_string(entry, "op_type", node->op_type);
    hn_put_string(entry, "domain", domain_of(node));
    hn_put_string(entry, "subgraph", node->graph->owner ? node->graph->name : NULL);
    hn_put_string(entry, "verdict", support_names[found.support]);
    hn_put_string(entry, "reason", reason_names[found.reason]);
    hn_put_string(entry, "detail", found.detail);
    hn_put_string(entry, "fix", found.fix);
    hn_put_string(entry, "source", found.by_runtime ? "runtime" : "table");
}

hn_strings hn_operators_that_are(hn_node_support support, const hn_prepared *prepared,
                                 const hn_provider_findings *findings)
{
    hn_strings names = {0};
    for (size_t i = 0; i < prepared->nodes.count; i++) {
        const hn_node *node = prepared->nodes.items[i];
        if (findings->findings[i].support == support)
            hn_strings_add_once(
                prepared->arena, &names,
                hn_format(prepared->arena, "OP/%s/%s", domain_of(node), node->op_type));
    }
    return names;
}

static void put_source(const hn_provider_result *result, json_t *source)
{
    const hn_support_table *table = hn_support_table_of(result->name);
    hn_put_string(source, "kind", result->asked ? "runtime" : "table");
    hn_put_string(source, "runtime", result->asked);
    hn_put_string(source, "document", table ? table->source.document : NULL);
    hn_put_string(source, "version", table ? table->source.version : NULL);
    hn_put_string(source, "not_asked", result->not_asked);
}

static const char *device_type(hn_arena *arena, const hn_provider_result *result)
{
    char *device = hn_strdup(arena, result->device);
    for (char *letter = device; *letter; letter++)
        *letter = (char)(hn_is_letter(*letter) ? hn_lower(*letter) - 'a' + 'A' : *letter);
    return device;
}

static void put_result(const hn_prepared *prepared, const hn_provider_result *result, json_t *entry)
{
    const hn_provider_findings *findings = &result->findings;
    size_t counts[HN_NODE_SUPPORT_COUNT] = {0};
    for (size_t i = 0; i < prepared->nodes.count; i++)
        counts[findings->findings[i].support]++;
    hn_put_string(entry, "ep_type", result->name);
    hn_put_string(entry, "device_type", device_type(prepared->arena, result));
    hn_put_bool(entry, "runtime_support",
                !findings->problem && counts[HN_SUPPORTED] == prepared->nodes.count);
    hn_put_bool(entry, "runnable", hn_is_runnable(prepared, findings));
    hn_put_string(entry, "problem", findings->problem);
    json_t *numbers = hn_put_object(entry, "counts");
    hn_put_int(entry, "partitions", (int64_t)findings->partitions);
    put_source(result, hn_put_object(entry, "source"));
    json_t *classification = hn_put_object(entry, "classification");
    for (hn_node_support support = 0; support < HN_NODE_SUPPORT_COUNT; support++) {
        hn_put_int(numbers, support_names[support], (int64_t)counts[support]);
        hn_put_strings(classification, support_names[support],
                       hn_operators_that_are(support, prepared, findings));
    }
    json_t *nodes = hn_put_array(entry, "nodes");
    for (size_t i = 0; i < prepared->nodes.count; i++)
        put_node(prepared->nodes.items[i], findings->findings[i], hn_put_object(nodes, NULL));
}

static json_t *put_pattern(json_t *list, const hn_pattern_found *found)
{
    json_t *entry = hn_put_object(list, NULL);
    hn_put_string(entry, "capability", hn_capabilities[found->capability].name);
    hn_put_string(entry, "summary", hn_capabilities[found->capability].summary);
    hn_put_strings(entry, "at", found->places);
    hn_put_int(entry, "count", found->count);
    return entry;
}

/* With its device, where the provider has a result for several. */
static const char *support_key(const hn_analysis *a, const hn_provider_result *result)
{
    hn_arena *arena = a->prepared.arena;
    for (size_t i = 0; i < a->results.count; i++)
        if (&a->results.items[i] != result && hn_streq(a->results.items[i].name, result->name))
            return hn_format(arena, "%s %s", result->name, device_type(arena, result));
    return result->name;
}

static void put_checks(const hn_analysis *a, json_t *list)
{
    for (size_t i = 0; i < a->checks.count; i++) {
        const hn_pattern_found *found = &a->checks.items[i];
        json_t *entry = put_pattern(list, found);
        hn_put_bool(entry, "fires", found->fires);
        hn_put_strings(entry, "makes", found->makes);
        json_t *support = hn_put_object(entry, "support");
        for (size_t k = 0; found->makes.count && k < a->results.count; k++)
            hn_put_string(support, support_key(a, &a->results.items[k]),
                          support_names[found->support[k]]);
    }
}

static void put_metadata(const hn_analysis *a, json_t *metadata)
{
    const hn_model *model = a->request.model;
    hn_put_string(metadata, "model_path", model->path);
    hn_put_int(metadata, "opset_version", hn_graph_opset(model->graph, HN_DOMAIN_ONNX));
    hn_put_int(metadata, "total_operators", (int64_t)a->prepared.nodes.count);
    json_t *counts = hn_put_object(metadata, "operator_counts");
    for (size_t i = 0; i < a->prepared.nodes.count; i++)
        hn_put_one_more(counts, a->prepared.nodes.items[i]->op_type);
    counts = hn_put_object(metadata, "detected_pattern_count");
    for (size_t i = 0; i < a->patterns.count; i++)
        hn_put_int(counts, hn_capabilities[a->patterns.items[i].capability].name,
                   a->patterns.items[i].count);
}

void hn_put_optim_config(json_t *config, const hn_analysis *a)
{
    for (size_t i = 0; i < a->patterns.count; i++)
        hn_put_bool(config, hn_capabilities[a->patterns.items[i].capability].name, true);
}

void hn_put_analysis(json_t *result, const hn_analysis *a)
{
    put_metadata(a, hn_put_object(result, "metadata"));
    json_t *list = hn_put_array(result, "results");
    for (size_t i = 0; i < a->results.count; i++)
        put_result(&a->prepared, &a->results.items[i], hn_put_object(list, NULL));
    if (a->request.options.no_information)
        hn_put_bool(result, "no_information", true);
    list = hn_put_array(result, "patterns");
    for (size_t i = 0; i < a->patterns.count; i++)
        put_pattern(list, &a->patterns.items[i]);
    hn_put_optim_config(hn_put_object(result, "optim_config"), a);
    if (!a->optimized)
        return;
    json_t *outcome = hn_put_object(result, "optimized");
    hn_put_string(outcome, "ep", a->only ? hn_provider_word(a->only) : NULL);
    hn_put_int(outcome, "nodes", (int64_t)a->optimized->nodes.count);
    hn_put_int(outcome, "opset", hn_graph_opset(a->optimized->model->graph, HN_DOMAIN_ONNX));
    if (a->request.check_optim)
        put_checks(a, hn_put_array(result, "check_optim"));
}
