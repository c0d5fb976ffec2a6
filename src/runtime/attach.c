/* Giving a session its provider. */
#include "runtime/ort.h"

typedef struct {
    hn_strings keys, values;
} settings;

static void add_default(hn_arena *arena, settings *s, const char *key, const char *value)
{
    if (hn_strings_has(s->keys, key))
        return;
    HN_PUSH(arena, s->keys, key);
    HN_PUSH(arena, s->values, value);
}

/* Of two with the same key, the later wins. */
static settings given_settings(hn_arena *arena, hn_strings given)
{
    settings all = {0};
    for (size_t i = given.count; i-- > 0;) {
        const char *setting = given.items[i];
        size_t size = strcspn(setting, "=");
        add_default(arena, &all, hn_string_from(arena, (hn_bytes){(const uint8_t *)setting, size}),
                    setting + size + (setting[size] != 0));
    }
    return all;
}

static OrtStatus *append_cuda(const OrtApi *api, OrtSessionOptions *options, settings s)
{
    OrtCUDAProviderOptionsV2 *own;
    OrtStatus *status = api->CreateCUDAProviderOptions(&own);
    if (status)
        return status;
    status = api->UpdateCUDAProviderOptions(own, s.keys.items, s.values.items, s.keys.count);
    if (!status)
        status = api->SessionOptionsAppendExecutionProvider_CUDA_V2(options, own);
    api->ReleaseCUDAProviderOptions(own);
    return status;
}

static OrtStatus *append_tensorrt(const OrtApi *api, OrtSessionOptions *options, settings s)
{
    OrtTensorRTProviderOptionsV2 *own;
    OrtStatus *status = api->CreateTensorRTProviderOptions(&own);
    if (status)
        return status;
    status = api->UpdateTensorRTProviderOptions(own, s.keys.items, s.values.items, s.keys.count);
    if (!status)
        status = api->SessionOptionsAppendExecutionProvider_TensorRT_V2(options, own);
    api->ReleaseTensorRTProviderOptions(own);
    return status;
}

hone_status hn_ort_add_built_in(const hn_runtime *runtime, hn_provider provider, hn_arena *scratch,
                                OrtSessionOptions *options, hone_error *err)
{
    const OrtApi *api = runtime->api;
    const hn_known_provider *known = hn_known_provider_named(provider.name);
    settings s = given_settings(scratch, provider.settings);
    for (size_t i = 0; known && provider.device && i < HN_COUNT(hn_device_kinds); i++)
        if (known->device_values[i] && hn_streq(provider.device, hn_device_kinds[i]) &&
            !hn_strings_has(s.keys, "backend_path"))
            add_default(scratch, &s, known->device_key, known->device_values[i]);
    if (hn_streq(provider.name, "CUDAExecutionProvider"))
        return hn_ort_check(api, append_cuda(api, options, s), err);
    if (hn_streq(provider.name, "TensorrtExecutionProvider"))
        return hn_ort_check(api, append_tensorrt(api, options, s), err);
    HN_ORT_TRY(SessionOptionsAppendExecutionProvider(
        options, known && known->alias ? known->alias : provider.name, s.keys.items, s.values.items,
        s.keys.count));
    return HONE_OK;
}

/* QNN would look for its backend beside the runtime, and not in its own package. */
static void add_qnn_backend(hn_arena *arena, const hn_provider_info *info, settings *s)
{
    const char *file =
        hn_streq(info->devices.items[0].kind, "gpu") ? "libQnnGpu.so" : "libQnnHtp.so";
    const char *beside = hn_path_join(arena, hn_path_folder(arena, info->library), file);
    if (!hn_strings_has(s->keys, "backend_type"))
        add_default(arena, s, "backend_path", hn_path_exists(beside) ? beside : file);
}

static hone_status add_plugin(const hn_runtime *runtime, const hn_provider_info *info,
                              hn_strings given, hn_arena *scratch, OrtSessionOptions *options,
                              hone_error *err)
{
    const OrtApi *api = runtime->plugin_api;
    const OrtEpDevice *device = info->devices.items[0].handle;
    settings s = given_settings(scratch, given);
    if (hn_streq(info->name, "QNNExecutionProvider"))
        add_qnn_backend(scratch, info, &s);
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
    hone_status status = info.library
                             ? add_plugin(runtime, &info, provider.settings, scratch, options, err)
                             : hn_ort_add_built_in(runtime, provider, scratch, options, err);
    if (status == HONE_OK)
        return HONE_OK;
    return hn_fail(err, status, "%s does not start: %s", provider.name, hn_message(err));
}
