#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/system.h"
#include "os/temporary.h"

enum { STREAMS = 2, POLL_MILLISECONDS = 50 };

typedef struct process {
    pid_t id;              /* 0 unless it is yet to be waited for */
    int pipes[STREAMS][2]; /* -1 once closed */
    int ending;            /* as waitpid() gives it */
} process;

static void shut(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

static void stop(void *resource)
{
    process *p = resource;
    if (p->id && kill(p->id, SIGKILL) == 0) {
        while (waitpid(p->id, &p->ending, 0) < 0 && errno == EINTR)
            continue;
    }
    p->id = 0;
    for (int i = 0; i < STREAMS; i++) {
        shut(&p->pipes[i][0]);
        shut(&p->pipes[i][1]);
    }
}

/* The child's temporary files go where they can be removed, even if it is killed. HONE_CHILD has it
 * end with this process. */
static char *const *environment_for(hn_arena *arena)
{
    hn_strings all = {0};
    const char *folder;
    bool has_folder = hn_temporary_folder(arena, &folder, NULL) == HONE_OK;
    for (char *const *entry = environ; entry && *entry; entry++) {
        if (!has_folder || !hn_starts_with(*entry, "TMPDIR="))
            HN_PUSH(arena, all, *entry);
    }
    if (has_folder)
        HN_PUSH(arena, all, hn_format(arena, "TMPDIR=%s", folder));
    HN_PUSH(arena, all, "HONE_CHILD=1");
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
    error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    for (int i = 0; !error && i < STREAMS; i++)
        error = pipe2(p->pipes[i], O_CLOEXEC) != 0
                    ? errno
                    : posix_spawn_file_actions_adddup2(&actions, p->pipes[i][1], STDOUT_FILENO + i);
    pid_t id = 0;
    if (!error)
        error = posix_spawn(&id, words[0], &actions, NULL, (char *const *)words, environment);
    p->id = error ? 0 : id;
    posix_spawn_file_actions_destroy(&actions);
    for (int i = 0; i < STREAMS; i++)
        shut(&p->pipes[i][1]);
    return error;
}

/* Whether anything happened on the pipes within `milliseconds`. */
static bool gather(process *p, hn_text *texts, int milliseconds)
{
    struct pollfd watched[STREAMS];
    for (int i = 0; i < STREAMS; i++)
        watched[i] = (struct pollfd){p->pipes[i][0], .events = POLLIN};
    if (poll(watched, STREAMS, milliseconds) <= 0)
        return false;
    for (int i = 0; i < STREAMS; i++) {
        if (!watched[i].revents)
            continue;
        char chunk[16384];
        ssize_t size = read(watched[i].fd, chunk, sizeof chunk);
        if (size > 0)
            hn_text_append(&texts[i], chunk, (size_t)size);
        else if (size == 0 || errno != EINTR)
            shut(&p->pipes[i][0]);
    }
    return true;
}

hone_status hn_process_run(hn_arena *arena, const char *const *words, double seconds,
                           const hn_logger *logger, hn_process_end *end, hone_error *err)
{
    char *const *environment = environment_for(arena); /* first, so that it is removed last */
    process *p = HN_NEW(arena, process);
    *p = (process){.pipes = {{-1, -1}, {-1, -1}}};
    hn_arena_defer(arena, stop, p);
    int error = start(p, words, environment);
    if (error)
        return hn_fail(err, HONE_ERROR_IO, "cannot start '%s': %s", words[0], strerror(error));

    *end = (hn_process_end){.status = -1};
    hn_text texts[STREAMS] = {{.arena = arena}, {.arena = arena}};
    double deadline = hn_wall_time() + seconds;
    while (p->id && !end->timed_out) {
        hn_cancel_point(logger);
        bool leaving = p->pipes[0][0] < 0 && p->pipes[1][0] < 0;
        gather(p, texts, leaving ? 1 : POLL_MILLISECONDS);
        if (waitpid(p->id, &p->ending, WNOHANG) != 0)
            p->id = 0;
        end->timed_out = p->id && seconds > 0 && hn_wall_time() > deadline;
    }
    while (!end->timed_out && gather(p, texts, 0))
        continue;
    stop(p);
    end->out = hn_text_string(&texts[0]);
    end->errors = hn_text_string(&texts[1]);
    if (WIFEXITED(p->ending))
        end->status = WEXITSTATUS(p->ending);
    else if (!end->timed_out)
        end->signal = hn_strdup(arena, strsignal(WTERMSIG(p->ending)));
    return HONE_OK;
}
