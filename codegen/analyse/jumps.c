/* Where the last bit of a value matters.
 *
 * A value that is computed twice may differ in that bit: one fusion is vectorised and the other
 * not, or a product is fused with a sum. That is harmless, unless the value is compared or rounded.
 */
#include "analyse/analyse.h"
#include "analyse/findings.h"

typedef struct {
    Spec *spec;
    bool *jumps;
    bool changed;
} Analysis;

static bool is_jump(const Instruction *instruction) {
    if (instruction->primitive == PRIMITIVE_MATH)
        return is_one_of(instruction->name, "atan2 ceil copysign floor fmod round trunc");
    if (instruction->primitive == PRIMITIVE_CONVERT) {
        TypeKind kind =
            instruction->outputs.count ? instruction->outputs.items[0]->type->kind : TYPE_OPAQUE;
        return kind == TYPE_BOOL || kind == TYPE_INT;
    }
    return instruction->primitive == PRIMITIVE_FLOOR_DIVIDE ||
           instruction->primitive == PRIMITIVE_MODULO ||
           (instruction->primitive >= PRIMITIVE_EQUAL &&
            instruction->primitive <= PRIMITIVE_GREATER_EQUAL);
}

static void mark(Analysis *analysis, const Value *value) {
    if (is_constant(value) || analysis->jumps[value->id])
        return;
    analysis->jumps[value->id] = analysis->changed = true;
}

static void visit_block(Analysis *analysis, const Block *block);

static void visit_control(Analysis *analysis, const Instruction *instruction) {
    Values first = instruction->kind == INSTRUCTION_LOOP ? instruction->inputs
                                                         : instruction->blocks[0].results;
    for (int i = 0; i < first.count; i++) {
        if (analysis->jumps[instruction->outputs.items[i]->id]) {
            mark(analysis, first.items[i]);
            mark(analysis, instruction->blocks[1].results.items[i]);
        }
    }
    visit_block(analysis, &instruction->blocks[1]);
    visit_block(analysis, &instruction->blocks[0]);
}

static void visit_plain(Analysis *analysis, const Instruction *instruction) {
    if (instruction->kind == INSTRUCTION_RAISE ||
        (instruction->kind == INSTRUCTION_PRIMITIVE &&
         primitive_class(instruction->primitive) == METADATA))
        return;
    Mask inputs = any_marked(analysis->jumps, instruction->outputs) ? ~(Mask)0 : 0;
    if (instruction->op)
        inputs = (inputs | op_jumps(analysis->spec, instruction->op)) &
                 ~op_metadata_parameters(analysis->spec, instruction->op);
    else if (instruction->kind != INSTRUCTION_PRIMITIVE || is_jump(instruction))
        inputs = ~(Mask)0;
    for (int i = 0; i < instruction->inputs.count; i++)
        if (inputs & bit(i < 63 ? i : 63))
            mark(analysis, instruction->inputs.items[i]);
}

static void visit_block(Analysis *analysis, const Block *block) {
    for (int i = block->instructions.count - 1; i >= 0; i--)
        (block->instructions.items[i]->blocks ? visit_control : visit_plain)(
            analysis, block->instructions.items[i]);
}

const bool *find_jumps(Spec *spec, const Function *function) {
    Analysis analysis = {spec, NEW_ARRAY(spec->arena, bool, function->value_count), true};
    while (analysis.changed) {
        analysis.changed = false;
        visit_block(&analysis, &function->body);
    }
    return analysis.jumps;
}

Mask op_jumps(Spec *spec, Op *op) {
    if (was_asked(spec, op, FOUND_JUMPS))
        return op->findings->jumps;
    const Facts *facts = op_facts(op);
    Mask jumps = has_trait(facts, TRAIT_SMOOTH) || returns_a_view(op)
                     ? 0
                     : tensors_among(op->signature->parameters) & ~declared_linear_inputs(op);
    EACH(set, facts->linear_in)
        jumps &= ~set;
    const Function *function = !jumps        ? NULL
                               : op->element ? simplify(spec->arena, op->element)
                                             : op_body(spec, op);
    if (function)
        jumps &= marked_among(find_jumps(spec, function), function->parameters);
    return op->findings->jumps = jumps;
}

static bool rounds(const Instruction *instruction, void *context) {
    if (instruction->kind == INSTRUCTION_CALL)
        return find_instruction(&instruction->callee->body, rounds, context);
    if (is_primitive(instruction, PRIMITIVE_MATH))
        return instruction->inputs.count > 0 &&
               !is_one_of(instruction->name,
                          "abs ceil copysign floor isfinite isinf isnan round trunc");
    return instruction->kind == INSTRUCTION_PRIMITIVE && instruction->primitive >= PRIMITIVE_ADD &&
           instruction->primitive <= PRIMITIVE_POWER;
}

bool is_exact(const Op *op) {
    return op->element && !find_instruction(&op->element->body, rounds, NULL);
}
