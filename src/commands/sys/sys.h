/* `hone sys`: this machine, and the ONNX Runtime on it. */
#ifndef HN_COMMANDS_SYS_SYS_H
#define HN_COMMANDS_SYS_SYS_H

#include "commands/sys/probe.h"
#include "views/view.h"

typedef struct hn_system {
    const hn_runtime *runtime; /* or NULL, */
    const char *problem;       /* and then why */
    hn_provider_infos providers;
    bool passed; /* there is a runtime, and each provider that "ep" names */
} hn_system;

/* Has Windows ML download the providers that "ep" names, or else all that it offers. */
hone_status hn_install_providers(hn_bench *bench, hone_error *err);

hn_system hn_describe_system(hn_bench *bench);

void hn_put_system(json_t *result, const hn_system *system, const hn_system_options *options);

hn_view hn_view_system;

#endif
