#include "ptx/execute/warp.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "ptx/execute/grid.hpp"

namespace gridrun::ptx {
namespace {

constexpr std::uint64_t steps_in_a_turn = 1 << 14;
constexpr unsigned deepest_call = 1024;

const Meeting& meeting_of(const Split& split) {
  return static_cast<const Meeting&>(split.previous());  // NOLINT(*-static-cast-downcast)
}

// Lanes in a call run before those that wait for its return.
bool runs_before(const Split& a, const Split& b) {
  return a.frame->depth != b.frame->depth ? a.frame->depth > b.frame->depth : a.pc < b.pc;
}

}  // namespace

Warp::Warp(Block& own_block, unsigned own_number)
    : block(own_block),
      grid(block.grid),
      number(own_number),
      order(block.order, number, block.arena),
      pending_copies(&block.arena),
      splits_(&block.arena),
      parts_(&block.arena) {
  const Dim3& extent = grid.launch.shape.block;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    thread_index[0][lane] = thread(lane) % extent.x;
    thread_index[1][lane] = thread(lane) / extent.x % extent.y;
    thread_index[2][lane] = thread(lane) / extent.x / extent.y;
  }
}

void Warp::start() {
  const std::uint64_t threads = grid.launch.shape.block.volume() - thread(0);
  alive_ = threads >= warp_size ? all_lanes : lane_bit(threads) - 1;
  Frame& frame = free_frame(*grid.kernel.entry);
  frame.start(alive_, nullptr);
  splits_.assign(1, {&frame, 0, alive_});
  order.start();
  carry = 0;
  has_unset = false;
  pending_copies.clear();
  steps_ = polled_ = polled_before_ = 0;
}

Frame& Warp::free_frame(const Function& function) {
  for (const auto& frame : frames_) {
    if (frame->lanes == 0 && &frame->function == &function) return *frame;
  }
  return *frames_.emplace_back(std::make_unique<Frame>(function, block.arena));
}

bool Warp::can_run() const {
  return std::ranges::any_of(
      splits_, [](const Split& split) { return split.state != Split::State::waiting; });
}

void Warp::run() {
  for (Split& split : splits_) {
    if (split.state == Split::State::yielded) split.state = Split::State::ready;
  }
  turn_ends_ = steps_ + steps_in_a_turn;
  time_is_up_ = polled_this_turn_ = false;
  while (!time_is_up_ && (select() || (finish_meetings() && select()))) execute();
}

bool Warp::select() {
  const Split* first = nullptr;
  for (const Split& split : splits_) {
    if (split.state == Split::State::ready && (!first || runs_before(split, *first)))
      first = &split;
  }
  if (!first) return false;
  frame_ = first->frame;
  pc_ = first->pc;
  active_ = 0;
  stop_pc_ = std::numeric_limits<std::uint32_t>::max();
  std::erase_if(splits_, [&](const Split& split) {
    if (split.state != Split::State::ready || split.frame != frame_) return false;
    if (split.pc == pc_) {
      active_ |= split.lanes;
    } else {
      stop_pc_ = std::min(stop_pc_, split.pc);
    }
    return split.pc == pc_;
  });
  return true;
}

void Warp::execute() {
  const std::unique_ptr<Instruction>* code = frame_->function.code.data();
  chosen_at_ = steps_;
  const LaneMask active = active_;
  do {
    const Instruction& instruction = *code[pc_++];
    steps_ += instruction.weight;
    LaneMask lanes = active;
    if (instruction.guard) {
      require_set(*frame_, instruction.guard, lanes, "decides a branch");
      lanes &= frame_->predicate(instruction.guard) ^ instruction.guard_flip;
      if (lanes == 0) continue;
    }
    instruction.execute(*this, lanes);
  } while (pc_ < stop_pc_);
  block.steps += steps_since_chosen();
  block.thread_instructions += steps_since_chosen() * std::popcount(active);
  park(active_, frame_, pc_, Split::State::ready);
}

void Warp::park(LaneMask lanes, Frame* frame, std::uint32_t pc, Split::State state) {
  active_ &= ~lanes;
  stop_pc_ = 0;
  if (lanes == 0) return;
  for (Split& split : splits_) {
    if (split.frame == frame && split.pc == pc && split.state == state) {
      split.lanes |= lanes;
      return;
    }
  }
  splits_.push_back({frame, pc, lanes, state});
}

// A loop is only polling if it read the same places as last time round, and nothing has changed.
bool Warp::yields_at_loop() {
  const bool idle = polled_ != 0 && polled_ == polled_before_ && block.changes == changes_before_;
  polled_this_turn_ |= polled_ != 0;
  if (polled_ != 0) {
    polled_before_ = std::exchange(polled_, 0);
    changes_before_ = block.changes;
  }
  if (idle || (steps_ >= turn_ends_ && polled_this_turn_)) {
    ++block.polls;
    block.busy |= !idle;
    return true;
  }
  time_is_up_ = steps_ >= turn_ends_;
  block.busy |= time_is_up_;
  return false;
}

void Warp::jump(LaneMask lanes, Label label) {
  const std::uint32_t target = frame_->function.labels[label];
  const bool backward = target < pc_;
  if (target + 1 == pc_) note_poll(0);  // what a compiler leaves of waiting for a plain variable
  if (backward && yields_at_loop()) {
    park(lanes, frame_, target, Split::State::yielded);
  } else if (lanes == active_ && !time_is_up_) {
    pc_ = target;
  } else {
    park(lanes, frame_, target, Split::State::ready);
  }
}

Frame& Warp::call(LaneMask lanes, const Function& function, std::span<const Passed> results_to) {
  if (frame_->depth == deepest_call || frame_->stack_bytes > largest_small_array) {
    stop(Ending::trap, first_lane(lanes), "calls",
         fmt::format("the stack overflows, {} calls deep", frame_->depth));
  }
  Frame& callee = free_frame(function);
  callee.start(lanes, frame_);
  callee.return_to = pc_;
  callee.results_to = results_to;
  park(lanes, &callee, 0, Split::State::ready);
  time_is_up_ = steps_ >= turn_ends_;
  block.busy |= time_is_up_;
  return callee;
}

void Warp::leave_function(LaneMask lanes) {
  frame_->lanes &= ~lanes;
  park(lanes, frame_->caller, frame_->return_to, Split::State::ready);
}

void Warp::exit(LaneMask lanes) {
  for (Frame* frame = frame_; frame; frame = frame->caller) frame->lanes &= ~lanes;
  alive_ &= ~lanes;
  active_ &= ~lanes;
  stop_pc_ = 0;
  block.note_exit(*this);
}

void Warp::wait(const Meeting& meeting, LaneMask lanes) {
  const Split whole{frame_, pc_, lanes, Split::State::waiting};
  if (lanes == alive_ && !meeting.holds_warp) {
    meeting.meet(*this, {&whole, 1});
    return;
  }
  park(lanes, frame_, pc_, Split::State::waiting);
  if (lanes == alive_) {
    meeting.meet(*this, {&whole, 1});
  } else {
    finish_meeting(meeting);
  }
}

bool Warp::finish_meetings() {
  if (at_barrier) return false;
  return std::ranges::any_of(splits_, [this](const Split& split) {
    return split.state == Split::State::waiting && finish_meeting(meeting_of(split));
  });
}

LaneMask Warp::lanes_that_can_meet(std::span<const Split> parts) const {
  LaneMask present = 0;
  for (const Split& part : parts) present |= part.lanes;
  if (present == alive_) return present;
  LaneMask complete = 0;
  for (const Split& part : parts) {
    complete |= lanes_where(part.lanes, [&](unsigned lane) {
      return (meeting_of(part).members(*part.frame, lane) & alive_ & ~present) == 0;
    });
  }
  return complete;
}

// Returns whether any lanes can go on.
bool Warp::finish_meeting(const Meeting& meeting) {
  const auto is_part = [&](const Split& split) {
    return split.state == Split::State::waiting && meeting_of(split).name == meeting.name;
  };
  parts_.clear();
  std::ranges::copy_if(splits_, std::back_inserter(parts_), is_part);
  const LaneMask lanes = lanes_that_can_meet(parts_);
  if (lanes == 0) return false;
  for (Split& part : parts_) part.lanes &= lanes;
  std::erase_if(parts_, [](const Split& part) { return part.lanes == 0; });
  meeting.meet(*this, parts_);
  if (meeting.holds_warp) return can_run();
  for (Split& split : splits_) split.lanes &= ~lanes;
  std::erase_if(splits_, [](const Split& split) { return split.lanes == 0; });
  for (const Split& part : parts_) splits_.push_back({part.frame, part.pc, part.lanes});
  return true;
}

void Warp::leave_barrier() {
  at_barrier = false;
  for (Split& split : splits_) split.state = Split::State::ready;
}

ByteState Warp::origin_here(unsigned lane, std::string_view verb, std::string_view array,
                            const std::function<std::string()>& what) {
  ByteState& origin = block.origins[frame_->function.code[pc_ - 1].get()];
  if (origin == never_written) {
    const std::uint64_t own_block = block.order.block;
    origin = grid.memory.add_origin({party(lane, verb),
                                     fmt::format("{}, in {}", what(), grid.block_name(own_block)),
                                     std::string(array), own_block});
  }
  return origin;
}

void Warp::report_unset(Unset& unset, LaneMask lanes, std::string_view use) {
  grid.report_unset(unset.origin, party(first_lane(unset.lanes & lanes), "uses it"), use);
  unset.lanes &= ~lanes;
}

Party Warp::party(unsigned lane, std::string_view verb) const {
  return party_at({frame_, pc_, lane_bit(lane)}, verb);
}

Party Warp::party_at(const Split& split, std::string_view verb) const {
  Split at = split;
  at.pc = std::max(at.pc, 1U);
  while (at.frame->caller && (at.frame->function.built_in || at.previous().position.file == 0 ||
                              at.previous().position.in_toolkit)) {
    const Split call{at.frame->caller, at.frame->return_to};
    if (!at.frame->function.built_in && call.previous().position.file == 0) break;
    at = call;
  }
  return grid.kernel.party(
      at.previous().position,
      fmt::format("{} {}", grid.thread_name(thread(first_lane(split.lanes))), verb));
}

void Warp::stop(Ending ending, unsigned lane, std::string_view verb,
                const std::string& message) const {
  const FindingKind kind =
      ending == Ending::stray_access ? FindingKind::out_of_bounds : FindingKind::fault;
  grid.stop(ending, {kind, fmt::format("{}, in {}", message, grid.block_name(block.order.block)),
                     party(lane, verb)});
}

void Warp::refuse(const std::string& message) const { grid.refuse({party(0, ""), message}); }

}  // namespace gridrun::ptx
