/* Finding out which providers really work here. */
#ifndef HN_COMMANDS_COMMON_PROBE_H
#define HN_COMMANDS_COMMON_PROBE_H

#include "base/document.h"
#include "options/options.h"
#include "runtime/providers.h"

/* Gives each provider at hand, or each that "ep" names, a small model, in a process of its own.
 * Adds an object for each to the array: "name", "status" ("runs", "compiles" or "unavailable"),
 * "problem", "library", "version" and "devices". */
void hn_probe_providers(hn_arena *arena, const hn_runtime *runtime, const hn_options *options,
                        json_t *list);

/* Adds the same for a provider that is not installed. */
void hn_put_absent_provider(hn_arena *arena, const char *name, json_t *list);

#endif
