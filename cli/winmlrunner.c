/* WinMLRunner's spellings, which become the flags of a run over a folder. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "commands.h"

typedef enum group { DEVICE, BINDING, INPUT, GROUP_COUNT, NO_GROUP } group;

/* The members of a group are the values of one --each. Any other stands for a flag. */
static const struct {
    const char *spelling;
    group group;
    const char *meaning;
} spellings[] = {
    {"-model", NO_GROUP, "--model"},
    {"-folder", NO_GROUP, "--folder"},
    {"-perf", NO_GROUP, "--perf"},
    {"-PerfOutput", NO_GROUP, "--csv"},
    {"-iterations", NO_GROUP, "--iterations"},
    {"-input", NO_GROUP, "--input-data"},
    {"-debug", NO_GROUP, "--debug"},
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
    return word[0] == '-' && word[1] >= 'A' && word[2];
}

static hone_status unknown_spelling(const char *word, hone_error *err)
{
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

/* A name in the working folder that no file has yet. */
static void name_new_file(char *name, size_t size, const char *stem, const char *extension)
{
    char moment[32];
    strftime(moment, sizeof moment, "%Y%m%d-%H%M%S", localtime(&(time_t){time(NULL)}));
    snprintf(name, size, "%s-%s%s", stem, moment, extension);
    for (int number = 2; cli_same_file(name, name); number++)
        snprintf(name, size, "%s-%s-%d%s", stem, moment, number, extension);
}

static void name_files(cli_call *call)
{
    static char csv[64], trace[64];
    if (cli_value(call, "perf") && !cli_value(call, "csv")) {
        name_new_file(csv, sizeof csv, "hone-perf", ".csv");
        cli_set_value(call, "csv", csv);
    }
    if (cli_value(call, "debug") && !cli_value(call, "log-file")) {
        name_new_file(trace, sizeof trace, "hone-trace", ".log");
        cli_set_value(call, "log-file", trace);
    }
}

static hone_status translate(char *const *words, const char **plain, bool *given, hone_error *err)
{
    for (; *words; words++) {
        size_t index = find_spelling(*words);
        if (index == SPELLING_COUNT && cli_is_winml(*words))
            return unknown_spelling(*words, err);
        if (index == SPELLING_COUNT)
            *plain++ = *words;
        else if (spellings[index].group == NO_GROUP)
            *plain++ = spellings[index].meaning;
        else
            given[index] = true;
    }
    return HONE_OK;
}

hone_status cli_parse_winml(cli_call *call, char *const *words, hone_error *err)
{
    size_t count = 0;
    while (words[count])
        count++;
    const char **plain = (const char **)calloc(count + 1, sizeof *plain);
    bool given[SPELLING_COUNT] = {false};
    hone_status status =
        plain ? translate(words, plain, given, err) : cli_fail(err, "out of memory");
    if (status == HONE_OK)
        status = cli_parse(call, (char *const *)plain, err);
    free((void *)plain);
    if (status != HONE_OK || cli_value(call, "help"))
        return status;
    if (!cli_value(call, "model") == !cli_value(call, "folder"))
        return cli_fail(err, "give either -model FILE or -folder DIR");
    for (int kind = 0; kind < GROUP_COUNT; kind++)
        CLI_TRY(vary(call, (group)kind, given, err));
    name_files(call);
    return HONE_OK;
}

static hone_status run_winml(cli_call *call, hone_error *err)
{
    const char *csv = cli_value(call, "csv");
    CLI_TRY(cli_run_folder(call, cli_value(call, "perf") != NULL, csv, err));
    if (csv)
        cli_log_written(call->log, csv);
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
        "file. Given several of a group, every combination is run.",
    .examples = "  hone -model model.onnx -CPU\n"
                "  hone -folder models -perf -iterations 3 -CPU -GPU -RGB -BGR\n",
    .groups = {{"Flags", winml_flags}, {"Inputs", cli_input_flags}, {"Runtime", cli_runtime_flags}},
    .run = run_winml,
};
