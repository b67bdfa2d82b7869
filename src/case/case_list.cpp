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
    // A control character would be spelled out on its way to the terminal, and then match nothing.
    pattern += static_cast<unsigned char>(c) < 0x20 || c == 0x7f ? '?' : c;
  }
  return pattern;
}

}  // namespace gridrun
