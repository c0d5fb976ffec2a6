#include "options/config/trust.h"

/* Providers gain options with each release, and a plugin may have any. So these are parts of names,
 * taken from the sources of ONNX Runtime's providers, and not a list of whole ones. */
static const char *const risky_parts[] = {
    /* libraries and files */
    "path", "dir", "folder", "_file", "filename", "_lib", "plugin", "package", "config", "xclbin",
    "table", "ep_context", "cache_key", "cachekey", "cache_prefix", "_save_", "_load_",
    /* switches that write into the working folder */
    "cache_enable", "dump", "analyzer", "enable_profiling",
    /* addresses, which are written as plain numbers */
    "external", "user_", "bytestream", "_data", "threadpool", "webgpuinstance", "webgpudevice_"};

/* Those that would be caught wrongly. */
static const char *const harmless[] = {
    "disable_file_mapped_weights",
    /* These name a model's inputs or nodes, which may have slashes. */
    "trt_profile_min_shapes", "trt_profile_max_shapes", "trt_profile_opt_shapes",
    "nv_profile_min_shapes", "nv_profile_max_shapes", "nv_profile_opt_shapes", "reshape_input",
    "forceCpuNodeNames"};

static bool names_a_file(const char *value)
{
    return strpbrk(value, "/\\") || hn_contains_nocase(value, ".so") ||
           hn_contains_nocase(value, ".dll") || hn_contains_nocase(value, ".dylib");
}

static bool is_risky(hn_arena *arena, const char *name, const char *value)
{
    bool is_switch = hn_contains_nocase(name, "enable") || hn_contains_nocase(name, "dump") ||
                     hn_starts_with(name, "has_");
    if (!*value || (is_switch && (hn_streq(value, "0") || hn_streq_nocase(value, "false"))))
        return false;
    if (hn_streq_nocase(name, "context")) /* OpenVINO's, an address */
        return true;
    if (hn_streq_nocase(name, "backend_type")) /* QNN's other back ends write files */
        return !hn_streq(value, "cpu") && !hn_streq(value, "gpu") && !hn_streq(value, "htp");
    for (size_t i = 0; i < HN_COUNT(harmless); i++)
        if (hn_streq(name, harmless[i]))
            return false;
    const char *padded = hn_format(arena, "_%s_", name);
    for (size_t i = 0; i < HN_COUNT(risky_parts); i++)
        if (hn_contains_nocase(padded, risky_parts[i]))
            return true;
    return names_a_file(value);
}

hone_status hn_check_is_data(hn_arena *arena, const char *config, const hn_config_entry *entry,
                             hone_error *err)
{
    const char *option = entry->key->option->name;
    if (hn_streq(option, "ep-library") || hn_streq(option, "custom-ops"))
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "config '%s': %s would load a native library; add --trust-config if you "
                       "trust it, or name it yourself with --%s: %s",
                       config, entry->place, option, entry->value);
    if (!hn_streq(option, "ep-options"))
        return HONE_OK;
    char *name = hn_strdup(arena, entry->value);
    size_t size = hn_pair_name_size(entry->key->option, name);
    name[size] = '\0';
    const char *value = name + size + 1;
    if (!is_risky(arena, name, value))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_ARGUMENT,
                   "config '%s': %s.%s may load a native library or write files; add "
                   "--trust-config if you trust it, or set it yourself with --ep-options %s",
                   config, entry->place, name, entry->value);
}
