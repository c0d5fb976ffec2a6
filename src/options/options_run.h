/* The options of running a model once, and of pictures as inputs. */
#ifndef HN_OPTIONS_OPTIONS_RUN_H
#define HN_OPTIONS_OPTIONS_RUN_H

#include "os/path.h"

/* What "each" takes beside an option's own values. The last three are for "device". */
#define HN_UNVARIED "default"
#define HN_ANY_GPU "gpu-if-any"
#define HN_FAST_GPU "gpu-high-performance"
#define HN_FRUGAL_GPU "gpu-min-power"

bool hn_is_gpu_choice(const char *name, const char *value);

/* The values that one option takes in turn in a run over a folder. */
typedef struct hn_variation {
    const char *name;
    hn_strings values;
    const struct hn_variation *earlier;
} hn_variation;

typedef struct hn_run_choices {
    int64_t top;                    /* 0 leaves it to the stage */
    bool bind_on_device;            /* "bind" is "device" */
    bool elements;                  /* the result's document holds every one of each output */
    bool every_iteration;           /* it has an entry for each, and not just for the first */
    bool all_figures;               /* the text of a timed folder has all that its CSV has */
    const hn_variation *variations; /* the last that "each" gave, or NULL */
} hn_run_choices;

#endif
