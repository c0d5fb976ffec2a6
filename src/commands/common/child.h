/* A command of hone's run in a process of its own, for work that may crash or hang the runtime. */
#ifndef HN_COMMANDS_COMMON_CHILD_H
#define HN_COMMANDS_COMMON_CHILD_H

#include "base/document.h"
#include "ir/model.h"
#include "options/options.h"
#include "runtime/runtime.h"

typedef struct hn_child {
    hn_arena *arena;
    const hn_options *options;
    hn_strings words;
} hn_child;

/* False if there is no hone program to run, as may be for a host of the library. The caller then
 * does the work in its own process. */
bool hn_child_begin(hn_arena *arena, const hn_options *options, const char *command,
                    hn_child *child);

/* Adds --name=value, or for a NULL value the switch --name. */
void hn_child_add(hn_child *child, const char *name, const char *value);

/* Hands on what the user gave for these options; `names` ends at NULL. */
void hn_child_pass(hn_child *child, const char *const *names);

/* The same for all that say what the inputs are, but for "dim" and "shape". */
void hn_child_pass_inputs(hn_child *child);

/* And for the limits and kinds that a comparison without labels can use. */
void hn_child_pass_budget(hn_child *child);

/* Adds "model", saved to a temporary file unless its own holds it, and the options' sizes. */
hone_status hn_child_add_model(hn_child *child, const hn_model *model, hone_error *err);

/* Adds "ep", "device" and "ep-options". */
void hn_child_add_provider(hn_child *child, hn_provider provider);

typedef struct hn_child_end {
    json_t *result;      /* the command's document, or NULL */
    const char *problem; /* then why: its error, or how it died */
    bool died;           /* it crashed, or was stopped at the time limit */
    bool out_of_time;    /* that was the deadline, so it says nothing of the work */
} hn_child_end;

/* Waits for "timeout", or else `seconds`, but not past the deadline. What it returns lives in the
 * child's arena. */
hn_child_end hn_child_run(hn_child *child, double seconds);

#endif
