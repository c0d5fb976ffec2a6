#include "base/map.h"
#include "commands/analyze/analyze.h"
#include "views/parts.h"

enum { MOST_OPERATORS = 8, MOST_IN_FULL = 3, COLUMNS_PER_TABLE = 5 };

static const char *short_name(const hn_text *out, const char *provider)
{
    static const char ending[] = "ExecutionProvider";
    const char *suffix = strstr(provider, ending);
    return suffix ? hn_format(out->arena, "%.*s%s", (int)(suffix - provider), provider,
                              suffix + strlen(ending))
                  : provider;
}

static const char *outlook(const hn_text *out, const json_t *entry)
{
    if (hn_get(entry, "problem") || hn_has(entry, "counts.unsupported"))
        return "The model does not load";
    if (!hn_get_bool(entry, "runnable"))
        return "It takes no node: all would run on the CPU";
    if (hn_get_bool(entry, "runtime_support"))
        return hn_show(out, entry, "Ready to deploy, in {partitions:#partition}");
    return hn_show(out, entry,
                   "{partitions:#partition}{counts.partial?, {counts.partial:#node} on the CPU}"
                   "{counts.unknown?, {counts.unknown:#node} unknown}");
}

/* Findings */

/* "Conv(3), Relu" */
static const char *show_operators(const hn_text *out, const json_t *nodes)
{
    const json_t *groups = hn_group_by(out, nodes, "{op_type}");
    size_t count = json_object_size(groups), seen = 0;
    hn_text list = {.arena = out->arena};
    HN_EACH_MEMBER (op, group, groups) {
        if (seen++ >= MOST_OPERATORS)
            continue;
        hn_join(&list, ", ", NULL, "%s", op);
        if (count > 1 && json_array_size(group) > 1)
            hn_text_printf(&list, "(%zu)", json_array_size(group));
    }
    if (count > MOST_OPERATORS)
        hn_text_printf(&list, " and %zu other operators", count - MOST_OPERATORS);
    return hn_text_string(&list);
}

/* Nodes with the same reason and fix are told once. */
static void print_findings(hn_text *out, const json_t *nodes)
{
    HN_EACH_MEMBER (reason, group, hn_group_by(out, nodes, "{detail}\n{fix}")) {
        const json_t *first = json_array_get(group, 0);
        int64_t count = (int64_t)json_array_size(group);
        hn_print_gap(out);
        hn_print_wrapped(out, "  ", first, "%s {verdict}: %s", hn_show_count(out, count),
                         show_operators(out, group));
        hn_print_wrapped(out, "      Why: ", first, "{detail}");
        hn_print_wrapped(out, count > 1 ? "    First: " : "    Where: ", first, "{name|{output}}");
        if (hn_get(first, "fix"))
            hn_print_wrapped(out, "      Fix: ", first, "{fix}");
    }
}

static void print_provider(hn_text *out, const json_t *entry, bool in_full)
{
    const json_t *source = hn_get(entry, "source");
    hn_print_heading(out, entry,
                     "{ep_type} ({device_type}): "
                     "{counts.supported}/{counts.partial}/{counts.unsupported}/{counts.unknown}");
    hn_print_wrapped(out, "  ", NULL, "%s", outlook(out, entry));
    if (hn_get(entry, "problem"))
        hn_print_wrapped(out, "  Problem: ", entry, "{problem}");
    hn_print_wrapped(out, "  Source: ", source,
                     "{runtime?asked, on {runtime}|table, from {document} ({version})}");
    if (!in_full)
        return;
    if (hn_get(source, "not_asked"))
        hn_print_wrapped(out, "  Not asked: ", source, "{not_asked}");
    const json_t *nodes = hn_group_by(out, hn_get(entry, "nodes"), "{verdict}");
    print_findings(out, hn_get(nodes, "unsupported"));
    print_findings(out, hn_get(nodes, "partial"));
    if (!hn_get(entry, "problem"))
        print_findings(out, hn_get(nodes, "unknown"));
}

/* Side by side */

/* By operator, the word for the worst verdict on its nodes. One that is supported is absent. */
static hn_map worst_verdicts(hn_arena *arena, const json_t *entry)
{
    static const char *const rising[][2] = {
        {"unknown", "?"}, {"partial", "cpu"}, {"unsupported", "no"}};
    hn_map words = {.arena = arena};
    for (size_t k = 0; k < HN_COUNT(rising); k++)
        HN_EACH_JSON (name, hn_get(hn_get(entry, "classification"), rising[k][0]))
            *hn_map_slot(&words, hn_bytes_of(strrchr(json_string_value(name), '/') + 1)) =
                (void *)rising[k][1];
    return words;
}

static const char *column_title(const hn_text *out, const json_t *results, const json_t *entry)
{
    const char *name = hn_get_string(entry, "ep_type");
    HN_EACH_JSON (other, results)
        if (other != entry && hn_streq(hn_get_string(other, "ep_type"), name))
            return hn_show(out, entry, "%s {device_type}", short_name(out, name));
    return short_name(out, name);
}

static void print_matrix(hn_text *out, const json_t *result, size_t first, size_t count)
{
    const json_t *results = hn_get(result, "results");
    hn_table table = hn_table_new(out, "Operator|#Nodes");
    table.columns = hn_format(out->arena, "lr%.*s", (int)count, "lllll");
    hn_map verdicts[COLUMNS_PER_TABLE];
    for (size_t k = 0; k < count; k++) {
        const json_t *entry = json_array_get(results, first + k);
        verdicts[k] = worst_verdicts(out->arena, entry);
        hn_table_cell(&table, column_title(out, results, entry));
    }
    HN_EACH_MEMBER (op, nodes, hn_find(result, "metadata.operator_counts")) {
        hn_table_cell(&table, op);
        hn_table_cell(&table, hn_show_count(out, json_integer_value(nodes)));
        for (size_t k = 0; k < count; k++) {
            const char *word = hn_map_get(&verdicts[k], hn_bytes_of(op));
            hn_table_cell(&table, word ? word : "yes");
        }
    }
    hn_table_print_apart(&table);
}

static void print_side_by_side(hn_text *out, const json_t *result)
{
    size_t count = json_array_size(hn_get(result, "results"));
    for (size_t first = 0; first < count; first += COLUMNS_PER_TABLE)
        print_matrix(out, result, first,
                     count - first < COLUMNS_PER_TABLE ? count - first : COLUMNS_PER_TABLE);
    hn_print_wrapped(out, "  ", NULL,
                     "cpu: some fall back; no: some cannot run; ?: unknown. Name one provider "
                     "with --ep for the reasons and fixes.");
}

/* Patterns */

static void print_check(hn_text *out, const json_t *check)
{
    hn_print_line(out, check,
                  "  {capability}: {count:#time}{fires?|, but left out for this provider}");
    hn_print_places(out, check);
    hn_text support = {.arena = out->arena};
    HN_EACH_MEMBER (provider, verdict, hn_get(check, "support"))
        hn_join(&support, ", ", NULL, "%s on %s", json_string_value(verdict),
                short_name(out, provider));
    if (support.size)
        hn_print_wrapped(out, "    Makes ", check, "{makes}: %s", hn_text_string(&support));
}

static void print_advice(hn_text *out, const json_t *result)
{
    const json_t *optimized = hn_get(result, "optimized"), *metadata = hn_get(result, "metadata");
    bool is_smaller = hn_get_int(optimized, "nodes") < hn_get_int(metadata, "total_operators");
    bool keeps_opset = hn_get_int(optimized, "opset") == hn_get_int(metadata, "opset_version");
    if (is_smaller || hn_has(result, "patterns"))
        hn_print_wrapped(
            out, "", result,
            "{patterns?{optim_config_file?|--optim-config FILE writes their config; then }}"
            "`hone optimize{optimized.ep? --ep {optimized.ep}}"
            "{patterns? -c {optim_config_file|FILE}}` leaves {optimized.nodes:#node}%s.",
            keeps_opset ? "" : hn_show(out, optimized, ", at opset {opset}"));
}

static void print_patterns(hn_text *out, const json_t *result)
{
    hn_table table = {.out = out, .columns = "lr"};
    HN_EACH_JSON (pattern, hn_get(result, "patterns"))
        hn_table_row(&table, pattern, "{capability}|{count:count}");
    hn_print_heading(out, result, "Fusible patterns:{patterns?| none}");
    hn_table_print(&table);
    print_advice(out, result);
    if (hn_get(result, "check_optim"))
        hn_print_heading(out, result, "What would fire:{check_optim?| nothing}");
    HN_EACH_JSON (check, hn_get(result, "check_optim"))
        print_check(out, check);
}

void hn_view_analyze(hn_text *out, const json_t *result)
{
    bool is_brief = hn_get_bool(result, "no_information");
    bool are_many = json_array_size(hn_get(result, "results")) > MOST_IN_FULL;
    hn_print_wrapped(out, "", hn_get(result, "metadata"),
                     "{total_operators:#node} at opset {opset_version}, as "
                     "supported/partial/unsupported/unknown:");
    HN_EACH_JSON (entry, hn_get(result, "results"))
        print_provider(out, entry, !are_many && !is_brief);
    if (is_brief && !hn_get(result, "check_optim"))
        return;
    if (are_many)
        print_side_by_side(out, result);
    if (hn_get(result, "optimized"))
        print_patterns(out, result);
}
