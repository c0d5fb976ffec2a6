#include "commands/perf/setups.h"

#include "commands/common/child.h"
#include "commands/common/target.h"

enum { REHEARSAL_SECONDS = 600 };

typedef HN_VEC(const hn_runtime *) runtimes;

static hone_status open_runtime(hn_arena *arena, hn_options options, const char *library,
                                runtimes *all, hone_error *err)
{
    const hn_runtime *runtime;
    options.ort_lib = library;
    HN_TRY(hn_target_open_runtime(arena, &options, &runtime, err));
    for (size_t i = 0; i < all->count; i++)
        if (hn_streq(hn_runtime_path(all->items[i]), hn_runtime_path(runtime)))
            return HONE_OK;
    HN_PUSH(arena, *all, runtime);
    return HONE_OK;
}

static hone_status open_runtimes(hn_arena *arena, const hn_options *options, runtimes *all,
                                 hone_error *err)
{
    for (size_t i = 0; i < options->given.count; i++)
        if (hn_streq(options->given.items[i].name, "ort-lib"))
            HN_TRY(open_runtime(arena, *options, options->given.items[i].value, all, err));
    return all->count ? HONE_OK : open_runtime(arena, *options, options->ort_lib, all, err);
}

static void add_all_that_run(hn_arena *arena, const hn_options *options, const hn_runtime *runtime,
                             hn_strings *names)
{
    if (hn_is_any_device(options->device) || hn_streq(options->device, "cpu"))
        hn_strings_add_once(arena, names, HN_CPU_PROVIDER);
    hn_provider_infos all = hn_runtime_list_providers(arena, runtime);
    for (size_t i = 0; i < all.count; i++) {
        hn_provider provider = {all.items[i].name, .device = options->device};
        hone_error why;
        if (hn_is_cpu_provider(provider.name))
            continue;
        if (hn_runtime_readiness(runtime, provider, &why) == HN_PROVIDER_RUNS)
            hn_strings_add_once(arena, names, provider.name);
        else
            hn_log(&options->logger, HONE_LOG_INFO, "perf", "left out: %s", why.message);
    }
}

static hone_status choose_providers(hn_arena *arena, const hn_options *options,
                                    const hn_runtime *runtime, hn_strings *names, hone_error *err)
{
    for (size_t i = 0; i < options->target.providers.count; i++)
        hn_strings_add_once(arena, names, options->target.providers.items[i]);
    if (options->target.all)
        add_all_that_run(arena, options, runtime, names);
    if (names->count > 1 || (names->count && options->target.all))
        return HONE_OK;
    hn_options one = hn_options_copy(arena, options);
    one.ort_lib = hn_runtime_path(runtime);
    one.target.several = false;
    HN_TRY(hn_target_resolve(arena, &one, HN_PROVIDER_RUNS, err));
    hn_strings_add_once(arena, names, one.provider ? one.provider : HN_CPU_PROVIDER);
    return HONE_OK;
}

static hn_setup setup_of(hn_arena *arena, hn_options options, const hn_runtime *runtime,
                         const char *provider)
{
    options.provider = provider;
    hn_setup setup = {runtime, provider, "cpu", HN_LEVEL_ALL,
                      .session = hn_session_on(hn_target_provider(&options), &options)};
    setup.session.bind_on_device = options.run.bind_on_device;
    if (hn_is_cpu_provider(provider))
        return setup;
    hn_provider_info info = hn_runtime_find_provider(arena, runtime, setup.session.provider);
    setup.device = info.devices.count ? info.devices.items[0].kind : NULL;
    setup.problem = info.readiness == HN_PROVIDER_RUNS ? NULL : info.problem;
    return setup;
}

static void add_levels(hn_arena *arena, hn_setup setup, bool every, hn_setups *out)
{
    for (hn_level level = every ? HN_LEVEL_NONE : HN_LEVEL_ALL; level <= HN_LEVEL_ALL; level++) {
        setup.level = level;
        setup.session.optimize = level != HN_LEVEL_NONE;
        setup.session.ceiling = level == HN_LEVEL_BASIC      ? HN_UP_TO_BASIC
                                : level == HN_LEVEL_EXTENDED ? HN_UP_TO_EXTENDED
                                                             : HN_UP_TO_ALL;
        HN_PUSH(arena, *out, setup);
    }
}

/* Its version, and a number too if another has the same. */
static const char *runtime_label(hn_arena *arena, runtimes all, const hn_runtime *runtime)
{
    const char *version = hn_runtime_version(runtime);
    size_t alike = 0, place = 0;
    for (size_t i = 0; i < all.count; i++) {
        alike += hn_streq(hn_runtime_version(all.items[i]), version);
        place = all.items[i] == runtime ? alike : place;
    }
    return alike > 1 ? hn_format(arena, "%s#%zu", version, place) : version;
}

static const char *provider_label(hn_arena *arena, const char *name)
{
    const hn_known_provider *known = hn_known_provider_named(name);
    if (known)
        return known->word;
    char *word = hn_strdup(arena, name);
    if (hn_ends_with_nocase(word, HN_PROVIDER_SUFFIX))
        word[strlen(word) - strlen(HN_PROVIDER_SUFFIX)] = '\0';
    return word;
}

static void label_all(hn_arena *arena, runtimes all, bool levels, hn_setups *setups)
{
    bool providers = false;
    for (size_t i = 0; i < setups->count; i++)
        providers |= !hn_streq(setups->items[i].provider, setups->items[0].provider);
    for (hn_setup *s = setups->items; s < setups->items + setups->count; s++) {
        hn_text words = {.arena = arena};
        if (all.count > 1)
            hn_text_printf(&words, " %s", runtime_label(arena, all, s->runtime));
        if (providers)
            hn_text_printf(&words, " %s", provider_label(arena, s->provider));
        if (levels)
            hn_text_printf(&words, " %s", hn_level_name(s->level));
        s->label = words.size ? hn_text_string(&words) + 1 : "";
    }
}

hone_status hn_setups_plan(hn_arena *arena, const hn_options *options, hn_setups *out,
                           hone_error *err)
{
    *out = (hn_setups){0};
    runtimes all = {0};
    HN_TRY(open_runtimes(arena, options, &all, err));
    bool levels = hn_wants_levels(&options->measure);
    for (size_t i = 0; i < all.count; i++) {
        hn_strings providers = {0};
        HN_TRY(choose_providers(arena, options, all.items[i], &providers, err));
        for (size_t k = 0; k < providers.count; k++)
            add_levels(arena, setup_of(arena, *options, all.items[i], providers.items[k]), levels,
                       out);
    }
    label_all(arena, all, levels, out);
    return HONE_OK;
}

/* How one run in a process of its own died, or NULL. Other faults are met again as it is timed. */
static const char *rehearse(hn_arena *arena, const hn_options *options, const hn_setup *setup,
                            const hn_model *model)
{
    hn_child child;
    if (!hn_model_is_saved(model) || !hn_child_begin(arena, options, "perf", &child) ||
        hn_child_add_model(&child, model, NULL) != HONE_OK)
        return NULL;
    hn_child_add(&child, "ort-lib", hn_runtime_path(setup->runtime));
    hn_child_add(&child, "ep", setup->provider);
    hn_child_add(&child, "warmup", "0");
    hn_child_add(&child, "iterations", "1");
    hn_child_pass_inputs(&child);
    hn_child_pass(&child, (const char *const[]){"ep-library", "ep-options", "device", "threads",
                                                "bind", "batch-size", NULL});
    hn_child_end end = hn_child_run(&child, REHEARSAL_SECONDS);
    return end.died ? end.problem : NULL;
}

void hn_setups_rehearse(hn_arena *arena, const hn_options *options, const hn_model *model,
                        hn_setups setups)
{
    size_t levels = hn_wants_levels(&options->measure) ? HN_LEVEL_ALL - HN_LEVEL_NONE + 1 : 1;
    for (size_t last = levels - 1; setups.count > levels && last < setups.count; last += levels) {
        const hn_setup *setup = &setups.items[last];
        if (setup->problem || hn_is_cpu_provider(setup->provider))
            continue;
        const char *problem = rehearse(arena, options, setup, model);
        for (size_t i = 0; i < levels; i++)
            setups.items[last - i].problem = problem;
    }
}

void hn_put_setup(json_t *object, const hn_setup *setup)
{
    hn_put_string(object, "label", setup->label);
    hn_put_string(object, "runtime_version", hn_runtime_version(setup->runtime));
    hn_put_string(object, "runtime_path", hn_runtime_path(setup->runtime));
    hn_put_string(object, "provider", setup->provider);
    hn_put_string(object, "device", setup->device);
    hn_put_string(object, "level", hn_level_name(setup->level));
}
