#include "cluster/workload.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

#include "execute/footprint.hpp"

namespace gridrun {
namespace {

constexpr double cpu_device_flops = 1e10;
// More cores speed up the check only of cases that take a while.
constexpr double worth_many_cores_seconds = 0.05;
constexpr unsigned many_cores = 8;

constexpr std::uint64_t process_mib = 256;
constexpr std::uint64_t cuda_context_mib = 1024;
constexpr std::uint64_t compiler_mib = 1024;
constexpr std::uint64_t bytes_per_result = 4096;

}  // namespace

void Workload::add(std::size_t index, const Case& spec) {
  const Footprint footprint = footprint_of(spec);
  const bool on_host = device_.kind == DeviceChoice::Kind::cpu;
  const double seconds = footprint.seconds + (on_host ? spec.program.flops / cpu_device_flops : 0);
  longest_computation_ = std::max(longest_computation_, seconds - spec.options.soak_seconds);
  const std::optional<std::size_t> search = plan_.search_of(index);
  seconds_.at(plan_.unit_of(index)) =
      search ? plan_.tuning(*search).most_seconds().value_or(
                   seconds * static_cast<double>(plan_.most_cases(*search)))
             : seconds;
  compiles_ahead_ |= search && spec.program.user_kernel() != nullptr;
  const std::uint64_t host_bytes =
      saturating_multiply(footprint.host_bytes, search ? shared_work_copies : 1);
  const auto* const builtin = std::get_if<BuiltinKernel>(&spec.program.code);
  const std::uint64_t workspace =
      builtin && builtin->cpu.workspace_bytes ? builtin->cpu.workspace_bytes() : 0;
  const std::uint64_t device_bytes_on_host =
      on_host ? saturating_add(footprint.device_bytes, workspace) : 0;
  most_host_bytes_ = std::max(most_host_bytes_, saturating_add(host_bytes, device_bytes_on_host));
}

TaskNeeds Workload::needs(bool compiles) const {
  const bool on_host = device_.kind == DeviceChoice::Kind::cpu;
  const unsigned few_cores = on_host ? 1 : 2;
  // Half as much again, for the chunks in flight and the pages of files.
  const std::uint64_t arrays_mib = (most_host_bytes_ >> 20) * 3 / 2;
  const std::uint64_t compilers_mib =
      compiles ? compiler_mib * (compiles_ahead_ ? many_cores / 2 : 1) : 0;
  return {
      longest_computation_ > worth_many_cores_seconds || compiles_ahead_ ? many_cores : few_cores,
      process_mib + arrays_mib + (on_host ? 0 : cuda_context_mib) + compilers_mib};
}

std::vector<unsigned> balance_shards(const std::vector<double>& seconds, unsigned shards) {
  std::vector<std::size_t> order(seconds.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(-seconds[i], i); });

  using Load = std::pair<double, unsigned>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (unsigned shard = 0; shard < shards; ++shard) loads.emplace(0, shard);
  std::vector<unsigned> shard_of_case(seconds.size());
  for (const std::size_t index : order) {
    const auto [load, shard] = loads.top();
    loads.pop();
    loads.emplace(load + seconds[index], shard);
    shard_of_case[index] = shard;
  }
  return shard_of_case;
}

std::uint64_t record_memory_mib(std::uint64_t results) { return results * bytes_per_result >> 20; }

}  // namespace gridrun
