#include "hone/files.h"

#include "api/handles.h"
#include "format/format.h"
#include "options/guard.h"
#include "os/stamp.h"

typedef HN_VEC(hone_file) file_list;

static file_list list_outputs(hn_arena *arena, const hone_file *files, size_t count,
                              const hn_options *options)
{
    file_list outputs = {0};
    for (size_t i = 0; i < count; i++)
        if (files[i].path && files[i].use != HONE_FILE_READ)
            HN_PUSH(arena, outputs, files[i]);
    hn_strings named = hn_files_written_by(arena, options);
    for (size_t i = 0; i < named.count; i++)
        HN_PUSH(arena, outputs, (hone_file){named.items[i], HONE_FILE_WRITE, false});
    return outputs;
}

static const char *weights_of(hn_arena *arena, const hone_file *file)
{
    return hn_format(arena, "%s.data", file->path);
}

/* Opening the models takes time, so it is left out where it can hardly tell anything. The write
 * itself is checked in any case, unless it is of a log. */
static bool may_hit_weights(hn_arena *arena, file_list outputs)
{
    for (size_t i = 0; i < outputs.count; i++) {
        const hone_file *file = &outputs.items[i];
        bool is_model = file->use == HONE_FILE_WRITE_MODEL;
        if (file->use == HONE_FILE_APPEND || (is_model && hn_path_exists(weights_of(arena, file))))
            return true;
        if (hn_path_exists(file->path) && !hn_ends_with_nocase(file->path, ".onnx"))
            return true;
    }
    return false;
}

/* Returns whether the model has external data. One that does not open is the stage's to refuse. */
static bool add_input(hn_write_guard *guard, const char *path, bool opens)
{
    hn_guard_models_at(guard, path);
    hn_model *model;
    if (!opens || hn_model_open_in(guard->arena, path, &model, NULL) != HONE_OK)
        return false;
    hn_guard_model(guard, model);
    return model->had_external_data;
}

static hone_status check_output(const hn_write_guard *guard, const hone_file *file, bool external,
                                hone_error *err)
{
    if (file->use == HONE_FILE_APPEND)
        return hn_check_append(guard, file->path, err);
    bool named = !file->unnamed || hn_is_as_stamped(file->path);
    if (file->use == HONE_FILE_WRITE)
        return hn_check_write(guard, file->path, named, err);
    const hn_write_guard *saving = hn_guard_for_saving(guard->arena, guard, file->path);
    HN_TRY(hn_check_write(saving, file->path, named, err));
    return external ? hn_check_write_part(saving, weights_of(guard->arena, file), file->path, err)
                    : HONE_OK;
}

static hone_status check_apart(file_list outputs, hone_error *err)
{
    for (size_t i = 0; i < outputs.count; i++)
        for (size_t k = 0; k < i; k++)
            if (hn_path_same_place(outputs.items[i].path, outputs.items[k].path))
                return hn_fail(err, HONE_ERROR_ARGUMENT,
                               "two outputs both name '%s'; choose another name for one",
                               outputs.items[i].path);
    return HONE_OK;
}

static hone_status prepare(hn_arena *arena, const hone_file *files, size_t count,
                           const hn_options *options, hone_error *err)
{
    file_list outputs = list_outputs(arena, files, count, options);
    if (outputs.count == 0)
        return HONE_OK;
    hn_write_guard guard = {.arena = arena};
    bool opens = may_hit_weights(arena, outputs), external = options->external_data;
    for (size_t i = 0; i < count; i++)
        if (files[i].path && files[i].use == HONE_FILE_READ)
            external |= add_input(&guard, files[i].path, opens);
    hn_guard_options(&guard, options);
    for (size_t i = 0; i < outputs.count; i++)
        HN_TRY(check_output(&guard, &outputs.items[i], external, err));
    HN_TRY(check_apart(outputs, err));
    for (size_t i = 0; i < outputs.count; i++)
        if (outputs.items[i].use == HONE_FILE_APPEND && !hn_path_exists(outputs.items[i].path))
            HN_TRY(hn_guarded_write(&guard, outputs.items[i].path, hn_bytes_of(""), err));
    return HONE_OK;
}

hone_status hone_prepare_files(const hone_file *files, size_t count, const hone_options *options,
                               hone_error *err)
{
    if (count)
        HN_REQUIRE(files, err);
    HN_ENTER(err);
    hn_arena *scratch = hn_arena_new();
    hone_status status = prepare(scratch, files, count, hn_options_of(options), err);
    hn_arena_free(scratch);
    return HN_LEAVE(status);
}

hone_status hone_model_inherit(hone_model *model, const hone_model *original, hone_error *err)
{
    HN_REQUIRE(model, err);
    HN_REQUIRE(original, err);
    HN_ENTER(err);
    hn_guard_merge(&model->guard, &original->guard);
    model->doubt = model->doubt ? model->doubt : original->doubt;
    return HN_LEAVE(HONE_OK);
}
