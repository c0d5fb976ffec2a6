/* A survey, as an entry of analyze's "results". */
#include <ctype.h>

#include "commands/analyze/parts.h"

const char *hn_standing_name(hn_node_support standing)
{
    static const char *const names[] = {"supported", "partial", "unsupported", "unknown"};
    return names[standing];
}

static const char *reason_name(hn_support_reason reason)
{
    static const char *const names[] = {[HN_REASON_NONE] = NULL,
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
    return names[reason];
}

static const char *domain_of(const hn_node *node)
{
    return *hn_domain_canonical(node->domain) ? node->domain : "ai.onnx";
}

void hn_put_operator_counts(const hn_prepared *subject, json_t *metadata)
{
    hn_put_int(metadata, "total_operators", (int64_t)subject->nodes.count);
    json_t *counts = hn_put_object(metadata, "operator_counts");
    for (size_t i = 0; i < subject->nodes.count; i++)
        hn_put_one_more(counts, subject->nodes.items[i]->op_type);
}

static void put_node(const hn_node *node, hn_finding found, json_t *entry)
{
    hn_put_string(entry, "name", node->name);
    hn_put_string(entry, "output", hn_output(node, 0) ? hn_output(node, 0)->name : NULL);
    hn_put_string(entry, "op_type", node->op_type);
    hn_put_string(entry, "domain", domain_of(node));
    hn_put_string(entry, "subgraph", node->graph->owner ? node->graph->name : NULL);
    hn_put_string(entry, "verdict", hn_standing_name(found.support));
    hn_put_string(entry, "reason", reason_name(found.reason));
    hn_put_string(entry, "detail", found.detail);
    hn_put_string(entry, "fix", found.fix);
    hn_put_string(entry, "source", found.by_runtime ? "runtime" : "table");
}

static void put_classification(const hn_prepared *subject, const hn_provider_findings *survey,
                               json_t *out)
{
    for (int standing = 0; standing < HN_NODE_SUPPORT_COUNT; standing++) {
        json_t *list = hn_put_array(out, hn_standing_name((hn_node_support)standing));
        hn_map listed = {.arena = subject->arena};
        for (size_t i = 0; i < subject->nodes.count; i++) {
            const hn_node *node = subject->nodes.items[i];
            if (survey->findings[i].support != (hn_node_support)standing)
                continue;
            char *name = hn_format(subject->arena, "OP/%s/%s", domain_of(node), node->op_type);
            void **slot = hn_map_slot(&listed, hn_bytes_of(name));
            if (!*slot)
                hn_put_string(list, NULL, name);
            *slot = name;
        }
    }
}

static void put_source(hn_provider provider, hn_survey_origin origin, json_t *source)
{
    const hn_support_table *table = hn_support_table_of(provider.name);
    hn_put_string(source, "kind", origin.asked ? "runtime" : "table");
    hn_put_string(source, "runtime", origin.asked);
    hn_put_string(source, "document", table ? table->source.document : NULL);
    hn_put_string(source, "version", table ? table->source.version : NULL);
    hn_put_string(source, "not_asked", origin.not_asked);
}

void hn_put_survey(const hn_prepared *subject, hn_provider provider,
                   const hn_provider_findings *survey, hn_survey_origin origin, json_t *entry)
{
    size_t counts[HN_NODE_SUPPORT_COUNT] = {0};
    for (size_t i = 0; i < subject->nodes.count; i++)
        counts[survey->findings[i].support]++;
    bool refused = survey->problem || counts[HN_UNSUPPORTED];
    char *device = hn_strdup(subject->arena, origin.device);
    for (char *letter = device; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);

    hn_put_string(entry, "ep_type", provider.name);
    hn_put_string(entry, "device_type", device);
    hn_put_bool(entry, "runtime_support", !refused && counts[HN_SUPPORTED] == subject->nodes.count);
    hn_put_bool(entry, "runnable",
                !refused && (survey->partitions || counts[HN_UNDECIDED] || !counts[HN_PARTIAL]));
    hn_put_string(entry, "problem", survey->problem);
    json_t *numbers = hn_put_object(entry, "counts");
    for (int standing = 0; standing < HN_NODE_SUPPORT_COUNT; standing++)
        hn_put_int(numbers, hn_standing_name((hn_node_support)standing), (int64_t)counts[standing]);
    hn_put_int(entry, "partitions", (int64_t)survey->partitions);
    put_source(provider, origin, hn_put_object(entry, "source"));
    put_classification(subject, survey, hn_put_object(entry, "classification"));
    json_t *nodes = hn_put_array(entry, "nodes");
    for (size_t i = 0; i < subject->nodes.count; i++)
        put_node(subject->nodes.items[i], survey->findings[i], hn_put_object(nodes, NULL));
}
