#include "os/peer.h"

#include <stdatomic.h>

#include "os/system.h"
#include "os/windows/windows.h"

enum { NAP_MILLISECONDS = 50, MILLISECONDS_TO_TIDY = 1000, PIPE_SIZE = 1 << 20 };

struct hn_peer {
    hn_child *child;
    HANDLE line; /* a named pipe, since the other kind goes one way and cannot be waited for */
    OVERLAPPED transfer;
};

/* The end of the line asks it to end, so that it can remove its temporary files. */
static void hang_up(void *resource)
{
    hn_peer *peer = resource;
    CloseHandle(peer->line);
    CloseHandle(peer->transfer.hEvent);
    if (peer->child && peer->child->process)
        WaitForSingleObject(peer->child->process, MILLISECONDS_TO_TIDY);
}

/* The pipe has room for one client, so if another gets in first, this fails. */
static hone_status start(hn_arena *arena, hn_arena *scratch, hn_peer *peer,
                         const char *const *words, const char *log, hone_error *err)
{
    static atomic_uint count;
    const char *name = hn_format(arena, "\\\\.\\pipe\\hone-%ld-%u", hn_process_id(), count++);
    peer->transfer.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL);
    peer->line = CreateNamedPipeA(
        name, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
        PIPE_REJECT_REMOTE_CLIENTS, 1, PIPE_SIZE, PIPE_SIZE, 0, NULL);
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    wchar_t wide[HN_LONGEST_PATH];
    if (peer->line != INVALID_HANDLE_VALUE) {
        HANDLE its_end =
            CreateFileA(name, GENERIC_READ | GENERIC_WRITE, 0, &inherited, OPEN_EXISTING, 0, NULL);
        HANDLE output = !hn_own_handle(scratch, its_end)
                            ? its_end
                            : CreateFileW(hn_verbatim(log, wide), GENERIC_WRITE, HN_SHARE_ALL,
                                          &inherited, OPEN_ALWAYS, 0, NULL);
        if (hn_own_handle(scratch, output))
            return hn_child_start(arena, words, its_end, output, NULL, &peer->child, err);
    }
    return hn_fail(err, HONE_ERROR_IO, "cannot start '%s': %s", words[0],
                   hn_windows_reason(GetLastError()));
}

hone_status hn_peer_start(hn_arena *arena, const char *const *words, const char *log, hn_peer **out,
                          hone_error *err)
{
    hn_peer *peer = *out = HN_NEW(arena, hn_peer);
    hn_arena *scratch = hn_arena_new();
    hone_status status = start(arena, scratch, peer, words, log, err);
    hn_arena_defer(arena, hang_up, peer);
    hn_arena_free(scratch);
    return status;
}

/* A cancellation frees the buffer, so no transfer is under way at a cancel point. */
static bool move(hn_peer *peer, bool reads, char *data, size_t size, const hn_logger *logger)
{
    while (size) {
        DWORD wanted = size < PIPE_SIZE ? (DWORD)size : PIPE_SIZE, moved = 0;
        bool begun = (reads ? ReadFile(peer->line, data, wanted, NULL, &peer->transfer)
                            : WriteFile(peer->line, data, wanted, NULL, &peer->transfer)) ||
                     GetLastError() == ERROR_IO_PENDING;
        bool cancelled = false;
        while (begun && !cancelled &&
               WaitForSingleObject(peer->transfer.hEvent, NAP_MILLISECONDS) == WAIT_TIMEOUT)
            cancelled = hn_is_cancelled(logger);
        if (cancelled)
            CancelIoEx(peer->line, &peer->transfer);
        bool done = begun && GetOverlappedResult(peer->line, &peer->transfer, &moved, TRUE);
        if (cancelled)
            hn_unwind_cancelled();
        if (!done) {
            hn_cancel_point(logger); /* the same Ctrl-C may have ended it */
            return false;
        }
        data += moved;
        size -= moved;
    }
    return true;
}

bool hn_peer_write(hn_peer *peer, const void *data, size_t size, const hn_logger *logger)
{
    return move(peer, false, (char *)data, size, logger);
}

bool hn_peer_read(hn_peer *peer, void *data, size_t size, const hn_logger *logger)
{
    return move(peer, true, data, size, logger);
}
