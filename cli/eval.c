/* hone eval */
#include "commands.h"

static const cli_flag eval_flags[] = {
    CLI_MODEL_FLAG,
    {"mode", 0, CLI_OWN, "MODE", "compare, which is the default, or accuracy"},
    {"reference", 0, CLI_OWN, "FILE", "the model to compare with"},
    {"reference-ep", 0, CLI_OPTION, "NAME",
     "the provider to run the reference on (default: cpu); without --reference, the model is its "
     "own"},
    {"reference-device", 0, CLI_OPTION, "KIND", "the same for its device: auto, cpu, gpu or npu"},
    CLI_RESULT_FILE_FLAG,
    CLI_OVERWRITE_FLAG,
    {0},
};

static const cli_flag compare_flags[] = {
    {"per-layer", 0, CLI_OPTION, NULL, "compare inner values too, and name the first that parts"},
    {0},
};

static const cli_flag accuracy_flags[] = {
    {"labels", 0, CLI_OPTION, "FILE",
     "text, CSV, JSON or .npy (default: the samples' own labels, or the images' folders)"},
    {"max-accuracy-drop", 0, CLI_OPTION, "P",
     "exit 1 if top-1 accuracy is more than P points below the reference's"},
    {0},
};

static hone_status run_eval(cli_call *call, hone_error *err)
{
    const char *mode = cli_value(call, "mode");
    bool accuracy = mode && cli_same_word(mode, "accuracy");
    if (mode && !accuracy && !cli_same_word(mode, "compare"))
        return cli_fail(err, "--mode takes compare or accuracy, not '%s'", mode);
    bool is_own_reference = !cli_value(call, "reference") && (cli_value(call, "reference-ep") ||
                                                              cli_value(call, "reference-device"));
    if (!accuracy && !cli_value(call, "reference") && !is_own_reference)
        return cli_fail(err, "eval needs a model to compare with: add --reference FILE, or judge "
                             "by labels with --mode accuracy");
    CLI_TRY(cli_open_model(call, err));
    const hone_model *reference = is_own_reference ? call->model : call->reference;
    CLI_TRY((accuracy ? hone_accuracy : hone_compare)(call->model, reference, call->options,
                                                      &call->result, err));
    return cli_save_result(call, err);
}

const cli_command cli_eval = {
    .name = "eval",
    .summary = "Compare a model with another, or measure its accuracy",
    .usage = "MODEL (--reference FILE | --mode accuracy) [FLAGS]",
    .description = "Runs two models on the same inputs and exits 1 unless each output keeps the "
                   "budget of its kind, or counts how "
                   "often a classifier is right.",
    .examples = "  hone eval small.onnx --reference model.onnx --input-data samples.npz\n"
                "  hone eval small.onnx --mode compare --reference model.onnx --per-layer\n"
                "  hone eval model.onnx --ep cuda --reference-ep cpu\n"
                "  hone eval model.onnx --mode accuracy --input-data photos --resize 256\n",
    .groups = {{"Flags", eval_flags},
               {"Comparing", compare_flags},
               {"Budget", cli_budget_flags},
               {"Accuracy", accuracy_flags},
               {"Inputs", cli_input_flags},
               {NULL, cli_sample_flags},
               {"Runtime", cli_runtime_flags}},
    .run = run_eval,
};
