/* Interpolation. The pixels around a block of points are found once for all channels. */
#include "loops/vector.h"
#include "ops/pooling/routines.h"

enum { BLOCK = 64, MOST_CORNERS = DV_MOST_TAPS * DV_MOST_TAPS, POWERS = 4 };

/* What each point reads. A place is negative where it reads a zero. */
typedef struct {
    int64_t places[BLOCK];
    real weights[BLOCK];
} corner;

/* The weight of each tap, by rising powers of the position's fraction. The last four are Keys'
 * cubic, whose slope at a distance of 1 is -3/4. The n taps of a mode start at row n - 1. */
static const real polynomials[][POWERS] = {{1},
                                           {1, -1},
                                           {0, 1},
                                           {0, -0.75F, 1.5F, -0.75F},
                                           {1, 0, -2.25F, 1.25F},
                                           {0, 0.75F, 1.5F, -1.25F},
                                           {0, 0, -0.75F, 0.75F}};

static void weigh_tap(real *weights, const real *fractions, const real *polynomial, int64_t order) {
    real factors[POWERS] = {0};
    for (int64_t power = order; power < POWERS; power++) {
        factors[power - order] = polynomial[power];
        for (int64_t step = 0; step < order; step++)
            factors[power - order] *= (real)(power - step);
    }
    for (int i = 0; i < BLOCK; i++) {
        real t = fractions[i];
        weights[i] = factors[0] + t * (factors[1] + t * (factors[2] + t * factors[3]));
    }
}

/* Stands for the pixel of a position that is NaN, or too large to convert. */
#define NOWHERE (INT64_MIN / 2)

static int64_t brought_inside(int64_t pixel, int64_t length, dv_outside outside) {
    if (outside == DV_BORDER || length <= 1)
        return pixel < 0 ? 0 : length - 1;
    int64_t at_edges = outside == DV_MIRROR_AT_EDGES, period = 2 * (length - 1 + at_edges);
    int64_t folded = (pixel % period + period) % period;
    return folded < length ? folded : period - folded - at_edges;
}

static void place_tap(int64_t *places, const int64_t *pixels, int64_t shift, int64_t length,
                      dv_outside outside) {
    for (int i = 0; i < BLOCK; i++)
        places[i] = (uint64_t)(pixels[i] + shift) < (uint64_t)length ? pixels[i] + shift : -1;
    for (int i = 0; outside != DV_ZEROS && i < BLOCK; i++)
        if (places[i] < 0 && pixels[i] != NOWHERE)
            places[i] = brought_inside(pixels[i] + shift, length, outside);
}

static void find_taps(corner *taps, const dv_image_points *points, int axis, int64_t first) {
    real fractions[BLOCK] = {0};
    int64_t pixels[BLOCK];
    memcpy(fractions, (const real *)points->positions + axis * points->count + first,
           (size_t)dv_smaller(BLOCK, points->count - first) * sizeof(real));
    /* A position rounds to the nearest pixel for one tap, and else down. */
    real most = points->taps == 1 ? INFINITY : 0;
    for (int i = 0; i < BLOCK; i++) {
        real pixel = LIBM(nearbyint)(fractions[i]);
        pixel -= (real)(pixel - fractions[i] > most);
        pixels[i] = (int64_t)(LIBM(fabs)(pixel) < -(real)NOWHERE ? pixel : (real)NOWHERE);
        fractions[i] -= pixel;
    }
    for (int tap = 0; tap < points->taps; tap++) {
        weigh_tap(taps[tap].weights, fractions, polynomials[points->taps - 1 + tap],
                  points->orders.items[axis]);
        place_tap(taps[tap].places, pixels, tap - (points->taps - 1) / 2,
                  points->lengths.items[axis], points->outside);
    }
}

/* Returns how many there are: each axis multiplies them by its taps. */
static int find_corners(corner *corners, const dv_image_points *points, int64_t first) {
    int count = points->taps;
    find_taps(corners, points, 0, first);
    for (int axis = 1; axis < points->lengths.count; axis++, count *= points->taps) {
        corner taps[DV_MOST_TAPS];
        int64_t length = points->lengths.items[axis];
        find_taps(taps, points, axis, first);
        for (int next = count * points->taps; next-- > 0;) {
            const corner *line = corners + next % count, *tap = taps + next / count;
            corner joined;
            for (int i = 0; i < BLOCK; i++) {
                int64_t place = line->places[i] * length + tap->places[i];
                joined.places[i] = (line->places[i] | tap->places[i]) < 0 ? -1 : place;
                joined.weights[i] = line->weights[i] * tap->weights[i];
            }
            corners[next] = joined;
        }
    }
    return count;
}

INLINE void add_corners(real *samples, int64_t count, const real *plane, const corner *corners,
                        int corner_count) {
    for (int64_t i = 0; i < count; i++) {
        real total = 0;
        UNROLLED for (int k = 0; k < corner_count; k++) {
            int64_t place = corners[k].places[i];
            total += corners[k].weights[i] * (place < 0 ? 0 : plane[place]);
        }
        samples[i] = total;
    }
}

void VARIANT(sample_image)(void *samples, const void *image, const dv_image_points *points) {
    corner corners[MOST_CORNERS];
    for (int64_t first = 0; first < points->count; first += BLOCK) {
        int64_t count = dv_smaller(BLOCK, points->count - first);
        int corner_count = find_corners(corners, points, first);
        for (int64_t channel = 0; channel < points->channels; channel++) {
            real *row = (real *)samples + channel * points->count + first;
            const real *plane = (const real *)image + channel * points->area;
            if (corner_count == 1)
                add_corners(row, count, plane, corners, 1);
            else if (corner_count == 4)
                add_corners(row, count, plane, corners, 4);
            else if (corner_count == 8)
                add_corners(row, count, plane, corners, 8);
            else
                add_corners(row, count, plane, corners, MOST_CORNERS);
        }
    }
}

void VARIANT(spread_over_image)(double *image, const void *samples, const dv_image_points *points) {
    corner corners[MOST_CORNERS];
    for (int64_t first = 0; first < points->count; first += BLOCK) {
        int64_t count = dv_smaller(BLOCK, points->count - first);
        const corner *end = corners + find_corners(corners, points, first);
        for (int64_t channel = 0; channel < points->channels; channel++) {
            const real *row = (const real *)samples + channel * points->count + first;
            double *plane = image + channel * points->area;
            for (const corner *each = corners; each < end; each++)
                for (int64_t i = 0; i < count; i++)
                    if (each->places[i] >= 0)
                        plane[each->places[i]] += each->weights[i] * row[i];
        }
    }
}
