/* What a model's values were seen to hold, gathered sample by sample in fixed memory. */
#ifndef HN_QUANT_CALIBRATE_CALIBRATION_H
#define HN_QUANT_CALIBRATE_CALIBRATION_H

#include "data/samples.h"
#include "format/write_guard.h"
#include "quant/calibrate/channels.h"
#include "quant/calibrate/histogram.h"
#include "quant/calibrate/moments.h"

struct hn_layer;

/* A value to observe. Its extremes are always kept. Several watches of one value add up. */
typedef struct hn_watch {
    const char *name;
    bool histogram; /* which the entropy and percentile methods need */
    bool channels;  /* statistics for each entry of `axis` */
    int axis;       /* negative counts from the end */
    size_t moments; /* of that axis, which has this many channels; 0 for none */
    bool optional;  /* saved statistics may lack it */
} hn_watch;

typedef HN_VEC(hn_watch) hn_watches;

typedef struct hn_observed {
    const char *name;
    hn_extremes extremes;
    hn_histogram *histogram; /* NULL unless it was asked for */
    HN_VEC(hn_channels) channels;
    hn_moments *moments; /* NULL unless they were asked for */
} hn_observed;

typedef struct hn_calibration {
    hn_arena *arena;
    uint64_t fingerprint; /* of the model's graph and weights */
    uint64_t samples;
    HN_VEC(hn_observed *) values;
    hn_map by_name;
} hn_calibration;

/* An empty one. `original` is the model as the user gave it, before any cleanup. */
hn_calibration *hn_calibration_new(hn_arena *arena, const hn_model *original);

typedef struct hn_calibration_job {
    const hn_runtime *runtime;
    const hn_model *model; /* whose values are watched; it takes the samples' inputs */
    hn_watches watches;
    hn_samples *samples;
    const size_t *indices; /* of the samples to run; NULL for 0, 1, 2, ... */
    size_t count;
    bool trims_padding; /* which no layer needs to be exact on */
    int text_steps;     /* how long the texts are that a decoder may add; see texts.h */
    int threads;        /* 0: one for each usable core */
    void (*progress)(void *user, size_t done, size_t total); /* may be NULL */
    void *user;
} hn_calibration_job;

/* Runs the samples and adds what it sees. A value is read as soon as it is computed, so this takes
 * little more memory than a plain run. A value stays unobserved if it is no tensor of a real type,
 * lies in a local function, or lies in a subgraph that no sample enters. Values of one name in
 * different subgraphs count as one. */
hone_status hn_calibration_run(hn_calibration *calibration, const hn_calibration_job *job,
                               hone_error *err);

/* NULL if no finite element of it was seen. `calibration` may be NULL. */
const hn_observed *hn_calibration_find(const hn_calibration *calibration, const char *name);

/* The watch on each channel of a layer's input, and what it saw. That is NULL unless the layer has
 * channels, and every sample had as many as the weight takes. */
hn_watch hn_watch_channels(const struct hn_layer *layer);
const hn_channels *hn_calibration_channels(const hn_calibration *calibration,
                                           const struct hn_layer *layer);

/* What the watch asks for and the statistics lack, in words; or NULL. */
const char *hn_calibration_lack(const hn_calibration *calibration, const hn_watch *watch);

/* For statistics from files: fails on the first watch that they cannot answer. */
hone_status hn_calibration_covers(const hn_calibration *calibration, hn_watches watches,
                                  hone_error *err);

/* The statistics of a value, made empty if it has none yet. */
hn_observed *hn_calibration_entry(hn_calibration *calibration, const char *name);

/* Extremes and histograms come out as one pass over all the samples gives them. A value that both
 * have keeps only the kinds of statistics that both have. Afterwards `other` can only be freed. */
void hn_calibration_merge(hn_calibration *into, hn_calibration *other);

/* As versioned JSON, which loads back exactly. */
hone_status hn_calibration_save(const hn_calibration *calibration, const hn_write_guard *guard,
                                const char *path, hone_error *err);

/* Merges a file in. Refuses another model's statistics. */
hone_status hn_calibration_load(hn_calibration *calibration, const char *path, hone_error *err);

#endif
