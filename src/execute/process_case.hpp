// A case that is a process of its own: it is judged by how it ends and by what it prints.
#pragma once

#include "base/process.hpp"
#include "execute/case_run.hpp"

namespace gridrun {

// The case's arguments, in its own folder, with only its own GPU in sight. Throws BadInput if there
// is no such program.
Command command_for(std::vector<std::string> arguments, const CaseContext& context);

// A `program` job, built. While this lives, the case's folder has the executable, under its
// source's name, and copies of its data.
class PlacedProgram {
 public:
  PlacedProgram(const Case& spec, const CaseContext& context);
  PlacedProgram(const PlacedProgram&) = delete;
  PlacedProgram& operator=(const PlacedProgram&) = delete;
  ~PlacedProgram();

  [[nodiscard]] const BuiltProgram& built() const { return built_; }
  [[nodiscard]] const Command& command() const { return command_; }

 private:
  BuiltProgram built_;
  Command command_;
  std::vector<Path> placed_;
};

// Runs `command`, and fills in the result's `process`, metrics, failure and evidence.
void run_process(Command command, const Case& spec, const CaseContext& context, CaseResult& result);

// The same for a `program` job, which it builds first. What the device finds in it outranks how it
// ends.
void run_program(const Case& spec, const CaseContext& context, CaseResult& result);

}  // namespace gridrun
