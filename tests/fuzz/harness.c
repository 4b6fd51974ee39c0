#include "harness.h"

#include <stdlib.h>

#include "cli/run.h"
#include "report/report.h"

static const char schemas[] =
    "- {func: 'add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor',\n"
    "   elementwise: self + alpha * other}\n"
    "- {func: 'mul.Tensor(Tensor self, Tensor other) -> Tensor', elementwise: self * other}\n"
    "- {func: 'mul.Scalar(Tensor self, Scalar other) -> Tensor', elementwise: self * other}\n"
    "- {func: 'div.Tensor(Tensor self, Tensor other) -> Tensor', elementwise: self / other}\n"
    "- {func: 'neg(Tensor self) -> Tensor', elementwise: -self}\n"
    "- {func: 'exp(Tensor self) -> Tensor', elementwise: exp(self)}\n"
    "- {func: 'gt.Scalar(Tensor self, Scalar other) -> Tensor', elementwise: self > other,\n"
    "   promote: bool}\n"
    "- {func: 'exp_(Tensor(a!) self) -> Tensor(a!)'}\n"
    "- {func: 'view(Tensor(a) self, int[] size) -> Tensor(a)', dispatch: {CPU: view_cpu}}\n"
    "- {func: 'cat(Tensor[] tensors, int dim=0) -> Tensor', dispatch: {CPU: cat_cpu}}\n"
    "- {func: 'zeros_like(Tensor self, *, ScalarType? dtype=None) -> Tensor',\n"
    "   dispatch: {CPU: zeros_like_cpu}}\n"
    "- {func: 'sort(Tensor self, int dim=-1) -> (Tensor values, Tensor indices)',\n"
    "   dispatch: {CPU: sort_cpu}}\n";

static const char script[] = "def twice(x, times: int = 2):\n"
                             "    for i in range(times):\n"
                             "        x = x + x\n"
                             "    return x\n";

static const char header[] = "Tensor helper(const Tensor& grad, int64_t dim = 0);\n";

void append_scalar(Buffer *yaml, const char *input, size_t length) {
    append(yaml, "|2-\n    ");
    for (size_t i = 0; i < length; i++) {
        append_bytes(yaml, input + i, 1);
        if (input[i] == '\n' || input[i] == '\r')
            append(yaml, "    ");
    }
    append(yaml, "\n");
}

static Source *source_of(Arena *arena, const char *path, const Buffer *text) {
    return source_from_bytes(arena, path, buffer_text(text), text->length);
}

static bool compile(Arena *arena, const Files *files, bool generating) {
    Run run = {.arena = arena, .diagnostics = {.arena = arena}, .errors = {.arena = arena}};
    run.spec = (Spec){.arena = arena, .diagnostics = &run.diagnostics, .generating = generating};
    run.options.command = generating ? COMMAND_GEN : COMMAND_CHECK;
    Sources sources = {0};
    PUSH(arena, sources, source_of(arena, "derivatives.yaml", &files->derivatives));
    PUSH(arena, sources, source_of(arena, "native_functions.yaml", &files->schemas));
    PUSH(arena, sources, source_of(arena, "script.dv", &files->script));
    Sources headers = {0};
    if (!generating)
        PUSH(arena, headers, source_of(arena, "helpers.h", &files->header));
    compile_sources(&run, sources, headers);

    Plans plans = {0};
    if (generating && run.diagnostics.error_count == 0 && plan_spec(&run, &plans) &&
        run.diagnostics.error_count == 0)
        emit_files(&run.spec, plans);
    settle_diagnostics(&run.diagnostics);
    print_text_diagnostics(&run.errors, &run.diagnostics, false);
    print_json_diagnostics(&run.errors, &run.diagnostics);
    return run.diagnostics.error_count == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static Arena arena;
    arena = (Arena){0};
    if (setjmp(arena.out_of_memory))
        abort();
    Buffer empty = {.arena = &arena};
    Files files = {empty, empty, empty, empty};
    append(&files.schemas, schemas);
    append(&files.script, script);
    append(&files.header, header);
    add_input(&files, (const char *)data, size);
    if (compile(&arena, &files, false))
        compile(&arena, &files, true);
    arena_free(&arena);
    return 0;
}
