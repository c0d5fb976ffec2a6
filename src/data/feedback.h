/* Outputs that a caller hands back as inputs of the next run: a cache, or a recurrent state. */
#ifndef HN_DATA_FEEDBACK_H
#define HN_DATA_FEEDBACK_H

#include "data/inputs.h"
#include "os/path.h"

typedef struct hn_feedback {
    const char *output;
    const hn_model_input *input;
    int axis; /* along which it grows, or -1 if its size is fixed */
} hn_feedback;

typedef HN_VEC(hn_feedback) hn_feedbacks;

/* Those that the graph shows, and the `stated` outputs if an input has their type. A model that has
 * no other output has none. */
hn_feedbacks hn_feedbacks_of(hn_arena *arena, const hn_model *model, const hn_model_inputs *inputs,
                             hn_strings stated);

/* By the name of its input or its output. NULL if there is none. */
const hn_feedback *hn_feedback_find(hn_feedbacks all, const char *name);

#endif
