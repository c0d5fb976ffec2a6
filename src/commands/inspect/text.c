#include "commands/inspect/inspect.h"
#include "views/parts.h"

static void print_header(hn_text *out, const json_t *result)
{
    const char *opsets = hn_show_members(out, hn_get(result, "opsets"), " ");
    hn_print_field(out, "Model", result,
                   "{model|in memory} ({bytes:bytes}{external_data? with its external data})");
    hn_print_field(out, "Versions", result, "IR {ir_version}%s%s", *opsets ? ", " : "", opsets);
    if (hn_has(result, "producer_name"))
        hn_print_field(out, "Producer", result, "{producer_name} {producer_version}");
    if (hn_has(result, "precision"))
        hn_print_field(out, "Precision", result, "{precision}");
    if (hn_has(result, "function_count"))
        hn_print_field(out, "Functions", result, "{function_count:count}");
}

static void print_section(const hn_table *table, const char *title, int64_t total)
{
    hn_print_heading(table->out, NULL, "%s: %s", title, hn_show_count(table->out, total));
    hn_table_print(table);
}

static void print_values(hn_text *out, const char *title, const json_t *values)
{
    hn_table table = {.out = out, .columns = "ll"};
    HN_EACH_JSON (value, values)
        hn_table_row(&table, value, "{name}|{type|unknown}{has_default?, optional}");
    print_section(&table, title, (int64_t)json_array_size(values));
}

static void print_parameters(hn_text *out, const json_t *result)
{
    hn_table table = {.out = out, .columns = "lrr"};
    HN_EACH_MEMBER (type, entry, hn_get(result, "parameters_by_type"))
        hn_table_row(&table, entry, "%s|{count:count}|{bytes:bytes}", type);
    print_section(&table, "Parameters", hn_get_int(result, "parameter_count"));
}

static void print_counts(hn_text *out, const json_t *result)
{
    hn_table table = {.out = out, .columns = "rl"};
    HN_EACH_MEMBER (name, count, hn_get(result, "operator_counts"))
        hn_table_row(&table, NULL, "%s|%s", hn_show_count(out, json_integer_value(count)), name);
    print_section(&table, "Nodes", hn_get_int(result, "node_count"));
}

static void print_costs(hn_text *out, const json_t *result)
{
    hn_table table = hn_table_new(out, "Operator|#Nodes|#Params|#Bytes|Type|#FLOPs|#Share");
    int64_t nodes = 0;
    HN_EACH_MEMBER (name, cost, hn_get(result, "operators")) {
        double flops = hn_get_real(cost, "flops");
        const char *without_flops = hn_has(cost, "uncounted_nodes") ? "?" : "";
        hn_table_row(
            &table, cost,
            "%s|{nodes:count}|{bytes?{parameters:large}}|{bytes?{bytes:bytes}}|{dtype}|%s|%s", name,
            flops > 0 ? hn_show_large(out, flops) : without_flops,
            flops > 0 ? hn_show_percent(out, flops, hn_find_real(result, "work.flops")) : "");
        nodes += hn_get_int(cost, "nodes");
    }
    bool has_functions = hn_has(result, "function_count");
    if (has_functions)
        print_counts(out, result);
    print_section(&table, has_functions ? "Nodes, with functions expanded" : "Nodes", nodes);
}

static void print_work(hn_text *out, const json_t *result)
{
    const json_t *work = hn_get(result, "work");
    const char *sizes = hn_show_members(out, hn_get(work, "assumed_sizes"), "=");
    hn_print_gap(out);
    if (hn_has(work, "uncounted_nodes") && hn_get_real(work, "flops") == 0)
        hn_print_field(out, "FLOPs", NULL, "not known");
    else if (hn_get_real(work, "multiply_adds") == 0)
        hn_print_field(out, "FLOPs", work, "{uncounted_nodes?at least }{flops:large} in a run");
    else
        hn_print_field(out, "FLOPs", work,
                       "{uncounted_nodes?at least }{flops:large} in a run, with "
                       "{multiply_adds:large} multiply-adds counted as two each");
    if (*sizes)
        hn_print_field(out, "Assuming", NULL, "%s; set sizes with --dim or --shape", sizes);
    const char *label = "Not counted";
    HN_EACH_MEMBER (name, cost, hn_get(result, "operators")) {
        if (!hn_has(cost, "uncounted_nodes"))
            continue;
        hn_print_field(out, label, cost, "%s ({uncounted_nodes:#node}): {uncounted_reason}", name);
        label = "";
    }
    if (hn_get(work, "problem"))
        hn_print_field(out, "Problem", work, "{problem}");
}

/* As in the text syntax, with the nodes of a subgraph indented. */
static void print_nodes(hn_text *out, const json_t *nodes)
{
    hn_print_heading(out, NULL, "Graph:");
    HN_EACH_JSON (node, nodes)
        hn_print_line(out, node,
                      "%*s{name?[{name}] }{outputs} = {domain?{domain}.}{op_type}({inputs})",
                      2 + 2 * (int)hn_get_int(node, "depth"), "");
}

static void print_lines(hn_text *out, const char *text)
{
    while (*text) {
        size_t size = strcspn(text, "\n");
        hn_print_line(out, NULL, "%.*s", (int)size, text);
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
        hn_print_wrapped(out, "Check: ", check, "{valid?valid|invalid: }{problem}");
    }
}
