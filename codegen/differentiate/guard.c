/* Computes for each gradient only what it needs, which also decides what is saved for it. */
#include <stdlib.h>

#include "differentiate/entry.h"

typedef struct {
    Mask serves;   /* the gradients that any of its readers serves */
    Mask lacking;  /* those that some reader does not */
    Value *stands; /* what stands for it outside its guard */
} Usage;

typedef struct {
    Usage *values;
    Mask serves; /* of the instruction that is being visited */
} Usages;

typedef struct {
    Instruction *instruction;
    Mask serves;
    int position;
} Placed;

static bool note_reads(const Instruction *instruction, void *context) {
    Usages *usages = context;
    for (int i = 0; i < read_list_count(instruction); i++) {
        Values values = read_list(instruction, i);
        EACH(value, values) {
            if (!is_constant(value)) {
                usages->values[value->id].serves |= usages->serves;
                usages->values[value->id].lacking |= ~usages->serves;
            }
        }
    }
    return false;
}

static bool rename_reads(const Instruction *instruction, void *context) {
    const Usage *usages = context;
    for (int i = 0; i < read_list_count(instruction); i++) {
        Values values = read_list(instruction, i);
        for (int k = 0; k < values.count; k++)
            if (!is_constant(values.items[k]) && usages[values.items[k]->id].stands)
                values.items[k] = usages[values.items[k]->id].stands;
    }
    return false;
}

/* An instruction serves all that its readers serve, so the widest sets come first. */
static int compare_places(const void *left, const void *right) {
    const Placed *a = left;
    const Placed *b = right;
    if (count_bits(a->serves) != count_bits(b->serves))
        return count_bits(b->serves) - count_bits(a->serves);
    return a->serves != b->serves ? (a->serves < b->serves ? -1 : 1) : a->position - b->position;
}

static Placed *place_instructions(Arena *arena, const Function *function, Mask targets,
                                  const Mask *owners, Usages *usages) {
    Instructions instructions = function->body.instructions;
    Placed *places = NEW_ARRAY(arena, Placed, instructions.count);
    Mask rest = targets;
    EACH(result, function->body.results) {
        if (!is_constant(result)) {
            usages->values[result->id].serves |= bit(first_bit(rest));
            usages->values[result->id].lacking = ~(Mask)0;
        }
        rest &= rest - 1;
    }
    for (int i = instructions.count - 1; i >= 0; i--) {
        usages->serves = 0;
        EACH(output, instructions.items[i]->outputs)
            usages->serves |= usages->values[output->id].serves;
        if (function->mutates ||
            (!usages->serves && find_within(instructions.items[i], has_effect, NULL)))
            usages->serves |= owners ? owners[i] : targets;
        if (usages->serves)
            find_within(instructions.items[i], note_reads, usages);
        places[i] = (Placed){instructions.items[i], usages->serves, i};
    }
    qsort(places, (size_t)instructions.count, sizeof *places, compare_places);
    return places;
}

static void add_guard(Builder *builder, Value *const *flags, Instructions instructions, Mask serves,
                      Usage *usages) {
    Value *condition = flags[first_bit(serves)];
    for (Mask rest = serves & (serves - 1); rest; rest &= rest - 1)
        condition = PRIMITIVE(builder, BIT_OR, &bool_type, condition, flags[first_bit(rest)]);
    Instruction *branch =
        add_instruction(builder, INSTRUCTION_IF, VALUES(builder->arena, condition));
    branch->blocks[0].instructions = instructions;
    EACH(instruction, instructions) {
        EACH(output, instruction->outputs) {
            Usage *usage = &usages[output->id];
            if (!(usage->lacking & serves))
                continue;
            usage->stands =
                add_choice(builder, branch, output, unset_constant(builder->arena, output->type));
            usage->stands->name = output->name;
        }
    }
}

void guard_gradients(Arena *arena, Function *function, const Derivative *derivative, Mask targets,
                     const Mask *owners) {
    Usages usages = {.values = NEW_ARRAY(arena, Usage, function->value_count)};
    const Placed *places = place_instructions(arena, function, targets, owners, &usages);
    int count = function->body.instructions.count;
    Builder builder = {arena, function, &function->body, derivative->span};
    function->body.instructions = (Instructions){0};
    for (int i = 0; i < count && places[i].serves;) {
        Mask serves = places[i].serves;
        Instructions instructions = {0};
        for (; i < count && places[i].serves == serves; i++) {
            find_within(places[i].instruction, rename_reads, usages.values);
            PUSH(arena, instructions, places[i].instruction);
        }
        /* A node runs only when some gradient is wanted. */
        if (serves == targets)
            function->body.instructions = instructions;
        else
            add_guard(&builder, function->parameters.items + layout_of(derivative->op).wanted,
                      instructions, serves, usages.values);
    }
    rename_reads(&(Instruction){.inputs = function->body.results}, usages.values);
    remove_dead_code(arena, function);
    verify(arena, function, "guarding");
}
