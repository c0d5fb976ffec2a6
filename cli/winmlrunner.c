/* WinMLRunner's spellings, which become the flags of a run over a folder. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "commands.h"
#include "hone/files.h"
#include "hone/run.h"

typedef enum group { DEVICE, BINDING, INPUT, GROUP_COUNT, NO_GROUP } group;

/* The members of a group are the values of one --each. Any other stands for a flag, or for none. */
static const struct {
    const char *spelling;
    group group;
    const char *meaning;
} spellings[] = {
    {"-model", NO_GROUP, "--model"},
    {"-folder", NO_GROUP, "--folder"},
    {"-perf", NO_GROUP, "--perf"},
    {"-PerfOutput", NO_GROUP, "--csv"},
    {"-BaseOutputPath", NO_GROUP, "--base-folder"},
    {"-PerIterationPath", NO_GROUP, "--outputs-folder"},
    {"-SaveTensorData", NO_GROUP, "--save-outputs"},
    {"-TopK", NO_GROUP, "--top"},
    {"-iterations", NO_GROUP, "--iterations"},
    {"-input", NO_GROUP, "--input-data"},
    {"-InputImageFolder", NO_GROUP, "--input-data"},
    {"-AutoScale", NO_GROUP, "--stretch"},
    {"-Terse", NO_GROUP, "--quiet"},
    {"-debug", NO_GROUP, "--debug"},
    {"-DebugEvaluate", NO_GROUP, "--verbose"},
    {"-CreateDeviceInWinML", NO_GROUP, NULL},
    {"-version", NO_GROUP, "--version"},
    {"-help", NO_GROUP, "--help"},
    {"-CPU", DEVICE, "cpu"},
    {"-GPU", DEVICE, "gpu"},
    {"-GPUHighPerformance", DEVICE, "gpu-high-performance"},
    {"-GPUMinPower", DEVICE, "gpu-min-power"},
    {"-CPUBoundInput", BINDING, "cpu"},
    {"-GPUBoundInput", BINDING, "device"},
    {"-tensor", INPUT, "default"},
    {"-RGB", INPUT, "rgb"},
    {"-BGR", INPUT, "bgr"},
};

enum { SPELLING_COUNT = sizeof spellings / sizeof *spellings };

static const char *const varied[GROUP_COUNT] = {"device", "bind", "color"};

const char *cli_winml_spelling(size_t index)
{
    return index < SPELLING_COUNT ? spellings[index].spelling : NULL;
}

/* SPELLING_COUNT if it is none. */
static size_t find_spelling(const char *word)
{
    size_t i = 0;
    while (i < SPELLING_COUNT && !cli_same_word(word, spellings[i].spelling))
        i++;
    return i;
}

bool cli_is_winml(const char *word)
{
    bool is_verbosity = word[0] == '-' && !word[1 + strspn(word + 1, "v")];
    return (word[0] == '-' && word[1] >= 'A' && word[2] && !is_verbosity) ||
           strcmp(word, "/?") == 0;
}

static hone_status unknown_spelling(const char *word, hone_error *err)
{
    cli_word foreign = {0};
    snprintf(foreign.name, sizeof foreign.name, "%s", word);
    CLI_TRY(cli_refuse_foreign(cli_winml.name, word, &foreign, err));
    cli_guess nearest = cli_guess_for(word + 1, strlen(word + 1));
    for (size_t i = 0; i < SPELLING_COUNT; i++)
        cli_consider(&nearest, spellings[i].spelling + 1);
    if (nearest.best)
        return cli_fail(err, "unknown flag %s; did you mean -%s?", word, nearest.best);
    return cli_fail(err, "unknown flag %s; 'hone -help' lists WinMLRunner's spellings", word);
}

static hone_status vary(cli_call *call, group kind, const bool *given, hone_error *err)
{
    char text[128] = "";
    size_t size = 0;
    for (size_t i = 0; i < SPELLING_COUNT; i++) {
        if (given[i] && spellings[i].group == kind)
            size +=
                (size_t)snprintf(text + size, sizeof text - size, "%s%c%s",
                                 size ? "" : varied[kind], size ? ',' : '=', spellings[i].meaning);
    }
    if (size && cli_value(call, varied[kind]))
        return cli_fail(err, "--%s and WinMLRunner's spellings for it cannot be mixed",
                        varied[kind]);
    if (size)
        return hone_options_set(call->options, "each", text, err);
    if (kind == DEVICE && !cli_value(call, "device") && !cli_value(call, "ep"))
        return hone_options_set(call->options, "each", "device=cpu,gpu-if-any", err);
    return HONE_OK;
}

/* A relative name starts from `folder`, which may be NULL. */
static hone_status join(char *path, const char *folder, const char *name, hone_error *err)
{
    bool within = folder && *folder && name[0] != '/';
    if (snprintf(path, FILENAME_MAX, "%s%s%s", within ? folder : "", within ? "/" : "", name) <
        FILENAME_MAX)
        return HONE_OK;
    return cli_fail(err, "a path is too long: %.200s...", path);
}

/* A name that no file has yet. */
static hone_status name_new_file(char *path, const char *folder, const char *stem,
                                 const char *extension, hone_error *err)
{
    char moment[32], name[96];
    strftime(moment, sizeof moment, "%Y%m%d-%H%M%S", localtime(&(time_t){time(NULL)}));
    snprintf(name, sizeof name, "%s-%s%s", stem, moment, extension);
    for (int number = 2;; number++) {
        CLI_TRY(join(path, folder, name, err));
        if (!cli_exists(path))
            return HONE_OK;
        snprintf(name, sizeof name, "%s-%s-%d%s", stem, moment, number, extension);
    }
}

static hone_status name_files(cli_call *call, bool wants_csv, hone_error *err)
{
    static char csv[FILENAME_MAX], trace[FILENAME_MAX];
    const char *base = cli_value(call, "base-folder"), *named = cli_value(call, "csv");
    if (named || wants_csv) {
        CLI_TRY(named ? join(csv, base, named, err)
                      : name_new_file(csv, base, "hone-perf", ".csv", err));
        cli_set_value(call, "csv", csv);
    }
    if (cli_value(call, "debug") && !cli_value(call, "log-file")) {
        CLI_TRY(name_new_file(trace, base, "hone-trace", ".log", err));
        cli_set_value(call, "log-file", trace);
    }
    return HONE_OK;
}

typedef struct translation {
    const char **plain; /* where the next word goes */
    bool given[SPELLING_COUNT];
    char scale[32];
} translation;

static bool is_value(const char *word)
{
    return word && word[0] != '-';
}

/* Steps over the next word if it is this one. */
static bool skip(char *const **words, const char *expected)
{
    bool found = (*words)[1] && cli_same_word((*words)[1], expected);
    *words += found;
    return found;
}

/* WinMLRunner divides by its scale, and hone multiplies. */
static hone_status translate_normalize(translation *t, char *const **words, hone_error *err)
{
    static const char *const flags[] = {"--scale", "--mean", "--std"};
    char *const *values = *words + 1, *end = NULL;
    bool complete = is_value(values[0]) && is_value(values[1]) && is_value(values[2]);
    if (!complete || !(strtod(values[0], &end) > 0) || *end)
        return cli_fail(err, "-Tensor Normalize takes a scale, means and deviations, as in 255 "
                             "0.485,0.456,0.406 0.229,0.224,0.225");
    snprintf(t->scale, sizeof t->scale, "1/%s", values[0]);
    for (size_t i = 0; i < 3; i++) {
        *t->plain++ = flags[i];
        *t->plain++ = i ? values[i] : t->scale;
    }
    *words += 3;
    return HONE_OK;
}

/* The flag at **words, with the words after it that hone's flag would not take. */
static hone_status translate_flag(translation *t, size_t index, char *const **words,
                                  hone_error *err)
{
    const char *word = **words, *next = (*words)[1];
    t->given[index] = true;
    bool may_stand_alone =
        cli_same_word(word, "-PerfOutput") || cli_same_word(word, "-BaseOutputPath");
    if (spellings[index].group == NO_GROUP && spellings[index].meaning &&
        (!may_stand_alone || is_value(next)))
        *t->plain++ = spellings[index].meaning;
    if (cli_same_word(word, "-perf") && skip(words, "all"))
        *t->plain++ = "--all-figures";
    if (cli_same_word(word, "-tensor") && !skip(words, "Identity") && skip(words, "Normalize"))
        return translate_normalize(t, words, err);
    if (!cli_same_word(word, "-SaveTensorData"))
        return HONE_OK;
    if (skip(words, "All"))
        *t->plain++ = "--every-iteration";
    else if (!skip(words, "First"))
        return cli_fail(err, "-SaveTensorData takes First or All");
    if (is_value((*words)[1])) /* where older versions have the folder */
        *t->plain++ = "--outputs-folder";
    return HONE_OK;
}

static hone_status translate(translation *t, char *const *words, hone_error *err)
{
    for (; *words; words++) {
        size_t index = find_spelling(strcmp(*words, "/?") == 0 ? "-help" : *words);
        if (index < SPELLING_COUNT)
            CLI_TRY(translate_flag(t, index, &words, err));
        else if (cli_is_winml(*words))
            return unknown_spelling(*words, err);
        else
            *t->plain++ = *words;
    }
    return HONE_OK;
}

static bool was_given(const translation *t, const char *spelling)
{
    return t->given[find_spelling(spelling)];
}

/* Only for a warning: the library tells an image by its content. */
static bool seems_images(const cli_call *call, const translation *t)
{
    static const char *const extensions[] = {".png", ".jpg", ".jpeg", ".bmp", ".webp", NULL};
    for (const char *const *extension = extensions; *extension && was_given(t, "-input");
         extension++) {
        if (cli_has_extension(cli_value(call, "input-data"), *extension))
            return true;
    }
    return was_given(t, "-InputImageFolder");
}

static hone_status settle(cli_call *call, const translation *t, hone_error *err)
{
    if (!cli_value(call, "model") == !cli_value(call, "folder"))
        return cli_fail(err, "give either -model FILE or -folder DIR");
    if (was_given(t, "-input") && was_given(t, "-InputImageFolder"))
        return cli_fail(err, "give either -Input FILE or -InputImageFolder DIR");
    bool has_input = was_given(t, "-input") || was_given(t, "-InputImageFolder");
    if (cli_value(call, "stretch") && (!has_input || cli_value(call, "resize")))
        return cli_fail(
            err,
            "-AutoScale is for the images of -Input or -InputImageFolder, in place of --resize");
    if (cli_value(call, "outputs-folder") && !cli_value(call, "save-outputs"))
        return cli_fail(err, "-PerIterationPath is the folder for -SaveTensorData; add that");
    if (cli_value(call, "save-outputs"))
        CLI_TRY(hone_options_set(call->options, "elements", "true", err));
    /* WinMLRunner hands a model the levels of an image as they are. */
    if (has_input && !cli_value(call, "mean") && !cli_value(call, "std"))
        CLI_TRY(hone_options_set(call->options, "keep-levels", "true", err));
    for (int kind = 0; kind < GROUP_COUNT; kind++)
        CLI_TRY(vary(call, (group)kind, t->given, err));
    if (seems_images(call, t) && !was_given(t, "-RGB") && !was_given(t, "-BGR") &&
        !cli_value(call, "color") && !cli_value(call, "quiet"))
        cli_log_message(call->log, HONE_LOG_WARNING, "run",
                        "the model gets the images as RGB; give -BGR if it was made for that "
                        "order, or else -RGB");
    return name_files(call, cli_value(call, "perf") || was_given(t, "-PerfOutput"), err);
}

hone_status cli_parse_winml(cli_call *call, char *const *words, hone_error *err)
{
    static translation t; /* the call keeps its scale */
    size_t count = 0;
    while (words[count])
        count++;
    const char **plain = t.plain = (const char **)calloc(2 * count + 1, sizeof *plain);
    hone_status status = plain ? translate(&t, words, err) : cli_fail(err, "out of memory");
    if (status == HONE_OK)
        status = cli_parse(call, (char *const *)plain, err);
    free((void *)plain);
    if (status != HONE_OK || cli_value(call, "help") || cli_value(call, "version"))
        return status;
    return settle(call, &t, err);
}

static hone_status name_outputs(const cli_call *call, char *path, hone_error *err)
{
    const char *base = cli_value(call, "base-folder"), *own = cli_value(call, "outputs-folder");
    char folder[FILENAME_MAX];
    if (own)
        CLI_TRY(join(folder, base, own, err));
    CLI_TRY(name_new_file(path, own ? folder : base, "hone-outputs", ".csv", err));
    return hone_prepare_files(&(hone_file){path, HONE_FILE_WRITE, true}, 1, NULL, err);
}

static hone_status run_winml(cli_call *call, hone_error *err)
{
    if (cli_value(call, "version")) {
        printf("hone %s\n", hone_version());
        return HONE_OK;
    }
    const char *csv = cli_value(call, "csv");
    char outputs[FILENAME_MAX] = "";
    if (cli_value(call, "save-outputs"))
        CLI_TRY(name_outputs(call, outputs, err));
    CLI_TRY(cli_run_folder(call, cli_value(call, "perf") != NULL, csv, err));
    if (csv)
        cli_log_written(call->log, csv);
    if (*outputs) {
        CLI_TRY(hone_result_save_outputs(call->result, outputs, err));
        cli_log_written(call->log, outputs);
    }
    if (cli_value(call, "debug"))
        cli_log_written(call->log, cli_value(call, "log-file"));
    return HONE_OK;
}

static const cli_flag winml_flags[] = {
    {"model", 0, CLI_OWN, "FILE", "or -model: the model to run"},
    {"folder", 0, CLI_OWN, "DIR", "or -folder: run each model in DIR"},
    {"perf", 0, CLI_OWN, NULL, "or -perf: time each run, and write hone-perf-DATE.csv"},
    {"csv", 0, CLI_OWN, "FILE", "or -PerfOutput: where to write the CSV"},
    {"iterations", 0, CLI_OPTION, "N", "or -iterations: how often to run each"},
    {"debug", 0, CLI_OWN, NULL, "or -debug: write each step to hone-trace-DATE.log"},
    {"top", 0, CLI_OPTION, "K", "or -TopK: show the K largest values of each output"},
    {"save-outputs", 0, CLI_OWN, NULL,
     "or -SaveTensorData First|All: write the outputs to hone-outputs-DATE.csv"},
    {"outputs-folder", 0, CLI_OWN, "DIR", "or -PerIterationPath: where to write that"},
    {"base-folder", 0, CLI_OWN, "DIR", "or -BaseOutputPath: where the CSV files and the trace go"},
    {"version", 0, CLI_OWN, NULL, NULL},
    CLI_HIDDEN_SWITCH("all-figures"),
    CLI_HIDDEN_SWITCH("every-iteration"),
    CLI_STRETCH_FLAG,
    CLI_BIND_FLAG,
    {0},
};

const cli_command cli_winml = {
    .name = "-model",
    .summary = "Run models with WinMLRunner's spellings",
    .usage = "FILE | -folder DIR [FLAGS]",
    .description =
        "Takes WinMLRunner's spellings in any letter case, and hone's own flags beside them. "
        "Devices: -CPU, -GPU, -GPUHighPerformance, -GPUMinPower (default: the CPU and any GPU). "
        "Binding: -CPUBoundInput, -GPUBoundInput. Input: -tensor, -RGB, -BGR, and -input for a "
        "file or -InputImageFolder. Given several of a group, every combination is run. -AutoScale "
        "Nearest|Linear|Cubic|Fant stretches images. -perf all "
        "prints every figure, and -Terse no messages.",
    .examples = "  hone -model model.onnx -CPU\n"
                "  hone -folder models -perf -iterations 3 -CPU -GPU -RGB -BGR\n",
    .groups = {{"Flags", winml_flags}, {"Inputs", cli_input_flags}, {"Runtime", cli_runtime_flags}},
    .run = run_winml,
};
