#include "pipeline/machine.h"

#include "base/system.h"
#include "pipeline/probe.h"
#include "pipeline/target.h"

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

void hn_report_machine(const hn_options *options, json_t *result)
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
    put_runtime(scratch, options, result);
    hn_arena_free(scratch);
}
