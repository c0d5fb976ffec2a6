#include "api/handles.h"
#include "edit/editor.h"
#include "format/format.h"
#include "hone/run.h"
#include "ir/context.h"
#include "options/guard.h"

/* `opened` is NULL unless `status` is HONE_OK, and `original` unless it is a copy. */
static hone_status hand_over(hone_status status, hn_model *opened, const hone_model *original,
                             hone_model **out)
{
    if (status == HONE_OK) {
        hn_arena *arena = hn_arena_new();
        hone_model *model = HN_NEW(arena, hone_model);
        *model = (hone_model){.arena = arena, .current = opened, .guard = {.arena = arena}};
        if (original)
            hn_guard_merge(&model->guard, &original->guard);
        else
            hn_guard_model(&model->guard, opened);
        model->doubt = original ? original->doubt : NULL;
        *out = model;
    }
    return status;
}

hone_status hone_model_open(hone_model **out, const char *path, hone_error *err)
{
    HN_REQUIRE(out, err);
    *out = NULL;
    HN_REQUIRE(path, err);
    HN_ENTER(err);
    hn_model *opened;
    hone_status status = hn_model_open(path, &opened, err);
    return HN_LEAVE(hand_over(status, opened, NULL, out));
}

hone_status hone_model_from_bytes(hone_model **out, const void *bytes, size_t size,
                                  const char *folder, hone_error *err)
{
    HN_REQUIRE(out, err);
    *out = NULL;
    HN_REQUIRE(bytes, err);
    HN_ENTER(err);
    hn_model *opened;
    hone_status status = hn_model_from_memory((hn_bytes){bytes, size}, folder, &opened, err);
    if (status != HONE_OK)
        hn_explain(err, "cannot read the model in memory: %s", hn_message(err));
    return HN_LEAVE(hand_over(status, opened, NULL, out));
}

hone_status hone_model_copy(hone_model **out, const hone_model *model, hone_error *err)
{
    HN_REQUIRE(out, err);
    *out = NULL;
    HN_ENTER_STAGE(model, NULL, err);
    return HN_LEAVE(hand_over(HONE_OK, hn_model_clone_apart(model->current), model, out));
}

hone_status hn_model_settle(const hone_model *model, hone_error *err)
{
    if (model)
        HN_TRY(hn_model_check_files(model->current, err));
    if (!model || !model->editor)
        return HONE_OK;
    HN_ENTER(err);
    return HN_LEAVE(hn_editor_finish(model->editor, err));
}

/* A gift has an arena to itself, which is noted in front of it. */
typedef union {
    hn_arena *arena;
    _Alignas(16) char alignment;
} gift_tag;

void *hn_gift_new(size_t size)
{
    hn_arena *arena = hn_arena_new();
    gift_tag *tag = hn_alloc(arena, 1, sizeof *tag + size);
    tag->arena = arena;
    return tag + 1;
}

void hone_free(void *memory)
{
    if (memory)
        hn_arena_free(((gift_tag *)memory - 1)->arena);
}

hone_status hone_model_to_bytes(const hone_model *model, void **bytes, size_t *size,
                                hone_error *err)
{
    HN_REQUIRE(bytes, err);
    *bytes = NULL;
    HN_REQUIRE(size, err);
    *size = 0;
    HN_ENTER_STAGE(model, NULL, err);
    return HN_LEAVE(hn_write_part(model->current, (hn_part){0}, hn_gift_new, bytes, size, err));
}

hone_status hone_model_size(const hone_model *model, uint64_t *size, hone_error *err)
{
    HN_REQUIRE(model, err);
    HN_REQUIRE(size, err);
    HN_ENTER(err);
    if (model->editor)
        hn_editor_compact(model->editor);
    *size = hn_model_encoded_size(model->current);
    return HN_LEAVE(HONE_OK);
}

static hone_status save(hn_arena *scratch, const hone_model *model, const char *path,
                        const hn_options *options, hone_error *err)
{
    hn_write_guard guard = {.arena = scratch};
    hn_guard_merge(&guard, &model->guard);
    hn_guard_options(&guard, options);
    if (model->doubt && guard.replacing != HN_REPLACE_ANY && hn_is_in_place(&guard, path))
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "the quantized model %s, so it does not replace the original '%s'; choose "
                       "another output, or add --overwrite",
                       model->doubt, path);
    const char *missing = hn_missing_context_file(scratch, model->current, path);
    if (missing)
        hn_log(&options->logger, HONE_LOG_WARNING, "save",
               "the model will need '%s'; copy its context files there", missing);
    hn_save_options how = {options->external_data,
                           .guard = hn_guard_for_saving(scratch, &guard, path)};
    uint64_t written;
    hn_cancel_point(&options->logger);
    /* Taken beforehand, so that a lack of memory cannot fail a save that has been made. */
    hn_arena *spare = hn_arena_new();
    (void)HN_NEW(spare, char);
    hone_status status = hn_model_save(model->current, path, how, &written, err);
    if (status == HONE_OK)
        hn_log(&options->logger, HONE_LOG_INFO, "save", "wrote %s (%s)", path,
               hn_format_bytes(spare, written));
    hn_arena_free(spare);
    return status;
}

hone_status hone_model_save(const hone_model *model, const char *path, const hone_options *options,
                            hone_error *err)
{
    HN_REQUIRE(path, err);
    HN_ENTER_STAGE(model, NULL, err);
    hn_arena *scratch = hn_arena_new();
    hone_status status = save(scratch, model, path, hn_options_of(options), err);
    hn_arena_free(scratch);
    return HN_LEAVE(status);
}

static hone_status find_among_files(const hn_model *model, const char *path, bool *found)
{
    HN_ENTER(NULL);
    *found = hn_model_needs_file(model, path);
    return HN_LEAVE(HONE_OK);
}

bool hone_model_uses_file(const hone_model *model, const char *path)
{
    bool found = false;
    return model && path && (find_among_files(model->current, path, &found) != HONE_OK || found);
}

void hn_model_replace(hone_model *model, hn_model *changed)
{
    if (!changed)
        return;
    if (model->editor) { /* its nodes, names and weights may be in the caller's hands */
        hn_arena_hold(model->arena, model->current->arena);
        model->editor->retired = true;
        model->editor = NULL;
    }
    hn_model_free(model->current);
    changed->path = ""; /* no file holds it */
    model->current = changed;
}

void hone_model_free(hone_model *model)
{
    if (!model)
        return;
    hn_model_free(model->current);
    hn_arena_free(model->arena);
}
