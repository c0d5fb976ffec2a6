#include "commands/inspect/inspect.h"
#include "views/figures.h"

enum { MOST_LISTED = 5 };

static void add_figure(hn_table *table, const char *name, const char *before, const char *after,
                       double from, double to)
{
    HN_ROW(table, name, before, after, from == to ? "" : hn_show_change(table->out, from, to));
}

static void print_figures(hn_text *out, const json_t *before, const json_t *after)
{
    hn_table table = {.out = out, .columns = "lrrr"};
    HN_ROW(&table, "", "Before", "After", "");
    for (const hn_figure *f = hn_model_figures; f->label; f++)
        add_figure(&table, f->label, hn_show_figure(out, f, before), hn_show_figure(out, f, after),
                   hn_figure_value(f, before), hn_figure_value(f, after));
    HN_ROW(&table, "Precision", hn_show_precision(before), hn_show_precision(after), "");
    hn_print_gap(out);
    hn_table_print(&table);
}

static void add_operator(hn_table *table, const char *name, int64_t before, int64_t after)
{
    const hn_text *out = table->out;
    if (before != after)
        HN_ROW(table, name, hn_show_count(out, before), hn_show_count(out, after),
               hn_format(out->arena, "%+lld", (long long)(after - before)));
}

static void print_operators(hn_text *out, json_t *before, json_t *after)
{
    hn_table table = {.out = out, .columns = "lrrr"};
    const char *name;
    json_t *count;
    json_object_foreach (before, name, count)
        add_operator(&table, name, json_integer_value(count), hn_get_int(after, name));
    json_object_foreach (after, name, count) {
        if (!hn_get(before, name))
            add_operator(&table, name, 0, json_integer_value(count));
    }
    if (!table.cells.count)
        return;
    hn_print_gap(out);
    hn_print_line(out, "Operators:");
    hn_table_print(&table);
}

static void print_entry(hn_text *out, const char *sign, const json_t *entry)
{
    const char *op = hn_get_string(entry, "operator"), *detail = hn_get_string(entry, "detail");
    hn_print_wrapped(out, sign, "%s%s%s%s%s%s", hn_get_string(entry, "name"), *op ? " (" : "", op,
                     *op ? ")" : "", *detail ? ": " : "", detail);
}

/* Returns how many entries it left out. */
static size_t print_list(hn_text *out, const char *title, const json_t *list, size_t most)
{
    static const struct {
        const char *change, *sign;
    } kinds[] = {{"removed", "  - "}, {"added", "  + "}, {"changed", "  ~ "}};
    hn_text counts = {.arena = out->arena}, lines = {.arena = out->arena};
    size_t left_out = 0;
    for (size_t k = 0; k < HN_COUNT(kinds); k++) {
        size_t count = 0;
        for (size_t i = 0; i < json_array_size(list); i++) {
            const json_t *entry = json_array_get(list, i);
            if (hn_streq(hn_get_string(entry, "change"), kinds[k].change) && count++ < most)
                print_entry(&lines, kinds[k].sign, entry);
        }
        if (count)
            hn_text_printf(&counts, "%s%s %s", counts.size ? ", " : "",
                           hn_show_count(out, (int64_t)count), kinds[k].change);
        if (count > most) {
            hn_print_line(&lines, "    and %s more", hn_show_count(out, (int64_t)(count - most)));
            left_out += count - most;
        }
    }
    if (counts.size) {
        hn_print_gap(out);
        hn_print_line(out, "%s: %s", title, hn_text_string(&counts));
        hn_text_add(out, hn_text_string(&lines));
    }
    return left_out;
}

void hn_view_diff(hn_text *out, const json_t *result)
{
    const json_t *before = hn_get(result, "before"), *after = hn_get(result, "after");
    const json_t *lists = hn_get(result, "differences");
    hn_print_field(out, "Before", "%s", hn_get_string(before, "model"));
    hn_print_field(out, "After", "%s", hn_get_string(after, "model"));
    if (hn_get_bool(result, "passed")) {
        hn_print_field(out, "Result", "the same interface, nodes and weights");
        return;
    }
    size_t most = hn_get_bool(result, "list_all") ? SIZE_MAX : MOST_LISTED;
    print_figures(out, before, after);
    size_t left_out = print_list(out, "Header", hn_get(lists, "header"), most);
    left_out += print_list(out, "Interface", hn_get(lists, "interface"), most);
    print_operators(out, hn_get(before, "operator_counts"), hn_get(after, "operator_counts"));
    left_out += print_list(out, "Nodes", hn_get(lists, "nodes"), most);
    left_out += print_list(out, "Weights", hn_get(lists, "weights"), most);
    hn_print_gap(out);
    hn_print_field(out, "Result", "the models differ%s",
                   left_out ? "; --nodes lists every difference" : "");
}
