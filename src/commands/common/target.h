/* The runtime and the providers that the options name. */
#ifndef HN_COMMANDS_COMMON_TARGET_H
#define HN_COMMANDS_COMMON_TARGET_H

#include "options/options.h"
#include "runtime/providers.h"

/* Opens the runtime of "ort-lib", able to load the plugins of "ep-library". */
hone_status hn_target_open_runtime(hn_arena *arena, const hn_options *options,
                                   const hn_runtime **out, hone_error *err);

/* With "device" and "ep-options". Its name is NULL for the CPU's, as sessions want it. */
hn_provider hn_target_provider(const hn_options *options);

/* That of "reference-ep". "device" and "ep-options" belong to "ep", so it has them only if the two
 * are the same provider. */
hn_provider hn_target_reference(const hn_options *options);

/* For a stage that cannot take --ep all or --ep a,b. */
hone_status hn_require_one_provider(const hn_options *options, hone_error *err);

/* Settles `options->provider` for a stage that works on one provider. It refuses a list, and of a
 * repeated "ep" takes the last.
 *
 * --device without --ep takes the first provider at hand that has such a device and is at least as
 * ready as `least`. If there is none, that is an error that lists those that would serve; but
 * with HN_PROVIDER_MISSING, for a stage that needs no hardware, the usual one for the device stays.
 * A provider that --ep names is checked only as a session opens. For the CPU this costs nothing.
 *
 * `options` is the stage's own copy, and borrows from `arena`. */
hone_status hn_target_resolve(hn_arena *arena, hn_options *options, hn_readiness least,
                              hone_error *err);

/* The options that a child process needs to meet the same runtime, plugins and settings; it ends at
 * NULL, for hn_child_pass(). "ep" and "device" are not among them. */
extern const char *const hn_target_runtime_flags[];

#endif
