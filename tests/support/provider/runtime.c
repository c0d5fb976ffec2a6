/* A stand-in for a build of ONNX Runtime that has some provider; tests/support/fixture_runtime.py
 * describes it. It hands all to the real runtime but the calls that add a provider, which it writes
 * down. */
#include <dlfcn.h>
#include <onnxruntime_c_api.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const OrtApiBase *real_base;
static const OrtApi *real;
static OrtLoggingFunction logger;
static char settings[1024];

/* Of the session options that were made last. */
static struct {
    bool has_directml, lacks_pattern, is_sequential;
} latest;

static void keep_settings(const char *const *keys, const char *const *values, size_t count)
{
    *settings = '\0';
    for (size_t i = 0; i < count; i++)
        snprintf(settings + strlen(settings), sizeof settings - strlen(settings), " %s=%s", keys[i],
                 values[i]);
}

/* As the runtime does for some providers, it gives the reason for a failure only to its log. */
static OrtStatus *append(const char *call)
{
    const char *needed = getenv("FIXTURE_RUNTIME_NEEDS"), *path = getenv("FIXTURE_RUNTIME_CALLS");
    if (needed && !dlopen(needed, RTLD_NOW)) {
        if (logger)
            logger(NULL, ORT_LOGGING_LEVEL_ERROR, "", "", "", dlerror());
        return real->CreateStatus(ORT_FAIL, "Failed to load provider");
    }
    FILE *file = path ? fopen(path, "w") : NULL;
    if (file) {
        fprintf(file, "%s%s", call, settings);
        fclose(file);
    }
    return NULL;
}

/* The real call says which names it knows. */
static OrtStatus *ORT_API_CALL append_by_name(OrtSessionOptions *options, const char *name,
                                              const char *const *keys, const char *const *values,
                                              size_t count)
{
    OrtSessionOptions *spare;
    OrtStatus *status = real->CloneSessionOptions(options, &spare);
    if (status)
        return status;
    status = real->SessionOptionsAppendExecutionProvider(spare, name, keys, values, count);
    real->ReleaseSessionOptions(spare);
    if (status && strstr(real->GetErrorMessage(status), "Unknown provider name"))
        return status;
    real->ReleaseStatus(status);
    keep_settings(keys, values, count);
    latest.has_directml = strcmp(name, "DML") == 0;
    return append(name);
}

static OrtStatus *ORT_API_CALL create_options(OrtSessionOptions **out)
{
    memset(&latest, 0, sizeof latest);
    return real->CreateSessionOptions(out);
}

static OrtStatus *ORT_API_CALL disable_pattern(OrtSessionOptions *options)
{
    latest.lacks_pattern = true;
    return real->DisableMemPattern(options);
}

static OrtStatus *ORT_API_CALL set_mode(OrtSessionOptions *options, ExecutionMode mode)
{
    latest.is_sequential = mode == ORT_SEQUENTIAL;
    return real->SetSessionExecutionMode(options, mode);
}

/* DirectML's manual demands both calls. */
static OrtStatus *check_options(void)
{
    if (latest.has_directml && !(latest.lacks_pattern && latest.is_sequential))
        return real->CreateStatus(ORT_FAIL, "DirectML cannot work with these options");
    return NULL;
}

static OrtStatus *ORT_API_CALL open_file(const OrtEnv *env, const ORTCHAR_T *path,
                                         const OrtSessionOptions *options, OrtSession **out)
{
    OrtStatus *status = check_options();
    return status ? status : real->CreateSession(env, path, options, out);
}

static OrtStatus *ORT_API_CALL open_bytes(const OrtEnv *env, const void *bytes, size_t size,
                                          const OrtSessionOptions *options, OrtSession **out)
{
    OrtStatus *status = check_options();
    return status ? status : real->CreateSessionFromArray(env, bytes, size, options, out);
}

#define DEFINE_CALLS(Provider, Options)                                                            \
    static OrtStatus *ORT_API_CALL create_##Provider(struct Options **out)                         \
    {                                                                                              \
        *out = NULL;                                                                               \
        return NULL;                                                                               \
    }                                                                                              \
    static OrtStatus *ORT_API_CALL update_##Provider(struct Options *own, const char *const *keys, \
                                                     const char *const *values, size_t count)      \
    {                                                                                              \
        (void)own;                                                                                 \
        keep_settings(keys, values, count);                                                        \
        return NULL;                                                                               \
    }                                                                                              \
    static OrtStatus *ORT_API_CALL append_##Provider(OrtSessionOptions *options,                   \
                                                     const struct Options *own)                    \
    {                                                                                              \
        (void)options, (void)own;                                                                  \
        return append(#Options);                                                                   \
    }

DEFINE_CALLS(CUDA, OrtCUDAProviderOptionsV2)
DEFINE_CALLS(TensorRT, OrtTensorRTProviderOptionsV2)
DEFINE_CALLS(ROCM, OrtROCMProviderOptions)

#define SET_CALLS(api, Provider, Append)                         \
    (api).Create##Provider##ProviderOptions = create_##Provider; \
    (api).Update##Provider##ProviderOptions = update_##Provider; \
    (api).SessionOptionsAppendExecutionProvider_##Append = append_##Provider

OrtStatus *OrtSessionOptionsAppendExecutionProvider_Nnapi(OrtSessionOptions *options,
                                                          uint32_t flags);

OrtStatus *OrtSessionOptionsAppendExecutionProvider_Nnapi(OrtSessionOptions *options,
                                                          uint32_t flags)
{
    (void)options;
    snprintf(settings, sizeof settings, " %u", (unsigned)flags);
    return append("Nnapi()");
}

OrtStatus *OrtSessionOptionsAppendExecutionProvider_MIGraphX(OrtSessionOptions *options,
                                                             int device_id)
{
    (void)options;
    snprintf(settings, sizeof settings, " %d", device_id);
    return append("MIGraphX()");
}

static OrtStatus *ORT_API_CALL list_providers(char ***out, int *count)
{
    static char *names[] = {NULL, "CPUExecutionProvider"};
    names[0] = getenv("FIXTURE_RUNTIME_PROVIDER");
    *out = names;
    *count = 2;
    return NULL;
}

static OrtStatus *ORT_API_CALL release_providers(char **names, int count)
{
    (void)names, (void)count;
    return NULL;
}

static OrtStatus *ORT_API_CALL create_env(OrtLoggingFunction function, void *user,
                                          OrtLoggingLevel level, const char *id, OrtEnv **out)
{
    logger = level <= ORT_LOGGING_LEVEL_ERROR ? function : NULL;
    return real->CreateEnvWithCustomLogger(function, user, ORT_LOGGING_LEVEL_FATAL, id, out);
}

static const OrtApi *ORT_API_CALL get_api(uint32_t version)
{
    static OrtApi api;
    (void)version;
    api = *real;
    api.GetAvailableProviders = list_providers;
    api.ReleaseAvailableProviders = release_providers;
    api.CreateEnvWithCustomLogger = create_env;
    api.SessionOptionsAppendExecutionProvider = append_by_name;
    api.CreateSessionOptions = create_options;
    api.DisableMemPattern = disable_pattern;
    api.SetSessionExecutionMode = set_mode;
    api.CreateSession = open_file;
    api.CreateSessionFromArray = open_bytes;
    SET_CALLS(api, CUDA, CUDA_V2);
    SET_CALLS(api, TensorRT, TensorRT_V2);
    SET_CALLS(api, ROCM, ROCM);
    return &api;
}

static const char *ORT_API_CALL get_version(void)
{
    const char *version = getenv("FIXTURE_RUNTIME_VERSION");
    return version ? version : real_base->GetVersionString();
}

const OrtApiBase *ORT_API_CALL OrtGetApiBase(void)
{
    static const OrtApiBase base = {get_api, get_version};
    const char *path = getenv("FIXTURE_RUNTIME_REAL");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    if (!library)
        abort();
    const OrtApiBase *(*entry)(void);
    void *address = dlsym(library, "OrtGetApiBase");
    memcpy((void *)&entry, (const void *)&address, sizeof address);
    real_base = entry();
    real = real_base->GetApi(ORT_API_VERSION);
    return &base;
}
