#include "api/handles.h"
#include "edit/editor.h"
#include "format/format.h"
#include "hone/run.h"
#include "ir/context.h"

/* `opened` is NULL unless `status` is HONE_OK. */
static hone_status hand_over(hone_status status, hn_model *opened, hone_model **out)
{
    if (status == HONE_OK) {
        hn_arena *arena = hn_arena_new();
        hone_model *model = HN_NEW(arena, hone_model);
        *model = (hone_model){.arena = arena, .current = opened};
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
    return HN_LEAVE(hand_over(status, opened, out));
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
    return HN_LEAVE(hand_over(status, opened, out));
}

hone_status hone_model_copy(hone_model **out, const hone_model *model, hone_error *err)
{
    HN_REQUIRE(out, err);
    *out = NULL;
    HN_ENTER_STAGE(model, NULL, err);
    return HN_LEAVE(hand_over(HONE_OK, hn_model_clone_apart(model->current), out));
}

hone_status hn_model_settle(const hone_model *model, hone_error *err)
{
    if (model)
        HN_TRY(hn_model_check_files(model->current, err));
    if (!model || !model->editor)
        return HONE_OK;
    HN_ENTER(err);
    return HN_LEAVE(hn_editor_settle(model->editor, err));
}

/* A gift has an arena to itself, which is noted in front of it. */
typedef union {
    hn_arena *arena;
    max_align_t alignment;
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

static hone_status save(const hn_model *model, const char *path, const hn_options *options,
                        hone_error *err)
{
    /* Taken beforehand, so that a lack of memory cannot fail a save that has been made. */
    hn_arena *scratch = hn_arena_new();
    (void)HN_NEW(scratch, char);
    const char *missing = hn_missing_context_file(scratch, model, path);
    if (missing)
        hn_log(&options->logger, HONE_LOG_WARNING, "save",
               "the model will need '%s'; copy its context files there", missing);
    uint64_t written;
    hn_cancel_point(&options->logger);
    hone_status status =
        hn_model_save(model, path, (hn_save_options){options->external_data}, &written, err);
    if (status == HONE_OK)
        hn_log(&options->logger, HONE_LOG_INFO, "save", "wrote %s (%s)", path,
               hn_format_bytes(scratch, written));
    hn_arena_free(scratch);
    return status;
}

hone_status hone_model_save(const hone_model *model, const char *path, const hone_options *options,
                            hone_error *err)
{
    HN_REQUIRE(path, err);
    HN_ENTER_STAGE(model, NULL, err);
    return HN_LEAVE(save(model->current, path, hn_options_of(options), err));
}

static hone_status find_among_contexts(const hn_model *model, const char *path, bool *found)
{
    HN_ENTER(NULL);
    hn_arena *scratch = hn_arena_new();
    hn_strings names = hn_context_files(scratch, model);
    const char *folder = hn_path_folder(scratch, hn_model_home(scratch, model));
    bool same = false;
    for (size_t i = 0; i < names.count; i++)
        same |= hn_path_same_file(hn_path_join(scratch, folder, names.items[i]), path);
    *found = same;
    hn_arena_free(scratch);
    return HN_LEAVE(HONE_OK);
}

bool hone_model_uses_file(const hone_model *model, const char *path)
{
    if (!model || !path)
        return false;
    if (hn_model_uses_file(model->current, path))
        return true;
    bool found = false;
    return hn_compiled_for(model->current) &&
           (find_among_contexts(model->current, path, &found) != HONE_OK || found);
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
