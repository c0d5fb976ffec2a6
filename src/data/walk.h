/* The files that a user keeps in a folder. */
#ifndef HN_DATA_WALK_H
#define HN_DATA_WALK_H

#include "os/path.h"

/* Those at any depth, sorted, each as its path from `folder`. Hidden ones are left out, and so is
 * what file managers and archivers leave behind. */
hone_status hn_folder_walk(hn_arena *arena, const char *folder, hn_strings *names, hone_error *err);

#endif
