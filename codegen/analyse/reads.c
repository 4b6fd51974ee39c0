/* Which values a function reads, and of which tensors it reads only shapes and dtypes. */
#include "analyse/analyse.h"
#include "analyse/findings.h"

typedef struct {
    Spec *spec;
    const Function *function;
    int wanted;
    Reads *reads; /* by the ids of values */
    bool changed;
} Analysis;

static void note(Analysis *analysis, const Value *value, Reads reads) {
    if (is_constant(value))
        return;
    Reads *known = &analysis->reads[value->id];
    analysis->changed |= reads.values & ~known->values || reads.metadata & ~known->metadata;
    known->values |= reads.values;
    known->metadata |= reads.metadata;
}

/* The value is read as the one that it becomes is read. */
static void pass_on(Analysis *analysis, const Value *value, const Value *becomes, Mask context) {
    Reads later = analysis->reads[becomes->id];
    note(analysis, value, (Reads){later.values ? context : 0, later.metadata ? context : 0});
}

/* Gradients of which one must be wanted if the condition holds; 0 if it says nothing. */
static Mask implied_by(const Analysis *analysis, const Value *condition, int depth) {
    enum { DEEPEST = 8 };
    const Instruction *instruction = condition->instruction;
    if (!instruction)
        return analysis->wanted >= 0 && condition->id >= analysis->wanted
                   ? bit(condition->id - analysis->wanted)
                   : 0;
    const Value *other = NULL;
    if (is_primitive(instruction, PRIMITIVE_BIT_OR))
        other = instruction->inputs.items[1];
    if (instruction->kind == INSTRUCTION_IF && instruction->outputs.count == 1 &&
        is_literal(instruction->blocks[0].results.items[0], LITERAL_BOOL))
        other = instruction->blocks[1].results.items[0];
    Mask first = other && depth < DEEPEST
                     ? implied_by(analysis, instruction->inputs.items[0], depth + 1)
                     : 0;
    Mask second = first ? implied_by(analysis, other, depth + 1) : 0;
    return second ? first | second : 0;
}

const Facts *guessed_facts(const Spec *spec, const Instruction *instruction) {
    static const Facts none;
    const Facts *guess = instruction->kind == INSTRUCTION_OPAQUE
                             ? table_get(&spec->guesses, instruction->name)
                             : NULL;
    return guess ? guess : &none;
}

static Mask metadata_inputs(const Analysis *analysis, const Instruction *instruction) {
    if (instruction->kind == INSTRUCTION_OP)
        return op_metadata_parameters(analysis->spec, instruction->op);
    if (instruction->kind == INSTRUCTION_OPAQUE)
        return guessed_facts(analysis->spec, instruction)->metadata;
    if (is_primitive(instruction, PRIMITIVE_FIT_GRADIENT) ||
        is_primitive(instruction, PRIMITIVE_SPREAD))
        return ~bit(FIT_GRADIENT);
    /* What a group's fusion reads, the operations that it stands for read too. */
    return instruction->kind == INSTRUCTION_RAISE || instruction->kind == INSTRUCTION_GROUP ||
                   is_primitive(instruction, PRIMITIVE_ABSENT_LIKE) ||
                   (instruction->kind == INSTRUCTION_PRIMITIVE &&
                    primitive_class(instruction->primitive) == METADATA)
               ? ~(Mask)0
               : 0;
}

/* A formula that is written per item runs in a loop of someone else's, over the saved lists. */
static bool is_foreign_subscript(const Instruction *instruction) {
    const Instruction *index =
        is_primitive(instruction, PRIMITIVE_GET) ? instruction->inputs.items[1]->instruction : NULL;
    return index && index->kind == INSTRUCTION_OPAQUE;
}

static void visit_plain(Analysis *analysis, const Instruction *instruction, Mask context) {
    bool moves_tensors = instruction->kind == INSTRUCTION_PRIMITIVE &&
                         instruction->outputs.count == 1 &&
                         holds_tensors(instruction->outputs.items[0]->type) &&
                         !is_foreign_subscript(instruction) && !makes_tensors(instruction);
    Mask metadata = moves_tensors ? 0 : metadata_inputs(analysis, instruction);
    for (int i = 0; i < instruction->inputs.count; i++) {
        const Value *input = instruction->inputs.items[i];
        bool is_tensor = holds_tensors(input->type);
        bool is_metadata = is_tensor && (moves_tensors || metadata & bit(i < 63 ? i : 63));
        note(analysis, input, is_metadata ? (Reads){0, context} : (Reads){context, 0});
        if (is_tensor && moves_tensors)
            pass_on(analysis, input, instruction->outputs.items[0], context);
    }
}

static void visit_block(Analysis *analysis, const Block *block, Mask context);

static void visit_control(Analysis *analysis, const Instruction *instruction, Mask context) {
    bool is_loop = instruction->kind == INSTRUCTION_LOOP;
    const Value *condition =
        (is_loop ? instruction->blocks[0].results : instruction->inputs).items[0];
    Mask implied = is_loop ? 0 : implied_by(analysis, condition, 0);
    Mask inner = implied ? implied : context;
    note(analysis, condition, (Reads){context, 0});
    for (int i = 0; i < instruction->outputs.count; i++) {
        pass_on(analysis, (is_loop ? instruction->inputs : instruction->blocks[0].results).items[i],
                instruction->outputs.items[i], inner);
        pass_on(analysis, instruction->blocks[1].results.items[i], instruction->outputs.items[i],
                context);
    }
    visit_block(analysis, &instruction->blocks[1], context);
    visit_block(analysis, &instruction->blocks[0], inner);
}

static void visit_block(Analysis *analysis, const Block *block, Mask context) {
    for (int i = block->instructions.count - 1; i >= 0; i--) {
        const Instruction *instruction = block->instructions.items[i];
        if (instruction->blocks)
            visit_control(analysis, instruction, context);
        else
            visit_plain(analysis, instruction, context);
    }
}

const Reads *find_reads(Spec *spec, const Function *function, int wanted, Mask targets) {
    Analysis analysis = {spec, function, wanted,
                         NEW_ARRAY(spec->arena, Reads, function->value_count), true};
    EACH(result, function->body.results)
        note(&analysis, result, (Reads){targets, 0});
    while (analysis.changed) {
        analysis.changed = false;
        visit_block(&analysis, &function->body, targets);
    }
    return analysis.reads;
}

Mask op_metadata_parameters(Spec *spec, Op *op) {
    if (was_asked(spec, op, FOUND_METADATA))
        return op->findings->metadata_parameters;
    const Function *body = is_composite(op) ? op_body(spec, op) : NULL;
    const Reads *reads = body ? find_reads(spec, body, -1, 1) : NULL;
    Mask metadata = reads ? 0 : op_facts(op)->metadata;
    for (int i = 0; reads && i < body->parameters.count; i++)
        metadata |= reads[i].values ? 0 : bit(i);
    return op->findings->metadata_parameters = metadata & tensors_among(op->signature->parameters);
}

SavedTensors find_saved_tensors(Spec *spec, const Op *op, const Formula *formula) {
    SavedTensors saved = {0};
    const Function *function = without_calls(spec->diagnostics, formula->function, formula->key);
    if (!function)
        return saved;
    const Reads *reads =
        find_reads(spec, function, layout_of(op).wanted, mask_of(formula->targets));
    for (int i = 0; i < layout_of(op).seeds; i++) {
        Value *tensor = function->parameters.items[i];
        if (holds_tensors(tensor->type) && reads[i].values)
            PUSH(spec->arena, saved.whole, tensor);
        else if (holds_tensors(tensor->type) && reads[i].metadata)
            PUSH(spec->arena, saved.metadata, tensor);
    }
    return saved;
}

bool reads_parameter(Arena *arena, const Function *function, int index) {
    bool *marks = NEW_ARRAY(arena, bool, function->value_count);
    marks[function->parameters.items[index]->id] = true;
    return find_instruction(&function->body, reads_marked, marks) ||
           any_marked(marks, function->body.results);
}
