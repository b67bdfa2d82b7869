// This build's version and commit.
#pragma once

namespace gridrun {

// Defined in a file that the build writes.
extern const char* const gridrun_version;
extern const char* const gridrun_commit;

}  // namespace gridrun
