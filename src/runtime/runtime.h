/* ONNX Runtime, found and loaded when it is first needed. */
#ifndef HN_RUNTIME_RUNTIME_H
#define HN_RUNTIME_RUNTIME_H

#include "base/log.h"
#include "base/text.h"

typedef struct hn_runtime hn_runtime;

/* Loads `library`, else the one that HONE_ORT_LIB names: a file, or a folder that holds one. If
 * neither is given it takes the first that works of: beside the program, the one it was built
 * with, the active Python environment's, the system's. Fails with HONE_ERROR_NO_RUNTIME.
 *
 * The runtime lives as long as `arena` or any of its sessions. It takes some 20 ms to start, so
 * open it once. `logger`, which may be NULL, is copied, and gets its messages at debug level. */
hone_status hn_runtime_open(hn_arena *arena, const char *library, const hn_logger *logger,
                            const hn_runtime **out, hone_error *err);

const char *hn_runtime_version(const hn_runtime *runtime); /* "1.24.2" */
const char *hn_runtime_path(const hn_runtime *runtime);

/* Those compiled in, such as "CPUExecutionProvider"; some may lack their hardware or libraries. */
hn_strings hn_runtime_providers(const hn_runtime *runtime);

typedef struct hn_provider {
    const char *name;    /* in full; NULL for the CPU's */
    const char *device;  /* "cpu", "gpu" or "npu", where the provider has a choice; may be NULL */
    hn_strings settings; /* each is KEY=VALUE */
} hn_provider;

#endif
