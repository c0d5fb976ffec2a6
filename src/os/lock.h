/* Locking a folder, so that two builds do not write to it at once. */
#ifndef HN_OS_LOCK_H
#define HN_OS_LOCK_H

#include "os/path.h"

/* Creates the folder and locks it for as long as the arena, or the process, lives. *busy if another
 * holds it. A folder that this created is removed again if it is empty by then. Where the file
 * system has no locks, it locks nothing. A forked child does not share the lock. */
hone_status hn_folder_lock(hn_arena *arena, const char *folder, bool *busy, hone_error *err);

#endif
