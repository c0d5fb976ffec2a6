/* The texts that a decoder adds to samples that hold a cache. A step on many texts takes little
 * longer than on one, since reading the weights is most of the work. */
#ifndef HN_QUALITY_TEXTS_H
#define HN_QUALITY_TEXTS_H

#include "quality/runner.h"
#include "quality/split.h"

/* Lets the original draw the tokens of these samples together, and puts them into `texts` by
 * sample. It leaves out those that it cannot batch, which then draw their own. */
void hn_draw_texts(hn_runner *original, hn_stepping stepping, hn_samples *samples, hn_picks picks,
                   hn_map *texts);

#endif
