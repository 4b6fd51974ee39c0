#include "ir/part.h"

#include "support/map.h"

static bool add_reads(const Instruction *instruction, void *context) {
    int *reads = context;
    for (int i = 0; i < read_list_count(instruction); i++) {
        Values values = read_list(instruction, i);
        EACH(value, values)
            if (!is_constant(value))
                reads[value->id]++;
    }
    return false;
}

const int *count_reads(Arena *arena, const Function *function) {
    int *reads = NEW_ARRAY(arena, int, function->value_count);
    find_instruction(&function->body, add_reads, reads);
    add_reads(&(Instruction){.inputs = function->body.results}, reads);
    return reads;
}

typedef struct {
    Arena *arena;
    Map known;
    Values found;
} Search;

static bool note_outputs(const Instruction *instruction, void *context) {
    Search *search = context;
    EACH(output, instruction->outputs)
        map_set(search->arena, &search->known, output, output);
    return false;
}

static bool add_unknown_reads(const Instruction *instruction, void *context) {
    Search *search = context;
    for (int i = 0; i < read_list_count(instruction); i++) {
        Values values = read_list(instruction, i);
        EACH(value, values) {
            if (!is_constant(value) && !map_get(&search->known, value)) {
                map_set(search->arena, &search->known, value, value);
                PUSH(search->arena, search->found, value);
            }
        }
    }
    return false;
}

Values free_values(Arena *arena, Instructions instructions) {
    Search search = {.arena = arena};
    find_instruction(&(Block){.instructions = instructions}, note_outputs, &search);
    find_instruction(&(Block){.instructions = instructions}, add_unknown_reads, &search);
    return search.found;
}

/* A map from each output of a part's instructions to an int: how often it is read outside those
 * that have been visited. */
static bool discount_reads(const Instruction *instruction, void *outer_reads) {
    for (int i = 0; i < read_list_count(instruction); i++) {
        Values values = read_list(instruction, i);
        EACH(value, values) {
            int *count = map_get(outer_reads, value);
            if (count)
                --*count;
        }
    }
    return false;
}

static bool is_read_outside(const Map *outer_reads, const Value *value) {
    return *(const int *)map_get(outer_reads, value) > 0;
}

Part make_part(Arena *arena, Instructions instructions, const int *reads, const bool *can_give) {
    Part part = {.instructions = instructions, .inputs = free_values(arena, instructions)};
    Map outer_reads = {0};
    EACH(instruction, instructions) {
        EACH(output, instruction->outputs) {
            int *count = NEW(arena, int);
            *count = reads[output->id];
            map_set(arena, &outer_reads, output, count);
        }
    }
    bool *is_repeated = NEW_ARRAY(arena, bool, instructions.count);
    for (int i = instructions.count - 1; i >= 0; i--) {
        EACH(output, instructions.items[i]->outputs)
            is_repeated[i] |= is_read_outside(&outer_reads, output) && !can_give[output->id];
        if (!is_repeated[i])
            find_within(instructions.items[i], discount_reads, &outer_reads);
    }
    for (int i = 0; i < instructions.count; i++) {
        if (is_repeated[i])
            PUSH(arena, part.repeated, instructions.items[i]);
        EACH(output, instructions.items[i]->outputs)
            if (!is_repeated[i] && is_read_outside(&outer_reads, output))
                PUSH(arena, part.outputs, output);
    }
    return part;
}

static Values copies_of(Arena *arena, const Map *copies, Values values) {
    Values found = copy_values(arena, values.items, values.count);
    for (int i = 0; i < values.count; i++)
        if (!is_constant(values.items[i]))
            found.items[i] = map_get(copies, values.items[i]);
    return found;
}

static void copy_block(Builder builder, Map *copies, const Block *block) {
    EACH(instruction, block->instructions) {
        Instruction *copy = add_instruction(&builder, instruction->kind, (Values){0});
        Block *blocks = copy->blocks;
        *copy = *instruction;
        copy->inputs = copies_of(builder.arena, copies, instruction->inputs);
        copy->outputs = (Values){0};
        copy->blocks = blocks;
        EACH(output, instruction->outputs) {
            add_output(&builder, copy, output->type)->name = output->name;
            map_set(builder.arena, copies, output, LAST(copy->outputs));
        }
        for (int i = 0; i < block_count(instruction); i++) {
            Builder inside = builder;
            inside.block = &blocks[i];
            copy_block(inside, copies, &instruction->blocks[i]);
        }
    }
    builder.block->results = copies_of(builder.arena, copies, block->results);
}

Function *part_as_function(Arena *arena, const char *name, const Part *part) {
    Builder builder = start_function(arena, name, (Span){0});
    Map copies = {0};
    EACH(input, part->inputs)
        map_set(arena, &copies, input, add_function_parameter(&builder, input->name, input->type));
    copy_block(builder, &copies, &(Block){part->instructions, part->outputs});
    return builder.function;
}

Instruction *add_shortcut(Builder *builder, const Part *part, Value *condition) {
    Arena *arena = builder->arena;
    Instruction *branch = add_instruction(builder, INSTRUCTION_IF, VALUES(arena, condition));
    Map copies = {0};
    EACH(input, part->inputs)
        map_set(arena, &copies, input, input);
    Builder inside = *builder;
    inside.block = &branch->blocks[1];
    copy_block(inside, &copies, &(Block){part->instructions, part->outputs});
    EACH(output, part->outputs) {
        output->instruction = branch;
        PUSH(arena, branch->outputs, output);
    }
    EACH(instruction, part->repeated)
        PUSH(arena, builder->block->instructions, instruction);
    return branch;
}
