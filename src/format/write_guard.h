/* The one guard for every file that hone writes for a user. A file is replaced only if the user
 * named it or gave --overwrite, and never if the work reads it. Wherever a guard is taken, NULL is
 * for a place of hone's own, and allows all. */
#ifndef HN_FORMAT_WRITE_GUARD_H
#define HN_FORMAT_WRITE_GUARD_H

#include "ir/model.h"
#include "os/path.h"

#define HN_SPARE_SUFFIX ".new" /* of weights, while they and their model replace earlier ones */

typedef enum hn_replacing { HN_REPLACE_NAMED, HN_REPLACE_ANY, HN_REPLACE_NONE } hn_replacing;

/* A file that the work reads. */
typedef struct hn_input_file {
    const char *path;                /* absolute, and it may end in a link */
    const char *role;                /* for messages: "the samples" */
    const char *model;               /* the file of the model that it belongs to, or NULL */
    bool (*reads)(const char *name); /* for a folder: which of its files are read */
} hn_input_file;

typedef struct hn_write_guard {
    hn_arena *arena;
    HN_VEC(hn_input_file) inputs;
    hn_privacy privacy; /* of all those together */
    hn_replacing replacing;
} hn_write_guard;

/* Each copies what it keeps. A `path` that is NULL adds nothing. */
void hn_guard_input(hn_write_guard *guard, hn_input_file input);
void hn_guard_model(hn_write_guard *guard, const hn_model *model); /* with weights and contexts */
void hn_guard_merge(hn_write_guard *guard, const hn_write_guard *other);

/* Allows a file to be replaced although it is read. */
void hn_guard_forget(hn_write_guard *guard, const char *path);

/* Whether a model saved as `path` takes the place of one that was read. */
bool hn_is_in_place(const hn_write_guard *guard, const char *path);

/* The guard for saving the model that was read, which may take the place of its own files. */
const hn_write_guard *hn_guard_for_saving(hn_arena *arena, const hn_write_guard *guard,
                                          const char *path);

/* Both fail if the file is one of the inputs. Another hard link to an input may be replaced or
 * removed, but not appended to. */
hone_status hn_check_not_input(const hn_write_guard *guard, const char *path, hone_error *err);
hone_status hn_check_append(const hn_write_guard *guard, const char *path, hone_error *err);

/* `named` says that the user named this very file, or that a manifest or a stamp shows it to be
 * hone's own. */
hone_status hn_check_write(const hn_write_guard *guard, const char *path, bool named,
                           hone_error *err);

/* For weights or a context that go with the model at `model`. The file may be replaced if it is
 * part of the model that is there now, and of no other. */
hone_status hn_check_write_part(const hn_write_guard *guard, const char *path, const char *model,
                                hone_error *err);

/* Fails if a model in the same folder needs the file, apart from those of the `replaced` names. */
hone_status hn_check_no_model_needs(const hn_write_guard *guard, const char *path,
                                    hn_strings replaced, hone_error *err);

/* Whether the file is the model's own, its weights or one of its contexts. */
bool hn_model_needs_file(const hn_model *model, const char *path);

static inline hn_privacy hn_guard_privacy(const hn_write_guard *guard)
{
    return guard ? guard->privacy : (hn_privacy){0};
}

/* hn_draft_open() and hn_file_write() for a file that the user named. */
hone_status hn_guarded_open(const hn_write_guard *guard, hn_arena *arena, const char *path,
                            hn_draft **out, hone_error *err);
hone_status hn_guarded_write(const hn_write_guard *guard, const char *path, hn_bytes content,
                             hone_error *err);

#endif
