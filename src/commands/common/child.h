/* A job done in a process of its own, for work that may crash or hang the runtime.
 *
 * The child is `hone --child REQUEST RESULT`. Both files are JSON. The request has the job's name,
 * its files and its options. The result has a line for each message, and a last line with the
 * job's answer or its error. What the process prints is ignored. */
#ifndef HN_COMMANDS_COMMON_CHILD_H
#define HN_COMMANDS_COMMON_CHILD_H

#include "base/document.h"
#include "commands/common/bench.h"

typedef struct hn_child_request {
    const char *job;            /* one of those in api/child.c */
    const char *model, *output; /* paths, or NULL */
    const char *samples_for;    /* the path of its original, if the child is to prepare samples */
    hn_options options;
} hn_child_request;

/* The child's side of a job. `model` is NULL if the request names none. */
typedef hone_status hn_child_job(hn_bench *bench, const hn_child_request *request,
                                 const hn_model *model, json_t *answer, hone_error *err);

/* False if there is no hone program to run, as may be for a host of the library. The caller then
 * does the work in its own process. */
bool hn_can_start_child(const hn_bench *bench);

/* With the bench's target and inputs. The caller adds the other options that the job needs. */
hn_child_request hn_child_request_for(const hn_bench *bench, const char *job);

/* Sets the request's model, which is saved to a temporary file unless its own holds it. */
hone_status hn_child_give_model(const hn_bench *bench, const hn_model *model,
                                hn_child_request *request, hone_error *err);

typedef struct hn_child_message {
    hone_log_level level;
    const char *text;
} hn_child_message;

typedef struct hn_child_end {
    json_t *answer;      /* or NULL, */
    const char *problem; /* and then why: its error, or how it died */
    bool died;           /* it crashed, or was stopped at the time limit */
    bool out_of_time;    /* that was the deadline, so it says nothing of the work */
    HN_VEC(hn_child_message) messages;
} hn_child_end;

/* Waits for "timeout", or else `seconds` unless that is 0, but not past the deadline. What it
 * returns lives in the bench's arena. */
hn_child_end hn_child_run(const hn_bench *bench, const hn_child_request *request, double seconds);

/* The child's side of the two files. `find_job` gives NULL for a name that it does not know. Fails
 * only if no result could be written. */
hone_status hn_child_serve(hn_arena *arena, const char *request_path, const char *result_path,
                           hn_child_job *(*find_job)(const char *name), hone_error *err);

#endif
