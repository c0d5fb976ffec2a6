/* Places for files that are needed only for a while. */
#ifndef HN_OS_TEMPORARY_H
#define HN_OS_TEMPORARY_H

#include "os/path.h"

/* A new folder that only this user can enter, in TMPDIR or else the system's place. It is removed
 * with the arena, along with all that is in it. */
hone_status hn_temporary_folder(hn_arena *arena, const char **path, hone_error *err);

/* The same for a few small files. If that place cannot be written, as in a read-only container,
 * the folder is made in shared memory. */
hone_status hn_small_temporary_folder(hn_arena *arena, const char **path, hone_error *err);

/* The same, hidden in the folder of `file`, which is created if need be. */
hone_status hn_temporary_folder_beside(hn_arena *arena, const char *file, const char **path,
                                       hone_error *err);

/* Removes a folder with all that is in it, as far as it can. It follows no link. */
void hn_remove_tree(const char *path);

#endif
