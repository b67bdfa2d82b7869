#include <numeric>

#include "kernels/harness.hpp"
#include "tests/bench/kernels/sustained.hpp"

namespace gridrun::bench {
namespace {

// Launches with an event between each two. They wait behind a gate until all are queued, or short
// kernels would show the host's time.
class Batch {
 public:
  explicit Batch(std::size_t launches) : events_(launches + 1) {
    for (cudaEvent_t& event : events_) check_cuda(cudaEventCreate(&event), "creating an event");
    check_cuda(cudaMallocHost(&open_, sizeof *open_), "allocating a flag");
  }
  ~Batch() {
    cudaFreeHost(open_);
    for (cudaEvent_t event : events_) cudaEventDestroy(event);
  }
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  void start(const std::function<void()>& launch, std::size_t launches) {
    volatile unsigned* const open = open_;
    *open = 0;
    launch_gate({}, open);
    launches_ = launches;
    for (std::size_t i = 0; i <= launches; ++i) {
      if (i > 0) launch();
      check_cuda(cudaEventRecord(events_.at(i)), "recording an event");
    }
    *open = 1;
  }

  [[nodiscard]] double median_seconds() const {
    check_cuda(cudaEventSynchronize(events_[launches_]), "running the benchmark");
    std::vector<float> milliseconds(launches_);
    for (std::size_t i = 0; i < launches_; ++i) {
      check_cuda(cudaEventElapsedTime(&milliseconds[i], events_[i], events_[i + 1]),
                 "reading an event");
    }
    std::ranges::sort(milliseconds);
    return milliseconds[launches_ / 2] / 1e3;
  }

 private:
  std::vector<cudaEvent_t> events_;
  std::size_t launches_ = 0;
  unsigned* open_ = nullptr;
};

constexpr std::size_t most_launches = 101;

// The mean of the batches' medians, less the first quarter, in which the clock settles. One batch
// is queued while the other runs.
double stretch(const std::function<void()>& launch, double seconds) {
  constexpr double batch_seconds = 0.01;
  static Batch batches[] = {Batch(most_launches), Batch(most_launches)};
  batches[0].start(launch, 1);
  const auto launches = std::clamp<std::size_t>(
      static_cast<std::size_t>(batch_seconds / batches[0].median_seconds()), 1, most_launches);
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  std::vector<double> medians;
  batches[0].start(launch, launches);
  for (bool more = true; more;) {
    more = std::chrono::steady_clock::now() < end;
    if (more) batches[(medians.size() + 1) % 2].start(launch, launches);
    medians.push_back(batches[medians.size() % 2].median_seconds());
  }
  medians.erase(medians.begin(), medians.begin() + medians.size() / 4);
  return std::accumulate(medians.begin(), medians.end(), 0.0) / medians.size();
}

}  // namespace

RaceTimes race_sustained(const std::function<void()>& ours, const std::function<void()>& peer,
                         double seconds) {
  ours();
  peer();
  check_cuda(cudaDeviceSynchronize(), "loading the kernels");
  const double peer_before = stretch(peer, seconds);
  const double our_sum = stretch(ours, seconds) + stretch(ours, seconds);
  return {our_sum / 2, (peer_before + stretch(peer, seconds)) / 2};
}

}  // namespace gridrun::bench
