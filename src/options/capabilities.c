#include "options/capabilities.h"

#include "options/config/file.h"
#include "options/config/keys.h"
#include "passes/optimizer.h"
#include "passes/winml_names.h"

static hone_status find(const char *name, hone_status failure, hn_capability *out, hone_error *err)
{
    *out = hn_capability_find(name);
    if (*out != HN_CAP_COUNT)
        return HONE_OK;
    const char *names[HN_CAP_COUNT];
    for (int i = 0; i < HN_CAP_COUNT; i++)
        names[i] = hn_capabilities[i].name;
    const char *nearest = hn_nearest(name, names, HN_CAP_COUNT);
    if (nearest)
        return hn_fail(err, failure, "there is no capability '%s'; did you mean '%s'?", name,
                       nearest);
    return hn_fail(err, failure, "there is no capability '%s'; `hone optimize %s` lists them", name,
                   "--list-capabilities");
}

static void choose(hn_choices *choices, hn_capability capability, bool enabled)
{
    choices->enabled[capability] = choices->requested[capability] = enabled;
}

/* A build config has the capabilities in its `optim` section. */
static hone_status read_section(hn_text *ignored, json_t *section, hn_choices *choices,
                                hone_error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach (section, key, value) {
        hn_capability capability;
        const hn_winml_name *foreign = hn_winml_name_find(key);
        bool on;
        if (hn_streq(key, "optim") && (json_is_object(value) || json_is_null(value))) {
            HN_TRY(read_section(ignored, value, choices, err));
        } else if (foreign && foreign->count && hn_config_switch(value, &on) && on) {
            for (int i = 0; i < foreign->count; i++)
                choose(choices, foreign->capabilities[i], true);
        } else if (foreign || hn_config_key_find("", key)) {
            if (!json_is_null(value) && !hn_streq(key, "config_version"))
                hn_text_printf(ignored, "%s%s", ignored->size ? ", " : "", key);
        } else {
            HN_TRY(find(key, HONE_ERROR_DATA, &capability, err));
            if (!hn_config_switch(value, &on))
                return hn_fail(err, HONE_ERROR_DATA, "'%s' must be true or false", key);
            choose(choices, capability, on);
        }
    }
    return HONE_OK;
}

static hone_status read_config(hn_arena *scratch, const hn_options *options, hn_choices *choices,
                               hone_error *err)
{
    json_t *config;
    hn_text ignored = {.arena = scratch};
    HN_TRY(hn_config_load(scratch, options->config, &config, err));
    if (read_section(&ignored, config, choices, err) != HONE_OK)
        return hn_fail(err, HONE_ERROR_DATA, "in '%s': %s", options->config, hn_message(err));
    if (ignored.size)
        hn_log(&options->logger, HONE_LOG_WARNING, "optimize",
               "the optimizer has no use for these keys of '%s': %s", options->config,
               hn_text_string(&ignored));
    return HONE_OK;
}

static void set_aside_target_capabilities(const hn_options *options, hn_choices *choices)
{
    for (int i = 0; i < HN_CAP_COUNT; i++) {
        if (hn_capabilities[i].level != HN_LEVEL_ALL)
            continue;
        if (choices->requested[i])
            hn_log(&options->logger, HONE_LOG_WARNING, "optimize",
                   "%s is for one runtime alone, so it is left out; add --ep cpu",
                   hn_capabilities[i].name);
        choose(choices, (hn_capability)i, false);
    }
}

static void warn_of_runtime_rewrites(const hn_options *options)
{
    for (size_t i = 0; i < options->given.count; i++) {
        hn_given given = options->given.items[i];
        bool is_choice = hn_streq(given.name, "enable") || hn_streq(given.name, "disable");
        const hn_winml_name *foreign = is_choice ? hn_winml_name_find(given.value) : NULL;
        if (foreign && !foreign->count && !foreign->advice)
            hn_log(&options->logger, HONE_LOG_WARNING, "optimize",
                   "%s is left to ONNX Runtime, which makes it as it loads the model; `hone "
                   "compile` saves that form",
                   foreign->name);
    }
}

hone_status hn_choose_capabilities(const hn_options *options, hn_choices *out, hone_error *err)
{
    *out = (hn_choices){.explained = HN_CAP_COUNT};
    for (int i = 0; i < HN_CAP_COUNT; i++)
        out->enabled[i] =
            hn_capabilities[i].use == HN_BY_LEVEL && hn_capabilities[i].level <= options->level;
    choose(out, HN_CAP_USER_RULES, hn_option_given(options, "rule"));
    if (options->config) {
        hn_arena *scratch = hn_arena_new();
        hone_status status = read_config(scratch, options, out, err);
        hn_arena_free(scratch);
        HN_TRY(status);
    }
    for (size_t i = 0; i < options->capabilities.count; i++) {
        hn_capability capability;
        HN_TRY(find(options->capabilities.items[i].name, HONE_ERROR_ARGUMENT, &capability, err));
        choose(out, capability, options->capabilities.items[i].enabled);
    }
    warn_of_runtime_rewrites(options);
    /* Each would undo the other. */
    if (out->enabled[HN_CAP_STATIC_SPLIT_TO_SLICE])
        choose(out, HN_CAP_GATHER_SLICE_TO_SPLIT_FUSION, false);
    if (!options->provider)
        set_aside_target_capabilities(options, out);
    return options->why ? find(options->why, HONE_ERROR_ARGUMENT, &out->explained, err) : HONE_OK;
}

static void list_winml_names(json_t *names)
{
    for (const hn_winml_name *known = hn_winml_names; known->name; known++) {
        json_t *entry = hn_put_object(names, known->name), *own = hn_put_array(entry, "made_by");
        for (int i = 0; i < known->count; i++)
            hn_put_string(own, NULL, hn_capabilities[known->capabilities[i]].name);
        hn_put_string(entry, "advice", known->advice);
    }
}

void hn_list_capabilities(json_t *result)
{
    hn_arena *scratch = hn_arena_new();
    hn_rules rules = hn_all_rules(scratch);
    json_t *list = hn_put_array(result, "capabilities");
    for (int i = 0; i < HN_CAP_COUNT; i++) {
        const hn_capability_info *info = &hn_capabilities[i];
        json_t *entry = hn_put_object(list, NULL);
        hn_put_string(entry, "name", info->name);
        hn_put_string(entry, "summary", info->summary);
        hn_put_string(entry, "level", info->use == HN_BY_LEVEL ? hn_level_name(info->level) : NULL);
        hn_put_bool(entry, "needs_provider", info->level == HN_LEVEL_ALL);
        hn_put_bool(entry, "changes_results", info->use == HN_CHANGES_RESULTS);
        json_t *names = hn_put_array(entry, "rules");
        for (size_t k = 0; k < rules.count; k++)
            if (rules.items[k]->capability == i)
                hn_put_string(names, NULL, rules.items[k]->name);
    }
    list_winml_names(hn_put_object(result, "winml_names"));
    hn_arena_free(scratch);
}
