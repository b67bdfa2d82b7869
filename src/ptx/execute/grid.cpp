#include "ptx/execute/grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/parallel.hpp"

namespace gridrun::ptx {
namespace {

constexpr std::size_t most_findings = 100;
// Each costs a repeat. After these, only an array of more than twice the size can cost another.
constexpr std::size_t most_wrong_guesses = 4;
constexpr std::uint64_t steps_between_check_ins = 1 << 17;
// A loop that polls and also counts may be about to give up, so it gets this long.
constexpr std::uint64_t most_idle_steps = 1 << 26;
// For each byte of a written array. With its contents, their states and a copy, that is below 12.
constexpr std::uint64_t allowed_record_bytes = 8;
constexpr unsigned turns_for_any_access =
    (sizeof(Stamp) + sizeof(Shadow::Reads)) / allowed_record_bytes;

std::string index_name(std::string_view noun, std::uint64_t number, const Dim3& extent) {
  const std::uint64_t x = number % extent.x;
  const std::uint64_t y = number / extent.x % extent.y;
  if (extent.z > 1) return fmt::format("{} ({}, {}, {})", noun, x, y, number / extent.x / extent.y);
  return extent.y > 1 ? fmt::format("{} ({}, {})", noun, x, y) : fmt::format("{} {}", noun, x);
}

}  // namespace

// Runs blocks on one host thread: one at a time, and more only while those that have started poll.
class Grid::Scheduler {
 public:
  Scheduler(Grid& grid, Arena& arena)
      : grid_(grid),
        arena_(arena),
        blocks_(grid.launch.shape.grid.volume()),
        resident_(&arena),
        spare_(&arena) {
    const LaunchShape& shape = grid.launch.shape;
    if (!grid.plan.parallel) {
      room_ = limits::multiprocessors * resident_blocks_per_multiprocessor(
                                            grid.kernel, shape.block.volume(), shape.shared_bytes);
    }
  }

  void run() {
    while (!resident_.empty() || start_block()) {
      const Round round = run_round();
      if (round.moved) idle_rounds_ = idle_steps_ = 0;
      // A block that has just started may only have come to its first poll.
      const bool stuck = round.polled && !round.finished && !start_block() && !round.moved;
      if (stuck) check_for_deadlock(round.steps);
      unreported_steps_ += round.steps + 1;
      if (unreported_steps_ >= steps_between_check_ins) {
        grid_.check_in(std::exchange(unreported_blocks_, 0), stuck);
        unreported_steps_ = 0;
      }
    }
    const std::scoped_lock lock(grid_.mutex_);
    grid_.blocks_done_ += unreported_blocks_;
    for (const auto& block : spare_) grid_.result.thread_instructions += block->thread_instructions;
  }

 private:
  struct Round {
    bool moved = false;
    bool polled = false;
    bool finished = false;
    std::uint64_t steps = 0;
  };

  // Long batches keep threads off each other's pages, and short last ones let them end together.
  void take_batch() {
    const std::uint64_t left = blocks_ - std::min(grid_.next_block_.load(), blocks_);
    const std::uint64_t batch = (left / grid_.arenas_.size() / 8) + 1;
    next_ = std::min(grid_.next_block_.fetch_add(batch), blocks_);
    batch_end_ = std::min(next_ + batch, blocks_);
  }

  bool start_block() {
    if (resident_.size() >= room_) return false;
    if (next_ == batch_end_) take_batch();
    if (next_ == batch_end_) return false;
    if (spare_.empty()) spare_.push_back(std::make_unique<Block>(grid_, arena_));
    resident_.push_back(std::move(spare_.back()));
    spare_.pop_back();
    resident_.back()->start(grid_.plan.reversed ? blocks_ - 1 - next_ : next_);
    ++next_;
    return true;
  }

  Round run_round() {
    if (grid_.interrupted_) throw Interrupted();
    Round round;
    for (std::unique_ptr<Block>& block : resident_) {
      const std::uint64_t steps = block->steps;
      const std::uint64_t polls = block->polls;
      const Block::State state = block->run();
      round.steps += block->steps - steps;
      round.moved |= state != Block::State::idle;
      round.polled |= block->polls != polls;
      if (state != Block::State::finished) continue;
      round.finished = true;
      ++unreported_blocks_;
      spare_.push_back(std::move(block));
    }
    std::erase(resident_, nullptr);
    return round;
  }

  void check_for_deadlock(std::uint64_t steps) {
    ++idle_rounds_;
    idle_steps_ += steps;
    // Digests take long, so only a few rounds after each power of two are compared.
    const std::uint64_t since_kept = idle_rounds_ - std::bit_floor(idle_rounds_);
    bool repeats = false;
    if (idle_rounds_ >= 8 && since_kept <= 4) {
      std::uint64_t digest = 0;
      for (const auto& block : resident_) digest += block->digest();
      repeats = since_kept > 0 && digest == kept_digest_;
      if (since_kept == 0) kept_digest_ = digest;
    }
    if (repeats || idle_steps_ > most_idle_steps) resident_.front()->report_deadlock();
  }

  Grid& grid_;
  Arena& arena_;
  std::uint64_t blocks_;
  std::uint64_t room_ = 1;
  std::uint64_t next_ = 0;
  std::uint64_t batch_end_ = 0;
  std::pmr::vector<std::unique_ptr<Block>> resident_;
  std::pmr::vector<std::unique_ptr<Block>> spare_;
  std::uint64_t idle_rounds_ = 0;
  std::uint64_t idle_steps_ = 0;
  std::uint64_t kept_digest_ = 0;
  std::uint64_t unreported_steps_ = 0;
  std::uint64_t unreported_blocks_ = 0;
};

Grid::Grid(const Kernel& own_kernel, const Launch& own_launch, Memory& own_memory, Plan& own_plan)
    : kernel(own_kernel),
      launch(own_launch),
      memory(own_memory),
      plan(own_plan),
      stamps(launch.shape.grid.volume(), kernel.sites.size()),
      parameter_bytes_(launch.parameters),
      record_bytes_left_(static_cast<std::int64_t>(launch.spare_record_bytes)) {
  for (const Site& site : kernel.sites) sites.push_back(&site);
  parameters.name = "the kernel's parameters";
  parameters.space = Space::constant;
  parameters.address = parameter_window + largest_allocation;
  parameters.size = parameter_bytes_.size();
  parameters.data = parameter_bytes_.data();
  parameters.all_set = true;
  parameters.use = Use::only_read;
  if (launch.cooperative) {
    Allocation& workspace = memory.allocate("the grid's barrier", 64, Owner::module);
    workspace.all_set = true;
    grid_workspace = workspace.address;
    plan.written.insert(&workspace);
  }
}

Grid::~Grid() {
  for (Region* region : used_) {
    region->use = Use::untouched;
    region->shadow = nullptr;
  }
  if (grid_workspace != 0) memory.release(*memory.find(grid_workspace));
}

bool Grid::run() {
  const std::uint64_t workers =
      plan.parallel ? std::min<std::uint64_t>(thread_count(), launch.shape.grid.volume()) : 1;
  arenas_.resize(workers);
  parallel_for(workers, [&](std::uint64_t worker, unsigned) {
    try {
      Scheduler(*this, arenas_[worker]).run();
    } catch (const Interrupted&) {
      interrupted_ = true;
    } catch (...) {
      interrupted_ = true;
      throw;
    }
  });
  if (needs_turns_) plan.turns = turns_for_any_access;
  if (needs_one_thread_) {
    plan.parallel = false;
    plan.turns = 1;  // as it would be on a machine with one core
  }
  return !plan_was_wrong_ || result.ending == Ending::cancelled;
}

void Grid::undo() {
  for (Shadow& shadow : shadows_) shadow.restore();
}

void Grid::begin_use(Region& region, bool writes) {
  const std::scoped_lock lock(mutex_);
  if (region.use == Use::only_read && writes) {
    plan.written.insert(&region);
    if (plan.written.size() >= most_wrong_guesses) {
      plan.written_up_to_bytes = std::max(plan.written_up_to_bytes, 2 * region.size);
    }
    plan_was_wrong_ = true;
    interrupt();
  }
  if (region.use != Use::untouched) return;
  used_.push_back(&region);
  region.note_if_all_set();
  const bool watched =
      writes || region.size <= plan.written_up_to_bytes || plan.written.contains(&region);
  if (watched) {
    region.shadow = &shadows_.emplace_back(region);
    record_bytes_left_ += static_cast<std::int64_t>(allowed_record_bytes * region.size);
  }
  region.use = watched ? Use::watched : Use::only_read;
}

void Grid::count_record_bytes(std::uint64_t bytes) {
  const std::int64_t left = record_bytes_left_ -= static_cast<std::int64_t>(bytes);
  if (left >= 0) return;
  if (kernel.uses_heap) return;  // which cannot be repeated
  const std::scoped_lock lock(mutex_);
  needs_turns_ = plan_was_wrong_ = true;
  interrupt();
}

void Grid::interrupt() {
  interrupted_ = true;
  throw Interrupted();
}

// Findings are worded by one thread, so that they are the same on every run.
void Grid::require_one_thread() {
  if (!plan.parallel) return;
  const std::scoped_lock lock(mutex_);
  needs_one_thread_ = plan_was_wrong_ = true;
  interrupt();
}

void Grid::check_in(std::uint64_t blocks_finished, bool waiting) {
  const std::scoped_lock lock(mutex_);
  blocks_done_ += blocks_finished;
  const auto& carry_on = launch.watcher.carry_on;
  if (carry_on && !carry_on({blocks_done_, launch.shape.grid.volume(), waiting})) {
    result.ending = Ending::cancelled;
    interrupt();
  }
}

bool Grid::is_new(FindingKind kind, std::uint32_t site, std::uint32_t other_site) {
  require_one_thread();
  const std::uint64_t pair = (site * sites.size()) + other_site;
  return conflicts_.insert((pair << 8) + static_cast<unsigned>(kind)).second;
}

void Grid::report(Finding finding) {
  require_one_thread();
  if (result.findings.size() < (is_error(finding.kind) ? 2 : 1) * most_findings) {
    add_once(result.findings, std::move(finding));
  }
}

void Grid::report_unset(ByteState origin, Party user, std::string_view use) {
  const Origin from = memory.origin(origin);
  if (from.raced) {
    traced_value_used = true;
    return;
  }
  report({FindingKind::uninitialized, fmt::format("{}, and the value {}", from.what, use),
          from.read, std::move(user)});
}

void Grid::report_stray_access(Finding finding) {
  require_one_thread();
  const auto& allows = launch.watcher.allows_stray_access;
  if (!allows || !allows(finding.at)) stop(Ending::stray_access, std::move(finding));
  report(std::move(finding));
}

void Grid::stop(Ending ending, Finding finding) {
  require_one_thread();
  add_once(result.findings, std::move(finding));
  result.ending = ending;
  interrupt();
}

void Grid::refuse(Unsupported unsupported) {
  require_one_thread();
  result.unsupported = std::move(unsupported);
  result.ending = Ending::unsupported;
  interrupt();
}

std::string Grid::thread_name(unsigned thread) const {
  return index_name("thread", thread, launch.shape.block);
}

std::string Grid::block_name(std::uint64_t block) const {
  return index_name("block", block, launch.shape.grid);
}

}  // namespace gridrun::ptx
