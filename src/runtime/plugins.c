/* Finding plugin libraries, and asking the runtime for their devices. */
#include "os/system.h"
#include "runtime/ort.h"

void hn_runtime_set_plugins(const hn_runtime *runtime, hn_strings libraries)
{
    for (size_t i = 0; i < libraries.count; i++)
        HN_PUSH(runtime->arena, *runtime->plugins, hn_strdup(runtime->arena, libraries.items[i]));
}

static const char *without(const char *text, const char *prefix)
{
    return hn_starts_with(text, prefix) ? text + strlen(prefix) : text;
}

/* Some plugins, QNN among them, call themselves what they are registered as. A file's name spells
 * the provider's in lower case, with or without marks between its words. */
static const char *name_for(hn_arena *arena, const char *library)
{
    const char *start = without(hn_path_name(library), HN_LIBRARY_PREFIX);
    start = without(without(start, "onnxruntime_providers_"), "onnxruntime_ep_");
    char *word = hn_strdup(arena, start);
    word[strcspn(word, ".")] = '\0';
    if (hn_ends_with_nocase(word, "_plugin"))
        word[strlen(word) - strlen("_plugin")] = '\0';
    hn_text letters = {.arena = arena};
    for (const char *at = word; *at; at++)
        if (*at != '_' && *at != '-')
            hn_text_append(&letters, at, 1);
    for (size_t i = 0; i < hn_known_provider_count; i++)
        if (hn_streq_nocase(hn_text_string(&letters), hn_known_providers[i].word))
            return hn_known_providers[i].name;
    return hn_format(arena, "%s" HN_PROVIDER_SUFFIX, word);
}

static hn_source named_source(hn_arena *arena, const char *given)
{
    const char *mark = strstr(given, HN_PROVIDER_SUFFIX "=");
    if (!mark || hn_path_exists(given))
        return (hn_source){name_for(arena, given), given, .named = true};
    size_t size = (size_t)(mark - given) + strlen(HN_PROVIDER_SUFFIX);
    return (hn_source){hn_string_from(arena, (hn_bytes){(const uint8_t *)given, size}),
                       given + size + 1, .named = true};
}

hone_status hn_plugins_exist(hn_arena *arena, hn_strings libraries, hone_error *err)
{
    for (size_t i = 0; i < libraries.count; i++) {
        const char *path = named_source(arena, libraries.items[i]).library;
        if (!hn_path_exists(path))
            return hn_fail(err, HONE_ERROR_NO_RUNTIME, "--ep-library '%s': there is no such file",
                           path);
    }
    return HONE_OK;
}

static bool has_source(const hn_sources *sources, const char *name)
{
    for (size_t i = 0; i < sources->count; i++)
        if (hn_streq(sources->items[i].name, name))
            return true;
    return false;
}

static void add_package(hn_arena *arena, const char *package, hn_sources *sources)
{
    hn_strings files = {0};
    hn_folder_find(arena, package, HN_LIBRARY_PREFIX "onnxruntime_ep_", &files);
    hn_folder_find(arena, package, HN_LIBRARY_PREFIX "onnxruntime_providers_", &files);
    for (size_t i = 0; i < files.count; i++) {
        const char *file = hn_path_name(files.items[i]), *name = name_for(arena, file);
        if (hn_ends_with_nocase(file, HN_LIBRARY_SUFFIX) && !strstr(file, "_shared.") &&
            !has_source(sources, name))
            HN_PUSH(arena, *sources, (hn_source){name, .library = files.items[i]});
    }
}

/* QNN's wheel for Windows has a second build, for x64 programs that Windows on Arm emulates. */
static void add_qnn(hn_arena *arena, const char *package, hn_sources *sources)
{
    const char *processor = hn_environment("PROCESSOR_IDENTIFIER");
    bool on_arm = processor && hn_starts_with(processor, "ARM");
    add_package(arena, package, sources);
    add_package(arena, hn_path_join(arena, package, on_arm ? "libs/arm64ec" : "libs/amd64"),
                sources);
}

static void add_installed(hn_arena *arena, const char *site, hn_sources *sources)
{
    hn_strings packages = {0};
    hn_folder_find(arena, site, "onnxruntime_ep_", &packages);
    for (size_t i = 0; i < packages.count; i++)
        add_package(arena, packages.items[i], sources);
    add_qnn(arena, hn_path_join(arena, site, "onnxruntime_qnn"), sources);
}

hn_sources hn_runtime_sources(hn_arena *arena, const hn_runtime *runtime)
{
    hn_sources sources = {0};
    for (size_t i = 0; i < runtime->plugins->count; i++)
        HN_PUSH(arena, sources, named_source(arena, runtime->plugins->items[i]));
    for (size_t i = 0; i < runtime->providers.count; i++)
        if (!has_source(&sources, runtime->providers.items[i]))
            HN_PUSH(arena, sources, (hn_source){.name = runtime->providers.items[i]});
    hn_strings sites = hn_ort_site_packages(arena, runtime);
    for (size_t i = 0; i < sites.count; i++)
        add_installed(arena, sites.items[i], &sources);
    hn_sources offered = hn_ort_offered_sources(runtime);
    for (size_t i = 0; i < offered.count; i++)
        if (!has_source(&sources, offered.items[i].name))
            HN_PUSH(arena, sources, offered.items[i]);
    return sources;
}

static const char *text_in(hn_arena *arena, const OrtApi *api, const OrtKeyValuePairs *pairs,
                           const char *key)
{
    const char *value = pairs ? api->GetKeyValue(pairs, key) : NULL;
    return value ? hn_strdup(arena, value) : NULL;
}

/* Asking the runtime would make and release a second factory, which ends what a plugin keeps in
 * globals: WebGPU's then crashes. Older runtimes do not say where a device comes from, so there
 * the name must do. */
static bool is_registered(hn_arena *arena, const hn_runtime *runtime, const char *name,
                          const char *path)
{
    const OrtApi *api = runtime->plugin_api;
    const OrtEpDevice *const *devices;
    size_t count;
    if (!api || hn_ort_check(api, api->GetEpDevices(runtime->env, &devices, &count), NULL))
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *origin =
            text_in(arena, api, api->EpDevice_EpMetadata(devices[i]), "library_path");
        if (origin ? hn_path_same_file(origin, path)
                   : hn_streq(api->EpDevice_EpName(devices[i]), name) &&
                         !hn_strings_has(runtime->providers, name))
            return true;
    }
    return false;
}

/* Registrations belong to the runtime's environment, which every handle in the process shares and
 * the last one ends. So none is ever undone here, and an earlier one is used as it is. */
static hone_status register_plugin(const hn_runtime *runtime, const char *name, const char *path,
                                   hone_error *err)
{
    const OrtApi *api = runtime->plugin_api;
    if (!api)
        return hn_fail(err, HONE_ERROR_NO_RUNTIME, "plugins need ONNX Runtime 1.23 or later");
    hone_status status = hn_ort_check(api,
                                      api->RegisterExecutionProviderLibrary(
                                          runtime->env, name, hn_path_native(runtime->arena, path)),
                                      err);
    if (status != HONE_OK)
        return hn_message_says_registered(err) ? HONE_OK : status;
    /* It stays mapped, since its threads and exit handlers may outlive the environment. */
    hn_any_function *entry;
    (void)hn_library_function(path, "CreateEpFactories", &entry, NULL);
    return HONE_OK;
}

static hn_device describe_device(hn_arena *arena, const OrtApi *api, const OrtEpDevice *offered)
{
    const OrtHardwareDevice *hardware = api->EpDevice_Device(offered);
    const OrtKeyValuePairs *metadata = api->HardwareDevice_Metadata(hardware);
    size_t type = (size_t)api->HardwareDevice_Type(hardware);
    const char *description = text_in(arena, api, metadata, "Description");
    const char *is_virtual = text_in(arena, api, metadata, "is_virtual");
    const char *vendor = api->HardwareDevice_Vendor(hardware);
    const OrtMemoryInfo *memory = api->EpDevice_MemoryInfo(offered, OrtDeviceMemoryType_DEFAULT);
    OrtMemoryInfoDeviceType place = OrtMemoryInfoDeviceType_CPU;
    if (memory)
        api->MemoryInfoGetDeviceType(memory, &place);
    return (hn_device){.kind = hn_device_kinds[type < HN_COUNT(hn_device_kinds) ? type : 2],
                       .vendor = hn_strdup(arena, vendor ? vendor : ""),
                       .description = description ? description : "",
                       .compile_only = is_virtual && hn_streq(is_virtual, "1"),
                       .has_memory = place != OrtMemoryInfoDeviceType_CPU,
                       .handle = offered};
}

/* On a host without the chip, QNN offers the processor: to compile for an NPU, or to mimic one. */
static void add_device(hn_arena *arena, hn_provider_info *info, hn_device device)
{
    if (info->library && hn_streq(info->name, "QNNExecutionProvider") &&
        hn_streq(device.kind, "cpu")) {
        HN_PUSH(
            arena, info->devices,
            (hn_device){"npu", "Qualcomm", "HTP", .compile_only = true, .handle = device.handle});
        device = (hn_device){"cpu", "Qualcomm", "HTP", .emulated = true, .handle = device.handle};
    }
    HN_PUSH(arena, info->devices, device);
}

static hn_provider_info *entry_for(hn_arena *arena, hn_provider_infos *found, const char *name)
{
    for (size_t i = 0; i < found->count; i++)
        if (hn_streq(found->items[i].name, name))
            return &found->items[i];
    HN_PUSH(arena, *found, (hn_provider_info){.name = hn_strdup(arena, name)});
    return &found->items[found->count - 1];
}

hn_provider_infos hn_ort_list_devices(hn_arena *arena, const hn_runtime *runtime,
                                      const char *library)
{
    const OrtApi *api = runtime->plugin_api;
    const OrtEpDevice *const *devices;
    size_t count;
    hn_provider_infos found = {0};
    if (!api || hn_ort_check(api, api->GetEpDevices(runtime->env, &devices, &count), NULL))
        return found;
    for (size_t i = 0; i < count; i++) {
        const OrtKeyValuePairs *metadata = api->EpDevice_EpMetadata(devices[i]);
        const char *name = api->EpDevice_EpName(devices[i]);
        const char *origin = text_in(arena, api, metadata, "library_path");
        /* Older runtimes do not say where a device comes from. */
        if (origin ? !library || !hn_path_same_file(origin, library)
                   : hn_strings_has(runtime->providers, name) == (library != NULL))
            continue;
        hn_provider_info *info = entry_for(arena, &found, name);
        info->library = library;
        info->version = text_in(arena, api, metadata, "version");
        add_device(arena, info, describe_device(arena, api, devices[i]));
    }
    return found;
}

hone_status hn_ort_load_plugin(hn_arena *arena, const hn_runtime *runtime, hn_source source,
                               hn_provider_infos *out, hone_error *err)
{
    const char *path = hn_path_resolve(arena, source.library);
    hone_error why = {"there is no such file"};
    if (path)
        hn_ort_load_libraries(arena, runtime, (hn_source){source.name, .library = path});
    (void)hn_ort_take_logged_error();
    if (!path || (!is_registered(arena, runtime, source.name, path) &&
                  register_plugin(runtime, source.name, path, &why) != HONE_OK))
        return hn_fail(err, HONE_ERROR_NO_RUNTIME,
                       "ONNX Runtime %s cannot load the plugin '%s': %s", runtime->version,
                       source.named ? source.library : hn_path_name(source.library), why.message);
    *out = hn_ort_list_devices(arena, runtime, path);
    if (out->count)
        return HONE_OK;
    const hn_known_provider *known = hn_known_provider_named(source.name);
    hone_error logged = hn_ort_take_logged_error();
    const char *more = *logged.message ? logged.message : known ? known->otherwise : NULL;
    return hn_fail(err, HONE_ERROR_NO_RUNTIME,
                   "the plugin '%s' loads, but finds no device that it supports%s%s",
                   hn_path_name(path), more ? "; " : "", more ? more : "");
}
