// Keeps what has been parsed of a file.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "array/source.hpp"
#include "numeric/dtype.hpp"

namespace gridrun {

// A file's source for each dtype, so that a sweep parses and checks the file once.
class SourceCache {
 public:
  SharedSource get(Dtype dtype, const std::function<SharedSource(Dtype)>& make) const {
    const std::scoped_lock lock(mutex_);
    SharedSource& source = sources_[stored_as(dtype)];
    if (!source) source = make(stored_as(dtype));
    return source;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::map<Dtype, SharedSource> sources_;
};

}  // namespace gridrun
