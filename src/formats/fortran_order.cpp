#include "formats/fortran_order.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <vector>

#include "array/host_array.hpp"

namespace gridrun {
namespace {

// The Fortran-order position of the element at C-order position `flat`.
std::uint64_t fortran_position(std::span<const std::uint64_t> shape, std::uint64_t flat) {
  std::uint64_t position = 0;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    position = (position * shape[axis]) + (flat % shape[axis]);
    flat /= shape[axis];
  }
  return position;
}

// Consecutive elements in C order: some indices of one axis (rows) with all of the later axes
// (columns). Every thread that needs a band helps to fill it.
struct FortranBand {
  std::uint64_t first = 0;     // in C order
  std::uint64_t position = 0;  // of that element in the file
  std::uint64_t rows = 0;
  std::uint64_t unread = 0;
  std::uint64_t tiles = 0;
  std::uint64_t tiles_started = 0;
  std::uint64_t tiles_done = 0;
  std::exception_ptr failure;
  HostMemory elements;
};

class FortranSource : public Source {
 public:
  FortranSource(PackedElements file, Shape shape, std::uint64_t band_bytes)
      : file_(std::move(file)), shape_(std::move(shape)), size_(file_.element_size) {
    auto axis = shape_.begin();
    columns_ = element_count(shape_) / *axis;
    while (columns_ * size_ > band_bytes) {
      row_stride_ *= *axis;
      columns_ /= *++axis;
    }
    rows_ = *axis;
    column_stride_ = row_stride_ * rows_;
    reversed_columns_.assign(shape_.rbegin(), std::make_reverse_iterator(axis + 1));
    band_rows_ = std::min(rows_, band_bytes / (columns_ * size_));
    const bool whole = reads_whole_columns();
    tile_rows_ = whole ? band_rows_ : std::max<std::uint64_t>(1, run_bytes / (row_stride_ * size_));
    tile_columns_ = whole ? 32 * run_bytes / (column_stride_ * size_) : 32;
  }

  void read(std::uint64_t first, Bytes into) const override {
    const ReadBytes file = file_.open();
    if (into.size() <= few_elements * size_ && band_rows_ * columns_ * size_ > 32 * run_bytes) {
      for (; !into.empty(); into = into.subspan(size_)) {
        file_.read(file, fortran_position(shape_, first++), into.first(size_));
      }
    }
    while (!into.empty()) {
      const auto band = filled_band(file, first, into.size() / size_);
      const ConstBytes rest = band->elements.bytes().subspan((first - band->first) * size_);
      const std::size_t bytes = std::min(into.size(), rest.size());
      std::memcpy(into.data(), rest.data(), bytes);
      first += bytes / size_;
      into = into.subspan(bytes);
    }
  }

 private:
  static constexpr std::uint64_t run_bytes = 8192;    // copying this costs about a system call
  static constexpr std::uint64_t few_elements = 256;  // are not worth filling a large band for
  static constexpr std::size_t most_bands = 3;

  [[nodiscard]] bool reads_whole_columns() const { return column_stride_ * size_ <= run_bytes; }
  [[nodiscard]] std::uint64_t tiles_across() const {
    return (columns_ + tile_columns_ - 1) / tile_columns_;
  }

  // The band that holds element `flat`. It is forgotten once as much was read as it holds.
  std::shared_ptr<FortranBand> claim_band(std::uint64_t flat, std::uint64_t count) const {
    const std::uint64_t row = (flat / columns_) % rows_;
    const std::uint64_t first = ((flat / columns_) - (row % band_rows_)) * columns_;
    auto kept = std::ranges::find(bands_, first, [](const auto& band) { return band->first; });
    if (kept == bands_.end()) {
      if (bands_.size() == most_bands) bands_.pop_front();
      const std::uint64_t rows = std::min(band_rows_, rows_ - (row - (row % band_rows_)));
      kept = bands_.insert(bands_.end(),
                           std::make_shared<FortranBand>(FortranBand{
                               .first = first,
                               .position = fortran_position(shape_, first),
                               .rows = rows,
                               .unread = rows * columns_,
                               .tiles = (rows + tile_rows_ - 1) / tile_rows_ * tiles_across(),
                               .elements = HostMemory(rows * columns_ * size_)}));
    }
    std::shared_ptr<FortranBand> band = *kept;
    band->unread -= std::min({band->unread, count, first + (band->rows * columns_) - flat});
    if (band->unread == 0) bands_.erase(kept);
    return band;
  }

  std::shared_ptr<FortranBand> filled_band(const ReadBytes& file, std::uint64_t flat,
                                           std::uint64_t count) const {
    std::vector<std::byte> buffer;
    std::unique_lock lock(mutex_);
    std::shared_ptr<FortranBand> band = claim_band(flat, count);
    while (band->tiles_started < band->tiles) {
      const std::uint64_t tile = band->tiles_started++;
      std::exception_ptr failure;
      lock.unlock();
      try {
        fill_tile(file, *band, tile, buffer);
      } catch (...) {
        failure = std::current_exception();
      }
      lock.lock();
      if (failure) band->failure = failure;
      if (++band->tiles_done == band->tiles) filled_.notify_all();
    }
    filled_.wait(lock, [&] { return band->tiles_done == band->tiles; });
    if (band->failure) std::rethrow_exception(band->failure);
    return band;
  }

  void fill_tile(const ReadBytes& file, FortranBand& band, std::uint64_t tile,
                 std::vector<std::byte>& buffer) const {
    const std::uint64_t row = tile / tiles_across() * tile_rows_;
    const std::uint64_t column = (tile % tiles_across()) * tile_columns_;
    const std::uint64_t rows = std::min(tile_rows_, band.rows - row);
    const std::uint64_t columns = std::min(tile_columns_, columns_ - column);
    const std::uint64_t start = band.position + (row * row_stride_) + (column * column_stride_);
    const std::uint64_t run = (((rows - 1) * row_stride_) + 1) * size_;
    // The padding spreads the columns over the cache's sets.
    const std::uint64_t pitch = reads_whole_columns() ? column_stride_ * size_ : run + 64;
    buffer.resize(((columns - 1) * pitch) + run);
    if (reads_whole_columns()) {
      file_.read(file, start, buffer);
    } else {
      for (std::uint64_t j = 0; j < columns; ++j) {
        file_.read(file, start + (j * column_stride_), Bytes(buffer).subspan(j * pitch, run));
      }
    }
    std::vector<std::uint64_t> places(columns);
    for (std::uint64_t j = 0; j < columns; ++j) {
      places[j] = fortran_position(reversed_columns_, column + j);
    }
    const Bytes into = band.elements.bytes().subspan(row * columns_ * size_);
    if (size_ == 1) scatter<std::uint8_t>(buffer, pitch, rows, places, into);
    if (size_ == 2) scatter<std::uint16_t>(buffer, pitch, rows, places, into);
    if (size_ == 4) scatter<std::uint32_t>(buffer, pitch, rows, places, into);
    if (size_ == 8) scatter<std::uint64_t>(buffer, pitch, rows, places, into);
  }

  template <class Word>
  void scatter(ConstBytes tile, std::uint64_t pitch, std::uint64_t rows,
               std::span<const std::uint64_t> places, Bytes into) const {
    for (std::uint64_t i = 0; i < rows; ++i) {
      const Word* from = &elements_of<Word>(tile)[i * row_stride_];
      Word* to = &elements_of<Word>(into)[i * columns_];
      for (std::size_t j = 0; j < places.size(); ++j) {
        to[places[j]] = from[j * (pitch / sizeof(Word))];
      }
    }
  }

  PackedElements file_;
  Shape shape_;
  std::size_t size_;
  std::uint64_t rows_ = 0;
  std::uint64_t columns_ = 0;
  std::uint64_t row_stride_ = 1;  // strides are in the file, in elements
  std::uint64_t column_stride_ = 0;
  Shape reversed_columns_;  // the axes that make up a row, last first
  std::uint64_t band_rows_ = 0;
  std::uint64_t tile_rows_ = 0;
  std::uint64_t tile_columns_ = 0;

  mutable std::mutex mutex_;
  mutable std::condition_variable filled_;
  mutable std::deque<std::shared_ptr<FortranBand>> bands_;
};

}  // namespace

SharedSource fortran_order_source(const PackedElements& file, Shape shape,
                                  std::uint64_t band_bytes) {
  std::erase(shape, 1);
  if (shape.size() < 2 || element_count(shape) == 0) return packed_source(file);
  return std::make_shared<FortranSource>(file, std::move(shape), band_bytes);
}

}  // namespace gridrun
