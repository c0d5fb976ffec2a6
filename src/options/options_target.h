/* The options that choose providers, and compile for them. */
#ifndef HN_OPTIONS_OPTIONS_TARGET_H
#define HN_OPTIONS_OPTIONS_TARGET_H

#include "os/path.h"

typedef struct hn_target_choices {
    hn_strings providers; /* every one that "ep" named, in full and once */
    bool all;             /* "all" was among them */
    bool several;         /* the last "ep" named more than one, which few stages allow */
    hn_strings libraries; /* of plugins */
    const char *format;   /* of a compiled model: "onnx", "ort", or NULL to go by its name */
    bool embed, no_validate;
    bool in_process; /* a provider works in this process, and not in a child */
} hn_target_choices;

#endif
