// What a case runs, as plain data. A Device knows how to run each kind.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/launch_shape.hpp"
#include "base/pattern.hpp"
#include "base/text.hpp"
#include "numeric/dtype.hpp"
#include "numeric/number.hpp"

namespace gridrun {

struct LaunchStream;

// Where a case's arrays lie in a device's memory.
struct BufferPointers {
  std::vector<std::byte*> buffers;  // in the case's order
  std::byte* workspace = nullptr;
};

// One of gridrun's own kernels, for one kind of device.
struct KernelVersion {
  // Returns the shape launched, or nothing if the work took no grid.
  std::function<std::optional<LaunchShape>(const LaunchStream&, const BufferPointers&)> launch;
  // Empty if it needs none. Ask only once the buffers are known to fit, or its sums may overflow.
  std::function<std::uint64_t()> workspace_bytes;
  // Whether it runs the full reference's own code, so that only a sample can check it.
  bool is_reference = false;
};

struct BuiltinKernel {
  KernelVersion gpu;
  KernelVersion cpu;
};

// One build of a user's source file.
struct KernelVariant {
  std::filesystem::path file;
  // What is wanted of the file, each of which may be empty. Names have their template arguments.
  std::string kernel;    // a `__global__` function or a launcher
  std::string function;  // the host reference, if it is in this file
  std::string setup;
  std::vector<std::string> symbols;
  bool is_program = false;  // an executable, which starts at the file's own `main`

  std::vector<std::filesystem::path> sources;  // to compile too, or objects and libraries to link
  std::vector<std::string> libraries;          // as after -l
  std::vector<std::string> defines;            // "NAME value"
  std::vector<std::filesystem::path> include_folders;
  std::vector<std::string> options;  // for nvcc
  std::vector<std::string> flags;    // likewise, and these leave the default architecture in
  // If set, the build is for the CPU: it holds plain PTX, and uses the stand-in runtime found here.
  std::filesystem::path runtime_folder;

  friend bool operator==(const KernelVariant&, const KernelVariant&) = default;
  friend std::strong_ordering operator<=>(const KernelVariant&, const KernelVariant&) = default;
};

// One entry of `args`: a buffer, a number, the stream, or none of them for `null`.
struct Argument {
  std::string text;  // as written
  std::optional<std::size_t> buffer;
  std::optional<Number> number;
  bool reinterpret = false;
  bool is_stream = false;
  std::optional<Dtype> dtype;  // of a number, if the job states it
};

// A call of the variant's kernel or launcher.
struct UserKernel {
  KernelVariant variant;
  std::vector<Argument> arguments;
  std::vector<Argument> symbols;  // the input for each of the variant's
  bool is_launcher = false;       // a host function, which launches what it likes
  // If the grid depends on the number of multiprocessors. The program's launch is then an H100's.
  std::function<Dim3(int sm_count)> grid_for;
};

// A call of the variant's host function.
struct HostFunction {
  KernelVariant variant;
  std::vector<Argument> arguments;
  bool has_own_arguments = true;  // of the kernel's, it may leave out the stream and the scratch
};

struct MetricPattern {
  std::string name;
  TextPattern pattern;
};

// A process of its own, which has no buffers. It is judged by how it ends and what it prints.
struct OutsideProcess {
  std::vector<std::string> arguments;  // the first names the program, unless it is built
  std::optional<KernelVariant> build;  // of a `program` job
  int exit_code = 0;
  std::optional<TextPattern> output;  // must be found in what it prints
  std::vector<MetricPattern> metrics;
  // Files that a program opens by name: each one's place in the case's folder, and where it is.
  std::vector<std::pair<std::filesystem::path, std::filesystem::path>> data;
};

// A test of the device's memory, or of one way to copy. It has no buffers.
struct HardwareTest {
  enum class Kind : std::uint8_t { memory, to_device, to_host, within, peer };
  Kind kind = Kind::memory;
  double fraction = 0;      // of the free memory, for the first kind
  std::uint64_t bytes = 0;  // for a copy
};
constexpr auto hardware_test_names = words("memory", "to_device", "to_host", "within", "peer");
constexpr std::string_view name_of(HardwareTest::Kind kind) {
  return hardware_test_names.at(static_cast<std::size_t>(kind));
}

struct Program {
  std::string name;  // the built-in's or the kernel's
  std::variant<BuiltinKernel, UserKernel, OutsideProcess, HardwareTest> code;
  std::optional<LaunchShape> launch;  // nothing: the program chooses
  // Whether each launch must give the same bits, and whether each device must.
  bool repeatable = true;
  bool portable = true;
  double flops = 0;
  std::optional<double> bytes;  // what its rate counts, if not the size of its inputs and outputs
  std::optional<std::uint64_t> split_k;  // the ranges that a matmul sums apart, if its job asks

  // Each is null for any other kind.
  [[nodiscard]] const UserKernel* user_kernel() const { return std::get_if<UserKernel>(&code); }
  [[nodiscard]] const OutsideProcess* process() const { return std::get_if<OutsideProcess>(&code); }
};

}  // namespace gridrun
