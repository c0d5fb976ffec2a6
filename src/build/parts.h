/* A build of a model of several files. Each part is a build of its own, in parts/NAME. */
#ifndef HN_BUILD_PARTS_H
#define HN_BUILD_PARTS_H

#include "build/build.h"

/* `paths` are those of hn_parts_in(). The request's model is the first of them. */
hone_status hn_build_parts(hn_arena *arena, hn_build_request request, hn_strings paths,
                           json_t *result, bool *passed, hone_error *err);

#endif
