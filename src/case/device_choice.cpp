#include "case/device_choice.hpp"

#include <fmt/format.h>

#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gridrun {
namespace {

// In the order of DeviceChoice::Kind.
constexpr auto device_words = words("auto", "cpu", "gpu", "all", "gpu:N");

}  // namespace

DeviceChoice parse_device_choice(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  for (std::size_t kind = 0; kind < 4; ++kind) {
    if (lower == device_words[kind]) return {static_cast<DeviceChoice::Kind>(kind)};
  }
  if (lower.starts_with("gpu:")) {
    const char* const end = lower.data() + lower.size();
    int index = 0;
    const auto [stop, error] = std::from_chars(&lower[4], end, index);
    if (error == std::errc{} && stop == end && index >= 0) return {DeviceChoice::Kind::gpu, index};
    throw BadInput(
        fmt::format("unknown device '{}'; GPUs are gpu:0, gpu:1, ...", shortened(text, 60)));
  }
  throw BadInput(
      fmt::format("unknown device '{}'{}", shortened(text, 60), spelling_hint(text, device_words)));
}

std::string to_string(const DeviceChoice& choice) {
  if (choice.index > 0) return fmt::format("gpu:{}", choice.index);
  return std::string(device_words.at(static_cast<std::size_t>(choice.kind)));
}

}  // namespace gridrun
