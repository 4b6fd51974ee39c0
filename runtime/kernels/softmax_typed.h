/* Lines of the log-softmax in one C type. softmax.c includes this once per type, with ELEMENT,
 * EXP and TYPED(name) defined. The lines are not empty. */

static int64_t TYPED(largest_position)(const dv_iterator *line, int operand) {
    int64_t position = 0;
    for (int64_t i = 1; i < line->length; i++)
        if (DV_AT(ELEMENT, *line, operand, i) > DV_AT(ELEMENT, *line, operand, position))
            position = i;
    return position;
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
    /* Zeros stay zeros where the line is NaN, as for a masked sample that the loss ignores. */
    if (own == 0 && others == 0) {
        for (int64_t i = 0; i < line->length; i++)
            DV_AT(ELEMENT, *line, RESULT, i) = DV_AT(ELEMENT, *line, GRADIENT, i);
        return;
    }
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
