/* derivc: tensors with reverse-mode and forward-mode derivatives. Programs include this file. */
#ifndef DERIVC_DERIVC_H
#define DERIVC_DERIVC_H

#include <derivc/autograd.h>
#include <derivc/checkpoint.h>
#include <derivc/custom.h>
#include <derivc/debug.h>
#include <derivc/exchange.h>
#include <derivc/gradcheck.h>
#include <derivc/optim.h>
#include <derivc/resources.h>
#include <derivc/safetensors.h>
#include <derivc/scope.h>
#include <derivc/tensor.h>
#include <derivc/training.h>
#include <derivc/types.h>
#include <derivc/vmap.h>
#include <derivc_ops.h>

#endif
