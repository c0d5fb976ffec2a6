/* hone extract */
#include "cli.h"
#include "hone/graph.h"

/* Splits at commas; "\," is one within a name. */
static hn_strings split(hn_arena *arena, const char *text)
{
    hn_strings names = {0};
    if (!text)
        return names;
    char *at = HN_ARRAY(arena, char, strlen(text) + 1);
    for (HN_PUSH(arena, names, at); *text; text++) {
        if (*text == ',') {
            HN_PUSH(arena, names, ++at);
        } else {
            text += text[0] == '\\' && text[1] == ',';
            *at++ = *text;
        }
    }
    return names;
}

static hone_status run_extract(cli_call *call, hone_error *err)
{
    const char *from = cli_value(call, "inputs"), *to = cli_value(call, "outputs");
    if (!from && !to)
        return cli_fail(err, "say where to cut: give --inputs, --outputs or both");
    const char *path;
    HN_TRY(cli_open_model(call, err));
    HN_TRY(cli_output_path(call, "_part.onnx", &path, err));
    hn_strings inputs = split(call->arena, from), outputs = split(call->arena, to);
    HN_TRY(hone_extract(call->model, inputs.items, inputs.count, outputs.items, outputs.count,
                        &call->result, err));
    return hone_model_save(call->model, path, call->options, err);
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
    .stages = HN_EXTRACT,
    .writes_model = true,
    .run = run_extract,
};
