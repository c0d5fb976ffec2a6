/* What a build config says, checked but not yet weighed against the flags. */
#ifndef HN_OPTIONS_CONFIG_READ_H
#define HN_OPTIONS_CONFIG_READ_H

#include "base/document.h"
#include "options/config/keys.h"

/* One value for an option. A list or a map gives one for each of its items. */
typedef struct hn_config_entry {
    const hn_config_key *key;
    const char *place; /* "quant.samples" */
    const char *value;
} hn_config_entry;

typedef enum hn_mention { HN_UNMENTIONED, HN_SKIPPED, HN_ASKED } hn_mention;

typedef struct hn_config {
    const char *path;
    HN_VEC(hn_config_entry) entries;
    HN_VEC(hn_given) capabilities; /* each is an "enable" or a "disable" */
    hn_mention search, optim, quant, compile;
    bool has_precision;     /* quant.mode names one, */
    hn_precision precision; /* and this is it, or else auto */
    bool calibrated;        /* the types imply the precision */
    bool no_validate, is_empty;
    hn_strings unused;      /* the places of keys that hone has no use for */
    json_t *origin;         /* what a recorded build was made from, or NULL */
    json_t *root, *kernels; /* the latter is the recipe of the model with kernels, or NULL */
} hn_config;

hone_status hn_config_read(hn_arena *arena, const char *path, hn_config *out, hone_error *err);

/* The config with the recipe of its `kernels` in place of its own. */
hone_status hn_config_for_kernels(hn_arena *arena, const hn_config *config, hn_config *out,
                                  int *run, hone_error *err);

/* The last entry for an option, or NULL. */
const hn_config_entry *hn_config_entry_for(const hn_config *config, const char *option);

#endif
