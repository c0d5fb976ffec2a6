/* A verdict as a JSON array that reads back exactly, for a judge of the same model and budget. */
#ifndef HN_QUALITY_RECORD_H
#define HN_QUALITY_RECORD_H

#include "base/document.h"
#include "quality/verdict.h"

/* It lives as long as the arena. */
const json_t *hn_verdict_record(hn_arena *arena, const hn_judge *judge, const hn_verdict *verdict);

/* False if `record` is NULL, or no verdict of that judge's. *out lives in `arena`. */
bool hn_verdict_restore(hn_arena *arena, const hn_judge *judge, const json_t *record,
                        hn_verdict *out);

#endif
