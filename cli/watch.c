#include "watch.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { DEFAULT_PATIENCE = 600, NAPS_A_SECOND = 4, EXIT_TROUBLE = 2 };

static const struct {
    int number;
    const char *name;
} faults[] = {{SIGSEGV, "segmentation fault"},
              {SIGBUS, "bus error"},
              {SIGILL, "illegal instruction"},
              {SIGFPE, "arithmetic fault"},
              {SIGABRT, "aborted"}};

enum { FAULT_COUNT = sizeof faults / sizeof faults[0] };

/* A signal handler is given nothing, so this is the process's. */
static struct {
    const char *command, *aftermath;
    long patience; /* in seconds */
    bool on_terminal;
    atomic_bool watching, alive;
    struct sigaction before[FAULT_COUNT];
    stack_t stack_before;
} watch;

/* Only what is safe in a signal handler. */
static _Noreturn void give_up(const char *what, const char *detail, const char *advice)
{
    const char *parts[] = {watch.on_terminal ? "\r\033[K" : "",
                           "error: the ",
                           watch.command,
                           what,
                           detail,
                           advice,
                           watch.aftermath,
                           "\n"};
    for (size_t i = 0; i < sizeof parts / sizeof parts[0]; i++) {
        if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0)
            break;
    }
    _exit(EXIT_TROUBLE);
}

static void on_fault(int number)
{
    size_t i = 0;
    while (i + 1 < FAULT_COUNT && faults[i].number != number)
        i++;
    give_up(" crashed (", faults[i].name,
            "), most likely inside ONNX Runtime or its provider; -v shows the step, and another "
            "--ep, --precision or --ort-lib may avoid it. ");
}

static bool note_life(void *user)
{
    atomic_store_explicit(&watch.alive, true, memory_order_relaxed);
    return cli_interrupted(user);
}

/* It counts naps rather than time, so that a process that was suspended is not taken for hung. */
static void *keep_watch(void *unused)
{
    for (long silent = 0; atomic_load(&watch.watching);) {
        silent = atomic_exchange(&watch.alive, false) ? 0 : silent + 1;
        if (silent > watch.patience * NAPS_A_SECOND) {
            char seconds[32];
            snprintf(seconds, sizeof seconds, "%ld s", watch.patience);
            give_up(" was stopped: ONNX Runtime or its provider gave no answer in ", seconds,
                    "; --timeout allows longer. ");
        }
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / NAPS_A_SECOND}, NULL);
    }
    return unused;
}

hone_status cli_watch_begin(const cli_call *call, const char *aftermath, hone_error *err)
{
    static char stack[64 << 10]; /* for when the fault is that the usual one is full */
    const char *timeout = cli_value(call, "timeout");
    watch.command = call->command->name;
    watch.aftermath = aftermath;
    watch.patience = timeout ? strtol(timeout, NULL, 10) : DEFAULT_PATIENCE;
    watch.on_terminal = cli_wants_colour();
    atomic_store(&watch.watching, true);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, keep_watch, NULL);
    if (error)
        return cli_fail(err, "cannot start a thread: %s", strerror(error));
    pthread_detach(thread);
    hone_options_set_cancel(call->options, note_life, NULL);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &watch.stack_before);
    struct sigaction action = {.sa_handler = on_fault, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < FAULT_COUNT; i++)
        sigaction(faults[i].number, &action, &watch.before[i]);
    return HONE_OK;
}

void cli_watch_end(void)
{
    atomic_store(&watch.watching, false);
    for (size_t i = 0; i < FAULT_COUNT; i++)
        sigaction(faults[i].number, &watch.before[i], NULL);
    sigaltstack(&watch.stack_before, NULL);
}
