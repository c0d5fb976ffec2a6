#include "base/workplace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

typedef struct claim {
    int descriptor;
    const char *created; /* the folder, if it was not there before */
} claim;

static void release(void *resource)
{
    const claim *c = resource;
    if (c->created)
        (void)rmdir(c->created);
    if (c->descriptor >= 0)
        close(c->descriptor);
}

hone_status hn_workplace_claim(hn_arena *arena, const char *folder, bool *busy, hone_error *err)
{
    const char *absent = hn_path_exists(folder) ? NULL : hn_strdup(arena, folder);
    claim *c = HN_NEW(arena, claim);
    c->descriptor = -1;
    hn_arena_defer(arena, release, c);
    HN_TRY(hn_folder_create(folder, err));
    c->descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (c->descriptor < 0 || access(folder, W_OK | X_OK) != 0)
        return hn_fail(err, HONE_ERROR_IO, "cannot write to the folder '%s': %s", folder,
                       strerror(errno));
    *busy = flock(c->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    c->created = *busy ? NULL : absent;
    return HONE_OK;
}

hone_status hn_workplace_move(const char *from, const char *to, hone_error *err)
{
    if (rename(from, to) == 0)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_IO, "cannot write '%s': %s", to, strerror(errno));
}

hone_status hn_workplace_remove(const char *path, hone_error *err)
{
    if (unlink(path) == 0 || errno == ENOENT)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_IO, "cannot remove '%s': %s", path, strerror(errno));
}
