/* Which ops can be traced, as far as that shows without their arguments. */
#include "trace/tracer.h"

typedef struct {
    Tracer *tracer;
    Map *known;
    Coverage *is_constant; /* for each value of the body: when it does not come from the data */
} Survey;

static Coverage of_block(const Survey *survey, const Block *block);

static Coverage least(Coverage left, Coverage right) {
    return left < right ? left : right;
}

static Coverage either(Coverage left, Coverage right) {
    return left == right ? left : COVERAGE_PARTIAL;
}

static Coverage constancy(const Survey *survey, const Value *value) {
    return value->id < 0 ? COVERAGE_WHOLE : survey->is_constant[value->id];
}

/* No traced tensor is complex or sparse. */
static bool is_never_true(const Value *value) {
    return is_primitive(value->instruction, PRIMITIVE_IS_COMPLEX) ||
           is_primitive(value->instruction, PRIMITIVE_IS_SPARSE);
}

/* What an op does with no elements does not count. */
static bool asks_for_elements(const Instruction *test) {
    return is_primitive(test, PRIMITIVE_GREATER) &&
           is_primitive(test->inputs.items[0]->instruction, PRIMITIVE_NUMEL) &&
           is_literal(test->inputs.items[1], LITERAL_INT) &&
           !test->inputs.items[1]->literal.integer;
}

static bool makes_complex(const Instruction *instruction) {
    bool does = false;
    EACH(input, instruction->inputs)
        does |= is_literal(input, LITERAL_SYMBOL) && starts_with(input->literal.string, "complex");
    return does && is_primitive(instruction, PRIMITIVE_PROMOTE_TYPES);
}

static Coverage of_branch(const Survey *survey, const Instruction *instruction) {
    const Block *first = &instruction->blocks[0];
    const Block *second = &instruction->blocks[1];
    first = is_never_true(instruction->inputs.items[0]) || block_raises(first) ? second : first;
    second = asks_for_elements(instruction->inputs.items[0]->instruction) || block_raises(second)
                 ? first
                 : second;
    Coverage coverage = of_block(survey, first);
    coverage = second == first ? coverage : either(coverage, of_block(survey, second));
    for (int i = 0; i < instruction->outputs.count; i++)
        survey->is_constant[instruction->outputs.items[i]->id] =
            either(constancy(survey, first->results.items[i]),
                   constancy(survey, second->results.items[i]));
    return coverage;
}

static bool is_built_in(const Op *op) {
    return op->element || find_traced_kernel(op);
}

/* Sizes, and what decides them, must be constant. */
static Coverage of_call(const Survey *survey, const Instruction *call) {
    Coverage coverage = is_built_in(call->op)
                            ? COVERAGE_WHOLE
                            : coverage_of(survey->tracer, survey->known, call->op);
    for (int i = 0; i < call->inputs.count; i++) {
        const Value *input = call->inputs.items[i];
        if (op_facts(call->op)->sizing & bit(i) ||
            (is_list(input->type) && !holds_tensors(input->type)))
            coverage = least(coverage, constancy(survey, input));
    }
    return coverage;
}

static Coverage of_block(const Survey *survey, const Block *block) {
    Coverage coverage = COVERAGE_WHOLE;
    EACH(instruction, block->instructions) {
        bool reads_elements = instruction->kind != INSTRUCTION_PRIMITIVE ||
                              primitive_class(instruction->primitive) != METADATA;
        Coverage inputs = COVERAGE_WHOLE;
        for (int i = 0; reads_elements && i < instruction->inputs.count; i++)
            inputs = least(inputs, constancy(survey, instruction->inputs.items[i]));
        for (int i = 0; i < instruction->outputs.count; i++)
            survey->is_constant[instruction->outputs.items[i]->id] =
                instruction->kind == INSTRUCTION_LOOP
                    ? constancy(survey, instruction->inputs.items[i])
                    : inputs;
        if (makes_complex(instruction))
            coverage = COVERAGE_NONE;
        else if (instruction->kind == INSTRUCTION_OP)
            coverage = least(coverage, of_call(survey, instruction));
        else if (instruction->kind == INSTRUCTION_IF)
            coverage = least(coverage, of_branch(survey, instruction));
        else if (instruction->kind == INSTRUCTION_LOOP)
            coverage =
                least(coverage, either(COVERAGE_WHOLE, of_block(survey, &instruction->blocks[1])));
    }
    return coverage;
}

Coverage coverage_of(Tracer *tracer, Map *known, Op *op) {
    op = op->functional ? op->functional : op->transformed ? op->transformed : op;
    if (op_facts(op)->sizing & tensors_among(op->signature->parameters))
        return COVERAGE_NONE;
    if (is_built_in(op))
        return COVERAGE_WHOLE;
    Coverage *coverage = map_get(known, op);
    if (coverage)
        return *coverage;
    const Function *body = program_of(tracer, op)->body;
    if (!body)
        return COVERAGE_NONE;
    coverage = NEW(tracer->arena, Coverage);
    *coverage = COVERAGE_WHOLE; /* for its calls of itself */
    map_set(tracer->arena, known, op, coverage);
    Survey survey = {tracer, known, NEW_ARRAY(tracer->arena, Coverage, body->value_count)};
    EACH(parameter, body->parameters)
        survey.is_constant[parameter->id] =
            holds_tensors(parameter->type) ? COVERAGE_NONE : COVERAGE_WHOLE;
    return *coverage = of_block(&survey, &body->body);
}
