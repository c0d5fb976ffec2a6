#include "os/path.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *hn_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *hn_path_stem(hn_arena *arena, const char *path)
{
    char *stem = hn_strdup(arena, hn_path_name(path));
    char *dot = strrchr(stem, '.');
    if (dot && dot != stem)
        *dot = '\0';
    return stem;
}

const char *hn_path_folder(hn_arena *arena, const char *path)
{
    size_t size = (size_t)(hn_path_name(path) - path);
    if (size == 0)
        return ".";
    return hn_string_from(arena, (hn_bytes){(const uint8_t *)path, size > 1 ? size - 1 : 1});
}

const char *hn_path_join(hn_arena *arena, const char *folder, const char *name)
{
    bool separated = !*folder || folder[strlen(folder) - 1] == '/';
    return hn_format(arena, "%s%s%s", folder, separated ? "" : "/", name);
}

const char *hn_path_resolve(hn_arena *arena, const char *path)
{
    char *resolved = realpath(path, NULL);
    if (resolved)
        hn_arena_defer(arena, free, resolved);
    return resolved;
}

/* As much of it as exists is resolved. */
static const char *absolute_folder(hn_arena *arena, const char *path)
{
    const char *resolved = hn_path_resolve(arena, path);
    if (resolved || hn_streq(path, "."))
        return resolved ? resolved : path;
    const char *above = absolute_folder(arena, hn_path_folder(arena, path));
    const char *name = hn_path_name(path);
    if (hn_streq(name, ".."))
        return hn_path_folder(arena, above);
    return !*name || hn_streq(name, ".") ? above : hn_path_join(arena, above, name);
}

const char *hn_path_absolute(hn_arena *arena, const char *path)
{
    const char *name = hn_path_name(path);
    if (!*name || hn_streq(name, ".") || hn_streq(name, ".."))
        return absolute_folder(arena, path);
    return hn_path_join(arena, absolute_folder(arena, hn_path_folder(arena, path)), name);
}

/* What follows `folder` in `path`, both absolute, or NULL if it lies elsewhere. */
static const char *rest_within(hn_arena *arena, const char *path, const char *folder)
{
    const char *start = hn_path_join(arena, folder, "");
    return hn_streq(path, folder) ? "" : hn_starts_with(path, start) ? path + strlen(start) : NULL;
}

const char *hn_path_relative(hn_arena *arena, const char *path, const char *folder)
{
    path = hn_path_absolute(arena, path);
    folder = absolute_folder(arena, folder);
    const char *up = "";
    for (; strlen(folder) > 1; folder = hn_path_folder(arena, folder)) {
        const char *rest = rest_within(arena, path, folder);
        if (rest)
            return *rest || *up ? hn_format(arena, "%s%s", up, rest) : ".";
        up = hn_format(arena, "../%s", up);
    }
    return path;
}

bool hn_path_exists(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0;
}

bool hn_path_is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool hn_path_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool hn_path_same_place(const char *a, const char *b)
{
    hn_arena *scratch = hn_arena_new();
    bool same = hn_path_same_file(a, b) ||
                hn_streq(hn_path_absolute(scratch, a), hn_path_absolute(scratch, b));
    hn_arena_free(scratch);
    return same;
}

bool hn_path_same_entry(const char *a, const char *b)
{
    if (!hn_streq_nocase(hn_path_name(a), hn_path_name(b)) || !hn_path_same_file(a, b))
        return false;
    hn_arena *scratch = hn_arena_new();
    bool same = hn_path_same_file(hn_path_folder(scratch, a), hn_path_folder(scratch, b));
    hn_arena_free(scratch);
    return same;
}

bool hn_path_is_within(const char *path, const char *folder)
{
    hn_arena *scratch = hn_arena_new();
    bool within =
        rest_within(scratch, hn_path_absolute(scratch, path), absolute_folder(scratch, folder));
    hn_arena_free(scratch);
    return within;
}

/* Folders that are missing will be made, so the nearest that exists decides. */
static const char *folder_obstacle(hn_arena *arena, const char *path)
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
    const char *above = hn_path_folder(arena, path);
    return (cause == ENOENT || cause == ENOTDIR) && !hn_streq(above, path)
               ? folder_obstacle(arena, above)
               : strerror(cause);
}

hone_status hn_check_writable(const char *path, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    struct stat old;
    bool exists = stat(path, &old) == 0;
    const char *obstacle = !*hn_path_name(path) || (exists && S_ISDIR(old.st_mode))
                               ? "that is a folder; give a file name"
                           : exists && !S_ISREG(old.st_mode)
                               ? "it is not a regular file"
                               : folder_obstacle(scratch, hn_path_folder(scratch, path));
    hn_arena_free(scratch);
    return obstacle ? hn_fail(err, HONE_ERROR_IO, "cannot write '%s': %s", path, obstacle)
                    : HONE_OK;
}

static hone_status create_one(const char *path, hone_error *err)
{
    if (mkdir(path, 0777) == 0)
        return HONE_OK;
    int cause = errno;
    if (hn_path_is_folder(path))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_IO, "cannot create the folder '%s': %s", path,
                   cause == EEXIST ? "a file has that name" : strerror(cause));
}

hone_status hn_folder_create(const char *path, hone_error *err)
{
    if (hn_path_is_folder(path))
        return HONE_OK;
    hn_arena *scratch = hn_arena_new();
    char *part = hn_strdup(scratch, path);
    hone_status status = HONE_OK;
    for (size_t i = 1; *part && part[i] && status == HONE_OK; i++) {
        if (part[i] != '/')
            continue;
        part[i] = '\0';
        status = create_one(part, err);
        part[i] = '/';
    }
    hn_arena_free(scratch);
    return status == HONE_OK ? create_one(path, err) : status;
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
