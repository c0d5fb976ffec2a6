/* What the files of this folder share. */
#ifndef HN_OS_WINDOWS_WINDOWS_H
#define HN_OS_WINDOWS_WINDOWS_H

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include "os/native.h"

wchar_t *hn_wide(hn_arena *arena, const char *text);
char *hn_narrow(hn_arena *arena, const wchar_t *text);

/* The same from malloc(), or NULL, for where running out of memory may not jump. */
wchar_t *hn_new_wide(const char *text);
char *hn_new_narrow(const wchar_t *text);

/* It lasts until this thread's next call. */
const char *hn_windows_reason(DWORD error);

enum {
    HN_LONGEST_PATH = 32768,
    HN_SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE
};

/* Fills `out` with the path in full and in its verbatim form, which has no limit of 260
 * characters, and returns it. A path that is none gives "", which no call accepts. */
wchar_t *hn_verbatim(const char *path, wchar_t out[HN_LONGEST_PATH]);

/* Without the "\\?\" that hn_verbatim() puts first. It may write to the path. */
wchar_t *hn_plain(wchar_t *verbatim);

/* Opens a file or folder that is there, in nobody's way. */
HANDLE hn_open_existing(const wchar_t *path, DWORD access, DWORD flags);

/* Windows counts time in steps of 100 ns since 1601. */
#define HN_UNIX_EPOCH 116444736000000000ULL

static inline uint64_t hn_steps_of(FILETIME time)
{
    return (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
}

hn_file_info hn_file_info_from(HANDLE file);

/* Frees the name of a file even if it is mapped. Windows deletes it only once it is closed, so
 * until then it lies under a hidden name beside `neighbour`. Returns the error, or 0. */
DWORD hn_unlink(const wchar_t *path, const wchar_t *neighbour);

/* hn_privacy_apply_to() for an open file. */
void hn_privacy_apply(hn_privacy privacy, HANDLE file, const char *replaced);

/* For what this user alone may open. The caller frees it with LocalFree(); NULL on failure. */
PSECURITY_DESCRIPTOR hn_private_security(void);

/* Stamps an open file that is complete, and will lie at `path`. */
void hn_stamp(HANDLE file, const char *path);

/* Closes it with the arena. False if it is not open. */
bool hn_own_handle(hn_arena *arena, HANDLE handle);

/* A process that ends with the arena, or with this process, along with all that it starts. */
typedef struct hn_child {
    HANDLE process, job;
} hn_child;

/* `input` and `output` are inheritable. `folder` is for its temporary files, unless it is NULL. */
hone_status hn_child_start(hn_arena *arena, const char *const *words, HANDLE input, HANDLE output,
                           const char *folder, hn_child **out, hone_error *err);

/* "access violation" for an exception that ends a process, or NULL for any other exit status. */
const char *hn_exception_name(DWORD code);

#endif
