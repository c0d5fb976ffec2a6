#include "os/temporary.h"

#include <stdatomic.h>
#include <wchar.h>

#include "base/map.h"
#include "os/system.h"
#include "os/windows/windows.h"

/* Follows no link or junction, and takes nothing from an arena, as it may run when memory has run
 * out. `path` grows in place. Files that are still mapped wait beside `top`. */
static void remove_tree(wchar_t path[HN_LONGEST_PATH], const wchar_t *top)
{
    DWORD attributes = GetFileAttributesW(path);
    size_t size = wcslen(path);
    if (attributes == INVALID_FILE_ATTRIBUTES || size + MAX_PATH + 2 > HN_LONGEST_PATH)
        return;
    if (!(attributes & FILE_ATTRIBUTE_DIRECTORY)) {
        (void)hn_unlink(path, top);
        return;
    }
    WIN32_FIND_DATAW entry;
    wmemcpy(path + size, L"\\*", 3);
    HANDLE search = attributes & FILE_ATTRIBUTE_REPARSE_POINT ? INVALID_HANDLE_VALUE
                                                              : FindFirstFileW(path, &entry);
    if (search != INVALID_HANDLE_VALUE) {
        do {
            wmemcpy(path + size + 1, entry.cFileName, wcslen(entry.cFileName) + 1);
            if (wcscmp(entry.cFileName, L".") != 0 && wcscmp(entry.cFileName, L"..") != 0)
                remove_tree(path, top);
        } while (FindNextFileW(search, &entry));
        FindClose(search);
    }
    path[size] = L'\0';
    RemoveDirectoryW(path);
}

void hn_remove_tree(const char *path)
{
    wchar_t top[HN_LONGEST_PATH], growing[HN_LONGEST_PATH];
    remove_tree(hn_verbatim(path, growing), hn_verbatim(path, top));
}

static void remove_folder(void *path)
{
    hn_remove_tree(path);
}

static DWORD create_private(const char *path)
{
    wchar_t wide[HN_LONGEST_PATH];
    SECURITY_ATTRIBUTES private = {sizeof private, hn_private_security(), FALSE};
    bool made = private.lpSecurityDescriptor && CreateDirectoryW(hn_verbatim(path, wide), &private);
    DWORD error = made ? 0 : GetLastError();
    LocalFree(private.lpSecurityDescriptor);
    return error;
}

static hone_status make_folder(hn_arena *arena, const char *parent, const char *prefix,
                               const char **path, hone_error *err)
{
    static atomic_uint count;
    const char *made;
    DWORD error;
    do {
        const double facts[] = {hn_wall_time(), hn_process_id(), count++};
        unsigned random = (unsigned)hn_hash(facts, sizeof facts, 0) & 0xFFFFFF;
        made = hn_path_join(arena, parent, hn_format(arena, "%s%06x", prefix, random));
        error = create_private(made);
    } while (error == ERROR_ALREADY_EXISTS);
    if (error)
        return hn_fail(err, HONE_ERROR_IO, "cannot make a temporary folder in '%s': %s", parent,
                       hn_windows_reason(error));
    hn_arena_defer(arena, remove_folder, (void *)made);
    *path = made;
    return HONE_OK;
}

hone_status hn_temporary_folder(hn_arena *arena, const char **path, hone_error *err)
{
    wchar_t usual[MAX_PATH + 2] = L"";
    GetTempPathW(HN_COUNT(usual), usual);
    const char *parent = hn_environment("TMPDIR");
    if (make_folder(arena, parent ? parent : hn_narrow(arena, usual), "hone-", path, err) ==
        HONE_OK)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_IO, "%s; set TMPDIR to another place", hn_message(err));
}

hone_status hn_small_temporary_folder(hn_arena *arena, const char **path, hone_error *err)
{
    return hn_temporary_folder(arena, path, err);
}

hone_status hn_temporary_folder_beside(hn_arena *arena, const char *file, const char **path,
                                       hone_error *err)
{
    const char *parent = hn_path_folder(arena, file);
    HN_TRY(hn_folder_create(parent, err));
    return make_folder(arena, parent, HN_DRAFT_PREFIX, path, err);
}
