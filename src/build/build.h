/* A whole build: search or follow a recipe, compile, and write the folder. */
#ifndef HN_BUILD_BUILD_H
#define HN_BUILD_BUILD_H

#include "base/document.h"
#include "format/write_guard.h"
#include "options/options.h"

typedef struct hn_build_request {
    const hn_model *model;
    const char *folder;
    const hn_options *flags; /* all of them, since a build runs every stage and records them */
    const hn_write_guard *guard;
    bool is_part; /* of a model of several, whose own folder gets the processor */
} hn_build_request;

/* `result` is the manifest, and "output", "reused" and "not_measured" on top. Until all is done,
 * the files of an earlier build stay as they are. The folder is locked while `arena` lives. */
hone_status hn_build(hn_arena *arena, hn_build_request request, json_t *result, bool *passed,
                     hone_error *err);

#endif
