#include <sys/wait.h>
#include <unistd.h>

#include "os/lock.h"
#include "support/files.h"

static bool is_busy(const char *folder)
{
    hn_arena *arena = hn_arena_new();
    bool busy = false;
    assert_int_equal(hn_folder_lock(arena, folder, &busy, NULL), HONE_OK);
    hn_arena_free(arena);
    return busy;
}

/* The owner ends without letting go, as if it was killed, and its child lives on. */
static void a_forked_child_does_not_keep_the_lock(void **state)
{
    const char *folder = new_folder(*state);
    int started[2], finish[2];
    assert_int_equal(pipe(started) | pipe(finish), 0);
    char byte = 0;
    pid_t owner = fork();
    if (owner == 0) {
        bool busy = true;
        (void)hn_folder_lock(*state, folder, &busy, NULL);
        close(finish[1]);
        if (fork() == 0)
            _exit(write(started[1], &byte, 1) != 1 || read(finish[0], &byte, 1) != 0);
        _exit(busy || read(started[0], &byte, 1) != 1 || !is_busy(folder));
    }
    int ending;
    assert_int_equal(waitpid(owner, &ending, 0), owner);
    assert_int_equal(ending, 0);
    assert_false(is_busy(folder));
    for (int i = 0; i < 2; i++) {
        close(started[i]);
        close(finish[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(a_forked_child_does_not_keep_the_lock)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
