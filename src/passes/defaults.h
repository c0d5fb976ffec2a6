/* Inputs that have a default. From IR 4 on a caller may override those, so nothing treats them as
 * constants. Old exporters list every weight in this way, without meaning that. */
#ifndef HN_PASSES_DEFAULTS_H
#define HN_PASSES_DEFAULTS_H

#include "ir/model.h"
#include "os/path.h"

typedef struct hn_default {
    const char *name;
    bool of_layer;      /* it is the weight or bias of a layer */
    const char *reason; /* why it seems meant for a caller to set, or NULL */
} hn_default;

typedef HN_VEC(hn_default) hn_defaults;

/* In the order of the inputs. The model need not be sorted or inferred. */
hn_defaults hn_list_defaults(hn_arena *arena, const hn_model *model);

/* Whether a layer's weight is among them. */
bool hn_lists_weights(const hn_model *model);

/* Takes the inputs of these names off the list, so that their defaults become constants. */
void hn_freeze_defaults(hn_model *model, hn_strings names);

#endif
