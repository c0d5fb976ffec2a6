/* The keys of a build config, and the options that they stand for. */
#ifndef HN_OPTIONS_CONFIG_KEYS_H
#define HN_OPTIONS_CONFIG_KEYS_H

#include "options/options.h"

enum { HN_CONFIG_VERSION = 1 };

typedef enum hn_key_kind {
    HN_KEY_TEXT,
    HN_KEY_INTEGER,
    HN_KEY_REAL,
    HN_KEY_SWITCH,
    HN_KEY_NUMBERS, /* one, or one for each channel */
    HN_KEY_PATH,
    HN_KEY_PATHS,
    HN_KEY_NAMES, /* of operators or nodes to quantize */
    HN_KEY_TEXTS, /* each is one use of a repeatable flag */
    HN_KEY_PAIRS, /* a map, for an option that takes NAME=VALUE */
    HN_KEY_SECTION,
    HN_KEY_OWN,    /* no option stands for it as it is */
    HN_KEY_FOREIGN /* winml's, and of no use to hone */
} hn_key_kind;

typedef struct hn_config_key {
    const char *section, *name; /* the top level is the section "" */
    hn_key_kind kind;
    const char *option;
    unsigned precisions; /* a bit for each that it means something to; 0 for all */
    bool read_only;      /* left out when its section is laid out */
} hn_config_key;

/* In the order in which they are written, up to one without a name. */
extern const hn_config_key hn_config_keys[];

/* In any letter case, and with hyphens for underscores. NULL if there is none. */
const hn_config_key *hn_config_key_find(const char *section, const char *name);

static inline bool hn_key_applies(const hn_config_key *key, hn_precision precision)
{
    return !key->precisions || (key->precisions >> precision & 1);
}

/* Where the path begins in a value of the option, since a plugin may be given as NAME=FILE. */
const char *hn_option_path(const char *option, const char *value);

/* The size of NAME in a NAME=VALUE of the key. */
size_t hn_key_name_size(const hn_config_key *key, const char *pair);

/* Every operator that hone knows and `op_types` does not name. */
hn_strings hn_other_op_types(hn_arena *arena, hn_strings op_types);

#endif
