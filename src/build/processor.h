/* The tokenizer's and processor's files, which a build copies so that a server needs no other. */
#ifndef HN_BUILD_PROCESSOR_H
#define HN_BUILD_PROCESSOR_H

#include "build/folder.h"

typedef struct hn_processor {
    const char *folder;
    hn_strings to_copy;
} hn_processor;

/* Lists the files in the manifest, and fails if one would replace another of the user's. `source`
 * may be NULL. */
hone_status hn_plan_processor(const hn_build_folder *folder, const char *source, hn_processor *out,
                              hone_error *err);

/* Adds them to the folder's current step. */
hone_status hn_write_processor(hn_build_folder *folder, const hn_processor *processor,
                               hone_error *err);

#endif
