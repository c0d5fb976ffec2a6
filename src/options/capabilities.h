/* Which capabilities the level, a config file and the flags add up to. */
#ifndef HN_OPTIONS_CAPABILITIES_H
#define HN_OPTIONS_CAPABILITIES_H

#include "options/options.h"
#include "passes/capabilities.h"

typedef struct hn_choices {
    bool enabled[HN_CAP_COUNT];
    bool requested[HN_CAP_COUNT]; /* enabled by name */
    hn_capability explained;      /* by "why", or HN_CAP_COUNT */
} hn_choices;

/* Fails if there is none of that name, and suggests the nearest. */
hone_status hn_find_capability(const char *name, hn_capability *out, hone_error *err);

/* `config` is a path or NULL, and `provider` a full name or NULL. */
hone_status hn_choose_capabilities(const hn_optimize_options *options, const char *config,
                                   const char *provider, const hn_logger *logger, hn_choices *out,
                                   hone_error *err);

#endif
