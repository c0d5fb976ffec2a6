/* The named groups of rules that a user can switch on and off. */
#ifndef HN_PASSES_CAPABILITIES_H
#define HN_PASSES_CAPABILITIES_H

#include <stdbool.h>

typedef enum hn_capability {
#define CAPABILITY(id, ...) id,
#include "passes/capabilities.inc"
#undef CAPABILITY
    HN_CAP_COUNT
} hn_capability;

/* In rising order. What HN_LEVEL_ALL adds is a target's own, and needs one. */
typedef enum hn_level { HN_LEVEL_NONE, HN_LEVEL_BASIC, HN_LEVEL_EXTENDED, HN_LEVEL_ALL } hn_level;

typedef enum hn_capability_use {
    HN_BY_LEVEL,
    HN_ON_REQUEST,     /* exact, but not measured to be faster */
    HN_CHANGES_RESULTS /* on request too; verification reports the difference and keeps it */
} hn_capability_use;

typedef struct hn_capability_info {
    const char *name; /* as in a config file; a flag has hyphens for the underscores */
    const char *summary;
    hn_level level;
    hn_capability_use use;
    bool tunable; /* only a measurement tells whether it pays, so a build tries it both ways */
    int opset;    /* the first that has a standard operator for what it fuses, or 0 */
} hn_capability_info;

extern const hn_capability_info hn_capabilities[HN_CAP_COUNT];

/* In any spelling. HN_CAP_COUNT if there is none. */
hn_capability hn_capability_find(const char *name);

#endif
