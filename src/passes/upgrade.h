/* Raising the opset of the default domain. */
#ifndef HN_PASSES_UPGRADE_H
#define HN_PASSES_UPGRADE_H

#include "ir/model.h"

/* The model must be sorted and inferred, and stays sorted and bound; what is new is not inferred.
 * Local functions are upgraded too, or inlined first if that depends on how they are called. It
 * fails on a node whose meaning it cannot keep, and the model can then only be freed. */
hone_status hn_upgrade_opset(hn_model *model, int opset, hone_error *err);

#endif
