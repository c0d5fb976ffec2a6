#include "commands/sys/sys.h"

#include "commands/common/probe.h"
#include "commands/common/target.h"
#include "os/system.h"

static void put_runtime(hn_arena *arena, const hn_options *options, json_t *result)
{
    const hn_runtime *runtime;
    hone_error problem;
    if (hn_target_open_runtime(arena, options, &runtime, &problem) != HONE_OK) {
        hn_put_bool(result, "passed", false);
        hn_put_shared(result, "runtime", NULL);
        hn_put_string(result, "problem", problem.message);
        return;
    }
    json_t *object = hn_put_object(result, "runtime");
    hn_put_string(object, "version", hn_runtime_version(runtime));
    hn_put_string(object, "path", hn_runtime_path(runtime));
    hn_put_strings(object, "providers", hn_runtime_providers(runtime));
    json_t *list = hn_put_array(result, "providers");
    hn_probe_providers(arena, runtime, options, list);
    for (size_t i = 0; i < json_array_size(list) && options->target.providers.count; i++)
        if (hn_streq(hn_get_string(json_array_get(list, i), "status"), "unavailable"))
            hn_put_bool(result, "passed", false);
}

/* A built-in provider need not say what it runs on, but most have only one kind. */
static void put_devices_of(const json_t *provider, const char *kind, json_t *list)
{
    const char *name = hn_get_string(provider, "name");
    const hn_known_provider *known = hn_known_provider_named(name);
    json_t *devices = hn_get(provider, "devices"), *device;
    size_t i, first = json_array_size(list);
    json_array_foreach (devices, i, device)
        if (hn_streq(hn_get_string(device, "kind"), kind) && !hn_get_bool(device, "compile_only"))
            hn_put_members(hn_put_object(list, NULL), device);
    if (!json_array_size(devices) && known && hn_streq(known->devices, kind))
        hn_put_string(hn_put_object(list, NULL), "kind", kind);
    for (i = first; i < json_array_size(list); i++)
        hn_put_string(json_array_get(list, i), "provider", name);
}

static void put_devices(json_t *result)
{
    static const char *const by_preference[] = {"npu", "gpu", "cpu"};
    json_t *list = hn_put_array(result, "devices");
    for (size_t i = 0; i < HN_COUNT(by_preference); i++) {
        HN_EACH_JSON (provider, hn_get(result, "providers")) {
            if (hn_streq(hn_get_string(provider, "status"), "runs"))
                put_devices_of(provider, by_preference[i], list);
        }
    }
}

static void put_hardware(hn_arena *scratch, json_t *result)
{
    hn_machine machine = hn_machine_describe(scratch);
    hn_put_string(result, "hone_version", HONE_VERSION);
    hn_put_string(result, "system", machine.system);
    hn_put_string(result, "architecture", machine.architecture);
    json_t *cpu = hn_put_object(result, "cpu");
    hn_put_string(cpu, "name", machine.processor);
    hn_put_int(cpu, "cores", machine.cores);
    hn_put_int(cpu, "threads", machine.processors);
    hn_put_strings(cpu, "extensions", machine.extensions);
    hn_put_int(result, "memory_bytes", (int64_t)machine.memory);
}

void hn_report_machine(const hn_options *options, json_t *result)
{
    hn_arena *scratch = hn_arena_new();
    if (!options->list_ep && !options->list_device)
        put_hardware(scratch, result);
    put_runtime(scratch, options, result);
    if (options->list_device)
        put_devices(result);
    if (options->list_device && !options->list_ep)
        json_object_del(result, "providers");
    if (options->compact)
        hn_put_bool(result, "compact", true);
    hn_arena_free(scratch);
}
