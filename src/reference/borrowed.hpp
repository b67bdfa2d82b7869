// A built-in's reference, lent to a user's kernel that claims to compute the same.
#pragma once

#include "case/reference.hpp"

namespace gridrun {

struct BorrowedReference {
  SharedReference builtin;
  std::vector<std::size_t> buffers;  // the case's buffer for each of the built-in's
  // Whether the built-in's rule, and its exact tests, allow for any kernel. If not, only its
  // values are taken, since the kernel may work in another order.
  bool keeps_rule = false;
  bool keeps_exact_tests = false;
};

SharedReference borrow(BorrowedReference reference);

}  // namespace gridrun
