/* Inputs for a model: read from the user's files, generated, or some of each. */
#ifndef HN_DATA_SAMPLES_H
#define HN_DATA_SAMPLES_H

#include "data/decoder.h"
#include "data/held_samples.h"
#include "data/prepared_samples.h"
#include "ir/sizes.h"
#include "runtime/session.h"

typedef struct hn_samples hn_samples;

/* What generated inputs are for, which decides the sizes that nothing else fixes. */
typedef enum hn_purpose {
    HN_FOR_COMPARING, /* small, different for each symbol and between samples; masks pad */
    HN_FOR_TIMING     /* batch 1, 128 tokens, 224 pixels; masks are full */
} hn_purpose;

typedef struct hn_sample_options {
    const char *path; /* a file or folder that formats/readers.c knows; NULL generates all */
    const hn_held_samples *held;         /* unless NULL, what `path` stands for */
    const hn_prepared_samples *prepared; /* the same */
    /* At most this many of a file's samples, or this many generated ones. 0 takes all of a file,
     * and generates as few as will do: one for timing, two or more for comparing. */
    size_t count;
    uint64_t seed;
    const hn_sizes *sizes; /* may be NULL; checked against the model */
    hn_purpose purpose;
    bool generate_missing;   /* else an input that a file leaves out is an error */
    hn_strings states;       /* outputs that the user says are fed back */
    const hn_logger *logger; /* may be NULL */
    hn_image_options image;
} hn_sample_options;

/* The model need not be sorted or inferred, and may be changed or freed afterwards. The samples
 * live as long as `arena`. Data that is damaged or does not fit is HONE_ERROR_DATA. */
hone_status hn_samples_open(hn_arena *arena, const hn_model *model, hn_sample_options options,
                            hn_samples **out, hone_error *err);

size_t hn_samples_count(const hn_samples *samples); /* at least 1 */

/* With the sizes that the user fixed. */
const hn_model_inputs *hn_samples_inputs(const hn_samples *samples);

hn_feedbacks hn_samples_feedback(const hn_samples *samples);

/* NULL unless the model is one that can go token by token. Any decoder's samples may be tokens
 * alone. */
const hn_decoder *hn_samples_decoder(const hn_samples *samples);

/* The inputs that are generated. */
hn_strings hn_samples_generated(const hn_samples *samples);

/* Those of them that the model does not give a size, so that hone has guessed one. */
hn_strings hn_samples_guessed(const hn_samples *samples);

/* NULL if they are all generated. */
const hn_dataset *hn_samples_dataset(const hn_samples *samples);

/* The inputs of one sample, which only hn_samples_run() changes. Their names are the samples'. */
hone_status hn_samples_get(hn_samples *samples, size_t index, hn_arena *arena, hn_record *inputs,
                           hone_error *err);

/* What a model is timed on. A decoder's main phase is generating one token. */
typedef enum hn_timed_phase { HN_MAIN_PHASE, HN_PROMPT_PHASE, HN_MOST_PHASES } hn_timed_phase;

typedef struct hn_phases {
    hn_record inputs[HN_MOST_PHASES];
    size_t count;
    hn_strings guessed; /* as hn_samples_guessed() */
} hn_phases;

/* The sample to time a model on. */
size_t hn_samples_typical(const hn_samples *samples);

/* Those of that sample. */
hone_status hn_samples_phases(hn_samples *samples, hn_arena *arena, hn_phases *out,
                              hone_error *err);

/* Gets a sample and runs it on the model that the samples were made for. While that fails it steps
 * to other sizes and values for the generated inputs; from then on hn_samples_get() gives those
 * that worked. If none do, it fails as the first did. */
hone_status hn_samples_run(hn_samples *samples, size_t index, hn_session *session, hn_arena *arena,
                           hn_record *inputs, hn_record *outputs, hone_error *err);

#endif
