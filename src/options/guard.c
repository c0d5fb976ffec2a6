#include "options/guard.h"

#include "data/walk.h"
#include "options/config/read.h"

static const char *const sample_files[] = {".pb", ".jpg", ".jpeg", ".png", ".bmp", ".webp", NULL};
static const char *const model_files[] = {".onnx", ".onnxtxt", ".ort", ".data",
                                          ".pb",   ".npz",     NULL};

static const struct reader {
    const char *option, *role;
    bool is_data; /* so that the outputs may show some of it */
} readers[] = {
    {"input-data", "the samples", true},
    {"labels", "the labels", true},
    {"config", "the config", true},
    {"calibration-load", "the statistics", true},
    {"ort-lib", "the runtime's library", false},
    {"ep-library", "a provider's library", false},
};

static void add_folder(hn_write_guard *guard, hn_input_file folder)
{
    hn_guard_input(guard, folder);
    hn_arena *scratch = hn_arena_new();
    hn_strings names = {0};
    (void)hn_folder_walk(scratch, folder.path, &names, NULL);
    for (size_t i = 0; i < names.count; i++)
        if (hn_reads_from_folder(&folder, names.items[i]))
            guard->privacy = hn_privacy_join(
                guard->privacy, hn_privacy_of(hn_path_join(scratch, folder.path, names.items[i])));
    hn_arena_free(scratch);
}

static void add_value(hn_write_guard *guard, const char *option, const char *value)
{
    for (size_t i = 0; i < HN_COUNT(readers); i++) {
        if (!hn_streq(option, readers[i].option))
            continue;
        hn_input_file input = {hn_option_path(option, value), .role = readers[i].role};
        hn_privacy before = guard->privacy;
        if (readers[i].is_data && hn_path_is_folder(input.path))
            add_folder(guard, (hn_input_file){input.path, input.role, .extensions = sample_files});
        else
            hn_guard_input(guard, input);
        if (!readers[i].is_data)
            guard->privacy = before;
    }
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
        add_value(guard, options->given.items[i].name, options->given.items[i].value);
    if (options->config)
        add_config(guard, options->config);
    guard->replacing = options->overwrite                      ? HN_REPLACE_ANY
                       : hn_option_given(options, "overwrite") ? HN_REPLACE_NONE
                                                               : HN_REPLACE_NAMED;
}

void hn_guard_models_at(hn_write_guard *guard, const char *path)
{
    if (hn_path_is_folder(path))
        add_folder(guard, (hn_input_file){path, "a model or its data", .extensions = model_files});
    else
        hn_guard_input(guard, (hn_input_file){path, "the model", .model = path});
}
