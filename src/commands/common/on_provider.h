/* Proving a model on the provider that it was made for. */
#ifndef HN_COMMANDS_COMMON_ON_PROVIDER_H
#define HN_COMMANDS_COMMON_ON_PROVIDER_H

#include "commands/common/bench.h"

/* Runs `original` on "reference-ep", or else the CPU, and the session on the same samples. Adds
 * "reference_provider" and what hn_put_comparison() does to `object`. */
hone_status hn_trial_compare(const hn_bench *bench, const hn_model *original, hn_session *tested,
                             json_t *object, hone_error *err);

/* For a stage that has proved `made` on the CPU, though it is for another provider: compares it
 * there too if that runs here. Puts "on_provider", with its "provider" and either a "comparison" or
 * the reason "not_checked". The answer turns to no if it misses a limit that the user set.
 *
 * It leaves a result alone that has "on_provider" already. A provider that is not installed is no
 * error, unless its plugin or its settings were given. */
hone_status hn_trial_on_provider(const hn_model *original, const hn_model *made,
                                 const hn_options *options, json_t *result, hone_error *err);

#endif
