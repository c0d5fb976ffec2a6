/* hone sys */
#include "cli.h"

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
    .stages = HN_SYSTEM,
    .run = run_sys,
};
