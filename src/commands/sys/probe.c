#include "commands/sys/probe.h"

#include "commands/common/target.h"
#include "format/format.h"
#include "runtime/session.h"

enum { PROBE_SECONDS = 60 };

static const char small_model[] =
    "<ir_version: 8, opset_import: [\"\" : 17]>"
    "probe (float[1,4] x) => (float[1,4] y) <float[1,4] shift = {1, -2, 3, -4}>"
    "{ moved = Add(x, shift) y = Relu(moved) }";

static hone_status run_small_model(hn_arena *arena, hn_session *session, hone_error *err)
{
    static const int64_t dims[] = {1, 4};
    static const float given[] = {1, 1, 1, 8}, expected[] = {2, 0, 4, 4};
    hn_tensor *x = hn_tensor_new(arena, HN_FLOAT, 2, dims);
    memcpy(hn_tensor_data(x), given, sizeof given);
    hn_record inputs = {0}, outputs = {0};
    HN_PUSH(arena, inputs, (hn_entry){"x", hn_datum_of(x)});
    HN_TRY(hn_session_run(session, &inputs, arena, &outputs, err));
    const hn_tensor *y = outputs.items[0].datum.tensor;
    if (hn_bytes_equal((hn_bytes){y->data, y->size},
                       (hn_bytes){(const uint8_t *)expected, sizeof expected}))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_RUNTIME, "its answer is wrong");
}

/* A provider that wants quantized models takes none of its nodes, but must still start. */
static hone_status try_small_model(const hn_runtime *runtime, hn_provider provider, bool runs,
                                   hone_error *err)
{
    hn_model *model;
    HN_TRY(hn_model_parse_text(hn_bytes_of(small_model), &model, err));
    hn_arena *scratch = hn_arena_new();
    hn_session *session;
    hn_session_options wanted = {.threads = 1, .provider = provider, .any_placement = true};
    hone_status status = hn_session_open(scratch, runtime, model, wanted, &session, err);
    if (status == HONE_OK && runs)
        status = run_small_model(scratch, session, err);
    hn_arena_free(scratch);
    hn_model_free(model);
    return status;
}

static hn_provider_infos probe_here(const hn_bench *bench, hn_source source)
{
    hn_provider_infos found = hn_runtime_load_source(bench->arena, bench->runtime, source);
    for (hn_provider_info *info = found.items; info < found.items + found.count; info++) {
        hn_provider provider = {0};
        if (!hn_is_cpu_provider(info->name))
            provider = (hn_provider){info->name, .settings = bench->target.settings};
        hone_error why;
        if (info->readiness != HN_PROVIDER_MISSING &&
            try_small_model(bench->runtime, provider, info->readiness == HN_PROVIDER_RUNS, &why) !=
                HONE_OK) {
            info->readiness = HN_PROVIDER_MISSING;
            info->problem = hn_format(bench->arena, "it fails on a small model: %s", why.message);
        }
    }
    return found;
}

hn_provider_info hn_absent_provider(hn_arena *arena, const char *name)
{
    const char *problem =
        hn_format(arena, "it is not installed. %s", hn_install_advice(arena, name));
    return (hn_provider_info){name, .problem = problem};
}

/* As JSON, which is also how a child answers */

static const char *const statuses[] = {"unavailable", "compiles", "runs"};

/* For whoever opens a session without hone. */
static void put_device_options(hn_arena *arena, json_t *object, const hn_provider_info *info)
{
    const hn_known_provider *known = hn_known_provider_named(info->name);
    for (size_t i = 0; known && i < HN_COUNT(hn_device_kinds); i++) {
        if (!hn_known_provider_serves(known, hn_device_kinds[i]))
            continue;
        json_t *settings = hn_put_object(object, hn_device_kinds[i]);
        const char *setting = hn_device_setting(arena, info, hn_device_kinds[i]);
        if (setting)
            hn_put_string(settings, hn_format(arena, "%.*s", (int)strcspn(setting, "="), setting),
                          strchr(setting, '=') + 1);
    }
}

void hn_put_device(json_t *object, const hn_device *device)
{
    hn_put_string(object, "kind", device->kind);
    hn_put_string(object, "vendor", device->vendor);
    hn_put_string(object, "description", device->description);
    hn_put_bool(object, "compile_only", device->compile_only);
    hn_put_bool(object, "emulated", device->emulated);
}

json_t *hn_put_provider(json_t *list, const hn_provider_info *info)
{
    json_t *entry = hn_put_object(list, NULL);
    hn_put_string(entry, "name", info->name);
    hn_put_string(entry, "status", statuses[info->readiness]);
    hn_put_string(entry, "problem", info->problem);
    hn_put_string(entry, "library", info->library);
    hn_put_string(entry, "version", info->version);
    hn_arena *scratch = hn_arena_new();
    put_device_options(scratch, hn_put_object(entry, "device_options"), info);
    hn_arena_free(scratch);
    json_t *devices = hn_put_array(entry, "devices");
    for (size_t i = 0; i < info->devices.count; i++)
        hn_put_device(hn_put_object(devices, NULL), &info->devices.items[i]);
    return entry;
}

static hn_provider_info read_provider(hn_arena *arena, const json_t *entry)
{
    hn_provider_info info = {hn_get_string(entry, "name"), hn_get_optional(entry, "library"),
                             hn_get_optional(entry, "version"),
                             .problem = hn_get_optional(entry, "problem")};
    for (size_t i = 0; i < HN_COUNT(statuses); i++)
        if (hn_streq(statuses[i], hn_get_string(entry, "status")))
            info.readiness = (hn_readiness)i;
    HN_EACH_JSON (device, hn_get(entry, "devices"))
        HN_PUSH(arena, info.devices,
                (hn_device){hn_get_string(device, "kind"), hn_get_string(device, "vendor"),
                            hn_get_string(device, "description"),
                            hn_get_bool(device, "compile_only"),
                            .emulated = hn_get_bool(device, "emulated")});
    return info;
}

hone_status hn_probe_in_child(hn_bench *bench, const hn_child_request *request,
                              const hn_model *model, json_t *answer, hone_error *err)
{
    (void)request, (void)model;
    HN_TRY(hn_bench_open(bench, err));
    hn_provider_infos found = hn_probe_providers(bench);
    json_t *list = hn_put_array(answer, "providers");
    for (size_t i = 0; i < found.count; i++)
        hn_put_provider(list, &found.items[i]);
    return HONE_OK;
}

/* Choosing what to probe */

static void probe(const hn_bench *bench, hn_source source, hn_provider_infos *all)
{
    hn_arena *arena = bench->arena;
    if (hn_is_cpu_provider(source.name) || bench->children.in_process ||
        !hn_can_start_child(bench)) {
        hn_provider_infos found = probe_here(bench, source);
        for (size_t i = 0; i < found.count; i++)
            HN_PUSH(arena, *all, found.items[i]);
        return;
    }
    hn_bench *one = hn_bench_copy(arena, bench);
    hn_target_narrow(one, (hn_provider){source.name, .settings = bench->target.settings});
    hn_child_request request = hn_child_request_for(one, "probe");
    hn_child_end end = hn_child_run(one, &request, PROBE_SECONDS);
    HN_EACH_JSON (entry, hn_get(end.answer, "providers"))
        HN_PUSH(arena, *all, read_provider(arena, entry));
    if (!end.answer)
        HN_PUSH(arena, *all,
                (hn_provider_info){source.name, source.library, .problem = end.problem});
}

/* A plugin that hone does not know tells its name only once it is loaded. So if no source has that
 * name, each such plugin is tried. */
static void probe_named(const hn_bench *bench, hn_sources sources, const char *name,
                        hn_provider_infos *all)
{
    for (size_t i = 0; i < sources.count; i++) {
        if (hn_streq(sources.items[i].name, name)) {
            probe(bench, sources.items[i], all);
            return;
        }
    }
    size_t before = all->count;
    hn_provider_infos others = {0};
    for (size_t i = 0; i < sources.count; i++)
        if (hn_source_may_have_any_name(sources.items[i]))
            probe(bench, sources.items[i], &others);
    for (size_t i = 0; i < others.count; i++)
        if (hn_streq(others.items[i].name, name) ||
            others.items[i].readiness == HN_PROVIDER_MISSING)
            HN_PUSH(bench->arena, *all, others.items[i]);
    if (all->count == before)
        HN_PUSH(bench->arena, *all, hn_absent_provider(bench->arena, name));
}

hn_provider_infos hn_probe_providers(const hn_bench *bench)
{
    hn_provider_infos all = {0};
    hn_sources sources = hn_runtime_sources(bench->arena, bench->runtime);
    hn_strings named = bench->target.providers;
    for (size_t i = 0; i < named.count; i++)
        probe_named(bench, sources, named.items[i], &all);
    for (size_t i = 0; i < sources.count && !named.count; i++)
        if (hn_source_runs_models(sources.items[i]))
            probe(bench, sources.items[i], &all);
    return all;
}
