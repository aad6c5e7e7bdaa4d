// sum_i w_i d(x, y_i) on any manifold.
#include "manifork/robust_centre.hpp"

MF_PLUGIN(mf::RobustCentre::tables())
