/* hone run */
#include "hone/run.h"
#include "cli.h"

static hone_status run_rows(cli_call *call, hone_error *err)
{
    const char *idle = cli_flag_not_for(call, HN_RUN_FOLDER);
    const char *folder = cli_value(call, "folder"), *output = cli_value(call, "output");
    if (folder && cli_value(call, "model"))
        return cli_fail(err, "give a model or --folder, not both");
    if (idle)
        return cli_fail(err, "--%s is for one run, not for --folder, --each or --csv", idle);
    if (output && !hn_ends_with_nocase(output, ".json"))
        return cli_fail(err, "with --folder, --each or --csv, -o writes the rows to a .json file");
    HN_TRY(cli_run_folder(call, false, err));
    return cli_save_result(call, err);
}

static hone_status run_run(cli_call *call, hone_error *err)
{
    const char *output = cli_value(call, "output");
    if (cli_value(call, "folder") ||
        (cli_value(call, "model") && (cli_value(call, "each") || cli_value(call, "csv"))))
        return run_rows(call, err);
    bool as_json = output && hn_ends_with_nocase(output, ".json");
    if (output && !as_json && !hn_ends_with_nocase(output, ".npz") &&
        !hn_ends_with_nocase(output, ".npy"))
        return cli_fail(err, "-o takes a name that ends in .npz, .npy or .json, not '%s'", output);
    if (as_json)
        HN_TRY(hone_options_set(call->options, "elements", "true", err));
    HN_TRY(cli_open_model(call, err));
    HN_TRY(hone_run(call->model, call->options, &call->result, err));
    if (output && !as_json)
        return hone_result_save_outputs(call->result, output, err);
    return cli_save_result(call, err);
}

const cli_command cli_run = {
    .name = "run",
    .summary = "Run a model and show its outputs, or try a folder of models",
    .usage = "MODEL [FLAGS]",
    .description = "Runs a model on ONNX Runtime, on given or generated inputs. If the data holds "
                   "expected outputs they are checked. With --folder, a model that is bad, crashes "
                   "or hangs is one FAILED row, and the exit status is 1.",
    .examples = "  hone run model.onnx --input-data samples.npz -o outputs.npz\n"
                "  hone run model.onnx --input-data cat.jpg --labels classes.txt --top 3\n"
                "  hone run --folder models --csv results.csv\n",
    .stages = HN_RUN | HN_RUN_FOLDER,
    .run = run_run,
};
