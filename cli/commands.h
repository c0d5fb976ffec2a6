/* The commands, each in a file of its name, and the flags and steps that they share. */
#ifndef HONE_CLI_COMMANDS_H
#define HONE_CLI_COMMANDS_H

#include "cli.h"

extern const cli_command cli_build, cli_inspect, cli_optimize, cli_quantize, cli_eval, cli_perf,
    cli_sys, cli_analyze, cli_compile, cli_run, cli_report, cli_config, cli_extract;

#define CLI_MODEL_FLAG                                                          \
    {                                                                           \
        "model", 'm', CLI_OWN, "FILE", "the model; or give it without the flag" \
    }
#define CLI_RESULT_FILE_FLAG                                            \
    {                                                                   \
        "output", 'o', CLI_OWN, "FILE", "also write the result as JSON" \
    }
#define CLI_OVERWRITE_FLAG                                                           \
    {                                                                                \
        "overwrite", 0, CLI_TOGGLE, NULL,                                            \
            "also replace files that you did not name; --no-overwrite replaces none" \
    }
#define CLI_ORT_LIB_FLAG                                                                   \
    {                                                                                      \
        "ort-lib", 0, CLI_OPTION, "FILE",                                                  \
            "ONNX Runtime's library (default: HONE_ORT_LIB, else the one that hone finds)" \
    }
#define CLI_REFERENCE_EP_FLAG                                                             \
    {                                                                                     \
        "reference-ep", 0, CLI_OPTION, "NAME",                                            \
            "the provider that runs the original, for comparing with --ep (default: cpu)" \
    }
#define CLI_IN_PROCESS_FLAG                                                            \
    {                                                                                  \
        "in-process", 0, CLI_OPTION, NULL,                                             \
            "let a provider work in this process, where its messages and crashes show" \
    }
#define CLI_HIDDEN_SWITCH(name)         \
    {                                   \
        name, 0, CLI_OPTION, NULL, NULL \
    }
#define CLI_STRETCH_FLAG                         \
    {                                            \
        "stretch", 0, CLI_OPTION, "FILTER", NULL \
    }
#define CLI_BIND_FLAG                                                             \
    {                                                                             \
        "bind", 0, CLI_OPTION, "WHERE",                                           \
            "keep the inputs in the memory of the cpu (default) or of the device" \
    }
#define CLI_EXTERNAL_DATA_FLAG                                                    \
    {                                                                             \
        "external-data", 0, CLI_OPTION, NULL, "put the weights in NAME.onnx.data" \
    }

extern const cli_flag cli_runtime_flags[], cli_input_flags[], cli_sample_flags[],
    cli_budget_flags[], cli_timing_flags[];

/* How to quantize, apart from the precision and the budget. */
extern const cli_flag cli_recipe_flags[], cli_calibration_flags[];

/* What a build is asked for, which its config can hold too. */
extern const cli_flag cli_build_flags[], cli_stage_flags[];

/* Opens the model, and the reference if there is one. */
hone_status cli_open_model(cli_call *call, hone_error *err);

/* What -o names, or else the model's path with `suffix` in place of its extension, moved to
 * --output-dir if that is given. Call it before the work, since it may refuse that name. */
hone_status cli_output_path(cli_call *call, const char *suffix, const char **path, hone_error *err);

/* Runs or times the models of --folder, or else the one model, and writes `csv` unless it is NULL.
 */
hone_status cli_run_folder(cli_call *call, bool timed, const char *csv, hone_error *err);

/* As JSON, if -o was given. */
hone_status cli_save_result(const cli_call *call, hone_error *err);

#endif
