/* The providers that the options name. */
#ifndef HN_COMMANDS_COMMON_TARGET_H
#define HN_COMMANDS_COMMON_TARGET_H

#include "commands/common/bench.h"
#include "runtime/providers.h"

/* With "device" and "ep-options". Its name is NULL for the CPU's, as sessions want it. */
hn_provider hn_target_provider(const hn_target_options *target);

/* That of "reference-ep". "device" and "ep-options" belong to "ep", so it has them only if the two
 * are the same provider. */
hn_provider hn_target_reference(const hn_target_options *target);

/* A provider's full name, also where NULL stands for the CPU's. */
static inline const char *hn_provider_name(const char *name)
{
    return name ? name : HN_CPU_PROVIDER;
}

/* Makes it the bench's only provider, as if "ep" had named it. */
void hn_target_narrow(hn_bench *bench, hn_provider provider);

/* The same for one runtime's library. */
void hn_target_use_runtime(hn_bench *bench, const char *library);

/* For a stage that cannot take --ep all or --ep a,b. */
hone_status hn_require_one_provider(const hn_target_options *target, hone_error *err);

/* Settles the bench's provider, for a stage that works on one. It refuses a list, and of a repeated
 * "ep" takes the last.
 *
 * --device without --ep takes the first provider at hand that has such a device and is at least as
 * ready as `least`. If there is none, that is an error that lists those that would serve; but
 * with HN_PROVIDER_MISSING, for a stage that needs no hardware, the usual one for the device stays.
 * A provider that --ep names is checked only as a session opens. For the CPU this costs nothing. */
hone_status hn_target_resolve(hn_bench *bench, hn_readiness least, hone_error *err);

#endif
