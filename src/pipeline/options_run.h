/* The options of running a model once, and of pictures as inputs. */
#ifndef HN_PIPELINE_OPTIONS_RUN_H
#define HN_PIPELINE_OPTIONS_RUN_H

#include "base/path.h"

typedef struct hn_run_choices {
    int64_t top; /* 0 leaves it to the stage */
} hn_run_choices;

#endif
