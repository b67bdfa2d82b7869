#include "device/gpu/launcher_timer.hpp"

namespace gridrun {
namespace {

constexpr const char* running_launcher = "running the launcher";

// Null if the driver or the toolkit is older than CUDA 12.5.
template <class Function>
Function* find_in_driver([[maybe_unused]] const char* name) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  if (cudaGetDriverEntryPointByVersion(name, &function, 12050, cudaEnableDefault, nullptr) !=
      cudaSuccess) {
    cudaGetLastError();
  }
#endif
  return reinterpret_cast<Function*>(function);
}

// Has `event` stand for what is queued on all streams. Returns whether the driver could.
bool record_all_work(cudaEvent_t event) {
  static auto* const get_context = find_in_driver<int(void**)>("cuCtxGetCurrent");
  static auto* const record = find_in_driver<int(void*, cudaEvent_t)>("cuCtxRecordEvent");
  void* context = nullptr;
  return get_context != nullptr && record != nullptr && get_context(&context) == 0 &&
         record(context, event) == 0;
}

}  // namespace

LauncherTimer::LauncherTimer() {
  // A blocking stream, since a launcher may mix it with the default one.
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreate(&stream), "creating a stream");
  stream_.reset(stream);
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  all_work_.reset(event);
}

double LauncherTimer::time(const std::function<void(cudaStream_t)>& launch) {
  check_cuda(cudaEventRecord(start_.get(), stream_.get()), "starting the timer");
  // Or work on another stream could begin before it.
  check_cuda(cudaEventSynchronize(start_.get()), "starting the timer");
  try {
    launch(stream_.get());
  } catch (const CaseFailure&) {
    cudaDeviceSynchronize();  // what it did queue must not run into the next case
    throw;
  }
  mark_end_of_all_work();
  check_cuda(cudaDeviceSynchronize(), running_launcher);
  float milliseconds = 0;
  check_cuda(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "reading the timer");
  return milliseconds;
}

void LauncherTimer::mark_end_of_all_work() {
  // Waiting on the host is as right, but adds some microseconds.
  const bool is_recorded = record_all_work(all_work_.get());
  check_cuda(
      is_recorded ? cudaStreamWaitEvent(stream_.get(), all_work_.get()) : cudaDeviceSynchronize(),
      running_launcher);
  check_cuda(cudaEventRecord(stop_.get(), stream_.get()), running_launcher);
}

}  // namespace gridrun
