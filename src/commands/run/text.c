#include "commands/run/run.h"

enum { MOST_SAMPLES = 8, MOST_ROWS = 8 };

static void add_value(hn_text *text, const json_t *value)
{
    if (json_is_real(value)) {
        hn_text_printf(text, "%.6g", json_real_value(value));
    } else if (json_is_integer(value)) {
        hn_text_printf(text, "%lld", (long long)json_integer_value(value));
    } else if (json_is_string(value)) {
        hn_text_printf(text, "\"%s\"", json_string_value(value));
    } else if (json_is_array(value)) {
        hn_text_add(text, "[");
        HN_EACH_JSON (item, value) {
            hn_text_add(text, item_at ? ", " : "");
            add_value(text, item);
        }
        hn_text_add(text, "]");
    } else if (json_is_object(value)) {
        const char *separator = "";
        hn_text_add(text, "{");
        HN_EACH_MEMBER (key, member, value) {
            hn_text_printf(text, "%s%s: ", separator, key);
            add_value(text, member);
            separator = ", ";
        }
        hn_text_add(text, "}");
    } else {
        hn_text_add(text, json_is_null(value) ? "null" : json_is_true(value) ? "true" : "false");
    }
}

static void print_value(hn_text *out, const char *lead, const json_t *value, bool is_cut)
{
    hn_text text = {.arena = out->arena};
    add_value(&text, value);
    const char *all = hn_text_string(&text);
    hn_print_wrapped(out, lead, NULL, "%.*s%s%s", (int)text.size - 1, all, is_cut ? ", ..." : "",
                     all + text.size - 1);
}

static void print_contents(hn_text *out, const char *lead, const json_t *datum)
{
    const json_t *first = hn_get(datum, "first"), *whole = hn_get(datum, "value");
    size_t shown = json_array_size(first) + json_object_size(first);
    size_t count = (size_t)hn_get_int(datum, "count");
    if (whole) {
        print_value(out, lead, whole, false);
    } else if (hn_streq(hn_get_string(datum, "kind"), "sequence")) {
        HN_EACH_JSON (item, first) {
            hn_print_wrapped(out, lead, item, "%zu: {type}", item_at);
            print_contents(out, hn_format(out->arena, "%s  ", lead), item);
        }
        if (count > shown)
            hn_print_wrapped(out, lead, NULL, "and %zu more", count - shown);
    } else if (first) {
        print_value(out, lead, first, count > shown);
    }
    if (count > shown && hn_get(datum, "min"))
        hn_print_wrapped(out, lead, datum, "min {min:.6g}, max {max:.6g}, mean {mean:.6g}");
    if (hn_has(datum, "not_finite"))
        hn_print_wrapped(out, lead, datum, "NaN or infinite: {not_finite:#element}");
}

static void print_classes(hn_text *out, const json_t *classes)
{
    hn_print_line(out, NULL, "  %6s %7s %10s  %s", "Class", "Share", "Score",
                  hn_get(json_array_get(classes, 0), "label") ? "Label" : "");
    HN_EACH_JSON (entry, classes) {
        double percent = 100 * hn_get_real(entry, "probability");
        const char *share =
            hn_get(entry, "probability") ? hn_format(out->arena, "%.1f%%", percent) : "-";
        const char *lead =
            hn_format(out->arena, "  %6lld %7s %10.4g  ", (long long)hn_get_int(entry, "class"),
                      share, hn_get_real(entry, "score"));
        hn_print_wrapped(out, lead, entry, "{label}");
    }
}

static void print_output(hn_text *out, const json_t *output, const json_t *sources)
{
    const json_t *top = hn_get(output, "top");
    size_t rows = json_array_size(top);
    hn_print_wrapped(out, "", output, "{name}: {type}");
    if (!top || hn_get(output, "value") || hn_get_int(output, "not_finite"))
        print_contents(out, "  ", output);
    for (size_t i = 0; i < rows && i < MOST_ROWS; i++) {
        if (rows > 1 && rows == json_array_size(sources))
            hn_print_line(out, NULL, "  %s", json_string_value(json_array_get(sources, i)));
        else if (rows > 1)
            hn_print_line(out, NULL, "  Row %zu", i);
        print_classes(out, json_array_get(top, i));
    }
    if (rows > MOST_ROWS)
        hn_print_line(out, NULL, "  and %zu more rows, which --json lists", rows - MOST_ROWS);
}

static void print_samples(hn_text *out, const json_t *samples)
{
    size_t count = json_array_size(samples);
    HN_EACH_JSON (sample, samples) {
        hn_print_gap(out);
        if (sample_at == MOST_SAMPLES && !hn_has(sample, "sources")) {
            hn_print_line(out, NULL, "and %s; -o or --json gives them all",
                          hn_show_plural(out, (int64_t)(count - MOST_SAMPLES), "more sample"));
            return;
        }
        if (count > 1)
            hn_print_wrapped(out, "", sample, "Sample %zu{sources?: {sources}}", sample_at);
        HN_EACH_JSON (output, hn_get(sample, "outputs"))
            print_output(out, output, hn_get(sample, "sources"));
    }
}

void hn_view_run(hn_text *out, const json_t *result)
{
    const json_t *samples = hn_get(result, "samples");
    bool on_device = hn_streq(hn_get_string(result, "bind"), "device");
    hn_print_field(out, "Model", result, "{model|in memory}");
    hn_print_field(out, "Runtime", result, "ONNX Runtime {runtime_version}, {provider}%s",
                   on_device ? ", inputs on the device" : "");
    hn_print_field(out, "Data", result, "{data|generated}");
    const char *label = "Inputs";
    HN_EACH_MEMBER (name, type, hn_get(json_array_get(samples, 0), "inputs")) {
        hn_print_field(out, label, NULL, "%s: %s", name, json_string_value(type));
        label = "";
    }
    print_samples(out, samples);
    if (hn_has(result, "expected"))
        hn_print_gap(out);
    HN_EACH_JSON (output, hn_get(result, "expected"))
        hn_print_field(out, output_at ? "" : "Expected", output,
                       "{name} {matches?matches|DIFFERS}: {difference}");
}
