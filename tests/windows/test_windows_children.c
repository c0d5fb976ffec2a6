/* This program is its own child: its first word says what to do. */
#include "os/peer.h"
#include "os/process.h"
#include "os/system.h"
#include "os/temporary.h"
#include "os/windows/windows.h"
#include "support/unit.h"

#include <shellapi.h>

static const char *const awkward[] = {"",          "a b",         "\"", "end\\", "\\\\\"x\\\\",
                                      "%PATH%^&|", "\xC3\xA9\t\n"};

static int check_words(hn_arena *arena)
{
    int count;
    wchar_t **words = CommandLineToArgvW(GetCommandLineW(), &count);
    if (count != 3 + HN_COUNT(awkward))
        return 1;
    for (size_t i = 0; i < HN_COUNT(awkward); i++)
        if (!hn_streq(hn_narrow(arena, words[3 + i]), awkward[i]))
            return 2;
    const char *folder;
    return hn_temporary_folder(arena, &folder, NULL) == HONE_OK &&
                   hn_path_is_within(folder, hn_narrow(arena, words[2]))
               ? 7
               : 3;
}

/* It reads all before it writes, and more than the pipe holds. */
enum { ECHO_SIZE = 3 << 20 };

static int echo(hn_arena *arena)
{
    char *data = hn_alloc(arena, ECHO_SIZE, 1);
    HANDLE line = GetStdHandle(STD_INPUT_HANDLE);
    DWORD moved = 0;
    for (DWORD at = 0; at < ECHO_SIZE; at += moved)
        if (!ReadFile(line, data + at, ECHO_SIZE - at, &moved, NULL))
            return 1;
    return !WriteFile(line, data, ECHO_SIZE, &moved, NULL);
}

static hn_process_end run(hn_arena *arena, const char *job, double seconds)
{
    const char *folder, *words[4 + HN_COUNT(awkward)] = {hn_program_path(arena), job};
    assert_int_equal(hn_temporary_folder(arena, &folder, NULL), HONE_OK);
    words[2] = folder;
    memcpy((void *)(words + 3), (const void *)awkward, sizeof awkward);
    hn_process_end end;
    assert_int_equal(hn_process_run(arena, words, folder, seconds, NULL, &end, NULL), HONE_OK);
    return end;
}

static void a_child_gets_its_words_and_its_folder(void **state)
{
    assert_int_equal(run(*state, "check", 0).status, 7);
}

static void a_crash_and_a_hang_are_told_apart(void **state)
{
    assert_string_equal(run(*state, "crash", 0).signal, "access violation");
    hn_process_end end = run(*state, "hang", 0.1);
    assert_true(end.timed_out && !end.signal);
}

static hn_peer *start(hn_arena *arena, const char *job)
{
    const char *folder, *words[] = {hn_program_path(arena), job, NULL};
    assert_int_equal(hn_temporary_folder(arena, &folder, NULL), HONE_OK);
    hn_peer *peer;
    assert_int_equal(hn_peer_start(arena, words, hn_path_join(arena, folder, "log"), &peer, NULL),
                     HONE_OK);
    return peer;
}

static void a_peer_answers_and_its_end_is_noticed(void **state)
{
    uint8_t *sent = hn_alloc(*state, ECHO_SIZE, 1), *received = hn_alloc(*state, ECHO_SIZE, 1);
    for (size_t i = 0; i < ECHO_SIZE; i++)
        sent[i] = (uint8_t)(i % 251);
    hn_peer *peer = start(*state, "echo");
    assert_true(hn_peer_write(peer, sent, ECHO_SIZE, NULL));
    assert_true(hn_peer_read(peer, received, ECHO_SIZE, NULL));
    assert_memory_equal(sent, received, ECHO_SIZE);
    assert_false(hn_peer_read(peer, received, 1, NULL));
}

static bool always(void *user)
{
    (void)user;
    return true;
}

static hone_status wait_for_a_silent_peer(void)
{
    HN_ENTER(NULL);
    char byte;
    hn_peer_read(start(hn_arena_new(), "hang"), &byte, 1, &(hn_logger){.cancel = always});
    return HN_LEAVE(HONE_OK);
}

static void waiting_for_a_peer_can_be_cancelled(void **state)
{
    (void)state;
    assert_int_equal(wait_for_a_silent_peer(), HONE_ERROR_CANCELLED);
}

int main(int argc, char **argv)
{
    if (argc > 1 && hn_streq(argv[1], "crash"))
        RaiseException(EXCEPTION_ACCESS_VIOLATION, EXCEPTION_NONCONTINUABLE, 0, NULL);
    if (argc > 1 && hn_streq(argv[1], "hang"))
        Sleep(INFINITE);
    if (argc > 1)
        return (hn_streq(argv[1], "echo") ? echo : check_words)(hn_arena_new());
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_child_gets_its_words_and_its_folder),
        ARENA_TEST(a_crash_and_a_hang_are_told_apart),
        ARENA_TEST(a_peer_answers_and_its_end_is_noticed),
        ARENA_TEST(waiting_for_a_peer_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
