/* Giving a session a provider that is compiled into the runtime. */
#include "runtime/ort.h"

typedef struct {
    hn_strings keys, values;
} settings;

typedef struct {
    const char *name;
    const char *word; /* that older runtimes know it by */
    /* The setting that picks a device, and its values for a CPU, a GPU and an NPU. */
    const char *device_key, *devices[3];
} spelling;

static const spelling spellings[] = {
    {"QNNExecutionProvider", "QNN", "backend_type", {"cpu", "gpu", "htp"}},
    {"OpenVINOExecutionProvider", "OpenVINO", "device_type", {"CPU", "GPU", "NPU"}},
    {"CoreMLExecutionProvider",
     "CoreML",
     "MLComputeUnits",
     {"CPUOnly", "CPUAndGPU", "CPUAndNeuralEngine"}},
    {"DmlExecutionProvider", "DML", "device_filter", {NULL, "gpu", "npu"}},
    {"XnnpackExecutionProvider", .word = "XNNPACK"},
    {"WebGpuExecutionProvider", .word = "WebGPU"},
    {"VitisAIExecutionProvider", .word = "VitisAI"},
};

static spelling spelling_of(const char *name)
{
    for (size_t i = 0; i < HN_COUNT(spellings); i++)
        if (hn_streq(spellings[i].name, name))
            return spellings[i];
    return (spelling){name, .word = name};
}

/* The user's come last, and so win. */
static settings settings_of(hn_arena *arena, hn_provider provider)
{
    static const char *const devices[] = {"cpu", "gpu", "npu"};
    spelling known = spelling_of(provider.name);
    settings all = {0};
    for (size_t i = 0; provider.device && i < HN_COUNT(devices); i++) {
        if (known.devices[i] && hn_streq(provider.device, devices[i])) {
            HN_PUSH(arena, all.keys, known.device_key);
            HN_PUSH(arena, all.values, known.devices[i]);
        }
    }
    for (size_t i = 0; i < provider.settings.count; i++) {
        const char *setting = provider.settings.items[i];
        size_t size = strcspn(setting, "=");
        HN_PUSH(arena, all.keys, hn_string_from(arena, (hn_bytes){(const uint8_t *)setting, size}));
        HN_PUSH(arena, all.values, setting + size + (setting[size] != 0));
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

static OrtStatus *append(const OrtApi *api, OrtSessionOptions *options, const char *name,
                         settings s)
{
    if (hn_streq(name, "CUDAExecutionProvider"))
        return append_cuda(api, options, s);
    if (hn_streq(name, "TensorrtExecutionProvider"))
        return append_tensorrt(api, options, s);
    return api->SessionOptionsAppendExecutionProvider(options, spelling_of(name).word, s.keys.items,
                                                      s.values.items, s.keys.count);
}

hone_status hn_runtime_require(const hn_runtime *runtime, const char *provider, hone_error *err)
{
    for (size_t i = 0; i < runtime->providers.count; i++)
        if (hn_streq(runtime->providers.items[i], provider))
            return HONE_OK;
    hn_explain(err, "ONNX Runtime %s was built without %s. It has", runtime->version, provider);
    for (size_t i = 0; i < runtime->providers.count; i++)
        hn_explain(err, "%s%s %s", hn_message(err), i ? "," : "", runtime->providers.items[i]);
    return hn_fail(err, HONE_ERROR_NO_RUNTIME, "%s; name another build with --ort-lib",
                   hn_message(err));
}

hone_status hn_ort_add_provider(const hn_runtime *runtime, hn_provider provider, hn_arena *scratch,
                                OrtSessionOptions *options, hone_error *err)
{
    const OrtApi *api = runtime->api;
    HN_TRY(hn_runtime_require(runtime, provider.name, err));
    HN_ORT_TRY(AddSessionConfigEntry(options, "session.record_ep_graph_assignment_info", "1"));
    OrtStatus *status = append(api, options, provider.name, settings_of(scratch, provider));
    if (hn_ort_check(api, status, err) == HONE_OK)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_RUNTIME, "%s does not start: %s", provider.name,
                   hn_message(err));
}

hone_status hn_ort_check_placement(const hn_runtime *runtime, const OrtSession *session,
                                   const char *provider, hone_error *err)
{
    const OrtApi *api = runtime->placement_api;
    if (!api) {
        hn_log(&runtime->logger, HONE_LOG_WARNING, "runtime",
               "before 1.24, ONNX Runtime does not say whether %s left the model to the CPU",
               provider);
        return HONE_OK;
    }
    const OrtEpAssignedSubgraph *const *parts;
    size_t count, taken = 0, all = 0;
    HN_ORT_TRY(Session_GetEpGraphAssignmentInfo(session, &parts, &count));
    for (size_t i = 0; i < count; i++) {
        const char *name;
        const OrtEpAssignedNode *const *nodes;
        size_t size;
        HN_ORT_TRY(EpAssignedSubgraph_GetEpName(parts[i], &name));
        HN_ORT_TRY(EpAssignedSubgraph_GetNodes(parts[i], &nodes, &size));
        for (size_t k = 0; k < size; k++) {
            const char *domain;
            HN_ORT_TRY(EpAssignedNode_GetDomain(nodes[k], &domain));
            taken += hn_streq(name, provider);
            all += !hn_streq(domain, HN_TAP_DOMAIN);
        }
    }
    if (taken == 0 && all > 0)
        return hn_fail(err, HONE_ERROR_RUNTIME,
                       "%s takes none of the model's nodes, so all would run on the CPU", provider);
    if (taken < all)
        hn_log(&runtime->logger, HONE_LOG_WARNING, "runtime",
               "%s leaves %zu of %zu nodes to the CPU", provider, all - taken, all);
    return HONE_OK;
}
