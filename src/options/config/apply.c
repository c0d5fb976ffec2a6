#include "options/config/apply.h"

#include "options/config/read.h"
#include "options/config/trust.h"
#include "options/recipe.h"

typedef struct merger {
    hn_arena *arena;
    const hn_options *flags;
    hn_config config;
    hn_options *out;
    hn_precision precision;
    bool trusted, for_kernels;
    bool other_provider; /* than the file's, whose target is then set aside */
    hone_error *err;
} merger;

static bool is_for(const hn_config_entry *entry, const char *option)
{
    return hn_streq(entry->key->option->name, option);
}

static bool flag_given(const merger *m, const char *option)
{
    return hn_option_given(m->flags, option) != NULL;
}

static hone_status set(const merger *m, hn_options *options, const hn_config_entry *entry)
{
    hn_given given = {entry->key->option, entry->value};
    if (hn_options_set_at(options, m->arena, given, entry->place, m->err) == HONE_OK)
        return HONE_OK;
    return hn_fail(m->err, HONE_ERROR_DATA, "config '%s': %s", m->config.path, hn_message(m->err));
}

/* What the entry alone makes of the options. */
static hone_status try_alone(const merger *m, const hn_config_entry *entry, hn_options *out)
{
    *out = hn_default_options;
    return entry ? set(m, out, entry) : HONE_OK;
}

static const char *meaning(const hn_config_entry *entry, const hn_options *alone)
{
    return is_for(entry, "ep") && alone->target.provider ? alone->target.provider : entry->value;
}

/* Every value must be good, and two keys for one option must agree. */
static hone_status check_entries(const merger *m)
{
    for (size_t i = 0; i < m->config.entries.count; i++) {
        const hn_config_entry *entry = &m->config.entries.items[i];
        hn_value_form form = entry->key->option->type->form;
        hn_options ours, theirs;
        HN_TRY(try_alone(m, entry, &ours));
        if (form != HN_AS_TEXT && form != HN_AS_INTEGER)
            continue;
        const hn_config_entry *last = hn_config_entry_for(&m->config, entry->key->option->name);
        HN_TRY(try_alone(m, last, &theirs));
        if (!hn_streq_nocase(meaning(entry, &ours), meaning(last, &theirs)))
            return hn_fail(m->err, HONE_ERROR_DATA,
                           "config '%s': %s is %s, but %s is %s; make them agree, or drop one",
                           m->config.path, entry->place, entry->value, last->place, last->value);
    }
    return HONE_OK;
}

static hone_status settle_provider(merger *m)
{
    hn_options file;
    HN_TRY(try_alone(m, hn_config_entry_for(&m->config, "ep"), &file));
    if (!file.target.provider)
        HN_TRY(try_alone(m, hn_config_entry_for(&m->config, "device"), &file));
    if (file.target.provider && flag_given(m, "ep"))
        m->other_provider = !m->flags->target.provider ||
                            !hn_streq(file.target.provider, m->flags->target.provider);
    else if (file.target.provider && m->flags->target.device)
        m->other_provider =
            hn_options_set(&file, m->arena, "device", m->flags->target.device, NULL) != HONE_OK;
    return HONE_OK;
}

static void settle_precision(merger *m)
{
    /* The types refine that once they are all known. */
    m->precision = m->config.calibrated ? HN_PRECISION_INT8 : m->config.precision;
    if (m->config.quant == HN_SKIPPED || m->flags->build.no_quant)
        m->precision = HN_PRECISION_FP32;
    if (flag_given(m, "precision") && !m->flags->build.no_quant)
        m->precision = m->flags->recipe.precision;
}

static bool flags_fix_precision(const merger *m)
{
    return flag_given(m, "precision") || m->flags->build.no_quant;
}

/* A recorded recipe is built as it is, unless a flag asks for what only a search gives. */
static bool skips_search(const merger *m)
{
    bool reopened = flag_given(m, "goal") || flag_given(m, "time-limit") ||
                    (flag_given(m, "precision") && m->flags->recipe.precision == HN_PRECISION_AUTO);
    return m->config.search == HN_SKIPPED && !reopened;
}

static bool flag_names_pair(const merger *m, const hn_config_entry *entry)
{
    size_t size = hn_pair_name_size(entry->key->option, entry->value);
    for (size_t i = 0; i < m->flags->given.count; i++) {
        const hn_given *given = &m->flags->given.items[i];
        if (entry->key->option == given->option &&
            strncmp(given->value, entry->value, size + 1) == 0)
            return true;
    }
    return false;
}

static bool contradicts_precision(const merger *m, const hn_config_entry *entry)
{
    bool is_wide = strstr(entry->value, "16") != NULL,
         all_wide = m->precision == HN_PRECISION_INT16;
    if (is_for(entry, "weight-type"))
        return is_wide != all_wide;
    if (is_for(entry, "activation-type"))
        return is_wide != (all_wide || m->precision == HN_PRECISION_W8A16);
    return is_for(entry, "reduce-range") && (all_wide || m->precision == HN_PRECISION_W8A16);
}

/* Whether flags give samples in place of those that the entry names or describes. */
static bool is_of_other_samples(const merger *m, const hn_config_entry *entry)
{
    const char *name = entry->key->option->name;
    if (!m->flags->inputs.data && !m->flags->inputs.hub.dataset)
        return false;
    if (hn_is_among("labels column", name))
        return hn_config_entry_for(&m->config, "input-data") ||
               hn_config_entry_for(&m->config, "dataset");
    return hn_is_among("input-data dataset", name) ||
           (hn_is_among("dataset-name dataset-revision split", name) &&
            (m->flags->inputs.data || hn_config_entry_for(&m->config, "dataset")));
}

/* By a flag of the same name, or by one that it would contradict. */
static bool is_beaten(const merger *m, const hn_config_entry *entry)
{
    bool of_provider = is_for(entry, "ep") || is_for(entry, "device") || is_for(entry, "embed") ||
                       is_for(entry, "ep-options") || is_for(entry, "ep-library");
    if ((of_provider && m->other_provider) || is_of_other_samples(m, entry))
        return true;
    if (flags_fix_precision(m) &&
        (!hn_key_applies(entry->key, m->precision) || contradicts_precision(m, entry)))
        return true;
    /* The layers that one recipe kept in float say nothing to a new search. */
    if (m->config.origin && m->precision == HN_PRECISION_AUTO && entry->key->precisions)
        return true;
    if (is_for(entry, "method") && flag_given(m, "percentile"))
        return true;
    if (is_for(entry, "percentile") && flag_given(m, "method") &&
        m->flags->recipe.method != HN_RANGE_PERCENTILE)
        return true;
    return entry->key->option->type->form == HN_AS_PAIRS ? flag_names_pair(m, entry)
                                                         : flag_given(m, entry->key->option->name);
}

static void block_op_types(const merger *m, hn_strings blocked)
{
    if (m->out->recipe.op_types.count) {
        hn_strings unlisted = hn_other_op_types(m->arena, m->out->recipe.op_types);
        for (size_t i = 0; i < unlisted.count; i++)
            HN_PUSH(m->arena, blocked, unlisted.items[i]);
    }
    m->out->recipe.op_types = hn_other_op_types(m->arena, blocked);
}

static void note_unused(merger *m, const char *place)
{
    hn_strings *unused = &m->config.unused;
    if (!unused->count || unused->items[unused->count - 1] != place)
        HN_PUSH(m->arena, *unused, place);
}

/* For these, false is the same as saying nothing. */
static bool says_nothing(const hn_config_entry *entry)
{
    return (is_for(entry, "reduce-range") || is_for(entry, "embed")) &&
           hn_streq_nocase(entry->value, "false");
}

/* winml takes reduce_range for unsigned weights too. */
static bool cannot_saturate(const merger *m, const hn_config_entry *entry)
{
    const hn_config_entry *type = hn_config_entry_for(&m->config, "weight-type");
    return is_for(entry, "reduce-range") && m->precision == HN_PRECISION_DYNAMIC && type &&
           !is_beaten(m, type) && hn_streq_nocase(type->value, "uint8");
}

static hone_status apply_entries(merger *m)
{
    hn_strings blocked = {0};
    for (size_t i = 0; i < m->config.entries.count; i++) {
        const hn_config_entry *entry = &m->config.entries.items[i];
        bool repeats = (is_for(entry, "ep") || is_for(entry, "device")) &&
                       entry != hn_config_entry_for(&m->config, entry->key->option->name);
        if (repeats || is_beaten(m, entry) || says_nothing(entry))
            continue;
        if (!m->trusted)
            HN_TRY(hn_check_is_data(m->arena, m->config.path, entry, m->err));
        bool applies =
            hn_key_applies(entry->key, m->precision) ||
            (m->for_kernels && m->precision == HN_PRECISION_DYNAMIC && is_for(entry, "wide-nodes"));
        if (!applies || cannot_saturate(m, entry))
            note_unused(m, entry->place);
        else if (entry->key->role == HN_KEY_BLOCK_LIST)
            HN_PUSH(m->arena, blocked, entry->value);
        else
            HN_TRY(set(m, m->out, entry));
    }
    if (blocked.count)
        block_op_types(m, blocked);
    return HONE_OK;
}

static hone_status apply_flags(const merger *m)
{
    for (size_t i = 0; i < m->config.capabilities.count; i++)
        HN_TRY(hn_options_set_at(m->out, m->arena, m->config.capabilities.items[i], NULL, m->err));
    for (size_t i = 0; i < m->flags->given.count; i++)
        HN_TRY(hn_options_set_at(m->out, m->arena, m->flags->given.items[i], NULL, m->err));
    m->out->config = NULL;
    return HONE_OK;
}

/* A flag that only the optimizer can obey, or NULL. */
static const hn_given *flag_of_optimizer(const hn_options *flags)
{
    static const char *const names[] = {"enable", "level", "opset", "avoid-ops", "rule"};
    for (size_t i = 0; i < flags->given.count; i++) {
        for (size_t k = 0; k < HN_COUNT(names); k++) {
            if (hn_streq(flags->given.items[i].option->name, names[k]))
                return &flags->given.items[i];
        }
    }
    return NULL;
}

static hone_status apply_stages(const merger *m)
{
    const hn_config *config = &m->config;
    hn_options *out = m->out;
    if (!flags_fix_precision(m) && m->precision != HN_PRECISION_AUTO) {
        out->recipe.precision =
            config->calibrated ? hn_implied_precision(&out->recipe) : m->precision;
        out->recipe.precision_stated = true;
    }
    bool flags_optimize = flag_of_optimizer(m->flags) || flag_given(m, "no-optimize");
    out->no_optimize |= config->optim == HN_SKIPPED && !flags_optimize;
    out->build.no_compile |= config->compile == HN_SKIPPED && !flag_given(m, "no-compile");
    out->build.compile_asked = config->compile == HN_ASKED && !m->other_provider;
    out->compile.no_validate |= config->no_validate && !flag_given(m, "no-validate");
    out->build.no_search = skips_search(m);
    if (out->build.no_search && m->precision == HN_PRECISION_AUTO)
        return hn_fail(m->err, HONE_ERROR_DATA,
                       "config '%s': search is null, so nothing would choose the precision; give "
                       "quant a mode, or make it null",
                       config->path);
    return HONE_OK;
}

static void warn_of_unused(const merger *m)
{
    if (m->config.is_empty)
        hn_log(&m->flags->logger, HONE_LOG_INFO, "config",
               "'%s' sets nothing, so the defaults hold", m->config.path);
    hn_text list = {.arena = m->arena};
    for (size_t i = 0; i < m->config.unused.count; i++)
        hn_text_printf(&list, "%s%s", i ? ", " : "", m->config.unused.items[i]);
    if (list.size)
        hn_log(&m->flags->logger, HONE_LOG_WARNING, "config",
               "hone has no use for these keys of '%s': %s", m->config.path, hn_text_string(&list));
}

static hone_status merge(merger *m)
{
    const hn_options *flags = m->flags;
    hn_options *out = m->out;
    *out = hn_options_copy(&hn_default_options);
    out->logger = flags->logger;
    out->inputs.held = flags->inputs.held;
    out->inputs.data = flags->inputs.held ? flags->inputs.data : NULL;
    out->budget.custom = flags->budget.custom;
    out->budget.custom_user = flags->budget.custom_user;
    out->budget.stated[HN_MEASURE_CUSTOM] = flags->budget.stated[HN_MEASURE_CUSTOM];
    out->budget.limits[HN_MEASURE_CUSTOM] = flags->budget.limits[HN_MEASURE_CUSTOM];
    HN_TRY(check_entries(m));
    HN_TRY(settle_provider(m));
    settle_precision(m);
    /* A record without this key is of a build that generated what its samples lacked. */
    if (m->config.origin && !hn_config_entry_for(&m->config, "generate-missing") &&
        !flags->inputs.data)
        out->inputs.generate_missing = true;
    HN_TRY(apply_entries(m));
    HN_TRY(apply_flags(m));
    return apply_stages(m);
}

/* The flags hold for this recipe too. Where they contradict it, it is dropped. */
static hone_status merge_kernel_recipe(const merger *first)
{
    merger m = {first->arena,
                first->flags,
                .out = HN_NEW(first->arena, hn_options),
                .trusted = first->trusted,
                .for_kernels = true,
                .err = first->err};
    int run;
    HN_TRY(hn_config_for_kernels(m.arena, &first->config, &m.config, &run, m.err));
    if (!first->out->build.no_search)
        return HONE_OK;
    HN_TRY(merge(&m));
    hn_recipe_options *recipe = &m.out->recipe;
    hn_quant_recipe unused;
    recipe->kernel_run = run;
    if (m.precision == m.config.precision && recipe->activation_scale == HN_SCALE_TOKEN &&
        recipe->weight_type != HN_UINT8 &&
        hn_choose_recipe(recipe, &m.out->target, m.precision, &unused, NULL) == HONE_OK)
        first->out->build.kernel_recipe = m.out;
    return HONE_OK;
}

hone_status hn_config_apply(hn_arena *arena, const hn_options *flags, bool trusted, hn_options *out,
                            json_t **origin, hone_error *err)
{
    *origin = NULL;
    const hn_given *idle = flags->no_optimize ? flag_of_optimizer(flags) : NULL;
    if (idle)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--%s%c%s needs the optimizer, which --no-optimize skips; drop one",
                       idle->option->name, hn_streq(idle->option->name, "enable") ? '-' : ' ',
                       idle->value);
    if (!flags->config) {
        *out = hn_options_copy(flags);
        return HONE_OK;
    }
    merger m = {arena, flags, .out = out, .trusted = trusted, .err = err};
    HN_TRY(hn_config_read(arena, flags->config, &m.config, err));
    HN_TRY(merge(&m));
    if (m.config.kernels)
        HN_TRY(merge_kernel_recipe(&m));
    warn_of_unused(&m);
    *origin = m.config.origin;
    return HONE_OK;
}
