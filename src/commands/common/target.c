#include "commands/common/target.h"

hn_provider hn_target_provider(const hn_target_options *target)
{
    if (hn_is_cpu_provider(target->provider))
        return (hn_provider){0};
    return (hn_provider){target->provider, target->device, target->settings};
}

hn_provider hn_target_reference(const hn_target_options *target)
{
    const char *name = target->reference_provider;
    if (hn_is_cpu_provider(name))
        return (hn_provider){0};
    if (target->provider && hn_streq(name, target->provider))
        return hn_target_provider(target);
    return (hn_provider){.name = name};
}

static hn_strings list_of_one(hn_arena *arena, const char *item)
{
    hn_strings list = {0};
    if (item)
        HN_PUSH(arena, list, item);
    return list;
}

void hn_target_narrow(hn_bench *bench, hn_provider provider)
{
    hn_target_options *target = &bench->target;
    target->provider = provider.name;
    target->providers = list_of_one(bench->arena, provider.name);
    target->device = provider.device;
    target->settings = provider.settings;
    target->all = target->several = false;
}

void hn_target_use_runtime(hn_bench *bench, const char *library)
{
    bench->target.runtimes = list_of_one(bench->arena, library);
}

hone_status hn_require_one_provider(const hn_target_options *target, hone_error *err)
{
    if (!target->several)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_ARGUMENT,
                   "this command works on one provider at a time; give --ep a single name");
}

/* A built-in provider need not say what devices it has. */
static bool offers(const hn_provider_info *info, const char *device, hn_readiness least)
{
    if (info->readiness == HN_PROVIDER_MISSING)
        return false;
    for (size_t i = 0; i < info->devices.count; i++) {
        const hn_device *d = &info->devices.items[i];
        if (hn_streq(d->kind, device) && (!d->compile_only || least < HN_PROVIDER_RUNS))
            return true;
    }
    const hn_known_provider *known = hn_known_provider_named(info->name);
    return !info->devices.count && known && hn_known_provider_serves(known, device);
}

/* Plugins that hone does not know come after those that it does. */
static size_t rank_of(const char *name)
{
    const hn_known_provider *known = hn_known_provider_named(name);
    return known ? (size_t)(known - hn_known_providers) : hn_known_provider_count;
}

static const char *first_at_hand(hn_provider_infos all, const char *device, hn_readiness least)
{
    const char *best = NULL;
    for (size_t i = 0; i < all.count; i++)
        if (offers(&all.items[i], device, least) &&
            (!best || rank_of(all.items[i].name) < rank_of(best)))
            best = all.items[i].name;
    return best;
}

static hone_status refuse_device(hn_arena *arena, hn_provider_infos all, const char *device,
                                 hone_error *err)
{
    hn_text words = {.arena = arena};
    for (size_t i = 0; i < hn_known_provider_count; i++)
        if (hn_known_provider_serves(&hn_known_providers[i], device))
            hn_text_printf(&words, "%s%s", words.size ? ", " : "", hn_known_providers[i].word);
    hn_explain(err,
               "no provider at hand runs on --device %s. These would: %s. Name one with --ep to "
               "learn how to install it, or use --device cpu",
               device, hn_text_string(&words));
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].problem)
            hn_explain(err, "%s; %s", hn_message(err), all.items[i].problem);
    return HONE_ERROR_NO_RUNTIME;
}

static hone_status choose_for_device(hn_bench *bench, hn_readiness least, hone_error *err)
{
    hn_bench *looking =
        hn_bench_copy(bench->arena, bench); /* the stage may yet change its logger */
    const char *device = bench->target.device;
    HN_TRY(hn_bench_open(looking, err));
    hn_provider_infos all = hn_runtime_list_providers(bench->arena, looking->runtime);
    const char *name = first_at_hand(all, device, HN_PROVIDER_RUNS);
    name = name ? name : first_at_hand(all, device, least);
    if (!name)
        return refuse_device(bench->arena, all, device, err);
    bench->target.provider = name;
    hn_log(&bench->logger, HONE_LOG_DEBUG, "runtime", "--device %s is %s", device, name);
    return HONE_OK;
}

hone_status hn_target_resolve(hn_bench *bench, hn_readiness least, hone_error *err)
{
    hn_target_options *target = &bench->target;
    HN_TRY(hn_require_one_provider(target, err));
    if (target->providers.count + target->all > 1)
        hn_log(&bench->logger, HONE_LOG_WARNING, "runtime",
               "this command works on one provider, so it takes the last --ep, %s",
               hn_provider_word(target->provider));
    bool on_cpu = hn_is_cpu_provider(target->provider);
    if (on_cpu && target->settings.count)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "the CPU provider takes no --ep-options; name another with --ep");
    if (target->libraries.count && !target->provider && !target->reference_provider &&
        !target->reference_device)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--ep-library only makes a provider known; choose it with --ep, by the "
                       "name that `hone sys --ep-library FILE` shows");
    bool by_device = !on_cpu && !target->providers.count && target->device;
    hone_status status = by_device ? choose_for_device(bench, least, err) : HONE_OK;
    if (status != HONE_OK && least != HN_PROVIDER_MISSING)
        return status;
    /* From here on it counts as named, so that resolving twice changes nothing. */
    if (by_device || target->providers.count)
        hn_target_narrow(bench, (hn_provider){target->provider, target->device, target->settings});
    return HONE_OK;
}
