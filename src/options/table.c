#include "measure/benchmark.h"
#include "options/setting.h"

/* A row is: name, stages, type and field, the value's name, help, and then whatever else applies.
 * A later row of the same name, without a type, offers the option to more stages in other words. */

/* The offset of a field, which does not compile unless the field has that C type. */
#define AT(member, c_type) \
    .offset = _Generic(((hn_options *)0)->member, c_type : offsetof(hn_options, member))

#define SWITCH(member) .type = &hn_switch_type, AT(member, bool), NULL
#define TOGGLE(member) .type = &hn_toggle_type, AT(member, hn_toggle), NULL
#define INTEGER(member, from, to) \
    .least = (from), .most = (to), .type = &hn_integer_type, AT(member, int64_t)
#define REAL(kind, member) .type = &hn_##kind##_type, AT(member, double)
#define TEXT(kind, member) .type = &hn_##kind##_type, AT(member, const char *)
#define LIST(kind, member) .type = &hn_##kind##_type, AT(member, hn_strings)
#define OTHER(kind, member) .type = &hn_##kind##_type, .offset = offsetof(hn_options, member)
#define WORD(member, names) .words = (names), .most = HN_COUNT(names), OTHER(word, member)
#define STATED(member) .stated = offsetof(hn_options, member)
#define LIMIT(kind, measure) STATED(budget.stated[measure]), REAL(kind, budget.limits[measure])
#define FLAG(value_name) .flag_only = true, .value = (value_name)

enum {
    EVAL = HN_COMPARE | HN_ACCURACY,
    PERF = HN_PERF | HN_PERF_FOLDER,
    RUN = HN_RUN | HN_RUN_FOLDER,
    INSPECT = HN_INSPECT | HN_DIFF,
    BUILDING = HN_BUILD | HN_CONFIG,
    REWRITING = HN_OPTIMIZE | BUILDING,
    QUANTIZING = HN_QUANTIZE | BUILDING,
    JUDGING = QUANTIZING | HN_COMPILE | HN_COMPARE | HN_REPORT,
    PREPARING = HN_RUNNING & ~HN_WINML,
    TIMING = PERF | HN_REPORT | HN_BUILD,
    BY_ID = HN_BUILD | HN_EXPORT | HN_PERF | EVAL,
    WRITING = HN_EVERY_STAGE & ~(INSPECT | HN_SYSTEM | HN_WINML),
    WRITING_BY_FLAG = HN_CONFIG | HN_PERF_FOLDER | HN_RUN_FOLDER,
};

/* Precisions */
enum {
    CALIBRATED = 1 << HN_PRECISION_INT8 | 1 << HN_PRECISION_W8A8 | 1 << HN_PRECISION_W8A16 |
                 1 << HN_PRECISION_INT16,
    AUTO = 1 << HN_PRECISION_AUTO,
    DYNAMIC = 1 << HN_PRECISION_DYNAMIC,
    INT4 = 1 << HN_PRECISION_INT4,
    BLOCKS = INT4 | 1 << HN_PRECISION_W8,
    NARROW = INT4 | 1 << HN_PRECISION_INT8 | 1 << HN_PRECISION_W8A8,
    INTEGERS = AUTO | CALIBRATED | DYNAMIC | BLOCKS,
    QUANTIZED = INTEGERS | 1 << HN_PRECISION_FP16,
};

const char *const hn_level_names[] = {"none", "basic", "extended", "all"};
const char *const hn_method_names[] = {"minmax", "entropy", "percentile", "mse"};
const char *const hn_activation_scale_names[] = {"token", "fixed", "tensor"};
const char *const hn_goal_names[] = {"latency", "size"};
const char *const hn_bind_names[] = {"cpu", "device"};
static const char *const formats[] = {NULL, "onnx", "ort"};
static const char *const colors[] = {NULL, "rgb", "bgr", "gray", "yuv"};
static const char *const layouts[] = {NULL, "nchw", "nhwc"};
static const char *const filters[] = {"linear", "nearest", "cubic", "fant"};
static const char *const integer_types[] = {
    [HN_INT8] = "int8", [HN_UINT8] = "uint8", [HN_INT16] = "int16", [HN_UINT16] = "uint16"};

/* In the order of the help, and of the keys in each section of a config. */
static const hn_option table[] = {
    {.heading = "Flags"},
    {"model", HN_EVERY_STAGE & ~(HN_SYSTEM | HN_PERF_FOLDER | HN_CONFIG | HN_WINML | BY_ID),
     FLAG("FILE"), "the model; or give it without the flag", 'm'},
    {"model", BY_ID, .value = "MODEL",
     "a file, a folder or a Hugging Face ID; or give it without the flag"},
    {"model", HN_CONFIG, .help = "a model to check the sizes against; optional"},
    {"model", HN_WINML, .help = "or -model: the model to run"},
    {"folder", HN_PERF_FOLDER, FLAG("DIR"), "time each model in DIR, in a process of its own"},
    {"folder", HN_RUN_FOLDER,
     .help = "run each model in DIR in a process of its own, on its NAME.npz or test data if it "
             "has any"},
    {"folder", HN_WINML, .help = "or -folder: run each model in DIR"},
    {"mode", EVAL, FLAG("MODE"), "compare, which is the default, or accuracy"},
    {"reference", EVAL, FLAG("FILE"), "the model to compare with"},
    {"reference", HN_PERF, .help = "a model to time in turns with this one"},
    {"reference", HN_REPORT, .help = "the baseline: the model as it was before"},
    {"diff", HN_DIFF, FLAG("OTHER"), "list what changes from the model to OTHER; exit 1 if any"},
    {"output", HN_ANALYZE | EVAL | PERF, FLAG("FILE"), "also write the result as JSON", 'o'},
    {"output", HN_BUILD, .value = "DIR", "the folder to write (default: NAME_build)"},
    {"output", HN_CONFIG, .help = "also write the config there"},
    {"output", HN_OPTIMIZE, .help = "the model to write (default: NAME_opt.onnx)"},
    {"output", HN_QUANTIZE, .help = "the model to write (default: NAME_qdq.onnx)"},
    {"output", HN_EXTRACT, .help = "the model to write (default: NAME_part.onnx)"},
    {"output", HN_EXPORT, .value = "PATH",
     "an .onnx file, or a folder that gets the tokenizer too (default: NAME_onnx)"},
    {"output", HN_REPORT, .help = "the page to write (default: NAME_report.html)"},
    {"output", HN_COMPILE,
     .help = "the model to write; its other files go beside it (default: NAME_compiled.onnx)"},
    {"output", RUN,
     .help = "write the outputs as .npz or .npy, or the result with every element as .json"},
    {"output-dir", HN_COMPILE, FLAG("DIR"), "without -o, write there and not beside the model"},
    {"csv", PERF, FLAG("FILE"), "also write the result as CSV"},
    {"csv", HN_RUN_FOLDER, .help = "also write the rows as CSV"},
    {"csv", HN_WINML, .help = "or -PerfOutput: where to write the CSV"},
    {"overwrite", WRITING & ~WRITING_BY_FLAG, TOGGLE(overwrite),
     "also replace files that you did not name; --no-overwrite replaces none"},
    {"overwrite", WRITING_BY_FLAG, .flag_only = true},
    {"external-data", REWRITING | HN_QUANTIZE | HN_EXTRACT | HN_EXPORT, SWITCH(external_data),
     "put the weights in NAME.onnx.data", .key = "external_data"},
    {"config", BUILDING, TEXT(config, config), "FILE",
     "a build config in JSON or YAML; flags override the file", 'c', .reads = "the config"},
    {"config", HN_OPTIMIZE, .help = "capabilities in JSON or YAML; flags override the file"},
    {"trust-config", HN_BUILD, SWITCH(build.trust_config),
     "let the config load libraries and set any provider option"},
    {"precision", BUILDING, STATED(recipe.precision_stated),
     WORD(recipe.precision, hn_precision_names), "P",
     "auto (the default) measures which is best; or fp32, int8, w8a16, int16, dynamic, fp16, "
     "w8 or int4",
     'p'},
    {"precision", HN_QUANTIZE,
     .help = "calibrated: int8 (the default; also w8a8), w8a16 or int16. Needing no data: dynamic, "
             "fp16, w8 or int4"},
    {"goal", BUILDING, WORD(build.goal, hn_goal_names), "GOAL", "latency (the default) or size",
     .key = "search.goal"},
    {"time-limit", BUILDING, INTEGER(build.time_limit, 1, 1000000), "SECONDS",
     "end the build by then, with the best so far", .key = "search.time_limit"},
    {"rebuild", HN_BUILD, SWITCH(build.rebuild),
     "reuse nothing of an earlier build in that folder"},
    {"freeze-weights", REWRITING | HN_QUANTIZE | HN_COMPILE | HN_ANALYZE | HN_PERF,
     SWITCH(freeze_weights), "make constants of the weights that the model lists as inputs too",
     .key = "freeze_weights"},
    {"no-optimize", QUANTIZING, SWITCH(no_optimize), "skip the optimizer"},
    {"no-quant", BUILDING, SWITCH(build.no_quant), "skip quantization"},
    {"no-compile", BUILDING, SWITCH(build.no_compile),
     "skip compiling, so the provider need not be installed"},
    {"no-verify", HN_OPTIMIZE, SWITCH(no_verify), "skip the comparison on ONNX Runtime"},
    {"no-verify", HN_QUANTIZE, .help = "skip the comparison, and calibrate on every sample"},
    {"embed", HN_COMPILE, SWITCH(compile.embed),
     "write one file, with the contexts and weights inside"},
    {"embed", BUILDING, .help = "keep the compiled context inside the model"},
    {"no-validate", HN_COMPILE | BUILDING, SWITCH(compile.no_validate),
     "skip running the compiled model and comparing it"},
    {"format", HN_COMPILE, WORD(compile.format, formats), "FORMAT",
     "onnx, or for a provider without a compiler ort (default: by the output's name)"},
    {"list", HN_COMPILE, FLAG(NULL),
     "list the providers that compile, and which of them are installed"},
    {"per-layer", HN_COMPARE, SWITCH(per_layer),
     "compare inner values too, and name the first that differs"},
    {"inputs", HN_EXTRACT, FLAG("A,B"), "the tensors to start from (default: the model's inputs)"},
    {"outputs", HN_EXTRACT, FLAG("A,B"), "the tensors to end at (default: the model's outputs)"},
    {"nodes", INSPECT, SWITCH(inspect.nodes), "list every node; with --diff, every difference"},
    {"shapes", HN_INSPECT, SWITCH(inspect.shapes),
     "list the inferred type and shape of every value"},
    {"check", HN_INSPECT, SWITCH(inspect.check),
     "check structure, types and shapes; exit 1 if invalid"},
    {"text", HN_INSPECT, SWITCH(inspect.text),
     "print ONNX's text syntax, without the large tensors"},
    {"static", HN_ANALYZE, SWITCH(analyze.static_only),
     "judge by hone's tables alone, and load no runtime"},
    {"optim-config", HN_ANALYZE, TEXT(output, analyze.optim_config), "FILE",
     "write the config that `hone optimize -c` needs"},
    {"no-information", HN_ANALYZE, SWITCH(analyze.no_information),
     "print the counts without the reasons and fixes"},
    {"all-devices", HN_ANALYZE, SWITCH(analyze.all_devices)},
    {"list-ep", HN_SYSTEM, SWITCH(system.list_ep), "list only the providers"},
    {"list-device", HN_SYSTEM, SWITCH(system.list_device),
     "list only the devices that run models, NPUs first"},
    {"compact", HN_SYSTEM, SWITCH(system.compact), "print one line"},
    {"install", HN_SYSTEM, SWITCH(system.install),
     "first have Windows ML download the providers of --ep, or all that suit this machine"},
    {"elements", HN_RUN, SWITCH(run.elements), "print every element of the outputs"},
    {"top", HN_RUN, INTEGER(run.top, 1, 1000000), "K",
     "list the K best classes (default: 5, given labels or images)"},
    {"top", HN_WINML, .help = "or -TopK: show the K largest values of each output"},
    {"each", HN_RUN_FOLDER, OTHER(variation, run.variations), "FLAG=A,B",
     "a row for each value of device, ep, bind, color, layout or threads; repeatable"},
    {"every-iteration", RUN | HN_WINML, SWITCH(run.every_iteration)},
    {"only-parts", 0, SWITCH(run.only_parts)},
    {"all-figures", HN_WINML, SWITCH(run.all_figures)},
    {"perf", HN_WINML, FLAG(NULL), "or -perf: time each run, and write hone-perf-DATE.csv"},
    {"debug", HN_WINML, FLAG(NULL),
     "or -debug: write each step to hone-trace-DATE.log, and on Windows to ETW"},
    {"save-outputs", HN_WINML, FLAG(NULL),
     "or -SaveTensorData First|All: write the outputs to hone-outputs-DATE.csv"},
    {"outputs-folder", HN_WINML, FLAG("DIR"), "or -PerIterationPath: where to write that"},
    {"base-folder", HN_WINML, FLAG("DIR"),
     "or -BaseOutputPath: where the CSV files and the trace go"},
    {"version", HN_WINML, FLAG(NULL)},

    {.heading = "Optimizer"},
    {"level", REWRITING, WORD(optimize.level, hn_level_names), "LEVEL",
     "none, basic, extended or all (default: all)", .key = "optim_level"},
    {"level", HN_ANALYZE, .help = "how far to look for patterns: none to all (default: all)"},
    {"opset", REWRITING, INTEGER(optimize.opset, 1, 1000), "N", "raise the model to this opset",
     .key = "opset"},
    {"opset", HN_EXPORT, .help = "the opset to export to (default: 20)"},
    {"max-optim-iterations", BUILDING, INTEGER(build.max_optim_iterations, 1, 100), "N",
     "the most rounds of optimizing (default: 3)", .key = "max_optim_iterations"},
    {"enable", REWRITING, OTHER(capability, optimize), "NAME", "switch a capability on"},
    {"disable", REWRITING, OTHER(capability, optimize), "NAME", "switch a capability off"},
    {"avoid-ops", REWRITING, LIST(operators, optimize.avoid_ops), "A,B",
     "operators that the target lacks: never create them, and replace them with simpler ones where "
     "possible",
     .key = "avoid_ops"},
    {"rule", REWRITING, OTHER(rule, optimize.extra_rules), "'A -> B'",
     "a rewrite of your own, such as 'Neg(Neg(x)) -> x'; repeatable", .key = "rules"},
    {"list-capabilities", HN_OPTIMIZE, FLAG(NULL), "list the capabilities; needs no model", 'l'},
    {"check-optim", HN_OPTIMIZE, SWITCH(optimize.check_optim),
     "show what would apply, and write nothing"},
    {"check-optim", HN_ANALYZE,
     .help = "list every capability that would apply, and whether the providers support what it "
             "makes"},
    {"why", HN_OPTIMIZE, TEXT(text, optimize.why), "NAME",
     "explain where a capability does not apply, and write nothing"},

    {.heading = "Budget"},
    {"max-kl", JUDGING, .most = 100, LIMIT(limit, HN_MEASURE_KL), "X",
     "for class scores and tokens: KL divergence (default: 0.01)", .key = "budget.max_kl"},
    {"max-binary-kl", JUDGING, .most = 100, LIMIT(limit, HN_MEASURE_BINARY_KL), "X",
     "for masks and independent probabilities: binary KL divergence (default: 0.01)",
     .key = "budget.max_binary_kl"},
    {"max-embedding-error", JUDGING, .most = 100, LIMIT(limit, HN_MEASURE_EMBEDDING), "X",
     "for embeddings: the error divided by the spread between samples (default: 0.04)",
     .key = "budget.max_embedding_error"},
    {"max-quantity-error", JUDGING, .most = 100, LIMIT(limit, HN_MEASURE_QUANTITY), "X",
     "for other numbers: the error divided by the spread, in the worst column (default: 0.05)",
     .key = "budget.max_quantity_error"},
    {"max-rank-error", JUDGING, .most = 2, LIMIT(limit, HN_MEASURE_RANK), "X",
     "for one score per example: 1 minus the rank correlation (default: 0.01)",
     .key = "budget.max_rank_error"},
    {"max-changed", JUDGING, .most = 1, LIMIT(limit, HN_MEASURE_CHANGED), "X",
     "for labels, tokens and boxes: the share that may change (default: 0.03)",
     .key = "budget.max_changed"},
    {"min-cosine", JUDGING, LIMIT(fraction, HN_MEASURE_COSINE), "C",
     "judge every output by its cosine instead", .key = "budget.min_cosine"},
    {"min-cosine", RUN,
     .help = "how close outputs must be to those that the data holds (default: within 0.1% of the "
             "largest)"},
    {"max-accuracy-drop", QUANTIZING, LIMIT(percentage, HN_MEASURE_ACCURACY), "P",
     "judge by labels instead: the points of top-1 accuracy, or of --metric, that may be lost",
     .key = "budget.max_accuracy_drop"},
    {"max-accuracy-drop", HN_ACCURACY,
     .help = "with --mode accuracy: exit 1 if the figure is more than P points worse than the "
             "reference's"},
    {"metric", QUANTIZING | HN_ACCURACY, TEXT(text, inputs.hub.metric), "NAME",
     "what labels measure: accuracy, f1, perplexity, spearman, miou, map or wer (default: the "
     "task's)",
     .key = "budget.metric"},
    {"output-kind", JUDGING, OTHER(output_kind, budget), "NAME=KIND",
     "classes, probabilities, embedding, quantity, decision or state (default: detected); "
     "repeatable",
     .key = "budget.output_kinds"},

    {.heading = "Recipe"},
    {"weight-type", QUANTIZING, WORD(recipe.weight_type, integer_types), "T",
     "int8, uint8, int16 or uint16", .key = "quant.weight_type", CALIBRATED | DYNAMIC},
    {"activation-type", QUANTIZING, WORD(recipe.activation_type, integer_types), "T",
     "int8, uint8, int16 or uint16", .key = "quant.activation_type", CALIBRATED},
    {"method", QUANTIZING, STATED(recipe.method_stated), WORD(recipe.method, hn_method_names),
     "NAME", "how ranges are chosen: minmax, entropy, percentile or mse",
     .key = "quant.calibration_method", CALIBRATED},
    {"percentile", QUANTIZING, .least = 50, REAL(percentage, recipe.percentile), "P",
     "the share of values that --method percentile keeps", .key = "quant.percentile", CALIBRATED},
    {"per-channel", QUANTIZING, TOGGLE(recipe.per_channel), "a scale for each channel of a weight",
     .key = "quant.per_channel", CALIBRATED},
    {"symmetric", QUANTIZING, TOGGLE(recipe.symmetric), "centre the ranges of activations on zero",
     .key = "quant.symmetric", CALIBRATED},
    {"bias-correction", QUANTIZING, TOGGLE(recipe.bias_correction),
     "cancel the mean error of rounded weights", .key = "quant.bias_correction", CALIBRATED},
    {"short-names", 0, SWITCH(recipe.short_names), .key = "quant.short_names", CALIBRATED},
    {"equalization", QUANTIZING, TOGGLE(recipe.equalization),
     "even out channels of very different size", .key = "quant.equalization", INTEGERS},
    {"reduce-range", QUANTIZING, STATED(recipe.range_stated), SWITCH(recipe.reduce_range),
     "keep int8 sums from saturating on x86 without VNNI (automatic on such a machine)",
     .key = "quant.reduce_range", AUTO | CALIBRATED | DYNAMIC},
    {"block-size", QUANTIZING, INTEGER(recipe.block_size, 1, INT32_MAX), "N",
     "weights that share a scale in int4 and w8 (default: 32)", .key = "quant.block_size", BLOCKS},
    {"activation-scale", QUANTIZING, STATED(recipe.scale_stated),
     WORD(recipe.activation_scale, hn_activation_scale_names), "NAME",
     "in dynamic int8: a scale for each token (the default), fixed where it can be, or one for the "
     "tensor",
     .key = "quant.activation_scale", DYNAMIC},
    {"float-channels", QUANTIZING, TOGGLE(recipe.float_channels),
     "in dynamic int8, multiply the few largest channels in float", .key = "quant.float_channels",
     AUTO | DYNAMIC},
    {"gptq", QUANTIZING, TOGGLE(recipe.gptq),
     "let later weights make up for the rounding of earlier ones", .key = "quant.gptq",
     AUTO | DYNAMIC | INT4},
    {"wide-head", QUANTIZING, TOGGLE(recipe.wide_head),
     "in int4, keep 8 bits for the projection onto the vocabulary", .key = "quant.wide_head", INT4},
    {"wide-nodes", QUANTIZING, LIST(names, recipe.wide_nodes), "A,B",
     "give these nodes 8-bit weights in int4, or 16-bit activations in int8",
     .key = "quant.wide_nodes", NARROW},
    {"op-types", QUANTIZING, LIST(names, recipe.op_types), "A,B", "quantize only these operators",
     .key = "quant.op_types_to_quantize", QUANTIZED},
    {"exclude-nodes", QUANTIZING, LIST(names, recipe.exclude_nodes), "A,B",
     "leave these nodes as they are", .key = "quant.nodes_to_exclude", QUANTIZED},
    {"calibration-samples", 0, INTEGER(recipe.calibration_samples, 1, 1000000),
     .key = "quant.calibration_samples", QUANTIZED},
    {"calibration-load", QUANTIZING, LIST(files, recipe.calibration_load), "FILE...",
     "merge these calibration statistics, and do not calibrate",
     .key = "quant.calibration_load_path", QUANTIZED, "the statistics"},
    {"calibration-save", QUANTIZING, TEXT(output, recipe.calibration_save), "FILE",
     "write the calibration statistics", .key = "quant.calibration_save_path", QUANTIZED},

    {.heading = "Timing"},
    {"warmup", TIMING, INTEGER(repeat.warmup, 0, 1000000), "N",
     "runs before the timed ones (default: a few)"},
    {"iterations", TIMING, INTEGER(repeat.iterations, 1, HN_MOST_ITERATIONS), "N",
     "timed runs (default: as many as fit two seconds)"},
    {"iterations", RUN, .help = "run each sample N times"},
    {"iterations", HN_WINML, .help = "or -iterations: how often to run each"},
    {"duration", PERF, REAL(seconds, repeat.duration), "SECONDS",
     "how long to time, in place of --iterations"},
    {"loads", PERF, INTEGER(repeat.loads, 1, HN_MOST_LOADS), "N",
     "load the model N times, and divide the runs among the loads (default: 1, or up to 6 to "
     "compare)"},
    {"batch-size", PERF, OTHER(batch_sizes, repeat.batch_sizes), "N,N",
     "time at each of these batch sizes"},
    {"batch-size", HN_REPORT, .help = "the batch sizes to time (default: 1,2,4,8)"},
    {"levels", PERF, SWITCH(repeat.levels),
     "time at each of ONNX Runtime's four optimization levels, and count its nodes there"},
    {"save-levels", HN_PERF, TEXT(path, perf.save_levels), "DIR",
     "the same, and save each level's model"},
    {"op-tracing", HN_PERF, SWITCH(perf.op_tracing),
     "show the time of each operator and of the slowest nodes"},
    {"trace", HN_PERF, TEXT(output, perf.trace), "FILE",
     "the same, and write a timeline that Perfetto opens"},
    {"top-k", HN_PERF, INTEGER(perf.top_k, 1, 1000000), "N",
     "how many of the slowest nodes to show (default: 10)"},
    {"monitor", HN_PERF, SWITCH(perf.monitor), "show the use of CPU and memory as it goes"},

    {.heading = "Inputs"},
    {"input-data", HN_RUNNING, TEXT(samples, inputs.data), "PATH",
     "samples: text, pictures or sound for a Hugging Face model; tensors in an .npz, .npy, JSON, "
     "JSON Lines or CSV file or in test_data_set_N folders; or a folder of JPEG, PNG, BMP or WebP "
     "images (default: generated ones)",
     .key = "inputs.data", .reads = "the samples"},
    {"model-id", PREPARING, TEXT(source, inputs.hub.model_id), "ID",
     "the Hugging Face model, or folder, whose tokenizer or processor prepares the samples "
     "(default: the files beside the model)",
     .key = "inputs.model_id", .reads = "the processor"},
    {"task", PREPARING | HN_EXPORT, TEXT(text, inputs.hub.task), "TASK",
     "such as text-classification or object-detection (default: the model's own)", 't',
     .key = "inputs.task"},
    {"dataset", PREPARING, TEXT(source, inputs.hub.dataset), "NAME",
     "take the samples from this Hugging Face data set, or folder (default with --task: its usual "
     "set)",
     .key = "inputs.dataset", .reads = "the data set"},
    {"dataset-name", PREPARING, TEXT(text, inputs.hub.subset), "NAME",
     "the data set's subset, such as mrpc", .key = "inputs.subset"},
    {"dataset-revision", PREPARING, TEXT(text, inputs.hub.revision), "REF", "its branch or commit",
     .key = "inputs.revision"},
    {"split", PREPARING, TEXT(text, inputs.hub.split), "NAME",
     "its split (default: validation, else train)", .key = "inputs.split"},
    {"column", PREPARING, LIST(columns, inputs.hub.columns), "[ROLE=]NAME",
     "the column of the text, text_pair, image, audio or label (default: by its name); repeatable",
     .key = "inputs.columns"},
    {"labels", QUANTIZING, TEXT(path, inputs.labels), "FILE",
     "labels for measuring accuracy (default: those of --input-data)", .key = "inputs.labels",
     .reads = "the labels"},
    {"labels", HN_ACCURACY,
     .help = "with --mode accuracy: text, CSV, JSON or .npy (default: the samples' own labels, or "
             "the images' folders)"},
    {"labels", HN_RUN, .help = "the names of the classes: one on each line, or JSON"},
    {"samples", HN_OPTIMIZE | HN_COMPILE | EVAL | HN_REPORT, INTEGER(inputs.samples, 1, 1000000),
     "N", "how many samples to compare on", .key = "inputs.samples"},
    {"samples", QUANTIZING,
     .help = "how many samples to use; a quarter is held out to measure the error"},
    {"samples", RUN, .help = "how many samples to run (default: all given, or one)"},
    {"generate-missing", HN_RUNNING, SWITCH(inputs.generate_missing),
     "generate the inputs that the samples lack", .key = "inputs.generate_missing"},
    {"seed", HN_RUNNING, INTEGER(inputs.seed, 0, INT64_MAX), "N",
     "for generated inputs (default: 0)", .key = "inputs.seed"},
    {"dim", HN_RUNNING, OTHER(dim, inputs.sizes), "NAME=N", "fix a named dimension; repeatable",
     .key = "inputs.dims"},
    {"dim", INSPECT, .help = "fix a named dimension, for FLOPs and shapes; repeatable"},
    {"dim", HN_ANALYZE, .help = "judge the model as if this dimension were fixed; repeatable"},
    {"shape", HN_RUNNING | INSPECT | HN_ANALYZE, OTHER(shape, inputs.sizes), "INPUT=AxB",
     "fix an input's shape, as in x=1x3x224x224; repeatable", .key = "inputs.shapes"},
    {"resize", HN_RUNNING, INTEGER(inputs.image.resize, 1, 16384), "N",
     "scale an image's shorter side to N before cropping its centre (default: just enough to cover "
     "the input)",
     .key = "inputs.resize"},
    {"color", HN_RUNNING, WORD(inputs.image.color, colors), "ORDER",
     "an image's channels: rgb (default), bgr, gray or yuv. Without --input-data, generates images",
     .key = "inputs.color"},
    {"layout", HN_RUNNING, WORD(inputs.image.layout, layouts), "AXES",
     "an image's axes: nchw or nhwc (default: by the input's shape)", .key = "inputs.layout"},
    {"scale", HN_RUNNING, .least = 1, OTHER(channels, inputs.image.scale), "S",
     "multiply pixels by S (default: 1/255 for floats, else 1)", .key = "inputs.scale"},
    {"mean", HN_RUNNING, OTHER(channels, inputs.image.mean), "R,G,B",
     "then subtract this; one number serves all channels", .key = "inputs.mean"},
    {"std", HN_RUNNING, .least = 1, OTHER(channels, inputs.image.std), "R,G,B",
     "then divide by this", .key = "inputs.std"},
    {"stretch", PERF | RUN | HN_WINML, STATED(inputs.image.stretch),
     WORD(inputs.image.filter, filters), "FILTER"},
    {"keep-levels", PERF | RUN, SWITCH(inputs.image.keep_levels)},

    {.heading = "Runtime"},
    {"ep", HN_RUNNING, TEXT(providers, target.provider), "NAME",
     "the execution provider: cpu, cuda, qnn, openvino, dml, tensorrt and others, or a plugin's "
     "full name; `hone sys` lists the installed ones",
     .key = "target.provider"},
    {"ep", HN_ANALYZE, .value = "NAMES",
     "all, or some of cpu, cuda, dml, qnn, openvino, tensorrt, vitisai, migraphx, coreml, webgpu "
     "and plugins' full names, between commas (default: the installed ones)"},
    {"ep", HN_SYSTEM, .help = "try only this provider, and exit 1 if it is unavailable"},
    {"device", HN_RUNNING, TEXT(device, target.device), "KIND",
     "auto, cpu, gpu or npu; without --ep, takes the first installed provider that has one", 'd',
     .key = "target.device"},
    {"device", HN_ANALYZE, .help = "auto, cpu, gpu or npu, or all for each in turn"},
    {"ep-options", HN_RUNNING | HN_ANALYZE | HN_SYSTEM, LIST(provider_settings, target.settings),
     "KEY=VALUE", "a setting of the provider; repeatable", .key = "target.provider_options"},
    {"ep-library", HN_RUNNING | HN_ANALYZE | HN_SYSTEM, LIST(libraries, target.libraries), "FILE",
     "a provider's plugin, unless it is installed beside the runtime's wheel; repeatable",
     .key = "target.libraries", .reads = "a provider's library"},
    {"custom-ops", HN_RUNNING | HN_ANALYZE, LIST(libraries, target.custom_ops), "FILE",
     "a library of the model's own operators; repeatable", .key = "target.custom_ops",
     .reads = "a library of operators"},
    {"no-kernels", EVAL | PERF | RUN | HN_REPORT, SWITCH(target.no_kernels),
     "run a model that uses hone's kernels without them", .key = "target.no_kernels"},
    {"no-kernels", BUILDING, .help = "make no second model with hone's kernels"},
    {"reference-ep", HN_OPTIMIZE | HN_QUANTIZE | HN_COMPILE,
     TEXT(reference_provider, target.reference_provider), "NAME",
     "the provider that runs the original, for comparing with --ep (default: cpu)"},
    {"reference-ep", EVAL,
     .help = "the provider that runs the reference (default: cpu); without --reference, the same "
             "model runs on both providers"},
    {"reference-device", EVAL, TEXT(reference_device, target.reference_device), "KIND",
     "the device that runs the reference: auto, cpu, gpu or npu"},
    {"threads", HN_RUNNING, INTEGER(target.threads, 1, 1024), "N",
     "threads to run a model on (default: one per core)", .key = "target.threads"},
    {"bind", PERF | RUN | HN_WINML, WORD(repeat.bind, hn_bind_names), "WHERE",
     "keep the inputs in the memory of the cpu (default) or of the device"},
    {"timeout", HN_RUNNING, INTEGER(children.timeout, 1, 1000000), "SECONDS",
     "how long to wait for the runtime, or for a child process that uses it"},
    {"timeout", HN_ANALYZE, .help = "how long a provider may take to answer (default: 900)"},
    {"timeout", HN_SYSTEM, .help = "how long a provider may take (default: 60)"},
    {"in-process", HN_ANALYZE | HN_COMPILE | HN_BUILD | HN_SYSTEM, SWITCH(children.in_process),
     "let a provider work in this process, where its messages and crashes show"},
    {"ort-lib", HN_RUNNING | HN_ANALYZE | HN_SYSTEM, LIST(libraries, target.runtimes), "FILE",
     "ONNX Runtime's library (default: HONE_ORT_LIB, else the one that hone finds)",
     .reads = "the runtime's library"},
    {"program", 0, TEXT(path, children.program)},
    {"python", 0, TEXT(text, children.python)},

    {.heading = "Output"},
    {"json", HN_EVERY_STAGE, FLAG(NULL), "print the result as one JSON document"},
    {"quiet", HN_EVERY_STAGE, FLAG(NULL), "print only the result and errors", 'q'},
    {"verbose", HN_EVERY_STAGE, FLAG(NULL), "explain each step", 'v'},
    {"log-file", HN_EVERY_STAGE, FLAG("FILE"), "append every message, with its time and stage"},
    {"no-color", HN_EVERY_STAGE, FLAG(NULL)},
    {"help", HN_EVERY_STAGE, FLAG(NULL), "print this help", 'h'},
};

_Static_assert(HN_COUNT(table) <= HN_MOST_FLAGS, "raise HN_MOST_FLAGS");

/* Reading the table */

const hn_option *hn_next_option(const hn_option *previous)
{
    for (const hn_option *row = previous ? previous + 1 : table; row < table + HN_COUNT(table);
         row++)
        if (row->type)
            return row;
    return NULL;
}

const hn_option *hn_option_named(const char *name)
{
    const hn_option *option = hn_next_option(NULL);
    while (option && !hn_streq(option->name, name))
        option = hn_next_option(option);
    return option;
}

size_t hn_options_offered(unsigned stages, hn_option *out)
{
    size_t count = 0;
    hn_option first = {.name = ""}; /* of the rows that have the same name */
    for (const hn_option *row = table; row < table + HN_COUNT(table); row++) {
        const char *heading = row->heading ? row->heading : first.heading;
        if (row->name && !hn_streq(row->name, first.name))
            first = *row;
        first.heading = heading;
        if (!row->name || !(row->stages & stages))
            continue;
        if (count && out[count - 1].name == first.name) {
            out[count - 1].stages |= row->stages;
        } else {
            hn_option *option = &out[count++];
            *option = first;
            option->stages = row->stages;
            option->value = row->value ? row->value : first.value;
            option->help = row->help ? row->help : first.help;
            option->flag_only |= row->flag_only;
        }
    }
    return count;
}

unsigned hn_stage_named(const char *name)
{
    static const char *const names[] = {
        "inspect",    "diff",    "analyze",  "optimize", "quantize",    "extract",
        "compile",    "compare", "accuracy", "perf",     "perf_folder", "run",
        "run_folder", "report",  "config",   "build",    "system",      "export"};
    _Static_assert(1 << HN_COUNT(names) == HN_WINML, "each stage before it needs its name");
    for (size_t i = 0; i < HN_COUNT(names); i++)
        if (hn_streq(name, names[i]))
            return 1U << i;
    return 0;
}
