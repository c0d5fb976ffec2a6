#include "os/system.h"

#include "os/windows/windows.h"

#include <psapi.h>
#include <stdlib.h>

/* Each value that was asked for stays for good, as those of getenv() do. */
static const char *kept(char *value)
{
    static SRWLOCK lock = SRWLOCK_INIT;
    static struct known {
        char *value;
        struct known *next;
    } * first;
    AcquireSRWLockExclusive(&lock);
    struct known *found = first;
    while (found && !hn_streq(found->value, value))
        found = found->next;
    if (!found && (found = malloc(sizeof *found))) {
        *found = (struct known){value, first};
        first = found;
    } else {
        free(value);
    }
    ReleaseSRWLockExclusive(&lock);
    return found ? found->value : NULL;
}

/* The C library's copy of the environment is not UTF-8, and misses what a host sets later. */
const char *hn_environment(const char *name)
{
    wchar_t *wide_name = hn_new_wide(name);
    DWORD size = wide_name ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
    wchar_t *wide = size > 1 ? calloc(size, sizeof *wide) : NULL;
    char *value =
        wide && GetEnvironmentVariableW(wide_name, wide, size) < size ? hn_new_narrow(wide) : NULL;
    free(wide);
    free(wide_name);
    return value ? kept(value) : NULL;
}

void hn_environment_default(const char *name, const char *value)
{
    if (!hn_environment(name))
        SetEnvironmentVariableA(name, value);
}

long hn_process_id(void)
{
    return (long)GetCurrentProcessId();
}

static const char *path_of(hn_arena *arena, HMODULE module)
{
    wchar_t wide[HN_LONGEST_PATH];
    return GetModuleFileNameW(module, wide, HN_LONGEST_PATH)
               ? hn_path_resolve(arena, hn_narrow(arena, wide))
               : NULL;
}

const char *hn_program_path(hn_arena *arena)
{
    return path_of(arena, NULL);
}

/* Neither the working folder nor the PATH is searched, for it or for what it needs. */
static HMODULE load(const char *library)
{
    wchar_t wide[HN_LONGEST_PATH] = L"";
    const wchar_t *name = wide;
    DWORD where = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, mode;
    if (hn_path_name(library) == library) {
        MultiByteToWideChar(CP_UTF8, 0, library, -1, wide, HN_LONGEST_PATH - 1);
    } else {
        where |= LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR;
        name = wcslen(hn_verbatim(library, wide)) < MAX_PATH ? hn_plain(wide) : wide;
    }
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode); /* or a damaged file opens a dialog */
    HMODULE module = LoadLibraryExW(name, NULL, where);
    DWORD error = GetLastError();
    SetThreadErrorMode(mode, NULL);
    SetLastError(error);
    return module;
}

hone_status hn_library_function(const char *library, const char *name, hn_any_function **out,
                                hone_error *err)
{
    HMODULE module = load(library);
    if (!module)
        return hn_fail(err, HONE_ERROR_IO, "%s", hn_windows_reason(GetLastError()));
    *out = (hn_any_function *)GetProcAddress(module, name);
    return *out ? HONE_OK : hn_fail(err, HONE_ERROR_IO, "it has no function %s", name);
}

const char *hn_library_path(hn_arena *arena, hn_any_function *function)
{
    const wchar_t *address;
    memcpy((void *)&address, (const void *)&function, sizeof address);
    HMODULE module;
    DWORD flags =
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    return GetModuleHandleExW(flags, address, &module) ? path_of(arena, module) : NULL;
}

double hn_wall_time(void)
{
    LARGE_INTEGER now, frequency;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&frequency);
    return (double)now.QuadPart / (double)frequency.QuadPart;
}

struct timespec hn_calendar_time(void)
{
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    uint64_t steps = hn_steps_of(now) - HN_UNIX_EPOCH;
    return (struct timespec){.tv_sec = (time_t)(steps / 10000000),
                             .tv_nsec = (long)(steps % 10000000 * 100)};
}

double hn_cpu_time(void)
{
    FILETIME created, ended, kernel = {0}, user = {0};
    GetProcessTimes(GetCurrentProcess(), &created, &ended, &kernel, &user);
    return (double)(hn_steps_of(kernel) + hn_steps_of(user)) * 1e-7;
}

/* Windows does not count it. */
double hn_waiting_time(void)
{
    return 0;
}

static PROCESS_MEMORY_COUNTERS memory_counters(void)
{
    PROCESS_MEMORY_COUNTERS counters = {0};
    GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    return counters;
}

uint64_t hn_resident_memory(void)
{
    return memory_counters().WorkingSetSize;
}

uint64_t hn_peak_memory(void)
{
    return memory_counters().PeakWorkingSetSize;
}
