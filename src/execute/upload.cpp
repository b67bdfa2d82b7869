#include "execute/upload.hpp"

#include "execute/pieces.hpp"
#include "execute/test_data.hpp"

namespace gridrun {

std::vector<ArrayRecord> upload(LoadedCase& loaded, const Inputs& inputs, const Path& folder) {
  StageClock& clock = loaded.clock;
  Sinks sinks(inputs.buffers.size());
  for (std::size_t i = 0; i < sinks.size(); ++i) {
    const Buffer& buffer = inputs.buffers[i];
    if (!buffer.is_input()) continue;
    const bool is_saved = !folder.empty() && !buffer.input_file.empty();
    sinks[i] = std::make_unique<ArraySink>(buffer, is_saved ? folder / buffer.input_file : Path(),
                                           loaded.spec.options.print, clock);
    loaded.bytes_uploaded += buffer.bytes();
  }
  loaded.buffers.set_guards();
  for_each_piece(loaded.spec, sinks, [&](const Piece& piece) {
    const std::size_t i = piece.buffer;
    const Buffer& buffer = inputs.buffers[i];
    CopyStream& stream = loaded.stream(piece.thread);
    if (!buffer.is_input() || piece.bytes == 0) return;
    const Bytes staged = stream.staging().first(piece.bytes);
    clock.during(inputs.held[i] ? Stage::upload : input_stage(buffer),
                 [&] { buffer.source->read(piece.first, staged); });
    clock.during(Stage::upload, [&] {
      stream.copy(loaded.buffers.original(i) + piece.offset, staged.data(), staged.size());
      stream.wait();
    });
    sinks[i]->take(piece.chunk, piece.first, staged);
  });
  std::vector<ArrayRecord> records;
  for (const auto& sink : sinks) {
    if (!sink) continue;
    records.push_back(sink->finish());
    if (!sink->write_error().empty()) throw MachineFailure(sink->write_error());
  }
  return records;
}

}  // namespace gridrun
