/* The flags that choose a runtime and a provider. */
#include "commands.h"

const cli_flag cli_runtime_flags[] = {
    {"ep", 0, CLI_OPTION, "NAME",
     "the execution provider to target: cpu. quantize and eval also take cuda, dml, qnn, openvino, "
     "tensorrt and others"},
    {"device", 0, CLI_OPTION, "KIND",
     "the device to target: auto or cpu. quantize and eval also take gpu and npu"},
    {"threads", 0, CLI_OPTION, "N", "threads to run a model on (default: one per core)"},
    CLI_ORT_LIB_FLAG,
    {0},
};
