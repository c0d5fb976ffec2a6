#include "passes/optimizer.h"

#include "infer/infer.h"
#include "ir/check.h"
#include "ir/clone.h"
#include "passes/inline.h"
#include "passes/normalize.h"
#include "passes/rules.h"
#include "passes/specialize.h"
#include "passes/upgrade.h"

#define LIST_TABLE(table) table,
static const hn_rule *const tables[] = {HN_RULE_TABLES(LIST_TABLE)};

static const hn_rule dead_code = {.name = "dead-code", .capability = HN_CAP_DEAD_CODE_ELIMINATION};
static const hn_rule duplicate_constant = {.name = "duplicate-initializer",
                                           .capability = HN_CAP_DUPLICATE_INITIALIZER_ELIMINATION};
static const hn_rule inlining = {.name = "inline-functions",
                                 .capability = HN_CAP_FUNCTION_INLINING};

hn_rules hn_all_rules(hn_arena *arena)
{
    hn_rules rules = {0};
    HN_PUSH(arena, rules, &dead_code);
    HN_PUSH(arena, rules, &duplicate_constant);
    HN_PUSH(arena, rules, &inlining);
    for (size_t i = 0; i < HN_COUNT(tables); i++)
        for (const hn_rule *rule = tables[i]; rule->name; rule++)
            HN_PUSH(arena, rules, rule);
    return rules;
}

static const hn_rule *if_enabled(const hn_recipe *recipe, const hn_rule *rule)
{
    return recipe->enabled[rule->capability] ? rule : NULL;
}

static hone_status rewrite(hn_model *model, const hn_recipe *recipe, hn_journal *journal,
                           hone_error *err)
{
    hn_rewrite_plan plan = {.dead_code = if_enabled(recipe, &dead_code),
                            .duplicate_constants = if_enabled(recipe, &duplicate_constant),
                            .target = recipe->target,
                            .logger = recipe->logger,
                            .misses = recipe->misses,
                            .explained = (int)recipe->explained,
                            .kept_nodes = {.arena = journal->arena}};
    for (size_t i = 0; i < recipe->kept_nodes.count; i++)
        *hn_map_slot(&plan.kept_nodes, hn_bytes_of(recipe->kept_nodes.items[i])) = model;
    for (const hn_rule *rule = recipe->extra_rules; rule && rule->name; rule++)
        if (if_enabled(recipe, rule))
            HN_PUSH(journal->arena, plan.rules, rule);
    hn_rules built_in = hn_all_rules(journal->arena);
    for (size_t i = 0; i < built_in.count; i++)
        if (built_in.items[i]->from && if_enabled(recipe, built_in.items[i]))
            HN_PUSH(journal->arena, plan.rules, built_in.items[i]);
    return hn_rewrite(model, &plan, journal, err);
}

static bool has_sizes(const hn_recipe *recipe)
{
    return recipe->sizes && recipe->sizes->dims.count + recipe->sizes->shapes.count > 0;
}

static bool changes_nothing(const hn_recipe *recipe)
{
    for (int i = 0; i < HN_CAP_COUNT; i++)
        if (recipe->enabled[i])
            return false;
    return !recipe->opset && !has_sizes(recipe);
}

static hone_status transform(hn_model *model, const hn_recipe *recipe, hn_journal *journal,
                             hone_error *err)
{
    int64_t ir_version = model->ir_version;
    if (has_sizes(recipe))
        HN_TRY(hn_specialize(model, recipe->sizes, err));
    HN_TRY(hn_normalize(model, err));
    if (model->functions.count && if_enabled(recipe, &inlining) &&
        hn_journal_admit(journal, &inlining, NULL)) {
        size_t calls;
        HN_TRY(hn_inline_functions(model, HN_SPARE_KERNELS, &calls, err));
        HN_TRY(hn_normalize(model, err));
    }
    if (recipe->opset && recipe->opset != hn_graph_opset(model->graph, HN_DOMAIN_ONNX)) {
        (void)hn_infer_model(model, NULL); /* what stays unknown, the upgrade does without */
        HN_TRY(hn_upgrade_opset(model, recipe->opset, err));
    }
    HN_TRY(rewrite(model, recipe, journal, err));
    hn_denormalize(model, ir_version);
    if (hn_model_check(model, err) != HONE_OK)
        return hn_fail(err, HONE_ERROR_INTERNAL, "optimizing broke the graph: %s", hn_message(err));
    return HONE_OK;
}

hone_status hn_run_recipe(const hn_model *model, const hn_recipe *recipe, hn_journal *journal,
                          hn_model **out, hone_error *err)
{
    *out = hn_model_clone(model);
    hone_status status = changes_nothing(recipe) ? HONE_OK : transform(*out, recipe, journal, err);
    if (status != HONE_OK) {
        hn_model_free(*out);
        *out = NULL;
    }
    return status;
}
