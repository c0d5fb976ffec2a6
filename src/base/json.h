/* Reading JSON. */
#ifndef HN_BASE_JSON_H
#define HN_BASE_JSON_H

#include <jansson.h>

#include "base/text.h"

/* Lives as long as the arena. NULL if the text is not JSON, with the reason in *problem unless that
 * is NULL. `flags` are jansson's. */
json_t *hn_json_load(hn_arena *arena, hn_bytes text, size_t flags, json_error_t *problem);

/* Takes over a new value, which is NULL if jansson ran out of memory. */
json_t *hn_json_own(hn_arena *arena, json_t *value);

#endif
