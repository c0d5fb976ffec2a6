#include "commands/perf/setups.h"

#include "commands/common/child.h"
#include "commands/common/target.h"
#include "format/format.h"

enum { SCREENING_SECONDS = 600 };

typedef HN_VEC(const hn_bench *) benches; /* one for each runtime, and open */

static hone_status open_runtimes(const hn_bench *bench, benches *all, hone_error *err)
{
    hn_strings named = bench->target.runtimes;
    for (size_t i = 0; i < (named.count ? named.count : 1); i++) {
        hn_bench *one = hn_bench_copy(bench->arena, bench);
        hn_target_use_runtime(one, named.count ? named.items[i] : NULL);
        HN_TRY(hn_bench_open(one, err));
        bool is_new = true;
        for (size_t k = 0; k < all->count; k++)
            is_new &=
                !hn_streq(hn_runtime_path(all->items[k]->runtime), hn_runtime_path(one->runtime));
        if (is_new)
            HN_PUSH(bench->arena, *all, one);
    }
    return HONE_OK;
}

static void add_all_that_run(const hn_bench *bench, hn_strings *names)
{
    const char *device = bench->target.device;
    if (hn_is_any_device(device) || hn_streq(device, "cpu"))
        hn_strings_add_once(bench->arena, names, HN_CPU_PROVIDER);
    hn_provider_infos all = hn_runtime_list_providers(bench->arena, bench->runtime);
    for (size_t i = 0; i < all.count; i++) {
        hn_provider provider = {all.items[i].name, .device = device};
        hone_error why;
        if (hn_is_cpu_provider(provider.name))
            continue;
        if (hn_runtime_readiness(bench->runtime, provider, &why) == HN_PROVIDER_RUNS)
            hn_strings_add_once(bench->arena, names, provider.name);
        else
            hn_log(&bench->logger, HONE_LOG_INFO, "perf", "left out: %s", why.message);
    }
}

static hone_status choose_providers(const hn_bench *bench, hn_strings *names, hone_error *err)
{
    for (size_t i = 0; i < bench->target.providers.count; i++)
        hn_strings_add_once(bench->arena, names, bench->target.providers.items[i]);
    if (bench->target.all)
        add_all_that_run(bench, names);
    if (names->count > 1 || (names->count && bench->target.all))
        return HONE_OK;
    hn_bench one = *bench;
    one.target.several = false;
    HN_TRY(hn_target_resolve(&one, HN_PROVIDER_RUNS, err));
    hn_strings_add_once(bench->arena, names, hn_provider_name(one.target.provider));
    return HONE_OK;
}

static hn_setup setup_of(hn_bench bench, const char *provider, hn_bind_place bind)
{
    bench.target.provider = provider;
    hn_setup setup = {bench.runtime, provider, "cpu", HN_LEVEL_ALL,
                      .session = hn_bench_session(&bench)};
    setup.session.bind_on_device = bind == HN_BIND_ON_DEVICE;
    if (hn_is_cpu_provider(provider))
        return setup;
    hn_provider_info info =
        hn_runtime_find_provider(bench.arena, bench.runtime, setup.session.provider);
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
static const char *runtime_label(hn_arena *arena, benches all, const hn_runtime *runtime)
{
    const char *version = hn_runtime_version(runtime);
    size_t alike = 0, place = 0;
    for (size_t i = 0; i < all.count; i++) {
        alike += hn_streq(hn_runtime_version(all.items[i]->runtime), version);
        place = all.items[i]->runtime == runtime ? alike : place;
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

static void label_all(hn_arena *arena, benches all, bool levels, hn_setups *setups)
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
            hn_text_printf(&words, " %s", hn_level_names[s->level]);
        s->label = words.size ? hn_text_string(&words) + 1 : "";
    }
}

hone_status hn_setups_plan(const hn_bench *bench, const hn_repeat_options *repeat, hn_setups *out,
                           hone_error *err)
{
    *out = (hn_setups){0};
    benches all = {0};
    HN_TRY(open_runtimes(bench, &all, err));
    for (size_t i = 0; i < all.count; i++) {
        hn_strings providers = {0};
        HN_TRY(choose_providers(all.items[i], &providers, err));
        for (size_t k = 0; k < providers.count; k++)
            add_levels(bench->arena, setup_of(*all.items[i], providers.items[k], repeat->bind),
                       repeat->levels, out);
    }
    label_all(bench->arena, all, repeat->levels, out);
    return HONE_OK;
}

const char *hn_crash_in_child(const hn_bench *bench, hn_repeat_options repeat, const char *path,
                              double seconds)
{
    hn_child_request request = hn_child_request_for(bench, "time");
    request.model = path;
    if (hn_is_of_data_set(&bench->inputs)) /* a crash is not worth another download */
        request.samples_for = NULL;
    request.options.repeat =
        (hn_repeat_options){.iterations = 1, .batch_sizes = repeat.batch_sizes, repeat.bind};
    hn_child_end end = hn_child_run(bench, &request, seconds);
    return end.died && !end.out_of_time ? end.problem : NULL;
}

void hn_setups_screen(const hn_bench *bench, const hn_repeat_options *repeat, const hn_model *model,
                      hn_setups setups)
{
    size_t levels = repeat->levels ? HN_LEVEL_ALL - HN_LEVEL_NONE + 1 : 1;
    if (setups.count == levels || !hn_model_is_saved(model) || !hn_can_start_child(bench))
        return;
    for (size_t last = levels - 1; last < setups.count; last += levels) {
        const hn_setup *setup = &setups.items[last];
        if (setup->problem || hn_is_cpu_provider(setup->provider))
            continue;
        hn_bench one = *bench;
        hn_target_narrow(&one, setup->session.provider);
        hn_target_use_runtime(&one, hn_runtime_path(setup->runtime));
        const char *problem = hn_crash_in_child(&one, *repeat, model->path, SCREENING_SECONDS);
        for (size_t i = 0; i < levels; i++)
            setups.items[last - i].problem = problem;
    }
}
