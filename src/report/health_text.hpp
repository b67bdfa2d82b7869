// Verdicts on nodes, for people and for Prometheus.
#pragma once

#include <span>

#include "health/health.hpp"

namespace gridrun {

// "gpu 3 (GPU-1a2b...): 2 new uncorrected ECC errors", for the node's weightiest cause.
std::string format_first_cause(const NodeHealth& node);

// The command that takes the node out of service.
std::vector<std::string> drain_command(const NodeHealth& node);

// What is wrong and what to do, worst first, with nodes grouped that have the same to report.
// Empty if all are healthy. `in_slurm` adds the drain commands.
std::string format_bad_nodes(std::span<const NodeHealth> nodes, bool in_slurm);

// A line for each GPU, with all its causes and what was not checked.
std::string format_node(const NodeHealth& node);

std::string format_prometheus(const NodeHealth& node, std::string_view level);

}  // namespace gridrun
