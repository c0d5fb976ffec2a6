#include "api/handles.h"
#include "format/format.h"

hone_status hone_model_open(hone_model **out, const char *path, hone_error *err)
{
    HN_REQUIRE(out, err);
    *out = NULL;
    HN_REQUIRE(path, err);
    HN_ENTER(err);
    hn_model *opened;
    hone_status status = hn_model_open(path, &opened, err);
    if (status == HONE_OK) {
        hn_arena *arena = hn_arena_new();
        hone_model *model = HN_NEW(arena, hone_model);
        *model = (hone_model){arena, opened};
        *out = model;
    }
    return HN_LEAVE(status);
}

static hone_status save(const hn_model *model, const char *path, const hn_options *options,
                        hone_error *err)
{
    uint64_t written;
    HN_TRY(hn_model_save(model, path, (hn_save_options){options->external_data}, &written, err));
    hn_arena *scratch = hn_arena_new();
    hn_log(&options->logger, HONE_LOG_INFO, "save", "wrote %s (%s)", path,
           hn_format_bytes(scratch, written));
    hn_arena_free(scratch);
    return HONE_OK;
}

hone_status hone_model_save(const hone_model *model, const char *path, const hone_options *options,
                            hone_error *err)
{
    HN_REQUIRE(model, err);
    HN_REQUIRE(path, err);
    HN_ENTER(err);
    return HN_LEAVE(save(model->current, path, hn_options_of(options), err));
}

void hn_model_replace(hone_model *model, hn_model *changed)
{
    if (!changed)
        return;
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
