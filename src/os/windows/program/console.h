/* The console outlives the program, so every way of ending gives it back as it was. */
#ifndef HN_OS_WINDOWS_PROGRAM_CONSOLE_H
#define HN_OS_WINDOWS_PROGRAM_CONSOLE_H

#include "os/windows/windows.h"

void hn_console_restore(void);

/* At once, without the exit handlers of libraries, which may be what is stuck. */
_Noreturn void hn_end_process(DWORD status);

#endif
