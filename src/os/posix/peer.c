#include "os/peer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NAP_MILLISECONDS = 50, MILLISECONDS_TO_TIDY = 1000 };

struct hn_peer {
    pid_t id; /* 0 if it never started */
    int line; /* a socket, since writing to a broken pipe would raise a signal in the host */
};

/* It is asked first, so that it can remove its temporary files. Its end closes the line. */
static void stop(void *resource)
{
    hn_peer *peer = resource;
    if (peer->id) {
        kill(peer->id, SIGTERM);
        poll(&(struct pollfd){.fd = peer->line}, 1, MILLISECONDS_TO_TIDY);
        kill(peer->id, SIGKILL);
        while (waitpid(peer->id, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    close(peer->line);
}

/* Returns an error number. */
static int start(hn_peer *peer, const char *const *words, int its_end, const char *log)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    error = posix_spawn_file_actions_adddup2(&actions, its_end, STDIN_FILENO);
    for (int stream = STDOUT_FILENO; !error && stream <= STDERR_FILENO; stream++)
        error = posix_spawn_file_actions_addopen(&actions, stream, log,
                                                 O_WRONLY | O_CREAT | O_APPEND, 0600);
    pid_t id = 0;
    if (!error)
        error = posix_spawnp(&id, words[0], &actions, NULL, (char *const *)words, environ);
    peer->id = error ? 0 : id;
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

hone_status hn_peer_start(hn_arena *arena, const char *const *words, const char *log, hn_peer **out,
                          hone_error *err)
{
    hn_peer *peer = *out = HN_NEW(arena, hn_peer);
    int ends[2], error = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? errno : 0;
    if (!error) {
        peer->line = ends[0];
        error = start(peer, words, ends[1], log);
        close(ends[1]);
        hn_arena_defer(arena, stop, peer);
    }
    return error ? hn_fail(err, HONE_ERROR_IO, "cannot start '%s': %s", words[0], strerror(error))
                 : HONE_OK;
}

static bool move(hn_peer *peer, short way, char *data, size_t size, const hn_logger *logger)
{
    while (size) {
        if (poll(&(struct pollfd){peer->line, way, 0}, 1, NAP_MILLISECONDS) <= 0) {
            hn_cancel_point(logger);
            continue;
        }
        ssize_t moved = way == POLLIN ? recv(peer->line, data, size, MSG_DONTWAIT)
                                      : send(peer->line, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (moved < 0 && (errno == EAGAIN || errno == EINTR))
            continue;
        if (moved <= 0) {
            hn_cancel_point(logger); /* the same Ctrl-C may have ended it */
            return false;
        }
        data += moved;
        size -= (size_t)moved;
    }
    return true;
}

bool hn_peer_write(hn_peer *peer, const void *data, size_t size, const hn_logger *logger)
{
    return move(peer, POLLOUT, (char *)data, size, logger);
}

bool hn_peer_read(hn_peer *peer, void *data, size_t size, const hn_logger *logger)
{
    return move(peer, POLLIN, data, size, logger);
}
