#include "pipeline/target.h"

hone_status hn_target_open_runtime(hn_arena *arena, const hn_options *options,
                                   const hn_runtime **out, hone_error *err)
{
    return hn_runtime_open(arena, options->ort_lib, &options->logger, out, err);
}
