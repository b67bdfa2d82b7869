// Checks that the files of a result still hold what it says.
#pragma once

#include "record/journal.hpp"

namespace gridrun {

// A file that a result names, and that no longer holds what was written.
struct FileProblem {
  std::string file;      // in the run folder
  bool missing = false;  // or else altered
};

std::vector<FileProblem> check_kept_files(const RunFolder& run, const ResultLine& line);

}  // namespace gridrun
