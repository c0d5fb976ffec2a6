#include "os/path.h"

#include <stdlib.h>
#include <wchar.h>

#include "base/map.h"
#include "os/windows/windows.h"

static bool starts_with(const wchar_t *path, const wchar_t *prefix)
{
    return wcsncmp(path, prefix, wcslen(prefix)) == 0;
}

wchar_t *hn_verbatim(const char *path, wchar_t out[HN_LONGEST_PATH])
{
    enum { ROOM = 8 }; /* for the longest prefix */
    wchar_t *wide = hn_new_wide(path), *full = out + ROOM;
    DWORD size = wide ? GetFullPathNameW(wide, HN_LONGEST_PATH - ROOM, full, NULL) : 0;
    free(wide);
    *out = L'\0';
    if (!size || size >= HN_LONGEST_PATH - ROOM)
        return out;
    const wchar_t *prefix = L"\\\\?\\";
    if (starts_with(full, prefix) || starts_with(full, L"\\\\.\\")) {
        prefix = L"";
    } else if (starts_with(full, L"\\\\")) {
        prefix = L"\\\\?\\UNC";
        full++;
    }
    wmemmove(out + wcslen(prefix), full, wcslen(full) + 1);
    return wmemcpy(out, prefix, wcslen(prefix));
}

wchar_t *hn_plain(wchar_t *verbatim)
{
    if (starts_with(verbatim, L"\\\\?\\UNC\\")) {
        verbatim[6] = L'\\';
        return verbatim + 6;
    }
    return starts_with(verbatim, L"\\\\?\\") && verbatim[4] && verbatim[5] == L':' ? verbatim + 4
                                                                                   : verbatim;
}

const char *hn_path_for_library(hn_arena *arena, const char *path)
{
    enum { SHORT = MAX_PATH - 40 }; /* with room for what a library adds to the name */
    wchar_t wide[HN_LONGEST_PATH];
    return wcslen(hn_verbatim(path, wide)) < SHORT ? path : hn_narrow(arena, wide);
}

const hn_native_char *hn_path_native(hn_arena *arena, const char *path)
{
    return hn_wide(arena, hn_path_for_library(arena, path));
}

/* Such as CON, NUL or a pipe. Opening one may wait, or have an effect. */
static bool is_device(const wchar_t *verbatim)
{
    return starts_with(verbatim, L"\\\\.\\") &&
           !(wcslen(verbatim) > 4 && starts_with(verbatim + 5, L":\\"));
}

HANDLE hn_open_existing(const wchar_t *path, DWORD access, DWORD flags)
{
    return CreateFileW(path, access, HN_SHARE_ALL, NULL, OPEN_EXISTING,
                       flags | FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

const char *hn_path_resolve(hn_arena *arena, const char *path)
{
    wchar_t wide[HN_LONGEST_PATH];
    if (is_device(hn_verbatim(path, wide)))
        return hn_narrow(arena, wide);
    HANDLE file = hn_open_existing(wide, FILE_READ_ATTRIBUTES, 0);
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    DWORD size = GetFinalPathNameByHandleW(file, wide, HN_LONGEST_PATH, 0);
    CloseHandle(file);
    if (!size || size >= HN_LONGEST_PATH) /* some RAM disks and shared folders cannot tell */
        hn_verbatim(path, wide);
    char *resolved = hn_narrow(arena, hn_plain(wide));
    size_t end = strlen(resolved);
    if (end > hn_path_root_size(resolved) && resolved[end - 1] == '\\')
        resolved[end - 1] = '\0';
    return resolved;
}

static uint64_t joined(DWORD high, DWORD low)
{
    return (uint64_t)high << 32 | low;
}

hn_file_info hn_file_info_from(HANDLE file)
{
    BY_HANDLE_FILE_INFORMATION found;
    if (GetFileType(file) != FILE_TYPE_DISK || !GetFileInformationByHandle(file, &found))
        return (hn_file_info){.kind = HN_SPECIAL_FILE};
    hn_file_info info = {
        .kind = found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? HN_FOLDER : HN_REGULAR_FILE,
        .device = found.dwVolumeSerialNumber,
        .inode = joined(found.nFileIndexHigh, found.nFileIndexLow),
        .size = joined(found.nFileSizeHigh, found.nFileSizeLow),
        .modified = (hn_steps_of(found.ftLastWriteTime) - HN_UNIX_EPOCH) * 100};
    /* On ReFS, as in a Dev Drive, only the longer number is unique. */
    FILE_ID_INFO id;
    if (GetFileInformationByHandleEx(file, FileIdInfo, &id, sizeof id)) {
        uint64_t halves[2];
        memcpy(halves, &id.FileId, sizeof halves);
        info.device ^= halves[1] << 32 | halves[1] >> 32;
        info.inode = halves[0] ? halves[0] : info.inode;
    }
    return info;
}

hn_file_info hn_path_info(const char *path)
{
    wchar_t wide[HN_LONGEST_PATH];
    if (is_device(hn_verbatim(path, wide)))
        return (hn_file_info){.kind = HN_SPECIAL_FILE, .inode = hn_hash(wide, 2 * wcslen(wide), 0)};
    HANDLE file = hn_open_existing(wide, FILE_READ_ATTRIBUTES, 0);
    if (file == INVALID_HANDLE_VALUE)
        return (hn_file_info){0};
    hn_file_info info = hn_file_info_from(file);
    CloseHandle(file);
    return info;
}

static size_t without_final_slash(const wchar_t *path)
{
    size_t size = wcslen(path);
    return size - (size && path[size - 1] == L'\\');
}

bool hn_path_spelled_alike(const char *a, const char *b)
{
    wchar_t first[HN_LONGEST_PATH], second[HN_LONGEST_PATH];
    int first_size = (int)without_final_slash(hn_verbatim(a, first));
    int second_size = (int)without_final_slash(hn_verbatim(b, second));
    return first_size
               ? CompareStringOrdinal(first, first_size, second, second_size, TRUE) == CSTR_EQUAL
               : hn_streq(a, b);
}

/* Returns the error of opening the folder to add a file, or 0. */
static DWORD try_adding_to(const char *folder)
{
    wchar_t wide[HN_LONGEST_PATH];
    HANDLE opened = hn_open_existing(hn_verbatim(folder, wide), FILE_ADD_FILE, 0);
    if (opened == INVALID_HANDLE_VALUE) /* the root of a drive often takes folders alone */
        opened = hn_open_existing(wide, FILE_ADD_SUBDIRECTORY, 0);
    if (opened == INVALID_HANDLE_VALUE)
        return GetLastError();
    CloseHandle(opened);
    return 0;
}

const char *hn_folder_obstacle(hn_arena *arena, const char *path)
{
    while (!hn_path_exists(path) && !hn_path_is_top(path)) {
        if (hn_streq(hn_path_name(path), ".."))
            return "it has '..' after a folder that is not there";
        path = hn_path_folder(arena, path);
    }
    if (hn_path_exists(path) && !hn_path_is_folder(path))
        return "a file has the name of its folder";
    DWORD error = try_adding_to(path);
    return error && error != ERROR_SHARING_VIOLATION ? hn_windows_reason(error) : NULL;
}

hone_status hn_folder_create_one(const char *path, hone_error *err)
{
    wchar_t wide[HN_LONGEST_PATH];
    if (CreateDirectoryW(hn_verbatim(path, wide), NULL))
        return HONE_OK;
    DWORD cause = GetLastError();
    if (hn_path_is_folder(path))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_IO, "cannot create the folder '%s': %s", path,
                   cause == ERROR_ALREADY_EXISTS ? "a file has that name"
                                                 : hn_windows_reason(cause));
}

static void end_search(void *search)
{
    FindClose(search);
}

hone_status hn_folder_list(hn_arena *arena, const char *path, hn_strings *names, hone_error *err)
{
    *names = (hn_strings){0};
    hn_arena *scratch = hn_arena_new();
    wchar_t wide[HN_LONGEST_PATH];
    WIN32_FIND_DATAW entry;
    HANDLE search =
        FindFirstFileW(hn_verbatim(*path ? hn_path_join(scratch, path, "*") : "", wide), &entry);
    DWORD error = search == INVALID_HANDLE_VALUE ? GetLastError() : 0;
    if (!error) {
        hn_arena_defer(scratch, end_search, search);
        do {
            if (wcscmp(entry.cFileName, L".") != 0 && wcscmp(entry.cFileName, L"..") != 0)
                HN_PUSH(arena, *names, hn_narrow(arena, entry.cFileName));
        } while (FindNextFileW(search, &entry));
    }
    hn_arena_free(scratch);
    /* The root of an empty drive has not even a "." to find. */
    if (error && !(error == ERROR_FILE_NOT_FOUND && hn_path_is_folder(path)))
        return hn_fail(err, HONE_ERROR_IO, "cannot list the folder '%s': %s", path,
                       hn_windows_reason(error));
    hn_strings_sort(names);
    return HONE_OK;
}
