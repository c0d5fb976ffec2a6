#include "commands/compile/compile.h"
#include "views/parts.h"

static void print_form(hn_text *out, const json_t *result)
{
    if (hn_get_bool(result, "compiles_on_load")) {
        hn_print_field(out, "Provider", result,
                       "{provider} cannot save what it compiles, and does so at each load. This is "
                       "the model after the runtime's basic rewrites");
        return;
    }
    if (hn_streq(hn_get_string(result, "kind"), "optimized")) {
        bool may_compile = hn_streq(hn_get_string(result, "format"), "ort") &&
                           !hn_streq(hn_get_string(result, "provider"), "CPUExecutionProvider");
        hn_print_field(out, "Provider", result,
                       "{provider} %s, so this is the runtime's optimized form of the model",
                       may_compile ? "saves nothing in an .ort file" : "has no compiler");
        return;
    }
    hn_print_field(out, "Compiled", result, "{contexts:#EPContext node} for {provider}");
    hn_text left = {.arena = out->arena};
    HN_EACH_MEMBER (op_type, count, hn_get(result, "left_to_cpu"))
        hn_join(&left, ", ", NULL, "%s %s", hn_show_count(out, json_integer_value(count)), op_type);
    if (left.size)
        hn_print_field(out, "On the CPU", NULL, "%s", hn_text_string(&left));
}

void hn_view_compile(hn_text *out, const json_t *result)
{
    const json_t *validation = hn_get(result, "validation");
    print_form(out, result);
    hn_print_field(out, "Tied to", result, "{tied_to}");
    HN_EACH_JSON (file, hn_get(result, "files"))
        hn_print_field(out, file_at ? "" : "Wrote", file, "{path} ({bytes:bytes})");
    if (!validation) {
        hn_print_field(out, "Result", result, "not validated: {not_validated}");
        return;
    }
    hn_print_field(out, "Loads in", result,
                   "{load_ms:ms}; {original_load_ms?the original takes {original_load_ms:ms}|"
                   "making it took {compile_ms:ms}}");
    hn_print_differences(out, validation);
    hn_print_gap(out);
    hn_print_field(out, "Result", result,
                   "{passed?validated: it agrees with|it differs from} the original on "
                   "{validation.reference_provider}: %s{passed?|, so nothing was written}",
                   hn_show_closeness(out, validation));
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
    HN_EACH_JSON (entry, hn_get(result, "compilers")) {
        const char *status = hn_get_string(entry, "status");
        hn_print_line(out, entry, "--ep {ep}: %s", form_of(entry));
        if (hn_streq(status, "unavailable"))
            hn_print_wrapped(out, "    ", entry, "unavailable: {problem}");
        else if (hn_streq(status, "runs"))
            hn_print_line(out, NULL, "    ready");
        else
            hn_print_line(out, NULL, "    ready, but there is no device here to validate on");
    }
}
