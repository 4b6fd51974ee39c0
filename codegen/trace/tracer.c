/* Failures at build time, checks at run time, and going back to try another way. */
#include "trace/tracer.h"

#include "nest/code.h"
#include "nest/plan.h"
#include "support/limits.h"

void restart_tracer(Tracer *tracer, Span place, int64_t work_limit) {
    Graph *graph = tracer->graph = NEW(tracer->arena, Graph);
    graph->arena = tracer->arena;
    graph->origin = &tracer->context.doing;
    tracer->context = (Context){.tape = NEW(tracer->arena, Tape),
                                .status = integer_scalar(graph, 0),
                                .path = truth_scalar(graph, true),
                                .place = place};
    tracer->work_limit = work_limit;
    tracer->instructions_run = 0;
    tracer->routines.count = tracer->writes.count = 0;
}

Bookmark bookmark(const Tracer *tracer) {
    return (Bookmark){tracer->context, tracer->context.tape->count, tracer->writes.count,
                      tracer->checks.count};
}

void undo_writes(Tracer *tracer, int count) {
    for (; tracer->writes.count > count; tracer->writes.count--)
        LAST(tracer->writes)->cell->contents = LAST(tracer->writes)->before;
}

void go_back(Tracer *tracer, Bookmark mark) {
    tracer->context = mark.context;
    tracer->context.tape->count = mark.steps;
    tracer->checks.count = mark.checks;
    undo_writes(tracer, mark.writes);
}

bool attempt(Tracer *tracer, void (*action)(Tracer *, void *), void *context) {
    const Bookmark mark = bookmark(tracer);
    jmp_buf recovery;
    if (setjmp(recovery)) {
        go_back(tracer, mark);
        return false;
    }
    tracer->context.recovery = &recovery;
    action(tracer, context);
    tracer->context.recovery = mark.context.recovery;
    return true;
}

static Check describe(Tracer *tracer, const char *problem) {
    const char *doing = tracer->context.doing;
    return (Check){tracer->context.place,
                   doing ? format(tracer->arena, "%s: %s", doing, problem) : problem};
}

void fail_again(Tracer *tracer, Check failure) {
    tracer->failure = failure;
    longjmp(*tracer->context.recovery, 1);
}

void fail(Tracer *tracer, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    const char *problem = format_list(tracer->arena, pattern, arguments);
    va_end(arguments);
    fail_again(tracer, describe(tracer, problem));
}

void check_work(Tracer *tracer) {
    enum { INSTRUCTIONS_PER_UNIT_OF_WORK = 100 };
    int64_t limit = tracer->work_limit;
    if (limit && (tracer->graph->work > limit ||
                  tracer->instructions_run > INSTRUCTIONS_PER_UNIT_OF_WORK * limit))
        fail(tracer, "it is too large to be written without loops");
    if (tracer->instructions_run > MAX_TRACED_INSTRUCTIONS)
        fail(tracer, "it takes more than %d steps to compile", MAX_TRACED_INSTRUCTIONS);
}

Scalar *shallow(Tracer *tracer, Scalar *scalar) {
    enum { LARGEST = 512 };
    if (scalar->size <= LARGEST || scalar->has_axes)
        return scalar;
    return read_array(tracer->graph, formula_array(tracer->graph, (Shape){0}, scalar), NULL);
}

void add_status(Tracer *tracer, Scalar *status) {
    Graph *graph = tracer->graph;
    Scalar *earlier = tracer->context.status;
    Scalar *is_well = COMBINE(graph, EQUAL, earlier, integer_scalar(graph, 0));
    if (!is_exactly(status, 0))
        tracer->context.status = shallow(tracer, select_scalar(graph, is_well, status, earlier));
}

void add_check(Tracer *tracer, Scalar *has_failed, const char *problem) {
    Graph *graph = tracer->graph;
    if (is_exactly(has_failed, 0))
        return;
    Check check = describe(tracer, problem);
    int number = 1;
    EACH(known, tracer->checks) {
        if (known.place.text == check.place.text && known.place.start == check.place.start &&
            same(known.problem, check.problem))
            break;
        number++;
    }
    if (number > tracer->checks.count)
        PUSH(tracer->arena, tracer->checks, check);
    add_status(tracer, select_scalar(graph, has_failed, integer_scalar(graph, number),
                                     integer_scalar(graph, 0)));
}

void check_elements(Tracer *tracer, Shape shape, Scalar *has_failed, const char *problem) {
    Graph *graph = tracer->graph;
    Array *any = reduction_array(graph, shape, 0, JOIN_MAXIMUM, has_failed);
    Scalar *fails = evaluated(tracer, read_array(graph, any, NULL));
    if (is_exactly(fails, 1))
        fail(tracer, "%s", problem);
    add_check(tracer, fails, problem);
}

bool is_cheap_to_evaluate(Tracer *tracer, Arrays roots) {
    enum { MOST_POINTS = 1 << 18 };
    Arrays arrays = order_arrays(tracer->graph, roots, &(Map){0});
    double points = 0;
    EACH(array, arrays)
        points += (double)count_elements(array->domain);
    return points <= MOST_POINTS;
}

Scalar *evaluated(Tracer *tracer, Scalar *scalar) {
    if (scalar->is_data || scalar->counters || is_known(scalar))
        return scalar;
    Arrays roots = {0};
    Scalars reads = reads_in(tracer->graph, SCALARS(scalar));
    EACH(read, reads)
        PUSH(tracer->arena, roots, (Array *)read->subject);
    if (is_cheap_to_evaluate(tracer, roots))
        flatten_arrays(tracer->graph, (Arrays){0}, &scalar);
    return scalar;
}

void tape_step(Tracer *tracer, TapeStep step) {
    TapeStep *kept = NEW(tracer->arena, TapeStep);
    *kept = step;
    kept->place = tracer->context.place;
    PUSH(tracer->arena, *tracer->context.tape, kept);
}

Tape steps_since(const Tracer *tracer, int first) {
    Tape steps = {0};
    for (int i = first; i < tracer->context.tape->count; i++)
        PUSH(tracer->arena, steps, tracer->context.tape->items[i]);
    return steps;
}
