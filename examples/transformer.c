/* Trains a transformer to predict the next byte of a text file, and prints what it then writes.
 *
 * Usage: transformer FILE [STEPS [STATE]]
 *
 * The run is saved in the file STATE at each report, and goes on from there if that exists. */
#include "example.h"
#include "layers.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <unistd.h>

enum { CONTEXT = 48, WIDTH = 64, HEADS = 4, HIDDEN = 256, BLOCKS = 2, BATCH = 16 };
enum { REPORTS = 5, SAMPLE_LENGTH = 200 };
static const double learning_rate = 0.003, max_gradient_norm = 1, temperature = 0.7;

/* The bytes that occur are numbered, in the order in which they first do. */
typedef struct {
    unsigned char *tokens;
    int64_t length;
    unsigned char alphabet[UCHAR_MAX + 1];
    int64_t alphabet_size;
} corpus;

typedef struct {
    layer attention_norm, query_key_value, projection;
    layer perceptron_norm, expansion, contraction;
} block;

typedef struct {
    parameter_list parameters;
    dv_tensor *token_vectors, *position_vectors;
    block blocks[BLOCKS];
    layer final_norm, head;
} network;

static bool append_byte(corpus *text, unsigned char byte) {
    if ((text->length & (text->length - 1)) == 0) { /* full at each power of two */
        unsigned char *grown = realloc(text->tokens, 2 * (size_t)text->length + 1);
        if (!grown)
            return false;
        text->tokens = grown;
    }
    int64_t token = 0;
    while (token < text->alphabet_size && text->alphabet[token] != byte)
        token++;
    if (token == text->alphabet_size)
        text->alphabet[text->alphabet_size++] = byte;
    text->tokens[text->length++] = (unsigned char)token;
    return true;
}

/* Says why if it fails. */
static bool read_corpus(const char *path, corpus *text) {
    FILE *file = fopen(path, "rb");
    int byte = file ? getc(file) : EOF;
    while (byte != EOF && append_byte(text, (unsigned char)byte))
        byte = getc(file);
    bool is_whole = file && byte == EOF && !ferror(file);
    if (!is_whole)
        perror(path);
    else if (text->length < 2)
        fprintf(stderr, "%s: too short to learn from\n", path);
    if (file)
        fclose(file);
    return is_whole && text->length >= 2;
}

static layer add_norm(dv_scope *s, parameter_list *list) {
    dv_tensor *weight = add_parameter(s, list, dv_ones(s, DV_SHAPE(WIDTH)));
    return (layer){weight, add_parameter(s, list, dv_zeros(s, DV_SHAPE(WIDTH)))};
}

static void add_layers(dv_scope *s, network *model, int64_t alphabet_size) {
    parameter_list *list = &model->parameters;
    model->token_vectors = add_parameter(s, list, dv_randn(s, DV_SHAPE(alphabet_size, WIDTH)));
    model->position_vectors = add_parameter(s, list, dv_randn(s, DV_SHAPE(CONTEXT, WIDTH)));
    for (block *each = model->blocks; each < model->blocks + BLOCKS; each++) {
        each->attention_norm = add_norm(s, list);
        each->query_key_value = add_layer(s, list, DV_SHAPE(INT64_C(3) * WIDTH, WIDTH));
        each->projection = add_layer(s, list, DV_SHAPE(WIDTH, WIDTH));
        each->perceptron_norm = add_norm(s, list);
        each->expansion = add_layer(s, list, DV_SHAPE(HIDDEN, WIDTH));
        each->contraction = add_layer(s, list, DV_SHAPE(WIDTH, HIDDEN));
    }
    model->final_norm = add_norm(s, list);
    model->head = add_layer(s, list, DV_SHAPE(alphabet_size, WIDTH));
}

static dv_tensor *normalize(dv_scope *s, dv_tensor *x, layer norm) {
    return dv_layer_norm_with(s, x, DV_SHAPE(WIDTH), norm.weight, norm.bias, 1e-5, false);
}

static dv_tensor *attend(dv_scope *s, dv_tensor *x, const block *layers) {
    dv_tensor *all = dense(s, normalize(s, x, layers->attention_norm), layers->query_key_value);
    all = dv_unflatten(s, all, 2, DV_SHAPE(3, HEADS, -1));
    dv_tensors parts = dv_unbind(s, dv_permute(s, all, DV_INTS(2, 0, 3, 1, 4)));
    if (parts.count != 3)
        return NULL;
    dv_tensor *mixed = dv_scaled_dot_product_attention_with(
        s, parts.items[0], parts.items[1], parts.items[2], DV_NONE, 0, true, DV_NO_VALUE, false);
    return dense(s, dv_flatten_with(s, dv_transpose(s, mixed, 1, 2), 2, 3), layers->projection);
}

static dv_tensor *perceive(dv_scope *s, dv_tensor *x, const block *layers) {
    dv_tensor *hidden = dense(s, normalize(s, x, layers->perceptron_norm), layers->expansion);
    return dense(s, dv_gelu(s, hidden), layers->contraction);
}

/* From tokens of shape [batch, length] to the logits of each one's successor, a row per token. */
static dv_tensor *predict(dv_scope *s, const network *model, dv_tensor *tokens, int64_t length) {
    dv_tensor *x = dv_add(s, dv_embedding(s, model->token_vectors, tokens),
                          dv_narrow(s, model->position_vectors, 0, 0, length));
    for (const block *each = model->blocks; each < model->blocks + BLOCKS; each++) {
        x = dv_add(s, x, attend(s, x, each));
        x = dv_add(s, x, perceive(s, x, each));
    }
    return dv_flatten_with(s, dense(s, normalize(s, x, model->final_norm), model->head), 0, 1);
}

/* The loss on random excerpts. They wrap around the end of the text, so any length will do. */
static dv_tensor *excerpt_loss(dv_scope *s, const network *model, const corpus *text) {
    int64_t starts[BATCH], inputs[BATCH][CONTEXT], successors[BATCH][CONTEXT];
    if (dv_read_i64(s, dv_randint(s, text->length, DV_SHAPE(BATCH)), starts, BATCH) != DV_OK)
        return NULL;
    for (int row = 0; row < BATCH; row++) {
        for (int column = 0; column < CONTEXT; column++) {
            inputs[row][column] = text->tokens[(starts[row] + column) % text->length];
            successors[row][column] = text->tokens[(starts[row] + column + 1) % text->length];
        }
    }
    dv_ints shape = DV_SHAPE(BATCH, CONTEXT);
    dv_tensor *logits = predict(s, model, dv_from_data(s, DV_INT64, inputs, shape), CONTEXT);
    return dv_cross_entropy_loss(s, logits,
                                 dv_flatten(s, dv_from_data(s, DV_INT64, successors, shape)));
}

/* The largest of the logits plus Gumbel noise is a draw from their softmax. */
static bool draw_successor(dv_scope *parent, const network *model, int64_t *tokens, int64_t count) {
    dv_scope *s = open_inference(parent);
    int64_t length = count < CONTEXT ? count : CONTEXT;
    dv_tensor *context = dv_from_i64(s, tokens + count - length, DV_SHAPE(1, length));
    dv_tensor *logits = dv_select(s, predict(s, model, context, length), 0, -1);
    dv_tensor *noise = dv_log(s, dv_neg(s, dv_log(s, dv_rand_like(s, logits))));
    dv_tensor *choice = dv_argmax(s, dv_sub_with(s, logits, noise, temperature));
    bool worked = dv_read_i64(s, choice, &tokens[count], 1) == DV_OK;
    dv_scope_close(s);
    return worked;
}

/* It winds the generator back, so that training does not depend on when samples are printed. */
static bool print_sample(dv_scope *s, const network *model, const corpus *text) {
    dv_tensor *random_state = dv_random_state(s);
    int64_t tokens[SAMPLE_LENGTH] = {text->tokens[0]};
    for (int count = 1; count < SAMPLE_LENGTH && draw_successor(s, model, tokens, count); count++) {
        int byte = text->alphabet[tokens[count]];
        putchar(iscntrl(byte) && !isspace(byte) ? '?' : byte);
    }
    printf("\n\n");
    return dv_set_random_state(s, random_state) == DV_OK;
}

/* All that training changes, under the names that it has in a file. */
typedef struct {
    char names[MAX_PARAMETERS][32];
    dv_named_tensor tensors[MAX_PARAMETERS + 1];
} named_state;

static dv_checkpoint name_state(named_state *state, const parameter_list *list, dv_tensor *done) {
    for (int i = 0; i < list->count; i++) {
        snprintf(state->names[i], sizeof state->names[i], "parameter%d", i);
        state->tensors[i] = (dv_named_tensor){state->names[i], list->items[i]};
    }
    state->tensors[list->count] = (dv_named_tensor){"steps_done", done};
    return (dv_checkpoint){state->tensors, .tensor_count = list->count + 1};
}

static void train(dv_scope *parent, const corpus *text, long steps, const char *path) {
    network model = {0};
    add_layers(parent, &model, text->alphabet_size);
    dv_tensors parameters = {model.parameters.items, model.parameters.count};
    dv_optimizer *adam =
        dv_adam_new(parent, parameters, (dv_adam_options){.learning_rate = learning_rate});

    int64_t step = 0;
    dv_tensor *done = dv_from_i64(parent, &step, DV_SHAPE(1));
    named_state state;
    dv_training run = {name_state(&state, &model.parameters, done), &adam, 1};
    if (path && (access(path, F_OK) == 0 || errno != ENOENT))
        dv_resume_training(parent, path, run);
    bool works = dv_read_i64(parent, done, &step, 1) == DV_OK;
    if (works && step > 0)
        printf("%s has %ld of the %ld steps\n", path, (long)step, steps);

    while (works && step++ < steps) {
        dv_scope *s = dv_scope_open(parent);
        dv_tensor *loss = excerpt_loss(s, &model, text);
        double value;
        works = dv_backward(s, loss) == DV_OK &&
                dv_clip_grad_norm(s, parameters, max_gradient_norm, NULL) == DV_OK &&
                dv_optimizer_step(s, adam) == DV_OK && dv_fill_(s, done, step) &&
                dv_item(s, loss, &value) == DV_OK;
        if (works && (step == 1 || is_report_due(step, steps, REPORTS))) {
            printf("---- step %ld, loss %.4f ----\n", (long)step, value);
            works =
                (!path || dv_save_training(s, path, run) == DV_OK) && print_sample(s, &model, text);
        }
        dv_scope_close(s);
    }
    dv_optimizer_free(adam);
}

int main(int argc, char **argv) {
    long steps = count_argument(argc == 4 ? 3 : argc, argv, 2, 2000);
    if (steps == 0)
        return usage(argv[0], "FILE [STEPS [STATE]]");

    corpus text = {0};
    int status = 2;
    if (read_corpus(argv[1], &text)) {
        dv_scope *s = dv_scope_open(NULL);
        train(s, &text, steps, argc == 4 ? argv[3] : NULL);
        status = finish(s);
    }
    free(text.tokens);
    return status;
}
