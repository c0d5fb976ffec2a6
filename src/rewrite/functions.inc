/* The functions of the rule syntax: name, what it takes, what it gives, and how. The last is
 * compiled inside apply() in functions.c. docs/rules.md describes each. The letters are
 *
 *     c  a condition   v  a value             n  a number               l  a list
 *     o  operators     p  a node's result     i  a whole number         s  a string
 *     *  anything      k  a plain constant    t  a type                 +  more of the last kind
 *
 * If an argument is omitted, not known or not of its kind, the result is not known. */

FUNCTION("&&", "cc", 'c', number(hn_is_true(e, terms[0]) && hn_is_true(e, terms[1])))
FUNCTION("||", "cc", 'c', number(hn_is_true(e, terms[0]) || hn_is_true(e, terms[1])))
FUNCTION("!", "c", 'c', number(!hn_is_true(e, terms[0])))
FUNCTION("==", "**", 'c', number(are_equal(a[0], a[1])))
FUNCTION("!=", "**", 'c', number(!are_equal(a[0], a[1])))
FUNCTION("<", "nn", 'c', number(a[0].number < a[1].number))
FUNCTION("<=", "nn", 'c', number(a[0].number <= a[1].number))
FUNCTION(">", "nn", 'c', number(a[0].number > a[1].number))
FUNCTION(">=", "nn", 'c', number(a[0].number >= a[1].number))
FUNCTION("multiple_of", "nn", 'c', number(fmod(a[0].number, a[1].number) == 0))
FUNCTION("known", "*", 'c', number(a[0].value || a[0].is_number || a[0].list.ranked))
FUNCTION("refuse", "*+", 'c', refuse(p, a, term->operand_count))

/* Values */
FUNCTION("given", "v", 'c', number(true))
FUNCTION("type", "v", 't', type(dtype))
FUNCTION("bits", "v", 'n', number_if(dtype, hn_dtype_bits(dtype)))
FUNCTION("is_float", "v", 'c', number(hn_dtype_is_float(dtype)))
FUNCTION("is_real", "v", 'c', number(hn_dtype_is_real(dtype)))
FUNCTION("is_integer", "v", 'c', number(hn_dtype_is_integer(dtype)))
FUNCTION("is_plain", "v", 'c', number(hn_dtype_is_plain(dtype)))
FUNCTION("is_fusible", "v", 'c', number(hn_is_fusible_float(value)))
FUNCTION("type_holds", "vv", 'c', number(hn_dtype_holds(dtype, second->type->dtype)))
FUNCTION("rank", "v", 'n', number_if(hn_rank(value) >= 0, hn_rank(value)))
FUNCTION("shape", "v", 'l', list(hn_shape_of(value)))
FUNCTION("shape_from", "vi", 'l', shape_from(value, whole[1]))
FUNCTION("dim", "vi", 'n', item(hn_shape_of(value), whole[1]))
FUNCTION("is_dequantized", "v", 'c', number(hn_is_dequantized(value)))
FUNCTION("is_nonnegative", "v", 'c', number(hn_is_nonnegative(value)))

/* Constants */
FUNCTION("is_constant", "v", 'c', number(tensor != NULL))
FUNCTION("number", "k", 'n',
         hn_tensor_is_uniform(tensor) ? number(hn_tensor_double(tensor, 0)) : unknown)
FUNCTION("min_abs", "k", 'n',
         number_if(hn_tensor_is_finite(tensor), hn_magnitudes_of(tensor).least))
FUNCTION("max_abs", "k", 'n', number_if(hn_tensor_is_finite(tensor), hn_magnitudes_of(tensor).most))
FUNCTION("lists_every_position", "kv", 'c', number(hn_lists_every_position(tensor, second)))
FUNCTION("may_rewrite", "k", 'c', number(hn_rewrite_weight(p, value)))

/* Nodes, each named by its result */
FUNCTION("is", "po", 'c', number(hn_term_calls(terms[1], node->op)))
FUNCTION(".", "ps", '*', attribute(p, node, a[1].string))
FUNCTION("version", "p", 'n', number(node->schema->since))
FUNCTION("inputs", "p", 'n', number(node->input_count))
FUNCTION("outputs", "p", 'n', number(node->output_count))
FUNCTION("input", "pi", 'v', input(node, whole[1]))
FUNCTION("axis", "p", 'n', number_if(hn_axis_of(node) >= 0, hn_axis_of(node)))
FUNCTION("first_reduced_axis", "p", 'n',
         number_if(hn_first_reduced_axis(node), hn_first_reduced_axis(node)))
FUNCTION("perm", "p", 'l', node->op == HN_OP_Transpose ? ints(p, hn_permutation(p, node)) : unknown)
FUNCTION("moves_only_ones", "p", 'c',
         number(node->op == HN_OP_Transpose && hn_moves_only_ones(p, node)))
FUNCTION("is_random", "p", 'c', number(hn_is_random(node)))

/* Lists */
FUNCTION("list", "i+", 'l', ints(p, (hn_ints){whole, term->operand_count}))
FUNCTION("range", "ii", 'l', series(p, whole[1] - whole[0], whole[0], whole[0] + 1, 1))
FUNCTION("column", "i", 'l', series(p, whole[0], -1, 1, 0))
FUNCTION("item", "li", 'n', item(a[0].list, whole[1]))
FUNCTION("count", "l", 'n', number(a[0].list.rank))
FUNCTION("min", "l", 'n', extreme(p, a[0].list, fmin))
FUNCTION("max", "l", 'n', extreme(p, a[0].list, fmax))
FUNCTION("product", "l", 'n',
         number_if(hn_shape_count(a[0].list) >= 0, (double)hn_shape_count(a[0].list)))

/* The target */
FUNCTION("opset", "", 'n', number((double)hn_graph_opset(p->root->graph, HN_DOMAIN_ONNX)))
FUNCTION("can_make", "o", 'c', number(can_make(p, terms[0])))
FUNCTION("on_cpu", "", 'c', number(hn_target_is_cpu(p->target)))

/* New values, for a replacement */
FUNCTION("ones", "l", 'v', ones(p, a[0].list))
FUNCTION("with_input", "piv", 'v', with_input(p, node, whole[1], a[2].value))
