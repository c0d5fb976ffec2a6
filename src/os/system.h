/* The process and the machine: environment, shared libraries, clocks, memory and the processor. */
#ifndef HN_OS_SYSTEM_H
#define HN_OS_SYSTEM_H

#include <time.h>

#include "os/path.h"

#ifdef _WIN32
#define HN_LIBRARY_PREFIX ""
#define HN_LIBRARY_SUFFIX ".dll"
#define HN_PROGRAM_SUFFIX ".exe"
#else
#define HN_LIBRARY_PREFIX "lib"
#define HN_LIBRARY_SUFFIX ".so"
#define HN_PROGRAM_SUFFIX ""
#endif

/* NULL if the variable is unset or empty. */
const char *hn_environment(const char *name);

/* Sets the variable unless it has a value already. */
void hn_environment_default(const char *name, const char *value);

/* The running executable, or NULL if that cannot be told. */
const char *hn_program_path(hn_arena *arena);

/* Loads a shared library for the rest of the process, and finds a function in it. A name without
 * a folder is searched for by the system. The message is the system's reason alone. */
typedef void hn_any_function(void);
hone_status hn_library_function(const char *library, const char *name, hn_any_function **out,
                                hone_error *err);

/* The file that a loaded function came from, or NULL. */
const char *hn_library_path(hn_arena *arena, hn_any_function *function);

/* In seconds from an arbitrary start. CPU time counts all threads of the process. */
double hn_wall_time(void);
double hn_cpu_time(void);

struct timespec hn_calendar_time(void);

/* Whether a moment by hn_wall_time() has come. 0 stands for never. */
bool hn_time_is_up(double deadline);

/* For how many seconds this process's threads have waited for a core; 0 if unknown. */
double hn_waiting_time(void);

/* Of this process, in bytes; 0 if unknown. Mapped files count as far as they were read. */
uint64_t hn_resident_memory(void);
uint64_t hn_peak_memory(void);

/* What is installed, or less if a container's limit is; 0 if unknown. */
uint64_t hn_usable_memory(void);

typedef struct hn_machine {
    const char *system;       /* "Linux 6.1.0" */
    const char *architecture; /* "x86_64" */
    const char *processor;    /* its brand, or "" */
    hn_strings extensions;    /* those that matter to inference: "avx2", "avx512_vnni", "i8mm" */
    int processors;           /* logical ones that this process may use */
    int cores;                /* the physical ones among them, within any quota */
    uint64_t memory;          /* installed, in bytes */
} hn_machine;

hn_machine hn_machine_describe(hn_arena *arena);

/* hn_machine's `extensions`, from all the features of a processor with spaces between them. */
hn_strings hn_notable_extensions(hn_arena *arena, const char *features);

/* hn_machine's `cores` alone, which is cheaper. */
int hn_usable_cores(void);

#endif
