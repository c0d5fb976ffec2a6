/* Models loaded into ONNX Runtime. What it refuses is HONE_ERROR_RUNTIME. */
#ifndef HN_RUNTIME_SESSION_H
#define HN_RUNTIME_SESSION_H

#include "ir/model.h"
#include "runtime/datum.h"
#include "runtime/runtime.h"
#include "runtime/taps.h"

typedef struct hn_session hn_session;

/* How far the runtime's own graph optimizer goes. */
typedef enum hn_ceiling { HN_UP_TO_ALL, HN_UP_TO_BASIC, HN_UP_TO_EXTENDED } hn_ceiling;

typedef struct hn_session_options {
    bool optimize; /* with the runtime's own graph optimizer */
    hn_ceiling ceiling;
    /* Repack weights and pool memory, as a deployment does. Without it a model loads in
     * milliseconds and takes next to no memory, but runs slower, and MatMulNBits differently. */
    bool prepack;
    bool kernels;       /* hone's own run its operators, and not the model's functions for them */
    bool stop_spinning; /* let threads sleep after a run, so as not to disturb another session */
    /* Seed random operators that have no seed, so that fresh sessions of two models draw the same
     * numbers. Not for hn_session_open_file(). */
    bool fixed_seeds;
    int threads;          /* 0: one for each usable core */
    hn_provider provider; /* it is an error if that is missing, or takes no node */
    const hn_taps *taps;  /* may be NULL. Not for hn_session_open_file(). */
    bool any_placement;   /* then the provider may take no node, or be one that only compiles */
    bool strict_ir; /* an IR version too new for the runtime is an error, as it is for a user */
    bool bind_on_device; /* inputs are put in the provider's memory once, and not at each run */

    /* Each may be NULL. */
    const char *save_as;        /* where the runtime writes the graph as it has optimized it */
    const char *profile_prefix; /* of the file that hn_session_end_profile() names */
    const char *const *entries; /* the runtime's config keys and values in turn, up to NULL */
} hn_session_options;

/* For proving a rewrite: the graph runs exactly as it is written. */
#define HN_SESSION_LITERAL ((hn_session_options){.stop_spinning = true, .fixed_seeds = true})

/* For measuring speed and accuracy as a user would meet them. */
#define HN_SESSION_DEPLOYED                      \
    ((hn_session_options){.optimize = true,      \
                          .prepack = true,       \
                          .kernels = true,       \
                          .stop_spinning = true, \
                          .fixed_seeds = true})

/* The session lives as long as `arena`, and the model may be changed or freed meanwhile. Weights
 * that lie in a file are not copied: the runtime maps them from there. */
hone_status hn_session_open(hn_arena *arena, const hn_runtime *runtime, const hn_model *model,
                            hn_session_options options, hn_session **out, hone_error *err);

/* The runtime reads the file itself, as it will for a user. */
hone_status hn_session_open_file(hn_arena *arena, const hn_runtime *runtime, const char *path,
                                 hn_session_options options, hn_session **out, hone_error *err);

typedef struct hn_load_cost {
    double wall, cpu; /* seconds */
    uint64_t memory;  /* by how many bytes the process grew */
} hn_load_cost;

hn_load_cost hn_session_load_cost(const hn_session *session);
int hn_session_threads(const hn_session *session);

/* Whether the nodes of its provider return before the device has done their work. */
bool hn_session_is_asynchronous(const hn_session *session);

/* Finishes the trace of all runs so far. The caller removes the file. */
hone_status hn_session_end_profile(hn_session *session, const char **path, hone_error *err);

/* Gives every output, in the model's order. They live as long as `arena`, which may outlive the
 * session and the inputs. Entries of `inputs` that the model does not take are ignored. */
hone_status hn_session_run(hn_session *session, const hn_record *inputs, hn_arena *arena,
                           hn_record *outputs, hone_error *err);

/* Inputs handed over once, so that a timed run is the runtime's work alone. */
typedef struct hn_binding hn_binding;

/* The session and the inputs must last for as long as the binding is run. */
hone_status hn_session_bind(hn_session *session, const hn_record *inputs, hn_arena *arena,
                            hn_binding **out, hone_error *err);

/* Drops the outputs. */
hone_status hn_binding_run(hn_binding *binding, hone_error *err);

/* For folding: runs a model without inputs, whose outputs need no declared types. `outputs` has a
 * slot for each, which gets a copy in `arena`, or NULL for one that is not a tensor. */
hone_status hn_runtime_evaluate(const hn_runtime *runtime, const hn_model *model, hn_arena *arena,
                                const hn_tensor **outputs, hone_error *err);

#endif
