#include "os/watchdog.h"

#include <stdatomic.h>
#include <stdio.h>

#include "os/program/watch.h"
#include "os/terminal.h"
#include "os/thread.h"

enum { NOTICE_SECONDS = 60, NAPS_A_SECOND = 4, EXIT_TROUBLE = 2 };

/* A signal handler is given nothing, so this is the process's. */
static struct {
    hn_thread *keeper;
    long patience; /* in seconds */
    char patience_text[24];
    bool on_terminal, quiet;
    atomic_bool alive, overdue, crashing;
} watch;

static void say(const char *opening, const char *detail, const char *advice)
{
    const char *parts[] = {watch.on_terminal ? "\r\033[K" : "", opening, detail, advice, "\n"};
    for (size_t i = 0; i < HN_COUNT(parts); i++)
        hn_watch_print(parts[i]);
}

/* A file gets its name only when it is whole, so nothing needs tidying. */
void hn_watch_give_up(const char *opening, const char *detail, const char *advice)
{
    say(opening, detail, advice);
    hn_watch_exit(EXIT_TROUBLE);
}

bool hn_watch_is_first_to_crash(void)
{
    return !atomic_exchange(&watch.crashing, true);
}

void hn_watch_note_fault(const char *name, bool inside_runtime)
{
    if (inside_runtime)
        hn_watch_give_up(
            "error: ONNX Runtime or its provider crashed (", name,
            "); -v shows the step, and another --ep or --ort-lib may avoid it. Earlier files "
            "are intact");
    say("error: hone crashed (", name, "), which is a bug in it. Earlier files are intact");
    atomic_store(&watch.crashing, false);
}

/* hone's own work on a large model may take any time. */
void hn_watch_note_silence(bool inside_runtime)
{
    if (!inside_runtime)
        atomic_store(&watch.alive, true);
    else if (atomic_load(&watch.overdue))
        hn_watch_give_up("error: ONNX Runtime or its provider gave no answer in ",
                         watch.patience_text,
                         "; --timeout allows longer. Earlier files are intact");
    else if (!watch.quiet)
        say("ONNX Runtime has been busy for a minute; hone waits for ", watch.patience_text,
            " (--timeout)");
}

/* It counts naps rather than time, so that a process that was suspended is not taken for hung. */
static void keep_watch(hn_thread *self, void *unused)
{
    (void)unused;
    const long notice = (long)NOTICE_SECONDS * NAPS_A_SECOND;
    for (long silent = 0, crashing = 0; crashing < 5L * NAPS_A_SECOND;) {
        hn_thread_sleep(self, 1000 / NAPS_A_SECOND);
        silent = atomic_exchange(&watch.alive, false) ? 0 : silent + 1;
        crashing += atomic_load(&watch.crashing);
        atomic_store(&watch.overdue, silent > (long long)watch.patience * NAPS_A_SECOND);
        if (silent == notice || atomic_load(&watch.overdue))
            hn_watch_look_at_thread();
    }
    /* The handler waits for a lock that was held when the fault came. */
    hn_watch_give_up("error: hone or ONNX Runtime crashed", "", ". Earlier files are intact");
}

void hn_watchdog_note_life(void)
{
    atomic_store_explicit(&watch.alive, true, memory_order_relaxed);
}

void hn_watchdog_start(long seconds, bool quiet)
{
    watch.patience = seconds;
    snprintf(watch.patience_text, sizeof watch.patience_text, "%ld s", watch.patience);
    watch.on_terminal = hn_terminal_has_colour();
    watch.quiet = quiet;
    hn_watch_this_thread();
    (void)hn_thread_start(keep_watch, NULL, &watch.keeper, NULL);
}
