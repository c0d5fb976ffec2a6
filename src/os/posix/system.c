#include "os/system.h"
#include "base/number.h"
#include "os/native.h"

#include <dlfcn.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum { LONGEST_LINE = 8192 };

const char *hn_environment(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

void hn_environment_default(const char *name, const char *value)
{
    if (!hn_environment(name))
        setenv(name, value, 1);
}

long hn_process_id(void)
{
    return getpid();
}

const char *hn_program_path(hn_arena *arena)
{
    return hn_path_resolve(arena, "/proc/self/exe");
}

hone_status hn_library_function(const char *library, const char *name, hn_any_function **out,
                                hone_error *err)
{
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!handle)
        return hn_fail(err, HONE_ERROR_IO, "%s", dlerror());
    void *address = dlsym(handle, name);
    dlclose(handle);
    if (!address)
        return hn_fail(err, HONE_ERROR_IO, "it has no function %s", name);
    memcpy((void *)out, (const void *)&address, sizeof address); /* ISO C has no such cast */
    return HONE_OK;
}

const char *hn_library_path(hn_arena *arena, hn_any_function *function)
{
    void *address;
    memcpy((void *)&address, (const void *)&function, sizeof address);
    Dl_info info;
    return dladdr(address, &info) && info.dli_fname ? hn_path_resolve(arena, info.dli_fname) : NULL;
}

static double read_clock(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double hn_wall_time(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

struct timespec hn_calendar_time(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return now;
}

double hn_cpu_time(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

/* The rest of the first line that starts with `key`, past any colon and blanks; else "". */
static const char *read_field(const char *path, const char *key, char line[LONGEST_LINE])
{
    FILE *file = fopen(path, "re");
    if (!file)
        return "";
    bool found = false;
    while (!found && fgets(line, LONGEST_LINE, file))
        found = hn_starts_with(line, key);
    (void)fclose(file);
    if (!found)
        return "";
    line[strcspn(line, "\n")] = '\0';
    const char *rest = line + strlen(key);
    return rest + strspn(rest, ": \t");
}

/* The number in that column of such a line, or 0. */
static uint64_t read_number(const char *path, const char *key, int column)
{
    char line[LONGEST_LINE];
    const char *at = read_field(path, key, line);
    for (; at && column > 0; column--)
        at = strchr(at + (*at == ' '), ' ');
    return (uint64_t)hn_leading_int(at);
}

double hn_waiting_time(void)
{
    hn_arena *scratch = hn_arena_new();
    hn_strings threads = {0};
    hn_folder_find(scratch, "/proc/self/task", "", &threads);
    uint64_t nanoseconds = 0;
    for (size_t i = 0; i < threads.count; i++)
        nanoseconds += read_number(hn_path_join(scratch, threads.items[i], "schedstat"), "", 1);
    hn_arena_free(scratch);
    return (double)nanoseconds * 1e-9;
}

uint64_t hn_resident_memory(void)
{
    return read_number("/proc/self/status", "VmRSS", 0) << 10;
}

uint64_t hn_peak_memory(void)
{
    return read_number("/proc/self/status", "VmHWM", 0) << 10;
}

/* A container may be allowed less time than its processors have. */
static int cores_by_quota(void)
{
    const char *path = "/sys/fs/cgroup/cpu.max";
    uint64_t quota = read_number(path, "", 0), period = read_number(path, "", 1);
    return quota > 0 && period > 0 ? (int)((quota + period - 1) / period) : INT_MAX;
}

uint64_t hn_usable_memory(void)
{
    static const char *const limits[] = {"/sys/fs/cgroup/memory.max",
                                         "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    uint64_t usable = read_number("/proc/meminfo", "MemTotal", 0) << 10;
    for (size_t i = 0; i < HN_COUNT(limits); i++) {
        uint64_t limit = read_number(limits[i], "", 0);
        usable = limit && limit < usable ? limit : usable;
    }
    return usable;
}

static cpu_set_t usable_processors(void)
{
    cpu_set_t usable;
    if (sched_getaffinity(0, sizeof usable, &usable) != 0) {
        CPU_ZERO(&usable);
        for (long i = 0; i < sysconf(_SC_NPROCESSORS_ONLN) && i < CPU_SETSIZE; i++)
            CPU_SET(i, &usable);
    }
    return usable;
}

int hn_usable_cores(void)
{
    cpu_set_t usable = usable_processors(), cores;
    CPU_ZERO(&cores);
    for (int i = 0; i < CPU_SETSIZE; i++) {
        if (!CPU_ISSET(i, &usable))
            continue;
        char path[96], line[LONGEST_LINE];
        (void)snprintf(path, sizeof path,
                       "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", i);
        const char *siblings = read_field(path, "", line);
        CPU_SET(*siblings ? hn_leading_int(siblings) : i, &cores);
    }
    int count = CPU_COUNT(&cores), quota = cores_by_quota();
    return count < 1 ? 1 : count < quota ? count : quota;
}

hn_machine hn_machine_describe(hn_arena *arena)
{
    struct utsname names = {0};
    uname(&names);
    char line[LONGEST_LINE];
    const char *features = read_field("/proc/cpuinfo", "flags", line);
    if (!*features)
        features = read_field("/proc/cpuinfo", "Features", line);
    hn_strings extensions = hn_notable_extensions(arena, features);
    cpu_set_t usable = usable_processors();
    return (hn_machine){
        .system = hn_format(arena, "%s %s", names.sysname, names.release),
        .architecture = hn_strdup(arena, names.machine),
        .processor = hn_strdup(arena, read_field("/proc/cpuinfo", "model name", line)),
        .extensions = extensions,
        .processors = CPU_COUNT(&usable),
        .cores = hn_usable_cores(),
        .memory = read_number("/proc/meminfo", "MemTotal", 0) << 10,
    };
}
