#include "commands/run/folder_plan.h"

#include "commands/common/target.h"
#include "data/walk.h"
#include "format/format.h"
#include "hub/files.h"

static const char test_data[] = "test_data_set_";

/* ONNX's test data has the extension of old models. */
static bool is_model_name(const char *path)
{
    const char *name = hn_path_name(path);
    if (hn_ends_with_nocase(name, ".pb"))
        return !strstr(path, test_data) && !hn_starts_with(name, "input_") &&
               !hn_starts_with(name, "output_");
    return hn_ends_with_nocase(name, ".onnx") || hn_ends_with_nocase(name, ".onnxtxt");
}

static hone_status find_models(hn_arena *arena, const char *path, bool only_parts,
                               hn_folder_runs *out, hone_error *err)
{
    if (!hn_path_exists(path))
        return hn_fail(err, HONE_ERROR_IO, "there is no file or folder '%s'", path);
    if (!hn_path_is_folder(path)) {
        HN_PUSH(arena, *out, (hn_folder_run){path, .name = hn_path_name(path)});
        return HONE_OK;
    }
    hn_strings names = only_parts ? hn_parts_in(arena, path) : (hn_strings){0};
    for (size_t i = 0; i < names.count; i++)
        names.items[i] = hn_path_name(names.items[i]);
    HN_TRY(only_parts ? HONE_OK : hn_folder_walk(arena, path, &names, err));
    for (size_t i = 0; i < names.count; i++)
        if (is_model_name(names.items[i]))
            HN_PUSH(
                arena, *out,
                (hn_folder_run){hn_path_join(arena, path, names.items[i]), .name = names.items[i]});
    if (out->count == 0)
        return hn_fail(err, HONE_ERROR_IO, "'%s' holds no .onnx, .onnxtxt or .pb models", path);
    return HONE_OK;
}

static size_t count_names(hn_arena *arena, const char *folder, bool (*counts)(const char *))
{
    hn_strings names = {0};
    size_t count = 0;
    if (hn_path_is_folder(folder) && hn_folder_list(arena, folder, &names, NULL) == HONE_OK)
        for (size_t i = 0; i < names.count; i++)
            count += names.items[i][0] != '.' && counts(names.items[i]);
    return count;
}

static bool is_test_data(const char *name)
{
    return hn_starts_with(name, test_data);
}

/* NULL if it has none. Among several models, test data that bears no name is `model.onnx`'s. */
static const char *own_data(hn_arena *arena, const char *model, const char **shown)
{
    const char *folder = hn_path_folder(arena, model), *stem = hn_path_stem(arena, model);
    *shown = hn_format(arena, "%s.npz", stem);
    if (hn_path_exists(hn_path_join(arena, folder, *shown)))
        return hn_path_join(arena, folder, *shown);
    *shown = hn_format(arena, "%s/%sN", stem, test_data);
    if (count_names(arena, hn_path_join(arena, folder, stem), is_test_data))
        return hn_path_join(arena, folder, stem);
    *shown = hn_path_name(*shown);
    if (count_names(arena, folder, is_test_data) &&
        (hn_streq(stem, "model") || count_names(arena, folder, is_model_name) == 1))
        return folder;
    *shown = NULL;
    return NULL;
}

static hone_status choose_data(hn_arena *arena, hn_folder_run *run, hone_error *err)
{
    run->data = run->options.inputs.data;
    if (run->data || run->options.inputs.hub.dataset ||
        hn_wants_pictures(&run->options.inputs.image))
        return HONE_OK;
    const char *own = own_data(arena, run->path, &run->data);
    return own ? hn_options_set(&run->options, arena, "input-data", own, err) : HONE_OK;
}

static bool is_size(hn_given given)
{
    return hn_streq(given.option->name, "dim") || hn_streq(given.option->name, "shape");
}

/* A --dim or --shape is for the models that have what it names. `used` has a place for each option
 * that was given. */
static hn_options with_own_sizes(hn_arena *arena, const hn_options *options, const char *path,
                                 bool *used)
{
    hn_options own = hn_options_copy(options);
    hn_model *model;
    if (!(own.inputs.sizes.dims.count || own.inputs.sizes.shapes.count) ||
        hn_model_open(path, &model, NULL) != HONE_OK)
        return own;
    own.inputs.sizes = (hn_sizes){0};
    own.given.count = 0; /* pushing moves them, as hn_options_copy() has arranged */
    for (size_t i = 0; i < options->given.count; i++) {
        hn_given given = options->given.items[i];
        hn_options alone = hn_default_options;
        if (!is_size(given))
            HN_PUSH(arena, own.given, given);
        else if (hn_options_set(&alone, arena, given.option->name, given.value, NULL) == HONE_OK &&
                 hn_sizes_check(&alone.inputs.sizes, model, NULL) == HONE_OK)
            used[i] |=
                hn_options_set(&own, arena, given.option->name, given.value, NULL) == HONE_OK;
    }
    hn_model_free(model);
    return own;
}

/* The providers that can choose among GPUs by their power. */
static const struct {
    const char *provider, *fast, *frugal;
} preferences[] = {
    {"DmlExecutionProvider", "performance_preference=high_performance",
     "performance_preference=minimum_power"},
    {"WebGpuExecutionProvider", "powerPreference=high-performance", "powerPreference=low-power"},
};

static hone_status set_gpu(hn_arena *arena, hn_options *options, const char *kind, hone_error *err)
{
    HN_TRY(hn_options_set(options, arena, "device", "gpu", err));
    hn_bench *bench = hn_bench_new(arena, options, NULL);
    HN_TRY(hn_target_resolve(bench, HN_PROVIDER_RUNS, err));
    for (size_t i = 0; i < HN_COUNT(preferences) && !hn_streq(kind, HN_ANY_GPU); i++)
        if (hn_streq(preferences[i].provider, bench->target.provider))
            return hn_options_set(
                options, arena, "ep-options",
                hn_streq(kind, HN_FAST_GPU) ? preferences[i].fast : preferences[i].frugal, err);
    return HONE_OK;
}

/* Adds to `out` a copy of the run for each combination of this variation and the earlier ones. */
static void vary(hn_arena *arena, const hn_folder_run *base, const hn_variation *variation,
                 hn_folder_runs *out)
{
    if (!variation) {
        HN_PUSH(arena, *out, *base);
        return;
    }
    hn_folder_runs earlier = {0};
    vary(arena, base, variation->earlier, &earlier);
    for (size_t i = 0; i < earlier.count * variation->values.count; i++) {
        const hn_folder_run *from = &earlier.items[i / variation->values.count];
        const char *name = variation->name;
        const char *value = variation->values.items[i % variation->values.count];
        hn_folder_run run = *from;
        run.options = hn_options_copy(&from->options);
        run.varied.items = HN_COPY(arena, hn_given, from->varied.items, from->varied.count);
        run.varied.capacity = run.varied.count;
        bool is_gpu = hn_is_gpu_choice(name, value), if_any = is_gpu && hn_streq(value, HN_ANY_GPU);
        HN_PUSH(arena, run.varied, (hn_given){hn_option_named(name), if_any ? "gpu" : value});
        hone_error why;
        hone_status status = is_gpu ? set_gpu(arena, &run.options, value, &why)
                             : hn_streq(value, HN_UNVARIED)
                                 ? HONE_OK
                                 : hn_options_set(&run.options, arena, name, value, &why);
        if (status != HONE_OK)
            run.problem = hn_strdup(arena, why.message);
        if (status == HONE_OK || !if_any)
            HN_PUSH(arena, *out, run);
    }
}

hone_status hn_plan_folder(hn_arena *arena, const char *path, const hn_options *options,
                           hn_folder_runs *out, hone_error *err)
{
    hn_folder_runs models = {0};
    HN_TRY(find_models(arena, path, options->run.only_parts, &models, err));
    if (options->inputs.data && !hn_path_exists(options->inputs.data))
        return hn_fail(err, HONE_ERROR_IO, "there is no file or folder '%s'", options->inputs.data);
    *out = (hn_folder_runs){0};
    bool *used = HN_ARRAY(arena, bool, options->given.count);
    for (size_t i = 0; i < models.count; i++) {
        models.items[i].options = with_own_sizes(arena, options, models.items[i].path, used);
        models.items[i].options.run.variations = NULL;
        models.items[i].options.inputs.labels = NULL; /* they are another stage's */
        vary(arena, &models.items[i], options->run.variations, out);
    }
    for (size_t i = 0; i < options->given.count; i++)
        if (is_size(options->given.items[i]) && !used[i])
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "--%s %s suits no model of '%s'; 'hone inspect' lists a model's inputs",
                           options->given.items[i].option->name, options->given.items[i].value,
                           path);
    for (size_t i = 0; i < out->count; i++)
        HN_TRY(choose_data(arena, &out->items[i], err));
    return out->count ? HONE_OK : hn_fail(err, HONE_ERROR_NO_RUNTIME, "there is no GPU to run on");
}
