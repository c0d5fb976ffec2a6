/* hone eval */
#include "cli.h"
#include "hone/hub.h"

static hone_status run_eval(cli_call *call, hone_error *err)
{
    const char *mode = cli_value(call, "mode");
    bool accuracy = mode && hn_streq_nocase(mode, "accuracy");
    if (mode && !accuracy && !hn_streq_nocase(mode, "compare"))
        return cli_fail(err, "--mode takes compare or accuracy, not '%s'", mode);
    bool is_own_reference = !cli_value(call, "reference") && (cli_value(call, "reference-ep") ||
                                                              cli_value(call, "reference-device"));
    if (!accuracy && !cli_value(call, "reference") && !is_own_reference)
        return cli_fail(err, "eval needs a model to compare with: add --reference FILE, or judge "
                             "by labels with --mode accuracy");
    const char *idle = cli_flag_not_for(call, accuracy ? HN_ACCURACY : HN_COMPARE);
    if (idle)
        return cli_fail(err, "--%s is for --mode %s", idle, accuracy ? "compare" : "accuracy");
    HN_TRY(cli_find_model(call, err));
    const hone_model *reference = is_own_reference ? call->model : call->reference;
    if (call->parts)
        HN_TRY(hone_eval_parts(call->parts, is_own_reference ? call->parts : call->reference_parts,
                               accuracy, call->options, &call->result, err));
    else
        HN_TRY((accuracy ? hone_accuracy : hone_compare)(call->model, reference, call->options,
                                                         &call->result, err));
    return cli_save_result(call, err);
}

const cli_command cli_eval = {
    .name = "eval",
    .summary = "Compare a model with another, or measure its accuracy",
    .usage = "MODEL (--reference FILE | --mode accuracy) [FLAGS]",
    .description = "Runs two models on the same inputs and exits 1 unless each output keeps the "
                   "budget of its kind, or measures the accuracy, or the task's own metric, on "
                   "labelled samples.",
    .examples = "  hone eval small.onnx --reference model.onnx --input-data samples.npz\n"
                "  hone eval small.onnx --mode compare --reference model.onnx --per-layer\n"
                "  hone eval model.onnx --ep cuda --reference-ep cpu\n"
                "  hone eval model.onnx --mode accuracy --input-data photos --resize 256\n",
    .stages = HN_COMPARE | HN_ACCURACY,
    .run = run_eval,
};
