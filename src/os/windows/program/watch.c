#include "os/program/watch.h"

#include "os/windows/program/console.h"

#include <psapi.h>
#include <signal.h>
#include <wchar.h>

#include "os/system.h"

static HANDLE worker;

void hn_watch_print(const char *text)
{
    DWORD written;
    WriteFile(GetStdHandle(STD_ERROR_HANDLE), text, (DWORD)strlen(text), &written, NULL);
}

void hn_watch_exit(int status)
{
    hn_end_process((DWORD)status);
}

/* The name of the file that is mapped there, or "". It takes no lock that a thread may hold. */
static const char *file_at(DWORD64 address, char name[MAX_PATH * 3])
{
    static wchar_t path[HN_LONGEST_PATH];
    DWORD size = GetMappedFileNameW(GetCurrentProcess(), (void *)address, path, HN_LONGEST_PATH);
    const wchar_t *slash = size ? wcsrchr(path, L'\\') : NULL;
    return slash && WideCharToMultiByte(CP_UTF8, 0, slash + 1, -1, name, MAX_PATH * 3, NULL, NULL)
               ? name
               : "";
}

/* Of a thread that stands still, or is the one that asks. */
static bool is_inside_runtime(CONTEXT context)
{
    for (int depth = 0; depth < 256; depth++) {
        char name[MAX_PATH * 3];
        if (hn_contains_nocase(file_at(context.Rip, name), "onnxruntime"))
            return true;
        DWORD64 base, frame;
        void *data;
        RUNTIME_FUNCTION *function = RtlLookupFunctionEntry(context.Rip, &base, NULL);
        if (function) {
            RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, context.Rip, function, &context, &data,
                             &frame, NULL);
        } else if (depth == 0) { /* one that calls none has no entry, and no frame */
            context.Rip = *(const DWORD64 *)context.Rsp;
            context.Rsp += sizeof context.Rip;
        } else {
            break;
        }
    }
    return false;
}

static void wait_for_turn(void)
{
    if (!hn_watch_is_first_to_crash())
        Sleep(INFINITE); /* another thread is saying it */
}

static LONG WINAPI on_exception(EXCEPTION_POINTERS *fault)
{
    wait_for_turn();
    const EXCEPTION_RECORD *record = fault->ExceptionRecord;
    char name[MAX_PATH * 3];
    if (record->ExceptionCode == EXCEPTION_IN_PAGE_ERROR)
        hn_watch_give_up("error: '", file_at(record->ExceptionInformation[1], name),
                         "' could no longer be read; check its drive or network, and try again");
    const char *kind = hn_exception_name(record->ExceptionCode);
    hn_watch_note_fault(kind ? kind : "unhandled exception",
                        is_inside_runtime(*fault->ContextRecord));
    hn_console_restore();
    return EXCEPTION_CONTINUE_SEARCH;
}

static void on_abort(int number)
{
    (void)number;
    wait_for_turn();
    CONTEXT context;
    RtlCaptureContext(&context);
    hn_watch_note_fault("aborted", is_inside_runtime(context));
    hn_end_process(STATUS_STACK_BUFFER_OVERRUN); /* as abort() does */
}

void hn_watch_look_at_thread(void)
{
    CONTEXT context = {.ContextFlags = CONTEXT_FULL};
    if (SuspendThread(worker) == (DWORD)-1)
        return;
    bool inside = GetThreadContext(worker, &context) && is_inside_runtime(context);
    ResumeThread(worker);
    hn_watch_note_silence(inside);
}

void hn_watch_this_thread(void)
{
    worker = OpenThread(THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT, FALSE, GetCurrentThreadId());
    SetThreadStackGuarantee(&(ULONG){128 << 10}); /* for when the fault is that the stack is full */
    SetUnhandledExceptionFilter(on_exception);
    /* The runtime's C library may be another than hone's, and each has its own abort(). */
    (void)signal(SIGABRT, on_abort);
    hn_any_function *its_signal;
    if (hn_library_function("ucrtbase.dll", "signal", &its_signal, NULL) == HONE_OK)
        ((void (*)(int, void (*)(int)))its_signal)(SIGABRT, on_abort);
}
