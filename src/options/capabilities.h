/* Which capabilities the level, a config file and the flags add up to. */
#ifndef HN_OPTIONS_CAPABILITIES_H
#define HN_OPTIONS_CAPABILITIES_H

#include "base/document.h"
#include "options/options.h"
#include "passes/capabilities.h"

typedef struct hn_choices {
    bool enabled[HN_CAP_COUNT];
    bool requested[HN_CAP_COUNT]; /* enabled by name */
    hn_capability explained;      /* by "why", or HN_CAP_COUNT */
} hn_choices;

hone_status hn_choose_capabilities(const hn_options *options, hn_choices *out, hone_error *err);

/* Puts "capabilities": each with its level and its rules. */
void hn_list_capabilities(json_t *result);

#endif
