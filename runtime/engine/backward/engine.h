/* Running a schedule. */
#ifndef DERIVC_ENGINE_BACKWARD_ENGINE_H
#define DERIVC_ENGINE_BACKWARD_ENGINE_H

#include "engine/backward/schedule.h"

/* Whether nobody else sees the elements of `sum`, and adding to them would lose no derivative. */
bool dv_can_add_in_place(const dv_scope *scope, dv_tensor *sum, const dv_tensor *addend);
/* Replaces `*sum`, an owned reference, by its sum with `addend`, which is left as it is. */
void dv_add_gradient(dv_scope *scope, dv_tensor **sum, dv_tensor *addend);
/* Adds a gradient to a slot, and takes over the caller's reference, even after a failure. */
void dv_deliver_gradient(dv_scope *scope, dv_slot *slot, dv_tensor *gradient);

/* Whether it is batched, and the holder of its only reference is alone in seeing its elements. */
bool dv_is_private_batch(const dv_tensor *tensor);

/* If the node, which has one edge, is that of a small view: adds its output's gradient to `sum`,
 * that of its input so far, in time that goes by the view's size. False if the formula must do it.
 */
bool dv_add_to_part(dv_scope *scope, const dv_node *node, dv_tensor *sum, dv_tensor *gradient);

/* Runs the nodes, in the scope's modes. Gradients remain in the slots that are kept, and in those
 * of accumulators. */
void dv_run_schedule(dv_scope *scope, const dv_schedule *schedule, bool retains_graph);

#endif
