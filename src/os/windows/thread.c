#include "os/thread.h"

#include <errno.h>
#include <process.h>
#include <stdlib.h>

#include "os/windows/windows.h"

enum { STACK_SIZE = 8 << 20 }; /* as on Linux; it is only reserved */

struct hn_thread {
    hn_thread_fn *run;
    void *argument;
    HANDLE handle, joining;
};

static unsigned __stdcall enter(void *argument)
{
    hn_thread *self = argument;
    self->run(self, self->argument);
    return 0;
}

hone_status hn_thread_start(hn_thread_fn *run, void *argument, hn_thread **out, hone_error *err)
{
    hn_thread *thread = *out = malloc(sizeof *thread);
    if (!thread)
        return hn_fail(err, HONE_ERROR_MEMORY, "%s", strerror(ENOMEM));
    *thread = (hn_thread){run, argument, .joining = CreateEventW(NULL, TRUE, FALSE, NULL)};
    if (thread->joining)
        thread->handle = (HANDLE)_beginthreadex(NULL, STACK_SIZE, enter, thread,
                                                STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (thread->handle)
        return HONE_OK;
    hn_explain(err, "%s", hn_windows_reason(GetLastError()));
    if (thread->joining)
        CloseHandle(thread->joining);
    free(thread);
    *out = NULL;
    return HONE_ERROR_MEMORY;
}

bool hn_thread_sleep(hn_thread *self, long milliseconds)
{
    return WaitForSingleObject(self->joining, (DWORD)milliseconds) == WAIT_TIMEOUT;
}

void hn_sleep(long milliseconds)
{
    Sleep((DWORD)milliseconds);
}

void hn_thread_join(hn_thread *thread)
{
    SetEvent(thread->joining);
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
    CloseHandle(thread->joining);
    free(thread);
}
