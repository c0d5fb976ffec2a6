/* Having the runtime write a model in the form that it loads fastest. */
#ifndef HN_RUNTIME_COMPILER_H
#define HN_RUNTIME_COMPILER_H

#include "runtime/session.h"

typedef struct hn_compile_request {
    const char *path; /* to write; other files appear beside it, and a failure may leave some */
    bool embed;       /* keep the contexts and weights inside the model */
    bool ort_format;  /* for hn_runtime_save_optimized() */
    int threads;
    hn_provider provider;
    bool as_written; /* hn_runtime_compile() folds no constants first */
    bool portable;   /* hn_runtime_save_optimized() stops at what it does for any provider */
} hn_compile_request;

/* Each part that the provider compiles becomes an EPContext node. It succeeds if there are none. */
hone_status hn_runtime_compile(const hn_runtime *runtime, const hn_model *model,
                               hn_compile_request request, hone_error *err);

/* The graph as the runtime's own optimizer leaves it for the provider, on this processor. */
hone_status hn_runtime_save_optimized(const hn_runtime *runtime, const hn_model *model,
                                      hn_compile_request request, hone_error *err);

/* The runtime has no codes for these two, so they go by its words. */

/* Whether it failed to write a model because the provider cannot save what it has compiled. */
bool hn_cannot_save_compiled_nodes(const hone_error *why);

/* Whether a line of its log says that a provider ignored a setting, or gave up on the model. */
bool hn_is_provider_complaint(const char *line);

#endif
