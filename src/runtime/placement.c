#include "runtime/placement.h"

#include "runtime/ort.h"

bool hn_runtime_tells_placement(const hn_runtime *runtime)
{
    return runtime->placement_api != NULL;
}

hone_status hn_session_placement(const hn_session *session, hn_arena *arena, hn_placement *out,
                                 hone_error *err)
{
    const OrtApi *api = session->runtime->placement_api;
    const OrtEpAssignedSubgraph *const *groups;
    size_t count;
    *out = (hn_placement){0};
    HN_ORT_TRY(Session_GetEpGraphAssignmentInfo(session->handle, &groups, &count));
    for (size_t i = 0; i < count; i++) {
        const char *provider, *name, *op_type;
        const OrtEpAssignedNode *const *nodes;
        size_t size;
        HN_ORT_TRY(EpAssignedSubgraph_GetEpName(groups[i], &provider));
        HN_ORT_TRY(EpAssignedSubgraph_GetNodes(groups[i], &nodes, &size));
        bool taken = hn_streq(provider, session->options.provider.name);
        out->groups += taken;
        for (size_t k = 0; k < size; k++) {
            HN_ORT_TRY(EpAssignedNode_GetName(nodes[k], &name));
            HN_ORT_TRY(EpAssignedNode_GetOperatorType(nodes[k], &op_type));
            HN_PUSH(arena, out->nodes,
                    (hn_placed_node){hn_strdup(arena, name), hn_strdup(arena, op_type), taken});
        }
    }
    return HONE_OK;
}
