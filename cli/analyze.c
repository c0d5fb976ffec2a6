/* hone analyze */
#include "commands.h"

static const cli_flag analyze_flags[] = {
    CLI_MODEL_FLAG,
    CLI_RESULT_FILE_FLAG,
    CLI_OVERWRITE_FLAG,
    {"static", 0, CLI_OPTION, NULL, "judge by hone's tables alone, and load no runtime"},
    {"optim-config", 0, CLI_OPTION, "FILE", "write the config that `hone optimize -c` needs"},
    {"check-optim", 0, CLI_OPTION, NULL,
     "list every capability that would fire, and whether the providers support what it makes"},
    {"no-information", 0, CLI_OPTION, NULL, "print the counts without the reasons and fixes"},
    {"level", 0, CLI_OPTION, "LEVEL", "how far to look for patterns: none to all (default: all)"},
    {"dim", 0, CLI_OPTION, "NAME=N", "judge the model as if this dimension were fixed; repeatable"},
    {"shape", 0, CLI_OPTION, "INPUT=AxB", "the same for an input's shape; repeatable"},
    {0},
};

static const cli_flag provider_flags[] = {
    {"ep", 0, CLI_OPTION, "NAMES",
     "all, or some of cpu, cuda, dml, qnn, openvino, tensorrt, vitisai, migraphx, coreml, webgpu "
     "and plugins' full names, between commas (default: those at hand)"},
    {"device", 'd', CLI_OPTION, "KIND", "auto, cpu, gpu or npu, or all for each in turn"},
    CLI_HIDDEN_SWITCH("all-devices"),
    {"ep-options", 0, CLI_OPTION, "KEY=VALUE", "a setting of the provider; repeatable"},
    {"ep-library", 0, CLI_OPTION, "FILE",
     "a provider's plugin, unless it is installed beside the runtime's wheel; repeatable"},
    {"timeout", 0, CLI_OPTION, "SECONDS", "how long a provider may take to answer (default: 900)"},
    CLI_IN_PROCESS_FLAG,
    CLI_ORT_LIB_FLAG,
    {0},
};

static hone_status run_analyze(cli_call *call, hone_error *err)
{
    CLI_TRY(cli_open_model(call, err));
    CLI_TRY(hone_analyze(call->model, call->options, &call->result, err));
    return cli_save_result(call, err);
}

const cli_command cli_analyze = {
    .name = "analyze",
    .summary = "Say what each provider can run of a model, and what to change",
    .usage = "MODEL [--ep NAMES] [FLAGS]",
    .description = "Calls each node supported, partial (it falls back to the CPU), unsupported or "
                   "unknown, and lists the patterns that hone can fuse. A provider that loads here "
                   "is asked itself; for the others hone has tables. Exits with 1 if the model "
                   "does not load, or the provider takes none of it.",
    .examples = "  hone analyze model.onnx\n"
                "  hone analyze model.onnx --ep qnn --dim batch=1\n"
                "  hone analyze model.onnx --ep all --static\n"
                "  hone analyze model.onnx --optim-config optim.json\n",
    .groups = {{"Flags", analyze_flags}, {"Providers", provider_flags}},
    .run = run_analyze,
};
