/* hone export */
#include "cli.h"
#include "hone/hub.h"

static hone_status run_export(cli_call *call, hone_error *err)
{
    const char *source = cli_value(call, "model"), *path;
    if (!source)
        return cli_fail(err, "export needs a model, as in 'hone export microsoft/resnet-50'");
    HN_TRY(cli_output_path(call, "_onnx", &path, err));
    return hone_export(source, path, call->options, &call->result, err);
}

const cli_command cli_export = {
    .name = "export",
    .summary = "Export a Hugging Face model to ONNX",
    .usage = "ID [-o PATH] [FLAGS]",
    .description =
        "Exports a model from the hub or from a folder, with a dynamic batch and length, "
        "and with a cache for a decoder. The result is checked against PyTorch. It needs "
        "pip install 'hone-onnx[export]'.",
    .examples = "  hone export sentence-transformers/all-MiniLM-L6-v2 -o minilm.onnx\n"
                "  hone export openai/whisper-tiny -o whisper\n"
                "  hone export my_model --task feature-extraction\n",
    .stages = HN_EXPORT,
    .run = run_export,
};
