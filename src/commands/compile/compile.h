/* `hone compile`: a model in the form that its provider loads without compiling. */
#ifndef HN_COMMANDS_COMPILE_COMPILE_H
#define HN_COMMANDS_COMPILE_COMPILE_H

#include "commands/common/child.h"
#include "views/view.h"

/* "dim" and "shape" are fixed in what is written, so the model must still have those names. */
typedef struct hn_compilation {
    const hn_model *model; /* it need not be saved */
    const char *path;
    hn_compile_options options;
    const hn_budget *budget;
} hn_compilation;

typedef struct hn_written_file {
    const char *path;
    uint64_t bytes;
} hn_written_file;

typedef struct hn_compiled {
    bool passed, validated;       /* if validation fails, nothing is written */
    const char *provider_warning; /* about its settings, or NULL */
    json_t *details; /* for the result alone, as the process with the provider has put them */

    const char *provider;
    bool ort_format;
    HN_VEC(hn_written_file) files; /* the model first */
} hn_compiled;

/* Writes the path and, beside it and named after it, the files that it refers to: all or none, and
 * none over a file of the model. */
hone_status hn_compile(hn_bench *bench, hn_compilation request, hn_compiled *out, hone_error *err);

hn_child_job hn_compile_in_child;

void hn_put_compiled(json_t *result, const hn_compiled *compiled);

/* The first input that must be fed, is read, and has a size that is not fixed, or NULL. */
const hn_declaration *hn_open_input(const hn_model *model);

/* Adds "compilers": the providers that compile, and whether each can here. */
hone_status hn_list_compilers(hn_bench *bench, json_t *result, hone_error *err);

hn_view hn_view_compile, hn_view_compilers;

#endif
