#include "commands/build/text.h"

#include "base/escape.h"
#include "commands/common/whole.h"
#include "commands/quantize/quantize.h"
#include "views/parts.h"

static const char *show_speedup(const hn_text *out, const json_t *speedup)
{
    return hn_speedup_is_vague(speedup) ? "too noisy to tell" : hn_show_speedup(out, speedup);
}

static void print_stages(hn_text *out, const json_t *result, const char *chosen)
{
    hn_table table = hn_table_new(
        out, hn_show(out, result, "|#Nodes|#Size|#Budget used|#Latency|{measured?Speed}|"));
    HN_EACH_MEMBER (name, stage, hn_get(result, "stages"))
        if (hn_get(stage, "file"))
            hn_table_row(&table, stage,
                         "%s|{nodes:count}|{bytes:bytes}|%s|{latency_ms.p50:ms}|%s|%s", name,
                         hn_show_budget_used(out, hn_get(stage, "comparison")),
                         show_speedup(out, hn_get(stage, "speedup")),
                         hn_streq(name, chosen) ? "<- chosen" : "");
    hn_table_print_apart(&table);
}

static void print_speed(hn_text *out, const char *label, const json_t *original,
                        const json_t *chosen, const char *remark)
{
    if (hn_get(chosen, "speedup"))
        hn_print_field(out, label, chosen, "%s (%s -> {latency_ms.p50:ms})%s",
                       show_speedup(out, hn_get(chosen, "speedup")),
                       hn_show(out, original, "{latency_ms.p50:ms}"), remark);
}

static void print_speeds(hn_text *out, const json_t *result, const json_t *original,
                         const json_t *chosen)
{
    const json_t *prompt = hn_get(chosen, "prompt");
    print_speed(out, "Speed", original, chosen,
                hn_show(out, result, "%s{guessed?, at a guessed shape}{busy?, on a busy machine}",
                        prompt ? " for each token generated" : ""));
    print_speed(out, "", hn_get(original, "prompt"), prompt, " for the prompt");
}

static void print_size(hn_text *out, const json_t *original, const json_t *shipped)
{
    double before = hn_get_real(original, "bytes"), ratio = before / hn_get_real(shipped, "bytes");
    const char *change = ratio >= 1.05       ? hn_format(out->arena, "%.1fx smaller", ratio)
                         : ratio <= 1 / 1.05 ? hn_format(out->arena, "%.1fx larger", 1 / ratio)
                                             : "about the same";
    if (shipped != original)
        hn_print_field(out, "Size", shipped, "%s (%s -> {bytes:bytes})", change,
                       hn_show_bytes(out, before));
}

static void print_closeness(hn_text *out, const json_t *comparison)
{
    if (!comparison)
        return;
    hn_print_kinds(out, comparison);
    hn_print_field(out, "Closeness", comparison, "%s{within_budget?|; that is outside the budget}",
                   hn_show_closeness(out, comparison));
    hn_print_accuracy_change(out, comparison);
}

static void print_caveats(hn_text *out, const json_t *result)
{
    if (hn_has(result, "unsupported"))
        hn_print_field(out, "Unsupported", result,
                       "{provider} lacks {unsupported}; see analyze_result.json");
    HN_EACH_JSON (item, hn_get(result, "unchecked"))
        hn_print_field(out, item_at ? "" : "Unchecked", NULL, "%s", json_string_value(item));
    if (hn_get(result, "not_measured"))
        hn_print_field(out, "", result, "{not_measured}");
}

static const char *inside_quotes(hn_arena *arena, const char *string)
{
    hn_text text = {.arena = arena};
    for (; *string; string++)
        hn_text_printf(&text, "%s%c", *string == '"' || *string == '\\' ? "\\" : "", *string);
    return hn_escaped(arena, hn_text_string(&text));
}

static void print_loading(hn_text *out, const char *folder, const json_t *kernels)
{
    const char *library = hn_path_join(out->arena, folder, hn_get_string(kernels, "library"));
    hn_print_field(out, "Load", NULL, "give the session's options the library, as in Python:");
    /* Never wrapped, so that it can be copied. */
    hn_text_printf(out, "    options.register_custom_ops_library(\"%s\")\n",
                   inside_quotes(out->arena, library));
}

static void print_processor(hn_text *out, const json_t *result)
{
    if (hn_has(result, "processor_files"))
        hn_print_field(out, "Beside it", result, "{processor_files}");
}

static void print_kernels(hn_text *out, const json_t *result)
{
    const json_t *kernels = hn_get(result, "kernels"),
                 *without = hn_get(kernels, "without_library");
    const char *file = hn_get_optional(kernels, "file"),
               *folder = hn_path_folder(out->arena, hn_get_string(result, "output"));
    if (!file) {
        if (hn_has(kernels, "candidates"))
            hn_print_field(out, "Kernels", kernels, "not used: {reason}");
        return;
    }
    hn_print_gap(out);
    hn_print_field(out, "Kernels", kernels,
                   "%s, {bytes:bytes}{gain?: {gain:.2f}x as fast as model.onnx}{prompt_gain?, and "
                   "{prompt_gain:.2f}x for the prompt}",
                   hn_path_join(out->arena, folder, file));
    print_speeds(out, result, hn_get(kernels, "original"), kernels);
    hn_print_field(out, "", NULL, "%s without the library",
                   show_speedup(out, hn_get(without, "speedup")));
    hn_print_field(out, "Closeness", NULL, "%s, with the library and without",
                   hn_show_closeness(out, hn_get(kernels, "comparison")));
    print_loading(out, folder, kernels);
}

void hn_view_build(hn_text *out, const json_t *result)
{
    const char *name = hn_get_string(result, "chosen");
    const json_t *stages = hn_get(result, "stages"), *compiled = hn_get(stages, "compiled");
    const json_t *original = hn_get(stages, "original"), *chosen = hn_get(stages, name);
    print_stages(out, result, name);
    if (hn_streq(name, "quantized"))
        hn_print_quantization(out, chosen);
    if (hn_get_bool(result, "measured"))
        hn_print_timed_on(out, result);
    hn_print_gap(out);

    hn_print_field(out, "Chosen", result, "the {chosen} model: {reason}");
    print_speeds(out, result, original, chosen);
    print_size(out, original, hn_get(compiled, "file") ? compiled : chosen);
    print_closeness(out, hn_get(chosen, "comparison"));
    if (hn_has(result, "search.next"))
        hn_print_field(out, "Next", result, "{search.next.summary}");
    print_caveats(out, result);
    if (compiled && !hn_get(compiled, "file"))
        hn_print_field(out, "Compiled", NULL,
                       "it gave other answers, so the model ships uncompiled");
    hn_print_field(
        out, "Result", result,
        "{output}{stages.compiled.file?, compiled}{ships_with?; ship it with {ships_with}}");
    print_processor(out, result);
    print_kernels(out, result);
}

void hn_view_build_of_parts(hn_text *out, const json_t *result)
{
    HN_EACH_MEMBER (name, part, hn_get(result, "parts")) {
        const json_t *stages = hn_get(part, "stages");
        const json_t *chosen = hn_get(stages, hn_get_string(part, "chosen"));
        hn_print_gap(out);
        hn_print_field(out, "Part", part, "%s, the {chosen} model: {reason}", name);
        print_speeds(out, part, hn_get(stages, "original"), chosen);
        print_size(out, hn_get(stages, "original"), chosen);
        if (hn_get(chosen, "comparison"))
            hn_print_field(out, "Closeness", NULL, "%s",
                           hn_show_closeness(out, hn_get(chosen, "comparison")));
    }
    hn_print_gap(out);
    hn_print_whole(out, hn_get(result, "whole"));
    print_size(out, hn_get(result, "original"), result);
    print_caveats(out, result);
    hn_print_field(out, "Result", result,
                   "{files} in {output}{ships_with?; ship them with {ships_with}}");
    print_processor(out, result);
    const json_t *kernels = hn_get(result, "kernels");
    if (!hn_get(kernels, "files"))
        return;
    hn_print_gap(out);
    hn_print_field(out, "Kernels", kernels, "{files}, {bytes:bytes}");
    hn_print_whole(out, hn_get(kernels, "whole"));
    print_loading(out, hn_get_string(result, "output"), kernels);
}
