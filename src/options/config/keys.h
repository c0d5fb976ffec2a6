/* The keys of a build config: one for each option whose row names a key, and those listed here. */
#ifndef HN_OPTIONS_CONFIG_KEYS_H
#define HN_OPTIONS_CONFIG_KEYS_H

#include "options/options.h"

enum { HN_CONFIG_VERSION = 2 };

typedef enum hn_key_role {
    HN_KEY_OPTION,
    HN_KEY_BLOCK_LIST, /* names all that its option is to leave out */
    HN_KEY_SECTION,
    HN_KEY_OWN,   /* no option stands for it */
    HN_KEY_UNUSED /* winml's, and of no use to hone */
} hn_key_role;

/* A key that is in no row of the options' table. A list of them ends at one without a path. */
typedef struct hn_extra_key {
    const char *path; /* "quant.mode" */
    hn_key_role role;
    const char *option;
} hn_extra_key;

extern const hn_extra_key hn_winml_keys[];

typedef struct hn_config_key {
    const char *section, *name; /* the top level is the section "" */
    hn_key_role role;
    const hn_option *option; /* may be NULL */
    unsigned precisions;     /* as in hn_option */
    bool in_table;           /* it is the key that its option's row names */
} hn_config_key;

typedef HN_VEC(hn_config_key) hn_config_keys;

hn_config_keys hn_list_config_keys(hn_arena *arena);

/* In any letter case, and with hyphens for underscores. NULL if there is none. */
const hn_config_key *hn_config_key_find(hn_config_keys keys, const char *section, const char *name);

static inline bool hn_key_applies(const hn_config_key *key, hn_precision precision)
{
    return !key->precisions || (key->precisions >> precision & 1);
}

static inline bool hn_holds_paths(const hn_option *option)
{
    hn_value_form form = option->type->form;
    return form == HN_AS_PATH || form == HN_AS_PATHS || form == HN_AS_PATH_OR_ID;
}

/* Where the path begins in a value of the option, since a plugin may be given as NAME=FILE. */
const char *hn_option_path(const hn_option *option, const char *value);

/* The size of NAME in a NAME=VALUE of the option. */
size_t hn_pair_name_size(const hn_option *option, const char *pair);

/* Every operator that hone knows and `op_types` does not name. */
hn_strings hn_other_op_types(hn_arena *arena, hn_strings op_types);

#endif
