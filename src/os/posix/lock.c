#include "os/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <unistd.h>

typedef struct folder_lock {
    int descriptor;
    const char *created; /* the folder, if it was not there before */
    struct folder_lock *next;
} folder_lock;

/* A lock belongs to the open folder, which a fork shares. So a child closes its copies at once, or
 * it would keep others out for as long as it lives. */
static folder_lock *held_locks;
static pthread_mutex_t list_mutex = PTHREAD_MUTEX_INITIALIZER;

static void enter_list(void)
{
    pthread_mutex_lock(&list_mutex);
}

static void leave_list(void)
{
    pthread_mutex_unlock(&list_mutex);
}

static void drop_locks_in_child(void)
{
    for (folder_lock *lock = held_locks; lock; lock = lock->next) {
        close(lock->descriptor);
        lock->descriptor = -1;
        lock->created = NULL;
    }
    held_locks = NULL;
    leave_list();
}

static void watch_forks(void)
{
    pthread_atfork(enter_list, leave_list, drop_locks_in_child);
}

/* Returns an error number. */
static int open_folder(folder_lock *lock, const char *folder)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    enter_list();
    lock->descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int error = lock->descriptor < 0 || access(folder, W_OK | X_OK) != 0 ? errno : 0;
    if (lock->descriptor >= 0) {
        lock->next = held_locks;
        held_locks = lock;
    }
    leave_list();
    return error;
}

static void release(void *resource)
{
    const folder_lock *lock = resource;
    if (lock->created)
        (void)rmdir(lock->created);
    if (lock->descriptor < 0)
        return;
    enter_list();
    folder_lock **link = &held_locks;
    while (*link != lock)
        link = &(*link)->next;
    *link = lock->next;
    flock(lock->descriptor, LOCK_UN); /* a child may not have run yet */
    close(lock->descriptor);
    leave_list();
}

hone_status hn_folder_lock(hn_arena *arena, const char *folder, bool *busy, hone_error *err)
{
    const char *absent = hn_path_exists(folder) ? NULL : hn_strdup(arena, folder);
    folder_lock *lock = HN_NEW(arena, folder_lock);
    lock->descriptor = -1;
    hn_arena_defer(arena, release, lock);
    HN_TRY(hn_folder_create(folder, err));
    int error = open_folder(lock, folder);
    if (error)
        return hn_fail(err, HONE_ERROR_IO, "cannot write to the folder '%s': %s", folder,
                       strerror(error));
    *busy = flock(lock->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    lock->created = *busy ? NULL : absent;
    return HONE_OK;
}
