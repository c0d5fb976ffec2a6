/* The options of a build: its flags, laid over its config. */
#ifndef HN_OPTIONS_CONFIG_APPLY_H
#define HN_OPTIONS_CONFIG_APPLY_H

#include "base/document.h"
#include "options/options.h"

/* Reads the file that `flags` names, if any, and warns of its unused keys. *out names none, and
 * lives in `arena`, as does *origin: what a recorded build was made from, or NULL. Unless it is
 * `trusted`, a file that would load a library is refused. */
hone_status hn_config_apply(hn_arena *arena, const hn_options *flags, bool trusted, hn_options *out,
                            json_t **origin, hone_error *err);

#endif
