// One warp: where each of its lanes is, and which of them run next.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ptx/check/order.hpp"
#include "ptx/execute/frame.hpp"
#include "ptx/launch.hpp"

namespace gridrun::ptx {

class Block;
class Grid;

// Lanes that are at the same instruction.
struct Split {
  enum class State : std::uint8_t { ready, yielded, waiting };
  Frame* frame = nullptr;
  std::uint32_t pc = 0;  // for lanes that wait, the instruction after
  LaneMask lanes = 0;
  State state = State::ready;

  [[nodiscard]] const Instruction& previous() const { return *frame->function.code[pc - 1]; }
};

// An instruction at which lanes wait for others, which may come to another copy of it.
class Meeting : public Instruction {
 public:
  // Lanes meet only at instructions with the same name.
  std::string name;
  bool holds_warp = false;  // after its lanes have met, until the block lets it go

  // The lanes that this one waits for.
  [[nodiscard]] virtual LaneMask members(const Frame& frame, unsigned lane) const = 0;
  virtual void meet(Warp& warp, std::span<const Split> parts) const = 0;
};

// One warp's part of a `cp.async` that has not been waited for.
struct PendingCopy {
  const Site* site;
  unsigned size;
  LaneMask lanes;
  Lanes<Address> addresses;
  Lanes<std::uint64_t> groups;  // how many groups each lane had committed
  std::array<std::byte, std::size_t{warp_size} * 16> bytes;
  LaneMask unset_lanes;
  std::array<ByteState, std::size_t{warp_size} * 16> states;
};

class alignas(line_pair) Warp {
 public:
  Warp(Block& own_block, unsigned own_number);

  void start();
  // Until every lane has exited, waits or is only polling, or until its time is up.
  void run();
  [[nodiscard]] bool can_run() const;

  [[nodiscard]] Frame& frame() const { return *frame_; }
  [[nodiscard]] LaneMask alive() const { return alive_; }
  [[nodiscard]] unsigned thread(unsigned lane) const { return (number * warp_size) + lane; }
  [[nodiscard]] std::uint64_t steps_since_chosen() const { return steps_ - chosen_at_; }
  [[nodiscard]] std::span<const Split> splits() const { return splits_; }

  // For the instruction that is being executed.
  void jump(LaneMask lanes, Label label);
  Frame& call(LaneMask lanes, const Function& function, std::span<const Passed> results_to);
  void leave_function(LaneMask lanes);
  void exit(LaneMask lanes);
  void wait(const Meeting& meeting, LaneMask lanes);
  // The lanes have read something that another thread may change; `what` tells such reads apart.
  void note_poll(std::uint64_t what) { polled_ = (polled_ * 31) + what + 1; }

  void leave_barrier();

  // Gives a register's lanes a state, which costs nothing until the first unset value appears.
  void define(Frame& frame, Slot slot, LaneMask lanes, Unset unset = {}) {
    has_unset |= unset.lanes != 0;
    if (has_unset) frame.unset(slot).assign(unset, lanes);
  }
  // `use` ends the sentence "..., and the value ": "decides a branch".
  void require_set(Frame& frame, Slot slot, LaneMask lanes, std::string_view use) {
    if (has_unset && (frame.unset(slot).lanes & lanes) != 0) [[unlikely]] {
      report_unset(frame.unset(slot), lanes, use);
    }
  }
  // The origin of the unset values that the current instruction makes. Each is worded only once:
  // `what()` is a sentence such as "'x'[3] is read before it is written".
  ByteState origin_here(unsigned lane, std::string_view verb, std::string_view array,
                        const std::function<std::string()>& what);
  void report_unset(Unset& unset, LaneMask lanes, std::string_view use);

  // "thread 35", and what it does, at the user's line of the current instruction.
  [[nodiscard]] Party party(unsigned lane, std::string_view verb) const;
  [[nodiscard]] Party party_at(const Split& split, std::string_view verb) const;
  [[noreturn]] void stop(Ending ending, unsigned lane, std::string_view verb,
                         const std::string& message) const;
  [[noreturn]] void refuse(const std::string& message) const;

  Block& block;
  Grid& grid;
  const unsigned number;
  WarpOrder order;
  std::array<Lanes<std::uint32_t>, 3> thread_index{};
  LaneMask carry = 0;
  bool has_unset = false;
  bool at_barrier = false;
  std::pmr::deque<PendingCopy> pending_copies;
  Lanes<std::uint64_t> committed_groups{};

 private:
  Frame& free_frame(const Function& function);
  bool select();
  void execute();
  void park(LaneMask lanes, Frame* frame, std::uint32_t pc, Split::State state);
  bool yields_at_loop();
  bool finish_meetings();
  bool finish_meeting(const Meeting& meeting);
  [[nodiscard]] LaneMask lanes_that_can_meet(std::span<const Split> parts) const;

  // The lanes that are running; all others are in `splits_`.
  Frame* frame_ = nullptr;
  std::uint32_t pc_ = 0;
  LaneMask active_ = 0;
  std::uint32_t stop_pc_ = 0;  // where other lanes are ready, or 0 to choose again now

  std::pmr::vector<Split> splits_;
  std::pmr::vector<Split> parts_;
  std::vector<std::unique_ptr<Frame>> frames_;
  LaneMask alive_ = 0;
  std::uint64_t steps_ = 0;
  std::uint64_t chosen_at_ = 0;
  std::uint64_t turn_ends_ = 0;
  bool time_is_up_ = false;
  std::uint64_t polled_ = 0;  // since the last backward branch
  std::uint64_t polled_before_ = 0;
  std::uint64_t changes_before_ = 0;
  bool polled_this_turn_ = false;
};

}  // namespace gridrun::ptx
