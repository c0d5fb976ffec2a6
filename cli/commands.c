/* The commands: the flags of each, and the calls that it makes. */
#include <stdlib.h>
#include <string.h>

#include "cli.h"

#define MODEL_FLAG                                                              \
    {                                                                           \
        "model", 'm', CLI_OWN, "FILE", "the model; or give it without the flag" \
    }
#define RESULT_FILE_FLAG                                                \
    {                                                                   \
        "output", 'o', CLI_OWN, "FILE", "also write the result as JSON" \
    }
#define ORT_LIB_FLAG                                                                       \
    {                                                                                      \
        "ort-lib", 0, CLI_OPTION, "FILE",                                                  \
            "ONNX Runtime's library (default: HONE_ORT_LIB, else the one that hone finds)" \
    }
#define EXTERNAL_DATA_FLAG                                                        \
    {                                                                             \
        "external-data", 0, CLI_OPTION, NULL, "put the weights in NAME.onnx.data" \
    }
#define REDUCE_RANGE_FLAG                                                                      \
    {                                                                                          \
        "reduce-range", 0, CLI_OPTION, NULL,                                                   \
            "keep int8 sums from saturating on x86 without VNNI (automatic on such a machine)" \
    }

static const cli_flag common_flags[] = {
    {"json", 0, CLI_OWN, NULL, "print the result as one JSON document"},
    {"quiet", 'q', CLI_OWN, NULL, "print only the result and errors"},
    {"verbose", 'v', CLI_OWN, NULL, "explain each step"},
    {"log-file", 0, CLI_OWN, "FILE", "append every message, with its time and stage"},
    {"help", 'h', CLI_OWN, NULL, "print this help"},
    {0},
};

const cli_group cli_common_group = {"Output", common_flags};

static const cli_flag runtime_flags[] = {
    {"ep", 0, CLI_OPTION, "NAME", "the execution provider to target: cpu"},
    {"device", 0, CLI_OPTION, "KIND", "the device to target: auto or cpu"},
    {"threads", 0, CLI_OPTION, "N", "threads to run a model on (default: one per core)"},
    ORT_LIB_FLAG,
    {0},
};

static const cli_flag input_flags[] = {
    {"input-data", 0, CLI_OPTION, "PATH",
     "samples: an .npz, an .npy or test_data_set_N folders (default: generated ones)"},
    {"seed", 0, CLI_OPTION, "N", "for generated inputs (default: 0)"},
    {"dim", 0, CLI_OPTION, "NAME=N", "fix a named dimension; repeatable"},
    {"shape", 0, CLI_OPTION, "INPUT=AxB", "fix an input's shape, as in x=1x3x224x224; repeatable"},
    {0},
};

static const cli_flag sample_flags[] = {
    {"samples", 0, CLI_OPTION, "N", "how many samples to compare on"},
    {0},
};

static const cli_flag timing_flags[] = {
    {"warmup", 0, CLI_OPTION, "N", "runs before the timed ones (default: a few)"},
    {"iterations", 0, CLI_OPTION, "N", "timed runs (default: as many as fit two seconds)"},
    {0},
};

static hone_status open_model(cli_call *call, hone_error *err)
{
    const char *path = cli_value(call, "model"), *command = call->command->name;
    if (!path)
        return cli_fail(err, "%s needs a model, as in 'hone %s model.onnx'", command, command);
    CLI_TRY(hone_model_open(&call->model, path, err));
    const char *reference = cli_value(call, "reference");
    return reference ? hone_model_open(&call->reference, reference, err) : HONE_OK;
}

/* What -o names, or else the model's path with `suffix` in place of its extension. */
static hone_status output_path(cli_call *call, const char *suffix, const char **path,
                               hone_error *err)
{
    *path = cli_value(call, "output");
    if (*path)
        return HONE_OK;
    const char *model = cli_value(call, "model"), *dot = strrchr(model, '.');
    size_t stem = dot && !strpbrk(dot, "/\\") ? (size_t)(dot - model) : strlen(model);
    size_t size = stem + strlen(suffix) + 1;
    *path = call->default_output = malloc(size);
    if (!*path)
        return cli_fail(err, "out of memory");
    snprintf(call->default_output, size, "%.*s%s", (int)stem, model, suffix);
    return HONE_OK;
}

static hone_status save_model(cli_call *call, const char *suffix, hone_error *err)
{
    const char *path;
    CLI_TRY(output_path(call, suffix, &path, err));
    return hone_model_save(call->model, path, call->options, err);
}

static hone_status save_result(const cli_call *call, hone_error *err)
{
    const char *path = cli_value(call, "output");
    return path ? hone_result_save(call->result, HONE_FORMAT_JSON, path, err) : HONE_OK;
}

static const cli_flag build_flags[] = {
    MODEL_FLAG,
    {"output", 'o', CLI_OWN, "DIR", "the folder to write (default: NAME_build)"},
    {"precision", 0, CLI_OPTION, "P",
     "dynamic (int8), fp32, or the default auto: int8 if it is close enough and faster"},
    {"min-cosine", 0, CLI_OPTION, "C", "how close every output must stay (default: 0.99)"},
    REDUCE_RANGE_FLAG,
    {"no-optimize", 0, CLI_OPTION, NULL, "skip the optimizer"},
    {"no-quant", 0, CLI_OPTION, NULL, "skip quantization"},
    EXTERNAL_DATA_FLAG,
    {0},
};

static hone_status run_build(cli_call *call, hone_error *err)
{
    const char *folder;
    CLI_TRY(open_model(call, err));
    CLI_TRY(output_path(call, "_build", &folder, err));
    return hone_build(call->model, folder, call->options, &call->result, err);
}

static const cli_command build = {
    .name = "build",
    .summary = "Optimize, quantize, compare and time, all in one",
    .usage = "MODEL [-o DIR] [FLAGS]",
    .description = "Optimizes a model for the CPU, quantizes it, and measures both against the "
                   "original. DIR/model.onnx is the one to ship.",
    .examples = "  hone build model.onnx -o out\n"
                "  hone build model.onnx -o out --precision dynamic\n"
                "  hone build model.onnx -o out --input-data samples.npz --min-cosine 0.995\n",
    .groups = {{"Flags", build_flags},
               {NULL, timing_flags},
               {"Inputs", input_flags},
               {NULL, sample_flags},
               {"Runtime", runtime_flags}},
    .run = run_build,
};

static const cli_flag inspect_flags[] = {
    MODEL_FLAG,
    {"nodes", 0, CLI_OPTION, NULL, "list every node"},
    {"shapes", 0, CLI_OPTION, NULL, "list the inferred type and shape of every value"},
    {"check", 0, CLI_OPTION, NULL, "check structure, types and shapes; exit 1 if invalid"},
    {"text", 0, CLI_OPTION, NULL, "print ONNX's text syntax, without the large tensors"},
    {0},
};

static hone_status run_inspect(cli_call *call, hone_error *err)
{
    CLI_TRY(open_model(call, err));
    return hone_inspect(call->model, call->options, &call->result, err);
}

static const cli_command inspect = {
    .name = "inspect",
    .summary = "Show a model's inputs, outputs, operators and size",
    .usage = "MODEL [FLAGS]",
    .description = "Describes a model. It reads no weights and needs no runtime.",
    .examples = "  hone inspect model.onnx\n"
                "  hone inspect model.onnx --check --shapes\n",
    .groups = {{"Flags", inspect_flags}},
    .run = run_inspect,
};

static const cli_flag optimize_flags[] = {
    MODEL_FLAG,
    {"output", 'o', CLI_OWN, "FILE", "the model to write (default: NAME_opt.onnx)"},
    {"level", 0, CLI_OPTION, "LEVEL", "none, basic, extended or all (default: all)"},
    {"opset", 0, CLI_OPTION, "N", "raise the model to this opset"},
    {"enable", 0, CLI_PREFIX, "NAME", "switch a capability on"},
    {"disable", 0, CLI_PREFIX, "NAME", "switch a capability off"},
    {"config", 'c', CLI_OPTION, "FILE", "capabilities in JSON or YAML; flags beat the file"},
    {"list-capabilities", 0, CLI_OWN, NULL, "list the capabilities; needs no model"},
    {"check-optim", 0, CLI_OPTION, NULL, "show what would fire, and write nothing"},
    {"why", 0, CLI_OPTION, "NAME", "explain where a capability does not fire, and write nothing"},
    {"no-verify", 0, CLI_OPTION, NULL, "skip the comparison on ONNX Runtime"},
    EXTERNAL_DATA_FLAG,
    {0},
};

static hone_status run_optimize(cli_call *call, hone_error *err)
{
    if (cli_value(call, "list-capabilities"))
        return hone_capabilities(&call->result, err);
    CLI_TRY(open_model(call, err));
    CLI_TRY(hone_optimize(call->model, call->options, &call->result, err));
    bool dry_run = cli_value(call, "check-optim") || cli_value(call, "why");
    if (dry_run || !hone_result_passed(call->result))
        return HONE_OK;
    return save_model(call, "_opt.onnx", err);
}

static const cli_command optimize = {
    .name = "optimize",
    .summary = "Simplify and fuse a model without changing its results",
    .usage = "MODEL [-o FILE] [FLAGS]",
    .description = "Simplifies and fuses a model, and compares the outcome with the original on "
                   "ONNX Runtime. Without --ep it writes standard ONNX at the model's own opset. "
                   "--dim and --shape fix sizes in the model that it writes.",
    .examples = "  hone optimize model.onnx\n"
                "  hone optimize model.onnx -o fast.onnx --ep cpu --dim batch=1\n"
                "  hone optimize model.onnx --disable-gelu-fusion --check-optim\n"
                "  hone optimize model.onnx --why attention-fusion\n",
    .groups = {{"Flags", optimize_flags},
               {"Inputs", input_flags},
               {NULL, sample_flags},
               {"Runtime", runtime_flags}},
    .writes_model = true,
    .run = run_optimize,
};

static const cli_flag quantize_flags[] = {
    MODEL_FLAG,
    {"output", 'o', CLI_OWN, "FILE", "the model to write (default: NAME_qdq.onnx)"},
    {"precision", 0, CLI_OPTION, "P",
     "dynamic: int8 weights, and activations quantized as the model runs"},
    {"op-types", 0, CLI_OPTION, "A,B", "quantize only these operators"},
    {"exclude-nodes", 0, CLI_OPTION, "A,B", "leave these nodes as they are"},
    REDUCE_RANGE_FLAG,
    {"min-cosine", 0, CLI_OPTION, "C",
     "exit 1 and write nothing unless every output is this close"},
    {"no-verify", 0, CLI_OPTION, NULL, "skip the comparison on ONNX Runtime"},
    EXTERNAL_DATA_FLAG,
    {0},
};

static hone_status run_quantize(cli_call *call, hone_error *err)
{
    CLI_TRY(open_model(call, err));
    CLI_TRY(hone_quantize(call->model, call->options, &call->result, err));
    return hone_result_passed(call->result) ? save_model(call, "_qdq.onnx", err) : HONE_OK;
}

static const cli_command quantize = {
    .name = "quantize",
    .summary = "Store and multiply a model's weights as 8-bit integers",
    .usage = "MODEL --precision dynamic [-o FILE] [FLAGS]",
    .description = "Cleans a model up, quantizes the weights of MatMul and Gemm per channel, and "
                   "measures how close it stays to the original.",
    .examples = "  hone quantize model.onnx --precision dynamic -o small.onnx\n"
                "  hone quantize model.onnx --precision dynamic --exclude-nodes /head/Gemm\n",
    .groups = {{"Flags", quantize_flags},
               {"Inputs", input_flags},
               {NULL, sample_flags},
               {"Runtime", runtime_flags}},
    .writes_model = true,
    .run = run_quantize,
};

static const cli_flag eval_flags[] = {
    MODEL_FLAG,
    {"mode", 0, CLI_OWN, "MODE", "compare, which is the default"},
    {"reference", 0, CLI_OWN, "FILE", "the model to compare with"},
    {"min-cosine", 0, CLI_OPTION, "C", "exit 1 unless every output is this close (default: 0.99)"},
    RESULT_FILE_FLAG,
    {0},
};

static hone_status run_eval(cli_call *call, hone_error *err)
{
    const char *mode = cli_value(call, "mode");
    if (mode && strcmp(mode, "compare") != 0)
        return cli_fail(err, "--mode takes compare, not '%s'", mode);
    if (!cli_value(call, "reference"))
        return cli_fail(err, "eval needs a model to compare with: add --reference FILE");
    CLI_TRY(open_model(call, err));
    CLI_TRY(hone_compare(call->model, call->reference, call->options, &call->result, err));
    return save_result(call, err);
}

static const cli_command eval = {
    .name = "eval",
    .summary = "Measure how far a model's outputs are from another's",
    .usage = "MODEL --reference FILE [FLAGS]",
    .description = "Runs two models on the same inputs and compares each output.",
    .examples = "  hone eval small.onnx --mode compare --reference model.onnx\n"
                "  hone eval small.onnx --reference model.onnx --input-data samples.npz\n",
    .groups = {{"Flags", eval_flags},
               {"Inputs", input_flags},
               {NULL, sample_flags},
               {"Runtime", runtime_flags}},
    .run = run_eval,
};

static const cli_flag perf_flags[] = {
    MODEL_FLAG,
    {"reference", 0, CLI_OWN, "FILE", "a model to time in turns with this one"},
    RESULT_FILE_FLAG,
    {0},
};

static hone_status run_perf(cli_call *call, hone_error *err)
{
    CLI_TRY(open_model(call, err));
    CLI_TRY(hone_perf(call->model, call->reference, call->options, &call->result, err));
    return save_result(call, err);
}

static const cli_command perf = {
    .name = "perf",
    .summary = "Time a model, alone or beside another",
    .usage = "MODEL [FLAGS]",
    .description = "Times loading and running a model on ONNX Runtime, on the first sample.",
    .examples = "  hone perf model.onnx --dim batch=8 --threads 1\n"
                "  hone perf small.onnx --reference model.onnx -o timing.json\n",
    .groups = {{"Flags", perf_flags},
               {NULL, timing_flags},
               {"Inputs", input_flags},
               {"Runtime", runtime_flags}},
    .run = run_perf,
};

static const cli_flag sys_flags[] = {ORT_LIB_FLAG, {0}};

static hone_status run_sys(cli_call *call, hone_error *err)
{
    return hone_system(call->options, &call->result, err);
}

static const cli_command sys = {
    .name = "sys",
    .summary = "Describe this machine and its ONNX Runtime",
    .usage = "[FLAGS]",
    .description = "Shows the processor, the memory, and the ONNX Runtime that hone would use. "
                   "Exits with 1 if there is none.",
    .examples = "  hone sys\n"
                "  hone sys --ort-lib /opt/onnxruntime/lib/libonnxruntime.so --json\n",
    .groups = {{"Flags", sys_flags}},
    .run = run_sys,
};

const cli_command *const cli_commands[] = {&build, &inspect, &optimize, &quantize,
                                           &eval,  &perf,    &sys,      NULL};
