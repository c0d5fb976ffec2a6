/* Files that are mapped to be read, and written whole or not at all. */
#ifndef HN_OS_FILE_H
#define HN_OS_FILE_H

#include <stdio.h>

#include "os/path.h"
#include "os/privacy.h"

typedef struct hn_mapping {
    hn_bytes bytes;
    const char *path;  /* absolute, with every link followed */
    hn_file_info info; /* when it was mapped */
} hn_mapping;

/* Maps a regular file for as long as the arena lives. It uses up no descriptor. */
hone_status hn_file_map(hn_arena *arena, const char *path, const hn_mapping **out, hone_error *err);

/* False once the path names another file, as after saving over it. The bytes stay readable. */
bool hn_mapping_is_current(const hn_mapping *mapping);

/* Fails if the file was written to in place, so that its bytes are not those that were read. */
hone_status hn_mapping_check(const hn_mapping *mapping, hone_error *err);

/* A file that appears at its path only when published. Otherwise the arena deletes it. */
typedef struct hn_draft hn_draft;

#define HN_DRAFT_PREFIX ".hone-" /* of the names that a kill may leave behind */

/* Creates the folder too. These replace whatever is there, so a user's file is written through
 * format/write_guard.h. */
hone_status hn_draft_open(hn_arena *arena, const char *path, hn_privacy privacy, hn_draft **out,
                          hone_error *err);

/* Buffered. A failure is remembered, and reported when the draft is published. */
void hn_draft_write(hn_draft *draft, const void *data, size_t size);
uint64_t hn_draft_size(const hn_draft *draft);

/* Ends the writing, and renames the file into place. */
hone_status hn_draft_publish(hn_draft *draft, hone_error *err);

/* Publishes all, in their order, or none: if one fails, what the others replaced is put back. */
hone_status hn_draft_publish_all(hn_draft *const *drafts, size_t count, hone_error *err);

/* Ends the writing, and makes a draft of the same bytes for `path`, in the same folder. *out is
 * NULL on a file system without links. */
hone_status hn_draft_link(hn_draft *draft, const char *path, hn_draft **out, hone_error *err);

/* All of the above in one call. */
hone_status hn_file_write(const char *path, hn_bytes content, hn_privacy privacy, hone_error *err);

/* If the two files have the same bytes, makes `path` share the disk space of `source`: as a clone
 * where the file system has those, or else, if `may_link` and the modes agree, as a hard link.
 * Returns whether it does. */
bool hn_file_share(const char *path, const char *source, bool may_link);

/* Replaces `to` in one step. Both lie on one file system. */
hone_status hn_file_move(const char *from, const char *to, hone_error *err);

/* A file that is not there counts as removed. */
hone_status hn_file_remove(const char *path, hone_error *err);

/* For a log, which is not written whole. The caller closes *out, which is NULL on failure. */
hone_status hn_open_to_append(const char *path, FILE **out, hone_error *err);

#endif
