#include "runtime/placement.h"

#include "runtime/ort.h"

bool hn_runtime_reports_placement(const hn_runtime *runtime)
{
    return runtime->placement_api != NULL;
}

hone_status hn_session_placement(const hn_session *session, hn_arena *arena, hn_node_placement *out,
                                 hone_error *err)
{
    const OrtApi *api = session->runtime->placement_api;
    const OrtEpAssignedSubgraph *const *groups;
    size_t count;
    *out = (hn_node_placement){0};
    HN_ORT_TRY(Session_GetEpGraphAssignmentInfo(session->handle, &groups, &count));
    for (size_t i = 0; i < count; i++) {
        const char *provider, *name, *domain;
        const OrtEpAssignedNode *const *nodes;
        size_t size;
        HN_ORT_TRY(EpAssignedSubgraph_GetEpName(groups[i], &provider));
        HN_ORT_TRY(EpAssignedSubgraph_GetNodes(groups[i], &nodes, &size));
        bool taken = hn_streq(provider, session->options.provider.name);
        out->groups += taken;
        for (size_t k = 0; k < size; k++) {
            HN_ORT_TRY(EpAssignedNode_GetName(nodes[k], &name));
            HN_ORT_TRY(EpAssignedNode_GetDomain(nodes[k], &domain));
            HN_PUSH(arena, out->nodes,
                    (hn_placed_node){hn_strdup(arena, name), hn_strdup(arena, domain), taken});
        }
    }
    return HONE_OK;
}

hone_status hn_ort_check_placement(const hn_session *session, hone_error *err)
{
    const hn_runtime *runtime = session->runtime;
    const char *provider = session->options.provider.name;
    if (!hn_runtime_reports_placement(runtime)) {
        hn_log(&runtime->logger, HONE_LOG_WARNING, "runtime",
               "before 1.24, ONNX Runtime does not say whether %s left the model to the CPU",
               provider);
        return HONE_OK;
    }
    hn_node_placement placement;
    HN_TRY(hn_session_placement(session, session->arena, &placement, err));
    size_t taken = 0, all = 0;
    for (size_t i = 0; i < placement.nodes.count; i++) {
        taken += placement.nodes.items[i].taken;
        all += !hn_streq(placement.nodes.items[i].domain, HN_TAP_DOMAIN);
    }
    if (taken == 0 && all > 0)
        return hn_fail(err, HONE_ERROR_RUNTIME,
                       "%s takes none of the model's nodes, so all would run on the CPU; `hone "
                       "analyze` says why",
                       provider);
    if (taken < all)
        hn_log(&runtime->logger, HONE_LOG_WARNING, "runtime",
               "%s leaves %zu of %zu nodes to the CPU%s", provider, all - taken, all,
               session->options.taps ? " while its layers are watched" : "");
    return HONE_OK;
}
