/* Finds the regions of a composite op, and makes their ops. */
#include "optimise/region.h"

#include <limits.h>

#include "differentiate/entry.h"
#include "differentiate/missing.h"
#include "ir/part.h"
#include "support/limits.h"

/* The work on one region grows faster than its size, so a longer stretch makes several. */
enum { LONGEST_STRETCH = 256 };
/* The instructions that one attempt to inline a composite may visit. Most of them fold away. */
enum { LONGEST_TRIAL = 16 * LONGEST_STRETCH };

typedef struct {
    Spec *spec;
    Op *op;
    Function *body;
    const int *reads;
    const bool *is_reduced;
    const bool *is_column;
    const bool *is_visible; /* by ids: the tensors that the op may return */
    bool *is_inside;        /* by ids: the lists that the current stretch defines */
    bool *can_give;         /* by ids: those that a region can return */
    int longest; /* of a stretch in this block, going by those that did not fit in an op */
    int region_count;
} Finder;

static bool is_call(const Instruction *instruction, void *context) {
    (void)context;
    return instruction->kind == INSTRUCTION_OP || instruction->kind == INSTRUCTION_OPAQUE;
}

static bool is_plain_list(const Type *type) {
    return !is_list(type) ||
           (without_optional(type)->item && without_optional(type)->item->kind >= TYPE_BOOL &&
            without_optional(type)->item->kind <= TYPE_FLOAT);
}

/* Whether the result can be an integer though an input has a gradient, which then goes no further.
 */
static bool may_change_dtype(const Instruction *instruction) {
    EACH(input, instruction->inputs)
        if (!is_literal(input, LITERAL_NONE) && (without_optional(input->type) == &dtype_type ||
                                                 without_optional(input->type) == &options_type))
            return true;
    return instruction->op->promotion == PROMOTE_FIRST &&
           instruction->op->derivative->inputs > bit(0);
}

/* Whether the op says, for each tensor that it reads, what its gradient is. */
static bool has_whole_entry(Spec *spec, const Instruction *instruction) {
    Op *op = instruction->op;
    Derivative *entry = op->derivative;
    if (is_composite(op) || op->is_op_by_op || changes_an_argument(op) ||
        instruction->outputs.count == 0)
        return false;
    EACH(output, instruction->outputs)
        if (is_list(output->type) ? !returns_a_view(op) : output->type != &tensor_type)
            return false;
    Mask read = tensors_among(op->signature->parameters) & ~op_metadata_parameters(spec, op);
    if (!entry)
        return op->promotion == PROMOTE_BOOL || !can_be_floating(op, read);
    const Function *vjp = entry_vjp(spec, entry);
    if (entry->inputs && (!vjp || vjp->mutates || depends_on_layout(spec, entry)))
        return false;
    for (int i = 0; i < instruction->inputs.count; i++)
        if (entry->inputs & bit(i) && is_list(instruction->inputs.items[i]->type) &&
            !is_primitive(instruction->inputs.items[i]->instruction, PRIMITIVE_LIST))
            return false;
    Mask unexplained = read & ~entry->inputs & ~entry->non_differentiable;
    return !entry->condition &&
           (!entry->outputs || (!unexplained && !may_change_dtype(instruction)));
}

/* A branch or a loop can be in a region only if no tensor comes out of it. */
static bool is_straight(Spec *spec, Instruction *instruction) {
    if (instruction->kind == INSTRUCTION_OP)
        return has_whole_entry(spec, instruction);
    bool gives_tensors = false;
    EACH(output, instruction->outputs)
        gives_tensors |= holds_tensors(output->type);
    if (is_primitive(instruction, PRIMITIVE_GET) && gives_tensors)
        return is_item_of_call(instruction);
    if (is_primitive(instruction, PRIMITIVE_LIST) ||
        is_primitive(instruction, PRIMITIVE_WRAP_NUMBER))
        return true;
    return !gives_tensors && instruction->kind != INSTRUCTION_RAISE &&
           !find_within(instruction, is_call, NULL);
}

static bool inline_straight_composites(Rewriter *rewriter, const Instruction *instruction,
                                       Values inputs, Values *outputs) {
    Spec *spec = rewriter->context;
    const Op *op = instruction->op;
    if (!can_inline_body(rewriter, op) || !is_only_its_body(op) || op->is_op_by_op ||
        instruction->outputs.count == 0)
        return false;
    /* Constant arguments may settle its branches. */
    Rewriter trial = start_rewriter(spec->arena, op->body);
    trial.context = spec;
    trial.intercept = inline_straight_composites;
    trial.depth = rewriter->depth;
    int allowance = rewriter->budget < LONGEST_TRIAL ? rewriter->budget : LONGEST_TRIAL;
    trial.budget = allowance;
    Values parameters = trial.builder.function->parameters;
    Values arguments = copy_values(spec->arena, parameters.items, parameters.count);
    for (int i = 0; i < inputs.count; i++)
        arguments.items[i] = is_constant(inputs.items[i]) ? inputs.items[i] : arguments.items[i];
    const Function *body = finish_rewriter(&trial, inline_function(&trial, op->body, arguments));
    rewriter->budget -= allowance - trial.budget;
    if (!body || body->body.instructions.count > LONGEST_STRETCH)
        return false;
    for (int i = 0; i < body->body.instructions.count; i++)
        if (!is_straight(spec, body->body.instructions.items[i]))
            return false;
    *outputs = inline_function(rewriter, body, inputs);
    return true;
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

/* Whether one more dimension in front of its tensors could change what it does to an element. */
static bool depends_on_shapes(const Instruction *instruction, void *context) {
    (void)context;
    if (instruction->kind == INSTRUCTION_OP)
        return !instruction->op->element || instruction->op->promotion == PROMOTE_FIRST;
    bool reads_tensor = false;
    EACH(input, instruction->inputs)
        reads_tensor |= holds_tensors(input->type);
    return reads_tensor && !is_primitive(instruction, PRIMITIVE_DTYPE) &&
           !is_primitive(instruction, PRIMITIVE_IS_COMPLEX) &&
           !is_primitive(instruction, PRIMITIVE_IS_FLOATING);
}

static Op *new_region_op(const Finder *finder, Function *forward, Values returned) {
    static Batching inlined = {.kind = "inline"}, pointwise = {.kind = "pointwise"};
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
               .fuses_reductions = finder->op->fuses_reductions,
               .batching = find_instruction(&forward->body, depends_on_shapes, NULL) ? &inlined
                                                                                     : &pointwise,
               .stands_for = finder->op,
               .implementation = IMPLEMENTATION_SCRIPT,
               .body = forward};
    return op;
}

static Derivative *new_region_entry(const Finder *finder, Op *op, Function *backward, Mask inputs,
                                    const Region *region) {
    Arena *arena = finder->spec->arena;
    const Script *script = finder->op->script;
    Span span = script ? script->definition->signature.name_span : op->signature->name_span;
    Derivative *entry = new_derived_entry(arena, op, ORIGIN_REGION, span, backward, inputs);
    entry->node_name =
        format(arena, "%s%d", node_prefix(arena, op->signature->name), finder->region_count);
    entry->region = region;
    for (int i = 0; i < op->signature->returns.count; i++)
        entry->outputs &= region->sources[i] ? ~(Mask)0 : ~bit(i);
    return entry;
}

/* The results that feed others, and whose gradients a user may ask for. */
static Mask find_stops(const Finder *finder, const Part *part, const Function *forward) {
    Values results = forward->body.results;
    Flow flow = find_flow(finder->spec, forward, results, 0);
    Mask stops = 0;
    for (int i = 0; i < results.count; i++)
        if (flow.sinks[results.items[i]->id] & ~bit(i) &&
            finder->is_visible[part->outputs.items[i]->id])
            stops |= bit(i);
    return stops;
}

/* NULL if it is too large. */
static Stages *make_stages(Spec *spec, const Function *forward, const Checkpoint *checkpoint,
                           const Flow *flow, Mask stops) {
    Stages *stages = NEW(spec->arena, Stages);
    stages->dependents = NEW_ARRAY(spec->arena, Mask, checkpoint->returned.count);
    for (Mask rest = stops; rest; rest &= rest - 1) {
        int i = first_bit(rest);
        stages->dependents[i] = flow->sinks[checkpoint->returned.items[i]->id] & ~bit(i);
    }
    stages->function = differentiate_region(spec, forward, checkpoint, stops, &stages->targets);
    return stages->function ? stages : NULL;
}

/* NULL unless it saves a pass over memory, and fits in an op. */
static Op *make_region_op(const Finder *finder, const Part *part, bool *is_too_large) {
    Spec *spec = finder->spec;
    Function *original = part_as_function(spec->arena, finder->body->name, part);
    original->reduced = marked_among(finder->is_reduced, part->inputs);
    original->fuses_reductions = finder->op->fuses_reductions;
    original->columns = marked_among(finder->is_column, part->inputs);
    *is_too_large =
        part->inputs.count > MAX_COMPILED_PARAMETERS || part->outputs.count > MAX_COMPILED_RETURNS;
    Function *forward = *is_too_large ? NULL : simplify(spec->arena, original);
    if (!forward || !fuse_runs(spec, finder->op, simplify(spec->arena, forward)))
        return NULL;
    Mask stops = find_stops(finder, part, forward);
    *is_too_large = stops && part->inputs.count + part->outputs.count > MAX_COMPILED_PARAMETERS;
    Checkpoint checkpoint;
    if (*is_too_large || !choose_checkpoint(spec, forward, stops, &checkpoint))
        return NULL;
    *is_too_large = checkpoint.returned.count > MAX_COMPILED_RETURNS;
    if (*is_too_large)
        return NULL;
    Flow flow = find_flow(spec, forward, checkpoint.returned, stops);
    Region *region = describe_region(spec, forward, &checkpoint, &flow);
    *is_too_large = region->uses.count > MAX_USES;
    if (*is_too_large)
        return NULL;
    Op *op = new_region_op(finder, forward, checkpoint.returned);
    Mask inputs = 0;
    Function *backward = differentiate_region(spec, forward, &checkpoint, 0, &inputs);
    region->stages = stops ? make_stages(spec, forward, &checkpoint, &flow, stops) : NULL;
    if (!backward || !inputs || (stops && !region->stages))
        return NULL;
    op->derivative = new_region_entry(finder, op, backward, inputs, region);
    forward->body.results = checkpoint.returned;
    return op;
}

static void add_region(Finder *finder, Builder *builder, const Part *part, Op *op) {
    Arena *arena = builder->arena;
    Values checked = {0};
    EACH(input, part->inputs)
        if (holds_tensors(input->type) || without_optional(input->type) == &scalar_type)
            PUSH(arena, checked, input);
    builder->span = LAST(part->instructions)->span;
    Instruction *branch = add_shortcut(
        builder, part, add_primitive(builder, PRIMITIVE_ARE_PLAIN, &bool_type, checked));
    Builder inside = *builder;
    inside.block = &branch->blocks[0];
    Instruction *call =
        add_op_call(&inside, op, copy_values(arena, part->inputs.items, part->inputs.count));
    EACH(returned, op->signature->returns)
        add_output(&inside, call, returned.type);
    inside.block->results = copy_values(arena, call->outputs.items, part->outputs.count);
    finder->region_count++;
}

/* ---- Stretches ---- */

static void find_among(Finder *finder, Builder *builder, Instructions instructions);

static void end_stretch(Finder *finder, Builder *builder, Instructions *stretch) {
    Arena *arena = builder->arena;
    Instructions instructions = *stretch;
    *stretch = (Instructions){0};
    if (instructions.count == 0)
        return;
    /* A view must stay a view of its base, so it is taken again afterwards. */
    EACH(instruction, instructions) {
        EACH(output, instruction->outputs) {
            finder->can_give[output->id] = step_of(instruction) >= STEP_ELEMENTWISE;
            finder->is_inside[output->id] = false;
        }
    }
    Part part = make_part(arena, instructions, finder->reads, finder->can_give);
    bool is_too_large = false;
    Op *op = part.outputs.count ? make_region_op(finder, &part, &is_too_large) : NULL;
    if (op) {
        add_region(finder, builder, &part, op);
    } else if (is_too_large && instructions.count > 1) {
        finder->longest = (instructions.count + 1) / 2;
        find_among(finder, builder, instructions);
    } else {
        EACH(instruction, instructions)
            PUSH(arena, builder->block->instructions, instruction);
    }
}

/* A region takes only the lists that an op can, and no list of tensors. A view that a user gets is
 * taken outside the region, and so must be the one that everything reads. */
static bool can_join(const Finder *finder, Instruction *instruction) {
    Values inputs = free_values_of(finder->spec->arena, instruction);
    EACH(input, inputs)
        if (!is_plain_list(input->type) && !finder->is_inside[input->id])
            return false;
    EACH(output, instruction->outputs)
        if (step_of(instruction) < STEP_ELEMENTWISE && finder->is_visible[output->id] &&
            finder->reads[output->id] > 1)
            return false;
    return is_straight(finder->spec, instruction);
}

/* Whether nothing else reads the tensors that the value is computed from, element by element. */
static bool has_operands_to_itself(const Finder *finder, const Value *value) {
    const Instruction *instruction = value->instruction;
    if (!instruction || !finder->is_inside[value->id] || step_of(instruction) != STEP_ELEMENTWISE)
        return true;
    EACH(input, instruction->inputs)
        if (!is_constant(input) && holds_tensors(input->type) &&
            (finder->reads[input->id] > 1 || !has_operands_to_itself(finder, input)))
            return false;
    return true;
}

/* No fusion goes on past such a reduction. In a node of its own, what follows frees its gradients
 * before the much larger one of the terms is made. */
static bool ends_rows(const Finder *finder, const Instruction *instruction) {
    if (!finder->op->fuses_reductions || !reduces_rows(instruction) || gives_column(instruction))
        return false;
    const Value *terms = instruction->inputs.items[0];
    return terms->instruction && finder->is_inside[terms->id] &&
           step_of(terms->instruction) == STEP_ELEMENTWISE && has_operands_to_itself(finder, terms);
}

static void find_in_block(Finder *finder, Block *block) {
    Builder builder = {finder->spec->arena, finder->body, block, {0}};
    Instructions instructions = block->instructions;
    block->instructions = (Instructions){0};
    int outer = finder->longest;
    finder->longest = LONGEST_STRETCH;
    find_among(finder, &builder, instructions);
    finder->longest = outer;
}

static void find_among(Finder *finder, Builder *builder, Instructions instructions) {
    Instructions stretch = {0};
    EACH(instruction, instructions) {
        if (stretch.count >= finder->longest)
            end_stretch(finder, builder, &stretch);
        /* The checks of the arguments stay in front. */
        bool can_start =
            instruction->outputs.count && holds_tensors(instruction->outputs.items[0]->type);
        if ((stretch.count || can_start) && can_join(finder, instruction)) {
            PUSH(builder->arena, stretch, instruction);
            mark_values(finder->is_inside, instruction->outputs);
            if (ends_rows(finder, instruction))
                end_stretch(finder, builder, &stretch);
            continue;
        }
        end_stretch(finder, builder, &stretch);
        for (int i = 0; i < block_count(instruction); i++)
            find_in_block(finder, &instruction->blocks[i]);
        PUSH(builder->arena, builder->block->instructions, instruction);
    }
    end_stretch(finder, builder, &stretch);
}

/* Only an op that is not composite is sure to give tensors of its own. */
static const bool *find_visible(Arena *arena, const Function *function) {
    bool *is_visible = NEW_ARRAY(arena, bool, function->value_count);
    Values pending = copy_values(arena, function->body.results.items, function->body.results.count);
    while (pending.count) {
        const Value *value = pending.items[--pending.count];
        if (is_constant(value) || !holds_tensors(value->type) || is_visible[value->id])
            continue;
        is_visible[value->id] = true;
        const Instruction *instruction = value->instruction;
        if (!instruction || (instruction->op && !is_composite(instruction->op)))
            continue;
        mark_values(is_visible, instruction->outputs);
        for (int i = 0; i < read_list_count(instruction); i++) {
            Values read = read_list(instruction, i);
            EACH(source, read)
                PUSH(arena, pending, source);
        }
    }
    return is_visible;
}

Function *differentiate_ahead(Spec *spec, Op *op, const Function *body) {
    Arena *arena = spec->arena;
    if (!is_composite(op) || op->is_op_by_op || body->mutates)
        return NULL;
    Rewriter rewriter = start_rewriter(arena, body);
    rewriter.intercept = inline_straight_composites;
    rewriter.context = spec;
    rewriter.budget = INT_MAX; /* each call has a limit of its own */
    Function *inlined = rewrite_function(&rewriter, body);
    if (!inlined)
        return NULL;
    Finder finder = {.spec = spec,
                     .op = op,
                     .body = inlined,
                     .reads = count_reads(arena, inlined),
                     .is_reduced = find_reduced_values(arena, inlined),
                     .is_column = find_columns(arena, inlined),
                     .is_visible = find_visible(arena, inlined),
                     .is_inside = NEW_ARRAY(arena, bool, inlined->value_count),
                     .can_give = NEW_ARRAY(arena, bool, inlined->value_count)};
    find_in_block(&finder, &inlined->body);
    remove_dead_code(arena, inlined);
    verify(arena, inlined, "finding regions");
    return finder.region_count ? inlined : NULL;
}
