#include "runtime/providers.h"

#include "runtime/ort.h"

static hn_provider_info missing(const char *name, const char *library, const char *problem)
{
    return (hn_provider_info){name, library, .problem = problem};
}

static bool is_wanted(const hn_device *offer, const char *device)
{
    return device && !hn_is_any_device(device) ? hn_streq(offer->kind, device) : !offer->emulated;
}

/* Looks only at the devices that `device` allows. */
static void set_readiness(hn_arena *arena, hn_provider_info *info, const char *device)
{
    const char *elsewhere = NULL, *advice = "";
    info->readiness = HN_PROVIDER_RUNS;
    for (size_t i = 0; i < info->devices.count; i++) {
        const hn_device *d = &info->devices.items[i];
        if (d->emulated)
            advice = hn_format(arena, " (--device %s runs its slow emulator)", d->kind);
        if (is_wanted(d, device) && !d->compile_only)
            return;
        elsewhere = is_wanted(d, device) ? d->kind : elsewhere;
    }
    info->readiness = elsewhere ? HN_PROVIDER_COMPILES : HN_PROVIDER_MISSING;
    info->problem =
        elsewhere
            ? hn_format(arena, "%s can compile for its %s, but this machine has none to run on%s",
                        info->name, elsewhere, advice)
            : hn_format(arena, "%s finds no %s on this machine; it offers --device %s", info->name,
                        device ? device : "device", info->devices.items[0].kind);
}

/* A built-in provider may still lack its libraries. They load when it is added to options. */
static hone_status try_built_in(hn_arena *arena, const hn_runtime *runtime, hn_provider provider,
                                hone_error *err)
{
    const OrtApi *api = runtime->api;
    OrtSessionOptions *options;
    HN_ORT_TRY(CreateSessionOptions(&options));
    hn_ort_own(arena, api, HN_ORT_OPTIONS, options);
    return hn_ort_add_built_in(runtime, provider, arena, options, err);
}

static hn_provider_info load_built_in(hn_arena *arena, const hn_runtime *runtime,
                                      hn_provider provider)
{
    hone_error why;
    hn_arena *scratch = hn_arena_new();
    bool starts = hn_is_cpu_provider(provider.name) ||
                  try_built_in(scratch, runtime, provider, &why) == HONE_OK;
    hn_arena_free(scratch);
    if (!starts)
        return missing(provider.name, NULL,
                       hn_format(arena, "%s does not start%s%s: %s", provider.name,
                                 provider.device ? " with --device " : "",
                                 provider.device ? provider.device : "", why.message));
    hn_provider_info info = {provider.name, .version = runtime->version,
                             .readiness = HN_PROVIDER_RUNS};
    hn_provider_infos offers = hn_ort_list_devices(arena, runtime, NULL);
    for (size_t i = 0; i < offers.count; i++) {
        const hn_provider_info *offer = &offers.items[i];
        for (size_t k = 0; hn_streq(offer->name, info.name) && k < offer->devices.count; k++)
            if (is_wanted(&offer->devices.items[k], provider.device))
                HN_PUSH(arena, info.devices, offer->devices.items[k]);
    }
    return info;
}

hn_provider_infos hn_runtime_load_source(hn_arena *arena, const hn_runtime *runtime,
                                         hn_source source)
{
    hn_provider_infos found = {0};
    hone_error why;
    if (!source.library)
        HN_PUSH(arena, found, load_built_in(arena, runtime, (hn_provider){.name = source.name}));
    else if (source.offer &&
             hn_ort_offered_library(arena, source, &source.library, &why) != HONE_OK)
        HN_PUSH(arena, found, missing(source.name, NULL, hn_strdup(arena, why.message)));
    else if (hn_ort_load_plugin(arena, runtime, source, &found, &why) != HONE_OK)
        HN_PUSH(arena, found, missing(source.name, source.library, hn_strdup(arena, why.message)));
    else
        for (size_t i = 0; i < found.count; i++)
            set_readiness(arena, &found.items[i], NULL);
    return found;
}

bool hn_source_runs_models(hn_source source)
{
    return !hn_streq(source.name, "AzureExecutionProvider");
}

bool hn_source_may_have_any_name(hn_source source)
{
    return source.named || (source.library && !hn_known_provider_named(source.name));
}

hn_provider_infos hn_runtime_list_providers(hn_arena *arena, const hn_runtime *runtime)
{
    hn_sources sources = hn_runtime_sources(arena, runtime);
    hn_provider_infos all = {0};
    for (size_t i = 0; i < sources.count; i++) {
        if (!hn_source_runs_models(sources.items[i]))
            continue;
        hn_provider_infos found = hn_runtime_load_source(arena, runtime, sources.items[i]);
        for (size_t k = 0; k < found.count; k++)
            HN_PUSH(arena, all, found.items[k]);
    }
    return all;
}

/* Those that run come first, and among them the accelerators. */
static hn_provider_info narrowed(hn_arena *arena, hn_provider_info all, const char *device)
{
    hn_provider_info info = all;
    info.problem = NULL;
    set_readiness(arena, &info, device);
    memset(&info.devices, 0, sizeof info.devices);
    for (int compile_only = 0; compile_only < 2; compile_only++) {
        for (size_t kind = HN_COUNT(hn_device_kinds); kind-- > 0;) {
            for (size_t i = 0; i < all.devices.count; i++) {
                hn_device d = all.devices.items[i];
                if (d.compile_only == compile_only && hn_streq(d.kind, hn_device_kinds[kind]) &&
                    is_wanted(&d, device))
                    HN_PUSH(arena, info.devices, d);
            }
        }
    }
    return info;
}

static void add_to_list(hn_text *list, const char *name)
{
    hn_text_printf(list, "%s%s", list->size ? ", " : "", name);
}

hn_provider_info hn_runtime_find_provider(hn_arena *arena, const hn_runtime *runtime,
                                          hn_provider provider)
{
    provider.name = provider.name ? provider.name : HN_CPU_PROVIDER;
    if (hn_is_cpu_provider(provider.name))
        return load_built_in(arena, runtime, provider);
    hn_sources sources = hn_runtime_sources(arena, runtime);
    hn_text others = {.arena = arena}, broken = {.arena = arena};
    for (size_t i = 0; i < sources.count; i++) {
        hn_source source = sources.items[i];
        bool expected = hn_streq(source.name, provider.name);
        if (expected && !source.library)
            return load_built_in(arena, runtime, provider);
        if (!expected && !hn_source_may_have_any_name(source)) {
            if (hn_source_runs_models(source))
                add_to_list(&others, source.name);
            continue;
        }
        hn_provider_infos found = hn_runtime_load_source(arena, runtime, source);
        for (size_t k = 0; k < found.count; k++) {
            hn_provider_info info = found.items[k];
            if (info.readiness == HN_PROVIDER_MISSING && (expected || source.named))
                return missing(provider.name, info.library, info.problem);
            if (hn_streq(info.name, provider.name))
                return narrowed(arena, info, provider.device);
            if (info.readiness == HN_PROVIDER_MISSING) /* it may be the one, under a guessed name */
                hn_text_printf(&broken, ". Also, %s", info.problem);
            else
                add_to_list(&others, info.name);
        }
    }
    return missing(provider.name, NULL,
                   hn_format(arena, "ONNX Runtime %s was built without %s. It has %s. %s%s",
                             runtime->version, provider.name, hn_text_string(&others),
                             hn_install_advice(arena, provider.name), hn_text_string(&broken)));
}

hn_readiness hn_runtime_readiness(const hn_runtime *runtime, hn_provider provider, hone_error *why)
{
    hn_arena *scratch = hn_arena_new();
    hn_provider_info info = hn_runtime_find_provider(scratch, runtime, provider);
    if (info.problem)
        hn_explain(why, "%s", info.problem);
    hn_arena_free(scratch);
    return info.readiness;
}
