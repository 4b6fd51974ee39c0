#include "harness.h"

#include <stdlib.h>

#include "driver/driver.h"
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

static bool compile(Arena *arena, const Files *files, Purpose purpose) {
    Session *session = start_session(arena, (Request){.purpose = purpose});
    Sources sources = {0};
    PUSH(arena, sources, source_of(arena, "derivatives.yaml", &files->derivatives));
    PUSH(arena, sources, source_of(arena, "native_functions.yaml", &files->schemas));
    PUSH(arena, sources, source_of(arena, "script.dv", &files->script));
    Sources headers = {0};
    if (purpose == PURPOSE_LINT)
        PUSH(arena, headers, source_of(arena, "helpers.h", &files->header));
    load_sources(session, sources, headers);

    Plans plans = {0};
    if (purpose == PURPOSE_COMPILE && plan_spec(session, &plans))
        emit_files(&session->spec, plans);
    Buffer report = {.arena = arena};
    print_text_diagnostics(&report, &session->diagnostics, false);
    print_json_diagnostics(&report, &session->diagnostics);
    return session->diagnostics.error_count == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static Arena arena;
    arena = (Arena){0};
    if (setjmp(arena.abandoned))
        abort();
    Buffer empty = {.arena = &arena};
    Files files = {empty, empty, empty, empty};
    append(&files.schemas, schemas);
    append(&files.script, script);
    append(&files.header, header);
    add_input(&files, (const char *)data, size);
    if (compile(&arena, &files, PURPOSE_LINT))
        compile(&arena, &files, PURPOSE_COMPILE);
    arena_free(&arena);
    return 0;
}
