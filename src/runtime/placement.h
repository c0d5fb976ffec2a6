/* Which provider the runtime gave each node to. */
#ifndef HN_RUNTIME_PLACEMENT_H
#define HN_RUNTIME_PLACEMENT_H

#include "runtime/session.h"

typedef struct hn_placed_node {
    const char *name, *domain; /* as the runtime's optimizer left them; the name may be "" */
    bool taken;                /* by the session's provider, and not by the CPU's behind it */
} hn_placed_node;

typedef struct hn_node_placement {
    HN_VEC(hn_placed_node) nodes;
    size_t groups; /* that the provider took: one for each partition it compiles, or each kernel */
} hn_node_placement;

bool hn_runtime_reports_placement(const hn_runtime *runtime); /* from 1.24 on */

/* For a session with a provider other than the CPU's, on a runtime that tells. */
hone_status hn_session_placement(const hn_session *session, hn_arena *arena, hn_node_placement *out,
                                 hone_error *err);

#endif
