/* The optimize stage: rewrites, verification and their result document. */
#ifndef HN_COMMANDS_OPTIMIZE_OPTIMIZE_H
#define HN_COMMANDS_OPTIMIZE_OPTIMIZE_H

#include "base/document.h"
#include "options/options.h"
#include "rewrite/journal.h"

/* The caller frees *out, which is NULL on failure. After a dry run it equals `model`. */
hone_status hn_optimize(const hn_model *model, const hn_options *options, hn_model **out,
                        json_t *result, hone_error *err);

/* The rewrites alone, unverified, for `options->provider` as it stands. The changes live in
 * `arena`. The caller frees *out, which is NULL on failure. */
hone_status hn_rehearse(hn_arena *arena, const hn_model *model, const hn_options *options,
                        hn_model **out, hn_changes *changes, hone_error *err);

#endif
