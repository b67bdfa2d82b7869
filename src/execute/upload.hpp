// Puts a case's inputs and guard zones on its device.
#pragma once

#include "base/file.hpp"
#include "case/result.hpp"
#include "execute/loaded_case.hpp"

namespace gridrun {

// Inputs that the job saves go to `folder`, unless it is empty. Returns a record of each input.
std::vector<ArrayRecord> upload(LoadedCase& loaded, const Inputs& inputs, const Path& folder = {});

}  // namespace gridrun
