/* Which providers compile, and whether they can here. */
#include "commands/common/probe.h"
#include "commands/common/target.h"
#include "commands/compile/compile.h"

static bool is_listed(const json_t *list, const char *name)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (hn_streq(hn_get_string(json_array_get(list, i), "name"), name))
            return true;
    return false;
}

hone_status hn_list_compilers(const hn_options *options, json_t *result, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    const hn_runtime *runtime;
    hone_status status = hn_target_open_runtime(scratch, options, &runtime, err);
    json_t *list = hn_put_array(result, "compilers");
    if (status == HONE_OK)
        hn_probe_providers(scratch, runtime, options, list);
    for (size_t i = 0; i < hn_known_provider_count && !options->target.providers.count; i++)
        if (hn_known_providers[i].compiles && !is_listed(list, hn_known_providers[i].name))
            hn_put_absent_provider(scratch, hn_known_providers[i].name, list);
    for (size_t i = json_array_size(list); i-- > 0;) {
        json_t *entry = json_array_get(list, i);
        const char *name = hn_get_string(entry, "name");
        const hn_known_provider *known = hn_known_provider_named(name);
        hn_put_string(entry, "ep", hn_provider_word(name));
        hn_put_string(entry, "kind", !known ? NULL : known->compiles ? "epcontext" : "optimized");
        if (known)
            hn_put_bool(entry, "compiles_on_load", known->compiles_on_load);
        if (!hn_known_provider_serves(known, options->device))
            json_array_remove(list, i);
    }
    hn_arena_free(scratch);
    return status;
}
