/* The lock is an object named after the folder's identity. It goes when its process does, and
 * leaves no file. */
#include "os/lock.h"

#include <inttypes.h>

#include "os/windows/windows.h"

typedef struct folder_lock {
    HANDLE object;
    const char *created; /* the folder, if it was not there before */
} folder_lock;

static void release(void *resource)
{
    const folder_lock *lock = resource;
    wchar_t wide[HN_LONGEST_PATH];
    if (lock->created)
        RemoveDirectoryW(hn_verbatim(lock->created, wide));
    if (lock->object)
        CloseHandle(lock->object);
}

hone_status hn_folder_lock(hn_arena *arena, const char *folder, bool *busy, hone_error *err)
{
    const char *absent = hn_path_exists(folder) ? NULL : hn_strdup(arena, folder);
    folder_lock *lock = HN_NEW(arena, folder_lock);
    hn_arena_defer(arena, release, lock);
    HN_TRY(hn_folder_create(folder, err));
    const char *obstacle = hn_folder_obstacle(arena, folder);
    if (obstacle)
        return hn_fail(err, HONE_ERROR_IO, "cannot write to the folder '%s': %s", folder, obstacle);
    hn_file_info info = hn_path_info(folder);
    const char *name =
        hn_format(arena, "Global\\hone-%" PRIx64 "-%" PRIx64, info.device, info.inode);
    SetLastError(0);
    lock->object = CreateEventA(NULL, FALSE, FALSE, name);
    DWORD error = GetLastError(); /* another user's is denied */
    *busy = error == ERROR_ALREADY_EXISTS || error == ERROR_ACCESS_DENIED;
    if (*busy && lock->object) {
        CloseHandle(lock->object);
        lock->object = NULL;
    }
    lock->created = *busy ? NULL : absent;
    return HONE_OK;
}
