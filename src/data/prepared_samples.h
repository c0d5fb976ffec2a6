/* Samples that the helper makes from text, pictures or sound, each when it is needed. */
#ifndef HN_DATA_PREPARED_SAMPLES_H
#define HN_DATA_PREPARED_SAMPLES_H

#include "data/dataset.h"
#include "hub/helper.h"

/* A task's own figure for labelled samples. */
typedef struct hn_metric {
    const char *name, *title; /* "wer", "word error rate" */
    bool is_relative;         /* its drop is in percent of itself, and not in points */
} hn_metric;

typedef struct hn_prepared_samples {
    hn_helper *helper;
    const char *model;         /* the path of the one that they were made for, or "" */
    const char *task, *source; /* the second for messages: "the data set 'glue'" */
    const char *digest;        /* of all that the samples depend on, if that was asked for */
    size_t count;
    size_t typical;                /* a sample of median length */
    const hn_image_file *pictures; /* one for each sample, or NULL */
    hn_metric metric;              /* its name is NULL unless the helper has read the labels */
    hn_strings outputs;            /* that the metric reads */
} hn_prepared_samples;

/* `prepared` and `inputs` must last as long as the arena. */
hn_dataset hn_prepared_dataset(hn_arena *arena, const hn_prepared_samples *prepared,
                               const hn_model_inputs *inputs);

#endif
