#include "commands/sys/sys.h"
#include "views/parts.h"

#define DETAIL "               "

static const char *show_device(const hn_text *out, const json_t *device)
{
    const char *vendor = hn_get_string(device, "vendor");
    const char *description = hn_get_string(device, "description");
    return hn_format(out->arena, "%s%s%s%s%s%s", hn_get_string(device, "kind"),
                     *vendor || *description ? ": " : "", vendor,
                     *vendor && *description ? " " : "", description,
                     hn_get_bool(device, "compile_only") ? " (not here; to compile for)"
                     : hn_get_bool(device, "emulated")   ? " (emulated)"
                                                         : "");
}

static void print_provider(hn_text *out, const char *label, const json_t *provider)
{
    const char *status = hn_get_string(provider, "status");
    bool has_version = hn_get(provider, "library") && hn_get(provider, "version");
    hn_print_field(out, label, "%s%s%s %s", hn_get_string(provider, "name"), has_version ? " " : "",
                   has_version ? hn_get_string(provider, "version") : "",
                   hn_streq(status, "runs")       ? "runs"
                   : hn_streq(status, "compiles") ? "compiles, but cannot run here"
                                                  : "is unavailable");
    if (hn_streq(status, "unavailable"))
        hn_print_wrapped(out, DETAIL, "%s", hn_get_string(provider, "problem"));
    size_t i;
    json_t *device;
    json_array_foreach (hn_get(provider, "devices"), i, device)
        hn_print_wrapped(out, DETAIL, "%s", show_device(out, device));
    if (hn_get(provider, "library"))
        hn_print_wrapped(out, DETAIL, "%s", hn_get_string(provider, "library"));
}

static void print_hardware(hn_text *out, const json_t *result)
{
    const json_t *cpu = hn_get(result, "cpu");
    const char *name = hn_get_string(cpu, "name");
    const char *extensions = hn_show_list(out, hn_get(cpu, "extensions"));
    hn_print_field(out, "hone", "%s", hn_get_string(result, "hone_version"));
    hn_print_field(out, "System", "%s, %s", hn_get_string(result, "system"),
                   hn_get_string(result, "architecture"));
    hn_print_field(out, "Processor", "%s%s%s, %s", name, *name ? ", " : "",
                   hn_show_plural(out, hn_get_int(cpu, "cores"), "core"),
                   hn_show_plural(out, hn_get_int(cpu, "threads"), "thread"));
    hn_print_field(out, "Extensions", "%s", *extensions ? extensions : "none");
    hn_print_field(out, "Memory", "%s", hn_show_bytes(out, hn_get_int(result, "memory_bytes")));
}

static void print_compact(hn_text *out, const json_t *result)
{
    hn_text line = {.arena = out->arena};
    if (hn_get(result, "cpu"))
        hn_text_printf(&line, "hone %s | %s, %s | ", hn_get_string(result, "hone_version"),
                       hn_get_string(result, "system"), hn_get_string(result, "architecture"));
    const json_t *runtime = hn_get(result, "runtime");
    hn_text_printf(&line, "ONNX Runtime %s",
                   runtime ? hn_get_string(runtime, "version") : "not found");
    HN_EACH_JSON (provider, hn_get(result, "providers"))
        hn_text_printf(&line, " | %s %s", hn_get_string(provider, "name"),
                       hn_get_string(provider, "status"));
    HN_EACH_JSON (device, hn_get(result, "devices"))
        hn_text_printf(&line, " | %s", show_device(out, device));
    hn_print_line(out, "%s", hn_text_string(&line));
}

void hn_view_system(hn_text *out, const json_t *result)
{
    const json_t *runtime = hn_get(result, "runtime");
    if (hn_get_bool(result, "compact")) {
        print_compact(out, result);
        return;
    }
    if (hn_get(result, "cpu"))
        print_hardware(out, result);
    if (!runtime) {
        hn_print_field(out, "Runtime", "none: %s", hn_get_string(result, "problem"));
        return;
    }
    hn_print_field(out, "Runtime", "ONNX Runtime %s", hn_get_string(runtime, "version"));
    hn_print_field(out, "", "%s", hn_get_string(runtime, "path"));
    size_t i;
    json_t *provider;
    json_array_foreach (hn_get(result, "providers"), i, provider)
        print_provider(out, i ? "" : "Providers", provider);
    json_t *device;
    json_array_foreach (hn_get(result, "devices"), i, device)
        hn_print_field(out, i ? "" : "Devices", "%s, by %s", show_device(out, device),
                       hn_get_string(device, "provider"));
}
