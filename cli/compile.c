/* hone compile */
#include "commands.h"

static const cli_flag compile_flags[] = {
    CLI_MODEL_FLAG,
    {"output", 'o', CLI_OWN, "FILE",
     "the model to write; its other files go beside it (default: NAME_compiled.onnx)"},
    CLI_OVERWRITE_FLAG,
    {"output-dir", 0, CLI_OWN, "DIR", "without -o, write there and not beside the model"},
    {"embed", 0, CLI_OPTION, NULL, "write one file, with the contexts and weights inside"},
    {"format", 0, CLI_OPTION, "FORMAT",
     "onnx, or for a provider without a compiler ort (default: by the output's name)"},
    {"list", 0, CLI_OWN, NULL, "list the providers that compile, and which can here"},
    CLI_IN_PROCESS_FLAG,
    {0},
};

static const cli_flag validation_flags[] = {
    {"no-validate", 0, CLI_OPTION, NULL, "skip loading the result and comparing it"},
    CLI_REFERENCE_EP_FLAG,
    {0},
};

static hone_status run_compile(cli_call *call, hone_error *err)
{
    if (cli_value(call, "list") && cli_value(call, "model"))
        return cli_fail(err, "--list takes no model; drop one of the two");
    if (cli_value(call, "list"))
        return hone_compilers(call->options, &call->result, err);
    CLI_TRY(cli_open_model(call, err));
    const char *format = cli_value(call, "format"), *path;
    bool ort = format && cli_same_word(format, "ort");
    CLI_TRY(cli_output_path(call, ort ? "_compiled.ort" : "_compiled.onnx", &path, err));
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
    .groups = {{"Flags", compile_flags},
               {"Validation", validation_flags},
               {NULL, cli_sample_flags},
               {"Budget", cli_budget_flags},
               {"Inputs", cli_input_flags},
               {"Runtime", cli_runtime_flags}},
    .run = run_compile,
};
