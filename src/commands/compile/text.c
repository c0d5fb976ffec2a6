#include "commands/compile/compile.h"
#include "views/parts.h"

static void print_form(hn_text *out, const json_t *result)
{
    const char *provider = hn_get_string(result, "provider");
    if (hn_get_bool(result, "compiles_on_load")) {
        hn_print_field(out, "Provider",
                       "%s cannot save what it compiles, and does so at each load. This is the "
                       "model after the runtime's basic rewrites",
                       provider);
        return;
    }
    if (hn_streq(hn_get_string(result, "kind"), "optimized")) {
        bool may_compile = hn_streq(hn_get_string(result, "format"), "ort") &&
                           !hn_streq(provider, "CPUExecutionProvider");
        hn_print_field(out, "Provider",
                       "%s %s, so this is the runtime's optimized form of the model", provider,
                       may_compile ? "saves nothing in an .ort file" : "has no compiler");
        return;
    }
    hn_print_field(out, "Compiled", "%s for %s",
                   hn_show_plural(out, hn_get_int(result, "contexts"), "EPContext node"), provider);
    hn_text left = {.arena = out->arena};
    const char *op_type;
    json_t *count;
    json_object_foreach (hn_get(result, "left_to_cpu"), op_type, count)
        hn_text_printf(&left, "%s%s %s", left.size ? ", " : "",
                       hn_show_count(out, json_integer_value(count)), op_type);
    if (left.size)
        hn_print_field(out, "On the CPU", "%s", hn_text_string(&left));
}

static void print_load(hn_text *out, const json_t *result)
{
    double load = hn_get_real(result, "load_ms");
    bool has_original = hn_get(result, "original_load_ms");
    hn_print_field(out, "Loads in", "%s; %s %s", hn_show_milliseconds(out, load),
                   has_original ? "the original takes" : "making it took",
                   hn_show_milliseconds(
                       out, hn_get_real(result, has_original ? "original_load_ms" : "compile_ms")));
}

void hn_view_compile(hn_text *out, const json_t *result)
{
    const json_t *validation = hn_get(result, "validation");
    print_form(out, result);
    hn_print_field(out, "Tied to", "%s", hn_get_string(result, "tied_to"));
    size_t i;
    json_t *file;
    json_array_foreach (hn_get(result, "files"), i, file)
        hn_print_field(out, i ? "" : "Wrote", "%s (%s)", hn_get_string(file, "path"),
                       hn_show_bytes(out, hn_get_int(file, "bytes")));
    if (!validation) {
        hn_print_field(out, "Result", "not validated: %s", hn_get_string(result, "not_validated"));
        return;
    }
    print_load(out, result);
    hn_print_gap(out);
    hn_print_differences(out, validation);
    hn_print_gap(out);
    bool passed = hn_get_bool(result, "passed");
    hn_print_field(out, "Result", "%s the original on %s: %s%s",
                   passed ? "validated: it agrees with" : "it differs from",
                   hn_get_string(validation, "reference_provider"),
                   hn_show_closeness(out, validation), passed ? "" : ", so nothing was written");
}

static const char *form_of(const json_t *entry)
{
    const char *kind = hn_get_string(entry, "kind");
    if (hn_get_bool(entry, "compiles_on_load"))
        return "the runtime's basic rewrites only; it compiles at each load";
    return hn_streq(kind, "epcontext") ? "an EPContext model"
           : hn_streq(kind, "optimized")
               ? "the runtime's optimized form; no compiler"
               : "an EPContext model if it can save one, or else optimized";
}

void hn_view_compilers(hn_text *out, const json_t *result)
{
    size_t i;
    json_t *entry;
    json_array_foreach (hn_get(result, "compilers"), i, entry) {
        const char *status = hn_get_string(entry, "status");
        hn_print_line(out, "--ep %s: %s", hn_get_string(entry, "ep"), form_of(entry));
        if (hn_streq(status, "unavailable"))
            hn_print_wrapped(out, "    ", "unavailable: %s", hn_get_string(entry, "problem"));
        else
            hn_print_wrapped(out, "    ", "%s",
                             hn_streq(status, "runs")
                                 ? "ready"
                                 : "ready, but there is no device here to validate on");
    }
}
