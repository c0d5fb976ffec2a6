/* What a search tells of itself: the table of candidates, and the reason for its choice. */
#ifndef HN_PIPELINE_SEARCH_RECORD_H
#define HN_PIPELINE_SEARCH_RECORD_H

#include "pipeline/search_trial.h"

/* Completes `s->record`. */
void hn_search_record(hn_seeker *s, const hn_trial *winner);

const char *hn_search_reason(hn_seeker *s, const hn_trial *winner);

#endif
