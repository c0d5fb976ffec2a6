#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#if defined(__linux__)
#include <sys/prctl.h>
#endif

#include "os/system.h"

typedef struct process {
    pid_t id;   /* 0 unless it is yet to be waited for */
    int ending; /* as waitpid() gives it */
} process;

static void stop(void *resource)
{
    process *p = resource;
    if (p->id && kill(p->id, SIGKILL) == 0) {
        while (waitpid(p->id, &p->ending, 0) < 0 && errno == EINTR)
            continue;
    }
    p->id = 0;
}

static char *const *environment_with(hn_arena *arena, const char *folder)
{
    hn_strings all = {0};
    for (char *const *entry = environ; entry && *entry; entry++) {
        if (!hn_starts_with(*entry, "TMPDIR="))
            HN_PUSH(arena, all, *entry);
    }
    HN_PUSH(arena, all, hn_format(arena, "TMPDIR=%s", folder));
    HN_PUSH(arena, all, NULL);
    return (char *const *)all.items;
}

/* Returns an error number. */
static int start(process *p, const char *const *words, char *const *environment)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    for (int stream = STDIN_FILENO; !error && stream <= STDERR_FILENO; stream++)
        error = posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    pid_t id = 0;
    if (!error)
        error = posix_spawn(&id, words[0], &actions, NULL, (char *const *)words, environment);
    p->id = error ? 0 : id;
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

hone_status hn_process_run(hn_arena *arena, const char *const *words, const char *folder,
                           double seconds, const hn_logger *logger, hn_process_end *end,
                           hone_error *err)
{
    process *p = HN_NEW(arena, process);
    hn_arena_defer(arena, stop, p);
    int error = start(p, words, environment_with(arena, folder));
    if (error)
        return hn_fail(err, HONE_ERROR_IO, "cannot start '%s': %s", words[0], strerror(error));

    *end = (hn_process_end){.status = -1};
    for (double began = hn_wall_time(); p->id && !end->timed_out;) {
        /* The naps grow, so that a short child is not waited for and a long one not disturbed. */
        double nap = fmin(0.05, 0.001 + (hn_wall_time() - began) / 50);
        nanosleep(&(struct timespec){.tv_nsec = (long)(nap * 1e9)}, NULL);
        hn_cancel_point(logger);
        if (waitpid(p->id, &p->ending, WNOHANG) != 0)
            p->id = 0;
        end->timed_out = p->id && seconds > 0 && hn_wall_time() - began > seconds;
    }
    stop(p);
    if (WIFEXITED(p->ending))
        end->status = WEXITSTATUS(p->ending);
    else if (!end->timed_out)
        end->signal = hn_strdup(arena, strsignal(WTERMSIG(p->ending)));
    return HONE_OK;
}

void hn_process_follow_parent(void)
{
#if defined(__linux__)
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
}
