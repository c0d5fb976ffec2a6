/* WinMLRunner's spellings, which become the flags of a run over a folder. */
#include "base/number.h"
#include "cli.h"
#include "hone/files.h"
#include "hone/run.h"
#include "os/path.h"
#include "os/trace.h"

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
    while (i < SPELLING_COUNT && !hn_streq_nocase(word, spellings[i].spelling))
        i++;
    return i;
}

bool cli_is_winml(const char *word)
{
    bool is_verbosity = word[0] == '-' && !word[1 + strspn(word + 1, "v")];
    return (word[0] == '-' && word[1] >= 'A' && word[2] && !is_verbosity) || hn_streq(word, "/?");
}

static hone_status unknown_spelling(hn_arena *arena, const char *word, hone_error *err)
{
    HN_TRY(cli_refuse_foreign(cli_winml.name, word, &(cli_word){.name = word}, err));
    hn_strings names = {0};
    for (size_t i = 0; i < SPELLING_COUNT; i++)
        HN_PUSH(arena, names, spellings[i].spelling + 1);
    const char *nearest = hn_nearest(word + 1, names.items, names.count);
    if (nearest)
        return cli_fail(err, "unknown flag %s; did you mean -%s?", word, nearest);
    return cli_fail(err, "unknown flag %s; 'hone -help' lists WinMLRunner's spellings", word);
}

static hone_status vary(cli_call *call, group kind, const bool *given, hone_error *err)
{
    hn_text list = {.arena = call->arena};
    for (size_t i = 0; i < SPELLING_COUNT; i++) {
        if (given[i] && spellings[i].group == kind)
            hn_text_printf(&list, "%s%c%s", list.size ? "" : varied[kind], list.size ? ',' : '=',
                           spellings[i].meaning);
    }
    if (list.size && cli_value(call, varied[kind]))
        return cli_fail(err, "--%s and WinMLRunner's spellings for it cannot be mixed",
                        varied[kind]);
    if (list.size)
        return hone_options_set(call->options, "each", hn_text_string(&list), err);
    if (kind == DEVICE && !cli_value(call, "device") && !cli_value(call, "ep"))
        return hone_options_set(call->options, "each", "device=cpu,gpu-if-any", err);
    return HONE_OK;
}

/* A relative name starts from `folder`, which may be NULL. */
static const char *join(hn_arena *arena, const char *folder, const char *name)
{
    return folder && !hn_path_root_size(name) ? hn_path_join(arena, folder, name) : name;
}

/* A name that no file has yet. */
static const char *new_file(hn_arena *arena, const char *folder, const char *stem,
                            const char *extension)
{
    char moment[32];
    strftime(moment, sizeof moment, "%Y%m%d-%H%M%S", localtime(&(time_t){time(NULL)}));
    const char *path = join(arena, folder, hn_format(arena, "%s-%s%s", stem, moment, extension));
    for (int number = 2; hn_path_exists(path); number++)
        path = join(arena, folder, hn_format(arena, "%s-%s-%d%s", stem, moment, number, extension));
    return path;
}

static void name_files(cli_call *call, bool wants_csv)
{
    hn_arena *arena = call->arena;
    const char *base = cli_value(call, "base-folder"), *named = cli_value(call, "csv");
    if (named || wants_csv)
        cli_set_value(call, "csv",
                      named ? join(arena, base, named)
                            : new_file(arena, base, "hone-perf", ".csv"));
    if (cli_value(call, "debug") && !cli_value(call, "log-file"))
        cli_set_value(call, "log-file", new_file(arena, base, "hone-trace", ".log"));
}

typedef struct translation {
    hn_arena *arena;
    hn_strings plain; /* hone's own words */
    bool given[SPELLING_COUNT];
} translation;

static bool is_value(const char *word)
{
    return word && word[0] != '-';
}

/* Steps over the next word if it is this one. */
static bool skip(const char *const **words, const char *expected)
{
    bool found = (*words)[1] && hn_streq_nocase((*words)[1], expected);
    *words += found;
    return found;
}

/* WinMLRunner divides by its scale, and hone multiplies. */
static hone_status translate_normalize(translation *t, const char *const **words, hone_error *err)
{
    static const char *const flags[] = {"--scale", "--mean", "--std"};
    const char *const *values = *words + 1;
    double scale = 0;
    bool complete = is_value(values[0]) && is_value(values[1]) && is_value(values[2]);
    const char *end = complete ? hn_read_real(values[0], &scale) : NULL;
    if (!end || *end || !(scale > 0))
        return cli_fail(err, "-Tensor Normalize takes a scale, means and deviations, as in 255 "
                             "0.485,0.456,0.406 0.229,0.224,0.225");
    for (size_t i = 0; i < 3; i++) {
        HN_PUSH(t->arena, t->plain, flags[i]);
        HN_PUSH(t->arena, t->plain, i ? values[i] : hn_format(t->arena, "1/%s", values[0]));
    }
    *words += 3;
    return HONE_OK;
}

/* The flag at **words, with the words after it that hone's flag would not take. */
static hone_status translate_flag(translation *t, size_t index, const char *const **words,
                                  hone_error *err)
{
    const char *word = **words, *next = (*words)[1];
    t->given[index] = true;
    bool may_stand_alone =
        hn_streq_nocase(word, "-PerfOutput") || hn_streq_nocase(word, "-BaseOutputPath");
    if (spellings[index].group == NO_GROUP && spellings[index].meaning &&
        (!may_stand_alone || is_value(next)))
        HN_PUSH(t->arena, t->plain, spellings[index].meaning);
    if (hn_streq_nocase(word, "-perf") && skip(words, "all"))
        HN_PUSH(t->arena, t->plain, "--all-figures");
    if (hn_streq_nocase(word, "-tensor") && !skip(words, "Identity") && skip(words, "Normalize"))
        return translate_normalize(t, words, err);
    if (!hn_streq_nocase(word, "-SaveTensorData"))
        return HONE_OK;
    if (skip(words, "All"))
        HN_PUSH(t->arena, t->plain, "--every-iteration");
    else if (!skip(words, "First"))
        return cli_fail(err, "-SaveTensorData takes First or All");
    if (is_value((*words)[1])) /* where older versions have the folder */
        HN_PUSH(t->arena, t->plain, "--outputs-folder");
    return HONE_OK;
}

static hone_status translate(translation *t, const char *const *words, hone_error *err)
{
    for (; *words; words++) {
        size_t index = find_spelling(hn_streq(*words, "/?") ? "-help" : *words);
        if (index < SPELLING_COUNT)
            HN_TRY(translate_flag(t, index, &words, err));
        else if (cli_is_winml(*words))
            return unknown_spelling(t->arena, *words, err);
        else
            HN_PUSH(t->arena, t->plain, *words);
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
        if (hn_ends_with_nocase(cli_value(call, "input-data"), *extension))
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
        HN_TRY(hone_options_set(call->options, "elements", "true", err));
    /* WinMLRunner hands a model the levels of an image as they are. */
    if (has_input && !cli_value(call, "mean") && !cli_value(call, "std"))
        HN_TRY(hone_options_set(call->options, "keep-levels", "true", err));
    for (int kind = 0; kind < GROUP_COUNT; kind++)
        HN_TRY(vary(call, (group)kind, t->given, err));
    if (seems_images(call, t) && !was_given(t, "-RGB") && !was_given(t, "-BGR") &&
        !cli_value(call, "color") && !cli_value(call, "quiet"))
        cli_log_message(call->log, HONE_LOG_WARNING, "run",
                        "the model gets the images as RGB; give -BGR if it was made for that "
                        "order, or else -RGB");
    name_files(call, cli_value(call, "perf") || was_given(t, "-PerfOutput"));
    return HONE_OK;
}

hone_status cli_parse_winml(cli_call *call, const char *const *words, hone_error *err)
{
    translation t = {.arena = call->arena};
    HN_TRY(translate(&t, words, err));
    HN_PUSH(t.arena, t.plain, NULL);
    HN_TRY(cli_parse(call, t.plain.items, err));
    return cli_value(call, "help") || cli_value(call, "version") ? HONE_OK : settle(call, &t, err);
}

static hone_status name_outputs(const cli_call *call, const char **path, hone_error *err)
{
    const char *base = cli_value(call, "base-folder"), *own = cli_value(call, "outputs-folder");
    *path =
        new_file(call->arena, own ? join(call->arena, base, own) : base, "hone-outputs", ".csv");
    return hone_prepare_files(&(hone_file){*path, HONE_FILE_WRITE, true}, 1, NULL, err);
}

static hone_status run_winml(cli_call *call, hone_error *err)
{
    if (cli_value(call, "version")) {
        printf("hone %s\n", hone_version());
        return HONE_OK;
    }
    if (cli_value(call, "debug"))
        HN_TRY(hn_trace_start(err));
    const char *csv = cli_value(call, "csv"), *outputs = NULL;
    if (cli_value(call, "save-outputs"))
        HN_TRY(name_outputs(call, &outputs, err));
    HN_TRY(cli_run_folder(call, cli_value(call, "perf") != NULL, err));
    if (csv)
        cli_log_written(call->log, csv);
    if (outputs) {
        HN_TRY(hone_result_save_outputs(call->result, outputs, err));
        cli_log_written(call->log, outputs);
    }
    if (cli_value(call, "debug"))
        cli_log_written(call->log, cli_value(call, "log-file"));
    return HONE_OK;
}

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
    .stages = HN_WINML,
    .run = run_winml,
};
