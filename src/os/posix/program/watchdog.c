#include "os/watchdog.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#if defined(__GLIBC__) || defined(__APPLE__)
#include <execinfo.h>
#define HAS_BACKTRACE
#endif

#include "os/terminal.h"

enum { NOTICE_SECONDS = 60, NAPS_A_SECOND = 4, EXIT_TROUBLE = 2 };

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
    pthread_t worker;
    long patience; /* in seconds */
    char patience_text[24];
    bool on_terminal, quiet;
    atomic_bool alive, overdue, crashing;
    struct sigaction before[FAULT_COUNT];
} watch;

/* A signal handler may not use stdio. */
static void say(const char *opening, const char *detail, const char *advice)
{
    const char *parts[] = {watch.on_terminal ? "\r\033[K" : "", opening, detail, advice, "\n"};
    for (size_t i = 0; i < sizeof parts / sizeof parts[0]; i++) {
        if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0)
            break;
    }
}

/* A file gets its name only when it is whole, so nothing needs tidying. */
static _Noreturn void give_up(const char *opening, const char *detail, const char *advice)
{
    say(opening, detail, advice);
    _exit(EXIT_TROUBLE);
}

/* Of the thread that asks. Where that cannot be told, it is the likelier case. */
static bool is_inside_runtime(void)
{
#if defined(HAS_BACKTRACE)
    void *frames[256];
    for (int i = backtrace(frames, sizeof frames / sizeof frames[0]); i-- > 0;) {
        Dl_info info;
        if (dladdr(frames[i], &info) && info.dli_fname && strstr(info.dli_fname, "onnxruntime"))
            return true;
    }
    return false;
#else
    return true;
#endif
}

/* The path of the file that is mapped there, or NULL. */
static const char *file_at(const void *address)
{
    static char line[FILENAME_MAX];
    FILE *maps = fopen("/proc/self/maps", "re");
    bool found = false;
    while (maps && !found && fgets(line, sizeof line, maps)) {
        char *rest;
        found = strtoumax(line, &rest, 16) <= (uintptr_t)address &&
                (uintptr_t)address < strtoumax(rest + 1, NULL, 16);
    }
    if (maps)
        fclose(maps);
    for (char *c = line; *c; c++) {
        if ((unsigned char)*c < ' ')
            *c = '\0';
    }
    return found ? strchr(line, '/') : NULL;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (atomic_exchange(&watch.crashing, true))
        pause(); /* another thread is saying it */
    size_t i = 0;
    while (i + 1 < FAULT_COUNT && faults[i].number != number)
        i++;
    const char *file =
        number == SIGBUS && info->si_code == BUS_ADRERR ? file_at(info->si_addr) : NULL;
    if (file)
        give_up("error: '", file,
                "' was cut short while hone had it open; try again once nothing writes to it");
    if (is_inside_runtime())
        give_up("error: ONNX Runtime or its provider crashed (", faults[i].name,
                "); -v shows the step, and another --ep or --ort-lib may avoid it. Earlier files "
                "are intact");
    say("error: hone crashed (", faults[i].name,
        "), which is a bug in it. Earlier files are intact");
    atomic_store(&watch.crashing, false);
    sigaction(number, &watch.before[i], NULL); /* for a core dump, or a sanitizer's report */
    raise(number);
}

/* hone's own work on a large model may take any time. */
static void on_silence(int number)
{
    (void)number;
    if (!is_inside_runtime())
        atomic_store(&watch.alive, true);
    else if (atomic_load(&watch.overdue))
        give_up("error: ONNX Runtime or its provider gave no answer in ", watch.patience_text,
                "; --timeout allows longer. Earlier files are intact");
    else if (!watch.quiet)
        say("ONNX Runtime has been busy for a minute; hone waits for ", watch.patience_text,
            " (--timeout)");
}

/* It counts naps rather than time, so that a process that was suspended is not taken for hung. */
static void *keep_watch(void *unused)
{
    const long notice = (long)NOTICE_SECONDS * NAPS_A_SECOND;
    for (long silent = 0, crashing = 0; crashing < 5L * NAPS_A_SECOND;) {
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / NAPS_A_SECOND}, NULL);
        silent = atomic_exchange(&watch.alive, false) ? 0 : silent + 1;
        crashing += atomic_load(&watch.crashing);
        atomic_store(&watch.overdue, silent > watch.patience * NAPS_A_SECOND);
        if (silent == notice || atomic_load(&watch.overdue))
            pthread_kill(watch.worker, SIGURG);
    }
    /* on_fault() waits for a lock that was held when the fault came. */
    give_up("error: hone or ONNX Runtime crashed", "", ". Earlier files are intact");
    return unused;
}

void hn_watchdog_note_life(void)
{
    atomic_store_explicit(&watch.alive, true, memory_order_relaxed);
}

void hn_watchdog_start(long seconds, bool quiet)
{
    static char stack[128 << 10]; /* for when the fault is that the usual one is full */
    watch.worker = pthread_self();
    watch.patience = seconds;
    snprintf(watch.patience_text, sizeof watch.patience_text, "%ld s", watch.patience);
    watch.on_terminal = hn_terminal_has_colour();
    watch.quiet = quiet;

    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && current.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_ONSTACK | SA_SIGINFO};
    for (size_t i = 0; i < FAULT_COUNT; i++)
        sigaction(faults[i].number, &action, &watch.before[i]);
    sigaction(SIGURG, &(struct sigaction){.sa_handler = on_silence, .sa_flags = SA_RESTART}, NULL);
    pthread_t thread;
    if (pthread_create(&thread, NULL, keep_watch, NULL) == 0)
        pthread_detach(thread);
}
