/* The right answers for samples that the user gave. */
#ifndef HN_DATA_LABELS_H
#define HN_DATA_LABELS_H

#include "data/samples.h"

typedef struct hn_label {
    const char *text; /* as it was given, or NULL if that was as a number */
    int64_t number;   /* what it spells, else the place of its class among all the classes */
} hn_label;

typedef struct hn_labels hn_labels;

/* From the file at `path`, or if that is NULL from the samples themselves: an .npz file's `labels`
 * array, a table's column, or the folders that images are sorted into. Fails if there are none, or
 * if their count or their ids do not suit the samples. `logger` may be NULL. */
hone_status hn_labels_open(hn_arena *arena, const hn_samples *samples, const char *path,
                           const hn_logger *logger, const hn_labels **out, hone_error *err);

/* More than one for a batch, or for a model that labels each token or pixel. */
size_t hn_labels_per_sample(const hn_labels *labels);

/* If the labels are names whose numbers come from sorting them, how many differ. Else 0. */
size_t hn_labels_classes(const hn_labels *labels);

/* The `index`th label of a sample. */
hn_label hn_labels_get(const hn_labels *labels, size_t sample, size_t index);

#endif
