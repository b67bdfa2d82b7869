// Random choices within a RapidCheck property.
#pragma once

#include <rapidcheck.h>

#include <cstdint>
#include <initializer_list>
#include <string>

namespace gridrun::test {

inline std::uint64_t pick_between(std::uint64_t least, std::uint64_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

inline bool pick_bool() { return pick_between(0, 1) == 1; }

inline std::string pick_one_of(std::initializer_list<std::string_view> choices) {
  return std::string(choices.begin()[pick_between(0, choices.size() - 1)]);
}

// UTF-8 that is rich in what YAML, JSON and shells give a meaning to.
inline std::string pick_awkward_text() {
  std::string text;
  for (std::uint64_t left = pick_between(1, 4); left > 0; --left) {
    text += pick_bool()
                ? std::string(1, static_cast<char>(pick_between(1, 127)))
                : pick_one_of({"a",      " ",      "\n",     "\r\n",   "\t",         ": ",
                               " #",     "- ",     "---",    "...",    "<<",         "~",
                               "null",   "NULL",   "010",    "1,000",  "y",          "\\n",
                               "\"",     "'",      "é",      "行列",   "\U0001F680", "\u0085",
                               "\u00A0", "\u2028", "\uFEFF", "\uFFFD", "min(n",      "{\"case\":"});
  }
  return text;
}

}  // namespace gridrun::test
