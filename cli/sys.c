/* hone sys */
#include "commands.h"

static const cli_flag sys_flags[] = {
    {"list-ep", 0, CLI_OPTION, NULL, "list only the providers"},
    {"list-device", 0, CLI_OPTION, NULL, "list only the devices that run models, NPUs first"},
    {"compact", 0, CLI_OPTION, NULL, "print one line"},
    {"ep", 0, CLI_OPTION, "NAME", "try only this provider, and exit 1 if it is unavailable"},
    {"ep-options", 0, CLI_OPTION, "KEY=VALUE", "a setting to try providers with; repeatable"},
    {"ep-library", 0, CLI_OPTION, "FILE", "a provider's plugin to try as well; repeatable"},
    {"timeout", 0, CLI_OPTION, "SECONDS", "how long a provider may take (default: 60)"},
    CLI_IN_PROCESS_FLAG,
    CLI_ORT_LIB_FLAG,
    {0},
};

static hone_status run_sys(cli_call *call, hone_error *err)
{
    return hone_system(call->options, &call->result, err);
}

const cli_command cli_sys = {
    .name = "sys",
    .summary = "Describe this machine and its ONNX Runtime",
    .usage = "[FLAGS]",
    .description = "Shows the processor, the memory, and the ONNX Runtime that hone would use. "
                   "Each provider is tried on a small model, in a process of its own, and listed "
                   "with its devices. Exits with 1 if there is no runtime.",
    .examples = "  hone sys\n"
                "  hone sys --ep qnn\n"
                "  hone sys --ort-lib /opt/onnxruntime/lib/libonnxruntime.so --json\n",
    .groups = {{"Flags", sys_flags}},
    .run = run_sys,
};
