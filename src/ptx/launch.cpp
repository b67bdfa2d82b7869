#include "ptx/launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "base/parallel.hpp"
#include "ptx/execute/grid.hpp"

namespace gridrun::ptx {
namespace {

// In reverse, blocks that wait for earlier ones must all be resident, and poll in every round.
constexpr std::uint64_t most_blocks_in_reverse = 64;

bool fits(const Dim3& extent, const Dim3& limit) {
  return extent.x - 1 < limit.x && extent.y - 1 < limit.y && extent.z - 1 < limit.z;
}

// Attempts the launch until the plan holds, and each of its turns has run.
std::unique_ptr<Grid> attempt(const Kernel& kernel, const Launch& launch, Memory& memory,
                              Plan& plan) {
  struct FromEarlierTurns {
    std::vector<Finding> findings;
    RacyReads racy_reads;
    bool traced_value_used = false;
  } earlier;
  plan.turn = 0;
  while (true) {
    auto grid = std::make_unique<Grid>(kernel, launch, memory, plan);
    grid->result.findings = std::move(earlier.findings);
    grid->racy_reads = std::move(earlier.racy_reads);
    grid->traced_value_used = earlier.traced_value_used;
    if (!grid->run()) {
      earlier = {};
      plan.turn = 0;
    } else if (++plan.turn < plan.turns && grid->result.ending == Ending::finished) {
      earlier = {std::move(grid->result.findings), std::move(grid->racy_reads),
                 grid->traced_value_used};
    } else {
      return grid;
    }
    grid->undo();
  }
}

// Code often reads a value in a race and then drops it, as the upper lanes of a reduction do. A
// second run follows the values, and such races become warnings if none of them is used.
LaunchResult run_in_one_order(const Kernel& kernel, const Launch& launch, Memory& memory,
                              Plan& plan, bool keep_effects) {
  plan.traced_reads = {};
  plan.turns = 1;
  std::unique_ptr<Grid> grid = attempt(kernel, launch, memory, plan);
  LaunchResult result = std::move(grid->result);
  if (!grid->racy_reads.empty() && result.ending == Ending::finished && !kernel.uses_heap) {
    plan.traced_reads = std::move(grid->racy_reads);
    grid->undo();
    grid.reset();
    grid = attempt(kernel, launch, memory, plan);
    if (!grid->traced_value_used || grid->result.ending == Ending::cancelled) {
      result = std::move(grid->result);
    }
  }
  if (!keep_effects) grid->undo();
  return result;
}

// At the lines of a race, milder findings add nothing.
void drop_warnings_beside_races(std::vector<Finding>& findings) {
  std::set<std::pair<std::string, int>> lines;
  for (const Finding& finding : findings) {
    if (finding.kind != FindingKind::race || !finding.other) continue;
    lines.insert({{finding.at.file, finding.at.line}, {finding.other->file, finding.other->line}});
  }
  std::erase_if(findings, [&](const Finding& finding) {
    return !is_error(finding.kind) && lines.contains({finding.at.file, finding.at.line});
  });
}

}  // namespace

std::uint64_t resident_blocks_per_multiprocessor(const Kernel& kernel, std::uint64_t threads,
                                                 std::uint64_t dynamic_shared_bytes) {
  if (threads == 0 || threads > kernel.most_threads()) return 0;
  const std::uint64_t shared_bytes = round_up(
      kernel.static_shared_bytes() + dynamic_shared_bytes + limits::reserved_shared_per_block, 128);
  return std::min({limits::blocks_per_multiprocessor,
                   limits::threads_per_multiprocessor / round_up(threads, warp_size),
                   limits::shared_per_multiprocessor / shared_bytes});
}

std::optional<std::string> why_not_launch(const Kernel& kernel, const Launch& launch) {
  const auto& [grid, block, dynamic_bytes] = launch.shape;
  if (!fits(grid, limits::grid)) {
    return fmt::format("a grid of {} x {} x {} blocks is not allowed", grid.x, grid.y, grid.z);
  }
  if (!fits(block, limits::block) || block.volume() > kernel.most_threads()) {
    return fmt::format("a block of {} x {} x {} threads is not allowed: '{}' takes from 1 to {}",
                       block.x, block.y, block.z, kernel.name, kernel.most_threads());
  }
  const std::uint64_t static_bytes = kernel.static_shared_bytes();
  if (std::max(dynamic_bytes, static_bytes + dynamic_bytes) > limits::shared_per_block_on_request) {
    return fmt::format("{} + {} bytes of shared memory are more than the {} that a block can have",
                       static_bytes, dynamic_bytes, limits::shared_per_block_on_request);
  }
  const std::uint64_t resident =
      limits::multiprocessors *
      resident_blocks_per_multiprocessor(kernel, block.volume(), dynamic_bytes);
  if (launch.cooperative && grid.volume() > resident) {
    return fmt::format("a cooperative launch of '{}' can have {} blocks, not {}", kernel.name,
                       resident, grid.volume());
  }
  if (launch.parameters.size() != kernel.parameter_bytes) {
    return fmt::format("'{}' takes {} bytes of arguments, not {}", kernel.name,
                       kernel.parameter_bytes, launch.parameters.size());
  }
  return std::nullopt;
}

LaunchResult run(const Kernel& kernel, const Launch& launch, Memory& memory) {
  if (const auto reason = why_not_launch(kernel, launch)) throw std::invalid_argument(*reason);
  const std::uint64_t blocks = launch.shape.grid.volume();
  Plan plan;
  plan.parallel = !kernel.blocks_interact && blocks > 1 && thread_count() > 1;
  // What malloc and free do cannot be undone, so no guess may be wrong.
  if (kernel.uses_heap) plan.written_up_to_bytes = largest_allocation;

  // Whether a flag orders two accesses depends on who gets there first, so try both ways.
  std::vector<Finding> in_reverse;
  if (kernel.has_fence && !kernel.uses_heap && blocks <= most_blocks_in_reverse) {
    plan.reversed = true;
    LaunchResult reversed = run_in_one_order(kernel, launch, memory, plan, false);
    if (reversed.ending == Ending::cancelled) return reversed;
    if (reversed.ending == Ending::finished) in_reverse = std::move(reversed.findings);
    plan.reversed = false;
  }
  LaunchResult result = run_in_one_order(kernel, launch, memory, plan, true);
  for (Finding& finding : in_reverse) add_once(result.findings, std::move(finding));
  drop_warnings_beside_races(result.findings);
  return result;
}

}  // namespace gridrun::ptx
