#include "execute/array_sink.hpp"

#include "array/host_array.hpp"

namespace gridrun {

ArraySink::ArraySink(const Buffer& buffer, const Path& file, std::uint64_t printed,
                     StageClock& clock)
    : dtype_(buffer.dtype), printed_(printed), clock_(clock), record_(ArrayRecord::of(buffer)) {
  record_.file = file;
  if (file.empty()) return;
  try_writing([&] {
    make_folders(file.parent_path());
    writer_ = std::make_unique<ArrayWriter>(file, buffer.dtype, buffer.shape);
  });
  const std::optional<OutputFormat> format = output_format(file);
  if (format == OutputFormat::csv || format == OutputFormat::txt) text_hasher_.emplace();
}

void ArraySink::try_writing(const std::function<void()>& write) {
  if (!write_error_.empty()) return;
  try {
    clock_.during(Stage::write, write);
  } catch (const MachineFailure& failure) {
    write_error_ = failure.what();
  }
}

void ArraySink::take(std::uint64_t chunk, std::uint64_t first, ConstBytes elements) {
  hashing_.pass(chunk, [&] {
    hasher_.add(elements);
    for (std::size_t offset = 0;
         offset < elements.size() && record_.first_elements.size() < printed_;
         offset += size_of(dtype_)) {
      record_.first_elements.push_back(format_element(dtype_, &elements[offset]));
    }
  });
  if (!writer_) return;
  std::string text;
  const ConstBytes encoded =
      clock_.during(Stage::write, [&] { return writer_->encode(first, elements, text); });
  writing_.pass(chunk, [&] {
    if (text_hasher_) text_hasher_->add(encoded);
    try_writing([&] { writer_->append(encoded); });
  });
}

void ArraySink::abandon() {
  hashing_.abandon();
  writing_.abandon();
}

ArrayRecord ArraySink::finish() {
  if (writer_) try_writing([&] { writer_->commit(); });
  record_.digest = hasher_.digest();
  if (!write_error_.empty()) {
    writer_.reset();
    record_.file.clear();
  } else if (text_hasher_) {
    record_.file_digest = text_hasher_->digest();
  }
  return std::move(record_);
}

void feed_sinks(std::span<const std::unique_ptr<ArraySink>> sinks, std::uint64_t tasks,
                const std::function<void(std::uint64_t index, unsigned thread)>& task) {
  parallel_for(tasks, [&](std::uint64_t index, unsigned thread) {
    try {
      task(index, thread);
    } catch (...) {
      for (const auto& sink : sinks) {
        if (sink) sink->abandon();
      }
      throw;
    }
  });
}

ArrayRecord write_array(const Buffer& input, const Path& file) {
  constexpr std::uint64_t chunk_elements = 1 << 17;
  StageClock clock;
  const auto sink = std::make_unique<ArraySink>(input, file, 0, clock);
  feed_sinks({&sink, 1}, ceil_div(input.count(), chunk_elements),
             [&](std::uint64_t chunk, unsigned) {
               const std::uint64_t first = chunk * chunk_elements;
               const HostMemory elements(std::min(chunk_elements, input.count() - first) *
                                         size_of(input.dtype));
               input.source->read(first, elements.bytes());
               sink->take(chunk, first, elements.bytes());
             });
  ArrayRecord record = sink->finish();
  if (!sink->write_error().empty()) throw MachineFailure(sink->write_error());
  return record;
}

}  // namespace gridrun
