#include "os/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

/* A launcher may pass on a signal that the terminal has delivered already. That is no second. */
enum { ECHO_MILLISECONDS = 100, HINT_SECONDS = 1, GRACE_SECONDS = 5 };

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};
static atomic_int caught; /* a handler may run on any thread */
static atomic_llong caught_at;

static void set_handler(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

/* A signal that is ignored, as under nohup, stays so. */
static void handle_signals(void (*handler)(int))
{
    for (size_t i = 0; i < sizeof stop_signals / sizeof *stop_signals; i++) {
        struct sigaction action;
        if (sigaction(stop_signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            set_handler(stop_signals[i], handler);
    }
}

void hn_release_signals(void)
{
    handle_signals(SIG_DFL);
    if (caught)
        raise(caught);
}

/* A step such as one run on the runtime cannot be interrupted. Only a person at the terminal will
 * ask again. */
static void note_delay(int number)
{
    static const char hint[] = "\nfinishing a step; press Ctrl-C again to end at once\n";
    int saved = errno;
    (void)number;
    if (caught != SIGINT || write(STDERR_FILENO, hint, sizeof hint - 1) < 0)
        hn_release_signals();
    errno = saved;
}

static void note_signal(int number)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long long moment = (long long)now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (!caught) {
        caught_at = moment;
        caught = number;
        set_handler(SIGALRM, note_delay);
        alarm(number == SIGINT ? HINT_SECONDS : GRACE_SECONDS);
    } else if (moment - caught_at > ECHO_MILLISECONDS) {
        hn_release_signals();
    }
}

void hn_catch_signals(void)
{
    handle_signals(note_signal);
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, as on a full disk */
}

bool hn_was_interrupted(void)
{
    return caught != 0;
}
