/* Labels on which the original only guesses would let any model pass. */
#ifndef HN_QUALITY_LABEL_CHECK_H
#define HN_QUALITY_LABEL_CHECK_H

#include "quality/judge.h"

/* Fails for such labels. The judge need not have any. */
hone_status hn_check_labels(hn_judge *judge, hone_error *err);

#endif
