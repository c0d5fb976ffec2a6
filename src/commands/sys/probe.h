/* Finding out which providers really work here. */
#ifndef HN_COMMANDS_SYS_PROBE_H
#define HN_COMMANDS_SYS_PROBE_H

#include "commands/common/child.h"
#include "runtime/providers.h"

/* Gives each provider at hand, or each that "ep" names, a small model, in a process of its own. The
 * bench must be open. */
hn_provider_infos hn_probe_providers(const hn_bench *bench);

hn_child_job hn_probe_in_child;

/* For one that is not installed. */
hn_provider_info hn_absent_provider(hn_arena *arena, const char *name);

/* Adds an object to the array, and returns it. */
json_t *hn_put_provider(json_t *list, const hn_provider_info *info);

void hn_put_device(json_t *object, const hn_device *device);

#endif
