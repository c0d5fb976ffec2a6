/* The work that the quantized models of one search share. All are made from the same original, and
 * calibrated on the same samples. */
#ifndef HN_COMMANDS_QUANTIZE_SHARED_H
#define HN_COMMANDS_QUANTIZE_SHARED_H

#include "quant/algorithms/rounded.h"
#include "quant/calibrate/calibration.h"

/* What statistics were gathered on. */
typedef struct hn_statistics_source {
    uint64_t graph; /* the hash of the model that ran */
    int text_steps; /* these two are as in hn_calibration_job */
    bool trims_padding;
} hn_statistics_source;

typedef struct hn_gathered {
    hn_statistics_source source;
    const hn_calibration *calibration;
} hn_gathered;

typedef struct hn_shared_work {
    hn_arena *arena;
    HN_VEC(hn_gathered) gathered;
    hn_rounded *rounded;
    bool serves_kernels; /* a search for those follows */
} hn_shared_work;

hn_shared_work *hn_shared_work_new(hn_arena *arena, const hn_model *original);

/* Lends `into` what each watch asks for and nothing more, so that it is as if those watches alone
 * had been run. With `any_graph`, a value of the same name in another graph will do. Returns the
 * watches that are left unanswered, in the arena of `into`. */
hn_watches hn_lend_statistics(const hn_shared_work *shared, hn_statistics_source source,
                              bool any_graph, hn_watches watches, hn_calibration *into);

#endif
