/* What the words of winml and WinMLRunner come to in hone, where hone has no flag of that name and
 * meaning. docs/migrating.md tells the same. */
#include "cli.h"
#include "os/path.h"

/* In both lists the items stand between spaces. A word is a flag, FLAG=VALUE, FLAG=.EXTENSION,
 * FLAG~PART for a value with that part, or FLAG+ for a second value. The first row that fits
 * counts. */
typedef struct row {
    const char *commands; /* NULL for all; "hone" for the place of the command itself */
    const char *words;
    const char *meaning;
} row;

#define FORMATTED "analyze eval inspect perf run sys"
#define MEASURING "eval perf run" /* for which winml can build the model first */
#define BUILDING "build config"

/* The meaning is a flag, with its value if that is fixed, or nothing for what hone does anyway. */
static const row aliases[] = {
    {NULL, "-vv -vvv", "--verbose"},
    {NULL, "--execution-provider", "--ep"},
    {NULL, "--ep=nv_tensorrt_rtx", "--ep=nvtensorrtrtx"},
    {NULL, "--reference-ep=nv_tensorrt_rtx", "--reference-ep=nvtensorrtrtx"},
    {NULL, "--no-trust-remote-code --no-use-cache", ""},
    {"analyze eval inspect perf sys", "-f", "--format"},
    {FORMATTED, "--format=json", "--json"},
    {FORMATTED, "--format=text --format=table", ""},
    {"sys", "--format=compact", "--compact"},
    {"inspect", "-N --no-hierarchy", ""},
    {"analyze", "--ep=auto", ""},
    {"analyze", "--device=all", "--all-devices"},
    {"analyze", "--information", "--no-information=false"},
    {"analyze", "--run-unknown-op", "--static=false"},
    {"analyze", "--no-run-unknown-op", "--static"},
    {"analyze", "--no-check-optim", "--check-optim=false"},
    {"optimize", "--list-rewrites", "--list-capabilities"},
    {BUILDING " quantize", "--precision=w16a16", "--precision=int16"},
    {BUILDING " quantize", "--precision=w4a32", "--precision=int4"},
    {BUILDING, "--quant --quantize", "--no-quant=false"},
    {BUILDING, "--no-quantize", "--no-quant"},
    {BUILDING, "--optimize", "--no-optimize=false"},
    {BUILDING, "--compile", "--no-compile=false"},
    {BUILDING, "--no-analyze --max-optim-iterations=0", "--max-optim-iterations=1"},
    {"build", "--output-dir", "--output"},
    {"build", "--no-rebuild", "--rebuild=false"},
    {"build", "--analyze --export-type=generic", ""},
    {"build " MEASURING, "--allow-unsupported-nodes", ""},
    {"compile", "--validate", "--no-validate=false"},
    {"compile", "--no-embed", "--embed=false"},
    {"compile", "--compiler=ort --compiler=ort_session", ""},
    {MEASURING, "-p", "--precision"},
    {MEASURING,
     "--skip-build --no-quant --no-quantize --no-optimize --no-analyze --no-compile --no-rebuild "
     "--precision=auto --runtime=winml --runtime=auto",
     ""},
    {"eval", "--mode=onnx", "--mode=accuracy"},
    {"eval", "--no-shuffle --no-streaming", ""},
    {"perf", "--op-tracing=basic", "--op-tracing"},
    {"perf", "--no-monitor", "--monitor=false"},
    {"perf", "--memory", ""},
    {"export", "--dynamo --no-hierarchy --clean-onnx --no-with-report", ""},
    {"run", "-f --file", "--input-data"},
    {0},
};

static const row refusals[] = {
    {"hone", "catalog", "hone keeps no list of models; 'hone analyze' says if yours will run"},
    {"hone", "serve", "hone has no server; 'hone run' runs a model on its samples"},
    {"hone", "-v -vv -vvv --verbose --debug", "give -v after the command"},
    {"hone", "-q --quiet --no-color", "give it after the command"},

    {NULL, "--label-mapping",
     "hone matches the names of classes itself; or give --labels a file with each sample's number"},
    {NULL, "--dataset-script --trust-remote-code",
     "hone runs no code of a model or a data set; save the data to a folder, or give hone.export() "
     "the module"},
    {NULL, "--shuffle --streaming",
     "hone streams and shuffles a set from the hub, and reads a local one in order; drop it"},
    {NULL,
     "--model-type --model-class --library --submodel --export-config --export-type "
     "--runtime=pytorch",
     "--task chooses what hone exports; for another graph, give hone.export() the module"},
    {NULL, "--dynamic-axes",
     "the batch and the length are always dynamic; 'hone build --dim NAME=N' fixes one"},
    {"export", "--batch-size", "the batch is always dynamic; 'hone build --dim batch=N' fixes it"},
    {"export", "--no-dynamo --hierarchy --with-report --torch-module",
     "hone has one way to export, by torch.export and without tags; drop it"},
    {NULL, "--shape-config --input-specs", "give the sizes as --dim NAME=N or --shape INPUT=AxB"},
    {NULL, "--module", "hone sees no PyTorch modules; 'hone extract' cuts a part out of a model"},
    {NULL, "--schema", "'hone inspect' lists a model's inputs, which the samples must hold"},
    {NULL, "--use-cache", "hone has no shared cache; 'hone build' reuses what its -o DIR holds"},
    {NULL, "--ep~@", "give --ep the name alone, and --ep-library the plugin's file"},
    {NULL, "--ep=auto", "name a provider, or give --device alone to take the first that has one"},
    {NULL, "--no-allow-unsupported-nodes",
     "hone lets nodes fall back to the CPU; 'hone analyze --ep NAME' lists them"},
    {NULL, "--no-reduce-range",
     "hone narrows the range by itself only where the processor would saturate; drop it"},
    {NULL, "--precision=w4a16",
     "it is two passes; run 'hone quantize' with --precision fp16, then on its output with "
     "--precision int4"},
    {NULL, "--precision=w4a8 --precision=w16a8",
     "hone has no such mix; the nearest are int4, int8, w8a16 and int16"},
    {"quantize", "--precision+",
     "hone makes one pass at a time; run 'hone quantize' on the output of the last, and for int4 "
     "with fp16 begin with fp16"},
    {"compile", "--model+", "hone shares no context between models; compile each by itself"},
    {"eval", "--model+", "for a model of several parts, name their folder"},
    {"analyze compile eval perf quantize", "-c --config",
     "a build config is for 'hone build -c FILE'; give this command the settings as flags"},
    {NULL, "--config=.toml", "a config is JSON or YAML, as in winml; write `key: value` lines"},
    {FORMATTED, "--format", "the formats are text and json, and for sys also compact"},
    {"inspect", "-H --hierarchy", "an ONNX file has no modules; --nodes lists its nodes"},
    {"inspect", "--list-tasks",
     "the manual lists them, and so does the error for an unknown --task"},
    {"analyze", "--save-node",
     "'hone extract' cuts out a node; -o FILE lists each with its verdict"},
    {"analyze", "--debug", "hone's tables are built in; -o FILE gives the reason for each node"},
    {"compile", "--compiler --qnn-sdk-root",
     "hone compiles through ONNX Runtime alone; give --ep qnn, and for another SDK --ep-options "
     "backend_path=FILE"},
    {"perf",
     "--runtime=winml-genai --device=config --prompt --prompt-file --apply-template "
     "--no-apply-template --max-new-tokens --compile-timeout",
     "hone runs no GenAI bundle; name its decoder's .onnx file, and give tokens as --input-data"},
    {MEASURING, "--runtime", "hone runs models on ONNX Runtime alone; --ort-lib names another one"},
    {MEASURING,
     "--precision --quant --quantize --optimize --analyze --compile --max-optim-iterations "
     "--rebuild --no-skip-build",
     "it runs the file as it is; run 'hone build' first, and name the model.onnx that it writes"},
    {"perf", "--op-tracing=detail",
     "hone reads no provider's own profile; --op-tracing times the nodes, and --trace FILE saves "
     "a timeline"},
    {"perf", "--no-memory", "hone always measures memory; drop it"},
    {"perf", "--compare-devices", "give --ep several providers, or all"},
    {"run", "--text -I --input -P --param",
     "hone has no pipelines; put the text in a file for --input-data"},
    {"run", "--connect --host --port", "hone has no server, and runs the model itself; drop it"},

    {"-model", "-GPUAdapterName -GPUAdapterIndex",
     "give -GPU and the provider's own setting, such as --ep-options device_id=1"},
    {"-model", "-CreateDeviceOnClient", "ONNX Runtime always creates the device; drop it"},
    {"-model", "-ConcurrentLoad -NumThreads -ThreadInterval",
     "hone loads one model at a time; --threads N sets the threads that run it"},
    {"-model", "-GarbageDataMaxValue",
     "hone keeps generated indices within their tables; for other values give -Input FILE"},
    {"-model", "-SavePerIterationPerf",
     "hone keeps no single times; -perf all gives their extremes and percentiles"},
    {"-model", "-LogCPUFallback", "'hone analyze --ep NAME' lists the nodes that fall back"},
    {"-model", "-WaitForDebugger", "start hone in the debugger, as in 'gdb --args hone run MODEL'"},
    {0},
};

/* Copies the item at *list, and steps past it. */
static bool next_item(const char **list, char *item, size_t room)
{
    size_t size = strcspn(*list, " ");
    snprintf(item, room, "%.*s", (int)size, *list);
    *list += size + strspn(*list + size, " ");
    return size > 0;
}

static bool is_for(const row *r, const char *command)
{
    char item[64];
    for (const char *list = r->commands; list && next_item(&list, item, sizeof item);) {
        if (hn_streq(item, command))
            return true;
    }
    return !r->commands && !hn_streq(command, "hone");
}

/* Only WinMLRunner takes its flags in any letter case. */
static bool is_named(const cli_word *word, const char *name)
{
    return cli_is_winml(name) ? hn_streq_nocase(word->name, name) : hn_streq(word->name, name);
}

static bool has_value(const cli_word *word, char mark, const char *wanted)
{
    if (mark == '+')
        return word->is_second;
    if (!word->value)
        return false;
    return mark == '~'      ? strstr(word->value, wanted) != NULL
           : *wanted == '.' ? hn_ends_with_nocase(word->value, wanted)
                            : hn_streq_nocase(word->value, wanted);
}

static cli_reading find(const row *rows, const char *command, const cli_word *word)
{
    for (const row *r = rows; r->words; r++) {
        char item[64];
        for (const char *list = is_for(r, command) ? r->words : "";
             next_item(&list, item, sizeof item);) {
            char *end = item + strcspn(item, "=~+"), mark = *end;
            *end = '\0';
            if (is_named(word, item) && (!mark || has_value(word, mark, end + 1)))
                return (cli_reading){r->meaning, .of_value = mark != '\0'};
        }
    }
    return (cli_reading){0};
}

cli_reading cli_alias_of(const char *command, const cli_word *word)
{
    return find(aliases, command, word);
}

hone_status cli_refuse_foreign(const char *command, const char *typed, const cli_word *word,
                               hone_error *err)
{
    cli_reading refusal = find(refusals, command, word);
    if (!refusal.meaning)
        return HONE_OK;
    return cli_fail(err, "%s does not take %s%.*s%s%s: %s", *command == '-' ? "hone" : command,
                    refusal.of_value && word->is_second ? "a second " : "",
                    (int)strcspn(typed, "="), typed, refusal.of_value ? " " : "",
                    refusal.of_value ? word->value : "", refusal.meaning);
}

void cli_explain_missing_model(const char *path, hone_error *err)
{
    bool has_extension = hn_ends_with_nocase(path, ".onnx") ||
                         hn_ends_with_nocase(path, ".onnxtxt") ||
                         hn_ends_with_nocase(path, ".pb") || hn_ends_with_nocase(path, ".ort");
    if (has_extension || hn_path_exists(path))
        return;
    size_t size = strlen(err->message);
    snprintf(err->message + size, sizeof err->message - size,
             "; if it is a Hugging Face ID, run 'hone export' on it first");
}
