// Huber's loss of the distances d(x, y_i) on any manifold. Its manifest supplies "delta".
#include "manifork/robust_centre.hpp"

MF_PLUGIN(mf::RobustCentre::tables())
