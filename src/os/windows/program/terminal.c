#include "os/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdlib.h>

#include "os/system.h"
#include "os/windows/program/console.h"

static struct {
    UINT code_page; /* 0 without a console */
    DWORD mode;
    bool takes_escapes;
} console;

static void open_console(void)
{
    HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
    console.code_page = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    console.takes_escapes = GetConsoleMode(errors, &console.mode) &&
                            SetConsoleMode(errors, console.mode | ENABLE_PROCESSED_OUTPUT |
                                                       ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

void hn_console_restore(void)
{
    if (console.code_page)
        SetConsoleOutputCP(console.code_page);
    if (console.takes_escapes)
        SetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), console.mode);
}

void hn_end_process(DWORD status)
{
    hn_console_restore();
    for (;;)
        TerminateProcess(GetCurrentProcess(), status);
}

/* Unbuffered, a console would get the bytes of one character in several writes. */
static void open_stream(FILE *stream)
{
    (void)_setmode(_fileno(stream), _O_BINARY);
    (void)setvbuf(stream, NULL, _IOFBF, 1 << 16);
}

int wmain(int argc, wchar_t **wide);

int wmain(int argc, wchar_t **wide)
{
    static char **words;
    words = (char **)calloc((size_t)argc + 1, sizeof *words);
    for (int i = 0; i < argc; i++)
        if (!words || !(words[i] = hn_new_narrow(wide[i])))
            return 2;
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX); /* no dialogs */
    open_stream(stdout);
    open_stream(stderr);
    open_console();
    int status = hn_main(argc, words);
    (void)fflush(NULL);
    hn_console_restore();
    return status;
}

bool hn_terminal_has_colour(void)
{
    const char *terminal = hn_environment("TERM");
    return console.takes_escapes && !hn_environment("NO_COLOR") &&
           !(terminal && hn_streq(terminal, "dumb"));
}

hone_status hn_flush_standard_output(hone_error *err)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return HONE_OK;
    /* There is no SIGPIPE to end it in silence when a reader such as `more` has had enough. */
    if (_doserrno == ERROR_NO_DATA || _doserrno == ERROR_BROKEN_PIPE)
        hn_end_process(2);
    return hn_fail(err, HONE_ERROR_IO, "cannot write to standard output: %s", strerror(errno));
}
