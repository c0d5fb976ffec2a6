/* The options of timing. */
#ifndef HN_PIPELINE_OPTIONS_MEASURE_H
#define HN_PIPELINE_OPTIONS_MEASURE_H

#include "base/path.h"

typedef struct hn_measure_choices {
    bool op_tracing;
} hn_measure_choices;

#endif
