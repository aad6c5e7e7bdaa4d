#include "manifork/conformance.hpp"

MANIFORK_CONFORMANCE_SUITE(Torus, TORUS_FOLDER);
