/* Preloaded, this hands each Arm program that is started to qemu. It does what binfmt_misc would,
 * which needs root and is missing in most containers. QEMU and SYSROOT are paths. */
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The C library's names for the parameters are reserved ones. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

enum { MOST_WORDS = 4096 };

/* Not allocated, since that is unsafe between fork and exec. */
typedef struct command {
    const char *path;
    char *const *words;
    const char *room[MOST_WORDS];
} command;

static bool is_for_arm(const char *path)
{
    if (!strchr(path, '/') || access(path, X_OK) != 0)
        return false;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    Elf64_Ehdr header;
    bool is_read = read(file, &header, sizeof header) == sizeof header;
    close(file);
    return is_read && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
           header.e_machine == EM_AARCH64;
}

static void prepare(command *c, const char *path, char *const *words)
{
    c->path = path;
    c->words = words;
    if (!is_for_arm(path))
        return;
    const char *first[] = {QEMU, "-L", SYSROOT, "-0", words[0], path};
    memcpy(c->room, first, sizeof first);
    size_t count = sizeof first / sizeof *first;
    do {
        if (count == MOST_WORDS)
            abort();
        c->room[count++] = *++words;
    } while (*words);
    c->path = QEMU;
    c->words = (char *const *)c->room;
}

int execve(const char *path, char *const words[], char *const environment[])
{
    command c;
    prepare(&c, path, words);
    return (int)syscall(SYS_execve, c.path, c.words, environment);
}

int execv(const char *path, char *const words[])
{
    return execve(path, words, environ);
}

int execvp(const char *path, char *const words[])
{
    command c;
    prepare(&c, path, words);
    return execvpe(c.path, c.words, environ);
}

#define DEFINE_SPAWN(name)                                                              \
    int name(pid_t *id, const char *path, const posix_spawn_file_actions_t *actions,    \
             const posix_spawnattr_t *settings, char *const words[], char *const all[]) \
    {                                                                                   \
        command c;                                                                      \
        prepare(&c, path, words);                                                       \
        __typeof__(name) *real;                                                         \
        *(void **)&real = dlsym(RTLD_NEXT, #name);                                      \
        return real(id, c.path, actions, settings, c.words, all);                       \
    }

DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
