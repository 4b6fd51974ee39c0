/* The least that any reader of a spec does: takes libyaml's events from each file and drops them.
 * Usage: yaml_events STEPS FILE...; it prints the microseconds that all steps took. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <yaml.h>

static bool take_events(FILE *file) {
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return false;
    yaml_parser_set_input_file(&parser, file);
    bool has_ended = false;
    for (yaml_event_t event; !has_ended && yaml_parser_parse(&parser, &event);) {
        has_ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    return has_ended;
}

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

int main(int count, char **words) {
    double start = microseconds();
    for (long steps = count > 1 ? strtol(words[1], NULL, 10) : 0; steps > 0; steps--) {
        for (int i = 2; i < count; i++) {
            FILE *file = fopen(words[i], "rb");
            bool is_yaml = file && take_events(file);
            if (file)
                fclose(file);
            if (!is_yaml) {
                fprintf(stderr, "yaml_events: cannot read '%s' as YAML\n", words[i]);
                return EXIT_FAILURE;
            }
        }
    }
    printf("%f\n", microseconds() - start);
    return EXIT_SUCCESS;
}
