#include "os/path.h"

#include "os/native.h"

static bool starts_with_drive(const char *path)
{
    return hn_is_letter(path[0]) && path[1] == ':';
}

size_t hn_path_root_size(const char *path)
{
    if (HN_ON_WINDOWS && starts_with_drive(path))
        return 2 + (size_t)hn_is_separator(path[2]);
    if (!HN_ON_WINDOWS || !hn_is_separator(path[0]) || !hn_is_separator(path[1]))
        return hn_is_separator(path[0]);
    /* A server and a share, or the "?" and the drive of a verbatim path. */
    size_t size = hn_starts_with(path, "\\\\?\\UNC\\") ? 8 : 2;
    for (int part = 0; part < 2; part++) {
        size += strcspn(path + size, HN_SEPARATORS);
        size += path[size] != '\0';
    }
    return size;
}

static bool is_device(const char *name)
{
    char stem[8] = "";
    size_t size = strcspn(name, "./\\");
    while (size && name[size - 1] == ' ')
        size--;
    for (size_t i = 0; size < sizeof stem && i < size; i++)
        stem[i] = (char)(i == 3 && hn_is_digit(name[i]) ? '#' : hn_lower(name[i]));
    return *stem && hn_is_among("con prn aux nul conin$ conout$ com# lpt#", stem);
}

bool hn_path_is_reserved(const char *path)
{
    for (const char *name = path; *name; name += strspn(name, "/\\")) {
        if (is_device(name))
            return true;
        name += strcspn(name, "/\\");
    }
    return strchr(path, ':') != NULL;
}

const char *hn_path_name(const char *path)
{
    const char *name = path + hn_path_root_size(path);
    for (const char *at = name; *at; at++)
        name = hn_is_separator(*at) ? at + 1 : name;
    return name;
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
    size -= size > hn_path_root_size(path);
    return hn_string_from(arena, (hn_bytes){(const uint8_t *)path, size});
}

const char *hn_path_join(hn_arena *arena, const char *folder, const char *name)
{
    size_t size = strlen(folder);
    if (!size || hn_is_separator(folder[size - 1]) ||
        (HN_ON_WINDOWS && size == 2 && starts_with_drive(folder)))
        return hn_format(arena, "%s%s", folder, name);
    const char *used = strpbrk(folder, HN_SEPARATORS); /* the user's kind of slash is kept */
    return hn_format(arena, "%s%c%s", folder, used ? *used : HN_SEPARATORS[0], name);
}

bool hn_path_is_top(const char *path)
{
    return hn_streq(path, ".") || (*path && !path[hn_path_root_size(path)]);
}

/* As much of it as exists is resolved. */
static const char *absolute_folder(hn_arena *arena, const char *path)
{
    const char *resolved = hn_path_resolve(arena, path);
    if (resolved || hn_path_is_top(path))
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
    for (const char *part = path;; part = hn_path_folder(arena, part)) {
        const char *rest = path + (hn_starts_with(path, part) ? strlen(part) : 0);
        if (hn_path_spelled_alike(part, folder))
            return rest + hn_is_separator(*rest);
        if (hn_path_is_top(part))
            return NULL;
    }
}

static const char *way_from(hn_arena *arena, const char *path, const char *folder)
{
    const char *up = "";
    for (; !hn_path_is_top(folder); folder = hn_path_folder(arena, folder)) {
        const char *rest = rest_within(arena, path, folder);
        if (rest)
            return *rest || *up ? hn_format(arena, "%s%s", up, rest) : ".";
        up = hn_format(arena, "../%s", up);
    }
    return path;
}

const char *hn_path_relative(hn_arena *arena, const char *path, const char *folder)
{
    char *way = hn_strdup(
        arena, way_from(arena, hn_path_absolute(arena, path), absolute_folder(arena, folder)));
    for (char *at = way; (at = strpbrk(at, HN_SEPARATORS)); at++)
        *at = '/';
    return way;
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
                hn_path_spelled_alike(hn_path_absolute(scratch, a), hn_path_absolute(scratch, b));
    hn_arena_free(scratch);
    return same;
}

bool hn_path_same_entry(const char *a, const char *b)
{
    const char *first = hn_path_name(a), *second = hn_path_name(b);
    if (!(hn_streq_nocase(first, second) || hn_path_spelled_alike(first, second)) ||
        !hn_path_same_file(a, b))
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

hone_status hn_check_writable(const char *path, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_file_kind kind = hn_path_info(path).kind;
    const char *obstacle =
        !*hn_path_name(path) || kind == HN_FOLDER ? "that is a folder; give a file name"
        : kind == HN_SPECIAL_FILE                 ? "it is not a regular file"
                                  : hn_folder_obstacle(scratch, hn_path_folder(scratch, path));
    hn_arena_free(scratch);
    return obstacle ? hn_cannot_write(path, obstacle, err) : HONE_OK;
}

hone_status hn_folder_create(const char *path, hone_error *err)
{
    if (hn_path_is_folder(path))
        return HONE_OK;
    hn_arena *scratch = hn_arena_new();
    char *part = hn_strdup(scratch, path);
    hone_status status = HONE_OK;
    for (size_t i = hn_path_root_size(path); part[i] && status == HONE_OK; i++) {
        if (!hn_is_separator(part[i]))
            continue;
        part[i] = '\0';
        status = hn_folder_create_one(part, err);
        part[i] = path[i];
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
