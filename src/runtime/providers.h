/* The providers at hand: those built into the runtime, and plugins.
 *
 * A plugin is named by hn_runtime_set_plugins(), or installed as a Python package beside the
 * runtime's wheel or in the active environment, or offered by Windows ML. It is loaded, into this
 * process, only once something asks for a provider other than the CPU's. */
#ifndef HN_RUNTIME_PROVIDERS_H
#define HN_RUNTIME_PROVIDERS_H

#include "runtime/catalog.h"
#include "runtime/runtime.h"

/* Each is FILE or NAME=FILE, for a plugin that takes its name from its host. They are copied. */
void hn_runtime_set_plugins(const hn_runtime *runtime, hn_strings libraries);

/* Fails if one of those files is not there. It loads none. */
hone_status hn_plugins_exist(hn_arena *arena, hn_strings libraries, hone_error *err);

/* A provider or plugin that may be here, known without loading anything. */
typedef struct hn_source {
    const char *name;    /* in full; a plugin may turn out to call itself otherwise */
    const char *library; /* NULL for one that is built in */
    bool named;          /* by the user, so that it is an error if it does not load */
    /* Or NULL. With this, `library` is Windows ML's own, which knows where the plugin lies. */
    const struct hn_offer *offer;
} hn_source;

typedef HN_VEC(hn_source) hn_sources;

/* The named plugins, then what is built in, then the installed plugins, then Windows ML's. */
hn_sources hn_runtime_sources(hn_arena *arena, const hn_runtime *runtime);

/* False for the runtime's stand-in for remote services. */
bool hn_source_runs_models(hn_source source);

/* Whether it may hold a provider of any name: a plugin tells its own only once it is loaded. */
bool hn_source_may_have_any_name(hn_source source);

typedef enum hn_readiness {
    HN_PROVIDER_MISSING,
    HN_PROVIDER_COMPILES, /* it places nodes and compiles, for a device that is elsewhere */
    HN_PROVIDER_RUNS
} hn_readiness;

typedef struct hn_device {
    const char *kind;                 /* "cpu", "gpu" or "npu" */
    const char *vendor, *description; /* may be "" */
    bool compile_only;
    bool emulated;   /* it mimics the real device, so it is taken only if asked for by its kind */
    bool has_memory; /* of its own, which the CPU cannot read */
    const void *handle; /* the runtime's, for a plugin */
} hn_device;

typedef struct hn_provider_info {
    const char *name;
    const char *library; /* NULL for one that is built in */
    const char *version; /* or NULL */
    hn_readiness readiness;
    const char *problem;       /* why it does not run, or NULL */
    HN_VEC(hn_device) devices; /* empty if it is missing, or does not say */
} hn_provider_info;

typedef HN_VEC(hn_provider_info) hn_provider_infos;

/* Loads one source. A plugin may hold several providers; one that fails gives one, missing. */
hn_provider_infos hn_runtime_load_source(hn_arena *arena, const hn_runtime *runtime,
                                         hn_source source);

/* Loads every source that runs models. Those that fail are listed as missing. */
hn_provider_infos hn_runtime_list_providers(hn_arena *arena, const hn_runtime *runtime);

/* Loads that provider alone. Its `devices` are those that `provider.device` allows, the one that a
 * session would get first. If it is missing, `problem` says how to install it. */
hn_provider_info hn_runtime_find_provider(hn_arena *arena, const hn_runtime *runtime,
                                          hn_provider provider);

/* The same in short. Unless the provider runs, `why`, which may be NULL, explains. */
hn_readiness hn_runtime_readiness(const hn_runtime *runtime, hn_provider provider, hone_error *why);

/* Has Windows ML download those of the providers that it offers and the machine lacks, or with no
 * `names` all such. Nothing else downloads any. Fails for a name that has no source at all. */
hone_status hn_runtime_install(const hn_runtime *runtime, hn_strings names, hone_error *err);

/* What hone adds to the user's settings so that the provider takes that kind of device, as
 * KEY=VALUE; or NULL. `device` may be NULL for one that is built in. */
const char *hn_device_setting(hn_arena *arena, const hn_provider_info *info, const char *device);

#endif
