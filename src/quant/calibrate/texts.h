/* Texts that a decoder writes for its own calibration.
 *
 * A sample with a cache shows a single token, and never the first of a text, which has by far the
 * largest activations. So the decoder starts anew from the samples' tokens, and draws the rest. */
#ifndef HN_QUANT_CALIBRATE_TEXTS_H
#define HN_QUANT_CALIBRATE_TEXTS_H

#include "data/samples.h"

/* Start with zeros. */
typedef struct hn_seeds {
    HN_VEC(hn_record) prompts;
    size_t tokens; /* of the samples without a cache */
} hn_seeds;

/* Does nothing unless the samples are a decoder's. */
void hn_seeds_add(hn_arena *arena, hn_seeds *seeds, const hn_samples *samples,
                  const hn_record *inputs);

/* Runs the session on such texts, unless the samples had tokens enough. A text ends where the model
 * fails, as it may at its last position. */
void hn_write_texts(const hn_seeds *seeds, const hn_samples *samples, int steps,
                    hn_session *session);

#endif
