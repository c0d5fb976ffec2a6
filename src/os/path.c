#include "os/path.h"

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
    return hn_path_info(path).kind != HN_NO_FILE;
}

bool hn_path_is_folder(const char *path)
{
    return hn_path_info(path).kind == HN_FOLDER;
}

bool hn_path_leads_to(const char *path, hn_file_info file)
{
    hn_file_info found = hn_path_info(path);
    return found.kind != HN_NO_FILE && file.kind != HN_NO_FILE && found.device == file.device &&
           found.inode == file.inode;
}

bool hn_path_same_file(const char *a, const char *b)
{
    return hn_path_leads_to(a, hn_path_info(b));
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
        status = hn_folder_create_one(part, err);
        part[i] = '/';
    }
    hn_arena_free(scratch);
    return status == HONE_OK ? hn_folder_create_one(path, err) : status;
}

void hn_folder_find(hn_arena *arena, const char *folder, const char *prefix, hn_strings *paths)
{
    hn_strings names;
    (void)hn_folder_list(arena, folder, &names, NULL);
    for (size_t i = 0; i < names.count; i++)
        if (hn_starts_with(names.items[i], prefix))
            HN_PUSH(arena, *paths, hn_path_join(arena, folder, names.items[i]));
}
