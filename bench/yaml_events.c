/* The least that any reader of a spec does: takes libyaml's events from each file and drops them.
 * Usage: yaml_events FILE... */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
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

int main(int count, char **words) {
    for (int i = 1; i < count; i++) {
        FILE *file = fopen(words[i], "rb");
        bool is_yaml = file && take_events(file);
        if (file)
            fclose(file);
        if (!is_yaml) {
            fprintf(stderr, "yaml_events: cannot read '%s' as YAML\n", words[i]);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
