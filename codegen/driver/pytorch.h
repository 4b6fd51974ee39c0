/* The commands that end in PyTorch. */
#ifndef DERIVC_DRIVER_PYTORCH_H
#define DERIVC_DRIVER_PYTORCH_H

#include "driver/driver.h"
#include "targets/torch/text.h"

/* ---- verify.c ---- */

typedef struct {
    const char *python; /* NULL for the `python3` on the path */
    const char *device; /* NULL for the CPU */
    Strings modules;    /* to import first */
    Strings scripts;    /* whose calls are samples */
} TrialOptions;

/* Tries the selected entries of a loaded spec in PyTorch, and adds what it finds to the findings.
 * Returns the lines that say which were not tried, and how many were; or NULL after a failure. */
const char *verify_spec(Session *session, const TrialOptions *options);

/* ---- package.c ---- */

/* The files of a Python project, for a spec that is planned. `sources` are the paths of its C
 * kernels. It may add findings or failures, and the files are then of no use. */
OutputFiles make_package(Session *session, Plans plans, Strings sources);

/* ---- python.c ---- */

/* The path of a file of python/derivc_torch, which lies beside the base spec. NULL after a failure.
 */
const char *find_python_file(Session *session, const char *name);

typedef struct {
    const char *name;
    const char *text;
} Handout;

/* Runs the command with one more argument: a temporary folder that holds the handouts. Returns the
 * file `answer` that it leaves there, or NULL after a failure. All that it prints goes to standard
 * error. */
const Source *run_python(Session *session, Strings command, const Handout *handouts, int count);

#endif
