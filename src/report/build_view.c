#include "report/parts.h"

static void add_stage(hn_table *table, const char *name, const json_t *stage, bool chosen)
{
    const hn_text *out = table->out;
    const json_t *speedup = hn_get(stage, "speedup");
    HN_ROW(table, name, hn_show_count(out, hn_get_int(stage, "nodes")),
           hn_show_bytes(out, hn_get_int(stage, "bytes")),
           hn_show_cosine(out, hn_get_real(hn_get(stage, "comparison"), "cosine")),
           hn_show_milliseconds(out, hn_get_real(hn_get(stage, "latency_ms"), "p50")),
           speedup ? hn_show_speedup(out, speedup) : "", chosen ? "<- chosen" : "");
}

void hn_view_build(hn_text *out, const json_t *result)
{
    const char *chosen = hn_get_string(result, "chosen"), *name;
    json_t *stages = hn_get(result, "stages"), *stage;
    const json_t *comparison = NULL;
    hn_table table = {.out = out, .columns = "lrrrrll"};
    HN_ROW(&table, "", "Nodes", "Size", "Cosine", "Latency", "", "");
    json_object_foreach (stages, name, stage) {
        if (hn_get(stage, "file"))
            add_stage(&table, name, stage, hn_streq(name, chosen));
        if (hn_get(stage, "comparison"))
            comparison = hn_get(stage, "comparison");
    }
    hn_table_print(&table);
    hn_print_gap(out);

    if (hn_streq(chosen, "quantized"))
        hn_print_quantization(out, hn_get(stages, "quantized"));
    if (hn_get_bool(comparison, "generated_inputs"))
        hn_print_field(out, "Compared on", "%s only; give real ones with --input-data",
                       hn_show_samples(out, comparison));
    else if (comparison)
        hn_print_field(out, "Compared on", "%s", hn_show_samples(out, comparison));
    hn_print_accuracy_change(out, hn_get(hn_get(stages, chosen), "comparison"));
    if (hn_get_bool(result, "measured"))
        hn_print_timed_on(out, result);
    else
        hn_print_field(out, "Unchecked",
                       "the original does not run here, so nothing was compared or timed: %s",
                       hn_get_string(result, "not_measured"));
    hn_print_field(out, "Result", "%s is the %s model: %s", hn_get_string(result, "output"), chosen,
                   hn_get_string(result, "reason"));
}
