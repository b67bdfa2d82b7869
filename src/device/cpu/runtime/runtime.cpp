#include "device/cpu/runtime/runtime.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <utility>

#include "base/parallel.hpp"
#include "device/cpu/runtime/report_json.hpp"

namespace gridrun::runtime {
namespace {

constexpr std::size_t most_failed_calls = 10;
constexpr std::size_t most_reported_findings = 200;

bool is_callers_buffer(const ptx::Allocation& allocation) {
  return allocation.name.starts_with(buffer_name);
}

template <class T>
T read_at(const std::byte* bytes, std::size_t offset) {
  T value;
  std::memcpy(static_cast<void*>(&value), bytes + offset, sizeof(T));
  return value;
}

// The layout of nvcc's "fat binary" is not documented, so each step is checked.
std::optional<std::string> ptx_in(const void* image) {
  constexpr std::uint32_t wrapper_magic = 0x466243B1;
  constexpr std::uint32_t container_magic = 0xBA55ED50;
  constexpr std::uint16_t ptx_kind = 1;
  const auto* wrapper = static_cast<const std::byte*>(image);
  if (read_at<std::uint32_t>(wrapper, 0) != wrapper_magic) return std::nullopt;
  const auto* container = read_at<const std::byte*>(wrapper, 8);
  if (read_at<std::uint32_t>(container, 0) != container_magic) return std::nullopt;
  std::uint64_t entry = read_at<std::uint16_t>(container, 6);
  const std::uint64_t end = entry + read_at<std::uint64_t>(container, 8);
  while (entry + 16 <= end) {
    const std::uint64_t payload = entry + read_at<std::uint32_t>(container, entry + 4);
    const auto size = read_at<std::uint64_t>(container, entry + 8);
    if (payload == entry || payload > end || size > end - payload) break;
    if (read_at<std::uint16_t>(container, entry) == ptx_kind) {
      const auto* text = reinterpret_cast<const char*>(container + payload);
      std::string ptx(text, strnlen(text, size));
      if (ptx.find(".version") != std::string::npos) return ptx;
    }
    entry = payload + size;
  }
  return std::nullopt;
}

// "cudaMalloc", from the compiler's name for it with its types.
std::string_view call_name(const std::source_location& caller) {
  std::string_view name = caller.function_name();
  name = name.substr(0, name.find('('));
  return name.substr(name.find_last_of(": ") + 1);
}

Status run_call(const std::function<void(Runtime&)>& body, const std::source_location& caller,
                bool needs_device) {
  Runtime& runtime = the_runtime();
  const std::scoped_lock lock(runtime.mutex);
  if (needs_device && runtime.fault != Status::success) return last_error() = runtime.fault;
  std::string why;
  try {
    body(runtime);
    return Status::success;
  } catch (const Failure& failure) {
    last_error() = failure.status;
    why = failure.what();
  } catch (const std::bad_alloc&) {
    last_error() = Status::memory_allocation;
  }
  std::vector<std::string>& failed = runtime.report.failed_calls;
  const std::string text = fmt::format("{} failed with {}{}{}", call_name(caller),
                                       error_name(last_error()), why.empty() ? "" : ": ", why);
  if (failed.size() < most_failed_calls && std::ranges::count(failed, text) == 0) {
    failed.push_back(text);
    runtime.save_report();
  }
  return last_error();
}

// Runs after the destructors of the program's own static objects, which may free memory.
[[gnu::destructor]] void finish_program() {
  if (!std::getenv(report_variable)) return;
  Runtime& runtime = the_runtime();
  const std::unique_lock lock(runtime.mutex, std::try_to_lock);
  if (!lock) return;
  runtime.report_leaks();
  runtime.save_report();
}

}  // namespace

Runtime& the_runtime() {
  // Never destroyed, since users' code calls it until the process ends.
  static auto* const runtime = new Runtime();
  return *runtime;
}

Status& last_error() {
  static thread_local Status status = Status::success;
  return status;
}

Status api_call(const std::function<void(Runtime&)>& body, std::source_location caller) {
  return run_call(body, caller, true);
}

Status host_call(const std::function<void(Runtime&)>& body, std::source_location caller) {
  return run_call(body, caller, false);
}

std::byte* Runtime::adopt(const std::string& name, std::span<std::byte> bytes,
                          unsigned element_size, bool never_written) {
  ptx::Allocation& allocation = memory.adopt(fmt::format("'{}'", name), bytes);
  allocation.element_size = element_size;
  if (never_written) allocation.mark_never_written();
  return pointer_to(allocation.address);
}

void Runtime::check_output(const std::byte* address) {
  const ptx::Allocation& allocation = *memory.find(address_of(address));
  for (ptx::Finding& finding : memory.unset_values_in(allocation, 0, allocation.size)) {
    add_finding(std::move(finding));
  }
}

void Runtime::release(const std::byte* address) {
  memory.release(*memory.find(address_of(address)));
}

void Runtime::reset() {
  clear_memory();
  allocations_made = 0;
  limits.clear();
  take_report();
}

std::string Runtime::explain(int status) {
  const std::string name = error_name(static_cast<Status>(status));
  std::string text = name;
  for (const std::string& call : report.failed_calls) {
    if (call.find(name) != std::string::npos) text = call;
  }
  return text;
}

void Runtime::unload(Binary* binary) {
  std::erase_if(symbols, [&](const auto& symbol) { return symbol.second.binary == binary; });
  binaries.remove(binary);
}

void Runtime::clear_memory() {
  for (ptx::Allocation* allocation : memory.live_allocations()) {
    if (is_callers_buffer(*allocation) || allocation->owner == ptx::Owner::heap)
      memory.release(*allocation);
  }
  graph_memory = {};
  for (const auto& [handle, binary] : binaries.all()) {
    if (binary->module) binary->module->reset_variables();
  }
}

void Runtime::set_variable(const std::byte* address, std::span<const std::byte> bytes) {
  ptx::Allocation& variable = *memory.find(address_of(address));
  std::fill_n(variable.data, variable.size, std::byte{0});
  std::copy_n(bytes.begin(), std::min<std::uint64_t>(bytes.size(), variable.size), variable.data);
  variable.mark_set(0, variable.size);
}

void Runtime::use_threads(unsigned count) { set_thread_count(count); }

void Runtime::watch(ptx::Watcher own_watcher) { watcher = std::move(own_watcher); }

Report Runtime::take_report() {
  fault = last_error() = Status::success;
  memory.forget_origins();
  return std::exchange(report, {});
}

ptx::Module& Runtime::module_of(Binary& binary) {
  if (binary.module) return *binary.module;
  const std::optional<std::string> text = ptx_in(binary.image);
  if (!text) refuse("nvcc's output holds no plain PTX; is there an option that chooses the code?");
  try {
    binary.module = std::make_unique<ptx::Module>(*text, "(PTX)", memory);
  } catch (const ptx::PtxError& error) {
    refuse(fmt::format("line {} of the PTX: {}", error.line(), error.what()));
  }
  return *binary.module;
}

DeviceSymbol& Runtime::symbol_at(const void* address, Status otherwise) {
  const auto found = symbols.find(address);
  if (found == symbols.end()) throw Failure(otherwise);
  return found->second;
}

const ptx::Kernel& Runtime::kernel_at(const void* address) {
  const DeviceSymbol& symbol = symbol_at(address, Status::invalid_resource_handle);
  const ptx::Kernel* kernel = module_of(*symbol.binary).find_kernel(symbol.name);
  if (!kernel) throw Failure(Status::invalid_device_function, "the PTX has no such kernel");
  if (!kernel->unsupported.empty()) report.may_not_run = kernel->unsupported.front();
  return *kernel;
}

Stream& Runtime::stream_at(Stream* handle) {
  constexpr ptx::Address per_thread_stream = 2;  // after null, and the legacy stream's 1
  return address_of(handle) <= per_thread_stream ? default_stream : streams.at(handle);
}

void Runtime::enqueue(Stream* stream, const Work& work) {
  if (const Graph* const capture = stream_at(stream).capture) {
    graphs.at(capture).nodes.push_back({++nodes_made, work});
  } else {
    work();
  }
}

void Runtime::add_finding(ptx::Finding finding) {
  const std::size_t before = report.findings.size();
  if (before < (ptx::is_error(finding.kind) ? 2 : 1) * most_reported_findings) {
    ptx::add_once(report.findings, std::move(finding));
  }
  if (report.findings.size() != before) save_report();
}

void Runtime::fail_with(ptx::FindingKind kind, const std::string& message) {
  add_finding({kind, message});
  throw Failure(Status::invalid_value);
}

void Runtime::refuse(const std::string& why) {
  if (!report.cannot_run) report.cannot_run = {.message = why};
  fault = Status::not_supported;
  throw Failure(fault, why);
}

void Runtime::save_report() const {
  const char* const path = std::getenv(report_variable);
  if (!path) return;
  const std::string part = std::string(path) + unfinished_report;
  std::ofstream(part) << nlohmann::json(report).dump(-1, ' ', false,
                                                     nlohmann::json::error_handler_t::replace);
  std::rename(part.c_str(), path);
}

void Runtime::report_leaks() {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::string first;
  for (const ptx::Allocation* allocation : memory.live_allocations()) {
    if (!is_callers_buffer(*allocation)) continue;
    // The lowest number, since managed memory comes in the order of the host's addresses.
    const std::string& name = allocation->name;
    if (count++ == 0 || std::pair(name.size(), name) < std::pair(first.size(), first)) first = name;
    bytes += allocation->size;
  }
  if (count == 0 || fault != Status::success) return;
  add_finding(
      {ptx::FindingKind::leak,
       fmt::format("{}{} never freed: {} bytes in all", first,
                   count == 1 ? " is" : fmt::format(" and {} more are", count - 1), bytes)});
}

GRIDRUN_API Interpreter* gridrun_interpreter() { return &the_runtime(); }

}  // namespace gridrun::runtime
