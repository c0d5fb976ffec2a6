#include "commands/common/target.h"

const char *const hn_target_runtime_flags[] = {"ort-lib", "ep-library", "ep-options", "threads",
                                               NULL};

hone_status hn_target_open_runtime(hn_arena *arena, const hn_options *options,
                                   const hn_runtime **out, hone_error *err)
{
    HN_TRY(hn_runtime_open(arena, options->ort_lib, &options->logger, out, err));
    hn_runtime_set_plugins(*out, options->target.libraries);
    return HONE_OK;
}

hn_provider hn_target_provider(const hn_options *options)
{
    if (hn_is_cpu_provider(options->provider))
        return (hn_provider){0};
    return (hn_provider){options->provider, options->device, options->ep_options};
}

hn_provider hn_target_reference(const hn_options *options)
{
    const char *name = options->reference_provider;
    if (hn_is_cpu_provider(name))
        return (hn_provider){0};
    if (options->provider && hn_streq(name, options->provider))
        return hn_target_provider(options);
    return (hn_provider){.name = name};
}

hone_status hn_require_one_provider(const hn_options *options, hone_error *err)
{
    if (!options->target.several)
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

static hone_status choose_for_device(hn_arena *arena, hn_options *options, hn_readiness least,
                                     hone_error *err)
{
    const hn_runtime *runtime;
    HN_TRY(hn_target_open_runtime(arena, options, &runtime, err));
    hn_provider_infos all = hn_runtime_list_providers(arena, runtime);
    const char *name = first_at_hand(all, options->device, HN_PROVIDER_RUNS);
    name = name ? name : first_at_hand(all, options->device, least);
    if (!name)
        return refuse_device(arena, all, options->device, err);
    options->provider = name;
    hn_log(&options->logger, HONE_LOG_DEBUG, "runtime", "--device %s is %s", options->device, name);
    return HONE_OK;
}

/* As with any flag that takes one value. It allocates nothing, as the arena may be a scratch one.
 */
static void keep_last_named(hn_options *options)
{
    hn_target_choices *target = &options->target;
    if (target->providers.count + target->all < 2)
        return;
    hn_log(&options->logger, HONE_LOG_WARNING, "runtime",
           "this command works on one provider, so it takes the last --ep, %s",
           hn_provider_word(options->provider));
    const char **last = target->providers.items;
    for (size_t i = 1; i < target->providers.count; i++)
        if (hn_streq(target->providers.items[i], options->provider))
            last = &target->providers.items[i];
    target->providers = (hn_strings){last, 1, 1};
    target->all = false;
}

hone_status hn_target_resolve(hn_arena *arena, hn_options *options, hn_readiness least,
                              hone_error *err)
{
    HN_TRY(hn_require_one_provider(options, err));
    keep_last_named(options);
    if (hn_is_cpu_provider(options->provider)) {
        if (options->ep_options.count)
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "the CPU provider takes no --ep-options; name another with --ep");
        if (options->target.libraries.count && !options->provider && !options->reference_provider &&
            !options->reference_device)
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "--ep-library only makes a provider known; choose it with --ep, by the "
                           "name that `hone sys --ep-library FILE` shows");
        return HONE_OK;
    }
    if (options->target.providers.count || !options->device)
        return HONE_OK;
    hone_status status = choose_for_device(arena, options, least, err);
    if (status != HONE_OK && least != HN_PROVIDER_MISSING)
        return status;
    /* From here on it counts as named, so that resolving twice changes nothing. */
    options->target.providers = (hn_strings){0};
    HN_PUSH(arena, options->target.providers, options->provider);
    return HONE_OK;
}
