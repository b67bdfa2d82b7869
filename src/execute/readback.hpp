// Streams a case's buffers back from its device, and compares them on the way.
#pragma once

#include "base/file.hpp"
#include "case/result.hpp"
#include "execute/loaded_case.hpp"
#include "execute/test_data.hpp"

namespace gridrun {

struct BufferReadback {
  Mismatches mismatches;  // an output's against its criterion, an input's against its original
  PoisonCount poison;
  ArrayRecord record;  // an output's
};

struct Readback {
  std::vector<BufferReadback> buffers;
  StrayWrites strays;
  std::string write_error;  // of the first output whose file could not be written
};

// In each, outputs are hashed, and written to `folder` unless it is empty.
Readback read_back_and_compare(LoadedCase& loaded, const TestData& data, const Path& folder = {});
Readback read_back_outputs(LoadedCase& loaded, const Path& folder = {});

}  // namespace gridrun
