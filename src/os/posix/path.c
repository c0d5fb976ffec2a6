#include "os/path.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/posix/posix.h"

const char *hn_path_resolve(hn_arena *arena, const char *path)
{
    char *resolved = realpath(path, NULL);
    if (resolved)
        hn_arena_defer(arena, free, resolved);
    return resolved;
}

hn_file_info hn_file_info_from(const struct stat *found)
{
    uint64_t seconds = (uint64_t)found->st_mtim.tv_sec;
    return (hn_file_info){.kind = S_ISREG(found->st_mode)   ? HN_REGULAR_FILE
                                  : S_ISDIR(found->st_mode) ? HN_FOLDER
                                                            : HN_SPECIAL_FILE,
                          .device = (uint64_t)found->st_dev,
                          .inode = (uint64_t)found->st_ino,
                          .size = (uint64_t)found->st_size,
                          .modified = seconds * 1000000000 + (uint64_t)found->st_mtim.tv_nsec};
}

hn_file_info hn_path_info(const char *path)
{
    struct stat found;
    return stat(path, &found) == 0 ? hn_file_info_from(&found) : (hn_file_info){0};
}

const char *hn_path_for_library(hn_arena *arena, const char *path)
{
    (void)arena;
    return path;
}

const hn_native_char *hn_path_native(hn_arena *arena, const char *path)
{
    return hn_path_for_library(arena, path);
}

bool hn_path_spelled_alike(const char *a, const char *b)
{
    return hn_streq(a, b);
}

const char *hn_folder_obstacle(hn_arena *arena, const char *path)
{
    struct stat found;
    if (stat(path, &found) == 0) {
        if (!S_ISDIR(found.st_mode))
            return "a file has the name of its folder";
        return access(path, W_OK | X_OK) == 0 ? NULL : strerror(errno);
    }
    int cause = errno;
    if (hn_streq(hn_path_name(path), "..")) /* once that is made, the path may lead to any file */
        return "it has '..' after a folder that is not there";
    return (cause == ENOENT || cause == ENOTDIR) && !hn_path_is_top(path)
               ? hn_folder_obstacle(arena, hn_path_folder(arena, path))
               : strerror(cause);
}

hone_status hn_folder_create_one(const char *path, hone_error *err)
{
    if (mkdir(path, 0777) == 0)
        return HONE_OK;
    int cause = errno;
    if (hn_path_is_folder(path))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_IO, "cannot create the folder '%s': %s", path,
                   cause == EEXIST ? "a file has that name" : strerror(cause));
}

static void close_folder(void *folder)
{
    closedir(folder);
}

hone_status hn_folder_list(hn_arena *arena, const char *path, hn_strings *names, hone_error *err)
{
    *names = (hn_strings){0};
    hn_arena *scratch = hn_arena_new();
    DIR *folder = opendir(path);
    if (!folder) {
        hn_explain(err, "cannot list the folder '%s': %s", path, strerror(errno));
        hn_arena_free(scratch);
        return HONE_ERROR_IO;
    }
    hn_arena_defer(scratch, close_folder, folder);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (!hn_streq(entry->d_name, ".") && !hn_streq(entry->d_name, ".."))
            HN_PUSH(arena, *names, hn_strdup(arena, entry->d_name));
    hn_arena_free(scratch);
    hn_strings_sort(names);
    return HONE_OK;
}
