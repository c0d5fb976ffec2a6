#include "options/guard.h"

#include "data/formats/readers.h"
#include "data/walk.h"
#include "options/config/read.h"
#include "options/setting.h"

static bool has_extension(const char *name, const char *const *extensions)
{
    while (*extensions && !hn_ends_with_nocase(name, *extensions))
        extensions++;
    return *extensions != NULL;
}

static bool is_model_file(const char *name)
{
    return has_extension(
        name, (const char *[]){".onnx", ".onnxtxt", ".ort", ".data", ".pb", ".npz", NULL});
}

static bool is_text_file(const char *name)
{
    return has_extension(name, (const char *[]){".txt", ".csv", ".tsv", ".json", ".jsonl", NULL});
}

/* A folder with no other samples is read for its texts. */
static void add_folder(hn_write_guard *guard, hn_input_file folder)
{
    hn_arena *scratch = hn_arena_new();
    hn_strings names = {0};
    (void)hn_folder_walk(scratch, folder.path, &names, NULL);
    bool reads_any = false;
    for (size_t i = 0; i < names.count; i++)
        reads_any |= folder.reads(names.items[i]);
    hn_guard_input(guard, folder);
    for (size_t i = 0; i < names.count; i++)
        if ((reads_any ? folder.reads : is_text_file)(names.items[i]))
            guard->privacy = hn_privacy_join(
                guard->privacy, hn_privacy_of(hn_path_join(scratch, folder.path, names.items[i])));
    hn_arena_free(scratch);
}

static void add_value(hn_write_guard *guard, const hn_option *option, const char *value)
{
    if (!option->reads)
        return;
    hn_input_file input = {hn_option_path(option, value), .role = option->reads};
    bool is_data = option->type != &hn_libraries_type; /* so that the outputs may show some of it */
    hn_privacy before = guard->privacy;
    if (is_data && hn_path_is_folder(input.path))
        add_folder(guard, (hn_input_file){input.path, input.role, .reads = hn_is_sample_in_folder});
    else
        hn_guard_input(guard, input);
    if (!is_data)
        guard->privacy = before;
}

/* Also those that a flag beats, since they are the user's all the same. The stage that takes the
 * config says what is wrong with it. */
static void add_config(hn_write_guard *guard, const char *path)
{
    hn_arena *scratch = hn_arena_new();
    hn_config config;
    (void)hn_config_read(scratch, path, &config, NULL);
    for (size_t i = 0; i < config.entries.count; i++)
        add_value(guard, config.entries.items[i].key->option, config.entries.items[i].value);
    hn_arena_free(scratch);
}

void hn_guard_options(hn_write_guard *guard, const hn_options *options)
{
    for (size_t i = 0; i < options->given.count; i++)
        add_value(guard, options->given.items[i].option, options->given.items[i].value);
    if (options->config)
        add_config(guard, options->config);
    guard->replacing = options->overwrite == HN_ON    ? HN_REPLACE_ANY
                       : options->overwrite == HN_OFF ? HN_REPLACE_NONE
                                                      : HN_REPLACE_NAMED;
}

hn_strings hn_files_written_by(hn_arena *arena, const hn_options *options)
{
    hn_strings paths = {0};
    for (const hn_option *option = NULL; (option = hn_next_option(option));) {
        hn_strings values = hn_option_values(arena, options, option);
        if (option->type == &hn_output_type && values.count)
            HN_PUSH(arena, paths, values.items[0]);
    }
    return paths;
}

void hn_guard_models_at(hn_write_guard *guard, const char *path)
{
    if (hn_path_is_folder(path))
        add_folder(guard, (hn_input_file){path, "a model or its data", .reads = is_model_file});
    else
        hn_guard_input(guard, (hn_input_file){path, "the model", .model = path});
}
