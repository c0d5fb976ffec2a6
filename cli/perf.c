/* hone perf */
#include "commands.h"

static const cli_flag perf_flags[] = {
    CLI_MODEL_FLAG,
    {"reference", 0, CLI_OWN, "FILE", "a model to time in turns with this one"},
    CLI_RESULT_FILE_FLAG,
    {0},
};

static hone_status run_perf(cli_call *call, hone_error *err)
{
    CLI_TRY(cli_open_model(call, err));
    CLI_TRY(hone_perf(call->model, call->reference, call->options, &call->result, err));
    return cli_save_result(call, err);
}

const cli_command cli_perf = {
    .name = "perf",
    .summary = "Time a model, alone or beside another",
    .usage = "MODEL [FLAGS]",
    .description = "Times loading and running a model on ONNX Runtime, on the first sample.",
    .examples = "  hone perf model.onnx --dim batch=8 --threads 1\n"
                "  hone perf small.onnx --reference model.onnx -o timing.json\n",
    .groups = {{"Flags", perf_flags},
               {NULL, cli_timing_flags},
               {"Inputs", cli_input_flags},
               {"Runtime", cli_runtime_flags}},
    .run = run_perf,
};
