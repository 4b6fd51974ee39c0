/* `gen --target torch`: the files of the project, both those that are printed and those that are
 * copied. */
#include "targets/torch/package.h"
#include "driver/pytorch.h"

typedef struct {
    Session *session;
    OutputFiles files;
    Table names;
} Project;

static void add_file(Project *project, const char *name, const char *text) {
    Arena *arena = project->session->arena;
    if (table_count(arena, &project->names, name))
        give_up(project->session, "--source: the project already has a '%s'; rename that file",
                name);
    OutputFile *file = NEW(arena, OutputFile);
    *file = (OutputFile){name, {.buffer.arena = arena}};
    bool is_c = ends_with(name, ".c") || ends_with(name, ".h");
    append(&file->writer.buffer, is_c ? BANNER " Edit the spec, not this file. */\n"
                                      : PYTHON_BANNER " Edit the spec, not this file.\n");
    append(&file->writer.buffer, text);
    PUSH(arena, project->files, file);
}

static const char *read_text(Project *project, const char *path) {
    const Source *source = path ? open_source(project->session, path) : NULL;
    return source ? source->bytes : "";
}

static const char *read_ours(Project *project, const char *name) {
    return read_text(project, find_python_file(project->session, name));
}

/* The runtime's headers that the text includes, and those that they do. */
static void add_headers(Project *project, const char *text) {
    static const char directive[] = "#include <derivc/";
    Arena *arena = project->session->arena;
    for (const char *at = text; (at = strstr(at, directive));) {
        at += strlen(directive);
        const char *name = format(arena, "derivc/%.*s", (int)strcspn(at, ">"), at);
        const char *place = concatenate(arena, "csrc/", name);
        if (table_get(&project->names, place))
            continue;
        const char *header = read_ours(project, concatenate(arena, "../../runtime/include/", name));
        add_file(project, place, header);
        add_headers(project, header);
    }
}

static const char *base_name(const char *path) {
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static void add_c(Project *project, const char *name, const char *text, Strings *compiled) {
    Arena *arena = project->session->arena;
    add_file(project, concatenate(arena, "csrc/", name), text);
    if (ends_with(name, ".c"))
        PUSH(arena, *compiled, python_string(arena, name));
}

/* Kernels are compiled against the headers of the runtime that they link. Returns the names of the
 * files to compile, in Python. */
static Strings add_compiled_code(Project *project, const char *tables, Plans plans,
                                 Strings sources) {
    Session *session = project->session;
    Strings compiled = {0};
    add_c(project, "tables.c", tables, &compiled);
    add_c(project, "driver.c", read_ours(project, "csrc/driver.c"), &compiled);
    const char *groups = read_ours(project, "csrc/groups.c");
    add_c(project, "groups.c", groups, &compiled);
    add_c(project, "package.h", read_ours(project, "csrc/package.h"), &compiled);
    if (!sources.count) {
        add_headers(project, tables);
        add_headers(project, groups);
        return compiled;
    }
    add_c(project, "kernels.c", read_ours(project, "csrc/kernels.c"), &compiled);
    OutputFiles files = emit_files(&session->spec, plans);
    EACH(file, files)
        if (!ends_with(file->name, "_test.c"))
            add_c(project, file->name, strchr(buffer_text(&file->writer.buffer), '\n') + 1,
                  &compiled);
    EACH(path, sources) {
        if (!ends_with(path, ".c") && !ends_with(path, ".h"))
            give_up(session, "--source takes a .c or a .h file, not '%s'", path);
        add_c(project, base_name(path), read_text(project, path), &compiled);
    }
    return compiled;
}

static void add_build_files(Project *project, Strings compiled) {
    static const char settings[] = "NAME = \"package\"\nSOURCES: list[str] = []\n";
    Session *session = project->session;
    Arena *arena = session->arena;
    const char *name = session->request.name;
    const char *script = read_ours(project, "setup.py");
    const char *at = strstr(script, settings);
    if (at)
        add_file(project, "setup.py",
                 format(arena, "%.*sNAME = \"%s\"\nSOURCES = [%s]\n%s", (int)(at - script), script,
                        name, joined(arena, compiled), at + strlen(settings)));
    else if (!session->failures.count)
        give_up(session, "derivc's own setup.py is damaged; install derivc again");
    add_file(project, "pyproject.toml",
             format(arena,
                    "[build-system]\nrequires = [\"setuptools>=70.1\"]\n"
                    "build-backend = \"setuptools.build_meta\"\n\n"
                    "[project]\nname = \"%s\"\nversion = \"0\"\nrequires-python = \">=3.10\"\n"
                    "dependencies = [\"torch>=2.9\"]\n",
                    name));
    add_file(project, "MANIFEST.in", "graft csrc\n");
}

static Package start_package(Session *session, Plans plans, Strings sources) {
    Arena *arena = session->arena;
    Package package = {.module = {.spec = &session->spec, .python.buffer.arena = arena},
                       .has_sources = sources.count > 0,
                       .fusions.buffer.arena = arena};
    EACH(plan, plans)
        map_set(arena, &package.plans, plan->op, plan);
    Ops selected = select_ops(session);
    EACH(op, selected)
        if (!op->is_internal)
            PUSH(arena, package.chosen, op);
    return package;
}

OutputFiles make_package(Session *session, Plans plans, Strings sources) {
    static const char *const modules[] = {"_groups.py",  "_ir.py",        "_native.py",
                                          "_node.py",    "_op.py",        "_private.py",
                                          "_testing.py", "_transforms.py"};
    Arena *arena = session->arena;
    const char *name = session->request.name;
    Package package = start_package(session, plans, sources);
    PackageTexts texts = print_package(&package);
    if (!settle(session))
        return (OutputFiles){0};
    if (sources.count && !package.kernels.count)
        give_up(session, "--source is for C kernels, but no op has 'dispatch: {CPU: FUNCTION}'");
    Project project = {.session = session};
    add_file(&project, format(arena, "%s/_ops.py", name), texts.ops);
    add_file(&project, format(arena, "%s/__init__.py", name), texts.init);
    add_file(&project, format(arena, "%s/py.typed", name), "");
    for (int i = 0; i < COUNT_OF(modules); i++)
        add_file(&project, format(arena, "%s/%s", name, modules[i]),
                 read_ours(&project, modules[i]));
    add_file(&project, format(arena, "tests/test_%s.py", name), texts.tests);
    add_build_files(&project, add_compiled_code(&project, texts.tables, plans, sources));
    return project.files;
}
