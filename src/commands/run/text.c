#include "commands/run/run.h"
#include "views/parts.h"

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
        for (size_t i = 0; i < json_array_size(value); i++) {
            hn_text_add(text, i ? ", " : "");
            add_value(text, json_array_get(value, i));
        }
        hn_text_add(text, "]");
    } else if (json_is_object(value)) {
        const char *key, *separator = "";
        json_t *member;
        hn_text_add(text, "{");
        json_object_foreach ((json_t *)value, key, member) {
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
    hn_print_wrapped(out, lead, "%.*s%s%s", (int)text.size - 1, all, is_cut ? ", ..." : "",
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
        for (size_t i = 0; i < shown; i++) {
            const json_t *item = json_array_get(first, i);
            hn_print_wrapped(out, lead, "%zu: %s", i, hn_get_string(item, "type"));
            print_contents(out, hn_format(out->arena, "%s  ", lead), item);
        }
        if (count > shown)
            hn_print_wrapped(out, lead, "and %zu more", count - shown);
    } else if (first) {
        print_value(out, lead, first, count > shown);
    }
    if (count > shown && hn_get(datum, "min"))
        hn_print_wrapped(out, lead, "min %.6g, max %.6g, mean %.6g", hn_get_real(datum, "min"),
                         hn_get_real(datum, "max"), hn_get_real(datum, "mean"));
    if (hn_get_int(datum, "not_finite"))
        hn_print_wrapped(out, lead, "NaN or infinite: %s",
                         hn_show_plural(out, hn_get_int(datum, "not_finite"), "element"));
}

static void print_classes(hn_text *out, const json_t *classes)
{
    hn_print_line(out, "  %6s %7s %10s  %s", "Class", "Share", "Score",
                  hn_get(json_array_get(classes, 0), "label") ? "Label" : "");
    for (size_t i = 0; i < json_array_size(classes); i++) {
        const json_t *entry = json_array_get(classes, i);
        const char *share =
            hn_get(entry, "probability")
                ? hn_format(out->arena, "%.1f%%", 100 * hn_get_real(entry, "probability"))
                : "-";
        hn_print_wrapped(out,
                         hn_format(out->arena, "  %6lld %7s %10.4g  ",
                                   (long long)hn_get_int(entry, "class"), share,
                                   hn_get_real(entry, "score")),
                         "%s", hn_get_string(entry, "label"));
    }
}

static void print_output(hn_text *out, const json_t *output, const json_t *sources)
{
    const json_t *top = hn_get(output, "top");
    size_t rows = json_array_size(top);
    hn_print_wrapped(out, "", "%s: %s", hn_get_string(output, "name"),
                     hn_get_string(output, "type"));
    if (!top || hn_get(output, "value") || hn_get_int(output, "not_finite"))
        print_contents(out, "  ", output);
    for (size_t i = 0; i < rows && i < MOST_ROWS; i++) {
        if (rows > 1 && rows == json_array_size(sources))
            hn_print_line(out, "  %s", json_string_value(json_array_get(sources, i)));
        else if (rows > 1)
            hn_print_line(out, "  Row %zu", i);
        print_classes(out, json_array_get(top, i));
    }
    if (rows > MOST_ROWS)
        hn_print_line(out, "  and %zu more rows, which --json lists", rows - MOST_ROWS);
}

static void print_samples(hn_text *out, const json_t *samples)
{
    size_t count = json_array_size(samples);
    for (size_t i = 0; i < count; i++) {
        const json_t *sample = json_array_get(samples, i), *sources = hn_get(sample, "sources");
        const json_t *outputs = hn_get(sample, "outputs");
        hn_print_gap(out);
        if (i == MOST_SAMPLES && !json_array_size(sources)) {
            hn_print_line(out, "and %s; -o or --json gives them all",
                          hn_show_plural(out, (int64_t)(count - i), "more sample"));
            return;
        }
        if (count > 1)
            hn_print_wrapped(out, "", "Sample %zu%s%s", i, json_array_size(sources) ? ": " : "",
                             hn_show_list(out, sources));
        for (size_t k = 0; k < json_array_size(outputs); k++)
            print_output(out, json_array_get(outputs, k), sources);
    }
}

void hn_view_run(hn_text *out, const json_t *result)
{
    const json_t *samples = hn_get(result, "samples"), *expected = hn_get(result, "expected");
    hn_print_field(out, "Model", "%s", hn_show_model(hn_get_string(result, "model")));
    hn_print_field(out, "Runtime", "ONNX Runtime %s, %s%s",
                   hn_get_string(result, "runtime_version"), hn_get_string(result, "provider"),
                   hn_streq(hn_get_string(result, "bind"), "device") ? ", inputs on the device"
                                                                     : "");
    hn_print_field(out, "Data", "%s",
                   hn_get(result, "data") ? hn_get_string(result, "data") : "generated");
    const char *label = "Inputs", *name;
    json_t *type;
    json_object_foreach (hn_get(json_array_get(samples, 0), "inputs"), name, type) {
        hn_print_field(out, label, "%s: %s", name, json_string_value(type));
        label = "";
    }
    print_samples(out, samples);
    for (size_t i = 0; i < json_array_size(expected); i++) {
        const json_t *output = json_array_get(expected, i);
        if (i == 0)
            hn_print_gap(out);
        hn_print_field(out, i ? "" : "Expected", "%s %s: %s", hn_get_string(output, "name"),
                       hn_get_bool(output, "matches") ? "matches" : "DIFFERS",
                       hn_get_string(output, "difference"));
    }
}
