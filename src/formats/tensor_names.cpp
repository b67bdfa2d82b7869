#include "formats/tensor_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "formats/file_formats.hpp"

namespace gridrun {
namespace {

constexpr std::size_t longest_shown_name = 200;

std::string quoted_name(std::string_view name) {
  return fmt::format("'{}'", printable(shortened(name, longest_shown_name)));
}

// Sorted. A name's ends count as characters, so that short names have some too.
std::vector<std::string> runs_of_three(std::string_view name) {
  const std::string text = fmt::format("  {}  ", to_lower(name.substr(0, longest_shown_name)));
  std::vector<std::string> runs;
  for (std::size_t at = 0; at + 3 <= text.size(); ++at) runs.push_back(text.substr(at, 3));
  std::ranges::sort(runs);
  return runs;
}

// Ranks by the runs that names share. Unlike an edit distance, that also finds a name which was
// given without its prefix, as "h.0.ln_1.bias" is for "transformer.h.0.ln_1.bias".
std::vector<std::string> nearest_first(std::span<const std::string> names, std::string_view to) {
  const std::vector<std::string> wanted = runs_of_three(to);
  std::vector<std::pair<double, std::string>> ranked;
  for (const std::string& name : names) {
    const std::vector<std::string> runs = runs_of_three(name);
    std::vector<std::string> shared;
    std::ranges::set_intersection(wanted, runs, std::back_inserter(shared));
    ranked.emplace_back(
        -static_cast<double>(shared.size()) / static_cast<double>(wanted.size() + runs.size()),
        name);
  }
  std::ranges::sort(ranked);
  std::vector<std::string> nearest(ranked.size());
  std::ranges::transform(ranked, nearest.begin(), [](const auto& entry) { return entry.second; });
  return nearest;
}

std::string first_few(std::span<const std::string> names) {
  constexpr std::size_t shown = 4;
  std::string text;
  for (const std::string& name : names.first(std::min(shown, names.size()))) {
    text += (text.empty() ? "" : ", ") + quoted_name(name);
  }
  return names.size() > shown ? fmt::format("{} and {} more", text, names.size() - shown) : text;
}

}  // namespace

std::size_t find_tensor(const Path& path, std::span<const std::string> names,
                        const std::optional<std::string>& wanted) {
  if (names.empty()) throw_bad_file(path, "it holds no tensors");
  if (!wanted) {
    if (names.size() == 1) return 0;
    throw_bad_file(path, fmt::format("it holds {} tensors, so say which with 'tensor': {}",
                                     names.size(), first_few(names)));
  }
  const auto found = std::ranges::count(names, *wanted);
  if (found == 1) return std::ranges::find(names, *wanted) - names.begin();
  if (found > 1)
    throw_bad_file(path, fmt::format("two tensors are named {}", quoted_name(*wanted)));
  throw_bad_file(path, fmt::format("it has no tensor {}; nearest first, it has {}",
                                   quoted_name(*wanted), first_few(nearest_first(names, *wanted))));
}

std::string tensor_label(const Path& path, std::string_view name) {
  return fmt::format("{}: tensor {}", path.native(), quoted_name(name));
}

}  // namespace gridrun
