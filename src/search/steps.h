/* The steps of a search, which all work on its state. */
#ifndef HN_SEARCH_STEPS_H
#define HN_SEARCH_STEPS_H

#include "search/candidate.h"

/* choose.c */

/* Leaves a best candidate. It fails if the input or a stated precision cannot be made or run. */
hone_status hn_search_choose(hn_search_state *s, hone_error *err);

/* Whether the user asked for a precision or a rewrite, which is then delivered even if slower. */
bool hn_search_must_deliver(const hn_search_state *s);

/* precisions.c */

typedef HN_VEC(hn_plan) hn_plans;

/* The likeliest first; for a target that cannot run here, in the order of preference. The others
 * are noted as skipped. */
hn_plans hn_search_precisions(hn_search_state *s);

/* The precision with twice the bits that its layers can be mixed with, or else auto. */
hn_precision hn_wider_precision(hn_search_state *s, hn_precision precision);

/* Other settings that may keep the budget at little cost, for a plan that misses it. */
hn_plans hn_more_accurate_plans(hn_search_state *s, const hn_plan *plan);

/* recover.c. Each is for a candidate that misses the budget. */

/* The first other setting that keeps it, else the candidate that comes closest. Each precision gets
 * one try. */
hn_candidate *hn_try_more_accurate(hn_search_state *s, hn_candidate *candidate);

/* These two give NULL if it cannot be brought within the budget at a cost below `to_beat`. The
 * second first tries layers with twice the bits. */
hn_candidate *hn_keep_layers_in_float(hn_search_state *s, hn_candidate *candidate, double to_beat);
hn_candidate *hn_keep_sensitive_layers(hn_search_state *s, hn_candidate *candidate, double to_beat);

/* speed.c */

/* By what factor a candidate must be faster, since on a tie the plainer model is kept. */
#define HN_GAIN_EXACT 1.01    /* for the same results by other operators */
#define HN_GAIN_INEXACT 1.015 /* for an approximation */
#define HN_GAIN_INPUT 1.03    /* for the input over a model that was made of it */
#define HN_GAIN_LOSSY 1.05    /* for a quantized model over a float one */

/* Whether `other` is faster than `current` by `least_gain`. Times them in turns, only until that is
 * clear. One that has no `time` yet gets it from the other's. One that fails counts as slower. */
bool hn_is_faster(hn_search_state *s, hn_candidate *other, hn_candidate *current,
                  double least_gain);

/* Gives it a `time`, if the target runs here. Accepts NULL. */
void hn_candidate_time(hn_search_state *s, hn_candidate *candidate);

/* Whether it is a decoder that reads a prompt more slowly than the input does. That is then its
 * outcome. */
bool hn_is_slower_at_prompt(hn_search_state *s, hn_candidate *candidate);

/* tune.c. Each tries changes to a candidate one at a time, drops the slower candidates and returns
 * the fastest. */

/* Fused operators, layouts, and layers too small to gain. With `after`, the tuned candidate of
 * another precision, it takes over what does not depend on the precision. */
hn_candidate *hn_tune_exact(hn_search_state *s, hn_candidate *candidate, const hn_candidate *after);

/* What spends the rest of the budget, such as approximate activations. */
hn_candidate *hn_tune_inexact(hn_search_state *s, hn_candidate *candidate,
                              const hn_candidate *after);

/* explain.c */

/* Fills in the outcomes, the reason and the next candidate, once one is chosen. */
void hn_search_explain(hn_search_state *s);

#endif
