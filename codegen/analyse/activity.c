/* Which values a gradient can pass through. */
#include "analyse/analyse.h"
#include "lower/lower.h"

typedef struct {
    Spec *spec;
    Mask *sources;
    const Mask *given;
    bool changed;
} Analysis;

bool passes_gradient(Spec *spec, const Instruction *instruction, int input) {
    if (!holds_tensors(instruction->inputs.items[input]->type))
        return false;
    if (!instruction->op)
        return instruction->outputs.count == 1 &&
               holds_tensors(instruction->outputs.items[0]->type);
    Op *op = instruction->op;
    if (op->derivative) {
        lower_derivative(spec, op->derivative);
        if ((op->derivative->inputs | op->derivative->non_differentiable) & bit(input))
            return op->derivative->inputs & bit(input);
    }
    return op->promotion != PROMOTE_BOOL && can_be_floating(op, bit(input)) &&
           !(op_metadata_parameters(spec, op) & bit(input));
}

static Mask sources_of(const Analysis *analysis, const Value *value) {
    return is_constant(value) ? 0 : analysis->sources[value->id];
}

static void add_sources(Analysis *analysis, const Value *value, Mask sources) {
    if (analysis->given[value->id] || !holds_tensors(value->type))
        return;
    analysis->changed |= sources & ~analysis->sources[value->id];
    analysis->sources[value->id] |= sources;
}

static void visit_block(Analysis *analysis, const Block *block);

static void visit_control(Analysis *analysis, const Instruction *instruction) {
    Values first = instruction->kind == INSTRUCTION_LOOP ? instruction->inputs
                                                         : instruction->blocks[0].results;
    for (int i = 0; instruction->kind == INSTRUCTION_LOOP && i < first.count; i++)
        add_sources(analysis, instruction->outputs.items[i], sources_of(analysis, first.items[i]));
    visit_block(analysis, &instruction->blocks[0]);
    visit_block(analysis, &instruction->blocks[1]);
    for (int i = 0; i < first.count; i++)
        add_sources(analysis, instruction->outputs.items[i],
                    sources_of(analysis, first.items[i]) |
                        sources_of(analysis, instruction->blocks[1].results.items[i]));
}

static void visit_plain(Analysis *analysis, const Instruction *instruction) {
    Mask sources = 0;
    for (int i = 0; i < instruction->inputs.count; i++)
        if (sources_of(analysis, instruction->inputs.items[i]) &&
            passes_gradient(analysis->spec, instruction, i))
            sources |= sources_of(analysis, instruction->inputs.items[i]);
    const Derivative *entry = instruction->op ? instruction->op->derivative : NULL;
    for (int i = 0; sources && i < instruction->outputs.count; i++)
        if (!entry || entry->outputs & bit(i))
            add_sources(analysis, instruction->outputs.items[i], sources);
}

static void visit_block(Analysis *analysis, const Block *block) {
    EACH(instruction, block->instructions)
        (instruction->blocks ? visit_control : visit_plain)(analysis, instruction);
}

const Mask *find_sources(Spec *spec, const Function *function, const Mask *given) {
    Analysis analysis = {spec, NEW_ARRAY(spec->arena, Mask, function->value_count), given, true};
    memcpy(analysis.sources, given, (size_t)function->value_count * sizeof *given);
    while (analysis.changed) {
        analysis.changed = false;
        visit_block(&analysis, &function->body);
    }
    return analysis.sources;
}

Mask *parameters_as_sources(Arena *arena, const Function *function, int first, Mask chosen) {
    Mask *given = NEW_ARRAY(arena, Mask, function->value_count);
    for (int i = 0; i < 8 * (int)sizeof chosen && first + i < function->parameters.count; i++) {
        const Value *parameter = function->parameters.items[first + i];
        given[parameter->id] = holds_tensors(parameter->type) ? chosen & bit(i) : 0;
    }
    return given;
}

Mask find_active_results(Spec *spec, const Function *function) {
    const Mask *sources =
        find_sources(spec, function, parameters_as_sources(spec->arena, function, 0, ~(Mask)0));
    Values results = function->body.results;
    Mask active = 0;
    for (int i = 0; i < results.count && i < 8 * (int)sizeof active; i++)
        active |= is_active(sources, results.items[i]) ? bit(i) : 0;
    return active;
}
