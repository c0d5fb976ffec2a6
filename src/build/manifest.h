/* build_manifest.json: the record of a build. This is its only reader. A build goes on from what
 * the file says after each step, so a resumed build does exactly what a fresh one does. */
#ifndef HN_BUILD_MANIFEST_H
#define HN_BUILD_MANIFEST_H

#include "build/fingerprint.h"
#include "commands/report/report.h"
#include "search/testbed.h"

enum { HN_MANIFEST_VERSION = 1 };

typedef HN_VEC(hn_file_print) hn_file_prints;

typedef struct hn_build_step {
    const char *name;
    hn_strings keys; /* any of them finds it again */
    hn_file_prints files;
} hn_build_step;

typedef struct hn_manifest {
    json_t *document;
    HN_VEC(hn_build_step) steps; /* those that are finished */
} hn_manifest;

/* NULL unless the file is as a build wrote it. */
const hn_manifest *hn_manifest_load(hn_arena *arena, const char *path);

/* Puts the steps into the document, and gives its text with a checksum. */
const char *hn_manifest_print(hn_arena *arena, const hn_manifest *manifest);

/* Gives `document` whatever `earlier` says and it does not. */
void hn_manifest_inherit(json_t *document, const hn_manifest *earlier);

extern const char *const hn_stage_names[HN_STAGE_COUNT];

/* What the steps so far have come to. */
typedef struct hn_built {
    hn_stage chosen;
    const char *reason, *next; /* why it was chosen, and what would be better; `next` may be NULL */
    const char *kernels_file, *kernels_reason; /* the first is NULL without such a model */
    bool misses_budget, unfinished;
    hn_strings generated; /* the inputs that were added to the user's samples */

    /* Of the chosen model */
    bool is_compared, within_budget, held_out, cut_short;
    const char *summary;
    hn_strings unproven; /* outputs */
    bool is_timed, slower_than_float, slower_on_prompt;
    hn_pace pace, original_pace;

    struct {
        bool tried, passed, validated;
        hn_strings files;
    } compiled;
    bool ships_alone;

    json_t *stages, *recipe; /* to be written on, and not read */
} hn_built;

hn_built hn_manifest_read(hn_arena *arena, const hn_manifest *manifest);

/* Gives a report the "comparison", "speed" and "candidates" that the build has measured. */
void hn_manifest_share_figures(const hn_manifest *manifest, json_t *report);

#endif
