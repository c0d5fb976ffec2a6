/* Running a model for a comparison: with the floats that feed its outputs shown, with the same
 * noise as the other model, and step by step if it has a cache or a state. */
#ifndef HN_QUALITY_RUNNER_H
#define HN_QUALITY_RUNNER_H

#include "data/samples.h"

typedef struct hn_runner {
    const hn_runtime *runtime;
    const hn_model *model;
    hn_session_options options;
    hn_session *session; /* NULL before the first rewind */
    hn_arena *loaded;    /* of a session that the runner opened itself */
    bool draws_noise, has_run;
} hn_runner;

/* `session` may be NULL, or one of that model to use as far as possible. */
hn_runner hn_runner_new(const hn_runtime *runtime, const hn_model *model,
                        hn_session_options options, hn_session *session);
void hn_runner_close(hn_runner *runner);

bool hn_runner_gives(const hn_runner *runner, const char *output);

/* A random operator goes on where its last run ended, so a model that has one is loaded afresh.
 * Two models then draw the same numbers for as long as they make the same runs. */
hone_status hn_runner_rewind(hn_runner *runner, hone_error *err);

bool hn_draws_noise(const hn_model *model);

typedef struct hn_step {
    hn_record inputs;
    hn_record outputs; /* of the original; only an episode's first step has the fed-back ones */
    bool continues;    /* the outputs of the step before are fed back to it */
} hn_step;

/* All runs that one sample stands for. */
typedef struct hn_episode {
    HN_VEC(hn_step) steps;
    hn_record whole; /* the sample as one run, for a decoder on an empty cache if it can be */
} hn_episode;

typedef struct hn_stepping {
    hn_feedbacks feedback;     /* empty if a sample is a single run */
    const hn_decoder *decoder; /* may be NULL */
} hn_stepping;

/* Runs the original on a sample. A decoder reads most of the tokens as a prompt, and the rest one
 * by one. If the sample has a cache, the decoder goes on with tokens that it draws itself, and then
 * reads those in that way. Any other model with a state runs a few times on the same inputs.
 * `drawn` may be NULL, or has those tokens already. */
hone_status hn_episode_record(hn_arena *arena, hn_runner *original, hn_stepping stepping,
                              hn_samples *samples, size_t index, const int64_t *drawn,
                              hn_episode *out, hone_error *err);

/* How many tokens a decoder draws after a sample with a cache, and by which seed each. */
int64_t hn_tokens_to_draw(const hn_decoder *decoder, const hn_record *sample);
uint64_t hn_seed_of_token(size_t sample, int64_t place);

/* `previous` is what the same model gave in the step before. */
hone_status hn_step_run(hn_arena *arena, hn_runner *runner, hn_feedbacks feedback,
                        const hn_step *step, const hn_record *previous, hn_record *outputs,
                        hone_error *err);

size_t hn_episode_size(const hn_episode *episode); /* in bytes */

#endif
