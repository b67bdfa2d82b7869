// Runs a kernel that a test writes in PTX, on one buffer of words.
#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstring>
#include <string>
#include <vector>

#include "ptx/launch.hpp"
#include "ptx/module.hpp"

namespace gridrun::ptx {

// Every test's kernel starts with %t as the thread, %b as the block, %out as the buffer's address
// and %own as that of its word number %t. Its own text starts on line 2.
inline std::string module_text(std::string_view body, std::string_view functions = "") {
  return fmt::format(
      ".version 8.0 .target sm_90 .address_size 64 {} .entry test(.param .u64 buffer) {{ "
      ".reg .b32 %t, %b, %r<20>; .reg .b64 %out, %own, %d<20>; .reg .pred %p<9>; "
      ".shared .align 16 .b32 tile[64]; .reg .b32 %slot; "
      "mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; ld.param.u64 %out, [buffer]; "
      "mad.wide.u32 %own, %t, 4, %out; mov.u32 %slot, tile; mad.lo.u32 %slot, %t, 4, %slot;\n{} }}",
      functions, body);
}

struct Outcome : LaunchResult {
  std::vector<std::uint32_t> words;

  // "race 3 2" for each finding: its kind and its lines.
  [[nodiscard]] std::vector<std::string> found() const {
    std::vector<std::string> texts;
    for (const Finding& finding : findings) {
      texts.push_back(fmt::format("{} {}", name_of(finding.kind), finding.at.line));
      if (finding.other) texts.back() += fmt::format(" {}", finding.other->line);
    }
    return texts;
  }
};

struct TestLaunch {
  std::uint64_t blocks = 1;
  std::uint64_t threads = 32;
  std::size_t words = 256;
  bool starts_unset = false;
  std::string functions;
  std::uint64_t spare_record_bytes = Launch().spare_record_bytes;
  Watcher watcher;
};

inline Outcome run_body(std::string_view body, const TestLaunch& options = {}) {
  Memory memory;
  Module module(module_text(body, options.functions), "test.ptx", memory);
  Outcome outcome{{}, std::vector<std::uint32_t>(options.words)};
  Allocation& buffer = memory.adopt("'out'", std::as_writable_bytes(std::span(outcome.words)));
  buffer.element_size = 4;
  if (options.starts_unset) buffer.mark_never_written();
  Launch launch{.shape = {{options.blocks}, {options.threads}},
                .parameters = std::vector<std::byte>(8),
                .spare_record_bytes = options.spare_record_bytes,
                .watcher = options.watcher};
  std::memcpy(launch.parameters.data(), &buffer.address, 8);
  static_cast<LaunchResult&>(outcome) = run(*module.find_kernel("test"), launch, memory);
  for (Finding& finding : memory.unset_values_in(buffer, 0, buffer.size)) {
    add_once(outcome.findings, std::move(finding));
  }
  return outcome;
}

}  // namespace gridrun::ptx
