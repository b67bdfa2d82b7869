// The state behind the stand-in CUDA runtime: one H100, which finishes each call before it returns.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <source_location>
#include <stdexcept>
#include <string>
#include <vector>

#include "device/cpu/runtime/abi.hpp"
#include "device/cpu/runtime/interpreter.hpp"
#include "ptx/memory.hpp"
#include "ptx/module.hpp"

namespace gridrun::runtime {

// With its number, what findings call memory that users' code allocates.
inline constexpr std::string_view buffer_name = "buffer #";

// Ends a call with an error code.
class Failure : public std::runtime_error {
 public:
  explicit Failure(Status own_status, const std::string& why = "")
      : std::runtime_error(why), status(own_status) {}
  Status status;
};

// The device code of one source file.
struct Binary {
  const void* image;
  std::unique_ptr<ptx::Module> module;  // made when first needed
};

// A kernel or a variable, which the host knows by an address of its own.
struct DeviceSymbol {
  Binary* binary;
  std::string name;
  std::optional<std::uint64_t> most_dynamic_shared_bytes;
};

using Work = std::function<void()>;

// A node's handle is a number, which it keeps in each copy of its graph.
using NodeNumber = std::uintptr_t;

// What a conditional node does in place of work: it runs its bodies as a value in memory says.
struct Choice {
  const std::byte* value;
  ConditionKind kind;
  std::vector<Graph*> bodies;  // its own
};

struct Node {
  NodeNumber number = 0;
  Work work;
  std::optional<Choice> choice;
};

// Each node comes after those that it depends on.
struct Graph {
  std::vector<Node> nodes;
  std::map<std::byte*, unsigned> defaults;  // of the conditions that each launch sets anew
};

// What graphs' allocation nodes take. As on a GPU, it is kept for them until it is trimmed.
struct GraphMemory {
  std::set<const ptx::Allocation*> allocations;  // some may have been freed
  std::uint64_t kept_bytes = 0;
  std::uint64_t most_bytes = 0;

  [[nodiscard]] std::uint64_t live_bytes() const;
};

struct Stream {
  unsigned flags = 0;
  int priority = 0;
  Graph* capture = nullptr;
};

struct Event {
  unsigned flags = 0;
  std::optional<std::chrono::steady_clock::time_point> time;
  Graph* capture = nullptr;
};

// Objects that callers hold by pointer.
template <class T>
class Handles {
 public:
  T* add(T object) {
    auto owned = std::make_unique<T>(std::move(object));
    T* handle = owned.get();
    objects_[handle] = std::move(owned);
    return handle;
  }
  T& at(const T* handle) const {
    const auto found = objects_.find(handle);
    if (found == objects_.end()) throw Failure(Status::invalid_resource_handle);
    return *found->second;
  }
  void remove(const T* handle) { objects_.erase(&at(handle)); }
  [[nodiscard]] const auto& all() const { return objects_; }

 private:
  std::map<const T*, std::unique_ptr<T>> objects_;
};

class Runtime final : public Interpreter {
 public:
  std::byte* adopt(const std::string& name, std::span<std::byte> bytes, unsigned element_size,
                   bool never_written) override;
  void check_output(const std::byte* address) override;
  void release(const std::byte* address) override;
  void reset() override;
  std::string explain(int status) override;
  void set_variable(const std::byte* address, std::span<const std::byte> bytes) override;
  void use_threads(unsigned count) override;
  void watch(ptx::Watcher own_watcher) override;
  Report take_report() override;

  // As cudaDeviceReset does.
  void clear_memory();
  void unload(Binary* binary);
  ptx::Module& module_of(Binary& binary);
  DeviceSymbol& symbol_at(const void* address, Status otherwise);
  const ptx::Kernel& kernel_at(const void* address);
  Stream& stream_at(Stream* handle);
  // Does the work now, unless the stream is being captured into a graph.
  void enqueue(Stream* stream, const Work& work);

  void add_finding(ptx::Finding finding);
  // Reports a misuse of memory, and fails the call as a GPU does.
  [[noreturn]] void fail_with(ptx::FindingKind kind, const std::string& message);
  [[noreturn]] void refuse(const std::string& why);
  // For a whole program, which gridrun cannot ask.
  void save_report() const;
  void report_leaks();

  std::recursive_mutex mutex;
  ptx::Memory memory;
  Handles<Binary> binaries;
  std::map<const void*, DeviceSymbol> symbols;
  Handles<Stream> streams;
  Handles<Event> events;
  Handles<Graph> graphs;
  GraphMemory graph_memory;
  Stream default_stream;
  std::map<int, std::size_t> limits;
  unsigned device_flags = 0;
  std::uint64_t allocations_made = 0;
  NodeNumber nodes_made = 0;
  Status fault = Status::success;  // after a kernel's fault, every call fails with it
  ptx::Watcher watcher;
  Report report;
};

Runtime& the_runtime();
// What cudaGetLastError returns in this thread.
Status& last_error();

// The body of a public call: it is run under the lock, and a Failure becomes its result.
Status api_call(const std::function<void(Runtime&)>& body,
                std::source_location caller = std::source_location::current());
// The same, for a call that still works after a kernel's fault.
Status host_call(const std::function<void(Runtime&)>& body,
                 std::source_location caller = std::source_location::current());

template <class T>
T& required(T* pointer) {
  if (!pointer) throw Failure(Status::invalid_value);
  return *pointer;
}

inline ptx::Address address_of(const void* pointer) { return std::bit_cast<ptx::Address>(pointer); }
inline std::byte* pointer_to(ptx::Address address) { return std::bit_cast<std::byte*>(address); }

const char* error_name(Status status);

// These take in the bodies of conditional nodes.
Graph copy_of(Runtime& runtime, Graph* graph);
void destroy_bodies(Runtime& runtime, Graph* graph);
void launch_graph(Runtime& runtime, Graph* graph, Stream* stream);
Choice make_choice(Runtime& runtime, const ConditionalNode& wanted);

// What a stream and a graph's node both do.
void launch_kernel(Runtime& runtime, const void* function, const LaunchConfiguration& configuration,
                   void** arguments, bool cooperative);
void copy(Runtime& runtime, const Copy3d& box, Stream* stream);
void copy(Runtime& runtime, void* to, const void* from, std::size_t bytes, CopyKind kind,
          Stream* stream);
// With the low `element_size` bytes of `value`.
void fill(Runtime& runtime, PitchedPointer memory, unsigned value, Size3 extent, Stream* stream,
          unsigned element_size = 1);
void allocate_in_order(Runtime& runtime, void** pointer, std::size_t bytes, Stream* stream);
void free_in_order(Runtime& runtime, void* pointer, Stream* stream);

}  // namespace gridrun::runtime
