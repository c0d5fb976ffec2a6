#include "commands/export/export.h"

#include "format/format.h"
#include "hub/files.h"
#include "options/config/read.h"
#include "os/file.h"
#include "os/stamp.h"

#define ONE_FILE "model.onnx"

static bool needs_finding(hn_arena *arena, const char *source)
{
    return hn_path_is_folder(source) || hn_may_be_model_id(arena, source);
}

/* The stage that takes the config says what is wrong with it. */
static const char *task_of(hn_arena *arena, const hn_options *options)
{
    hn_config config;
    if (options->inputs.hub.task || !options->config ||
        hn_config_read(arena, options->config, &config, NULL) != HONE_OK)
        return options->inputs.hub.task;
    const hn_config_entry *entry = hn_config_entry_for(&config, "task");
    return entry ? entry->value : NULL;
}

/* The answer has the "folder" that the helper keeps the files in. */
static hone_status ask_to_find(hn_arena *arena, const char *source, const hn_options *options,
                               int64_t opset, json_t **answer, hone_error *err)
{
    json_t *question = hn_question(arena, "find");
    hn_put_bytes(question, "source", source);
    hn_put_string(question, "task", task_of(arena, options));
    hn_put_int_or_null(question, "opset", opset);
    hn_put_strings(question, "processor_files", hn_processor_names());
    hn_arena *process = hn_arena_new(); /* ended at once, since PyTorch takes much memory */
    hn_answer found;
    hn_helper *helper = hn_helper_new(process, options->children.python, &options->logger);
    hone_status status = hn_ask(helper, arena, question, NULL, &found, err);
    bool has_spoken = hn_helper_has_spoken(helper);
    hn_arena_free(process);
    *answer = found.fields;
    if (has_spoken)
        return status;
    if (hn_path_is_folder(source))
        return hn_fail(err, status,
                       "cannot open '%s': it is a folder, with no " ONE_FILE ". To export it, %s",
                       source, hn_message(err));
    return hn_fail(err, HONE_ERROR_IO,
                   "cannot open '%s': no such file. If it is a Hugging Face ID, %s", source,
                   hn_message(err));
}

static hn_strings models_in(hn_arena *arena, const char *folder)
{
    hn_strings models = hn_parts_in(arena, folder);
    const char *only = hn_path_join(arena, folder, ONE_FILE);
    if (!models.count && hn_path_exists(only))
        HN_PUSH(arena, models, only);
    return models;
}

hone_status hn_locate_model(hn_arena *arena, const char *source, const hn_options *options,
                            const char **path, hone_error *err)
{
    *path = source;
    if (!needs_finding(arena, source))
        return HONE_OK;
    const hn_input_options *inputs = &options->inputs;
    if (inputs->data && !inputs->held && !hn_path_exists(inputs->data)) /* before a long export */
        return hn_fail(err, HONE_ERROR_IO, "cannot open '%s': no such file", inputs->data);
    if (!models_in(arena, source).count) {
        json_t *answer;
        HN_TRY(ask_to_find(arena, source, options, 0, &answer, err));
        *path = hn_get_bytes(arena, hn_get(answer, "folder"));
    }
    hn_strings models = models_in(arena, *path);
    if (!models.count)
        return hn_fail(err, HONE_ERROR_MODEL, "'%s' has an encoder, but no decoder to go with it",
                       source);
    *path = models.count == 1 ? models.items[0] : *path;
    return HONE_OK;
}

typedef struct copy {
    const char *from, *to;
    bool is_model, is_named;
} copy;

typedef HN_VEC(copy) copies;

/* The models come last, so that none lacks its tokenizer. */
static copies list_copies(hn_arena *arena, const char *folder, const char *output)
{
    copies all = {0};
    bool is_file = hn_ends_with_nocase(output, ".onnx");
    hn_strings names = hn_processor_files(arena, is_file ? NULL : folder),
               models = models_in(arena, folder);
    for (size_t i = 0; i < names.count; i++)
        HN_PUSH(arena, all,
                (copy){hn_path_join(arena, folder, names.items[i]),
                       .to = hn_path_join(arena, output, names.items[i])});
    for (size_t i = 0; i < models.count; i++) {
        const char *name = hn_path_name(models.items[i]);
        const char *to = !is_file ? hn_path_join(arena, output, name)
                         : models.count == 1
                             ? output
                             : hn_format(arena, "%.*s_%s", (int)(strlen(output) - strlen(".onnx")),
                                         output, name);
        HN_PUSH(arena, all, (copy){models.items[i], to, true, to == output});
    }
    return all;
}

static bool is_same(hn_arena *arena, const copy *c)
{
    const hn_mapping *from, *to;
    return hn_file_map(arena, c->from, &from, NULL) == HONE_OK &&
           hn_file_map(arena, c->to, &to, NULL) == HONE_OK &&
           hn_bytes_equal(from->bytes, to->bytes);
}

static hone_status write_copy(hn_arena *arena, const copy *c, hn_export_request request,
                              hn_write_guard *guard, hone_error *err)
{
    guard->privacy = hn_privacy_join(request.guard->privacy, hn_privacy_of(c->from));
    if (!c->is_model) {
        const hn_mapping *file;
        HN_TRY(hn_file_map(arena, c->from, &file, err));
        return hn_guarded_write(guard, c->to, file->bytes, err);
    }
    hn_model *model;
    HN_TRY(hn_model_open_in(arena, c->from, &model, err));
    return hn_model_save(model, c->to, (hn_save_options){request.options->external_data, guard},
                         NULL, err);
}

hone_status hn_export(hn_arena *arena, hn_export_request request, json_t *result, hone_error *err)
{
    const char *source = request.source, *output = request.output;
    if (!needs_finding(arena, source))
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "cannot export '%s': %s; give a Hugging Face ID, or the folder of a model's "
                       "config.json and weights",
                       source, hn_path_exists(source) ? "it is a file" : "no such file");
    bool is_file = hn_ends_with_nocase(output, ".onnx");
    HN_TRY(is_file ? hn_check_write(request.guard, output, true, err)
                   : hn_check_writable(hn_path_join(arena, output, ONE_FILE), err));
    json_t *answer;
    HN_TRY(
        ask_to_find(arena, source, request.options, request.options->optimize.opset, &answer, err));
    if (!hn_get(answer, "task") && request.options->optimize.opset)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "'%s' is ONNX already, so drop --opset; 'hone optimize --opset' raises it",
                       source);
    copies all = list_copies(arena, hn_get_bytes(arena, hn_get(answer, "folder")), output);
    for (const copy *c = all.items; c < all.items + all.count; c++)
        if (!is_same(arena, c))
            HN_TRY(
                hn_check_write(request.guard, c->to, c->is_named || hn_is_as_stamped(c->to), err));
    hn_put_string(result, "model", source);
    hn_put_string(result, "task", hn_get_optional(answer, "task"));
    hn_put_string(result, "output", output);
    json_t *models = hn_put_array(result, "models"),
           *others = hn_put_array(result, "processor_files");
    hn_write_guard guard = *request.guard;
    for (const copy *c = all.items; c < all.items + all.count; c++) {
        if (!is_same(arena, c) || (c->is_model && request.options->external_data))
            HN_TRY(write_copy(arena, c, request, &guard, err));
        if (!c->is_model) {
            hn_put_string(others, NULL, hn_path_name(c->to));
            continue;
        }
        json_t *entry = hn_put_object(models, NULL);
        hn_put_string(entry, "file", c->to);
        hn_put_shared(entry, "check", hn_get(hn_get(answer, "checks"), hn_path_name(c->from)));
    }
    return HONE_OK;
}
