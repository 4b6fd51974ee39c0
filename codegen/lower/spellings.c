/* Finding the functions of spellings.dv, which is compiled into the tool. */
#include "lower/lowering.h"

static const unsigned char text[] = {
#include "spellings_text.h"
};

static void load_spellings(Spec *spec, Python *python) {
    Arena *arena = spec->arena;
    Source *source = source_from_bytes(arena, "<built-in>", (const char *)text, sizeof text);
    source->is_built_in = true;
    python->spellings_module = parse_script(spec->diagnostics, source_text(arena, source));
    EACH(definition, python->spellings_module->functions) {
        Script *script = new_script(arena, python->spellings_module, definition, NULL);
        append_callee(arena, &python->spellings, script->name,
                      (Callee){.signature = &definition->signature, .script = script});
    }
}

const Callee *find_spellings(Spec *spec, const char *name) {
    Python *python = python_of(spec);
    if (!python->spellings_module)
        load_spellings(spec, python);
    return table_get(&python->spellings, name);
}

const char *spelt_name(Spec *spec, const char *name) {
    const char *member = unqualified(name);
    const char *module =
        arena_copy(spec->arena, name, member > name ? (size_t)(member - name) - 2 : 0);
    if (!is_one_of(module, "functional special linalg fft func checkpoint"))
        return member;
    const char *joined = format(spec->arena, "%s_%s", module, member);
    bool has_namesakes = is_one_of(module, "functional special");
    return !has_namesakes || find_spellings(spec, joined) || find_callees(spec, joined) ? joined
                                                                                        : member;
}
