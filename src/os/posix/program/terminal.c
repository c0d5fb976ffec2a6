#include "os/terminal.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "os/system.h"

int main(int argc, char **argv)
{
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    return hn_main(argc, argv);
}

bool hn_terminal_has_colour(void)
{
    const char *terminal = hn_environment("TERM");
    return isatty(STDERR_FILENO) && !hn_environment("NO_COLOR") &&
           !(terminal && hn_streq(terminal, "dumb"));
}

hone_status hn_flush_standard_output(hone_error *err)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_IO, "cannot write to standard output: %s", strerror(errno));
}
