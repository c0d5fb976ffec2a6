/* The files of a build. New ones gather in a work folder, step by step, and replace the earlier
 * build's only once all are there. The manifest says of each step under which key it was made and
 * which files it gave, so a finished or an interrupted build can be gone on from. */
#ifndef HN_BUILD_FOLDER_H
#define HN_BUILD_FOLDER_H

#include "build/manifest.h"
#include "format/write_guard.h"

#define HN_SHIPPED_FILE "model.onnx"
#define HN_MANIFEST_FILE "build_manifest.json"

typedef struct hn_build_folder {
    hn_arena *arena;
    const char *path, *work;
    const char *original;          /* the name of the input's copy, or NULL */
    const hn_write_guard *guard;   /* for `path` */
    hn_write_guard work_guard;     /* for `work`, where all is the build's own */
    hn_manifest manifest;          /* of this build */
    const hn_manifest *earlier[2]; /* those whose steps may still be reused, or NULL */
    hn_strings kept;               /* files that are reused, and in `path` already */
    hn_strings fresh;              /* files of the current step */
} hn_build_folder;

/* Has the folder to itself for as long as the arena lives. Set `arena`, `path`, `original`, `guard`
 * and the manifest's document first. */
hone_status hn_build_folder_open(hn_build_folder *folder, bool reuses, hone_error *err);

/* Whether the file at `path` is a copy of the one that an earlier build made under `name`. */
bool hn_build_folder_made(const hn_build_folder *folder, const char *name, const char *path);

/* Fails if a file of that name could not be put there, or would replace one that is not an earlier
 * build's, unchanged. */
hone_status hn_build_folder_check(const hn_build_folder *folder, const char *name, hone_error *err);

/* The manifest of an earlier build that made the step under `key`, if its files are unchanged and
 * all steps before it were reused too. The step then counts as finished. Else NULL. */
const hn_manifest *hn_build_folder_reuse(hn_build_folder *folder, const char *step,
                                         const char *key);

/* Where a file of this build is until it is published, or where it is to be written. */
const char *hn_build_folder_find(const hn_build_folder *folder, const char *name);

/* Each adds files to the current step. The last is for one that is written already. */
hone_status hn_build_folder_write(hn_build_folder *folder, const char *name, hn_bytes content,
                                  hone_error *err);
hone_status hn_build_folder_save(hn_build_folder *folder, const char *name, const hn_model *model,
                                 bool external_data, hone_error *err);
hone_status hn_build_folder_copy(hn_build_folder *folder, const char *name, const char *path,
                                 hone_error *err);
void hn_build_folder_add(hn_build_folder *folder, const char *name);

/* Ends the current step, which any of `keys` finds again. *saved is the manifest as its file now
 * has it. */
hone_status hn_build_folder_finish(hn_build_folder *folder, const char *step, hn_strings keys,
                                   const hn_manifest **saved, hone_error *err);

/* Moves all into place, and removes what only the earlier build had. Files of the same bytes share
 * their disk space where that is safe. If the model to ship needs other files, `stand_in` names a
 * model of the first step to take its place while they change. */
hone_status hn_build_folder_publish(hn_build_folder *folder, const char *stand_in, hone_error *err);

#endif
