#include "os/workplace.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <unistd.h>

typedef struct claim {
    int descriptor;
    const char *created; /* the folder, if it was not there before */
    struct claim *next;
} claim;

/* A lock belongs to the open folder, which a fork shares. So a child closes its copies at once, or
 * it would keep others out for as long as it lives. */
static claim *open_claims;
static pthread_mutex_t claims_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_claims(void)
{
    pthread_mutex_lock(&claims_lock);
}

static void unlock_claims(void)
{
    pthread_mutex_unlock(&claims_lock);
}

static void drop_claims_in_child(void)
{
    for (claim *c = open_claims; c; c = c->next) {
        close(c->descriptor);
        c->descriptor = -1;
        c->created = NULL;
    }
    open_claims = NULL;
    unlock_claims();
}

static void watch_forks(void)
{
    pthread_atfork(lock_claims, unlock_claims, drop_claims_in_child);
}

/* Returns an error number. */
static int open_claim(claim *c, const char *folder)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    lock_claims();
    c->descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int error = c->descriptor < 0 || access(folder, W_OK | X_OK) != 0 ? errno : 0;
    if (c->descriptor >= 0) {
        c->next = open_claims;
        open_claims = c;
    }
    unlock_claims();
    return error;
}

static void release(void *resource)
{
    const claim *c = resource;
    if (c->created)
        (void)rmdir(c->created);
    if (c->descriptor < 0)
        return;
    lock_claims();
    claim **link = &open_claims;
    while (*link != c)
        link = &(*link)->next;
    *link = c->next;
    flock(c->descriptor, LOCK_UN); /* a child may not have run yet */
    close(c->descriptor);
    unlock_claims();
}

hone_status hn_workplace_claim(hn_arena *arena, const char *folder, bool *busy, hone_error *err)
{
    const char *absent = hn_path_exists(folder) ? NULL : hn_strdup(arena, folder);
    claim *c = HN_NEW(arena, claim);
    c->descriptor = -1;
    hn_arena_defer(arena, release, c);
    HN_TRY(hn_folder_create(folder, err));
    int error = open_claim(c, folder);
    if (error)
        return hn_fail(err, HONE_ERROR_IO, "cannot write to the folder '%s': %s", folder,
                       strerror(error));
    *busy = flock(c->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    c->created = *busy ? NULL : absent;
    return HONE_OK;
}
