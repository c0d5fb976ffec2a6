#include "build/folder.h"

#include "format/format.h"
#include "os/file.h"
#include "os/lock.h"
#include "os/temporary.h"

static const char work_name[] = ".hone-work";

/* In the work folder while a build moves into place. Once the first is there, the move is
 * completed, by the next build if need be. */
static const char finished_name[] = "finished.json", replaced_name[] = "replaced.json",
                  stand_in_name[] = "stand_in";

static const char *in(const hn_build_folder *folder, const char *place, const char *name)
{
    return hn_path_join(folder->arena, place, name);
}

static const hn_manifest *read_manifest(const hn_build_folder *folder, const char *place,
                                        const char *name)
{
    return hn_manifest_load(folder->arena, in(folder, place, name));
}

static hone_status write_to_work(const hn_build_folder *folder, const char *name, hn_bytes content,
                                 hone_error *err)
{
    return hn_guarded_write(&folder->work_guard, in(folder, folder->work, name), content, err);
}

static hone_status write_manifest(const hn_build_folder *folder, const char *name, hone_error *err)
{
    return write_to_work(folder, name,
                         hn_bytes_of(hn_manifest_print(folder->arena, &folder->manifest)), err);
}

/* `manifest` may be NULL. */
static hn_file_prints files_of(const hn_build_folder *folder, const hn_manifest *manifest)
{
    hn_file_prints files = {0};
    for (size_t i = 0; manifest && i < manifest->steps.count; i++)
        for (size_t k = 0; k < manifest->steps.items[i].files.count; k++)
            HN_PUSH(folder->arena, files, manifest->steps.items[i].files.items[k]);
    return files;
}

static bool is_unchanged(const hn_build_folder *folder, const char *place, hn_file_print file)
{
    return hn_path_name(file.name) == file.name &&
           hn_file_matches(in(folder, place, file.name), file);
}

/* With `name` NULL, under any. */
static bool lists(const hn_build_folder *folder, const hn_manifest *manifest, const char *name,
                  const char *path)
{
    hn_file_prints files = files_of(folder, manifest);
    for (size_t i = 0; i < files.count; i++)
        if ((!name || hn_streq(name, files.items[i].name)) && hn_file_matches(path, files.items[i]))
            return true;
    return false;
}

bool hn_build_folder_made(const hn_build_folder *folder, const char *name, const char *path)
{
    return lists(folder, read_manifest(folder, folder->path, HN_MANIFEST_FILE), name, path) ||
           lists(folder, read_manifest(folder, folder->work, replaced_name), name, path) ||
           lists(folder, read_manifest(folder, folder->work, HN_MANIFEST_FILE), name, path);
}

static bool is_own(const hn_build_folder *folder, const char *name)
{
    const char *path = in(folder, folder->path, name);
    if (hn_streq(name, HN_MANIFEST_FILE))
        return read_manifest(folder, folder->path, name) != NULL;
    /* A stand-in has the bytes of another of the build's models. */
    return hn_path_exists(path) &&
           (hn_build_folder_made(folder, name, path) ||
            (hn_streq(name, HN_SHIPPED_FILE) &&
             lists(folder, read_manifest(folder, folder->work, finished_name), NULL, path)));
}

static bool is_model(const char *name)
{
    return hn_ends_with_nocase(name, ".onnx");
}

/* Weights or a context. */
static bool is_part(const char *name)
{
    return !is_model(name) && !hn_ends_with_nocase(name, ".json") &&
           !hn_ends_with_nocase(name, ".html");
}

hone_status hn_build_folder_check(const hn_build_folder *folder, const char *name, hone_error *err)
{
    const char *path = in(folder, folder->path, name);
    if (is_part(name) && hn_path_exists(path)) {
        HN_TRY(hn_check_not_input(folder->guard, path, err));
        hn_strings names, own = {0};
        HN_TRY(hn_folder_list(folder->arena, folder->path, &names, err));
        for (size_t i = 0; i < names.count; i++)
            if (is_model(names.items[i]) && is_own(folder, names.items[i]))
                HN_PUSH(folder->arena, own, names.items[i]);
        HN_TRY(hn_check_no_model_needs(folder->guard, path, own, err));
    }
    return hn_check_write(folder->guard, path, is_own(folder, name), err);
}

static bool holds_all(const hn_build_folder *folder, const char *place, hn_file_prints files)
{
    for (size_t i = 0; i < files.count; i++) {
        if (!is_unchanged(folder, place, files.items[i]))
            return false;
    }
    return true;
}

static bool take_step(hn_build_folder *folder, const hn_manifest *earlier, const char *name,
                      const char *key)
{
    for (size_t i = 0; i < earlier->steps.count; i++) {
        hn_build_step step = earlier->steps.items[i];
        if (!hn_streq(step.name, name) || !hn_strings_has(step.keys, key))
            continue;
        bool published = holds_all(folder, folder->path, step.files);
        if (!published && !holds_all(folder, folder->work, step.files))
            return false;
        for (size_t k = 0; published && k < step.files.count; k++)
            HN_PUSH(folder->arena, folder->kept, step.files.items[k].name);
        HN_PUSH(folder->arena, folder->manifest.steps, step);
        return true;
    }
    return false;
}

const hn_manifest *hn_build_folder_reuse(hn_build_folder *folder, const char *step, const char *key)
{
    const hn_manifest *source = NULL;
    for (size_t i = 0; i < HN_COUNT(folder->earlier); i++) {
        if (!source && folder->earlier[i] && take_step(folder, folder->earlier[i], step, key))
            source = folder->earlier[i];
        else
            folder->earlier[i] = NULL;
    }
    if (!folder->manifest.steps.count)
        hn_remove_tree(folder->work);
    return source;
}

const char *hn_build_folder_find(const hn_build_folder *folder, const char *name)
{
    return in(folder, hn_strings_has(folder->kept, name) ? folder->path : folder->work, name);
}

void hn_build_folder_add(hn_build_folder *folder, const char *name)
{
    HN_PUSH(folder->arena, folder->fresh, hn_strdup(folder->arena, name));
}

hone_status hn_build_folder_write(hn_build_folder *folder, const char *name, hn_bytes content,
                                  hone_error *err)
{
    hn_build_folder_add(folder, name);
    return write_to_work(folder, name, content, err);
}

hone_status hn_build_folder_copy(hn_build_folder *folder, const char *name, const char *path,
                                 hone_error *err)
{
    const hn_mapping *file;
    HN_TRY(hn_file_map(folder->arena, path, &file, err));
    return hn_build_folder_write(folder, name, file->bytes, err);
}

hone_status hn_build_folder_save(hn_build_folder *folder, const char *name, const hn_model *model,
                                 bool external_data, hone_error *err)
{
    const char *path = in(folder, folder->work, name);
    const char *data = hn_format(folder->arena, "%s.data", path);
    HN_TRY(hn_file_remove(data, err));
    HN_TRY(hn_model_save(
        model, path, (hn_save_options){external_data, .guard = &folder->work_guard}, NULL, err));
    hn_build_folder_add(folder, name);
    if (hn_path_exists(data))
        hn_build_folder_add(folder, hn_path_name(data));
    return HONE_OK;
}

hone_status hn_build_folder_finish(hn_build_folder *folder, const char *step_name, hn_strings keys,
                                   const hn_manifest **saved, hone_error *err)
{
    hn_build_step step = {step_name,
                          .keys = {HN_COPY(folder->arena, const char *, keys.items, keys.count),
                                   keys.count, keys.count}};
    for (size_t i = 0; i < folder->fresh.count; i++) {
        const char *name = folder->fresh.items[i];
        hn_arena *scratch = hn_arena_new();
        const hn_mapping *file;
        hone_status status = hn_file_map(scratch, in(folder, folder->work, name), &file, err);
        if (status == HONE_OK)
            HN_PUSH(folder->arena, step.files, hn_file_print_of(folder->arena, name, file->bytes));
        hn_arena_free(scratch);
        HN_TRY(status);
    }
    folder->fresh.count = 0;
    HN_PUSH(folder->arena, folder->manifest.steps, step);
    HN_TRY(write_manifest(folder, HN_MANIFEST_FILE, err));
    *saved = read_manifest(folder, folder->work, HN_MANIFEST_FILE);
    return *saved ? HONE_OK
                  : hn_fail(err, HONE_ERROR_IO,
                            "cannot read the manifest that was just written to '%s'", folder->work);
}

static hone_status remove_leftovers(const hn_build_folder *folder, hn_strings wanted,
                                    hone_error *err)
{
    const hn_write_guard careful = {0}; /* --overwrite is no reason to remove more */
    hn_file_prints earlier = files_of(folder, read_manifest(folder, folder->work, replaced_name));
    for (size_t i = 0; i < earlier.count; i++) {
        const char *name = earlier.items[i].name;
        const char *path = in(folder, folder->path, name);
        /* A file that was edited is the user's by now. */
        if (!hn_strings_has(wanted, name) &&
            hn_check_not_input(folder->guard, path, NULL) == HONE_OK &&
            is_unchanged(folder, folder->path, earlier.items[i]) &&
            (!is_part(name) ||
             hn_check_no_model_needs(&careful, path, (hn_strings){0}, NULL) == HONE_OK))
            HN_TRY(hn_file_remove(path, err));
    }
    return HONE_OK;
}

static bool waits(const hn_build_folder *folder, const char *name)
{
    return hn_path_name(name) == name && hn_path_exists(in(folder, folder->work, name));
}

static hone_status move_in(const hn_build_folder *folder, const char *name, const char *as,
                           hone_error *err)
{
    if (!waits(folder, name))
        return HONE_OK;
    return hn_file_move(in(folder, folder->work, name), in(folder, folder->path, as), err);
}

/* All but the model to ship. The earlier files go first, so that no model meets another's weights.
 */
static hone_status install_step(const hn_build_folder *folder, hn_file_prints files,
                                hone_error *err)
{
    hn_strings names = {0};
    for (size_t i = 0; i < files.count; i++) {
        const char *name = files.items[i].name;
        if (waits(folder, name) && !hn_streq(name, HN_SHIPPED_FILE))
            HN_PUSH(folder->arena, names, name);
    }
    for (size_t i = 0; i < names.count; i++)
        HN_TRY(hn_file_remove(in(folder, folder->path, names.items[i]), err));
    for (size_t i = names.count; i-- > 0;)
        HN_TRY(move_in(folder, names.items[i], names.items[i], err));
    return HONE_OK;
}

static hone_status check_waiting(const hn_build_folder *folder, hn_file_prints files,
                                 hone_error *err)
{
    for (size_t i = 0; i < files.count; i++) {
        const char *name = files.items[i].name;
        if (waits(folder, name))
            HN_TRY(hn_build_folder_check(folder, name, err));
    }
    return hn_build_folder_check(folder, HN_MANIFEST_FILE, err);
}

/* Moves a finished build into place. It goes by the files alone, so the next build can take it up
 * wherever a kill left off. Meanwhile the folder has no manifest. */
static hone_status install(const hn_build_folder *folder, const hn_manifest *finished,
                           hone_error *err)
{
    hn_file_prints files = files_of(folder, finished);
    hn_strings names = {0};
    for (size_t i = 0; i < files.count; i++)
        HN_PUSH(folder->arena, names, files.items[i].name);
    const char *manifest = in(folder, folder->path, HN_MANIFEST_FILE);
    if (hn_path_exists(manifest))
        HN_TRY(hn_file_move(manifest, in(folder, folder->work, replaced_name), err));
    for (size_t i = 0; i < finished->steps.count; i++) {
        HN_TRY(install_step(folder, finished->steps.items[i].files, err));
        HN_TRY(move_in(folder, stand_in_name, HN_SHIPPED_FILE, err));
    }
    HN_TRY(move_in(folder, HN_SHIPPED_FILE, HN_SHIPPED_FILE, err));
    HN_TRY(remove_leftovers(folder, names, err));
    HN_TRY(move_in(folder, finished_name, HN_MANIFEST_FILE, err));
    hn_remove_tree(folder->work);
    return HONE_OK;
}

hone_status hn_build_folder_open(hn_build_folder *folder, bool reuses, hone_error *err)
{
    const char *path = folder->path;
    if (!*path || (hn_path_exists(path) && !hn_path_is_folder(path)))
        return hn_fail(err, HONE_ERROR_IO, "cannot build into '%s': it is not a folder", path);
    bool busy;
    HN_TRY(hn_folder_lock(folder->arena, path, &busy, err));
    if (busy)
        return hn_fail(err, HONE_ERROR_IO,
                       "another build is writing to '%s'; wait for it, or choose another folder",
                       path);
    folder->work = in(folder, path, work_name);
    folder->work_guard = (hn_write_guard){folder->arena, .privacy = folder->guard->privacy,
                                          .replacing = HN_REPLACE_ANY};
    for (size_t i = 0; i < folder->guard->inputs.count; i++) {
        const char *input = folder->guard->inputs.items[i].path;
        if (hn_path_is_within(input, folder->work))
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "'%s' lies where the build keeps unfinished files; move it out", input);
    }
    const hn_manifest *finished = read_manifest(folder, folder->work, finished_name);
    if (finished) {
        HN_TRY(check_waiting(folder, files_of(folder, finished), err));
        HN_TRY(install(folder, finished, err));
    }
    folder->earlier[0] = reuses ? read_manifest(folder, folder->work, HN_MANIFEST_FILE) : NULL;
    folder->earlier[1] = reuses ? read_manifest(folder, path, HN_MANIFEST_FILE) : NULL;
    return HONE_OK;
}

static void take_mode(const hn_build_folder *folder, const char *path, const char *name)
{
    hn_privacy privacy = folder->guard->privacy;
    if (is_part(name)) /* new weights are as private as the model to ship */
        privacy =
            hn_privacy_join(privacy, hn_privacy_of(in(folder, folder->path, HN_SHIPPED_FILE)));
    hn_privacy_apply_to(privacy, path, in(folder, folder->path, name));
}

/* A write in place changes every hard link to a file, so only models that a build can make again
 * get those. Weights get none, since Python's onnx then refuses them. */
static bool may_link(const hn_build_folder *folder, const char *name)
{
    return is_model(name) && !(folder->original && hn_streq(name, folder->original));
}

static void share_space(const hn_build_folder *folder, hn_file_prints files, size_t index)
{
    const char *name = files.items[index].name;
    const char *path = in(folder, folder->work, name);
    bool shares = false;
    for (size_t i = 0; i < index && !shares; i++) {
        const char *other = files.items[i].name;
        shares = hn_file_share(path, hn_build_folder_find(folder, other),
                               may_link(folder, name) && may_link(folder, other));
    }
    for (size_t i = 0; i < folder->guard->inputs.count && !shares; i++)
        shares = hn_file_share(path, folder->guard->inputs.items[i].path, false);
}

hone_status hn_build_folder_publish(hn_build_folder *folder, const char *stand_in, hone_error *err)
{
    /* An interrupted build may have left files of these names. */
    HN_TRY(hn_file_remove(in(folder, folder->work, stand_in_name), err));
    for (size_t i = 0; i < folder->kept.count; i++)
        HN_TRY(hn_file_remove(in(folder, folder->work, folder->kept.items[i]), err));
    hn_file_prints files = files_of(folder, &folder->manifest);
    HN_TRY(check_waiting(folder, files, err));
    for (size_t i = 0; i < files.count; i++) {
        const char *name = files.items[i].name;
        take_mode(folder, hn_build_folder_find(folder, name), name);
        if (waits(folder, name))
            share_space(folder, files, i);
    }
    if (stand_in && waits(folder, HN_SHIPPED_FILE) &&
        hn_path_exists(in(folder, folder->path, HN_SHIPPED_FILE))) {
        const hn_mapping *file;
        HN_TRY(hn_file_map(folder->arena, hn_build_folder_find(folder, stand_in), &file, err));
        HN_TRY(write_to_work(folder, stand_in_name, file->bytes, err));
        take_mode(folder, in(folder, folder->work, stand_in_name), HN_SHIPPED_FILE);
    }
    HN_TRY(write_manifest(folder, finished_name, err));
    take_mode(folder, in(folder, folder->work, finished_name), HN_MANIFEST_FILE);
    return install(folder, &folder->manifest, err);
}
