#include "commands/inspect/inspect.h"
#include "views/parts.h"

enum { MOST_LISTED = 5 };

static void print_figures(hn_text *out, const json_t *result)
{
    const json_t *before = hn_get(result, "before"), *after = hn_get(result, "after");
    hn_table table = hn_table_new(out, "|#Before|#After|#");
    for (const hn_figure *f = hn_model_figures; f->label; f++) {
        const char *change = hn_show_change(out, f, before, after);
        hn_table_row(&table, NULL, "%s|%s|%s|%s", f->label, hn_show_figure(out, f, before),
                     hn_show_figure(out, f, after), hn_streq(change, "same") ? "" : change);
    }
    hn_table_row(&table, result, "Precision|{before.precision|-}|{after.precision|-}");
    hn_table_print_apart(&table);
}

static void add_operator(hn_table *table, const char *name, int64_t before, int64_t after)
{
    const hn_text *out = table->out;
    if (before != after)
        hn_table_row(table, NULL, "%s|%s|%s|%s", name, hn_show_count(out, before),
                     hn_show_count(out, after),
                     hn_format(out->arena, "%+lld", (long long)(after - before)));
}

static void print_operators(hn_text *out, const json_t *before, const json_t *after)
{
    hn_table table = {.out = out, .columns = "lrrr"};
    HN_EACH_MEMBER (name, count, before)
        add_operator(&table, name, json_integer_value(count), hn_get_int(after, name));
    HN_EACH_MEMBER (name, count, after)
        if (!hn_get(before, name))
            add_operator(&table, name, 0, json_integer_value(count));
    if (table.cells.count)
        hn_print_heading(out, NULL, "Operators:");
    hn_table_print(&table);
}

/* Returns how many entries it left out. */
static size_t print_list(hn_text *out, const char *title, const json_t *list, size_t most)
{
    static const struct {
        const char *change, *sign;
    } kinds[] = {{"removed", "  - "}, {"added", "  + "}, {"changed", "  ~ "}};
    const json_t *groups = hn_group_by(out, list, "{change}");
    hn_text counts = {.arena = out->arena}, lines = {.arena = out->arena};
    size_t left_out = 0;
    for (size_t k = 0; k < HN_COUNT(kinds); k++) {
        const json_t *entries = hn_get(groups, kinds[k].change);
        size_t count = json_array_size(entries);
        for (size_t i = 0; i < count && i < most; i++)
            hn_print_wrapped(&lines, kinds[k].sign, json_array_get(entries, i),
                             "{name}{operator? ({operator})}{detail?: {detail}}");
        if (count)
            hn_join(&counts, ", ", NULL, "%s %s", hn_show_count(out, (int64_t)count),
                    kinds[k].change);
        if (count > most) {
            hn_print_line(&lines, NULL, "    and %s more",
                          hn_show_count(out, (int64_t)(count - most)));
            left_out += count - most;
        }
    }
    if (counts.size)
        hn_print_heading(out, NULL, "%s: %s", title, hn_text_string(&counts));
    hn_text_add(out, hn_text_string(&lines));
    return left_out;
}

void hn_view_diff(hn_text *out, const json_t *result)
{
    const json_t *lists = hn_get(result, "differences");
    hn_print_field(out, "Before", result, "{before.model}");
    hn_print_field(out, "After", result, "{after.model}");
    if (hn_get_bool(result, "passed")) {
        hn_print_field(out, "Result", NULL, "the same interface, nodes and weights");
        return;
    }
    size_t most = hn_get_bool(result, "list_all") ? SIZE_MAX : MOST_LISTED;
    print_figures(out, result);
    size_t left_out = print_list(out, "Header", hn_get(lists, "header"), most);
    left_out += print_list(out, "Interface", hn_get(lists, "interface"), most);
    print_operators(out, hn_find(result, "before.operator_counts"),
                    hn_find(result, "after.operator_counts"));
    left_out += print_list(out, "Nodes", hn_get(lists, "nodes"), most);
    left_out += print_list(out, "Weights", hn_get(lists, "weights"), most);
    hn_print_gap(out);
    hn_print_field(out, "Result", NULL, "the models differ%s",
                   left_out ? "; --nodes lists every difference" : "");
}
