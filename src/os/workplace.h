/* A folder that one piece of work has to itself. */
#ifndef HN_OS_WORKPLACE_H
#define HN_OS_WORKPLACE_H

#include "os/path.h"

/* Creates the folder and locks it for as long as the arena, or the process, lives. *busy if another
 * holds it. A folder that this created is removed again if it is empty by then. Where the file
 * system has no locks, nobody is kept out. A forked child does not share the lock. */
hone_status hn_workplace_claim(hn_arena *arena, const char *folder, bool *busy, hone_error *err);

#endif
