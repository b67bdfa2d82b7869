// Fetches results' lines from their journals on demand, since a million do not fit in memory.
#pragma once

#include <map>
#include <mutex>

#include "record/journal.hpp"

namespace gridrun {

// Plan order goes through each journal nearly in order, so a block of each is kept. Threads may
// share it.
class JournalLines {
 public:
  std::string read(const Path& journal, const LinePlace& place);

 private:
  struct Block {
    std::uint64_t offset = 0;
    std::string text;
  };

  std::mutex mutex_;
  std::map<Path::string_type, Block> blocks_;
};

}  // namespace gridrun
