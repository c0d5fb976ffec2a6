/* The runtime and the providers that the options name. */
#ifndef HN_PIPELINE_TARGET_H
#define HN_PIPELINE_TARGET_H

#include "pipeline/options.h"
#include "runtime/runtime.h"

/* Opens the runtime of "ort-lib", able to load the plugins of "ep-library". */
hone_status hn_target_open_runtime(hn_arena *arena, const hn_options *options,
                                   const hn_runtime **out, hone_error *err);

#endif
