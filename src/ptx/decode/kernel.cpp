#include "ptx/decode/kernel.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gridrun::ptx {

std::string_view Site::verb() const {
  if (reads && writes) return "updates";
  return writes ? "writes" : "reads";
}

std::string Unsupported::text() const {
  return fmt::format("{}:{}: {}", at.file, at.line, message);
}

std::uint64_t Kernel::static_shared_bytes() const {
  std::uint64_t bytes = 0;
  for (const SharedArray& array : shared_arrays) bytes += array.reserved ? 0 : array.size;
  return bytes;
}

std::uint64_t Kernel::most_threads() const {
  constexpr std::uint64_t any_kernel = 1024;
  for (const std::string_view limit : {"reqntid", "maxntid"}) {
    const auto found = declaration->attributes.find(limit);
    if (found == declaration->attributes.end()) continue;
    std::uint64_t threads = 1;
    for (const std::uint64_t extent : found->second) threads *= extent;
    return std::min(threads, any_kernel);
  }
  return any_kernel;
}

Party Kernel::party(syntax::Position position, std::string action) const {
  const auto file = files->find(position.file);
  return {file != files->end() ? file->second : files->at(0), position.line, std::move(action)};
}

}  // namespace gridrun::ptx
