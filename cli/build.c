/* hone build */
#include "commands.h"

static const cli_flag build_flags[] = {
    CLI_MODEL_FLAG,
    {"output", 'o', CLI_OWN, "DIR", "the folder to write (default: NAME_build)"},
    {"precision", 0, CLI_OPTION, "P",
     "one of quantize's, fp32, or the default auto: dynamic int8 if it is close enough and faster"},
    {"min-cosine", 0, CLI_OPTION, "C", "how close every output must stay (default: 0.99)"},
    {"max-accuracy-drop", 0, CLI_OPTION, "P", "how many points of top-1 accuracy may be lost"},
    {"no-optimize", 0, CLI_OPTION, NULL, "skip the optimizer"},
    {"no-quant", 0, CLI_OPTION, NULL, "skip quantization"},
    CLI_EXTERNAL_DATA_FLAG,
    {0},
};

static hone_status run_build(cli_call *call, hone_error *err)
{
    const char *folder;
    CLI_TRY(cli_open_model(call, err));
    CLI_TRY(cli_output_path(call, "_build", &folder, err));
    return hone_build(call->model, folder, call->options, &call->result, err);
}

const cli_command cli_build = {
    .name = "build",
    .summary = "Optimize, quantize, compare and time, all in one",
    .usage = "MODEL [-o DIR] [FLAGS]",
    .description = "Optimizes a model for the CPU, quantizes it, and measures both against the "
                   "original. DIR/model.onnx is the one to ship.",
    .examples = "  hone build model.onnx -o out\n"
                "  hone build model.onnx -o out --precision int8 --input-data samples.npz\n"
                "  hone build model.onnx -o out --input-data samples.npz --min-cosine 0.995\n",
    .groups = {{"Flags", build_flags},
               {NULL, cli_timing_flags},
               {"Recipe", cli_recipe_flags},
               {"Calibration", cli_calibration_flags},
               {"Inputs", cli_input_flags},
               {"Runtime", cli_runtime_flags}},
    .run = run_build,
};
