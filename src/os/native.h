/* What the portable files of this folder ask of each system's own, and lend to them. */
#ifndef HN_OS_NATIVE_H
#define HN_OS_NATIVE_H

#include "os/file.h"

#define hn_cannot_write(path, cause, err) \
    hn_fail((err), HONE_ERROR_IO, "cannot write '%s': %s", (path), (cause))

/* Whether hn_path_folder() leads no further up: it is a root, or ".". */
bool hn_path_is_top(const char *path);

/* Why no file can be made in the folder, or NULL. Folders that are missing will be made, so the
 * nearest that exists decides. */
const char *hn_folder_obstacle(hn_arena *arena, const char *path);

typedef enum { HN_UTF8, HN_UTF16_BIG, HN_UTF16_LITTLE, HN_LATIN1 } hn_encoding;

/* False if the text is damaged. */
bool hn_to_utf8(hn_arena *arena, hn_bytes text, hn_encoding encoding, hn_bytes *out);

long hn_process_id(void);

/* Whether the two have one owner and the same permissions, as two links to a file must. */
bool hn_privacy_is_same(const char *a, const char *b);

enum { HN_DRAFT_BUFFER_SIZE = 64 << 10 };

struct hn_draft {
    const char *path, *temporary; /* temporary is NULL when there is nothing to delete */
    hn_arena *arena;
    hn_privacy privacy;
    intptr_t file; /* the descriptor or handle; -1 when closed */
    int failure;   /* the system's number for the first one */
    uint64_t size;
    size_t buffered;
    uint8_t buffer[HN_DRAFT_BUFFER_SIZE];
};

/* Creates the file under a free temporary name, or gives that name to the file at `source`. */
hone_status hn_draft_take_name(hn_draft *draft, const char *source, hone_error *err);

/* The rest is each system's. These two return its number for a failure, or 0. */
int hn_draft_create_at(hn_draft *draft, const char *name);
int hn_file_link(const char *source, const char *name);
bool hn_failure_is_taken_name(int failure);
const char *hn_failure_reason(int failure);

/* Opens the file in a way that leaves nothing behind, however the process ends. */
hone_status hn_draft_begin(hn_draft *draft, hone_error *err);
void hn_draft_append(hn_draft *draft, const uint8_t *data, size_t size);
bool hn_draft_clone(hn_draft *draft, const char *source);

/* Stamps the file and closes it under its temporary name, which leaves only the rename. */
hone_status hn_draft_end(hn_draft *draft, hone_error *err);
void hn_draft_abandon(hn_draft *draft);

#endif
