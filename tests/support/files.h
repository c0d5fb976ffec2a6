/* Folders and files that go with a test's arena. */
#ifndef HONE_TESTS_FILES_H
#define HONE_TESTS_FILES_H

#include "os/file.h"
#include "os/temporary.h"
#include "support/unit.h"

static inline const char *new_folder(hn_arena *arena)
{
    const char *folder;
    assert_int_equal(hn_temporary_folder(arena, &folder, NULL), HONE_OK);
    return hn_path_resolve(arena, folder);
}

/* It holds its own name. */
static inline const char *new_file(hn_arena *arena, const char *folder, const char *name)
{
    const char *path = hn_path_join(arena, folder, name);
    assert_int_equal(hn_file_write(path, hn_bytes_of(name), (hn_privacy){0}, NULL), HONE_OK);
    return path;
}

#endif
