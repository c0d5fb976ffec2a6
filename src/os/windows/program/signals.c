#include "os/signals.h"

#include <stdatomic.h>

#include "os/program/watch.h"
#include "os/thread.h"
#include "os/windows/program/console.h"

/* When its window is closed, Windows ends a program after five seconds. */
enum { HINT_MILLISECONDS = 1000, GRACE_MILLISECONDS = 4500 };

static atomic_bool catching, caught;

/* A step such as one run on the runtime cannot be interrupted. */
static void note_delay(hn_thread *self, void *unused)
{
    (void)unused;
    hn_thread_sleep(self, HINT_MILLISECONDS);
    hn_watch_print("\nfinishing a step; press Ctrl-C again to end at once\n");
}

/* Windows calls it on a thread of its own. Only a person at the console will ask again. */
static BOOL WINAPI note_event(DWORD event)
{
    static hn_thread *hint;
    if (!catching || atomic_exchange(&caught, true))
        hn_end_process(STATUS_CONTROL_C_EXIT);
    if (event != CTRL_C_EVENT) {
        Sleep(GRACE_MILLISECONDS);
        hn_end_process(STATUS_CONTROL_C_EXIT);
    }
    (void)hn_thread_start(note_delay, NULL, &hint, NULL);
    return TRUE;
}

void hn_catch_signals(void)
{
    catching = true;
    SetConsoleCtrlHandler(note_event, TRUE);
}

bool hn_was_interrupted(void)
{
    return caught;
}

/* By this status a batch file, or PowerShell, knows to stop too. */
void hn_release_signals(void)
{
    catching = false;
    if (!caught)
        return;
    (void)fflush(stderr);
    hn_end_process(STATUS_CONTROL_C_EXIT);
}
