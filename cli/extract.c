/* hone extract */
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "hone/graph.h"

static const cli_flag extract_flags[] = {
    CLI_MODEL_FLAG,
    {"output", 'o', CLI_OWN, "FILE", "the model to write (default: NAME_part.onnx)"},
    CLI_OVERWRITE_FLAG,
    {"inputs", 0, CLI_OWN, "A,B", "the tensors to start from (default: the model's inputs)"},
    {"outputs", 0, CLI_OWN, "A,B", "the tensors to end at (default: the model's outputs)"},
    CLI_EXTERNAL_DATA_FLAG,
    {0},
};

typedef struct {
    const char **names; /* owned, with the text behind them */
    size_t count;
} name_list;

/* Splits at commas; "\," is one within a name. False if memory has run out. */
static bool split(const char *text, name_list *out)
{
    if (!text)
        return true;
    size_t most = strlen(text) + 1;
    out->names = malloc(most * (sizeof *out->names + 1));
    if (!out->names)
        return false;
    char *at = (char *)(out->names + most);
    for (out->names[out->count++] = at; *text; text++) {
        if (*text == ',') {
            *at++ = '\0';
            out->names[out->count++] = at;
        } else {
            text += text[0] == '\\' && text[1] == ',';
            *at++ = *text;
        }
    }
    *at = '\0';
    return true;
}

static hone_status run_extract(cli_call *call, hone_error *err)
{
    const char *from = cli_value(call, "inputs"), *to = cli_value(call, "outputs");
    if (!from && !to)
        return cli_fail(err, "say where to cut: give --inputs, --outputs or both");
    const char *path;
    CLI_TRY(cli_open_model(call, err));
    CLI_TRY(cli_output_path(call, "_part.onnx", &path, err));
    name_list inputs = {0}, outputs = {0};
    hone_status status = split(from, &inputs) && split(to, &outputs)
                             ? hone_extract(call->model, inputs.names, inputs.count, outputs.names,
                                            outputs.count, &call->result, err)
                             : cli_fail(err, "out of memory");
    free((void *)inputs.names);
    free((void *)outputs.names);
    return status == HONE_OK ? hone_model_save(call->model, path, call->options, err) : status;
}

const cli_command cli_extract = {
    .name = "extract",
    .summary = "Cut out the part of a model between named tensors",
    .usage = "MODEL [--inputs A,B] [--outputs A,B] [-o FILE]",
    .description = "Keeps only the nodes and weights that compute the outputs from the inputs, "
                   "which get their inferred types. `hone inspect --nodes` lists the names; write "
                   "\\, for a comma within one.",
    .examples = "  hone extract model.onnx --outputs features -o backbone.onnx\n"
                "  hone extract model.onnx --inputs features --outputs logits -o head.onnx\n",
    .groups = {{"Flags", extract_flags}},
    .writes_model = true,
    .run = run_extract,
};
