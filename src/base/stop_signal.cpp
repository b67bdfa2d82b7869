#include "base/stop_signal.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>

namespace gridrun {
namespace {

constexpr std::array stop_signals = {SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
std::atomic<int> received_signal = 0;

void note_signal(int signal) {
  int none = 0;
  received_signal.compare_exchange_strong(none, signal);
}

}  // namespace

void catch_stop_signals() {
  for (const int signal : stop_signals) std::signal(signal, note_signal);
  if (std::signal(SIGHUP, note_signal) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // nohup
}

int stop_signal() { return received_signal; }

bool is_stop_signal(int signal) { return std::ranges::count(stop_signals, signal) > 0; }

void ignore_stop_signals() {
  for (const int signal : stop_signals) std::signal(signal, SIG_IGN);
}

}  // namespace gridrun
