#include "base/number.h"
#include "os/system.h"
#include "runtime/ort.h"

/* Before 1.21 a model in memory cannot refer to weights in files. */
enum { OLDEST_MINOR = 21, PLUGIN_MINOR = 23, PLACEMENT_MINOR = 24 };

hone_status hn_ort_check(const OrtApi *api, OrtStatus *status, hone_error *err)
{
    if (!status)
        return HONE_OK;
    if (err)
        hn_message_clean(api->GetErrorMessage(status), err);
    api->ReleaseStatus(status);
    return HONE_ERROR_RUNTIME;
}

typedef struct {
    const OrtApi *api;
    hn_ort_kind kind;
    void *object;
} owned;

static void release_owned(void *resource)
{
    const owned *o = resource;
    switch (o->kind) {
    case HN_ORT_ENV:
        o->api->ReleaseEnv(o->object);
        break;
    case HN_ORT_OPTIONS:
        o->api->ReleaseSessionOptions(o->object);
        break;
    case HN_ORT_SESSION:
        o->api->ReleaseSession(o->object);
        break;
    case HN_ORT_VALUE:
        o->api->ReleaseValue(o->object);
        break;
    case HN_ORT_SHAPE:
        o->api->ReleaseTensorTypeAndShapeInfo(o->object);
        break;
    case HN_ORT_DOMAIN:
        o->api->ReleaseCustomOpDomain(o->object);
        break;
    }
}

void hn_ort_own(hn_arena *arena, const OrtApi *api, hn_ort_kind kind, void *object)
{
    owned *o = HN_NEW(arena, owned);
    *o = (owned){api, kind, object};
    hn_arena_defer(arena, release_owned, o);
}

static _Thread_local hone_error logged_error;

/* The environment is one for the whole process and may outlive any logger, so it writes to none.
 * Each session logs for itself. */
static void ORT_API_CALL keep_message(void *user, OrtLoggingLevel level, const char *category,
                                      const char *id, const char *location, const char *message)
{
    (void)user, (void)category, (void)id, (void)location;
    if (level >= ORT_LOGGING_LEVEL_ERROR && !*logged_error.message)
        hn_message_clean(message, &logged_error);
}

hone_error hn_ort_take_logged_error(void)
{
    hone_error taken = logged_error;
    *logged_error.message = '\0';
    return taken;
}

static hone_status list_providers(hn_runtime *runtime, hone_error *err)
{
    const OrtApi *api = runtime->api;
    char **names;
    int count;
    HN_ORT_TRY(GetAvailableProviders(&names, &count));
    for (int i = 0; i < count; i++)
        HN_PUSH(runtime->arena, runtime->providers, hn_strdup(runtime->arena, names[i]));
    HN_ORT_TRY(ReleaseAvailableProviders(names, count));
    return HONE_OK;
}

static hone_status start(hn_runtime *runtime, hone_error *err)
{
    const OrtApi *api = runtime->api;
    HN_ORT_TRY(CreateEnvWithCustomLogger(keep_message, NULL, ORT_LOGGING_LEVEL_ERROR, "hone",
                                         &runtime->env));
    hn_ort_own(runtime->arena, api, HN_ORT_ENV, runtime->env);
    HN_ORT_TRY(DisableTelemetryEvents(runtime->env));
    HN_ORT_TRY(GetAllocatorWithDefaultOptions(&runtime->allocator));
    HN_ORT_TRY(AllocatorGetInfo(runtime->allocator, &runtime->cpu_memory));
    return list_providers(runtime, err);
}

static hone_status load(hn_runtime *runtime, const char *library, hone_error *err)
{
    hn_any_function *entry;
    HN_TRY(hn_library_function(library, "OrtGetApiBase", &entry, err));
    const OrtApiBase *base = ((const OrtApiBase *(ORT_API_CALL *)(void))entry)();
    const char *version = base->GetVersionString();
    int64_t minor = hn_starts_with(version, "1.") ? hn_leading_int(version + 2) : ORT_API_VERSION;
    /* Asking for more than it has would print to stderr. */
    runtime->api = minor < OLDEST_MINOR ? NULL : base->GetApi(OLDEST_MINOR);
    if (!runtime->api)
        return hn_fail(err, HONE_ERROR_NO_RUNTIME, "it is version %s, and hone needs 1.%d or later",
                       version, OLDEST_MINOR);
    runtime->placement_api = minor < PLACEMENT_MINOR ? NULL : base->GetApi(PLACEMENT_MINOR);
    runtime->plugin_api = minor < PLUGIN_MINOR ? NULL : base->GetApi(PLUGIN_MINOR);
    const char *path = hn_library_path(runtime->arena, entry);
    runtime->path = path ? path : hn_strdup(runtime->arena, library);
    runtime->version = hn_strdup(runtime->arena, version);
    return start(runtime, err);
}

#define RUNTIME_LIBRARY HN_LIBRARY_PREFIX "onnxruntime" HN_LIBRARY_SUFFIX

/* Wheels put the version in the library's name. */
static void add_libraries_in(hn_arena *arena, const char *folder, hn_strings *found)
{
    hn_folder_find(arena, folder, RUNTIME_LIBRARY, found);
}

static const char *const python_roots[] = {"VIRTUAL_ENV", "CONDA_PREFIX"};

static void add_site_packages(hn_arena *arena, const char *root, hn_strings *found)
{
    if (HN_ON_WINDOWS)
        HN_PUSH(arena, *found, hn_path_join(arena, root, "Lib\\site-packages"));
    hn_strings versions = {0};
    hn_folder_find(arena, hn_path_join(arena, root, "lib"), "python", &versions);
    for (size_t i = 0; i < versions.count; i++)
        HN_PUSH(arena, *found, hn_path_join(arena, versions.items[i], "site-packages"));
}

hn_strings hn_ort_site_packages(hn_arena *arena, const hn_runtime *runtime)
{
    hn_strings found = {0};
    const char *folder = hn_path_folder(arena, runtime->path);
    if (hn_streq(hn_path_name(folder), "capi"))
        HN_PUSH(arena, found, hn_path_folder(arena, hn_path_folder(arena, folder)));
    for (size_t i = 0; i < HN_COUNT(python_roots); i++) {
        const char *root = hn_environment(python_roots[i]);
        if (root)
            add_site_packages(arena, root, &found);
    }
    return found;
}

/* An installation's root, a Python environment, or the wheel's package. */
static void add_libraries_under(hn_arena *arena, const char *root, hn_strings *found)
{
    add_libraries_in(arena, root, found);
    add_libraries_in(arena, hn_path_join(arena, root, "capi"), found);
    add_libraries_in(arena, hn_path_join(arena, root, "lib"), found);
    hn_strings sites = {0};
    add_site_packages(arena, root, &sites);
    for (size_t i = 0; i < sites.count; i++)
        add_libraries_in(arena, hn_path_join(arena, sites.items[i], "onnxruntime/capi"), found);
}

static hone_status load_named(hn_runtime *runtime, const char *given, const char *origin,
                              hone_error *err)
{
    const char *path = hn_path_resolve(runtime->arena, given), *problem = "there is no such file";
    if (path && hn_path_is_folder(path)) {
        hn_strings found = {0};
        add_libraries_under(runtime->arena, path, &found);
        path = found.count ? found.items[0] : NULL;
        problem = "that folder holds no " RUNTIME_LIBRARY;
    }
    if (path && load(runtime, path, err) == HONE_OK)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_NO_RUNTIME, "cannot load ONNX Runtime from '%s'%s: %s", given,
                   origin, path ? hn_message(err) : problem);
}

static hn_strings installed_libraries(hn_arena *arena)
{
    hn_strings found = {0};
    /* On Windows hone's library lies beside its program, whichever program has loaded it. */
    const char *program =
        HN_ON_WINDOWS ? hn_library_path(arena, (hn_any_function *)load) : hn_program_path(arena);
    if (program)
        add_libraries_in(arena, hn_path_folder(arena, program), &found);
    if (hn_path_exists(HONE_ORT_LIBRARY))
        HN_PUSH(arena, found, HONE_ORT_LIBRARY);
    for (size_t i = 0; i < HN_COUNT(python_roots); i++) {
        const char *root = hn_environment(python_roots[i]);
        if (root)
            add_libraries_under(arena, root, &found);
    }
    return found;
}

static hone_status load_any(hn_runtime *runtime, hone_error *err)
{
    hn_strings found = installed_libraries(runtime->arena);
    const char *refused = "";
    for (size_t i = 0; i < found.count; i++) {
        hone_error why;
        if (load(runtime, found.items[i], &why) == HONE_OK)
            return HONE_OK;
        refused =
            hn_format(runtime->arena, " ('%s' does not load: %s)", found.items[i], why.message);
        hn_log(&runtime->logger, HONE_LOG_DEBUG, "runtime", "looking further%s", refused);
    }
    /* Windows would find the old copy that it keeps for itself in System32. */
    if (!HN_ON_WINDOWS && (load(runtime, RUNTIME_LIBRARY ".1", NULL) == HONE_OK ||
                           load(runtime, RUNTIME_LIBRARY, NULL) == HONE_OK))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_NO_RUNTIME,
                   "ONNX Runtime was not found%s. Run `pip install onnxruntime` in an active "
                   "virtual environment, or name its library with --ort-lib or HONE_ORT_LIB",
                   refused);
}

hone_status hn_runtime_open(hn_arena *arena, const char *library, const hn_logger *logger,
                            const hn_runtime **out, hone_error *err)
{
    *out = NULL;
    hn_arena *own = hn_arena_new();
    hn_arena_hold(arena, own);
    hn_arena_free(own);
    hn_runtime *runtime = HN_NEW(own, hn_runtime);
    runtime->arena = own;
    runtime->plugins = HN_NEW(own, hn_strings);
    runtime->windows_ml = HN_NEW(own, hn_windows_ml);
    runtime->cores = hn_usable_cores();
    runtime->operators = HN_NEW(runtime->arena, hn_strings);
    if (logger)
        runtime->logger = *logger;

    /* The API's own switch comes too late for the first event. */
    hn_environment_default("ORT_DISABLE_TELEMETRY", "1");
    const char *variable = hn_environment("HONE_ORT_LIB");
    if (library && *library)
        HN_TRY(load_named(runtime, library, "", err));
    else if (variable)
        HN_TRY(load_named(runtime, variable, ", which HONE_ORT_LIB names", err));
    else
        HN_TRY(load_any(runtime, err));
    hn_log(logger, HONE_LOG_DEBUG, "runtime", "ONNX Runtime %s from %s", runtime->version,
           runtime->path);
    *out = runtime;
    return HONE_OK;
}

const char *hn_runtime_version(const hn_runtime *runtime)
{
    return runtime->version;
}

const char *hn_runtime_path(const hn_runtime *runtime)
{
    return runtime->path;
}

hn_strings hn_runtime_providers(const hn_runtime *runtime)
{
    return runtime->providers;
}
