/* winml's names for the rewrites that hone has under another name, or not at all. */
#ifndef HN_PASSES_WINML_NAMES_H
#define HN_PASSES_WINML_NAMES_H

#include "passes/capabilities.h"

/* With neither capabilities nor advice, it is one that ONNX Runtime makes as it loads a model. */
typedef struct hn_winml_name {
    const char *name;
    int count;
    hn_capability capabilities[2]; /* that make it together */
    const char *advice;            /* if hone lacks it */
} hn_winml_name;

extern const hn_winml_name hn_winml_names[]; /* up to one without a name */

/* In either spelling and any letter case. NULL if there is none. */
const hn_winml_name *hn_winml_name_find(const char *name);

#endif
