/* hone quantize */
#include "commands.h"

const cli_flag cli_recipe_flags[] = {
    {"op-types", 0, CLI_OPTION, "A,B", "quantize only these operators"},
    {"exclude-nodes", 0, CLI_OPTION, "A,B", "leave these nodes as they are"},
    {"reduce-range", 0, CLI_OPTION, NULL,
     "keep int8 sums from saturating on x86 without VNNI (automatic on such a machine)"},
    {0},
};

static const cli_flag quantize_flags[] = {
    CLI_MODEL_FLAG,
    {"output", 'o', CLI_OWN, "FILE", "the model to write (default: NAME_qdq.onnx)"},
    {"precision", 0, CLI_OPTION, "P",
     "dynamic: int8 weights, and activations quantized as the model runs"},
    {"min-cosine", 0, CLI_OPTION, "C",
     "exit 1 and write nothing unless every output is this close"},
    {"no-verify", 0, CLI_OPTION, NULL, "skip the comparison on ONNX Runtime"},
    CLI_EXTERNAL_DATA_FLAG,
    {0},
};

static hone_status run_quantize(cli_call *call, hone_error *err)
{
    CLI_TRY(cli_open_model(call, err));
    CLI_TRY(hone_quantize(call->model, call->options, &call->result, err));
    return hone_result_passed(call->result) ? cli_save_model(call, "_qdq.onnx", err) : HONE_OK;
}

const cli_command cli_quantize = {
    .name = "quantize",
    .summary = "Store and multiply a model's weights as 8-bit integers",
    .usage = "MODEL --precision dynamic [-o FILE] [FLAGS]",
    .description = "Cleans a model up, quantizes the weights of MatMul and Gemm per channel, and "
                   "measures how close it stays to the original.",
    .examples = "  hone quantize model.onnx --precision dynamic -o small.onnx\n"
                "  hone quantize model.onnx --precision dynamic --exclude-nodes /head/Gemm\n",
    .groups = {{"Flags", quantize_flags},
               {"Recipe", cli_recipe_flags},
               {"Inputs", cli_input_flags},
               {NULL, cli_sample_flags},
               {"Runtime", cli_runtime_flags}},
    .writes_model = true,
    .run = run_quantize,
};
