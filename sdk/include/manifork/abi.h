/* The whole C interface between the host and its plugins. */
#pragma once

#include "manifork/abi/base.h"
#include "manifork/abi/context.h"
#include "manifork/abi/generator.h"
#include "manifork/abi/host.h"
#include "manifork/abi/loss.h"
#include "manifork/abi/loss_options.h"
#include "manifork/abi/manifold.h"
#include "manifork/abi/manifold_options.h"
#include "manifork/abi/model.h"
#include "manifork/abi/plugin.h"
#include "manifork/abi/posterior.h"
#include "manifork/abi/predictor.h"
#include "manifork/abi/reader.h"
#include "manifork/abi/shards.h"
#include "manifork/abi/solver.h"
#include "manifork/abi/strategy.h"
