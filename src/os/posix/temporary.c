#include "os/temporary.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/system.h"

/* Follows no link, and takes nothing from an arena, as it may run when memory has run out. */
static void remove_tree(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0)
        return;
    int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (folder) {
        for (const struct dirent *entry; (entry = readdir(folder));)
            if (!hn_streq(entry->d_name, ".") && !hn_streq(entry->d_name, ".."))
                remove_tree(descriptor, entry->d_name);
        closedir(folder);
    } else if (descriptor >= 0) {
        close(descriptor);
    }
    unlinkat(parent, name, AT_REMOVEDIR);
}

void hn_remove_tree(const char *path)
{
    remove_tree(AT_FDCWD, path);
}

static void remove_folder(void *path)
{
    hn_remove_tree(path);
}

static hone_status make_folder(hn_arena *arena, const char *parent, const char *pattern,
                               const char **path, hone_error *err)
{
    char *made = hn_strdup(arena, hn_path_join(arena, parent, pattern));
    if (!mkdtemp(made))
        return hn_fail(err, HONE_ERROR_IO, "cannot make a temporary folder in '%s': %s", parent,
                       strerror(errno));
    hn_arena_defer(arena, remove_folder, made);
    *path = made;
    return HONE_OK;
}

hone_status hn_temporary_folder(hn_arena *arena, const char **path, hone_error *err)
{
    const char *parent = hn_environment("TMPDIR");
    if (make_folder(arena, parent ? parent : "/tmp", "hone-XXXXXX", path, err) == HONE_OK)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_IO, "%s; set TMPDIR to another place", hn_message(err));
}

hone_status hn_small_temporary_folder(hn_arena *arena, const char **path, hone_error *err)
{
    hone_status status = hn_temporary_folder(arena, path, err);
    if (status != HONE_OK && make_folder(arena, "/dev/shm", "hone-XXXXXX", path, NULL) == HONE_OK)
        return HONE_OK;
    return status;
}

hone_status hn_temporary_folder_beside(hn_arena *arena, const char *file, const char **path,
                                       hone_error *err)
{
    const char *parent = hn_path_folder(arena, file);
    HN_TRY(hn_folder_create(parent, err));
    return make_folder(arena, parent, ".hone-XXXXXX", path, err);
}
