/* What the program needs of the operating system beyond standard C. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"

bool cli_wants_colour(void)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(refusal && *refusal) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

bool cli_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* Cuts off the last name of a path, and gives it. What is left of a lone name is ".". */
static const char *split_last(const char *path, char *folder, size_t size)
{
    const char *slash = strrchr(path, '/');
    snprintf(folder, size, "%.*s", slash ? (int)(slash - path) + (slash == path) : 1,
             slash ? path : ".");
    return slash ? slash + 1 : path;
}

bool cli_same_place(const char *a, const char *b)
{
    if (strcmp(a, b) == 0 || cli_same_file(a, b))
        return true;
    char first[FILENAME_MAX], second[FILENAME_MAX];
    return strcmp(split_last(a, first, sizeof first), split_last(b, second, sizeof second)) == 0 &&
           cli_same_place(first, second);
}

const char *cli_own_program(void)
{
    return "/proc/self/exe";
}
