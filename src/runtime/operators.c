#include "runtime/operators.h"

#include "kernels/operators.h"
#include "kernels/register.h"
#include "os/system.h"
#include "runtime/ort.h"

extern const unsigned char hn_kernels_file[];
extern const size_t hn_kernels_file_size;

hn_bytes hn_kernels_library(void)
{
    return (hn_bytes){hn_kernels_file, hn_kernels_file_size};
}

bool hn_uses_kernels(const hn_model *model)
{
    return hn_model_uses_domain(model, HK_DOMAIN);
}

hone_status hn_runtime_add_operators(const hn_runtime *runtime, hn_strings libraries,
                                     hone_error *err)
{
    for (size_t i = 0; i < libraries.count; i++) {
        /* In full, since the system would look elsewhere for a bare name. */
        const char *given = libraries.items[i], *path = hn_path_resolve(runtime->arena, given);
        if (!path)
            return hn_fail(err, HONE_ERROR_ARGUMENT, "--custom-ops '%s': there is no such file",
                           given);
        hn_any_function *entry;
        if (hn_library_function(path, "RegisterCustomOps", &entry, err) != HONE_OK)
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "--custom-ops '%s' is no library of operators that loads here: %s",
                           given, hn_message(err));
        if (!hn_strings_has(*runtime->operators, path))
            HN_PUSH(runtime->arena, *runtime->operators, path);
    }
    return HONE_OK;
}

hone_status hn_ort_add_operators(const hn_session *session, OrtSessionOptions *options,
                                 hone_error *err)
{
    const OrtApi *api = session->runtime->api;
    hn_strings libraries = *session->runtime->operators;
    /* Another provider runs the functions itself, where a kernel would take the node from it. */
    bool wanted = session->options.kernels && !session->options.provider.name;
    for (size_t i = 0; i < libraries.count; i++) {
        hn_any_function *mark;
        bool is_copy =
            hn_library_function(libraries.items[i], "hone_kernels_version", &mark, NULL) == HONE_OK;
        if (!is_copy || wanted)
            HN_ORT_TRY(RegisterCustomOpsLibrary_V2(
                options, hn_path_native(session->arena, libraries.items[i])));
        /* The runtime refuses a domain twice, and the user's choice of a copy comes first. */
        wanted &= !is_copy;
    }
    return wanted ? hn_ort_check(api, hk_register(options, api), err) : HONE_OK;
}
