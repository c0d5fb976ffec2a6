#include "commands/sys/sys.h"

#define DETAIL "               "

static const char *show_device(const hn_text *out, const json_t *device)
{
    return hn_show(out, device,
                   "{kind}{vendor?: {vendor}}{description?{vendor?|:} {description}}"
                   "{compile_only? (not here; to compile for)|{emulated? (emulated)}}");
}

static void print_provider(hn_text *out, const char *label, const json_t *provider)
{
    const char *status = hn_get_string(provider, "status");
    hn_print_field(out, label, provider, "{name}{library?{version? {version}}} %s",
                   hn_streq(status, "runs")       ? "runs"
                   : hn_streq(status, "compiles") ? "compiles, but cannot run here"
                                                  : "is unavailable");
    if (hn_streq(status, "unavailable"))
        hn_print_wrapped(out, DETAIL, provider, "{problem}");
    HN_EACH_JSON (device, hn_get(provider, "devices"))
        hn_print_wrapped(out, DETAIL, NULL, "%s", show_device(out, device));
    if (hn_get(provider, "library"))
        hn_print_wrapped(out, DETAIL, provider, "{library}");
}

static void print_hardware(hn_text *out, const json_t *result)
{
    const json_t *cpu = hn_get(result, "cpu");
    hn_print_field(out, "hone", result, "{hone_version}");
    hn_print_field(out, "System", result, "{system}, {architecture}");
    hn_print_field(out, "Processor", cpu, "{name?{name}, }{cores:#core}, {threads:#thread}");
    hn_print_field(out, "Extensions", cpu, "{extensions|none}");
    hn_print_field(out, "Memory", result, "{memory_bytes:bytes}");
}

static void print_compact(hn_text *out, const json_t *result)
{
    hn_text line = {.arena = out->arena};
    if (hn_get(result, "cpu"))
        hn_join(&line, " | ", result, "hone {hone_version} | {system}, {architecture}");
    hn_join(&line, " | ", result, "ONNX Runtime {runtime.version|not found}");
    HN_EACH_JSON (provider, hn_get(result, "providers"))
        hn_join(&line, " | ", provider, "{name} {status}");
    HN_EACH_JSON (device, hn_get(result, "devices"))
        hn_join(&line, " | ", NULL, "%s", show_device(out, device));
    hn_print_line(out, NULL, "%s", hn_text_string(&line));
}

void hn_view_system(hn_text *out, const json_t *result)
{
    if (hn_get_bool(result, "compact")) {
        print_compact(out, result);
        return;
    }
    if (hn_get(result, "cpu"))
        print_hardware(out, result);
    if (!hn_get(result, "runtime")) {
        hn_print_field(out, "Runtime", result, "none: {problem}");
        return;
    }
    hn_print_field(out, "Runtime", result, "ONNX Runtime {runtime.version}");
    hn_print_field(out, "", result, "{runtime.path}");
    HN_EACH_JSON (provider, hn_get(result, "providers"))
        print_provider(out, provider_at ? "" : "Providers", provider);
    HN_EACH_JSON (device, hn_get(result, "devices"))
        hn_print_field(out, device_at ? "" : "Devices", device, "%s, by {provider}",
                       show_device(out, device));
}
