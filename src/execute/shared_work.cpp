#include "execute/shared_work.hpp"

#include "base/host.hpp"
#include "execute/footprint.hpp"

namespace gridrun {

void SharedWork::start(const Case& spec, const std::string& id) {
  const std::string key = spec.work_key + std::string(name_of(spec.options.verify));
  if (!spec.work_key.empty() && key == key_ && !kept_.empty()) {
    lender_ = id == maker_ ? "" : maker_;
    return;
  }
  *this = {};
  if (spec.work_key.empty()) return;
  if (footprint_of(spec).host_bytes > available_host_memory() / shared_work_copies) return;
  key_ = key;
  maker_ = id;
  checks_ = spec.checks;
}

TestData SharedWork::find_or_make(const std::string& name, const std::function<TestData()>& make) {
  if (key_.empty()) return make();
  if (const auto found = kept_.find(name); found != kept_.end()) return found->second;
  return kept_.emplace(name, make()).first->second;
}

}  // namespace gridrun
