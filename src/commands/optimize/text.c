#include "commands/optimize/optimize.h"
#include "views/parts.h"

/* `only` is a capability, or NULL for all. Returns how many rules it printed. */
static size_t print_dry_run(hn_text *out, const json_t *result, const char *only)
{
    size_t i, printed = 0;
    json_t *rule;
    json_array_foreach (hn_get(result, "rules"), i, rule) {
        if (only && !hn_streq(only, hn_get_string(rule, "capability")))
            continue;
        hn_print_line(out, "  %s: %s, %s", hn_get_string(rule, "capability"),
                      hn_get_string(rule, "rule"),
                      hn_show_plural(out, hn_get_int(rule, "count"), "time"));
        hn_print_places(out, rule);
        printed++;
    }
    return printed;
}

static bool misses_alike(const json_t *a, const json_t *b)
{
    return json_equal(hn_get(a, "rule"), hn_get(b, "rule")) &&
           json_equal(hn_get(a, "reason"), hn_get(b, "reason"));
}

/* The layers of a model miss alike, so a run of equal reasons is told once. */
static void print_misses(hn_text *out, const json_t *misses)
{
    for (size_t first = 0, next; first < json_array_size(misses); first = next) {
        const json_t *miss = json_array_get(misses, first);
        next = first + 1;
        while (next < json_array_size(misses) && misses_alike(miss, json_array_get(misses, next)))
            next++;
        hn_print_wrapped(out, "  ", "%s, at %s", hn_get_string(miss, "rule"),
                         hn_get_string(miss, "node"));
        if (next - first > 1)
            hn_print_line(out, "  and at %zu more, which --json lists", next - first - 1);
        hn_print_wrapped(out, "      ", "%s", hn_get_string(miss, "reason"));
    }
}

static void print_why(hn_text *out, const json_t *result)
{
    const json_t *why = hn_get(result, "why"), *misses = hn_get(why, "misses");
    const char *capability = hn_get_string(why, "capability");
    hn_print_wrapped(out, "", "%s: %s.", capability, hn_get_string(why, "summary"));
    if (!hn_get_bool(why, "enabled")) {
        hn_print_wrapped(out, "", "It is off with these options: pass %s",
                         hn_get_string(why, "needs"));
        return;
    }
    hn_print_gap(out);
    hn_print_line(out, "Where it fires:");
    if (print_dry_run(out, result, capability) == 0)
        hn_print_line(out, "  nowhere");
    hn_print_gap(out);
    hn_print_line(out, "Where it comes close:");
    print_misses(out, misses);
    if (json_array_size(misses) == 0)
        hn_print_line(out, "  nowhere");
}

static void print_rules(hn_text *out, const json_t *result)
{
    hn_table table = {.out = out, .columns = "llr"};
    HN_ROW(&table, "Rule", "Capability", "Times");
    size_t i;
    json_t *rule;
    json_array_foreach (hn_get(result, "rules"), i, rule)
        HN_ROW(&table, hn_get_string(rule, "rule"), hn_get_string(rule, "capability"),
               hn_show_count(out, hn_get_int(rule, "count")));
    if (i > 0)
        hn_table_print(&table);
}

static void print_verification(hn_text *out, const json_t *verification)
{
    const char *status = hn_get_string(verification, "status");
    const char *error = hn_show_rounded(out, hn_get_real(verification, "max_error"));
    const char *samples = hn_show_plural(out, hn_get_int(verification, "samples"), "sample");
    if (hn_streq(status, "verified") && hn_get_int(verification, "pinned_values"))
        hn_print_wrapped(
            out, "Verified in stretches: ",
            "this model amplifies rounding. ONNX Runtime's own optimizer moves its "
            "outputs by up to %s, and these rewrites by %s. With %s held to the "
            "original's, all agree on %s",
            hn_show_rounded(out, hn_get_real(verification, "runtime_drift")), error,
            hn_show_plural(out, hn_get_int(verification, "pinned_values"), "inner value"), samples);
    else if (hn_streq(status, "verified"))
        hn_print_wrapped(out, "Verified: ", "the largest output difference is %s, on %s", error,
                         samples);
    else if (hn_streq(status, "differs"))
        hn_print_wrapped(out, "Results differ, as asked: ", "by up to %s (cosine %s), on %s", error,
                         hn_show_cosine(out, hn_get_real(verification, "cosine")), samples);
    else
        hn_print_wrapped(out, "Not verified: ", "%s",
                         hn_streq(status, "skipped") ? "--no-verify was given"
                                                     : hn_get_string(verification, "reason"));
    size_t i;
    json_t *ban, *name;
    json_array_foreach (hn_get(verification, "held_back"), i, name)
        hn_print_wrapped(
            out, "Held back: ",
            "%s is right, but this model amplifies its rounding; ask for it by name to get it",
            json_string_value(name));
    json_array_foreach (hn_get(verification, "banned"), i, ban) {
        const char *rule = hn_get_string(ban, "rule");
        if (hn_get(ban, "value"))
            hn_print_wrapped(out, "Left out: ", "%s at '%s', which changed the results", rule,
                             hn_get_string(ban, "value"));
        else
            hn_print_wrapped(out, "Left out: ", "%s everywhere else", rule);
    }
}

static void print_totals(hn_text *out, const json_t *result)
{
    const json_t *nodes = hn_get(result, "nodes"), *opset = hn_get(result, "opset");
    long long before = hn_get_int(nodes, "before"), after = hn_get_int(nodes, "after");
    long long permille =
        before ? ((after > before ? after - before : before - after) * 2000 / before + 1) / 2 : 0;
    hn_print_line(out, "Nodes: %lld -> %lld (%lld.%lld%% %s)", before, after, permille / 10,
                  permille % 10, after > before ? "increase" : "reduction");
    before = hn_get_int(opset, "before");
    after = hn_get_int(opset, "after");
    if (before != after)
        hn_print_line(out, "Opset: %lld -> %lld%s%s", before, after,
                      hn_get(opset, "raised_for") ? ", for " : "",
                      hn_get_string(opset, "raised_for"));
    const json_t *lacking = hn_get(result, "lacking_operators");
    if (json_array_size(lacking))
        hn_print_wrapped(out, "The target lacks: ", "%s; `hone analyze` says where",
                         hn_show_list(out, lacking));
}

void hn_view_optimize(hn_text *out, const json_t *result)
{
    if (hn_get(result, "why")) {
        print_why(out, result);
    } else if (hn_get_bool(result, "dry_run")) {
        hn_print_line(out, "What would fire:");
        if (print_dry_run(out, result, NULL) == 0)
            hn_print_line(out, "  nothing");
        hn_print_gap(out);
        print_totals(out, result);
    } else {
        print_rules(out, result);
        hn_print_gap(out);
        print_totals(out, result);
        print_verification(out, hn_get(result, "verification"));
        hn_print_on_provider(out, result);
    }
}

static void print_group(hn_text *out, const json_t *result, const char *heading, const char *level,
                        bool changes_results)
{
    hn_print_gap(out);
    hn_print_line(out, "%s", heading);
    size_t i;
    json_t *entry;
    json_array_foreach (hn_get(result, "capabilities"), i, entry)
        if (hn_streq(hn_get_string(entry, "level"), level) &&
            hn_get_bool(entry, "changes_results") == changes_results)
            hn_print_wrapped(out, hn_format(out->arena, "  %-35s", hn_get_string(entry, "name")),
                             "%s", hn_get_string(entry, "summary"));
}

static void print_winml_names(hn_text *out, json_t *names)
{
    hn_print_gap(out);
    hn_print_line(out, "winml's other names, and what makes those rewrites here:");
    const char *name;
    json_t *entry;
    json_object_foreach (names, name, entry) {
        const char *own = hn_show_list(out, hn_get(entry, "made_by"));
        const char *advice = hn_get_string(entry, "advice");
        hn_print_wrapped(out, hn_format(out->arena, "  %-38s", name), "%s%s",
                         *own      ? own
                         : *advice ? "nothing; "
                                   : "the runtime, as it loads",
                         advice);
    }
}

void hn_view_capabilities(hn_text *out, const json_t *result)
{
    print_group(out, result, "From --level basic on:", "basic", false);
    print_group(out, result, "From --level extended on:", "extended", false);
    print_group(out, result, "At --level all, with --ep:", "all", false);
    print_group(out, result, "On request, and most only with --ep:", "", false);
    print_group(out, result, "On request, since they change results:", "", true);
    print_winml_names(out, hn_get(result, "winml_names"));
    hn_print_gap(out);
    hn_print_wrapped(out, "",
                     "Switch one with --enable-NAME or --disable-NAME, or in a config file.");
}
