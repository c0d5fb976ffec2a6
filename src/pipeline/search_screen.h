/* A first run in a child process, so that a candidate that crashes the runtime costs only itself.
 */
#ifndef HN_PIPELINE_SEARCH_SCREEN_H
#define HN_PIPELINE_SEARCH_SCREEN_H

#include "pipeline/search_trial.h"

/* How the child died, or NULL. Any milder failure shows when the model is loaded here. On the CPU
 * only a model with an operator that has not run yet is screened. */
const char *hn_search_screen(hn_seeker *s, const hn_model *model);

#endif
