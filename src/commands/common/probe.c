#include "commands/common/probe.h"

#include "commands/common/child.h"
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

static void put_provider(hn_arena *arena, json_t *list, const hn_provider_info *info)
{
    static const char *const statuses[] = {"unavailable", "compiles", "runs"};
    json_t *entry = hn_put_object(list, NULL);
    hn_put_string(entry, "name", info->name);
    hn_put_string(entry, "status", statuses[info->readiness]);
    hn_put_string(entry, "problem", info->problem);
    hn_put_string(entry, "library", info->library);
    hn_put_string(entry, "version", info->version);
    put_device_options(arena, hn_put_object(entry, "device_options"), info);
    json_t *devices = hn_put_array(entry, "devices");
    for (size_t i = 0; i < info->devices.count; i++) {
        const hn_device *d = &info->devices.items[i];
        json_t *device = hn_put_object(devices, NULL);
        hn_put_string(device, "kind", d->kind);
        hn_put_string(device, "vendor", d->vendor);
        hn_put_string(device, "description", d->description);
        hn_put_bool(device, "compile_only", d->compile_only);
        hn_put_bool(device, "emulated", d->emulated);
    }
}

void hn_put_absent_provider(hn_arena *arena, const char *name, json_t *list)
{
    const char *problem =
        hn_format(arena, "it is not installed. %s", hn_install_advice(arena, name));
    put_provider(arena, list, &(hn_provider_info){name, .problem = problem});
}

static void probe_here(hn_arena *arena, const hn_runtime *runtime, const hn_options *options,
                       hn_source source, json_t *list)
{
    hn_provider_infos found = hn_runtime_load_source(arena, runtime, source);
    for (size_t i = 0; i < found.count; i++) {
        hn_provider_info info = found.items[i];
        hn_provider provider = {0};
        if (!hn_is_cpu_provider(info.name))
            provider = (hn_provider){info.name, .settings = options->ep_options};
        hone_error why;
        if (info.readiness != HN_PROVIDER_MISSING &&
            try_small_model(runtime, provider, info.readiness == HN_PROVIDER_RUNS, &why) !=
                HONE_OK) {
            info.readiness = HN_PROVIDER_MISSING;
            info.problem = hn_format(arena, "it fails on a small model: %s", why.message);
        }
        put_provider(arena, list, &info);
    }
}

static void probe(hn_arena *arena, const hn_runtime *runtime, const hn_options *options,
                  hn_source source, json_t *list)
{
    hn_child child;
    if (hn_is_cpu_provider(source.name) || options->target.in_process ||
        !hn_child_begin(arena, options, "sys", &child)) {
        probe_here(arena, runtime, options, source, list);
        return;
    }
    hn_child_add(&child, "in-process", NULL);
    hn_child_add(&child, "ep", source.name);
    hn_child_pass(&child, (const char *const[]){"ort-lib", "ep-library", "ep-options", NULL});
    hn_child_end end = hn_child_run(&child, PROBE_SECONDS);
    const json_t *providers = hn_get(end.result, "providers");
    for (size_t i = 0; i < json_array_size(providers); i++)
        hn_put_shared(list, NULL, json_array_get(providers, i));
    if (!end.result)
        put_provider(arena, list,
                     &(hn_provider_info){source.name, source.library, .problem = end.problem});
}

/* A plugin that hone does not know tells its name only once it is loaded, so failing a source of
 * that name, each such plugin is tried. */
static void probe_named(hn_arena *arena, const hn_runtime *runtime, const hn_options *options,
                        hn_sources sources, const char *name, json_t *list)
{
    for (size_t i = 0; i < sources.count; i++) {
        if (hn_streq(sources.items[i].name, name)) {
            probe(arena, runtime, options, sources.items[i], list);
            return;
        }
    }
    size_t before = json_array_size(list);
    json_t *others = hn_put_array(hn_document_new(arena), "providers");
    for (size_t i = 0; i < sources.count; i++)
        if (hn_source_may_have_any_name(sources.items[i]))
            probe(arena, runtime, options, sources.items[i], others);
    for (size_t i = 0; i < json_array_size(others); i++) {
        json_t *entry = json_array_get(others, i);
        if (hn_streq(hn_get_string(entry, "name"), name) ||
            hn_streq(hn_get_string(entry, "status"), "unavailable"))
            hn_put_shared(list, NULL, entry);
    }
    if (json_array_size(list) == before)
        hn_put_absent_provider(arena, name, list);
}

void hn_probe_providers(hn_arena *arena, const hn_runtime *runtime, const hn_options *options,
                        json_t *list)
{
    hn_sources sources = hn_runtime_sources(arena, runtime);
    hn_strings named = options->target.providers;
    for (size_t i = 0; i < named.count; i++)
        probe_named(arena, runtime, options, sources, named.items[i], list);
    for (size_t i = 0; i < sources.count && !named.count; i++)
        if (hn_source_runs_models(sources.items[i]))
            probe(arena, runtime, options, sources.items[i], list);
}
