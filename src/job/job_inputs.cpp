#include "job/job_inputs.hpp"

#include <fmt/format.h>

#include "array/digest.hpp"
#include "base/text.hpp"
#include "formats/array_writer.hpp"

namespace gridrun {
namespace {

std::string file_version(const std::string& written, const FileStamp& stamp) {
  return fmt::format("{}:{}:{}:{}", digest_of(std::as_bytes(std::span(written))), stamp.inode,
                     stamp.size, stamp.changed_ns);
}

std::shared_ptr<const Path> temporary_folder() {
  const char* const chosen = std::getenv("TMPDIR");
  std::string name = (chosen && *chosen ? Path(chosen) : Path("/tmp")) / "gridrun-inputs-XXXXXX";
  if (!mkdtemp(name.data())) throw MachineFailure(errno_message("cannot create", name));
  return {new Path(std::filesystem::absolute(name)), [](const Path* folder) {
            std::error_code ignored;
            std::filesystem::remove_all(*folder, ignored);
            delete folder;
          }};
}

}  // namespace

JobInputs::JobInputs(const JobFile& file)
    : folder_(std::filesystem::absolute(file.path).parent_path()),
      frozen_(file.frozen),
      is_frozen_(file.is_frozen),
      python_(std::make_shared<Python>(file.python.empty() ? "python3" : file.python)) {}

void JobInputs::check_pins(Path search_folder) { pin_search_folder_ = std::move(search_folder); }

void JobInputs::check_frozen(std::map<std::string, std::string> copies,
                             std::vector<std::string> unchanged) {
  copy_digests_ = std::move(copies);
  unchanged_ = std::move(unchanged);
}

std::vector<std::string> JobInputs::large_file_versions() const {
  constexpr std::uint64_t large = 16 << 20;
  std::vector<std::string> versions;
  for (const auto& [written, used] : used_) {
    if (used.stamp.size >= large) versions.push_back(file_version(written, used.stamp));
  }
  return versions;
}

void JobInputs::require_frozen(const std::string& written, const Used& used) const {
  const auto frozen = frozen_.find(written);
  if (!copy_digests_ || frozen == frozen_.end()) return;
  if (std::ranges::count(unchanged_, file_version(written, used.stamp)) > 0) return;
  const auto copy = copy_digests_->find(frozen->second.path);
  const std::string& digest = copy == copy_digests_->end() ? frozen->second.digest : copy->second;
  if (digest.empty() || digest_of_file(used.path) == digest) return;
  throw BadInput(fmt::format("{}: it changed after the run began", used.path.native()));
}

std::pair<Path, FileStamp> JobInputs::find_pinned(const Path& expected,
                                                  const std::string& digest) const {
  namespace fs = std::filesystem;
  std::error_code error;
  FileStamp stamp;
  const auto has_digest = [&](const Path& path) {
    stamp = InputFile(path).stamp();
    return digest_of_file(path) == digest;
  };
  const bool present = fs::is_regular_file(expected, error);
  if (present && has_digest(expected)) return {expected, stamp};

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
    if (has_digest(candidate)) return {fs::absolute(candidate), stamp};
  }
  throw BadInput(fmt::format(
      "the input '{}', pinned by the digest {}, {}; {}", expected.native(), digest,
      present ? "was altered" : "is gone",
      folder.empty() ? "put it back, or give reproduce its folder with --inputs"
                     : fmt::format("no file in '{}' has that digest", folder.native())));
}

bool JobInputs::has_file(const std::string& written) const {
  std::error_code ignored;
  return is_frozen_ ? frozen_.contains(written)
                    : std::filesystem::is_regular_file(folder_ / written, ignored);
}

const Path& JobInputs::locate(const std::string& written, Use use) {
  if (const auto known = used_.find(written); known != used_.end()) return known->second.path;
  const auto frozen = frozen_.find(written);
  Path given = folder_ / (frozen == frozen_.end() ? written : frozen->second.path);
  const std::string pin =
      frozen != frozen_.end() && pin_search_folder_ ? frozen->second.digest : "";
  std::optional<FileStamp> pinned;
  if (!pin.empty()) std::tie(given, pinned) = find_pinned(given, pin);
  // A link to a file keeps its own name, whose extension says what it holds.
  const bool is_folder = use == Use::include_folder;
  std::error_code error;
  const Path path =
      std::filesystem::weakly_canonical(is_folder ? given : given.parent_path(), error);
  if (error) throw BadInput(fmt::format("cannot read '{}': {}", given.native(), error.message()));
  if (is_folder && !std::filesystem::is_directory(path, error)) {
    throw BadInput(fmt::format("there is no folder '{}'", path.native()));
  }
  Used used{is_folder ? path : InputFile(path / given.filename()).path(), use, pin};
  if (use == Use::data) used.stamp = pinned.value_or(InputFile(used.path).stamp());
  if (!is_folder) require_frozen(written, used);
  return used_.emplace(written, std::move(used)).first->second.path;
}

std::shared_ptr<const ArrayFile> JobInputs::open(const std::string& written,
                                                 const FileOptions& options) {
  constexpr std::size_t most_open = 32;
  for (const Opened& known : open_) {
    if (known.written == written && known.options == options) return known.file;
  }
  if (open_.size() == most_open) open_.clear();
  const Path& path = locate(written, Use::data);
  std::shared_ptr<const ArrayFile> file = open_array_file(path, options);
  InputFile(path).require_stamp(used_.at(written).stamp);
  return open_.emplace_back(Opened{written, options, std::move(file)}).file;
}

std::shared_ptr<const ArrayFile> JobInputs::open_made(const std::string& name,
                                                      const std::function<SharedArray()>& make) {
  const std::string written = "(python) " + name;
  if (!frozen_.contains(written)) {
    const SharedArray array = make();
    if (!made_folder_) made_folder_ = temporary_folder();
    ArrayWriter writer(*made_folder_ / name, array->dtype(), array->shape());
    writer.append(array->bytes());
    writer.commit();
    frozen_[written] = {*made_folder_ / name};
    locate(written, Use::data);
    used_.at(written).is_temporary = true;
  }
  return open(written, {});
}

bool JobInputs::is_new(std::string key) {
  if (seen_.size() == 10'000) seen_.clear();
  return seen_.insert(std::move(key)).second;
}

}  // namespace gridrun
