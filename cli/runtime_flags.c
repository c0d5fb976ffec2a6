/* The flags that choose a runtime and a provider. */
#include "commands.h"

const cli_flag cli_runtime_flags[] = {
    {"ep", 0, CLI_OPTION, "NAME",
     "the execution provider: cpu, cuda, qnn, openvino, dml, tensorrt and others, or a plugin's "
     "full name; `hone sys` lists those at hand"},
    {"device", 'd', CLI_OPTION, "KIND",
     "auto, cpu, gpu or npu; without --ep, takes the first provider at hand that has one"},
    {"ep-options", 0, CLI_OPTION, "KEY=VALUE", "a setting of the provider; repeatable"},
    {"ep-library", 0, CLI_OPTION, "FILE",
     "a provider's plugin, unless it is installed beside the runtime's wheel; repeatable"},
    {"threads", 0, CLI_OPTION, "N", "threads to run a model on (default: one per core)"},
    {"timeout", 0, CLI_OPTION, "SECONDS",
     "how long to wait for the runtime, or for a child process that uses it"},
    CLI_ORT_LIB_FLAG,
    {0},
};
