/* hone report */
#include "hone/report.h"

#include "cli.h"

static hone_status run_report(cli_call *call, hone_error *err)
{
    for (size_t i = 0; i < call->flag_count && !cli_value(call, "reference"); i++) {
        const hn_option *flag = &call->flags[i];
        if (call->values[i] &&
            (hn_streq(flag->heading, "Budget") || hn_streq(flag->name, "samples")))
            return cli_fail(err, "--%s needs a model to compare with: add --reference FILE",
                            flag->name);
    }
    const char *path;
    HN_TRY(cli_open_model(call, err));
    HN_TRY(cli_output_path(call, "_report.html", &path, err));
    if (hn_ends_with_nocase(path, ".json"))
        return cli_fail(err, "-o names the HTML page; for JSON, use --json > %s", path);
    HN_TRY(hone_report(call->model, call->reference, call->options, &call->result, err));
    HN_TRY(hone_result_save(call->result, HONE_FORMAT_HTML, path, err));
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
    .stages = HN_REPORT,
    .run = run_report,
};
