// Reads the keys of a job that is a process of its own, and the `limits` that any job may have.
#pragma once

#include "job/case_reader.hpp"

namespace gridrun {

// The keys that only a job with buffers can have, and those that only a process can.
Words keys_for_buffers();
Words keys_for_processes();

// `args`, `expect` and `metrics`. The arguments follow those that `process` has already.
void read_process_keys(CaseReader& reader, OutsideProcess& process);
void read_command_case(CaseReader& reader, const Node& command);
void read_program_case(CaseReader& reader, const Node& program);

// Comes after the rest of the case, whose metrics it may name.
std::vector<Limit> read_limits(CaseReader& reader, const Node& limits);

}  // namespace gridrun
