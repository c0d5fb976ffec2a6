/* Giving a session its provider. */
#include "base/number.h"
#include "os/system.h"
#include "runtime/ort.h"

typedef struct {
    hn_strings keys, values;
} settings;

/* KEY=VALUE, unless the key is set. */
static void add_default(hn_arena *arena, settings *s, const char *setting)
{
    size_t size = strcspn(setting, "=");
    const char *key = hn_string_from(arena, (hn_bytes){(const uint8_t *)setting, size});
    if (hn_strings_has(s->keys, key))
        return;
    HN_PUSH(arena, s->keys, key);
    HN_PUSH(arena, s->values, setting + size + (setting[size] != 0));
}

/* The runtime's general call does not know these providers. Each has four calls of its own. */
#define DEFINE_APPEND(function, Provider, Options, Append)                                 \
    static OrtStatus *function(const OrtApi *api, OrtSessionOptions *options, settings s)  \
    {                                                                                      \
        struct Options *own;                                                               \
        OrtStatus *status = api->Create##Provider##ProviderOptions(&own);                  \
        if (status)                                                                        \
            return status;                                                                 \
        status = api->Update##Provider##ProviderOptions(own, s.keys.items, s.values.items, \
                                                        s.keys.count);                     \
        if (!status)                                                                       \
            status = api->SessionOptionsAppendExecutionProvider_##Append(options, own);    \
        api->Release##Provider##ProviderOptions(own);                                      \
        return status;                                                                     \
    }

DEFINE_APPEND(append_cuda, CUDA, OrtCUDAProviderOptionsV2, CUDA_V2)
DEFINE_APPEND(append_tensorrt, TensorRT, OrtTensorRTProviderOptionsV2, TensorRT_V2)
DEFINE_APPEND(append_rocm, ROCM, OrtROCMProviderOptions, ROCM)
DEFINE_APPEND(append_dnnl, Dnnl, OrtDnnlProviderOptions, Dnnl)
DEFINE_APPEND(append_cann, CANN, OrtCANNProviderOptions, CANN)

static const struct {
    const char *provider;
    OrtStatus *(*append)(const OrtApi *, OrtSessionOptions *, settings);
} own_calls[] = {
    {"CUDAExecutionProvider", append_cuda}, {"TensorrtExecutionProvider", append_tensorrt},
    {"ROCMExecutionProvider", append_rocm}, {"DnnlExecutionProvider", append_dnnl},
    {"CANNExecutionProvider", append_cann},
};

/* NNAPI has only a function outside the API's table, which takes flags. */
static hone_status append_nnapi(const hn_runtime *runtime, OrtSessionOptions *options, settings s,
                                hone_error *err)
{
    static const char *const bits[] = {"use_fp16", "use_nchw", "cpu_disabled", "cpu_only"};
    uint32_t flags = 0;
    for (size_t i = 0; i < s.keys.count; i++) {
        size_t bit = 0;
        while (bit < HN_COUNT(bits) && !hn_streq(bits[bit], s.keys.items[i]))
            bit++;
        bool on = hn_streq(s.values.items[i], "1");
        if (bit == HN_COUNT(bits) || !(on || hn_streq(s.values.items[i], "0")))
            return hn_fail(err, HONE_ERROR_RUNTIME,
                           "its settings are use_fp16, use_nchw, cpu_disabled and cpu_only, each 0 "
                           "or 1, and not '%s=%s'",
                           s.keys.items[i], s.values.items[i]);
        flags |= (uint32_t)on << bit;
    }
    hn_any_function *append;
    HN_TRY(hn_library_function(runtime->path, "OrtSessionOptionsAppendExecutionProvider_Nnapi",
                               &append, err));
    typedef OrtStatus *ORT_API_CALL append_fn(OrtSessionOptions *, uint32_t);
    return hn_ort_check(runtime->api, ((append_fn *)append)(options, flags), err);
}

/* Before 1.23 its other call takes a struct whose layout differs from one build to the next. */
static hone_status append_old_migraphx(const hn_runtime *runtime, OrtSessionOptions *options,
                                       settings s, hone_error *err)
{
    int64_t device = 0;
    const char *end = s.keys.count == 1 && hn_streq(s.keys.items[0], "device_id")
                          ? hn_read_int(s.values.items[0], &device)
                          : NULL;
    if (s.keys.count && (!end || *end || device < 0 || device > INT16_MAX))
        return hn_fail(err, HONE_ERROR_RUNTIME,
                       "before ONNX Runtime 1.23 its only setting is device_id, a number");
    hn_any_function *append;
    HN_TRY(hn_library_function(runtime->path, "OrtSessionOptionsAppendExecutionProvider_MIGraphX",
                               &append, err));
    typedef OrtStatus *ORT_API_CALL append_fn(OrtSessionOptions *, int);
    return hn_ort_check(runtime->api, ((append_fn *)append)(options, (int)device), err);
}

static hone_status append_built_in(const hn_runtime *runtime, const char *name,
                                   OrtSessionOptions *options, settings s, hone_error *err)
{
    const OrtApi *api = runtime->api;
    for (size_t i = 0; i < HN_COUNT(own_calls); i++)
        if (hn_streq(name, own_calls[i].provider))
            return hn_ort_check(api, own_calls[i].append(api, options, s), err);
    if (hn_streq(name, "NnapiExecutionProvider"))
        return append_nnapi(runtime, options, s, err);
    if (hn_streq(name, "MIGraphXExecutionProvider") && !runtime->plugin_api)
        return append_old_migraphx(runtime, options, s, err);
    const hn_known_provider *known = hn_known_provider_named(name);
    HN_ORT_TRY(SessionOptionsAppendExecutionProvider(options,
                                                     known && known->alias ? known->alias : name,
                                                     s.keys.items, s.values.items, s.keys.count));
    return HONE_OK;
}

const char *hn_device_setting(hn_arena *arena, const hn_provider_info *info, const char *device)
{
    if (hn_is_any_device(device))
        return NULL;
    /* QNN's plugin would look for its backend beside the runtime, and not in its own package. */
    if (info->library && hn_streq(info->name, "QNNExecutionProvider")) {
        const char *file = hn_format(arena, HN_LIBRARY_PREFIX "Qnn%s" HN_LIBRARY_SUFFIX,
                                     hn_streq(device, "gpu") ? "Gpu" : "Htp");
        const char *beside = hn_path_join(arena, hn_path_folder(arena, info->library), file);
        return hn_format(arena, "backend_path=%s", hn_path_exists(beside) ? beside : file);
    }
    if (info->library)
        return NULL;
    if (hn_streq(info->name, "NnapiExecutionProvider"))
        return hn_streq(device, "cpu") ? "cpu_only=1" : "cpu_disabled=1";
    const hn_known_provider *known = hn_known_provider_named(info->name);
    for (size_t i = 0; known && i < HN_COUNT(hn_device_kinds); i++)
        if (known->device_values[i] && hn_streq(device, hn_device_kinds[i]))
            return hn_format(arena, "%s=%s", known->device_key, known->device_values[i]);
    return NULL;
}

/* QNN has two keys for its backend, and refuses both at once. */
static settings settings_for(hn_arena *arena, const hn_provider_info *info, const char *device,
                             hn_strings given)
{
    settings s = {0};
    for (size_t i = given.count; i-- > 0;) /* of two with the same key, the later wins */
        add_default(arena, &s, given.items[i]);
    const char *choice = hn_device_setting(arena, info, device);
    if (choice && !hn_strings_has(s.keys, "backend_path") &&
        !hn_strings_has(s.keys, "backend_type"))
        add_default(arena, &s, choice);
    return s;
}

hone_status hn_ort_add_built_in(const hn_runtime *runtime, hn_provider provider, hn_arena *scratch,
                                OrtSessionOptions *options, hone_error *err)
{
    settings s = settings_for(scratch, &(hn_provider_info){.name = provider.name}, provider.device,
                              provider.settings);
    hn_ort_load_libraries(scratch, runtime, (hn_source){.name = provider.name});
    (void)hn_ort_take_logged_error();
    hone_status status = append_built_in(runtime, provider.name, options, s, err);
    hone_error logged = hn_ort_take_logged_error();
    if (status == HONE_OK || !*logged.message || strstr(hn_message(err), logged.message))
        return status;
    return hn_fail(err, status, "%s: %s", hn_message(err), logged.message);
}

static hone_status add_plugin(const hn_runtime *runtime, const hn_provider_info *info,
                              hn_strings given, hn_arena *scratch, OrtSessionOptions *options,
                              hone_error *err)
{
    const OrtApi *api = runtime->plugin_api;
    const OrtEpDevice *device = info->devices.items[0].handle;
    settings s = settings_for(scratch, info, info->devices.items[0].kind, given);
    HN_ORT_TRY(SessionOptionsAppendExecutionProvider_V2(
        options, runtime->env, &device, 1, s.keys.items, s.values.items, s.keys.count));
    return HONE_OK;
}

hone_status hn_ort_add_provider(const hn_runtime *runtime, hn_provider provider, hn_readiness least,
                                hn_arena *scratch, OrtSessionOptions *options, hone_error *err)
{
    const OrtApi *api = runtime->api;
    hn_provider_info info = hn_runtime_find_provider(scratch, runtime, provider);
    if (info.readiness < least)
        return hn_fail(err, HONE_ERROR_NO_RUNTIME, "%s", info.problem);
    HN_ORT_TRY(AddSessionConfigEntry(options, "session.record_ep_graph_assignment_info", "1"));
    /* Its memory has no addresses to plan with, and it takes one node at a time. */
    if (hn_streq(info.name, "DmlExecutionProvider")) {
        HN_ORT_TRY(DisableMemPattern(options));
        HN_ORT_TRY(SetSessionExecutionMode(options, ORT_SEQUENTIAL));
    }
    hone_status status = info.library
                             ? add_plugin(runtime, &info, provider.settings, scratch, options, err)
                             : hn_ort_add_built_in(runtime, provider, scratch, options, err);
    if (status == HONE_OK)
        return HONE_OK;
    return hn_fail(err, status, "%s does not start: %s", provider.name, hn_message(err));
}
