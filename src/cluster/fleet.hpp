// Chooses the nodes of a fleet check from what Slurm knows of them.
#pragma once

#include "cluster/slurm.hpp"
#include "record/manifest.hpp"

namespace gridrun {

// Puts a partition's nodes in place of its name, and sets aside those that are out of service.
// Throws BadInput for a name that Slurm does not know, and MachineFailure if no node is left.
void settle_fleet(const ClusterLimits& limits, Manifest& manifest);

}  // namespace gridrun
