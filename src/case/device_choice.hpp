// Which device a run asks for.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gridrun {

// `device` in a job file, or --device.
struct DeviceChoice {
  enum class Kind : std::uint8_t { automatic, cpu, gpu, all };
  Kind kind = Kind::automatic;
  int index = 0;  // of a gpu
};

// Throws BadInput.
DeviceChoice parse_device_choice(std::string_view text);
std::string to_string(const DeviceChoice& choice);

}  // namespace gridrun
