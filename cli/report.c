/* hone report */
#include "hone/report.h"

#include "commands.h"

static const cli_flag report_flags[] = {
    CLI_MODEL_FLAG,
    {"reference", 0, CLI_OWN, "FILE", "the baseline: the model as it was before"},
    {"output", 'o', CLI_OWN, "FILE", "the page to write (default: NAME_report.html)"},
    CLI_OVERWRITE_FLAG,
    {"batch-size", 0, CLI_OPTION, "N,N", "the batch sizes to time (default: 1,2,4,8)"},
    {0},
};

static hone_status run_report(cli_call *call, hone_error *err)
{
    const cli_flag *const for_comparing[] = {cli_budget_flags, cli_sample_flags};
    for (size_t i = 0; i < 2 && !cli_value(call, "reference"); i++) {
        for (const cli_flag *flag = for_comparing[i]; flag->name; flag++) {
            if (cli_value(call, flag->name))
                return cli_fail(err, "--%s needs a model to compare with: add --reference FILE",
                                flag->name);
        }
    }
    const char *path;
    CLI_TRY(cli_open_model(call, err));
    CLI_TRY(cli_output_path(call, "_report.html", &path, err));
    if (cli_has_extension(path, ".json"))
        return cli_fail(err, "-o names the HTML page; for JSON, use --json > %s", path);
    CLI_TRY(hone_report(call->model, call->reference, call->options, &call->result, err));
    CLI_TRY(hone_result_save(call->result, HONE_FORMAT_HTML, path, err));
    cli_log_written(call->log, path);
    return HONE_OK;
}

const cli_command cli_report = {
    .name = "report",
    .summary = "Write one page of charts about a model",
    .usage = "MODEL [--reference FILE] [FLAGS]",
    .description = "Measures a model, against its baseline if there is one, and writes a "
                   "self-contained HTML page: the verdict, then charts of operators, optimization "
                   "levels, batch sizes, time by operator and error by layer.",
    .examples = "  hone report model.onnx\n"
                "  hone report small.onnx --reference model.onnx -o report.html\n"
                "  hone report small.onnx --reference model.onnx --batch-size 1,8,32\n",
    .groups = {{"Flags", report_flags},
               {NULL, cli_timing_flags},
               {"Budget", cli_budget_flags},
               {"Inputs", cli_input_flags},
               {NULL, cli_sample_flags},
               {"Runtime", cli_runtime_flags}},
    .run = run_report,
};
