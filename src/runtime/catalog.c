#include "runtime/catalog.h"

#include "os/system.h"

#define PIP(package) "run `pip install " package "`"
#define INSTEAD(package) PIP(package) " in place of onnxruntime"
#define BUILD(flag) "build ONNX Runtime with " flag " and name it with --ort-lib"

const char *const hn_device_kinds[3] = {"cpu", "gpu", "npu"};

const hn_known_provider hn_known_providers[] = {
    {"cpu", HN_CPU_PROVIDER, "cpu", .install = PIP("onnxruntime")},
    {"cuda", "CUDAExecutionProvider", "gpu", .install = INSTEAD("'onnxruntime-gpu[cuda,cudnn]'"),
     .asynchronous = true, .uses_cuda = true},
    {"qnn", "QNNExecutionProvider", "cpu, gpu or npu", PIP("onnxruntime-qnn"), .compiles = true,
     .alias = "QNN", .device_key = "backend_type", .device_values = {"cpu", "gpu", "htp"},
     .in_windows_ml = true},
    {"dml", "DmlExecutionProvider", "gpu or npu", INSTEAD("onnxruntime-directml") ", on Windows",
     .alias = "DML", .device_key = "device_filter", .device_values = {NULL, "gpu", "npu"},
     .asynchronous = true},
    {"openvino", "OpenVINOExecutionProvider", "cpu, gpu or npu",
     PIP("onnxruntime-ep-openvino") ", or without Intel hardware " INSTEAD("onnxruntime-openvino"),
     .otherwise = "for another maker's processor, " INSTEAD("onnxruntime-openvino"),
     .compiles = true, .alias = "OpenVINO", .device_key = "device_type",
     .device_values = {"CPU", "GPU", "NPU"}, .in_windows_ml = true},
    {"vitisai", "VitisAIExecutionProvider", "npu",
     "install AMD's Ryzen AI software and name its runtime with --ort-lib", .compiles = true,
     .alias = "VitisAI", .in_windows_ml = true},
    {"migraphx", "MIGraphXExecutionProvider", "gpu", .install = INSTEAD("onnxruntime-migraphx"),
     .compiles_on_load = true, .asynchronous = true, .in_windows_ml = true},
    {"tensorrt", "TensorrtExecutionProvider", "gpu",
     .install = INSTEAD("onnxruntime-gpu") ", and install TensorRT", .compiles_on_load = true,
     .asynchronous = true, .uses_cuda = true},
    {"nvtensorrtrtx", "NvTensorRTRTXExecutionProvider", "gpu",
     PIP("onnxruntime-ep-nv-tensorrt-rtx-cu13"), .compiles = true, .asynchronous = true,
     .uses_cuda = true, .in_windows_ml = true},
    {"webgpu", "WebGpuExecutionProvider", "gpu", PIP("onnxruntime-ep-webgpu"),
     .otherwise = "for a software driver, set ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER=1",
     .alias = "WebGPU", .asynchronous = true},
    {"coreml", "CoreMLExecutionProvider", "cpu, gpu or npu", PIP("onnxruntime") " on macOS",
     .alias = "CoreML", .device_key = "MLComputeUnits",
     .device_values = {"CPUOnly", "CPUAndGPU", "CPUAndNeuralEngine"}, .compiles_on_load = true},
    {"nnapi", "NnapiExecutionProvider", "cpu, gpu or npu", .install = BUILD("--use_nnapi"),
     .compiles_on_load = true},
    {"xnnpack", "XnnpackExecutionProvider", "cpu", BUILD("--use_xnnpack"), .alias = "XNNPACK"},
    {"rocm", "ROCMExecutionProvider", "gpu", .install = INSTEAD("onnxruntime-rocm"),
     .asynchronous = true},
};

const size_t hn_known_provider_count = HN_COUNT(hn_known_providers);

const hn_known_provider *hn_known_provider_named(const char *name)
{
    for (size_t i = 0; i < hn_known_provider_count; i++)
        if (hn_streq(hn_known_providers[i].name, name))
            return &hn_known_providers[i];
    return NULL;
}

const char *hn_provider_word(const char *name)
{
    const hn_known_provider *known = hn_known_provider_named(name);
    return known ? known->word : name;
}

bool hn_known_provider_serves(const hn_known_provider *known, const char *device)
{
    return !known || hn_is_any_device(device) || strstr(known->devices, device);
}

const char *hn_install_advice(hn_arena *arena, const char *name)
{
    const hn_known_provider *known = hn_known_provider_named(name);
    if (HN_ON_WINDOWS && known && known->in_windows_ml)
        return hn_format(
            arena,
            "To get it from Windows ML, " PIP("windowsml") " and then `hone "
                                                           "sys --ep %s --install`. Or %s",
            known->word, known->install);
    return known ? hn_format(arena, "To get it, %s", known->install)
                 : "If it is a plugin, name its library with --ep-library";
}
