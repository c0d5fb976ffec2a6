/* Meeting the budget by keeping in float the layers that do the most harm for what they save. */
#ifndef HN_PIPELINE_SEARCH_LAYERS_H
#define HN_PIPELINE_SEARCH_LAYERS_H

#include "pipeline/search_trial.h"

/* `whole` misses the budget. Gives a trial that keeps it, or NULL if none was found that promises a
 * cost below `to_beat`. */
hn_trial *hn_search_layers(hn_seeker *s, const hn_trial *whole, double to_beat);

#endif
