#include "job/case_reader.hpp"

#include <fmt/format.h>

#include "array/digest.hpp"
#include "base/text.hpp"
#include "case/geometry.hpp"
#include "formats/array_writer.hpp"
#include "job/hardware_test_reader.hpp"
#include "job/process_reader.hpp"

namespace gridrun {
namespace {

void read_verify(CaseReader& reader, const Node& node) {
  const Node* mode = &node;
  if (node.is_map()) {
    check_keys(node, "verify", keys_of(Section::verify), reader.diagnostics);
    reader.tolerance = read_tolerance(reader.params, node);
    mode = node.find("mode");
  }
  if (!mode) return;
  // YAML 1.1 libraries write `off` back as `false`.
  reader.spec.options.verify = is_word(*mode, "false")
                                   ? VerifyMode::off
                                   : static_cast<VerifyMode>(as_choice(
                                         *mode, "verify mode", words("full", "sample", "off")));
}

Timing read_timing(CaseReader& reader, const Node& node) {
  constexpr std::uint64_t max_samples = 10'000'000;
  Timing timing;
  if (is_word(node, "auto")) return timing;
  if (!node.is_map()) wrong_kind(node, "timing", "auto or {samples, cache}");
  check_keys(node, "timing", keys_of(Section::timing), reader.diagnostics);
  if (const Node* const samples = node.find("samples"); samples && !is_word(*samples, "auto")) {
    timing.samples = reader.params.whole(*samples, "samples", 1);
    if (timing.samples > max_samples) {
      throw JobError(*samples,
                     fmt::format("samples has a limit of {}; for longer, use soak", max_samples));
    }
  }
  if (const Node* const cache = node.find("cache")) {
    timing.cold_cache = as_choice(*cache, "cache", words("cold", "warm")) == 0;
  }
  return timing;
}

std::string read_allowed(const Node& node) {
  static constexpr auto kinds = words("race", "uninitialized", "out_of_bounds");
  const std::string& text = as_text(node, "an entry of allow");
  const std::size_t colon = text.find_last_not_of("0123456789");
  const bool is_line =
      colon != std::string::npos && colon > 0 && text[colon] == ':' && colon + 1 < text.size();
  if (!is_line && std::ranges::count(kinds, text) == 0) {
    throw JobError(
        node, fmt::format("allow takes a line, as in \"file.cu:12\", or a kind, not '{}'{}", text,
                          spelling_hint(text, kinds)));
  }
  return text;
}

void read_options(CaseReader& reader) {
  Case& spec = reader.spec;
  Params& params = reader.params;
  spec.is_tuned = is_tuned(reader.job);
  if (spec.is_tuned) spec.options.keep = Keep::failed;
  if (spec.is_tuned || reader.job.find("baseline")) spec.options.timing.emplace();
  reader.with_key("seed", [&](const Node& node) {
    spec.seed = params.whole(node, "seed", 0, IntegerRange::up_to_2_64);
  });
  reader.with_key("verify", [&](const Node& node) { read_verify(reader, node); });
  const Params::Untraced untraced(params);
  reader.with_key("keep", [&](const Node& node) {
    spec.options.keep = static_cast<Keep>(as_choice(node, "keep", words("all", "failed", "none")));
  });
  reader.with_key("print", [&](const Node& node) {
    constexpr std::uint64_t max_printed = 10'000;
    spec.options.print = params.whole(node, "print");
    if (spec.options.print > max_printed) {
      throw JobError(
          node, fmt::format("print has a limit of {}; for more, write a .txt output", max_printed));
    }
  });
  reader.with_key("timing",
                  [&](const Node& node) { spec.options.timing = read_timing(reader, node); });
  reader.with_key("soak", [&](const Node& node) {
    if (!is_word(node, "0")) spec.options.soak_seconds = params.duration(node, "soak");
  });
  reader.with_key("allow", [&](const Node& node) {
    for (const Node* const item : as_items(node, "allow"))
      spec.options.allow.push_back(read_allowed(*item));
  });
  reader.with_key("timeout", [&](const Node& node) {
    spec.options.timeout_seconds = params.duration(node, "timeout");
  });
}

Dim3 read_dim3(Params& params, const Node& node, std::string_view what) {
  if (node.is_list() && (node.items.empty() || node.items.size() > 3)) {
    throw JobError(node, fmt::format("{} is a number or [x, y, z], not a list of {}", what,
                                     node.items.size()));
  }
  Shape sizes = params.shape(node, what);
  sizes.resize(3, 1);
  return {sizes[0], sizes[1], sizes[2]};
}

Dim3 grid_for_each_element(const Shape& output, const Dim3& block, bool is_flat) {
  const Dim3 grid = covering_grid(output, block, is_flat);
  try {
    require_legal_grid(grid);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("with a thread for each element, {}. Give a larger block, or a grid",
                               error.what()));
  }
  return grid;
}

void read_buffers_case(CaseReader& reader) {
  const Node* const op = reader.job.find("op");
  const Node* const kernel = reader.job.find("kernel");
  if (op && kernel) throw JobError(*kernel, "a job has either 'op' or 'kernel', not both");
  if (!op && !kernel) {
    throw JobError(reader.job,
                   "this job has no 'op' or 'kernel' or 'program' or 'command'; 'gridrun ops' "
                   "lists the operations");
  }
  reader.with_key("metrics", [](const Node& node) {
    throw JobError(node, "metrics are read from what a command prints, and this job is not one");
  });
  op ? read_builtin_case(reader, *op) : read_kernel_case(reader, *kernel);
  const Node* const of_change = reader.tolerance.of_change;
  if (of_change != nullptr && reader.diagnostics.count() == 0 &&
      std::ranges::none_of(reader.spec.buffers, &Buffer::is_in_place)) {
    throw JobError(*of_change, "this needs an output that is an input too, and the job has none");
  }
}

}  // namespace

void CaseReader::check_launchable(const Node& node, const std::function<void()>& check) {
  if (!spec.cannot_launch.empty()) return;
  try {
    check();
  } catch (const BadInput& problem) {
    if (!spec.is_tuned) throw JobError(node, problem.what());
    spec.cannot_launch = problem.what();
  }
}

std::optional<Case> read_case(CaseReader& reader) {
  const bool sound = reader.diagnostics.attempt([&] {
    const Node* const command = reader.job.find("command");
    const Node* const program = reader.job.find("program");
    const HardwareOp* const hardware = find_hardware_op(reader.job.find("op"));
    const bool is_copy = hardware != nullptr && hardware->name == copy_op.name;
    // A command's params may be texts, and so is a copy's path.
    if (reader.thorough && !command && !program) {
      reader.params.check_all(reader.diagnostics, is_copy ? copy_op.param : "");
    }
    read_options(reader);
    if (hardware) {
      read_hardware_test(reader, *hardware);
    } else if (program) {
      read_program_case(reader, *program);
    } else if (command) {
      read_command_case(reader, *command);
    } else {
      read_buffers_case(reader);
    }
    const Params::Untraced untraced(reader.params);
    reader.with_key("limits",
                    [&](const Node& node) { reader.spec.limits = read_limits(reader, node); });
  });
  return sound ? std::optional(std::move(reader.spec)) : std::nullopt;
}

Dtype read_dtype(const Node& node) {
  if (const std::optional<Dtype> dtype = parse_dtype(trim(as_text(node, "dtype")))) return *dtype;
  throw JobError(node, fmt::format("unknown dtype '{}'{}", shortened(node.text, 60),
                                   spelling_hint(node.text, dtype_spellings())));
}

GivenTolerance read_tolerance(Params& params, const Node& map) {
  GivenTolerance given;
  for (const auto& [key, figure] : {std::pair{"rtol", &Tolerance::rtol},
                                    {"atol", &Tolerance::atol},
                                    {"ulp", &Tolerance::ulp}}) {
    const Node* const node = map.find(key);
    if (!node) continue;
    const double value = params.number(*node, key).real();
    if (value < 0 || !std::isfinite(value)) {
      throw JobError(*node, fmt::format("{} must be finite and not negative", key));
    }
    Tolerance& figures = given.figures ? *given.figures : given.figures.emplace();
    figures.*figure = value;
  }
  const Node* const base = map.find("relative_to");
  if (base != nullptr && as_choice(*base, "relative_to", words("value", "change")) == 1)
    given.of_change = base;
  return given;
}

void GivenTolerance::apply_to(OutputCheck& check, const Buffer& output) const {
  if (figures) check.tolerance = figures;
  if (!of_change || !output.is_in_place()) return;
  check.defaults_to_change = !check.tolerance;
  if (check.tolerance) check.tolerance->of_change = true;
}

std::string read_digest(const Node& node) {
  std::string digest = to_lower(trim(as_text(node, "digest")));
  if (!is_digest(digest)) wrong_kind(node, "digest", "32 hex digits, as xxhsum -H2 prints them");
  return digest;
}

std::string read_file_name(const CaseReader& reader, const Node& node) {
  const std::string& name = as_text(node, "a file name");
  if (name.find('/') != std::string::npos || name.size() > 255) {
    wrong_kind(node, "a file name",
               "a plain name of up to 255 bytes, since each case has its own folder");
  }
  if (!output_format(name)) {
    wrong_kind(node, "a file name", "one that ends in .npy, .bin, .csv or .txt");
  }
  for (const Buffer& buffer : reader.spec.buffers) {
    if (!equal_ignoring_case(buffer.input_file, name) &&
        !equal_ignoring_case(buffer.output_file, name)) {
      continue;
    }
    throw JobError(node, fmt::format("two arrays of this job would be written to '{}'", name));
  }
  return name;
}

std::optional<LaunchShape> read_launch(CaseReader& reader, const Node& launch,
                                       const Shape* output) {
  if (is_word(launch, "auto")) return std::nullopt;
  if (!launch.is_map()) wrong_kind(launch, "launch", "auto or {block, grid, shared}");
  const Params::Untraced untraced(reader.params);
  Diagnostics& diagnostics = reader.diagnostics;
  const Node* const block = launch.find("block");
  const Node* const grid = launch.find("grid");
  const bool spelled = diagnostics.attempt(
      [&] { check_keys(launch, "launch", keys_of(Section::launch), diagnostics); });
  LaunchShape shape;
  if (!block && spelled) throw JobError(launch, "launch needs a 'block'");
  const bool has_block = block != nullptr && diagnostics.attempt([&] {
    shape.block = read_dim3(reader.params, *block, "block");
    reader.check_launchable(*block, [&] { require_legal_block(shape.block); });
  });
  if (const Node* const shared = launch.find("shared")) {
    diagnostics.attempt([&] {
      shape.shared_bytes = reader.params.whole(*shared, "shared");
      reader.check_launchable(*shared, [&] { require_legal_shared(shape.shared_bytes); });
    });
  }
  if (grid) {
    shape.grid = read_dim3(reader.params, *grid, "grid");
    // `ceil(n / 256)` is 0 for an empty output, which is never launched.
    if (!output || element_count(*output) > 0) {
      reader.check_launchable(*grid, [&] { require_legal_grid(shape.grid); });
    }
  } else if (has_block && output) {
    reader.check_launchable(*block, [&] {
      shape.grid = grid_for_each_element(*output, shape.block, block->items.size() <= 1);
    });
  }
  return shape;
}

}  // namespace gridrun
