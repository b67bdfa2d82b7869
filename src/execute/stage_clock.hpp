// Times the stages of a case.
#pragma once

#include <array>
#include <mutex>
#include <string_view>

#include "base/stopwatch.hpp"

namespace gridrun {

enum class Stage : std::uint8_t {
  compile,
  generate,
  load,
  upload,
  kernel,
  download,
  verify,
  write
};
constexpr std::array<std::string_view, 8> stage_names = {"compile", "generate", "load",   "upload",
                                                         "kernel",  "download", "verify", "write"};

// For each stage, how long at least one thread was in it. Stages overlap, so they may add up to
// more than the case took.
class StageClock {
 public:
  template <class Action>
  decltype(auto) during(Stage stage, const Action& action) {
    const Visit visit(*this, stage);
    return action();
  }

  [[nodiscard]] double seconds(Stage stage) const {
    return of_stage_[static_cast<std::size_t>(stage)].seconds;
  }

 private:
  struct Tally {
    unsigned threads = 0;
    Stopwatch since_entered;
    double seconds = 0;
  };

  class Visit {
   public:
    Visit(StageClock& clock, Stage stage)
        : mutex_(clock.mutex_), tally_(clock.of_stage_[static_cast<std::size_t>(stage)]) {
      const std::scoped_lock lock(mutex_);
      if (tally_.threads++ == 0) tally_.since_entered.lap();
    }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() {
      const std::scoped_lock lock(mutex_);
      if (--tally_.threads == 0) tally_.seconds += tally_.since_entered.seconds();
    }

   private:
    std::mutex& mutex_;
    Tally& tally_;
  };

  std::mutex mutex_;
  std::array<Tally, stage_names.size()> of_stage_;
};

}  // namespace gridrun
