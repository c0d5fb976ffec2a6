/* What hone knows of providers without loading any. */
#ifndef HN_RUNTIME_CATALOG_H
#define HN_RUNTIME_CATALOG_H

#include "runtime/runtime.h"

#define HN_PROVIDER_SUFFIX "ExecutionProvider"
#define HN_CPU_PROVIDER "CPUExecutionProvider"

/* By full name. NULL stands for it too. */
static inline bool hn_is_cpu_provider(const char *name)
{
    return !name || hn_streq(name, HN_CPU_PROVIDER);
}

typedef struct hn_known_provider {
    const char *word;      /* "qnn" */
    const char *name;      /* "QNNExecutionProvider" */
    const char *devices;   /* "gpu or npu" */
    const char *install;   /* completes "To get it, " */
    const char *otherwise; /* advice for when its plugin finds no device, or NULL */
    const char *alias;     /* that older runtimes know it by, or NULL */
    /* The setting that picks a device of the built-in provider, and its values for each kind. */
    const char *device_key, *device_values[3];
    bool compiles;         /* to EPContext nodes */
    bool compiles_on_load; /* but cannot save what it has compiled */
    bool asynchronous;     /* its nodes only queue their work for the device */
    bool uses_cuda;
    bool in_windows_ml; /* whose catalog has it, for the hardware that it suits */
} hn_known_provider;

/* In the order in which --device alone prefers them. */
extern const hn_known_provider hn_known_providers[];
extern const size_t hn_known_provider_count;

extern const char *const hn_device_kinds[3]; /* "cpu", "gpu", "npu" */

/* By full name. NULL for a plugin that hone has not heard of. */
const hn_known_provider *hn_known_provider_named(const char *name);

/* What --ep takes for the provider of that full name: "qnn", or for a plugin the name itself. */
const char *hn_provider_word(const char *name);

/* A sentence on how to install the provider of that full name. */
const char *hn_install_advice(hn_arena *arena, const char *name);

/* NULL and "auto" stand for any device. */
static inline bool hn_is_any_device(const char *device)
{
    return !device || hn_streq(device, "auto");
}

/* An unknown provider, which is NULL, may serve any. */
bool hn_known_provider_serves(const hn_known_provider *known, const char *device);

#endif
