/* An output as it appears in the result of a run. */
#ifndef HN_COMMANDS_RUN_VALUES_H
#define HN_COMMANDS_RUN_VALUES_H

#include "base/document.h"
#include "os/path.h"
#include "runtime/datum.h"

/* Adds its "kind", its "type", and a summary. With `whole`, also every element, as "value". */
void hn_put_datum(hn_arena *scratch, json_t *object, const hn_datum *datum, bool whole);

typedef struct hn_ranking {
    size_t count;     /* of the classes to list */
    hn_strings names; /* may be empty */
    bool any_shape;   /* the user asked, so an output need not look like a classifier's */
} hn_ranking;

/* Adds "top", with a list for each row of scores. Returns how many classes a row has: 0 if the
 * datum holds no scores, or none that suit the names. */
size_t hn_put_top(json_t *object, const hn_datum *datum, const hn_ranking *ranking);

#endif
