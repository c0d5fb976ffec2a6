/* A verdict as a stage returns it, and the verdict on the provider that a model was made for. */
#ifndef HN_COMMANDS_COMMON_JUDGEMENT_H
#define HN_COMMANDS_COMMON_JUDGEMENT_H

#include "commands/common/bench.h"
#include "quality/verdict.h"

typedef struct hn_judgement {
    const hn_judge *judge; /* which may be closed; NULL if nothing was judged */
    hn_verdict verdict;
    hn_toggle held_out;       /* whether the samples were kept from calibration */
    bool names_its_reference; /* the result says which provider ran the original */
} hn_judgement;

/* Runs `original` on "reference-ep", or else the CPU, and the session on the same few samples. */
hone_status hn_judge_session(const hn_bench *bench, const hn_budget *budget,
                             const hn_model *original, hn_session *tested, hn_judgement *out,
                             hone_error *err);

typedef struct hn_provider_check {
    const char *provider; /* NULL if none was tried */
    hn_judgement judgement;
    const char *not_checked; /* why there is no judgement */
    bool misses_limit;       /* one that the user set, so the answer is no */
} hn_provider_check;

/* For a stage that has proved `made` on the CPU, though it is for another provider: compares it
 * there too if that runs here. A provider that is not installed is no error, unless its plugin or
 * its settings were given. */
hone_status hn_check_on_provider(const hn_bench *given, const hn_budget *budget,
                                 const hn_model *original, const hn_model *made,
                                 hn_provider_check *out, hone_error *err);

#endif
