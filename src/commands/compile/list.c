/* Which providers compile, and whether they can here. */
#include "commands/compile/compile.h"
#include "commands/sys/probe.h"

static bool is_listed(hn_provider_infos list, const char *name)
{
    for (size_t i = 0; i < list.count; i++)
        if (hn_streq(list.items[i].name, name))
            return true;
    return false;
}

hone_status hn_list_compilers(hn_bench *bench, json_t *result, hone_error *err)
{
    HN_TRY(hn_bench_open(bench, err));
    hn_provider_infos all = hn_probe_providers(bench);
    for (size_t i = 0; i < hn_known_provider_count && !bench->target.providers.count; i++)
        if (hn_known_providers[i].compiles && !is_listed(all, hn_known_providers[i].name))
            HN_PUSH(bench->arena, all,
                    hn_absent_provider(bench->arena, hn_known_providers[i].name));
    json_t *list = hn_put_array(result, "compilers");
    for (size_t i = 0; i < all.count; i++) {
        const hn_known_provider *known = hn_known_provider_named(all.items[i].name);
        if (!hn_known_provider_serves(known, bench->target.device))
            continue;
        json_t *entry = hn_put_provider(list, &all.items[i]);
        hn_put_string(entry, "ep", hn_provider_word(all.items[i].name));
        hn_put_string(entry, "kind", !known ? NULL : known->compiles ? "epcontext" : "optimized");
        if (known)
            hn_put_bool(entry, "compiles_on_load", known->compiles_on_load);
    }
    return HONE_OK;
}
