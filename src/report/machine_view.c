#include "report/parts.h"

void hn_view_system(hn_text *out, const json_t *result)
{
    const json_t *cpu = hn_get(result, "cpu"), *runtime = hn_get(result, "runtime");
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
    if (!runtime) {
        hn_print_field(out, "Runtime", "none: %s", hn_get_string(result, "problem"));
        return;
    }
    hn_print_field(out, "Runtime", "ONNX Runtime %s", hn_get_string(runtime, "version"));
    hn_print_field(out, "", "%s", hn_get_string(runtime, "path"));
    hn_print_field(out, "Providers", "%s", hn_show_list(out, hn_get(runtime, "providers")));
}
