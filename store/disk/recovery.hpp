#pragma once

#include "store/disk/batch_reader.hpp"
#include "store/disk/log_writer.hpp"
#include "store/replay/replay.hpp"

namespace troupe {

/// Loads a dataset from a data directory: the snapshot, then the log, one batch at a time.
///
/// At the first invalid batch, a later batch may prove that the data there had been synced. That is
/// corruption, and recovery fails. Otherwise it is an unacknowledged torn write, which is copied to
/// another file, erased, and reported in `notices`.
class recovery final : private replay_observer {
public:
  /// The state from which the server continues.
  struct result {
    /// None if the directory had no data.
    std::optional<std::uint64_t> store_id;
    log_position position = 0;
    term_history terms;
    /// None if the directory has no log to append to.
    std::optional<log_end> log;
    /// Greater than the number of any segment that the directory has or had.
    std::uint64_t next_segment = 1;
    std::uint64_t snapshot_bytes = 0;
    std::uint64_t log_bytes = 0;
    /// The directory holds a backup that no server has used yet.
    bool is_backup = false;
  };

  /// With `salvage`, corruption is not an error: the valid data is loaded, and no file is changed.
  recovery(dataset& data, disk& directory, bool salvage = false)
      : data_directory_(directory), replayer_(data, *this), is_salvage_(salvage) {}

  /// Loads a bounded amount, and returns whether loading is complete.
  std::expected<bool, error> load_step();

  std::uint64_t loaded_bytes() const { return loaded_bytes_; }
  std::uint64_t total_bytes() const { return total_bytes_; }

  result recovered;
  /// Messages for the operator.
  std::vector<std::string> notices;
  /// After salvage, the files that hold what was not loaded.
  std::vector<std::string> unloaded_files;

private:
  enum class stage : std::uint8_t { start, snapshot, log, done };

  void on_term(const term& next) override { recovered.terms.add(next); }

  std::expected<void, error> start();
  std::expected<void, error> check_manifest(std::span<const std::string> names);
  std::expected<void, error> load_snapshot_batch();
  std::expected<void, error> begin_log();
  std::expected<void, error> open_segment(std::uint64_t sequence);
  std::expected<void, error> load_log_batch();
  std::expected<void, error> report_lost_record();
  std::expected<bool, error> is_proven_synced();
  std::expected<void, error> erase_torn_tail();
  std::expected<void, error> apply(const batch_reader::batch& batch);
  /// These fail, unless this is a salvage. The last three then end it at the file `name`.
  std::expected<void, error> report_problem(const std::string& report);
  std::expected<void, error> report_missing_file(const std::string& name);
  std::expected<void, error> report_corruption(const std::string& name, std::uint64_t offset,
                                               std::string_view description);
  std::expected<void, error> stop_at_missing_file(const std::string& name);
  std::expected<void, error> stop_loading_at(const std::string& name);

  disk& data_directory_;
  replayer replayer_;
  const bool is_salvage_;
  stage stage_ = stage::start;
  std::vector<std::uint64_t> segments_; // The sequence numbers in the directory.
  log_location start_;                  // Where the log continues after the snapshot.
  std::optional<batch_reader> reader_;
  std::uint64_t offset_ = 0;
  std::uint64_t snapshot_batch_count_ = 0;
  std::uint64_t loaded_bytes_ = 0;
  std::uint64_t total_bytes_ = 0;
};

/// Durably copies bytes `begin` to `end` of a file to `kept-N-name`, and returns that name.
std::expected<std::string, error> save_copy(disk& directory, const std::string& name,
                                            std::uint64_t begin = 0,
                                            std::uint64_t end = UINT64_MAX);

} // namespace troupe
