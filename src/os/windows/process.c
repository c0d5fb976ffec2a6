#include "os/process.h"

#include <stdlib.h>
#include <wchar.h>

#include "os/system.h"
#include "os/windows/windows.h"

enum { NAP_MILLISECONDS = 50, MILLISECONDS_TO_DIE = 10000 };

/* A child gets one line, which its C library splits. Backslashes are special there only before a
 * quote, the closing one too. */
static void add_quoted(hn_text *line, const char *word)
{
    hn_text_add(line, line->size ? " \"" : "\"");
    for (size_t backslashes = 0;; word++) {
        size_t more = *word == '"' ? backslashes + 1 : *word ? 0 : backslashes;
        for (; more > 0; more--)
            hn_text_add(line, "\\");
        if (!*word)
            break;
        hn_text_append(line, word, 1);
        backslashes = *word == '\\' ? backslashes + 1 : 0;
    }
    hn_text_add(line, "\"");
}

/* A bare name is looked for on the PATH alone. Windows would try the working folder first. */
static const char *find_program(hn_arena *arena, const char *name)
{
    const char *folders = hn_environment("PATH");
    /* Any other kind, such as a .bat file, would split the line by other rules. */
    if (!hn_ends_with_nocase(name, ".exe"))
        name = hn_format(arena, "%s.exe", name);
    if (hn_path_name(name) != name)
        return hn_path_for_library(arena, name);
    wchar_t found[HN_LONGEST_PATH];
    return folders && SearchPathW(hn_wide(arena, folders), hn_wide(arena, name), NULL,
                                  HN_LONGEST_PATH, found, NULL)
               ? hn_narrow(arena, found)
               : NULL;
}

static int by_name(const void *a, const void *b)
{
    return _wcsicmp(*(wchar_t *const *)a, *(wchar_t *const *)b);
}

static void free_environment(void *block)
{
    FreeEnvironmentStringsW(block);
}

static wchar_t *environment_with(hn_arena *arena, const char *folder)
{
    static const char *const names[] = {"TEMP=", "TMP=", "TMPDIR="};
    HN_VEC(const wchar_t *) all = {0};
    wchar_t *own = GetEnvironmentStringsW();
    if (!own)
        hn_out_of_memory();
    hn_arena_defer(arena, free_environment, own);
    for (const wchar_t *entry = own; *entry; entry += wcslen(entry) + 1)
        HN_PUSH(arena, all, entry);
    for (size_t n = 0; n < HN_COUNT(names); n++) {
        const wchar_t *entry = hn_wide(arena, hn_format(arena, "%s%s", names[n], folder));
        HN_KEEP_IF(all, i, _wcsnicmp(all.items[i], entry, strlen(names[n])) != 0);
        HN_PUSH(arena, all, entry);
    }
    qsort((void *)all.items, all.count, sizeof *all.items, by_name);
    size_t size = 1;
    for (size_t i = 0; i < all.count; i++)
        size += wcslen(all.items[i]) + 1;
    wchar_t *block = HN_ARRAY(arena, wchar_t, size), *end = block;
    for (size_t i = 0; i < all.count; end += wcslen(all.items[i++]) + 1)
        wmemcpy(end, all.items[i], wcslen(all.items[i]));
    return block;
}

/* It waits, since the child's files cannot be removed while it has them open. */
static void stop(void *resource)
{
    hn_child *child = resource;
    if (child->job)
        CloseHandle(child->job);
    if (child->process) {
        TerminateProcess(child->process, 1);
        WaitForSingleObject(child->process, MILLISECONDS_TO_DIE);
        CloseHandle(child->process);
    }
    *child = (hn_child){0};
}

static HANDLE new_job(void)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {0};
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
    HANDLE job = CreateJobObjectW(NULL, NULL);
    if (job)
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    return job;
}

hone_status hn_child_start(hn_arena *arena, const char *const *words, HANDLE input, HANDLE output,
                           const char *folder, hn_child **out, hone_error *err)
{
    hn_child *child = *out = HN_NEW(arena, hn_child);
    hn_arena_defer(arena, stop, child);
    const char *program = find_program(arena, words[0]);
    if (!program)
        return hn_fail(err, HONE_ERROR_IO, "cannot start '%s': %s", words[0],
                       hn_windows_reason(ERROR_FILE_NOT_FOUND));
    hn_text line = {.arena = arena};
    add_quoted(&line, program);
    for (const char *const *word = words + 1; *word; word++)
        add_quoted(&line, *word);
    wchar_t *wide_program = hn_wide(arena, program),
            *wide_line = hn_wide(arena, hn_text_string(&line));
    wchar_t *environment = folder ? environment_with(arena, folder) : NULL;

    /* It inherits these handles and no others, whatever other threads have open. */
    HANDLE streams[] = {input, output};
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    STARTUPINFOEXW startup = {{.cb = sizeof startup,
                               .dwFlags = STARTF_USESTDHANDLES,
                               .hStdInput = input,
                               .hStdOutput = output,
                               .hStdError = output},
                              hn_alloc(arena, size, 1)};
    InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size);
    UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                              (void *)streams, input == output ? sizeof input : sizeof streams,
                              NULL, NULL);
    /* With a console it shares that, and its Ctrl-C. Without, no window should open. */
    DWORD flags = CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT |
                  (GetConsoleCP() ? 0 : CREATE_NO_WINDOW);
    PROCESS_INFORMATION made;
    DWORD error = CreateProcessW(wide_program, wide_line, NULL, NULL, TRUE, flags, environment,
                                 NULL, &startup.StartupInfo, &made)
                      ? 0
                      : GetLastError();
    DeleteProcThreadAttributeList(startup.lpAttributeList);
    if (error)
        return hn_fail(err, HONE_ERROR_IO, "cannot start '%s': %s", words[0],
                       hn_windows_reason(error));
    *child = (hn_child){made.hProcess, new_job()};
    AssignProcessToJobObject(child->job, child->process);
    ResumeThread(made.hThread);
    CloseHandle(made.hThread);
    return HONE_OK;
}

const char *hn_exception_name(DWORD code)
{
    static const struct {
        DWORD code;
        const char *name;
    } names[] = {{EXCEPTION_ACCESS_VIOLATION, "access violation"},
                 {EXCEPTION_STACK_OVERFLOW, "stack overflow"},
                 {EXCEPTION_ILLEGAL_INSTRUCTION, "illegal instruction"},
                 {EXCEPTION_INT_DIVIDE_BY_ZERO, "arithmetic fault"},
                 {EXCEPTION_INT_OVERFLOW, "arithmetic fault"},
                 {STATUS_STACK_BUFFER_OVERRUN, "aborted"},
                 {STATUS_DLL_NOT_FOUND, "a DLL is missing"},
                 {STATUS_CONTROL_C_EXIT, "interrupted"}};
    for (size_t i = 0; i < HN_COUNT(names); i++)
        if (names[i].code == code)
            return names[i].name;
    return code >> 31 ? "unhandled exception" : NULL;
}

static void close_handle(void *handle)
{
    CloseHandle(handle);
}

bool hn_own_handle(hn_arena *arena, HANDLE handle)
{
    if (handle != INVALID_HANDLE_VALUE)
        hn_arena_defer(arena, close_handle, handle);
    return handle != INVALID_HANDLE_VALUE;
}

hone_status hn_process_run(hn_arena *arena, const char *const *words, const char *folder,
                           double seconds, const hn_logger *logger, hn_process_end *end,
                           hone_error *err)
{
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    HANDLE nothing = CreateFileW(L"NUL", GENERIC_READ | GENERIC_WRITE, HN_SHARE_ALL, &inherited,
                                 OPEN_EXISTING, 0, NULL);
    (void)hn_own_handle(arena, nothing);
    hn_child *child;
    HN_TRY(hn_child_start(arena, words, nothing, nothing, folder, &child, err));

    *end = (hn_process_end){.status = -1};
    bool runs = true;
    for (double began = hn_wall_time(); runs && !end->timed_out;) {
        runs = WaitForSingleObject(child->process, NAP_MILLISECONDS) == WAIT_TIMEOUT;
        hn_cancel_point(logger);
        end->timed_out = runs && seconds > 0 && hn_wall_time() - began > seconds;
    }
    DWORD code;
    if (!runs && GetExitCodeProcess(child->process, &code)) {
        end->signal = hn_exception_name(code);
        end->status = end->signal ? -1 : (int)code;
    }
    stop(child);
    return HONE_OK;
}

/* The parent's job has seen to that. */
void hn_process_follow_parent(void)
{
}
