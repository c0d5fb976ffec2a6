/* Judging a model of several parts by the texts that it writes. The helper runs it, on the CPU. */
#ifndef HN_COMMANDS_COMMON_WHOLE_H
#define HN_COMMANDS_COMMON_WHOLE_H

#include "measure/metric.h"
#include "options/options.h"
#include "quality/split.h"

#define HN_PARTS_NEED                                                                        \
    "a model of several parts takes text, pictures or sound as --input-data, and needs its " \
    "tokenizer or processor beside it, or --model-id"

typedef struct hn_whole_request {
    hn_strings model, reference; /* the paths of their parts; the second may be empty */
    hn_strings libraries;        /* of operators */
    hn_picks picks;
} hn_whole_request;

typedef struct hn_whole {
    size_t samples;
    bool within;
    double used; /* the share of the budget */

    /* Against the reference, after each token of its texts. */
    double kl, limit; /* the second is NaN where labels judge instead */
    int64_t tokens, changed_tokens, changed_texts;
    double latency_ms, reference_latency_ms; /* for a sample; NaN if they say nothing */

    hn_scores scores; /* the name of its metric is NULL without labels */
    double max_drop;  /* or NaN */
} hn_whole;

/* The `options` have prepared samples. */
hone_status hn_judge_whole(const hn_options *options, hn_whole_request request, hn_whole *out,
                           hone_error *err);

void hn_put_whole(json_t *parent, const hn_whole *whole); /* adds "whole" */
void hn_print_whole(hn_text *out, const json_t *whole);   /* accepts NULL */

#endif
