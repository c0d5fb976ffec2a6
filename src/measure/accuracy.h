/* How often a classifier is right. */
#ifndef HN_MEASURE_ACCURACY_H
#define HN_MEASURE_ACCURACY_H

#include "data/labels.h"

enum { HN_CLASS_SLOTS = 256 };

/* A zeroed one is empty. */
typedef struct hn_accuracy {
    char output[128]; /* the name of the output that was judged */
    uint64_t labels;  /* that were judged */
    uint64_t top1, top5;
    /* How often each class is the label, and the answer. Classes may share a slot. */
    uint32_t labelled[HN_CLASS_SLOTS], answered[HN_CLASS_SLOTS];
    size_t classes; /* that the model scores; 0 if that is not known */
    bool unranked;  /* the outputs do not say what came second, so `top5` means nothing */
} hn_accuracy;

/* Judges one sample's outputs: labels, scores for each class, or ZipMap's maps. Fails if none of
 * them suits the labels. */
hone_status hn_accuracy_add(hn_accuracy *accuracy, const hn_labels *labels, size_t sample,
                            const hn_record *outputs, hone_error *err);

/* Whether it is right more often than with its answers shuffled. Unless it must be so `surely`, a
 * few labels that are mostly right will do. */
bool hn_accuracy_beats_chance(const hn_accuracy *accuracy, bool surely);

/* Fails unless it does, since no model could then lose accuracy. `model` is its name. */
hone_status hn_accuracy_check_labels(const hn_accuracy *accuracy, const char *model,
                                     hone_error *err);

/* In percent; NaN if it is unknown. */
double hn_accuracy_top1(const hn_accuracy *accuracy);
double hn_accuracy_top5(const hn_accuracy *accuracy);

#endif
