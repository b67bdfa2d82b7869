#include "run/background_builds.hpp"

#include <algorithm>

#include "base/parallel.hpp"

namespace gridrun {
namespace {

constexpr auto has_ended = [](const auto& build) {
  return build.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
};

}  // namespace

bool BackgroundBuilds::is_busy() const { return !std::ranges::all_of(running_, has_ended); }

std::shared_ptr<const CompiledKernel> BackgroundBuilds::ask(const KernelVariant& variant,
                                                            int architecture) {
  if (const auto found = builds_.find({variant, architecture}); found != builds_.end()) {
    return has_ended(found->second) ? found->second.get() : nullptr;
  }
  std::erase_if(running_, has_ended);
  if (running_.size() < thread_count()) {
    running_.push_back(
        std::async(std::launch::async, compile_kernel, variant, architecture).share());
    builds_.emplace(std::pair(variant, architecture), running_.back());
  }
  return nullptr;
}

}  // namespace gridrun
