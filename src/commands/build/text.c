#include "commands/build/text.h"

#include "views/parts.h"

static const char *show_speedup(const hn_text *out, const json_t *speedup)
{
    return hn_speedup_is_vague(speedup) ? "too noisy to tell" : hn_show_speedup(out, speedup);
}

static void add_stage(hn_table *table, const char *name, const json_t *stage, bool chosen)
{
    const hn_text *out = table->out;
    const json_t *speedup = hn_get(stage, "speedup");
    HN_ROW(table, name,
           hn_get(stage, "nodes") ? hn_show_count(out, hn_get_int(stage, "nodes")) : "-",
           hn_show_bytes(out, hn_get_int(stage, "bytes")),
           hn_show_budget_used(out, hn_get(stage, "comparison")), hn_show_latency(out, stage),
           speedup ? show_speedup(out, speedup) : "", chosen ? "<- chosen" : "");
}

static void print_stages(hn_text *out, json_t *stages, const char *chosen, bool measured)
{
    const char *name;
    json_t *stage;
    hn_table table = {.out = out, .columns = "lrrrrll"};
    HN_ROW(&table, "", "Nodes", "Size", "Budget used", "Latency", measured ? "Speed" : "", "");
    json_object_foreach (stages, name, stage) {
        if (hn_get(stage, "file"))
            add_stage(&table, name, stage, hn_streq(name, chosen));
    }
    hn_table_print(&table);
    hn_print_gap(out);
}

static void print_speed(hn_text *out, const char *label, const json_t *original,
                        const json_t *chosen, const char *remark)
{
    const json_t *speedup = hn_get(chosen, "speedup");
    if (speedup)
        hn_print_field(out, label, "%s (%s -> %s)%s", show_speedup(out, speedup),
                       hn_show_latency(out, original), hn_show_latency(out, chosen), remark);
}

static void print_speeds(hn_text *out, const json_t *result, const json_t *original,
                         const json_t *chosen)
{
    const json_t *prompt = hn_get(chosen, "prompt");
    const char *remark =
        hn_format(out->arena, "%s%s%s", prompt ? " for each token generated" : "",
                  json_array_size(hn_get(result, "guessed")) ? ", at a guessed shape" : "",
                  hn_get_bool(result, "busy") ? ", on a busy machine" : "");
    print_speed(out, "Speed", original, chosen, remark);
    print_speed(out, "", hn_get(original, "prompt"), prompt, " for the prompt");
}

static void print_size(hn_text *out, const json_t *original, const json_t *shipped)
{
    int64_t before = hn_get_int(original, "bytes"), after = hn_get_int(shipped, "bytes");
    double ratio = (double)before / (double)after;
    const char *change = ratio >= 1.05       ? hn_format(out->arena, "%.1fx smaller", ratio)
                         : ratio <= 1 / 1.05 ? hn_format(out->arena, "%.1fx larger", 1 / ratio)
                                             : "about the same";
    if (shipped != original)
        hn_print_field(out, "Size", "%s (%s -> %s)", change, hn_show_bytes(out, before),
                       hn_show_bytes(out, after));
}

static void print_closeness(hn_text *out, const json_t *comparison)
{
    if (!comparison)
        return;
    hn_print_kinds(out, comparison);
    hn_print_field(out, "Closeness", "%s%s", hn_show_closeness(out, comparison),
                   hn_get_bool(comparison, "within_budget") ? "" : "; that is outside the budget");
    hn_print_accuracy_change(out, comparison);
}

static void print_caveats(hn_text *out, const json_t *result)
{
    const json_t *unsupported = hn_get(result, "unsupported"),
                 *unchecked = hn_get(result, "unchecked");
    if (json_array_size(unsupported))
        hn_print_field(out, "Unsupported", "%s lacks %s; see analyze_result.json",
                       hn_get_string(result, "provider"), hn_show_list(out, unsupported));
    for (size_t i = 0; i < json_array_size(unchecked); i++)
        hn_print_field(out, i ? "" : "Unchecked", "%s",
                       json_string_value(json_array_get(unchecked, i)));
    if (hn_get(result, "not_measured"))
        hn_print_field(out, "", "%s", hn_get_string(result, "not_measured"));
}

static void print_output(hn_text *out, const json_t *result, const json_t *compiled)
{
    const json_t *others = hn_get(result, "ships_with");
    if (compiled && !hn_get(compiled, "file"))
        hn_print_field(out, "Compiled", "it gave other answers, so the model ships uncompiled");
    hn_print_field(out, "Result", "%s%s%s%s", hn_get_string(result, "output"),
                   hn_get(compiled, "file") ? ", compiled" : "",
                   json_array_size(others) ? "; ship it with " : "", hn_show_list(out, others));
}

void hn_view_build(hn_text *out, const json_t *result)
{
    const char *name = hn_get_string(result, "chosen");
    json_t *stages = hn_get(result, "stages");
    const json_t *original = hn_get(stages, "original"), *chosen = hn_get(stages, name);
    const json_t *compiled = hn_get(stages, "compiled");
    print_stages(out, stages, name, hn_get_bool(result, "measured"));
    if (hn_streq(name, "quantized"))
        hn_print_quantization(out, chosen);
    if (hn_get_bool(result, "measured"))
        hn_print_timed_on(out, result);
    hn_print_gap(out);

    hn_print_field(out, "Chosen", "the %s model: %s", name, hn_get_string(result, "reason"));
    print_speeds(out, result, original, chosen);
    print_size(out, original, hn_get(compiled, "file") ? compiled : chosen);
    print_closeness(out, hn_get(chosen, "comparison"));
    const json_t *next = hn_get(hn_get(result, "search"), "next");
    if (next)
        hn_print_field(out, "Next", "%s", hn_get_string(next, "summary"));
    print_caveats(out, result);
    print_output(out, result, compiled);
}
