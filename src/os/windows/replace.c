/* Replacing and removing files that may still be mapped, which Windows allows only to rename. */
#include <stdatomic.h>
#include <stdlib.h>
#include <wchar.h>

#include "os/windows/windows.h"

/* A virus scanner or an indexer holds a new file for a moment. */
enum { ATTEMPTS = 20, NAP_MILLISECONDS = 50 };

static DWORD outcome(BOOL succeeded)
{
    return succeeded ? 0 : GetLastError();
}

/* Renames a file to a hidden name beside `neighbour`, which it leaves in `aside`. */
static DWORD move_aside(const wchar_t *path, const wchar_t *neighbour,
                        wchar_t aside[HN_LONGEST_PATH])
{
    static atomic_uint count;
    const wchar_t *slash = wcsrchr(neighbour, L'\\');
    char name[64];
    size_t size = slash ? (size_t)(slash - neighbour) : 0;
    if (!slash || size + sizeof name > HN_LONGEST_PATH)
        return ERROR_INVALID_NAME;
    wmemcpy(aside, neighbour, size);
    DWORD error;
    do {
        (void)snprintf(name, sizeof name, "\\" HN_DRAFT_PREFIX "%ld-%u.gone", hn_process_id(),
                       count++);
        MultiByteToWideChar(CP_UTF8, 0, name, -1, aside + size, sizeof name);
        error = outcome(MoveFileExW(path, aside, 0));
    } while (error == ERROR_ALREADY_EXISTS);
    return error;
}

/* Unlike DeleteFile(), this takes a mapped file. */
static DWORD delete_when_unused(const wchar_t *path)
{
    HANDLE file = CreateFileW(path, DELETE, HN_SHARE_ALL, NULL, OPEN_EXISTING,
                              FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT, NULL);
    return outcome(file != INVALID_HANDLE_VALUE && CloseHandle(file));
}

static bool is_protected(DWORD attributes)
{
    return attributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_READONLY);
}

DWORD hn_unlink(const wchar_t *path, const wchar_t *neighbour)
{
    DWORD attributes = GetFileAttributesW(path);
    if (attributes == INVALID_FILE_ATTRIBUTES)
        return GetLastError();
    if (is_protected(attributes))
        return ERROR_ACCESS_DENIED;
    wchar_t aside[HN_LONGEST_PATH];
    if (move_aside(path, neighbour, aside))
        return delete_when_unused(path);
    DWORD error = delete_when_unused(aside);
    if (error)
        MoveFileExW(aside, path, 0);
    return error;
}

/* One step even for a file in use, but only on NTFS and since Windows 10 1607. */
static bool replace_at_once(const wchar_t *from, const wchar_t *to)
{
    enum { RENAME_INFO_EX = 22 };
    const DWORD replace_as_posix_does = 1 | 2;
    size_t name_size = wcslen(to) * sizeof *to, size = sizeof(FILE_RENAME_INFO) + name_size;
    FILE_RENAME_INFO *info = calloc(1, size);
    HANDLE file = hn_open_existing(from, DELETE, FILE_FLAG_OPEN_REPARSE_POINT);
    bool done = false;
    if (info && file != INVALID_HANDLE_VALUE) {
        memcpy(info, &replace_as_posix_does, sizeof replace_as_posix_does);
        memcpy((char *)info + offsetof(FILE_RENAME_INFO, FileName), to, name_size + sizeof *to);
        info->FileNameLength = (DWORD)name_size;
        done = SetFileInformationByHandle(file, (FILE_INFO_BY_HANDLE_CLASS)RENAME_INFO_EX, info,
                                          (DWORD)size);
    }
    if (file != INVALID_HANDLE_VALUE)
        CloseHandle(file);
    free(info);
    return done;
}

static DWORD replace_in_two_steps(const wchar_t *from, const wchar_t *to)
{
    wchar_t aside[HN_LONGEST_PATH];
    DWORD error = move_aside(to, to, aside);
    if (error)
        return error;
    error = outcome(MoveFileExW(from, to, 0));
    if (!error && (error = delete_when_unused(aside))) /* as for a DLL that a program has loaded */
        MoveFileExW(to, from, 0);
    if (error)
        MoveFileExW(aside, to, 0);
    return error;
}

static DWORD replace(const wchar_t *from, const wchar_t *to)
{
    DWORD error = outcome(MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING));
    if (error != ERROR_ACCESS_DENIED && error != ERROR_USER_MAPPED_FILE &&
        error != ERROR_SHARING_VIOLATION)
        return error;
    /* If it is not there, every bit is set. */
    if (is_protected(GetFileAttributesW(to)))
        return error;
    return replace_at_once(from, to) ? 0 : replace_in_two_steps(from, to);
}

static bool waits_for_another_try(DWORD error, int attempt)
{
    if (error != ERROR_SHARING_VIOLATION || attempt == ATTEMPTS)
        return false;
    Sleep(NAP_MILLISECONDS);
    return true;
}

hone_status hn_file_move(const char *from, const char *to, hone_error *err)
{
    wchar_t source[HN_LONGEST_PATH], target[HN_LONGEST_PATH];
    DWORD error;
    int attempt = 0;
    do {
        error = replace(hn_verbatim(from, source), hn_verbatim(to, target));
    } while (waits_for_another_try(error, ++attempt));
    return error ? hn_cannot_write(to, hn_windows_reason(error), err) : HONE_OK;
}

hone_status hn_file_remove(const char *path, hone_error *err)
{
    wchar_t wide[HN_LONGEST_PATH];
    DWORD error;
    int attempt = 0;
    do {
        error = hn_unlink(hn_verbatim(path, wide), wide);
    } while (waits_for_another_try(error, ++attempt));
    if (!error || error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_IO, "cannot remove '%s': %s", path, hn_windows_reason(error));
}
