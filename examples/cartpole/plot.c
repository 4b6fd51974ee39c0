/* A path as a picture: the cart and its pole at even times, over three curves. */
#include "swing_up.h"

#include <math.h>
#include <stdio.h>

enum { LEFT = 70, WIDTH = 680, HEIGHT = 90, POLE = 42, STEPS_PER_POSE = 10, STEPS_PER_TICK = 25 };

static double across(int t) {
    return LEFT + (double)WIDTH * t / STEPS;
}

static void draw_poses(FILE *file, const Path *path, int level) {
    for (int t = 0; t <= STEPS; t += STEPS_PER_POSE)
        fprintf(file,
                "<path d='M%.1f %dh16' stroke='#555' stroke-width='8'/>"
                "<path d='M%.1f %dl%.1f %.1f' stroke='#c2571a' stroke-width='3'/>\n",
                across(t) - 8, level, across(t), level, POLE * sin(path->x[t][1]),
                -POLE * cos(path->x[t][1]));
}

static void draw_curve(FILE *file, const char *title, const double values[STEPS + 1], int top) {
    double low = 0, high = 0;
    for (int t = 0; t <= STEPS; t++) {
        low = fmin(low, floor(values[t]));
        high = fmax(high, ceil(values[t]));
    }
    double scale = HEIGHT / fmax(high - low, 1);
    fprintf(file, "<text x='%d' y='%d'>%s</text>\n", LEFT, top - 8, title);
    fprintf(file, "<path d='M%d %dv%dM%d %.1fh%d' stroke='#bbb'/>\n", LEFT, top, HEIGHT, LEFT,
            top + high * scale, WIDTH);
    for (int end = 0; end < 2; end++)
        fprintf(file, "<text x='%d' y='%d' text-anchor='end'>%g</text>\n", LEFT - 8,
                top + end * HEIGHT + 4, end ? low : high);
    fputs("<polyline fill='none' stroke='#1f6fb2' stroke-width='2' points='", file);
    for (int t = 0; t <= STEPS; t++)
        fprintf(file, "%.1f,%.1f ", across(t), top + (high - values[t]) * scale);
    fputs("'/>\n", file);
}

bool plot(const Path *path, const char *name) {
    FILE *file = fopen(name, "w");
    if (!file)
        return false;
    double positions[STEPS + 1], angles[STEPS + 1];
    for (int t = 0; t <= STEPS; t++) {
        positions[t] = path->x[t][0];
        angles[t] = path->x[t][1];
    }
    fputs("<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 800 540' font-family='sans-serif' "
          "font-size='13'>\n<rect width='800' height='540' fill='white'/>\n",
          file);
    draw_poses(file, path, 60);
    draw_curve(file, "angle from upright (rad)", angles, 145);
    draw_curve(file, "position of the cart (m)", positions, 275);
    draw_curve(file, "force (N)", path->u, 405);
    for (int t = 0; t <= STEPS; t += STEPS_PER_TICK)
        fprintf(file, "<text x='%.1f' y='520' text-anchor='middle'>%g s</text>\n", across(t),
                t * DT);
    fputs("</svg>\n", file);
    bool is_written = !ferror(file);
    return fclose(file) == 0 && is_written;
}
