/* Models that read tokens after a cache of earlier ones, and the inputs of their runs.
 *
 * A "sample" here has every input: some tokens, and the cache of those before, which may be empty.
 */
#ifndef HN_DATA_DECODER_H
#define HN_DATA_DECODER_H

#include "data/feedback.h"
#include "data/padding.h"

typedef struct hn_decoder {
    const hn_model_inputs *inputs;
    hn_feedbacks cache;
    const hn_model_input *tokens;    /* numbers or embeddings, along axis 1 */
    const hn_model_input *positions; /* may be NULL */
    const hn_model_input *branch;    /* a bool that says whether there is a cache; may be NULL */
    hn_mask mask;                    /* over the cache and the tokens */
    int64_t vocabulary;              /* 0 if it is not known */
    bool reads_prompts;              /* it takes any number of tokens at a time */
    bool steps;                      /* it takes a single one too */
} hn_decoder;

/* NULL if the model is none. */
const hn_decoder *hn_decoder_of(hn_arena *arena, const hn_model *model,
                                const hn_model_inputs *inputs, hn_feedbacks feedback);

/* If the inputs have tokens, adds what follows from them: an empty cache, the mask and positions.
 */
void hn_decoder_complete(hn_arena *arena, const hn_decoder *decoder, hn_record *inputs);

int64_t hn_decoder_token_count(const hn_decoder *decoder, const hn_record *sample);
int64_t hn_decoder_cache_length(const hn_decoder *decoder, const hn_record *sample);

/* Without the padding at its end. */
hn_record hn_decoder_trim(hn_arena *arena, const hn_decoder *decoder, const hn_record *sample);

/* The inputs that feed the tokens from `first` up to `end`. Unless `first` is 0, the caller puts in
 * the cache that the run before gave. */
hn_record hn_decoder_window(hn_arena *arena, const hn_decoder *decoder, const hn_record *sample,
                            int64_t first, int64_t end);

/* A next token for each row of the sample, drawn by the scores among its outputs. The likeliest
 * would make a text that repeats itself. NULL if no output scores the tokens. */
const int64_t *hn_decoder_draw(hn_arena *arena, const hn_decoder *decoder, const hn_record *sample,
                               const hn_record *outputs, uint64_t seed);

/* With one more token in each row. NULL repeats the last. */
hn_record hn_decoder_append(hn_arena *arena, const hn_decoder *decoder, const hn_record *sample,
                            const int64_t *tokens);

/* Its tokens alone, on an empty cache. */
hn_record hn_decoder_prompt(hn_arena *arena, const hn_decoder *decoder, const hn_record *sample);

/* For timing: one token after as many as the sample has, and all of them as a prompt. */
void hn_decoder_phases(hn_arena *arena, const hn_decoder *decoder, const hn_record *sample,
                       hn_record *generation, hn_record *prompt);

#endif
