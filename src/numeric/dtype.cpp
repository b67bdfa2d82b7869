#include "numeric/dtype.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gridrun {
namespace {

using DtypeSpelling = std::pair<std::string_view, Dtype>;

const std::vector<DtypeSpelling>& all_spellings() {
  static const std::vector<DtypeSpelling> spellings = [] {
    std::vector<DtypeSpelling> all;
    for (const auto column : {&DtypeInfo::name, &DtypeInfo::spellings}) {
      for (std::size_t row = 0; row < dtype_infos.size(); ++row) {
        for (const std::string_view text : split(dtype_infos[row].*column, ',')) {
          if (!text.empty()) all.emplace_back(text, static_cast<Dtype>(row));
        }
      }
    }
    return all;
  }();
  return spellings;
}

}  // namespace

std::vector<Dtype> storage_dtypes() {
  std::vector<Dtype> dtypes;
  for (std::size_t row = 0; row < dtype_infos.size(); ++row) {
    if (!dtype_infos[row].storage) dtypes.push_back(static_cast<Dtype>(row));
  }
  return dtypes;
}

std::optional<Dtype> parse_dtype(std::string_view spelling) {
  const auto found = std::ranges::find(all_spellings(), to_lower(spelling), &DtypeSpelling::first);
  return found == all_spellings().end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string_view> dtype_spellings() {
  std::vector<std::string_view> texts(all_spellings().size());
  std::ranges::transform(all_spellings(), texts.begin(), &DtypeSpelling::first);
  return texts;
}

}  // namespace gridrun
