#include "options/setting.h"
#include "runtime/catalog.h"

static hone_status check_device(const hn_setting *s, const char *name, const char *device)
{
    const hn_known_provider *known = hn_known_provider_named(name);
    if (hn_known_provider_serves(known, device))
        return HONE_OK;
    return hn_fail(s->err, HONE_ERROR_ARGUMENT,
                   "--ep %s runs on --device %s, not %s; drop one of the two", known->word,
                   known->devices, device);
}

/* A full name that hone does not know may be a plugin's, and is kept as it is spelled. */
static hone_status choose_provider(const hn_setting *s, const char **name)
{
    char *word = hn_strdup(s->arena, s->value);
    size_t size = strlen(word), suffix = strlen(HN_PROVIDER_SUFFIX);
    bool is_full = size > suffix && hn_ends_with_nocase(word, HN_PROVIDER_SUFFIX);
    if (is_full)
        word[size - suffix] = '\0';
    hn_setting shortened = *s;
    shortened.value = word;
    const char **words = HN_ARRAY(s->arena, const char *, hn_known_provider_count);
    for (size_t i = 0; i < hn_known_provider_count; i++)
        words[i] = hn_known_providers[i].word;
    int index;
    hone_status status = hn_choose_word(&shortened, words, hn_known_provider_count, &index);
    *name = status == HONE_OK ? hn_known_providers[index].name : hn_strdup(s->arena, s->value);
    return is_full ? HONE_OK : status;
}

static hone_status set_reference_provider(const hn_setting *s)
{
    return choose_provider(s, &s->options->reference_provider);
}

/* Names between commas, of which one may be "all". */
static hone_status set_provider(const hn_setting *s)
{
    hn_target_choices *target = &s->options->target;
    hn_strings words = {0}, names = {0};
    hn_setting one = *s;
    one.field = &words;
    HN_TRY(hn_add_names(&one));
    bool all = false;
    for (size_t i = 0; i < words.count; i++) {
        one.value = words.items[i];
        if (hn_streq_nocase(one.value, "all")) {
            all = true;
            continue;
        }
        HN_TRY(choose_provider(&one, &s->options->provider));
        HN_TRY(check_device(s, s->options->provider, s->options->device));
        hn_strings_add_once(s->arena, &names, s->options->provider);
        hn_strings_add_once(s->arena, &target->providers, s->options->provider);
    }
    target->all |= all;
    target->several = all || names.count > 1;
    return HONE_OK;
}

/* Alone, it stands for the first known provider of that device, until hn_target_resolve(). */
static hone_status set_device(const hn_setting *s)
{
    static const char *const devices[] = {"auto", "cpu", "gpu", "npu"};
    int index;
    HN_TRY(hn_choose_word(s, devices, HN_COUNT(devices), &index));
    s->options->device = devices[index];
    hn_strings named = s->options->target.providers;
    for (size_t i = 0; i < named.count; i++)
        HN_TRY(check_device(s, named.items[i], devices[index]));
    const hn_known_provider *known = hn_known_providers;
    while (!hn_known_provider_serves(known, devices[index]))
        known++;
    s->options->provider = named.count ? s->options->provider : known->name;
    return HONE_OK;
}

static hone_status set_format(const hn_setting *s)
{
    static const char *const formats[] = {"onnx", "ort"};
    int index;
    HN_TRY(hn_choose_word(s, formats, HN_COUNT(formats), &index));
    s->options->target.format = formats[index];
    return HONE_OK;
}

const hn_option hn_target_options[] = {
    {"ep", .set = set_provider},
    {"device", .set = set_device},
    {"ep-options", hn_add_key_and_value, HN_FIELD(ep_options)},
    {"reference-ep", .set = set_reference_provider},
    {"ep-library", hn_add_string, HN_FIELD(target.libraries)},
    {"embed", hn_set_switch, HN_FIELD(target.embed)},
    {"format", .set = set_format},
    {"no-validate", hn_set_switch, HN_FIELD(target.no_validate)},
    {"in-process", hn_set_switch, HN_FIELD(target.in_process)},
    {0},
};
