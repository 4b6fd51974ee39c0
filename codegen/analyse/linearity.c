/* Abstract interpretation that tells whether a value is a linear function of some sources. */
#include <math.h>

#include "analyse/analyse.h"

typedef struct {
    Spec *spec;
    Linearity *known; /* by the ids of values */
    const Function *function;
    int *tests;   /* by ids: the branches on each value; NULL until it is needed */
    Mask written; /* sources that were written into some tensor in place */
    bool changed;
} Analysis;

static Linearity linearity_of(const Analysis *analysis, const Value *value) {
    if (!is_constant(value))
        return analysis->known[value->id];
    /* NaN marks where there is no derivative, and is no term of one. */
    if (value->literal.kind == LITERAL_FLOAT && isnan(value->literal.real))
        return (Linearity){.degree = DEGREE_UNKNOWN};
    bool is_zero = value->literal.kind == LITERAL_FLOAT
                       ? value->literal.real == 0
                       : value->literal.kind < LITERAL_FLOAT && value->literal.integer == 0;
    return (Linearity){.degree = is_zero ? DEGREE_ZERO : DEGREE_CONSTANT};
}

static Linearity blame(const Instruction *instruction, Mask sources, Cause cause) {
    return (Linearity){DEGREE_NONLINEAR, sources, instruction, cause};
}

static bool is_dependent(Linearity linearity) {
    return linearity.degree >= DEGREE_LINEAR;
}

static Linearity sum_of(const Instruction *instruction, Linearity left, Linearity right) {
    Linearity sum = left.degree >= right.degree ? left : right;
    sum.sources = left.sources | right.sources;
    bool has_constant = left.degree == DEGREE_CONSTANT || right.degree == DEGREE_CONSTANT;
    return sum.degree == DEGREE_LINEAR && has_constant
               ? blame(instruction, sum.sources, BECAUSE_OF_CONSTANT_TERM)
               : sum;
}

/* The sets of inputs in which a primitive is linear; 0 for no further set. */
static void find_linear_sets(const Instruction *instruction, Mask sets[2]) {
    switch (instruction->primitive) {
    case PRIMITIVE_ADD:
    case PRIMITIVE_SUBTRACT:
    case PRIMITIVE_APPEND:
    case PRIMITIVE_CONCATENATE:
        sets[0] = bit(0) | bit(1);
        break;
    case PRIMITIVE_MULTIPLY:
        sets[0] = bit(0);
        sets[1] = bit(1);
        break;
    case PRIMITIVE_SELECT:
        sets[0] = bit(1) | bit(2);
        break;
    case PRIMITIVE_SET:
    case PRIMITIVE_INSERT:
        sets[0] = bit(0) | bit(2);
        break;
    case PRIMITIVE_LIST:
        sets[0] = ~(Mask)0;
        break;
    case PRIMITIVE_CONVERT: {
        const Type *type = instruction->outputs.items[0]->type;
        sets[0] = type == &bool_type || type == &int_type ? 0 : bit(0);
        break;
    }
    case PRIMITIVE_DIVIDE:
    case PRIMITIVE_NEGATE:
    case PRIMITIVE_CONJUGATE:
    case PRIMITIVE_WRAP_NUMBER:
    case PRIMITIVE_COPY:
    case PRIMITIVE_GET:
    case PRIMITIVE_SLICE:
    case PRIMITIVE_REMOVE:
    case PRIMITIVE_REPEAT:
        sets[0] = bit(0);
        break;
    default:
        break;
    }
}

/* The sum over the inputs of one set, and through `outside` what the other inputs are. */
static Linearity apply_set(const Analysis *analysis, const Instruction *instruction, Mask set,
                           Mask ignored, Linearity *outside) {
    Linearity inside = {.degree = DEGREE_ZERO};
    *outside = inside;
    for (int i = 0; i < instruction->inputs.count; i++) {
        Linearity input = linearity_of(analysis, instruction->inputs.items[i]);
        Mask position = bit(i < 63 ? i : 63);
        if (set & position)
            inside = sum_of(instruction, inside, input);
        else if (!(ignored & position) && is_dependent(input))
            *outside = sum_of(instruction, *outside, input);
    }
    return inside;
}

/* An op is linear if, for one of its sets, nothing outside the set depends on a source. */
static Linearity apply_sets(const Analysis *analysis, const Instruction *instruction,
                            const Mask *sets, int count, Mask ignored) {
    Linearity all;
    apply_set(analysis, instruction, 0, ignored, &all);
    Linearity result = is_dependent(all) ? all : (Linearity){.degree = DEGREE_CONSTANT};
    bool is_product = false;
    for (int i = 0; i < count; i++) {
        Linearity outside;
        Linearity inside = apply_set(analysis, instruction, sets[i], ignored, &outside);
        if (inside.degree == DEGREE_ZERO || (is_dependent(inside) && !is_dependent(outside)))
            return inside;
        is_product |= count > 1 && is_dependent(inside);
    }
    return result.degree == DEGREE_LINEAR
               ? blame(instruction, all.sources,
                       is_product ? BECAUSE_OF_PRODUCT : BECAUSE_OF_FUNCTION)
               : result;
}

/* A list that grows is no sum. If only some items depend on a source, nothing is known of any one.
 */
static Linearity gather_items(const Analysis *analysis, const Instruction *instruction) {
    Mask sets[2] = {0};
    find_linear_sets(instruction, sets);
    Linearity items = apply_sets(analysis, instruction, sets, sets[0] != 0, 0);
    return items.culprit == instruction && items.cause == BECAUSE_OF_CONSTANT_TERM &&
                   instruction->primitive != PRIMITIVE_LIST
               ? (Linearity){.degree = DEGREE_UNKNOWN, .sources = items.sources}
               : items;
}

static Linearity apply_primitive(const Analysis *analysis, const Instruction *instruction) {
    if (primitive_class(instruction->primitive) == METADATA)
        return (Linearity){.degree = DEGREE_CONSTANT};
    if (instruction->outputs.count == 1 && is_list(instruction->outputs.items[0]->type))
        return gather_items(analysis, instruction);
    Mask sets[2] = {0};
    find_linear_sets(instruction, sets);
    return apply_sets(analysis, instruction, sets, (sets[0] != 0) + (sets[1] != 0), 0);
}

static Linearity apply_call(const Analysis *analysis, const Instruction *instruction) {
    const Facts *facts =
        instruction->op ? op_facts(instruction->op) : guessed_facts(analysis->spec, instruction);
    if (has_trait(facts, TRAIT_ZERO))
        return (Linearity){.degree = DEGREE_ZERO};
    if (instruction->kind == INSTRUCTION_OPAQUE && same(instruction->name, "quiet_NaN"))
        return (Linearity){.degree = DEGREE_UNKNOWN};
    Mask ignored = instruction->op ? op_metadata_parameters(analysis->spec, instruction->op) : 0;
    ignored |= facts->metadata;
    if (facts->knows_linearity)
        return apply_sets(analysis, instruction, facts->linear_in.items, facts->linear_in.count,
                          ignored);
    Mask declared = instruction->op ? declared_linear_inputs(instruction->op) : 0;
    Linearity result = apply_sets(analysis, instruction, &declared, declared != 0, ignored);
    /* Nothing is claimed about a function that we do not know, nor that it adds a list's items. */
    bool is_guess = result.culprit == instruction ||
                    (!declared && is_primitive(result.culprit, PRIMITIVE_LIST));
    return is_guess ? (Linearity){.degree = DEGREE_UNKNOWN, .sources = result.sources} : result;
}

static void visit_block(Analysis *analysis, const Block *block);

static void set(Analysis *analysis, const Value *value, Linearity linearity) {
    Linearity *known = &analysis->known[value->id];
    analysis->changed |= linearity.degree > known->degree || linearity.sources & ~known->sources;
    linearity.sources |= known->sources;
    if (linearity.degree >= known->degree)
        *known = linearity;
    known->sources = linearity.sources;
}

/* Whether the value is simply made of arguments that are not tensors. */
static bool is_made_of_options(const Value *value, int depth) {
    if (!value->instruction)
        return !holds_tensors(value->type) && value->type->kind != TYPE_OPAQUE;
    bool is_made = value->instruction->kind == INSTRUCTION_PRIMITIVE && depth > 0;
    EACH(input, value->instruction->inputs)
        is_made = is_made && is_made_of_options(input, depth - 1);
    return is_made;
}

static const Value *tested_by(const Instruction *branch) {
    const Value *condition = branch->inputs.items[0];
    return is_primitive(condition->instruction, PRIMITIVE_NOT)
               ? condition->instruction->inputs.items[0]
               : condition;
}

static bool count_test(const Instruction *instruction, void *tests) {
    if (instruction->kind == INSTRUCTION_IF && !is_constant(tested_by(instruction)))
        ((int *)tests)[tested_by(instruction)->id]++;
    return false;
}

/* Whether a caller can have either side, whatever the other branches do. Two on one option may
 * merely swap the factors of a product. */
static bool is_free_choice(Analysis *analysis, const Instruction *instruction) {
    if (instruction->kind != INSTRUCTION_IF || !is_made_of_options(instruction->inputs.items[0], 3))
        return false;
    if (!analysis->tests) {
        analysis->tests =
            NEW_ARRAY(entry_arena(analysis->spec), int, analysis->function->value_count);
        find_instruction(&analysis->function->body, count_test, analysis->tests);
    }
    return is_constant(tested_by(instruction)) || analysis->tests[tested_by(instruction)->id] == 1;
}

static void visit_control(Analysis *analysis, const Instruction *instruction) {
    bool is_loop = instruction->kind == INSTRUCTION_LOOP;
    for (int i = 0; is_loop && i < instruction->outputs.count; i++)
        set(analysis, instruction->outputs.items[i],
            linearity_of(analysis, instruction->inputs.items[i]));
    visit_block(analysis, &instruction->blocks[0]);
    visit_block(analysis, &instruction->blocks[1]);
    Linearity condition = linearity_of(
        analysis, (is_loop ? instruction->blocks[0].results : instruction->inputs).items[0]);
    for (int i = 0; i < instruction->outputs.count; i++) {
        Linearity joined = sum_of(
            instruction,
            linearity_of(analysis,
                         (is_loop ? instruction->inputs : instruction->blocks[0].results).items[i]),
            linearity_of(analysis, instruction->blocks[1].results.items[i]));
        /* A side that ignores the sources may be one that is taken only when they are zero. */
        if ((joined.culprit == instruction && !is_free_choice(analysis, instruction)) ||
            (is_dependent(condition) && joined.degree != DEGREE_NONLINEAR))
            joined = (Linearity){.degree = DEGREE_UNKNOWN,
                                 .sources = joined.sources | condition.sources};
        set(analysis, instruction->outputs.items[i], joined);
    }
}

static void visit_block(Analysis *analysis, const Block *block) {
    EACH(instruction, block->instructions) {
        if (instruction->blocks) {
            visit_control(analysis, instruction);
        } else if (instruction->outputs.count) {
            Linearity linearity = instruction->kind == INSTRUCTION_PRIMITIVE
                                      ? apply_primitive(analysis, instruction)
                                      : apply_call(analysis, instruction);
            if (instruction->mutates)
                analysis->written |= linearity.sources;
            EACH(output, instruction->outputs)
                set(analysis, output, linearity);
        }
    }
}

static bool is_loop(const Instruction *instruction, void *context) {
    (void)context;
    return instruction->kind == INSTRUCTION_LOOP;
}

const Linearity *find_linearity(Spec *spec, const Function *function, int first, Mask sources) {
    Analysis analysis = {.spec = spec,
                         .function = function,
                         .known = NEW_ARRAY(entry_arena(spec), Linearity, function->value_count)};
    for (int i = 0; i < function->parameters.count; i++) {
        Mask source = i >= first && i - first < 64 ? sources & bit(i - first) : 0;
        analysis.known[function->parameters.items[i]->id] =
            (Linearity){.degree = source ? DEGREE_LINEAR : DEGREE_CONSTANT, .sources = source};
    }
    bool repeats = find_instruction(&function->body, is_loop, NULL);
    do {
        analysis.changed = false;
        visit_block(&analysis, &function->body);
    } while (repeats && analysis.changed);

    Linearity *results = NEW_ARRAY(entry_arena(spec), Linearity, function->body.results.count);
    for (int i = 0; i < function->body.results.count; i++) {
        results[i] = linearity_of(&analysis, function->body.results.items[i]);
        /* What was written in place may have reached the result through a view. */
        if (analysis.written & ~results[i].sources)
            results[i] = (Linearity){.degree = DEGREE_UNKNOWN,
                                     .sources = results[i].sources | analysis.written};
    }
    return results;
}
