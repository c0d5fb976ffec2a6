/* The steps of a compilation, in the process that has the provider. */
#ifndef HN_COMMANDS_COMPILE_JOB_H
#define HN_COMMANDS_COMPILE_JOB_H

#include "commands/common/target.h"
#include "commands/compile/compile.h"

/* Everything is made and proved in a staging folder, under its final name, and then copied out. */
typedef struct hn_compile_job {
    hn_arena *arena;
    hn_bench *bench;
    hn_compilation request;
    const char *stage, *staged; /* the folder, and the model in it */
    hn_compiled *out;

    hn_provider_info provider;
    bool compiles_on_load; /* since the provider cannot save what it compiles */
    hn_logger logger;      /* the caller's */
    hone_error complaint;  /* the provider's first, or empty */
} hn_compile_job;

/* make.c */

/* Has the runtime write `staged`. */
hone_status hn_compile_make(hn_compile_job *j, hone_error *err);
/* Reading it back shows that it refers to nothing outside its folder. */
hone_status hn_compile_read_back(const hn_compile_job *j, hn_model **made, hone_error *err);

/* validate.c */

/* Loads `staged`, and compares it with the original where it can run. */
hone_status hn_compile_validate(hn_compile_job *j, hone_error *err);

#endif
