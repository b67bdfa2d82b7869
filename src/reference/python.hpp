// The interpreter that runs a job file's Python. One process serves all cases, so that a slow
// import is paid once. It starts when first needed, and again after it has died.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "array/host_array.hpp"
#include "base/file.hpp"
#include "case/buffer.hpp"

namespace gridrun {

// A function in a file, or else an expression.
struct PythonCode {
  Path file;
  std::string function;
  std::string expression;

  // "ref.py's attention" or "the numpy expression", to start a message with.
  [[nodiscard]] std::string label() const;
  auto operator<=>(const PythonCode&) const = default;
};

// What can be told without running the code.
struct PythonSignature {
  struct Parameter {
    std::string name;
    bool required = true;
  };
  // An expression's are the names that it reads. Nothing if the file has no such `def`.
  std::optional<std::vector<Parameter>> parameters;
  std::vector<std::string> functions;  // that it has instead
  std::vector<Path> files;             // itself, and those beside it that it imports
};

struct PythonArgument {
  std::string name;                   // empty for one that goes by position
  std::optional<std::size_t> buffer;  // an input
  std::string value;                  // otherwise, as Python writes it: 3, None, rng
};

struct PythonCall {
  PythonCode code;
  std::vector<PythonArgument> arguments;
  std::vector<std::string> outputs;     // in the order of a tuple that it returns
  std::vector<std::uint64_t> rng_seed;  // if an argument is `rng`
  double seconds = 600;
};

// One of a call's outputs. Integers wrap to `wrap_to`, as a kernel's do.
struct PythonWanted {
  std::string name;
  std::optional<Dtype> wrap_to;
};

// Each call throws BadInput for what the user's code does wrong, and MachineFailure for a missing
// interpreter or module. It is for one thread.
class Python {
 public:
  explicit Python(std::string interpreter);
  Python(const Python&) = delete;
  Python& operator=(const Python&) = delete;
  ~Python();

  const PythonSignature& describe(const PythonCode& code);
  // `buffers` has the inputs that the arguments name. The results have Python's dtype and shape.
  std::vector<SharedArray> call(const PythonCall& call, std::span<const SharedArray> buffers,
                                std::span<const PythonWanted> wanted);

  // "Python 3.11.2, NumPy 1.24.2"; empty if it was never needed.
  [[nodiscard]] const std::string& versions() const;
  // Of all the code that was described.
  [[nodiscard]] std::vector<Path> files() const;

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

// What `label` returned for `buffer`, rounded once to its dtype. The two shapes may differ by axes
// of size 1, or by either being flat.
SharedSource python_result_as(const SharedArray& array, const std::string& label,
                              const Buffer& buffer);

}  // namespace gridrun
