/* hone eval */
#include <string.h>

#include "commands.h"

static const cli_flag eval_flags[] = {
    CLI_MODEL_FLAG,
    {"mode", 0, CLI_OWN, "MODE", "compare, which is the default"},
    {"reference", 0, CLI_OWN, "FILE", "the model to compare with"},
    {"min-cosine", 0, CLI_OPTION, "C", "exit 1 unless every output is this close (default: 0.99)"},
    CLI_RESULT_FILE_FLAG,
    {0},
};

static hone_status run_eval(cli_call *call, hone_error *err)
{
    const char *mode = cli_value(call, "mode");
    if (mode && strcmp(mode, "compare") != 0)
        return cli_fail(err, "--mode takes compare, not '%s'", mode);
    if (!cli_value(call, "reference"))
        return cli_fail(err, "eval needs a model to compare with: add --reference FILE");
    CLI_TRY(cli_open_model(call, err));
    CLI_TRY(hone_compare(call->model, call->reference, call->options, &call->result, err));
    return cli_save_result(call, err);
}

const cli_command cli_eval = {
    .name = "eval",
    .summary = "Measure how far a model's outputs are from another's",
    .usage = "MODEL --reference FILE [FLAGS]",
    .description = "Runs two models on the same inputs and compares each output.",
    .examples = "  hone eval small.onnx --mode compare --reference model.onnx\n"
                "  hone eval small.onnx --reference model.onnx --input-data samples.npz\n",
    .groups = {{"Flags", eval_flags},
               {"Inputs", cli_input_flags},
               {NULL, cli_sample_flags},
               {"Runtime", cli_runtime_flags}},
    .run = run_eval,
};
