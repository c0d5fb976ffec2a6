/* How often a classifier is right. */
#ifndef HN_MEASURE_ACCURACY_H
#define HN_MEASURE_ACCURACY_H

#include "data/labels.h"

/* A zeroed one is empty. */
typedef struct hn_accuracy {
    char output[128]; /* the name of the output that was judged */
    uint64_t labels;  /* that were judged */
    uint64_t top1, top5;
    bool unranked; /* the outputs do not say what came second, so `top5` means nothing */
} hn_accuracy;

/* Judges one sample's outputs: labels, scores for each class, or ZipMap's maps. Fails if none of
 * them suits the labels. */
hone_status hn_accuracy_add(hn_accuracy *accuracy, const hn_labels *labels, size_t sample,
                            const hn_record *outputs, hone_error *err);

/* In percent; NaN if it is unknown. */
double hn_accuracy_top1(const hn_accuracy *accuracy);
double hn_accuracy_top5(const hn_accuracy *accuracy);

#endif
