/* hone sys */
#include "commands.h"

static const cli_flag sys_flags[] = {CLI_ORT_LIB_FLAG, {0}};

static hone_status run_sys(cli_call *call, hone_error *err)
{
    return hone_system(call->options, &call->result, err);
}

const cli_command cli_sys = {
    .name = "sys",
    .summary = "Describe this machine and its ONNX Runtime",
    .usage = "[FLAGS]",
    .description = "Shows the processor, the memory, and the ONNX Runtime that hone would use. "
                   "Exits with 1 if there is none.",
    .examples = "  hone sys\n"
                "  hone sys --ort-lib /opt/onnxruntime/lib/libonnxruntime.so --json\n",
    .groups = {{"Flags", sys_flags}},
    .run = run_sys,
};
