#include "options/capabilities.h"

#include "options/config/file.h"
#include "options/config/keys.h"
#include "passes/winml_names.h"
#include "rewrite/rule.h"

hone_status hn_find_capability(const char *name, hn_capability *out, hone_error *err)
{
    *out = hn_capability_find(name);
    if (*out != HN_CAP_COUNT)
        return HONE_OK;
    const char *names[HN_CAP_COUNT];
    for (int i = 0; i < HN_CAP_COUNT; i++)
        names[i] = hn_capabilities[i].name;
    const char *nearest = hn_nearest(name, names, HN_CAP_COUNT);
    if (nearest)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "there is no capability '%s'; did you mean '%s'?",
                       name, nearest);
    return hn_fail(err, HONE_ERROR_ARGUMENT,
                   "there is no capability '%s'; `hone optimize --list-capabilities` lists them",
                   name);
}

static void choose(hn_choices *choices, hn_capability capability, bool enabled)
{
    choices->enabled[capability] = choices->requested[capability] = enabled;
}

/* A build config has the capabilities in its `optim` section. */
static hone_status read_section(hn_config_keys keys, hn_text *ignored, json_t *section,
                                hn_choices *choices, hone_error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach (section, key, value) {
        hn_capability capability;
        const hn_winml_name *foreign = hn_winml_name_find(key);
        bool on;
        if (hn_streq(key, "optim") && (json_is_object(value) || json_is_null(value))) {
            HN_TRY(read_section(keys, ignored, value, choices, err));
        } else if (foreign && foreign->count && hn_config_switch(value, &on) && on) {
            for (int i = 0; i < foreign->count; i++)
                choose(choices, foreign->capabilities[i], true);
        } else if (foreign || hn_config_key_find(keys, "", key)) {
            if (!json_is_null(value) && !hn_streq(key, "config_version"))
                hn_text_printf(ignored, "%s%s", ignored->size ? ", " : "", key);
        } else {
            HN_TRY(hn_find_capability(key, &capability, err));
            if (!hn_config_switch(value, &on))
                return hn_fail(err, HONE_ERROR_DATA, "'%s' must be true or false", key);
            choose(choices, capability, on);
        }
    }
    return HONE_OK;
}

static hone_status read_config(hn_arena *scratch, const char *path, const hn_logger *logger,
                               hn_choices *choices, hone_error *err)
{
    json_t *config;
    hn_text ignored = {.arena = scratch};
    HN_TRY(hn_config_load(scratch, path, &config, err));
    if (read_section(hn_list_config_keys(scratch), &ignored, config, choices, err) != HONE_OK)
        return hn_fail(err, HONE_ERROR_DATA, "in '%s': %s", path, hn_message(err));
    if (ignored.size)
        hn_log(logger, HONE_LOG_WARNING, "optimize",
               "the optimizer has no use for these keys of '%s': %s", path,
               hn_text_string(&ignored));
    return HONE_OK;
}

static void set_aside_target_capabilities(const hn_logger *logger, hn_choices *choices)
{
    for (int i = 0; i < HN_CAP_COUNT; i++) {
        if (hn_capabilities[i].level != HN_LEVEL_ALL)
            continue;
        if (choices->requested[i])
            hn_log(logger, HONE_LOG_WARNING, "optimize",
                   "%s is for one runtime alone, so it is left out; add --ep cpu",
                   hn_capabilities[i].name);
        choose(choices, (hn_capability)i, false);
    }
}

hone_status hn_choose_capabilities(const hn_optimize_options *options, const char *config,
                                   const char *provider, const hn_logger *logger, hn_choices *out,
                                   hone_error *err)
{
    *out = (hn_choices){.explained = HN_CAP_COUNT};
    for (int i = 0; i < HN_CAP_COUNT; i++)
        out->enabled[i] =
            hn_capabilities[i].use == HN_BY_LEVEL && hn_capabilities[i].level <= options->level;
    choose(out, HN_CAP_USER_RULES,
           options->extra_rules && options->extra_rules->capability == HN_CAP_USER_RULES);
    if (config) {
        hn_arena *scratch = hn_arena_new();
        hone_status status = read_config(scratch, config, logger, out, err);
        hn_arena_free(scratch);
        HN_TRY(status);
    }
    for (size_t i = 0; i < options->capabilities.count; i++)
        choose(out, options->capabilities.items[i].capability,
               options->capabilities.items[i].enabled);
    for (size_t i = 0; i < options->left_to_runtime.count; i++)
        hn_log(logger, HONE_LOG_WARNING, "optimize",
               "%s is left to ONNX Runtime, which makes it as it loads the model; `hone "
               "compile` saves that form",
               options->left_to_runtime.items[i]);
    /* Each would undo the other. */
    if (out->enabled[HN_CAP_STATIC_SPLIT_TO_SLICE])
        choose(out, HN_CAP_GATHER_SLICE_TO_SPLIT_FUSION, false);
    if (!provider)
        set_aside_target_capabilities(logger, out);
    return options->why ? hn_find_capability(options->why, &out->explained, err) : HONE_OK;
}
