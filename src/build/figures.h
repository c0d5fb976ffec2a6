/* What a build has measured, as its manifest has it. */
#ifndef HN_BUILD_FIGURES_H
#define HN_BUILD_FIGURES_H

#include "build/make.h"

/* Adds "rules", "rounds" and how they were verified. */
void hn_put_optimization(json_t *record, const hn_optimization *optimization);

/* Adds "comparison", and if it was timed "latency_ms", "speedup" and the like, with a decoder's
 * other phase under "prompt". The original has neither comparison nor speedup. */
void hn_put_stage_figures(json_t *record, const hn_testbed *bed, const hn_measured *measured,
                          hn_stage stage);

/* Adds what the timing holds under: "threads", "inputs", "guessed", "clock" and "busy". */
void hn_put_timing_conditions(json_t *record, const hn_testbed *bed, const hn_measured *measured);

/* Adds "candidates", "skipped", "next" and the course of the search. */
void hn_put_search(json_t *record, const hn_testbed *bed, const hn_search_result *found);

/* Only its "candidates". */
void hn_put_candidates(json_t *record, const hn_testbed *bed, const hn_search_result *found);

#endif
