#include "commands/inspect/inspect.h"
#include "views/figures.h"

static void print_header(hn_text *out, const json_t *result)
{
    hn_print_field(out, "Model", "%s (%s%s)", hn_show_model(hn_get_string(result, "model")),
                   hn_show_bytes(out, hn_get_int(result, "bytes")),
                   hn_get_bool(result, "external_data") ? " with its external data" : "");
    hn_text opsets = {.arena = out->arena};
    json_t *imports = hn_get(result, "opsets"), *version;
    const char *domain;
    json_object_foreach (imports, domain, version)
        hn_text_printf(&opsets, ", %s %lld", domain, (long long)json_integer_value(version));
    hn_print_field(out, "Versions", "IR %lld%s", (long long)hn_get_int(result, "ir_version"),
                   hn_text_string(&opsets));
    if (*hn_get_string(result, "producer_name"))
        hn_print_field(out, "Producer", "%s %s", hn_get_string(result, "producer_name"),
                       hn_get_string(result, "producer_version"));
    if (hn_get(result, "precision"))
        hn_print_field(out, "Precision", "%s", hn_get_string(result, "precision"));
    if (hn_get_int(result, "function_count"))
        hn_print_field(out, "Functions", "%s",
                       hn_show_count(out, hn_get_int(result, "function_count")));
}

static void print_section(const hn_table *table, const char *title, const char *total)
{
    hn_print_gap(table->out);
    hn_print_line(table->out, "%s: %s", title, total);
    hn_table_print(table);
}

static void print_values(hn_text *out, const char *title, const json_t *values)
{
    hn_table table = {.out = out, .columns = "ll"};
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        const char *type = hn_get(value, "type") ? hn_get_string(value, "type") : "unknown";
        HN_ROW(&table, hn_get_string(value, "name"),
               hn_format(out->arena, "%s%s", type,
                         hn_get_bool(value, "has_default") ? ", optional" : ""));
    }
    print_section(&table, title, hn_show_count(out, (int64_t)json_array_size(values)));
}

static void print_parameters(hn_text *out, const json_t *result)
{
    const char *name;
    json_t *types = hn_get(result, "parameters_by_type"), *entry;
    hn_table parameters = {.out = out, .columns = "lrr"};
    json_object_foreach (types, name, entry)
        HN_ROW(&parameters, name, hn_show_count(out, hn_get_int(entry, "count")),
               hn_show_bytes(out, hn_get_int(entry, "bytes")));
    print_section(&parameters, "Parameters",
                  hn_show_count(out, hn_get_int(result, "parameter_count")));
}

static void print_counts(hn_text *out, const json_t *result)
{
    const char *name;
    json_t *counts = hn_get(result, "operator_counts"), *count;
    hn_table operators = {.out = out, .columns = "rl"};
    json_object_foreach (counts, name, count)
        HN_ROW(&operators, hn_show_count(out, json_integer_value(count)), name);
    print_section(&operators, "Nodes", hn_show_count(out, hn_get_int(result, "node_count")));
}

static void add_cost(hn_table *table, const char *name, const json_t *cost, double all_flops)
{
    const hn_text *out = table->out;
    double flops = hn_get_real(cost, "flops");
    bool stores = hn_get_int(cost, "bytes") > 0, is_partial = hn_get_int(cost, "uncounted_nodes");
    HN_ROW(table, name, hn_show_count(out, hn_get_int(cost, "nodes")),
           stores ? hn_show_large(out, hn_get_real(cost, "parameters")) : "",
           stores ? hn_show_bytes(out, hn_get_int(cost, "bytes")) : "",
           hn_get_string(cost, "dtype"),
           flops > 0    ? hn_show_large(out, flops)
           : is_partial ? "?"
                        : "",
           flops > 0 ? hn_show_percent(out, flops, all_flops) : "");
}

static void print_costs(hn_text *out, const json_t *result)
{
    const char *name;
    json_t *costs = hn_get(result, "operators"), *cost;
    hn_table table = {.out = out, .columns = "lrrrlrr"};
    HN_ROW(&table, "Operator", "Nodes", "Params", "Bytes", "Type", "FLOPs", "Share");
    int64_t nodes = 0;
    json_object_foreach (costs, name, cost) {
        add_cost(&table, name, cost, hn_get_real(hn_get(result, "work"), "flops"));
        nodes += hn_get_int(cost, "nodes");
    }
    bool has_functions = hn_get_int(result, "function_count") > 0;
    if (has_functions)
        print_counts(out, result);
    print_section(&table, has_functions ? "Nodes, with functions expanded" : "Nodes",
                  hn_show_count(out, nodes));
}

static void print_work(hn_text *out, const json_t *result)
{
    const json_t *work = hn_get(result, "work");
    const char *name, *sizes = hn_show_assumed_sizes(out, result);
    hn_print_gap(out);
    bool is_partial = hn_get_int(work, "uncounted_nodes") > 0;
    if (is_partial && hn_get_real(work, "flops") == 0)
        hn_print_field(out, "FLOPs", "not known");
    else if (hn_get_real(work, "multiply_adds") == 0)
        hn_print_field(out, "FLOPs", "%s%s in a run", is_partial ? "at least " : "",
                       hn_show_large(out, hn_get_real(work, "flops")));
    else
        hn_print_field(out, "FLOPs", "%s%s in a run, with %s multiply-adds counted as two each",
                       is_partial ? "at least " : "",
                       hn_show_large(out, hn_get_real(work, "flops")),
                       hn_show_large(out, hn_get_real(work, "multiply_adds")));
    if (*sizes)
        hn_print_field(out, "Assuming", "%s; set sizes with --dim or --shape", sizes);
    json_t *costs = hn_get(result, "operators"), *cost;
    const char *label = "Not counted";
    json_object_foreach (costs, name, cost) {
        if (!hn_get_int(cost, "uncounted_nodes"))
            continue;
        hn_print_field(out, label, "%s (%s): %s", name,
                       hn_show_plural(out, hn_get_int(cost, "uncounted_nodes"), "node"),
                       hn_get_string(cost, "uncounted_reason"));
        label = "";
    }
    if (hn_get(work, "problem"))
        hn_print_field(out, "Problem", "%s", hn_get_string(work, "problem"));
}

/* As in the text syntax, with the nodes of a subgraph indented. */
static void print_nodes(hn_text *out, const json_t *nodes)
{
    hn_print_gap(out);
    hn_print_line(out, "Graph:");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        const char *name = hn_get_string(node, "name"), *domain = hn_get_string(node, "domain");
        int indent = 2 + 2 * (int)hn_get_int(node, "depth");
        hn_print_line(out, "%*s%s%s%s = %s%s%s(%s)", indent, "",
                      *name ? hn_format(out->arena, "[%s]", name) : "", *name ? " " : "",
                      hn_show_list(out, hn_get(node, "outputs")), domain, *domain ? "." : "",
                      hn_get_string(node, "op_type"), hn_show_list(out, hn_get(node, "inputs")));
    }
}

static void print_lines(hn_text *out, const char *text)
{
    while (*text) {
        size_t size = strcspn(text, "\n");
        hn_print_line(out, "%.*s", (int)size, text);
        text += size + (text[size] == '\n');
    }
}

void hn_view_inspect(hn_text *out, const json_t *result)
{
    if (hn_get(result, "text")) { /* in place of the summary, so that it can be piped */
        print_lines(out, hn_get_string(result, "text"));
    } else {
        print_header(out, result);
        print_values(out, "Inputs", hn_get(result, "inputs"));
        print_values(out, "Outputs", hn_get(result, "outputs"));
        print_parameters(out, result);
        print_costs(out, result);
        print_work(out, result);
    }
    if (hn_get(result, "nodes"))
        print_nodes(out, hn_get(result, "nodes"));
    if (hn_get(result, "values"))
        print_values(out, "Values", hn_get(result, "values"));
    const json_t *check = hn_get(result, "check");
    if (check) {
        hn_print_gap(out);
        hn_print_wrapped(
            out, "Check: ", "%s%s",
            hn_get_bool(check, "valid") ? "valid" : "invalid: ", hn_get_string(check, "problem"));
    }
}
