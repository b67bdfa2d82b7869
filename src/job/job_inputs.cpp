#include "job/job_inputs.hpp"

#include <fmt/format.h>

#include "array/digest.hpp"
#include "base/text.hpp"

namespace gridrun {

JobInputs::JobInputs(const JobFile& file)
    : folder_(std::filesystem::absolute(file.path).parent_path()), frozen_(file.frozen) {}

void JobInputs::check_pins(Path search_folder) { pin_search_folder_ = std::move(search_folder); }

Path JobInputs::find_pinned(const Path& expected, const std::string& digest) const {
  namespace fs = std::filesystem;
  std::error_code error;
  const bool present = fs::is_regular_file(expected, error);
  if (present && digest_of_file(expected) == digest) return expected;

  // Files of the same name come first, to spare reading the others.
  const Path folder = pin_search_folder_.value_or(Path());
  std::vector<Path> candidates;
  for (fs::recursive_directory_iterator
           at(folder, fs::directory_options::skip_permission_denied, error),
       end;
       at != end; at.increment(error)) {
    if (!at->is_regular_file(error) ||
        !equal_ignoring_case(at->path().extension().native(), expected.extension().native())) {
      continue;
    }
    candidates.insert(
        at->path().filename() == expected.filename() ? candidates.begin() : candidates.end(),
        at->path());
  }
  for (const Path& candidate : candidates) {
    if (digest_of_file(candidate) == digest) return fs::absolute(candidate);
  }
  throw BadInput(fmt::format(
      "the input '{}', pinned by the digest {}, {}; {}", expected.native(), digest,
      present ? "was altered" : "is gone",
      folder.empty() ? "put it back, or give reproduce its folder with --inputs"
                     : fmt::format("no file in '{}' has that digest", folder.native())));
}

const Path& JobInputs::locate(const std::string& written, Use use) {
  if (const auto known = used_.find(written); known != used_.end()) return known->second.path;
  const auto frozen = frozen_.find(written);
  Path given = folder_ / (frozen == frozen_.end() ? written : frozen->second.path);
  const std::string pin =
      frozen != frozen_.end() && pin_search_folder_ ? frozen->second.digest : "";
  if (!pin.empty()) given = find_pinned(given, pin);
  // A link to a file keeps its own name, whose extension says what it holds.
  const bool is_folder = use == Use::include_folder;
  std::error_code error;
  Path path = std::filesystem::weakly_canonical(is_folder ? given : given.parent_path(), error);
  if (error) throw BadInput(fmt::format("cannot read '{}': {}", given.native(), error.message()));
  if (is_folder && !std::filesystem::is_directory(path, error)) {
    throw BadInput(fmt::format("there is no folder '{}'", path.native()));
  }
  if (!is_folder) path = InputFile(path / given.filename()).path();
  return used_.emplace(written, Used{path, use, pin}).first->second.path;
}

std::shared_ptr<const ArrayFile> JobInputs::open(const std::string& written) {
  constexpr std::size_t most_open = 32;
  if (const auto known = open_.find(written); known != open_.end()) return known->second;
  if (open_.size() == most_open) open_.clear();
  return open_.emplace(written, open_array_file(locate(written, Use::data))).first->second;
}

bool JobInputs::is_new(std::string key) {
  if (seen_.size() == 10'000) seen_.clear();
  return seen_.insert(std::move(key)).second;
}

}  // namespace gridrun
