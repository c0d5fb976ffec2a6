#include "options/config/keys.h"

#include "ops/schema.h"

static const hn_extra_key own_keys[] = {
    {"target", .role = HN_KEY_SECTION},
    {"inputs", .role = HN_KEY_SECTION},
    {"budget", .role = HN_KEY_SECTION},
    {"search", .role = HN_KEY_SECTION},
    {"optim", .role = HN_KEY_SECTION},
    {"quant", .role = HN_KEY_SECTION},
    {"compile", .role = HN_KEY_SECTION},
    {"compile.ep_config", .role = HN_KEY_SECTION},

    {"config_version", .role = HN_KEY_OWN},
    {"origin", .role = HN_KEY_OWN},
    {"kernels", .role = HN_KEY_OWN},
    {"command", .role = HN_KEY_OWN}, /* `hone config --json` prints this and the next */
    {"passed", .role = HN_KEY_OWN},
    {"quant.mode", .role = HN_KEY_OWN},
    {"compile.validate", .role = HN_KEY_OWN},

    {"ep_config.provider", .option = "ep"},
    {"ep_config.device", .option = "device"},
    {"ep_config.provider_options", .option = "ep-options"},
    {"ep_config.embed_context", .option = "embed"},
    {"ep_config.enable_ep_context", .role = HN_KEY_OWN},
    {0},
};

static hn_config_key key_at(hn_arena *arena, const char *path, hn_key_role role,
                            const hn_option *option)
{
    const char *dot = strchr(path, '.');
    unsigned precisions = role == HN_KEY_BLOCK_LIST ? 1U << HN_PRECISION_FP16
                          : option                  ? option->precisions
                                                    : 0;
    return (hn_config_key){hn_format(arena, "%.*s", dot ? (int)(dot - path) : 0, path),
                           dot ? dot + 1 : path,
                           role,
                           option,
                           precisions,
                           option && path == option->key};
}

hn_config_keys hn_list_config_keys(hn_arena *arena)
{
    const hn_extra_key *const lists[] = {own_keys, hn_winml_keys};
    hn_config_keys keys = {0};
    for (const hn_option *option = NULL; (option = hn_next_option(option));)
        if (option->key)
            HN_PUSH(arena, keys, key_at(arena, option->key, HN_KEY_OPTION, option));
    for (size_t i = 0; i < HN_COUNT(lists); i++)
        for (const hn_extra_key *key = lists[i]; key->path; key++)
            HN_PUSH(arena, keys,
                    key_at(arena, key->path, key->role,
                           key->option ? hn_option_named(key->option) : NULL));
    return keys;
}

const hn_config_key *hn_config_key_find(hn_config_keys keys, const char *section, const char *name)
{
    for (size_t i = 0; i < keys.count; i++) {
        if (hn_streq(keys.items[i].section, section) && hn_spells_name(name, keys.items[i].name))
            return &keys.items[i];
    }
    /* winml also writes those keys straight into "compile". */
    return hn_streq(section, "compile") ? hn_config_key_find(keys, "ep_config", name) : NULL;
}

const char *hn_option_path(const hn_option *option, const char *value)
{
    size_t name = strcspn(value, "=/");
    return hn_streq(option->name, "ep-library") && value[name] == '=' ? value + name + 1 : value;
}

size_t hn_pair_name_size(const hn_option *option, const char *pair)
{
    bool at_first = hn_streq(option->name, "ep-options");
    return (size_t)((at_first ? strchr(pair, '=') : strrchr(pair, '=')) - pair);
}

hn_strings hn_other_op_types(hn_arena *arena, hn_strings op_types)
{
    hn_strings others = {0};
    for (hn_op op = HN_OP_UNKNOWN + 1; op < HN_OP_COUNT; op++) {
        bool named = false;
        for (size_t i = 0; i < op_types.count; i++)
            named |= hn_streq_nocase(op_types.items[i], hn_op_name(op));
        if (!named)
            HN_PUSH(arena, others, hn_op_name(op));
    }
    return others;
}
