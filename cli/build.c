/* hone build */
#include "cli.h"
#include "hone/hub.h"

static hone_status run_build(cli_call *call, hone_error *err)
{
    const char *folder;
    HN_TRY(cli_find_model(call, err));
    HN_TRY(cli_output_path(call, "_build", &folder, err));
    if (call->parts)
        return hone_build_parts(call->parts, folder, call->options, &call->result, err);
    return hone_build(call->model, folder, call->options, &call->result, err);
}

const cli_command cli_build = {
    .name = "build",
    .summary = "Find the fastest model that is still right, all in one",
    .usage = "MODEL [-o DIR] [FLAGS]",
    .description = "Optimizes, quantizes and compiles a model, measures the candidates against the "
                   "original, and keeps the fastest within the budget. Without real samples, it "
                   "quantizes only if you give --precision. DIR/model.onnx is the model to ship, "
                   "and DIR/build_config.json repeats the build.",
    .examples = "  hone build distilbert/distilgpt2 --input-data texts.txt\n"
                "  hone build model.onnx -o out --input-data samples.npz\n"
                "  hone build model.onnx -o out --input-data samples.npz --max-kl 0.02\n"
                "  hone build model.onnx -o out --device npu --ep qnn --precision int8\n"
                "  hone build model.onnx -o again -c out/build_config.json\n",
    .stages = HN_BUILD,
    .run = run_build,
};
