/* The set of generated files. It is the same for every runtime, and for every project's ops. */
#include "support/limits.h"
#include "targets/runtime/emit.h"

enum { GENERATED_VERSION = 5 };

static Writer *add_file(Arena *arena, OutputFiles *files, const char *name) {
    OutputFile *file = NEW(arena, OutputFile);
    *file = (OutputFile){.name = name, .writer.buffer.arena = arena};
    PUSH(arena, *files, file);
    line(&file->writer, BANNER " Edit the spec, not this file. */");
    return &file->writer;
}

/* All that the generator takes for granted about the runtime's headers. */
static void emit_guard(Writer *writer) {
    line(writer, "#if DV_GENERATED_VERSION != %d || DV_VERSION != DV_MAKE_VERSION(%s)",
         GENERATED_VERSION, DERIVC_VERSION_NUMBERS);
    line(writer, "#error \"derivc " DERIVC_VERSION " generated this file, but the runtime has "
                 "another version; generate it again with the runtime's own derivc\"");
    line(writer, "#endif");
    line(writer,
         "_Static_assert(DV_MAX_PARAMETERS == %d && DV_MAX_RETURNS == %d && DV_MAX_OPERANDS == %d "
         "&&",
         MAX_COMPILED_PARAMETERS, MAX_COMPILED_RETURNS, MAX_OPERANDS);
    line(writer, "                   DV_MAX_USES == %d && DV_MAX_STEPS == %d,", MAX_USES,
         MAX_STEPS);
    line(writer, "               \"the runtime has other limits than the derivc that generated "
                 "this file\");");
}

static void add_source(Arena *arena, OutputFiles *files, const char *name, const Writer *code) {
    Writer *writer = add_file(arena, files, name);
    line(writer, "#include <derivc/generated/script.h>");
    blank_line(writer);
    emit_guard(writer);
    blank_line(writer);
    emit_declarations(writer, code);
    append(&writer->buffer, buffer_text(&code->buffer));
}

static void add_table(Arena *arena, OutputFiles *files, const char *name,
                      void (*emit)(Writer *, Plans), Plans plans) {
    Writer code = {.buffer.arena = arena};
    emit(&code, plans);
    add_source(arena, files, name, &code);
}

static OutputFiles emit_extension(Spec *spec, Plans plans) {
    Arena *arena = spec->arena;
    OutputFiles files = {0};
    Writer code = {.buffer.arena = arena};
    EACH(plan, plans)
        emit_op(spec, &code, plan);
    blank_line(&code);
    emit_origins(&code, plans);
    add_source(arena, &files, concatenate(arena, spec->library, "_ops.c"), &code);
    emit_extension_header(add_file(arena, &files, concatenate(arena, spec->library, "_ops.h")),
                          plans, spec->library);
    add_table(arena, &files, concatenate(arena, spec->library, "_test.c"), emit_test_program,
              plans);
    return files;
}

OutputFiles emit_files(Spec *spec, Plans plans) {
    if (spec->library)
        return emit_extension(spec, plans);
    Arena *arena = spec->arena;
    OutputFiles files = {0};
    for (uint32_t i = 0; i < DERIVC_OP_FILES; i++) {
        Writer code = {.buffer.arena = arena};
        /* An op's file follows from its name alone, so that adding one moves no other. */
        EACH(plan, plans)
            if (hash_string(plan->op->signature->name) % DERIVC_OP_FILES == i)
                emit_op(spec, &code, plan);
        add_source(arena, &files, format(arena, "ops_%02u.c", i), &code);
    }
    emit_public_header(add_file(arena, &files, "derivc_ops.h"), plans);
    emit_kernel_header(add_file(arena, &files, "derivc_kernels.h"), plans);
    add_table(arena, &files, "registry.c", emit_registry, plans);
    add_table(arena, &files, "origins.c", emit_origins, plans);
    add_table(arena, &files, "op_tests.c", emit_tests, plans);
    return files;
}
