#include "format/write_guard.h"

#include "format/format.h"
#include "ir/context.h"

static void keep(hn_write_guard *guard, hn_input_file input)
{
    for (size_t i = 0; i < guard->inputs.count; i++)
        if (hn_streq(guard->inputs.items[i].path, input.path))
            return;
    input.path = hn_strdup(guard->arena, input.path);
    input.model = input.model ? hn_strdup(guard->arena, input.model) : NULL;
    HN_PUSH(guard->arena, guard->inputs, input);
}

void hn_guard_input(hn_write_guard *guard, hn_input_file input)
{
    if (!input.path || !hn_path_exists(input.path))
        return;
    hn_arena *scratch = hn_arena_new();
    input.path = hn_path_absolute(scratch, input.path);
    input.model = input.model ? hn_path_absolute(scratch, input.model) : NULL;
    keep(guard, input);
    guard->privacy = hn_privacy_join(guard->privacy, hn_privacy_of(input.path));
    hn_arena_free(scratch);
}

void hn_guard_model(hn_write_guard *guard, const hn_model *model)
{
    const char *own = model->files.count ? model->files.items[0]->path : "";
    const char *named = *model->path ? model->path : own;
    hn_guard_input(guard, (hn_input_file){named, "the model", .model = named});
    hn_guard_input(guard, (hn_input_file){own, "the model", .model = own});
    for (size_t i = 1; i < model->files.count; i++)
        hn_guard_input(guard, (hn_input_file){model->files.items[i]->path, "a model's weights",
                                              .model = *own ? own : NULL});
    hn_arena *scratch = hn_arena_new();
    hn_strings contexts = hn_context_files(scratch, model, hn_model_location(scratch, model));
    for (size_t i = 0; i < contexts.count; i++)
        hn_guard_input(guard, (hn_input_file){contexts.items[i], .role = "a model's context"});
    hn_arena_free(scratch);
}

void hn_guard_merge(hn_write_guard *guard, const hn_write_guard *other)
{
    for (size_t i = 0; i < other->inputs.count; i++)
        keep(guard, other->inputs.items[i]);
    guard->privacy = hn_privacy_join(guard->privacy, other->privacy);
}

void hn_guard_forget(hn_write_guard *guard, const char *path)
{
    for (size_t i = guard->inputs.count; i-- > 0;)
        if (hn_path_same_file(guard->inputs.items[i].path, path))
            guard->inputs.items[i] = guard->inputs.items[--guard->inputs.count];
}

static bool is_read_from_folder(const hn_input_file *folder, const char *path)
{
    return folder->reads && folder->reads(path) && hn_path_exists(path) &&
           hn_path_is_within(path, folder->path);
}

static bool lead_to_one_entry(const char *a, const char *b)
{
    if (!hn_path_same_file(a, b))
        return false;
    hn_arena *scratch = hn_arena_new();
    const char *first = hn_path_resolve(scratch, a), *second = hn_path_resolve(scratch, b);
    bool same = !first || !second || hn_path_same_entry(first, second);
    hn_arena_free(scratch);
    return same;
}

static hone_status refuse_inputs(const hn_write_guard *guard, const char *path,
                                 bool (*is_same)(const char *, const char *), hone_error *err)
{
    for (size_t i = 0; guard && i < guard->inputs.count; i++) {
        const hn_input_file *input = &guard->inputs.items[i];
        if (is_same(path, input->path) || is_read_from_folder(input, path))
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "writing '%s' would overwrite an input, %s; choose another name", path,
                           input->role);
    }
    return HONE_OK;
}

hone_status hn_check_not_input(const hn_write_guard *guard, const char *path, hone_error *err)
{
    return refuse_inputs(guard, path, lead_to_one_entry, err);
}

hone_status hn_check_append(const hn_write_guard *guard, const char *path, hone_error *err)
{
    return refuse_inputs(guard, path, hn_path_same_file, err);
}

static bool is_model_file(const hn_input_file *input)
{
    return input->model && hn_streq(input->model, input->path);
}

bool hn_is_in_place(const hn_write_guard *guard, const char *path)
{
    for (size_t i = 0; i < guard->inputs.count; i++) {
        const hn_input_file *input = &guard->inputs.items[i];
        if (is_model_file(input) && hn_path_same_entry(input->path, path))
            return true;
    }
    return false;
}

const hn_write_guard *hn_guard_for_saving(hn_arena *arena, const hn_write_guard *guard,
                                          const char *path)
{
    if (!guard)
        return NULL;
    hn_write_guard *saving = HN_NEW(arena, hn_write_guard);
    *saving = (hn_write_guard){arena, .privacy = guard->privacy, .replacing = guard->replacing};
    for (size_t i = 0; i < guard->inputs.count; i++) {
        /* Replacing another link to the model's file leaves that file, which needs its weights. */
        const hn_input_file *input = &guard->inputs.items[i];
        bool is_replaced_too = is_model_file(input)
                                   ? hn_path_same_file(input->path, path)
                                   : input->model && hn_path_same_entry(input->model, path);
        if (!is_replaced_too)
            HN_PUSH(arena, saving->inputs, *input);
    }
    return saving;
}

hone_status hn_check_write(const hn_write_guard *guard, const char *path, bool named,
                           hone_error *err)
{
    if (!guard)
        return HONE_OK;
    HN_TRY(hn_check_writable(path, err));
    HN_TRY(hn_check_not_input(guard, path, err));
    if (!hn_path_exists(path) || guard->replacing == HN_REPLACE_ANY)
        return HONE_OK;
    if (guard->replacing == HN_REPLACE_NONE)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "'%s' is there already, and --no-overwrite keeps it; choose another output",
                       path);
    return named ? HONE_OK
                 : hn_fail(err, HONE_ERROR_ARGUMENT,
                           "'%s' is there already, and may be yours; move it, choose another "
                           "output, or add --overwrite",
                           path);
}

bool hn_model_needs_file(const hn_model *model, const char *path)
{
    hn_arena *scratch = hn_arena_new();
    hn_strings contexts = hn_context_files(scratch, model, hn_model_location(scratch, model));
    bool needs = false;
    for (size_t i = 0; i < model->files.count; i++)
        needs |= hn_path_same_file(model->files.items[i]->path, path);
    for (size_t i = 0; i < contexts.count; i++)
        needs |= hn_path_same_file(contexts.items[i], path);
    hn_arena_free(scratch);
    return needs;
}

static bool is_part_of(const char *path, const char *model_path)
{
    hn_model *model;
    if (hn_path_same_file(path, model_path) || hn_model_open(model_path, &model, NULL) != HONE_OK)
        return false;
    bool needs = hn_model_needs_file(model, path);
    hn_model_free(model);
    return needs;
}

/* A symbolic link to a replaced model follows it. */
static bool is_replaced(hn_arena *arena, const char *folder, const char *path, hn_strings replaced)
{
    const char *target = hn_path_resolve(arena, path);
    for (size_t i = 0; target && i < replaced.count; i++) {
        const char *entry = hn_path_join(arena, folder, replaced.items[i]);
        if (hn_path_same_entry(path, entry) || hn_path_same_entry(target, entry))
            return true;
    }
    return false;
}

/* Every file is tried, since a backup has any name, such as model.onnx~. */
hone_status hn_check_no_model_needs(const hn_write_guard *guard, const char *path,
                                    hn_strings replaced, hone_error *err)
{
    if (!guard || guard->replacing == HN_REPLACE_ANY || !hn_path_exists(path))
        return HONE_OK;
    hn_arena *scratch = hn_arena_new();
    const char *folder = hn_path_folder(scratch, path);
    hn_strings names;
    hone_status status = hn_folder_list(scratch, folder, &names, err);
    for (size_t i = 0; status == HONE_OK && i < names.count; i++) {
        const char *other = hn_path_join(scratch, folder, names.items[i]);
        if (!hn_starts_with(names.items[i], HN_DRAFT_PREFIX) &&
            !is_replaced(scratch, folder, other, replaced) && is_part_of(path, other))
            status = hn_fail(err, HONE_ERROR_ARGUMENT,
                             "the model '%s' needs '%s', which would be replaced; copy both to "
                             "another folder, choose another output, or add --overwrite",
                             other, path);
    }
    hn_arena_free(scratch);
    return status;
}

hone_status hn_check_write_part(const hn_write_guard *guard, const char *path, const char *model,
                                hone_error *err)
{
    HN_TRY(hn_check_write(guard, path, true, err));
    if (!guard || !hn_path_exists(path))
        return HONE_OK;
    const char *name = hn_path_name(model);
    HN_TRY(hn_check_no_model_needs(guard, path, (hn_strings){&name, 1, 1}, err));
    /* A save that was killed leaves the model on a spare name, and its earlier weights here. */
    hn_arena *scratch = hn_arena_new();
    bool owned = is_part_of(path, model) ||
                 is_part_of(hn_format(scratch, "%s" HN_SPARE_SUFFIX, path), model);
    hn_arena_free(scratch);
    return hn_check_write(guard, path, owned, err);
}

hone_status hn_guarded_open(const hn_write_guard *guard, hn_arena *arena, const char *path,
                            hn_draft **out, hone_error *err)
{
    HN_TRY(hn_check_write(guard, path, true, err));
    return hn_draft_open(arena, path, hn_guard_privacy(guard), out, err);
}

hone_status hn_guarded_write(const hn_write_guard *guard, const char *path, hn_bytes content,
                             hone_error *err)
{
    HN_TRY(hn_check_write(guard, path, true, err));
    return hn_file_write(path, content, hn_guard_privacy(guard), err);
}
