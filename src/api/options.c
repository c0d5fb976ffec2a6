#include <stdatomic.h>

#include "api/handles.h"

const char *hone_version(void)
{
    return HONE_VERSION;
}

hone_status hone_options_new(hone_options **out, hone_error *err)
{
    HN_REQUIRE(out, err);
    *out = NULL;
    HN_ENTER(err);
    hn_arena *arena = hn_arena_new();
    hone_options *options = HN_NEW(arena, hone_options);
    *options = (hone_options){arena, hn_default_options};
    *out = options;
    return HN_LEAVE(HONE_OK);
}

hone_status hone_options_set(hone_options *options, const char *name, const char *value,
                             hone_error *err)
{
    HN_REQUIRE(options, err);
    HN_REQUIRE(name, err);
    HN_REQUIRE(value, err);
    HN_ENTER(err);
    return HN_LEAVE(hn_options_set(&options->values, options->arena, name, value, err));
}

const char *hone_stage_option(const char *stage, size_t index, const char **type)
{
    hn_option offered[HN_MOST_FLAGS];
    size_t count = hn_options_offered(stage ? hn_stage_named(stage) : 0, offered);
    const hn_option *option = offered;
    while (option < offered + count && (option->flag_only || !option->help || index-- > 0))
        option++;
    if (type)
        *type = option < offered + count ? option->type->name : NULL;
    return option < offered + count ? option->name : NULL;
}

void hone_options_set_log(hone_options *options, hone_log_fn *log, void *user)
{
    if (!options)
        return;
    options->values.logger.write = log;
    options->values.logger.user = user;
}

void hone_options_set_progress(hone_options *options, hone_progress_fn *progress, void *user)
{
    if (!options)
        return;
    options->values.logger.progress = progress;
    options->values.logger.progress_user = user;
}

void hone_options_set_cancel(hone_options *options, hone_cancel_fn *cancel, void *user)
{
    if (!options)
        return;
    options->values.logger.cancel = cancel;
    options->values.logger.cancel_user = user;
}

bool hone_cancel_on_flag(void *flag)
{
    return flag && atomic_load_explicit((atomic_uchar *)flag, memory_order_relaxed);
}

void hone_options_free(hone_options *options)
{
    if (options)
        hn_arena_free(options->arena);
}
