/* What a search tells of itself: the table of candidates, and the reason for its choice. */
#ifndef HN_PIPELINE_SEARCH_RECORD_H
#define HN_PIPELINE_SEARCH_RECORD_H

#include "pipeline/search_trial.h"

/* Completes `s->record`. */
void hn_search_record(hn_seeker *s, const hn_trial *winner);

/* To the quantizer the layers that the search keeps in float are only exclusions. This tells its
 * record, which may be NULL, why they are. */
void hn_search_explain_kept(const hn_plan *plan, json_t *quantization);

const char *hn_search_reason(hn_seeker *s, const hn_trial *winner);

#endif
