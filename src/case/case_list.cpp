#include "case/case_list.hpp"

#include "array/digest.hpp"

namespace gridrun {

std::string CaseList::digest() const {
  Hasher hasher;
  for (std::size_t index = 0; index < size(); ++index) hasher.add_field(id(index));
  return hasher.digest();
}

std::string pattern_for(std::string_view id) {
  std::string pattern;
  for (const char c : id) {
    if (c == '*' || c == '?' || c == '\\') pattern += '\\';
    pattern += c;
  }
  return pattern;
}

}  // namespace gridrun
