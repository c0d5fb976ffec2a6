#include "base/path.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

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

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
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
    if (names->count)
        qsort(names->items, names->count, sizeof *names->items, by_name);
    return HONE_OK;
}

bool hn_strings_has(hn_strings strings, const char *string)
{
    for (size_t i = 0; i < strings.count; i++)
        if (hn_streq(strings.items[i], string))
            return true;
    return false;
}

void hn_strings_add_once(hn_arena *arena, hn_strings *strings, const char *string)
{
    if (!hn_strings_has(*strings, string))
        HN_PUSH(arena, *strings, string);
}
