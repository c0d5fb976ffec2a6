#include "commands/sys/sys.h"

#include "os/system.h"

hone_status hn_install_providers(hn_bench *bench, hone_error *err)
{
    HN_TRY(hn_bench_open(bench, err));
    return hn_runtime_install(bench->runtime, bench->target.providers, err);
}

hn_system hn_describe_system(hn_bench *bench)
{
    hone_error why;
    if (hn_bench_open(bench, &why) != HONE_OK)
        return (hn_system){.problem = hn_strdup(bench->arena, why.message)};
    hn_system system = {bench->runtime, .providers = hn_probe_providers(bench), .passed = true};
    for (size_t i = 0; i < system.providers.count && bench->target.providers.count; i++)
        system.passed &= system.providers.items[i].readiness != HN_PROVIDER_MISSING;
    return system;
}

/* JSON */

/* A built-in provider need not say what it runs on, but most have only one kind. */
static void put_devices_of(const hn_provider_info *provider, const char *kind, json_t *list)
{
    const hn_known_provider *known = hn_known_provider_named(provider->name);
    for (size_t i = 0; i < provider->devices.count; i++) {
        const hn_device *device = &provider->devices.items[i];
        if (!hn_streq(device->kind, kind) || device->compile_only)
            continue;
        json_t *object = hn_put_object(list, NULL);
        hn_put_device(object, device);
        hn_put_string(object, "provider", provider->name);
    }
    if (!provider->devices.count && known && hn_streq(known->devices, kind)) {
        json_t *object = hn_put_object(list, NULL);
        hn_put_string(object, "kind", kind);
        hn_put_string(object, "provider", provider->name);
    }
}

static void put_devices(hn_provider_infos providers, json_t *list)
{
    static const char *const by_preference[] = {"npu", "gpu", "cpu"};
    for (size_t i = 0; i < HN_COUNT(by_preference); i++)
        for (size_t k = 0; k < providers.count; k++)
            if (providers.items[k].readiness == HN_PROVIDER_RUNS)
                put_devices_of(&providers.items[k], by_preference[i], list);
}

static void put_hardware(json_t *result)
{
    hn_arena *scratch = hn_arena_new();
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
    hn_arena_free(scratch);
}

static void put_runtime(const hn_system *system, bool with_providers, json_t *result)
{
    if (!system->runtime) {
        hn_put_shared(result, "runtime", NULL);
        hn_put_string(result, "problem", system->problem);
        return;
    }
    json_t *object = hn_put_object(result, "runtime");
    hn_put_string(object, "version", hn_runtime_version(system->runtime));
    hn_put_string(object, "path", hn_runtime_path(system->runtime));
    hn_put_strings(object, "providers", hn_runtime_providers(system->runtime));
    json_t *list = with_providers ? hn_put_array(result, "providers") : NULL;
    for (size_t i = 0; list && i < system->providers.count; i++)
        hn_put_provider(list, &system->providers.items[i]);
}

void hn_put_system(json_t *result, const hn_system *system, const hn_system_options *options)
{
    if (!options->list_ep && !options->list_device)
        put_hardware(result);
    if (!system->passed)
        hn_put_bool(result, "passed", false);
    put_runtime(system, options->list_ep || !options->list_device, result);
    if (options->list_device)
        put_devices(system->providers, hn_put_array(result, "devices"));
    if (options->compact)
        hn_put_bool(result, "compact", true);
}
