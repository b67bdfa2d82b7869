#include "execute/passed_launch.hpp"

#include <algorithm>
#include <utility>

namespace gridrun {

std::optional<PassedLaunch> PassedLaunch::keep(const LoadedCase& loaded,
                                               std::vector<ArrayRecord> inputs,
                                               const LaunchCheck& check) {
  const auto has_file = [](const ArrayRecord& array) { return !array.file.empty(); };
  const auto took_more = [&](const BufferReadback& it) {
    return it.poison.first > 0 || has_file(it.record);
  };
  if (!check.readback.write_error.empty() || std::ranges::any_of(inputs, has_file) ||
      std::ranges::any_of(check.readback.buffers, took_more)) {
    return std::nullopt;
  }
  PassedLaunch passed;
  const std::vector<Buffer>& buffers = loaded.spec.buffers;
  std::uint64_t total = 0;
  for (const Buffer& buffer : buffers) {
    const auto take = [&] {
      return std::exchange(total, total + (ceil_div(buffer.bytes(), 256) * 256));
    };
    const std::uint64_t after = buffer.is_scratch ? 0 : take();
    passed.places_.push_back({buffer.is_restored() ? take() : after, after});
  }
  passed.memory_ = loaded.device.memory().allocate_spare(total);
  if (!passed.memory_) return std::nullopt;
  CopyStream& stream = loaded.stream();
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const auto [before, after] = passed.places_[i];
    std::byte* const kept = passed.memory_.get();
    const std::uint64_t bytes = buffers[i].bytes();
    if (!buffers[i].is_scratch) stream.copy(kept + after, loaded.buffers.start(i), bytes);
    if (buffers[i].is_restored()) stream.copy(kept + before, loaded.buffers.original(i), bytes);
  }
  stream.wait();
  passed.inputs_ = std::move(inputs);
  passed.check_ = check;
  return passed;
}

const std::vector<ArrayRecord>& PassedLaunch::restore_inputs(const LoadedCase& loaded) const {
  loaded.buffers.set_guards();
  for (std::size_t i = 0; i < places_.size(); ++i) {
    const Buffer& buffer = loaded.spec.buffers[i];
    if (!buffer.is_input()) continue;
    loaded.stream().copy(loaded.buffers.original(i), memory_.get() + places_[i].before,
                         buffer.bytes());
  }
  return inputs_;
}

const LaunchCheck* PassedLaunch::verdict_on(LoadedCase& loaded) const {
  if (!loaded.findings.empty() || !loaded.buffers.find_stray_writes().guards.empty()) {
    return nullptr;
  }
  for (std::size_t i = 0; i < places_.size(); ++i) {
    const Buffer& buffer = loaded.spec.buffers[i];
    if (!buffer.is_scratch &&
        loaded.device.memory().first_difference(loaded.buffers.start(i),
                                                memory_.get() + places_[i].after, buffer.bytes())) {
      return nullptr;
    }
  }
  ++loaded.launches_compared;
  return &check_;
}

}  // namespace gridrun
