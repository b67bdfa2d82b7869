// The assertion for gridrun's own invariants. It is on in every build: a broken one must stop the
// work, where going on could record a false pass.
#pragma once

#include <stdexcept>
#include <string>

namespace gridrun {

[[noreturn]] inline void throw_broken_invariant(const char* condition, const char* function) {
  throw std::logic_error(std::string("a bug in gridrun: ") + function + " needs " + condition);
}

}  // namespace gridrun

#define GRIDRUN_INVARIANT(condition) \
  ((condition) ? void() : ::gridrun::throw_broken_invariant(#condition, __func__))
