#pragma once

#include "store/base/random.hpp"
#include "store/disk/disk.hpp"

#include <atomic>
#include <functional>
#include <map>
#include <mutex>

namespace troupe {

/// An in-memory directory that gives only the guarantees of `disk`. On a power cut, each unsynced
/// block and directory change is independently kept, lost or torn.
class simulated_disk final : public disk {
public:
  enum class action : std::uint8_t { read, create, write, sync, rename, remove, sync_directory };
  /// `skip` reports success and does nothing. A failed sync permanently loses some of its blocks,
  /// although they stay readable until `drop_page_cache`, as on Linux.
  enum class call_result : std::uint8_t { proceed, skip, io_error, no_space };
  using file_map = std::map<std::string, std::string>;

  explicit simulated_disk(std::uint64_t seed = 1, const file_map& files = {});

  /// Called before every operation, on the caller's thread and with no lock held, so it may block.
  std::function<call_result(action, const std::string& name)> before_call;
  /// While this is set, files cannot be created or extended.
  std::atomic<bool> full = false;

  /// Limits the total size of all files, each rounded up to whole pages.
  void set_capacity(std::uint64_t bytes) { capacity_bytes_ = bytes; }
  /// Takes all space that is free now, as another program would. `set_capacity` gives it back.
  void consume_free_space() { capacity_bytes_ -= get_free_bytes(); }

  /// No file may be open.
  void cut_power();
  /// The current contents of all files, including unsynced data.
  file_map files();

  std::expected<std::vector<std::string>, error> list() override;
  std::expected<void, error> create_and_lock() override { return {}; }
  std::expected<std::shared_ptr<file>, error> open(const std::string& name) override;
  std::expected<std::shared_ptr<file>, error> create(const std::string& name) override;
  std::expected<void, error> rename(const std::string& from, const std::string& to) override;
  std::expected<void, error> remove(const std::string& name) override;
  std::expected<void, error> sync_directory() override;
  std::uint64_t get_free_bytes() override;
  std::string get_path(const std::string& name) const override { return "/data/" + name; }

private:
  struct contents;
  class open_file;
  using name_map = std::map<std::string, std::shared_ptr<contents>>;

  /// Removes one name, adds one, or does both in one step.
  struct name_change {
    void apply_to(name_map& names) const;

    std::string from;
    std::string to;
    std::shared_ptr<contents> target;
  };

  call_result get_call_result(action operation, const std::string& name) const {
    return before_call ? before_call(operation, name) : call_result::proceed;
  }
  /// Calls `before_call`, then runs `work` under the lock if the result is `proceed`.
  template <class Work>
  std::expected<void, error> run_operation(action operation, const std::string& name, Work work);
  std::expected<std::shared_ptr<contents>, error> find(const std::string& name) const;
  void change_names(name_change change);
  /// The caller holds `mutex_`.
  std::uint64_t count_free_bytes() const;

  std::mutex mutex_;
  std::atomic<std::uint64_t> capacity_bytes_ = UINT32_MAX;
  random_source random_;
  name_map names_;
  name_map durable_names_;
  std::vector<name_change> unsynced_names_;
};

} // namespace troupe
