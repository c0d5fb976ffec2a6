/* The options of running a model once, and of pictures as inputs. */
#ifndef HN_PIPELINE_OPTIONS_RUN_H
#define HN_PIPELINE_OPTIONS_RUN_H

#include "base/path.h"

/* The values that one option takes in turn in a run over a folder. */
typedef struct hn_variation {
    const char *name;
    hn_strings values; /* NULL stands for the option's default */
    const struct hn_variation *earlier;
} hn_variation;

typedef struct hn_run_choices {
    int64_t top;                    /* 0 leaves it to the stage */
    bool bind_on_device;            /* "bind" is "device" */
    bool brief;                     /* the result describes outputs without their elements */
    const hn_variation *variations; /* the last that "each" gave, or NULL */
} hn_run_choices;

#endif
