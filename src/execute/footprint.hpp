// What a case needs of memory, disk and time, and the refusal of one that does not fit.
#pragma once

#include "case/case.hpp"

namespace gridrun {

// All saturate.
struct Footprint {
  std::uint64_t device_bytes = 0;  // without a built-in's workspace
  std::uint64_t host_bytes = 0;
  std::uint64_t disk_bytes = 0;  // at the least, if it passes
  double seconds = 0;            // a rough guess, for sharing out work
};

// Points of a search keep the data of all their tests at once, if this many times `host_bytes` is
// free.
constexpr std::uint64_t shared_work_copies = 5;

Footprint footprint_of(const Case& spec);

// Whether the references need only the same stretch of each input.
bool streams_inputs(const Case& spec);
// Small inputs are made once and held, whether or not they could stream.
bool holds_inputs(const Case& spec);

// Whether it is launched many times, each compared with a copy of the verified outputs.
bool is_relaunched(const Case& spec);

std::uint64_t workspace_bytes(const Device& device, const Program& program);

// These throw CaseFailure, saying what the case needs and what is free. The first asks a GPU only
// about a large case, so that a small one can be prepared while the GPU starts.
void require_memory(Device& device, const Case& spec);
void require_device_memory(Device& device, const Case& spec);

}  // namespace gridrun
