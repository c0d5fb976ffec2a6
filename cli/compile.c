/* hone compile */
#include "cli.h"

static hone_status run_compile(cli_call *call, hone_error *err)
{
    if (cli_value(call, "list") && cli_value(call, "model"))
        return cli_fail(err, "--list takes no model; drop one of the two");
    if (cli_value(call, "list"))
        return hone_compilers(call->options, &call->result, err);
    HN_TRY(cli_open_model(call, err));
    const char *format = cli_value(call, "format"), *path;
    bool ort = format && hn_streq_nocase(format, "ort");
    HN_TRY(cli_output_path(call, ort ? "_compiled.ort" : "_compiled.onnx", &path, err));
    return hone_compile(call->model, path, call->options, &call->result, err);
}

const cli_command cli_compile = {
    .name = "compile",
    .summary = "Save a model in the form that its provider loads fastest",
    .usage = "MODEL [--ep NAME] [-o FILE] [FLAGS]",
    .description = "Has the provider compile a model ahead of time, into EPContext nodes. For one "
                   "without a compiler, such as the CPU's, it saves ONNX Runtime's optimized form. "
                   "Where the device exists, the result is loaded and compared with the original. "
                   "--dim and --shape fix sizes in the model that it writes.",
    .examples = "  hone compile model.onnx\n"
                "  hone compile model.onnx --format ort\n"
                "  hone compile model_qdq.onnx --ep qnn --dim batch=1 --ep-options soc_model=60\n"
                "  hone compile --list\n",
    .stages = HN_COMPILE,
    .run = run_compile,
};
