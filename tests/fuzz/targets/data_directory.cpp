// An input describes a data directory, one step per part. Checksums are computed here, so that the
// input reaches the code behind them. The directory must be rejected, or load into usable data.

#include "durability/simulated_disk.hpp"
#include "durability/simulated_node.hpp"
#include "fuzz/harness/allocation_limit.hpp"
#include "fuzz/harness/stored_samples.hpp"
#include "fuzz/target.hpp"
#include "store/disk/manifest.hpp"
#include "store/disk/repair.hpp"

namespace troupe::fuzz {

namespace {

enum class directory_step : std::uint8_t {
  /// Appends a batch with these effects.
  batch,
  /// Ends the snapshot or segment, and starts the next segment.
  next_file,
  /// Overwrites one field of the next batch header, or of this file's header.
  corrupt_batch_header,
  corrupt_file_header,
  /// Bytes that no checksum covers.
  raw_bytes,
  pad_block,
  count,
};

/// Overwrites one of the 8-byte fields before `header`'s checksum.
template <class Header>
void corrupt_field(Header& header, input_reader input) {
  const std::size_t field = input.read_below(sizeof(header) / sizeof(std::uint64_t) - 1);
  store(reinterpret_cast<char*>(&header) + field * sizeof(std::uint64_t),
        input.read_number<std::uint64_t>());
}

template <class Header>
std::string encode_with_checksum(Header header, std::uint64_t seed) {
  header.checksum = checksum(to_bytes(header).substr(0, offsetof(Header, checksum)), seed);
  return to_bytes(header);
}

class directory_builder {
public:
  explicit directory_builder(file_kind first) { begin_file(first); }

  void apply_step(input_reader input) {
    switch (static_cast<directory_step>(
        input.read_below(static_cast<std::size_t>(directory_step::count)))) {
    case directory_step::batch:
      return append_batch(input.read_remaining());
    case directory_step::next_file:
      end_file();
      return begin_file(file_kind::segment);
    case directory_step::corrupt_batch_header:
      batch_corruption_ = input.read_remaining();
      return;
    case directory_step::corrupt_file_header:
      return corrupt_field(header_, input);
    case directory_step::raw_bytes:
      bytes_ += input.read_remaining();
      return;
    default:
      bytes_.resize(align_to_block(bytes_.size()));
    }
  }

  simulated_disk::file_map finish() {
    end_file();
    files_[manifest_name] = manifest{.last_segment = segment_count_}.encode();
    return std::move(files_);
  }

private:
  void begin_file(file_kind kind) {
    in_snapshot_ = kind == file_kind::snapshot;
    header_ = {.kind = kind};
    if (!in_snapshot_) {
      ++segment_count_;
      header_.location = {segment_count_ == 1 ? 1U : 0U, segment_count_, 2 * block_bytes};
    }
    bytes_.assign(in_snapshot_ ? sizeof(file_header) : block_bytes, '\0');
  }

  void append_batch(std::string_view effects) {
    batch_header batch{.first = ++batch_count_,
                       .records = effects.empty() && in_snapshot_ ? 0U : 1U,
                       .synced = batch_count_ - 1,
                       .payload_bytes = effects.size(),
                       .payload_checksum = checksum(effects)};
    if (!batch_corruption_.empty())
      corrupt_field(batch, input_reader{std::exchange(batch_corruption_, {})});
    bytes_ += encode_with_checksum(batch, header_.salt + bytes_.size()).append(effects);
  }

  void end_file() {
    if (in_snapshot_) {
      append_batch("");
      batch_count_ = 0;
    } else {
      bytes_.resize(std::max(align_to_block(bytes_.size()), 2 * block_bytes));
    }
    files_[in_snapshot_ ? snapshot_name : segment_name(segment_count_)] =
        bytes_.replace(0, sizeof(header_), encode_with_checksum(header_, 0));
  }

  simulated_disk::file_map files_;
  file_header header_;
  std::string bytes_;
  std::string_view batch_corruption_;
  bool in_snapshot_ = false;
  std::uint64_t segment_count_ = 0;
  std::uint64_t batch_count_ = 0;
};

template <file_kind First>
bool run_data_directory(std::string_view input) {
  constexpr std::int64_t hour_ms = 3'600'000;
  directory_builder builder{First};
  for (const std::string_view part : split(input, part_separator))
    builder.apply_step(input_reader{part});
  const allocation_limit limit;
  simulated_disk data_directory{1, builder.finish()};
  {
    simulated_node node{data_directory, make_small_file_settings(sync_policy::always), 1,
                        sample_time_ms};
    if (input.size() % 2 == 0)
      node.keyspace().context().packing = {};
    if (node.load()) {
      node.storage.get_snapshots().save(nullptr);
      exercise_all_keys(node.keyspace());
      node.run_until_idle();
      node.catch_up(sample_time_ms + hour_ms);
      verify_no_failures(node.keyspace());
      return true;
    }
  }
  std::ignore = repair(data_directory, dumped_databases, 1);
  return false;
}

std::string encode_step(directory_step kind, std::string_view bytes = {}) {
  return static_cast<char>(kind) + std::string{bytes} + part_separator;
}

input_list make_log_seeds() {
  input_list seeds;
  for (const stored_sample& stored : make_stored_samples()) {
    const std::string created = encode_step(directory_step::batch, stored.create_records.effects);
    seeds.push_back(created);
    seeds.push_back(created + encode_step(directory_step::next_file) +
                    encode_step(directory_step::batch, stored.mutate_records.effects));
  }
  return seeds;
}

input_list make_snapshot_seeds() {
  input_list seeds;
  for (const stored_sample& stored : make_stored_samples()) {
    const std::string saved = encode_step(directory_step::batch, stored.snapshot) +
                              encode_step(directory_step::next_file);
    seeds.push_back(saved);
    seeds.push_back(saved + encode_step(directory_step::batch, stored.mutate_records.effects));
  }
  return seeds;
}

} // namespace

const target log_target{"log", run_data_directory<file_kind::segment>, make_log_seeds};
const target snapshot_target{"snapshot", run_data_directory<file_kind::snapshot>,
                             make_snapshot_seeds};

} // namespace troupe::fuzz
