/* Lines of the softmax ops in one C type. softmax.c includes this once per type, with ELEMENT,
 * EXP and TYPED(name) defined. The lines are not empty. */

static int64_t TYPED(largest_position)(const dv_iterator *line, int operand) {
    int64_t position = 0;
    for (int64_t i = 1; i < line->length; i++)
        if (DV_AT(ELEMENT, *line, operand, i) > DV_AT(ELEMENT, *line, operand, position))
            position = i;
    return position;
}

static void TYPED(softmax_line)(const dv_iterator *line) {
    ELEMENT largest = DV_AT(ELEMENT, *line, LOGITS, TYPED(largest_position)(line, LOGITS));
    double total = 0;
    for (int64_t i = 0; i < line->length; i++) {
        ELEMENT weight = EXP(DV_AT(ELEMENT, *line, LOGITS, i) - largest);
        DV_AT(ELEMENT, *line, RESULT, i) = weight;
        total += weight;
    }
    for (int64_t i = 0; i < line->length; i++)
        DV_AT(ELEMENT, *line, RESULT, i) /= (ELEMENT)total;
}

/* Measured from the heaviest element, whose own deviation would otherwise be lost where it has
 * nearly all the weight. */
static void TYPED(weighted_deviations_line)(const dv_iterator *line) {
    double origin = DV_AT(ELEMENT, *line, GRADIENT, TYPED(largest_position)(line, WEIGHTS));
    double moment = 0, total = 0;
    for (int64_t i = 0; i < line->length; i++) {
        double weight = DV_AT(ELEMENT, *line, WEIGHTS, i);
        moment += weight * (DV_AT(ELEMENT, *line, GRADIENT, i) - origin);
        total += weight;
    }
    double mean = total == 0 ? 0 : moment / total;
    for (int64_t i = 0; i < line->length; i++)
        DV_AT(ELEMENT, *line, RESULT, i) =
            (ELEMENT)(DV_AT(ELEMENT, *line, WEIGHTS, i) *
                      (DV_AT(ELEMENT, *line, GRADIENT, i) - origin - mean));
}

/* The largest element adds exactly 1 to the sum of exponentials. Leaving it out and taking log1p
 * keeps its own tiny result from rounding to zero. */
static void TYPED(log_softmax_line)(const dv_iterator *line) {
    int64_t top = TYPED(largest_position)(line, LOGITS);
    ELEMENT largest = DV_AT(ELEMENT, *line, LOGITS, top);
    double others = 0;
    for (int64_t i = 0; i < line->length; i++)
        if (i != top)
            others += EXP(DV_AT(ELEMENT, *line, LOGITS, i) - largest);
    ELEMENT log_total = isfinite(largest) ? (ELEMENT)log1p(others) : NAN;
    for (int64_t i = 0; i < line->length; i++)
        DV_AT(ELEMENT, *line, RESULT, i) = DV_AT(ELEMENT, *line, LOGITS, i) - largest - log_total;
}

/* Each element is g - p * sum(g). For the likeliest class, where p can round to 1, that is
 * regrouped as (1 - p) * g - p * sum(the other g). */
static void TYPED(log_softmax_backward_line)(const dv_iterator *line) {
    int64_t top = TYPED(largest_position)(line, LOGITS);
    double own = DV_AT(ELEMENT, *line, GRADIENT, top), others = 0;
    for (int64_t i = 0; i < line->length; i++)
        if (i != top)
            others += DV_AT(ELEMENT, *line, GRADIENT, i);
    ELEMENT total = (ELEMENT)(own + others);
    for (int64_t i = 0; i < line->length; i++)
        DV_AT(ELEMENT, *line, RESULT, i) =
            DV_AT(ELEMENT, *line, GRADIENT, i) - EXP(DV_AT(ELEMENT, *line, LOGITS, i)) * total;
    double log_probability = DV_AT(ELEMENT, *line, LOGITS, top);
    DV_AT(ELEMENT, *line, RESULT, top) =
        (ELEMENT)(-expm1(log_probability) * own - exp(log_probability) * others);
}

#undef ELEMENT
#undef EXP
#undef TYPED
