#include "os/thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct hn_thread {
    hn_thread_fn *run;
    void *argument;
    pthread_t id;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool joining;
};

static void *enter(void *argument)
{
    hn_thread *self = argument;
    self->run(self, self->argument);
    return NULL;
}

hone_status hn_thread_start(hn_thread_fn *run, void *argument, hn_thread **out, hone_error *err)
{
    hn_thread *thread = malloc(sizeof *thread);
    if (thread)
        *thread = (hn_thread){run, argument, .lock = PTHREAD_MUTEX_INITIALIZER,
                              .wake = PTHREAD_COND_INITIALIZER};
    int cause = thread ? pthread_create(&thread->id, NULL, enter, thread) : ENOMEM;
    *out = cause == 0 ? thread : NULL;
    if (cause == 0)
        return HONE_OK;
    free(thread);
    return hn_fail(err, HONE_ERROR_MEMORY, "%s", strerror(cause));
}

bool hn_thread_sleep(hn_thread *self, long milliseconds)
{
    struct timespec due;
    clock_gettime(CLOCK_REALTIME, &due);
    long long nanoseconds = due.tv_nsec + milliseconds * 1000000LL;
    due.tv_sec += (time_t)(nanoseconds / 1000000000);
    due.tv_nsec = (long)(nanoseconds % 1000000000);
    pthread_mutex_lock(&self->lock);
    while (!self->joining && pthread_cond_timedwait(&self->wake, &self->lock, &due) == 0)
        continue;
    bool joining = self->joining;
    pthread_mutex_unlock(&self->lock);
    return !joining;
}

void hn_sleep(long milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
}

void hn_thread_join(hn_thread *thread)
{
    pthread_mutex_lock(&thread->lock);
    thread->joining = true;
    pthread_cond_signal(&thread->wake);
    pthread_mutex_unlock(&thread->lock);
    pthread_join(thread->id, NULL);
    pthread_cond_destroy(&thread->wake);
    pthread_mutex_destroy(&thread->lock);
    free(thread);
}
