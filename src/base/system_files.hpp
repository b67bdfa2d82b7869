// Reads values from the kernel's text files under /proc and /sys, any of which may be absent.
#pragma once

#include <charconv>
#include <cstdint>
#include <fstream>
#include <optional>
#include <string>

#include "base/file.hpp"
#include "base/text.hpp"

namespace gridrun {

// What follows `label` on the first line that starts with it.
inline std::string labelled_text(const Path& file, std::string_view label = "") {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(label)) return std::string(trim(line.substr(label.size())));
  }
  return "";
}

inline std::optional<std::uint64_t> leading_number(std::string_view text) {
  std::uint64_t value = 0;
  if (std::from_chars(text.begin(), text.end(), value).ec != std::errc{}) return std::nullopt;
  return value;
}

inline std::optional<std::uint64_t> labelled_number(const Path& file, std::string_view label = "") {
  return leading_number(labelled_text(file, label));
}

}  // namespace gridrun
