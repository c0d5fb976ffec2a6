#include <inttypes.h>

#include "base/map.h"
#include "commands/analyze/analyze.h"
#include "views/parts.h"

enum { MOST_OPERATORS = 8, COLUMNS_PER_TABLE = 5 };

static const char *const verdicts[] = {"supported", "partial", "unsupported", "unknown"};

static int64_t count_of(const json_t *entry, const char *verdict)
{
    return hn_get_int(hn_get(entry, "counts"), verdict);
}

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
    int64_t partial = count_of(entry, "partial"), unknown = count_of(entry, "unknown");
    if (hn_get(entry, "problem") || count_of(entry, "unsupported"))
        return "The model does not load";
    if (!hn_get_bool(entry, "runnable"))
        return "It takes no node: all would run on the CPU";
    const char *parts = hn_show_plural(out, hn_get_int(entry, "partitions"), "partition");
    if (hn_get_bool(entry, "runtime_support"))
        return hn_format(out->arena, "Ready to deploy, in %s", parts);
    return hn_format(
        out->arena, "%s%s%s", parts,
        partial ? hn_format(out->arena, ", %s on the CPU", hn_show_plural(out, partial, "node"))
                : "",
        unknown ? hn_format(out->arena, ", %s unknown", hn_show_plural(out, unknown, "node")) : "");
}

static void print_source(hn_text *out, const json_t *source, bool in_full)
{
    if (hn_get(source, "runtime"))
        hn_print_wrapped(out, "  Source: ", "asked, on %s", hn_get_string(source, "runtime"));
    else
        hn_print_wrapped(out, "  Source: ", "table, from %s (%s)",
                         hn_get_string(source, "document"), hn_get_string(source, "version"));
    if (in_full && hn_get(source, "not_asked"))
        hn_print_wrapped(out, "  Not asked: ", "%s", hn_get_string(source, "not_asked"));
}

/* Findings */

typedef struct {
    const json_t *first;
    int64_t count;
    hn_strings operators;
    hn_map counts; /* of each operator */
} finding;

static void count_node(hn_arena *arena, finding *f, const json_t *node)
{
    const char *op = hn_get_string(node, "op_type");
    void **slot = hn_map_slot(&f->counts, hn_bytes_of(op));
    if (!*slot) {
        *slot = HN_NEW(arena, int64_t);
        HN_PUSH(arena, f->operators, op);
    }
    ++*(int64_t *)*slot;
    f->count++;
}

static void print_finding(hn_text *out, const finding *f)
{
    hn_text operators = {.arena = out->arena};
    for (size_t i = 0; i < f->operators.count && i < MOST_OPERATORS; i++) {
        int64_t count = *(int64_t *)hn_map_get(&f->counts, hn_bytes_of(f->operators.items[i]));
        hn_text_printf(&operators, "%s%s", i ? ", " : "", f->operators.items[i]);
        if (f->operators.count > 1 && count > 1)
            hn_text_printf(&operators, "(%" PRId64 ")", count);
    }
    if (f->operators.count > MOST_OPERATORS)
        hn_text_printf(&operators, " and %zu other operators", f->operators.count - MOST_OPERATORS);
    const char *name = hn_get_string(f->first, "name");
    hn_print_gap(out);
    hn_print_wrapped(out, "  ", "%s %s: %s", hn_show_count(out, f->count),
                     hn_get_string(f->first, "verdict"), hn_text_string(&operators));
    hn_print_wrapped(out, "      Why: ", "%s", hn_get_string(f->first, "detail"));
    hn_print_wrapped(out, f->count > 1 ? "    First: " : "    Where: ", "%s",
                     *name ? name : hn_get_string(f->first, "output"));
    if (hn_get(f->first, "fix"))
        hn_print_wrapped(out, "      Fix: ", "%s", hn_get_string(f->first, "fix"));
}

/* Nodes with the same story are told once. */
static void print_findings(hn_text *out, const json_t *nodes, const char *verdict)
{
    HN_VEC(finding *) findings = {0};
    hn_map by_story = {.arena = out->arena};
    size_t i;
    json_t *node;
    json_array_foreach (nodes, i, node) {
        if (!hn_streq(hn_get_string(node, "verdict"), verdict))
            continue;
        const char *story = hn_format(out->arena, "%s\n%s", hn_get_string(node, "detail"),
                                      hn_get_string(node, "fix"));
        void **slot = hn_map_slot(&by_story, hn_bytes_of(story));
        if (!*slot) {
            *slot = HN_COPY(out->arena, finding, (&(finding){node, .counts.arena = out->arena}), 1);
            HN_PUSH(out->arena, findings, *slot);
        }
        count_node(out->arena, *slot, node);
    }
    for (i = 0; i < findings.count; i++)
        print_finding(out, findings.items[i]);
}

static void print_provider(hn_text *out, const json_t *entry, bool in_full)
{
    hn_print_gap(out);
    hn_print_line(out, "%s (%s): %" PRId64 "/%" PRId64 "/%" PRId64 "/%" PRId64,
                  hn_get_string(entry, "ep_type"), hn_get_string(entry, "device_type"),
                  count_of(entry, verdicts[0]), count_of(entry, verdicts[1]),
                  count_of(entry, verdicts[2]), count_of(entry, verdicts[3]));
    hn_print_wrapped(out, "  ", "%s", outlook(out, entry));
    if (hn_get(entry, "problem"))
        hn_print_wrapped(out, "  Problem: ", "%s", hn_get_string(entry, "problem"));
    print_source(out, hn_get(entry, "source"), in_full);
    if (!in_full)
        return;
    print_findings(out, hn_get(entry, "nodes"), "unsupported");
    print_findings(out, hn_get(entry, "nodes"), "partial");
    if (!hn_get(entry, "problem"))
        print_findings(out, hn_get(entry, "nodes"), "unknown");
}

/* Side by side */

/* For each operator that some node of is not supported, the word for the worst such verdict. */
static hn_map troubles_of(hn_arena *arena, const json_t *entry)
{
    static const char *const rising[][2] = {
        {"unknown", "?"}, {"partial", "cpu"}, {"unsupported", "no"}};
    hn_map words = {.arena = arena};
    for (size_t k = 0; k < HN_COUNT(rising); k++) {
        size_t i;
        json_t *name;
        json_array_foreach (hn_get(hn_get(entry, "classification"), rising[k][0]), i, name)
            *hn_map_slot(&words, hn_bytes_of(strrchr(json_string_value(name), '/') + 1)) =
                (void *)rising[k][1];
    }
    return words;
}

static const char *column_title(const hn_text *out, const json_t *results, const json_t *entry)
{
    const char *name = hn_get_string(entry, "ep_type");
    HN_EACH_JSON (other, results) {
        if (other != entry && hn_streq(hn_get_string(other, "ep_type"), name))
            return hn_format(out->arena, "%s %s", short_name(out, name),
                             hn_get_string(entry, "device_type"));
    }
    return short_name(out, name);
}

static void print_matrix(hn_text *out, const json_t *result, size_t first, size_t count)
{
    const json_t *results = hn_get(result, "results");
    hn_table table = {.out = out,
                      .columns = hn_format(out->arena, "%.*s", (int)count + 2, "lrlllll")};
    const char *cells[COLUMNS_PER_TABLE + 2] = {"Operator", "Nodes"}, *op;
    hn_map troubles[COLUMNS_PER_TABLE];
    for (size_t k = 0; k < count; k++) {
        const json_t *entry = json_array_get(results, first + k);
        troubles[k] = troubles_of(out->arena, entry);
        cells[k + 2] = column_title(out, results, entry);
    }
    hn_table_add(&table, cells);
    json_t *nodes;
    json_object_foreach (hn_get(hn_get(result, "metadata"), "operator_counts"), op, nodes) {
        cells[0] = op;
        cells[1] = hn_show_count(out, json_integer_value(nodes));
        for (size_t k = 0; k < count; k++) {
            const char *word = hn_map_get(&troubles[k], hn_bytes_of(op));
            cells[k + 2] = word ? word : "yes";
        }
        hn_table_add(&table, cells);
    }
    hn_print_gap(out);
    hn_table_print(&table);
}

static void print_side_by_side(hn_text *out, const json_t *result)
{
    size_t count = json_array_size(hn_get(result, "results"));
    for (size_t first = 0; first < count; first += COLUMNS_PER_TABLE)
        print_matrix(out, result, first,
                     count - first < COLUMNS_PER_TABLE ? count - first : COLUMNS_PER_TABLE);
    hn_print_gap(out);
    hn_print_wrapped(out, "  ", "%s",
                     "cpu: some fall back; no: some cannot run; ?: unknown. Name one provider "
                     "with --ep for the reasons and fixes.");
}

/* Patterns */

static void print_check(hn_text *out, const json_t *check)
{
    hn_print_line(out, "  %s: %s%s", hn_get_string(check, "capability"),
                  hn_show_plural(out, hn_get_int(check, "count"), "time"),
                  hn_get_bool(check, "fires") ? "" : ", but left out for this provider");
    hn_print_places(out, check);
    hn_text support = {.arena = out->arena};
    const char *provider;
    json_t *verdict;
    json_object_foreach (hn_get(check, "support"), provider, verdict)
        hn_text_printf(&support, "%s%s on %s", support.size ? ", " : "", json_string_value(verdict),
                       short_name(out, provider));
    if (support.size)
        hn_print_wrapped(out, "    Makes ", "%s: %s", hn_show_list(out, hn_get(check, "makes")),
                         hn_text_string(&support));
}

static void print_advice(hn_text *out, const json_t *result)
{
    const json_t *optimized = hn_get(result, "optimized"), *metadata = hn_get(result, "metadata");
    const char *ep = hn_get_string(optimized, "ep"),
               *file = hn_get_string(result, "optim_config_file");
    int64_t nodes = hn_get_int(optimized, "nodes"), opset = hn_get_int(optimized, "opset");
    bool has_patterns = json_array_size(hn_get(result, "patterns")) > 0;
    if (!has_patterns && nodes >= hn_get_int(metadata, "total_operators"))
        return;
    hn_print_wrapped(out, "", "%s`hone optimize%s%s%s%s` leaves %s%s.",
                     has_patterns && !*file ? "--optim-config FILE writes their config; then " : "",
                     *ep ? " --ep " : "", ep, has_patterns ? " -c " : "",
                     !has_patterns ? ""
                     : *file       ? file
                                   : "FILE",
                     hn_show_plural(out, nodes, "node"),
                     opset == hn_get_int(metadata, "opset_version")
                         ? ""
                         : hn_format(out->arena, ", at opset %" PRId64, opset));
}

static void print_patterns(hn_text *out, const json_t *result)
{
    size_t i;
    json_t *entry;
    hn_table table = {.out = out, .columns = "lr"};
    json_array_foreach (hn_get(result, "patterns"), i, entry)
        HN_ROW(&table, hn_get_string(entry, "capability"),
               hn_show_count(out, hn_get_int(entry, "count")));
    hn_print_gap(out);
    hn_print_line(out, "Fusible patterns:%s", i ? "" : " none");
    if (i)
        hn_table_print(&table);
    print_advice(out, result);
    if (!hn_get(result, "check_optim"))
        return;
    hn_print_gap(out);
    hn_print_line(out, "What would fire:%s",
                  json_array_size(hn_get(result, "check_optim")) ? "" : " nothing");
    json_array_foreach (hn_get(result, "check_optim"), i, entry)
        print_check(out, entry);
}

void hn_view_analyze(hn_text *out, const json_t *result)
{
    const json_t *metadata = hn_get(result, "metadata"), *results = hn_get(result, "results");
    hn_print_wrapped(out, "", "%s at opset %" PRId64 ", as supported/partial/unsupported/unknown:",
                     hn_show_plural(out, hn_get_int(metadata, "total_operators"), "node"),
                     hn_get_int(metadata, "opset_version"));
    size_t i;
    json_t *entry;
    bool is_brief = hn_get_bool(result, "no_information");
    json_array_foreach (results, i, entry)
        print_provider(out, entry, json_array_size(results) <= 3 && !is_brief);
    if (is_brief && !hn_get(result, "check_optim"))
        return;
    if (json_array_size(results) > 3)
        print_side_by_side(out, result);
    if (hn_get(result, "optimized"))
        print_patterns(out, result);
}
