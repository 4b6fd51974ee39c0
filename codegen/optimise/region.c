/* Finds the regions of a composite op, and makes their ops. */
#include "optimise/region.h"

#include "analyse/analyse.h"
#include "optimise/part.h"
#include "support/limits.h"

typedef struct {
    Spec *spec;
    Op *op;
    Function *body;
    const int *reads;
    const bool *is_reduced;
    bool *is_visible; /* by ids: the tensors that the op may return */
    bool *is_inside;  /* by ids: the lists that the current stretch defines */
    int region_count;
} Finder;

Step step_of(const Node *node) {
    const Op *op = node->op;
    if (!op || returns_a_view(op))
        return op ? STEP_VIEW : STEP_PASSIVE;
    /* Its formulas must be able to run whether or not their gradient is wanted. */
    bool always_runs = op->element;
    for (int i = 0; op->derivative && i < node->inputs.count; i++)
        always_runs &=
            !(op->derivative->inputs & bit(i)) || parameter_of(op, i)->type == &tensor_type;
    for (int i = 0; op->derivative && i < op->derivative->gradients.count; i++)
        always_runs &= !op->derivative->gradients.items[i]->function->unimplemented;
    return always_runs ? STEP_ELEMENTWISE : STEP_OTHER;
}

static bool is_call(const Node *node, void *context) {
    (void)context;
    return node->kind == NODE_OP || node->kind == NODE_OPAQUE;
}

static bool is_plain_list(const Type *type) {
    return !is_list(type) ||
           (without_optional(type)->item && without_optional(type)->item->kind >= TYPE_BOOL &&
            without_optional(type)->item->kind <= TYPE_FLOAT);
}

/* Whether the op says, for each tensor that it reads, what its gradient is. */
static bool has_whole_entry(Spec *spec, const Node *node) {
    Op *op = node->op;
    const Derivative *entry = op->derivative;
    if (is_composite(op) || op->is_op_by_op || changes_an_argument(op) || node->outputs.count == 0)
        return false;
    EACH(output, node->outputs)
        if (is_list(output->type) ? !returns_a_view(op) : output->type != &tensor_type)
            return false;
    Mask read = tensors_among(op->signature->parameters) & ~op_metadata_parameters(spec, op);
    if (!entry)
        return op->promotion == PROMOTE_BOOL || !can_be_floating(op, read);
    EACH(formula, entry->gradients)
        if (!formula->function || formula->function->mutates)
            return false;
    for (int i = 0; i < node->inputs.count; i++)
        if (entry->inputs & bit(i) && is_list(node->inputs.items[i]->type) &&
            !is_primitive(node->inputs.items[i]->node, PRIMITIVE_LIST))
            return false;
    return !entry->condition &&
           (!entry->outputs || !(read & ~entry->inputs & ~entry->non_differentiable));
}

/* A branch or a loop can be in a region only if no tensor comes out of it. */
static bool is_straight(Spec *spec, Node *node) {
    if (node->kind == NODE_OP)
        return has_whole_entry(spec, node);
    bool gives_tensors = false;
    EACH(output, node->outputs)
        gives_tensors |= holds_tensors(output->type);
    if (is_primitive(node, PRIMITIVE_GET) && gives_tensors)
        return is_literal(node->inputs.items[1], LITERAL_INT) &&
               node->inputs.items[1]->literal.integer >= 0 && node->inputs.items[0]->node &&
               node->inputs.items[0]->node->op;
    if (is_primitive(node, PRIMITIVE_LIST) || is_primitive(node, PRIMITIVE_WRAP_NUMBER))
        return true;
    return !gives_tensors && node->kind != NODE_RAISE && !find_within(node, is_call, NULL);
}

/* Whether a call does no more than run the body: it repeats no lone size, and has no other form. */
static bool is_only_its_body(const Op *op) {
    EACH(parameter, op->signature->parameters)
        if (without_optional(parameter.type)->length > 1)
            return false;
    return is_composite(op) && !op->sparse_form;
}

static bool inline_straight_composites(Rewriter *rewriter, const Node *node, Values inputs,
                                       Values *outputs) {
    Spec *spec = rewriter->spec;
    const Op *op = node->op;
    if (!can_inline_body(rewriter, op) || !is_only_its_body(op) || op->is_op_by_op ||
        node->outputs.count == 0)
        return false;
    /* Constant arguments may settle its branches. */
    Rewriter trial = start_rewriter(spec, op->body);
    trial.intercept = inline_straight_composites;
    trial.depth = rewriter->depth;
    trial.budget = rewriter->budget;
    Values parameters = trial.builder.function->parameters;
    Values arguments = copy_values(spec->arena, parameters.items, parameters.count);
    for (int i = 0; i < inputs.count; i++)
        arguments.items[i] = is_constant(inputs.items[i]) ? inputs.items[i] : arguments.items[i];
    const Function *body = finish_rewriter(&trial, inline_function(&trial, op->body, arguments));
    rewriter->budget = trial.budget;
    for (int i = 0; body && i < body->body.nodes.count; i++)
        if (!is_straight(spec, body->body.nodes.items[i]))
            return false;
    if (body)
        *outputs = inline_function(rewriter, body, inputs);
    return body;
}

/* ---- The op of a region ---- */

static Parameters as_parameters(const Finder *finder, Values values, const char *stem,
                                Table *names) {
    Arena *arena = finder->spec->arena;
    Parameters parameters = {0};
    EACH(value, values) {
        const char *name = value->name && !same(value->name, "result") ? value->name : stem;
        for (int number = 2; table_count(arena, names, name); number++)
            name = format(arena, "%s%d", stem, number);
        value->name = name;
        PUSH(arena, parameters,
             (Parameter){.name = name,
                         .type = value->type,
                         .span = finder->op->signature->name_span,
                         .has_name = true});
    }
    return parameters;
}

static Op *new_region_op(const Finder *finder, Function *forward, Values returned) {
    static Batching inlined = {.kind = "inline"};
    static const Properties none = {"", NULL, "", ROLE_NONE};
    Arena *arena = finder->spec->arena;
    Table names = {0};
    Signature *signature = NEW(arena, Signature);
    *signature = *finder->op->signature;
    signature->full_name = format(arena, "%s.region%d", signature->full_name, finder->region_count);
    signature->parameters = as_parameters(finder, forward->parameters, "input", &names);
    signature->returns = as_parameters(finder, returned, "value", &names);
    Op *op = NEW(arena, Op);
    *op = (Op){.signature = signature,
               .library = finder->op->library,
               .item = finder->op->item,
               .is_internal = true,
               .batching = &inlined,
               .stands_for = finder->op,
               .implementation = IMPLEMENTATION_SCRIPT,
               .body = forward,
               .properties = &none};
    return op;
}

static Derivative *new_region_entry(const Finder *finder, Op *op, Function *backward, Mask inputs) {
    Arena *arena = finder->spec->arena;
    const Script *script = finder->op->script;
    Formula *formula = NEW(arena, Formula);
    formula->key = script ? script->definition->signature.name_span : op->signature->name_span;
    formula->function = backward;
    for (Mask rest = inputs; rest; rest &= rest - 1)
        PUSH(arena, formula->targets, first_bit(rest));
    Derivative *entry = NEW(arena, Derivative);
    *entry =
        (Derivative){.op = op,
                     .origin = ORIGIN_REGION,
                     .span = formula->key,
                     .dispatch = "Default",
                     .node_name = format(arena, "%s%d", node_prefix(arena, op->signature->name),
                                         finder->region_count),
                     .inputs = inputs,
                     .non_differentiable = tensors_among(op->signature->parameters) & ~inputs};
    PUSH(arena, entry->gradients, formula);
    return entry;
}

/* The results that feed others, and whose gradients a user may ask for. */
static Mask find_stops(const Finder *finder, const Part *part, const Function *forward) {
    const Mask *dependents = find_dependents(finder->spec->arena, forward, forward->body.results);
    Mask stops = 0;
    for (int i = 0; i < part->outputs.count; i++)
        stops |= dependents[i] && finder->is_visible[part->outputs.items[i]->id] ? bit(i) : 0;
    return stops;
}

/* NULL if it is too large. */
static Stages *make_stages(Spec *spec, const Function *forward, const Checkpoint *checkpoint,
                           Mask stops) {
    const Mask *all = find_dependents(spec->arena, forward, checkpoint->returned);
    Stages *stages = NEW(spec->arena, Stages);
    stages->dependents = NEW_ARRAY(spec->arena, Mask, checkpoint->returned.count);
    for (Mask rest = stops; rest; rest &= rest - 1)
        stages->dependents[first_bit(rest)] = all[first_bit(rest)];
    stages->function = differentiate_region(spec, forward, checkpoint, stops, &stages->targets);
    return stages->function ? stages : NULL;
}

/* NULL unless it saves a pass over memory, and fits in an op. */
static Op *make_region_op(const Finder *finder, const Part *part) {
    Spec *spec = finder->spec;
    if (part->inputs.count > MAX_COMPILED_PARAMETERS || part->outputs.count > MAX_COMPILED_RETURNS)
        return NULL;
    Function original = part_as_function(finder->body, part);
    original.reduced = marked_among(finder->is_reduced, part->inputs);
    Function *forward = simplify(spec, &original);
    if (!forward || !fuse_runs(spec, simplify(spec, forward)))
        return NULL;
    Mask stops = find_stops(finder, part, forward);
    Checkpoint checkpoint;
    if ((stops && part->inputs.count + part->outputs.count > MAX_COMPILED_PARAMETERS) ||
        !choose_checkpoint(spec, forward, stops, &checkpoint) ||
        checkpoint.returned.count > MAX_COMPILED_RETURNS)
        return NULL;
    Op *op = new_region_op(finder, forward, checkpoint.returned);
    Mask inputs = 0;
    Function *backward = differentiate_region(spec, forward, &checkpoint, 0, &inputs);
    Stages *stages = stops ? make_stages(spec, forward, &checkpoint, stops) : NULL;
    if (!backward || !inputs || (stops && !stages))
        return NULL;
    op->derivative = new_region_entry(finder, op, backward, inputs);
    op->derivative->stages = stages;
    op->derivative->outputs =
        marked_among(find_active_values(spec->arena, forward), checkpoint.returned);
    forward->body.results = checkpoint.returned;
    return op;
}

static void add_region(Finder *finder, Builder *builder, const Part *part, Op *op) {
    Arena *arena = builder->arena;
    Values checked = {0};
    EACH(input, part->inputs)
        if (holds_tensors(input->type) || without_optional(input->type) == &scalar_type)
            PUSH(arena, checked, input);
    builder->span = LAST(part->nodes)->span;
    Node *branch = add_shortcut(finder->spec, builder, part,
                                add_primitive(builder, PRIMITIVE_ARE_PLAIN, &bool_type, checked));
    Builder inside = *builder;
    inside.block = &branch->blocks[0];
    Node *call =
        add_node(&inside, NODE_OP, copy_values(arena, part->inputs.items, part->inputs.count));
    call->op = op;
    call->name = op_name(op);
    EACH(returned, op->signature->returns)
        add_output(&inside, call, returned.type);
    inside.block->results = copy_values(arena, call->outputs.items, part->outputs.count);
    finder->region_count++;
}

/* ---- Stretches ---- */

static void end_stretch(Finder *finder, Builder *builder, Nodes *stretch) {
    Arena *arena = builder->arena;
    Nodes nodes = *stretch;
    *stretch = (Nodes){0};
    if (nodes.count == 0)
        return;
    /* A view must stay a view of its base, so it is taken again afterwards. */
    bool *can_give = NEW_ARRAY(arena, bool, finder->body->value_count);
    EACH(node, nodes) {
        EACH(output, node->outputs) {
            can_give[output->id] = step_of(node) >= STEP_ELEMENTWISE;
            finder->is_inside[output->id] = false;
        }
    }
    Part part = make_part(arena, finder->body, nodes, finder->reads, can_give);
    Op *op = part.outputs.count ? make_region_op(finder, &part) : NULL;
    if (op)
        add_region(finder, builder, &part, op);
    for (int i = 0; !op && i < nodes.count; i++)
        PUSH(arena, builder->block->nodes, nodes.items[i]);
}

/* A region takes only the lists that an op can, and no list of tensors. A view that a user gets is
 * taken outside the region, and so must be the one that everything reads. */
static bool can_join(const Finder *finder, Node *node) {
    Values inputs = free_values_of(finder->spec->arena, finder->body, node);
    EACH(input, inputs)
        if (!is_plain_list(input->type) && !finder->is_inside[input->id])
            return false;
    EACH(output, node->outputs)
        if (step_of(node) < STEP_ELEMENTWISE && finder->is_visible[output->id] &&
            finder->reads[output->id] > 1)
            return false;
    return is_straight(finder->spec, node);
}

static void find_in_block(Finder *finder, Block *block) {
    Arena *arena = finder->spec->arena;
    Builder builder = {arena, finder->body, block, {0}};
    Nodes nodes = block->nodes;
    Nodes stretch = {0};
    block->nodes = (Nodes){0};
    EACH(node, nodes) {
        /* The checks of the arguments stay in front. */
        bool can_start = node->outputs.count && holds_tensors(node->outputs.items[0]->type);
        if ((stretch.count || can_start) && can_join(finder, node)) {
            PUSH(arena, stretch, node);
            mark_values(finder->is_inside, node->outputs);
            continue;
        }
        end_stretch(finder, &builder, &stretch);
        for (int i = 0; i < block_count(node); i++)
            find_in_block(finder, &node->blocks[i]);
        PUSH(arena, block->nodes, node);
    }
    end_stretch(finder, &builder, &stretch);
}

/* Only an op that is not composite is sure to give tensors of its own. */
static void mark_visible(bool *is_visible, Values values) {
    EACH(value, values) {
        if (is_constant(value) || !holds_tensors(value->type) || is_visible[value->id])
            continue;
        is_visible[value->id] = true;
        const Node *node = value->node;
        for (int i = 0; node && (!node->op || is_composite(node->op)) && i < read_list_count(node);
             i++)
            mark_visible(is_visible, read_list(node, i));
    }
}

Function *differentiate_ahead(Spec *spec, Op *op, Function *body) {
    if (!is_composite(op) || op->is_op_by_op || body->mutates)
        return body;
    Function *inlined = expand_ops(spec, body, inline_straight_composites);
    if (!inlined)
        return body;
    Finder finder = {.spec = spec,
                     .op = op,
                     .body = inlined,
                     .reads = count_reads(spec->arena, inlined),
                     .is_reduced = find_reduced_values(spec->arena, inlined),
                     .is_visible = NEW_ARRAY(spec->arena, bool, inlined->value_count),
                     .is_inside = NEW_ARRAY(spec->arena, bool, inlined->value_count)};
    mark_visible(finder.is_visible, inlined->body.results);
    find_in_block(&finder, &inlined->body);
    remove_dead_code(spec->arena, inlined);
    return finder.region_count ? inlined : body;
}
