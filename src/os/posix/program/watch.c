#include "os/program/watch.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#if defined(__GLIBC__) || defined(__APPLE__)
#include <execinfo.h>
#define HAS_BACKTRACE
#endif

static const struct {
    int number;
    const char *name;
} faults[] = {{SIGSEGV, "segmentation fault"},
              {SIGBUS, "bus error"},
              {SIGILL, "illegal instruction"},
              {SIGFPE, "arithmetic fault"},
              {SIGABRT, "aborted"}};

enum { FAULT_COUNT = sizeof faults / sizeof faults[0] };

static pthread_t worker;
static struct sigaction before[FAULT_COUNT];

/* A signal handler may not use stdio. */
void hn_watch_print(const char *text)
{
    ssize_t written = write(STDERR_FILENO, text, strlen(text));
    (void)written;
}

void hn_watch_exit(int status)
{
    _exit(status);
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
    if (!hn_watch_is_first_to_crash())
        pause(); /* another thread is saying it */
    size_t i = 0;
    while (i + 1 < FAULT_COUNT && faults[i].number != number)
        i++;
    const char *file =
        number == SIGBUS && info->si_code == BUS_ADRERR ? file_at(info->si_addr) : NULL;
    if (file)
        hn_watch_give_up(
            "error: '", file,
            "' was cut short while hone had it open; try again once nothing writes to it");
    hn_watch_note_fault(faults[i].name, is_inside_runtime());
    sigaction(number, &before[i], NULL);
    raise(number);
}

static void on_silence(int number)
{
    (void)number;
    hn_watch_note_silence(is_inside_runtime());
}

void hn_watch_look_at_thread(void)
{
    pthread_kill(worker, SIGURG);
}

void hn_watch_this_thread(void)
{
    static char stack[128 << 10]; /* for when the fault is that the usual one is full */
    worker = pthread_self();
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && current.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_ONSTACK | SA_SIGINFO};
    for (size_t i = 0; i < FAULT_COUNT; i++)
        sigaction(faults[i].number, &action, &before[i]);
    sigaction(SIGURG, &(struct sigaction){.sa_handler = on_silence, .sa_flags = SA_RESTART}, NULL);
}
