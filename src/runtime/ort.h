/* What the files of this folder share of ONNX Runtime's C API. */
#ifndef HN_RUNTIME_ORT_H
#define HN_RUNTIME_ORT_H

#include <onnxruntime_c_api.h>

#include "runtime/message.h"
#include "runtime/providers.h"
#include "runtime/session.h"

/* What Windows ML offers. It is asked once, when that is first needed. */
typedef struct hn_windows_ml {
    bool asked;
    hn_sources sources;
    const char *problem; /* why its catalog cannot be read, or NULL */
} hn_windows_ml;

struct hn_runtime {
    hn_arena *arena; /* its own, which sessions hold */
    const OrtApi *api;
    const OrtApi *placement_api; /* one that tells where nodes run, or NULL */
    const OrtApi *plugin_api;    /* one that takes plugins and compiles, or NULL */
    OrtEnv *env;
    OrtAllocator *allocator;
    const OrtMemoryInfo *cpu_memory;
    const char *version, *path;
    hn_strings providers;
    hn_strings *plugins;   /* as the user named them */
    hn_strings *operators; /* the user's libraries of those */
    hn_windows_ml *windows_ml;
    hn_logger logger;
    int cores;
};

struct hn_session {
    hn_arena *arena;
    const hn_runtime *runtime;
    OrtSession *handle;
    hn_session_options options;
    hn_load_cost load;
    hn_strings outputs;
    hn_map takes; /* the names of its inputs, those with a default too */
};

/* Turns a call's status into ours, and releases it. */
hone_status hn_ort_check(const OrtApi *api, OrtStatus *status, hone_error *err);

/* Makes a call through the `api` in scope, and returns with `err` filled in if it fails. */
#define HN_ORT_TRY(call) HN_TRY(hn_ort_check(api, api->call, err))

typedef enum {
    HN_ORT_ENV,
    HN_ORT_OPTIONS,
    HN_ORT_SESSION,
    HN_ORT_VALUE,
    HN_ORT_SHAPE,
    HN_ORT_DOMAIN
} hn_ort_kind;

/* Releases the object with the arena. */
void hn_ort_own(hn_arena *arena, const OrtApi *api, hn_ort_kind kind, void *object);

/* The value lives as long as `arena`, and may point into the datum. */
hone_status hn_ort_value_from(const hn_runtime *runtime, const hn_datum *datum, hn_arena *arena,
                              OrtValue **out, hone_error *err);

/* With `borrow`, a large tensor points into the value; everything else is copied into `arena`. */
hone_status hn_ort_value_read(const hn_runtime *runtime, OrtValue *value, bool borrow,
                              hn_arena *arena, hn_datum *out, hone_error *err);

/* Gets a model as the runtime takes it from memory, and the options that go with it. */
typedef hone_status hn_ort_receiver(void *user, const hn_session *session, hn_bytes model,
                                    const OrtSessionOptions *options, hn_arena *scratch,
                                    hone_error *err);

/* Calls `receive`, and once more if the runtime refuses the IR version. `err` is not NULL. */
hone_status hn_ort_hand_over(const hn_session *session, const hn_model *model,
                             hn_ort_receiver *receive, void *user, hn_arena *scratch,
                             hone_error *err);

/* The user's, and hone's kernels if the session wants them. */
hone_status hn_ort_add_operators(const hn_session *session, OrtSessionOptions *options,
                                 hone_error *err);

#define HN_TAP_DOMAIN "hone.taps"

/* A copy of the model with the taps' nodes, and the domain that a session needs to run them. */
const hn_model *hn_ort_tapped_model(hn_arena *arena, const hn_model *model, const hn_taps *taps);
hone_status hn_ort_tap_domain(hn_arena *arena, const hn_runtime *runtime, const hn_taps *taps,
                              OrtCustomOpDomain **out, hone_error *err);

/* The package folders that hold the runtime's wheel, and of the active Python environment. */
hn_strings hn_ort_site_packages(hn_arena *arena, const hn_runtime *runtime);

/* Loads what the provider needs of the libraries that lie there, or beside its own. */
void hn_ort_load_libraries(hn_arena *arena, const hn_runtime *runtime, hn_source source);

/* The error that this thread has logged outside any session since the last call, or "". Of some
 * providers that is the only place where the runtime says why they do not load. */
hone_error hn_ort_take_logged_error(void);

/* The providers and devices of a loaded plugin, or for NULL of the runtime itself. */
hn_provider_infos hn_ort_list_devices(hn_arena *arena, const hn_runtime *runtime,
                                      const char *library);

/* The certified providers that Windows ML offers for this machine, installed or not. */
hn_sources hn_ort_offered_sources(const hn_runtime *runtime);

/* The plugin of such a source. Fails if it is not installed. */
hone_status hn_ort_offered_library(hn_arena *arena, hn_source source, const char **out,
                                   hone_error *err);

/* Fails unless it offers a device. */
hone_status hn_ort_load_plugin(hn_arena *arena, const hn_runtime *runtime, hn_source source,
                               hn_provider_infos *out, hone_error *err);

hone_status hn_ort_add_built_in(const hn_runtime *runtime, hn_provider provider, hn_arena *scratch,
                                OrtSessionOptions *options, hone_error *err);

/* Fails with HONE_ERROR_NO_RUNTIME if the provider is less ready than `least`. */
hone_status hn_ort_add_provider(const hn_runtime *runtime, hn_provider provider, hn_readiness least,
                                hn_arena *scratch, OrtSessionOptions *options, hone_error *err);

/* Fails if the provider took no node, and warns if it left some. */
hone_status hn_ort_check_placement(const hn_session *session, hone_error *err);

#endif
