#include "commands/optimize/optimize.h"
#include "views/parts.h"

static void print_dry_run(hn_text *out, const json_t *rules, const char *if_none)
{
    HN_EACH_JSON (rule, rules) {
        hn_print_line(out, rule, "  {capability}: {rule}, {count:#time}");
        hn_print_places(out, rule);
    }
    if (json_array_size(rules) == 0)
        hn_print_line(out, NULL, "  %s", if_none);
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
        hn_print_wrapped(out, "  ", miss, "{rule}, at {node}");
        if (next - first > 1)
            hn_print_line(out, NULL, "  and at %zu more, which --json lists", next - first - 1);
        hn_print_wrapped(out, "      ", miss, "{reason}");
    }
    if (json_array_size(misses) == 0)
        hn_print_line(out, NULL, "  nowhere");
}

static void print_why(hn_text *out, const json_t *why, const json_t *rules)
{
    hn_print_wrapped(out, "", why, "{capability}: {summary}.");
    if (!hn_get_bool(why, "enabled")) {
        hn_print_wrapped(out, "", why, "It is off with these options: pass {needs}");
        return;
    }
    const json_t *by_capability = hn_group_by(out, rules, "{capability}");
    hn_print_heading(out, NULL, "Where it fires:");
    print_dry_run(out, hn_get(by_capability, hn_get_string(why, "capability")), "nowhere");
    hn_print_heading(out, NULL, "Where it comes close:");
    print_misses(out, hn_get(why, "misses"));
}

static void print_rules(hn_text *out, const json_t *rules)
{
    hn_table table = hn_table_new(out, "Rule|Capability|#Times");
    HN_EACH_JSON (rule, rules)
        hn_table_row(&table, rule, "{rule}|{capability}|{count:count}");
    if (json_array_size(rules))
        hn_table_print(&table);
}

static void print_verification(hn_text *out, const json_t *verification)
{
    const char *status = hn_get_string(verification, "status");
    if (hn_streq(status, "verified") && hn_has(verification, "pinned_values"))
        hn_print_wrapped(out, "Verified in stretches: ", verification,
                         "this model amplifies rounding. ONNX Runtime's own optimizer moves its "
                         "outputs by up to {runtime_drift:rounded}, and these rewrites by "
                         "{max_error:rounded}. With {pinned_values:#inner value} held to the "
                         "original's, all agree on {samples:#sample}");
    else if (hn_streq(status, "verified"))
        hn_print_wrapped(
            out, "Verified: ", verification,
            "the largest output difference is {max_error:rounded}, on {samples:#sample}");
    else if (hn_streq(status, "differs"))
        hn_print_wrapped(
            out, "Results differ, as asked: ", verification,
            "by up to {max_error:rounded} (cosine {cosine:cosine}), on {samples:#sample}");
    else if (hn_streq(status, "skipped"))
        hn_print_line(out, NULL, "Not verified: --no-verify was given");
    else
        hn_print_wrapped(out, "Not verified: ", verification, "{reason}");
    HN_EACH_JSON (name, hn_get(verification, "held_back"))
        hn_print_wrapped(
            out, "Held back: ", NULL,
            "%s is right, but this model amplifies its rounding; ask for it by name to get it",
            json_string_value(name));
    HN_EACH_JSON (ban, hn_get(verification, "banned"))
        hn_print_wrapped(out, "Left out: ", ban,
                         "{rule} {value?at '{value}', which changed the results|everywhere else}");
}

static void print_totals(hn_text *out, const json_t *result)
{
    const json_t *nodes = hn_get(result, "nodes"), *opset = hn_get(result, "opset");
    long long before = hn_get_int(nodes, "before"), after = hn_get_int(nodes, "after");
    long long permille =
        before ? ((after > before ? after - before : before - after) * 2000 / before + 1) / 2 : 0;
    hn_print_heading(out, nodes, "Nodes: {before} -> {after} (%lld.%lld%% %s)", permille / 10,
                     permille % 10, after > before ? "increase" : "reduction");
    if (hn_get_int(opset, "before") != hn_get_int(opset, "after"))
        hn_print_line(out, opset, "Opset: {before} -> {after}{raised_for?, for {raised_for}}");
    if (hn_has(result, "lacking_operators"))
        hn_print_wrapped(out, "The target lacks: ", result,
                         "{lacking_operators}; `hone analyze` says where");
}

void hn_view_optimize(hn_text *out, const json_t *result)
{
    const json_t *rules = hn_get(result, "rules");
    if (hn_get(result, "why")) {
        print_why(out, hn_get(result, "why"), rules);
    } else if (hn_get_bool(result, "dry_run")) {
        hn_print_line(out, NULL, "What would fire:");
        print_dry_run(out, rules, "nothing");
        print_totals(out, result);
    } else {
        print_rules(out, rules);
        print_totals(out, result);
        print_verification(out, hn_get(result, "verification"));
        hn_print_on_provider(out, result);
    }
}

static void print_group(hn_text *out, const char *heading, const json_t *capabilities)
{
    hn_print_heading(out, NULL, "%s", heading);
    HN_EACH_JSON (entry, capabilities)
        hn_print_wrapped(out, hn_format(out->arena, "  %-35s", hn_get_string(entry, "name")), entry,
                         "{summary}");
}

void hn_view_capabilities(hn_text *out, const json_t *result)
{
    const json_t *groups =
        hn_group_by(out, hn_get(result, "capabilities"), "{level|{changes_results?inexact|exact}}");
    print_group(out, "From --level basic on:", hn_get(groups, "basic"));
    print_group(out, "From --level extended on:", hn_get(groups, "extended"));
    print_group(out, "At --level all, with --ep:", hn_get(groups, "all"));
    print_group(out, "On request, and most only with --ep:", hn_get(groups, "exact"));
    print_group(out, "On request, since they change results:", hn_get(groups, "inexact"));
    hn_print_heading(out, NULL, "winml's other names, and what makes those rewrites here:");
    HN_EACH_MEMBER (name, entry, hn_get(result, "winml_names"))
        hn_print_wrapped(out, hn_format(out->arena, "  %-38s", name), entry,
                         "{made_by|{advice?nothing; |the runtime, as it loads}}{advice}");
    hn_print_heading(out, NULL,
                     "Switch one with --enable-NAME or --disable-NAME, or in a config file.");
}
