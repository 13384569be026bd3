#include "durability/simulated_disk.hpp"

#include <cstring>
#include <set>

namespace troupe {

namespace {

constexpr std::size_t page_bytes = 4096;
constexpr std::size_t sector_bytes = 512;

using call_result = simulated_disk::call_result;

std::size_t round_up_to_page(std::size_t bytes) {
  return (bytes + page_bytes - 1) / page_bytes * page_bytes;
}

std::expected<void, error> make_call_result(call_result call_outcome, const std::string& name) {
  if (call_outcome == call_result::io_error)
    return make_error("cannot use {}: Input/output error", name);
  if (call_outcome == call_result::no_space)
    return error{errc::disk_full, fmt::format("cannot use {}: No space left on device", name)};
  return {};
}

} // namespace

struct simulated_disk::contents {
  /// Copies the range from the page cache to the device, up to the stored size.
  void store(std::size_t offset, std::size_t size) {
    if (const std::size_t end = std::min({offset + size, stored.size(), cached.size()});
        offset < end)
      std::memcpy(&stored[offset], &cached[offset], end - offset);
  }

  void store_all() {
    stored.resize(cached.size());
    for (const std::size_t page : std::exchange(dirty_pages, {}))
      store(page * page_bytes, page_bytes);
  }

  void store_random_pages(random_source& random) {
    enum page_outcome : std::uint8_t { kept, lost, by_sector, corrupted, mixed };
    const std::uint64_t file_outcome =
        random.next_below(2) == 0 ? random.next_below(mixed) : +mixed;
    for (const std::size_t page : std::exchange(dirty_pages, {})) {
      const std::uint64_t outcome = file_outcome == mixed ? random.next_below(mixed) : file_outcome;
      const std::size_t end = std::min((page + 1) * page_bytes, stored.size());
      for (std::size_t offset = page * page_bytes; offset < end; offset += sector_bytes) {
        const std::size_t size = std::min(sector_bytes, end - offset);
        if (outcome == corrupted)
          std::memset(&stored[offset], static_cast<int>(random.next_below(256)), size);
        else if (outcome == kept || (outcome == by_sector && random.next_below(2) == 0))
          store(offset, size);
      }
    }
  }

  std::string cached;
  std::string stored;
  std::set<std::size_t> dirty_pages;
};

template <class Work>
std::expected<void, error> simulated_disk::run_operation(action operation, const std::string& name,
                                                         Work work) {
  if (const call_result call_outcome = get_call_result(operation, name);
      call_outcome != call_result::proceed)
    return make_call_result(call_outcome, name);
  const std::scoped_lock lock{mutex_};
  return work();
}

class simulated_disk::open_file final : public file {
public:
  open_file(simulated_disk& owner, std::string name, std::shared_ptr<contents> target)
      : disk_(owner), name_(std::move(name)), target_(std::move(target)) {}

  std::expected<std::uint64_t, error> size() override {
    TRY(make_call_result(disk_.get_call_result(action::read, name_), name_));
    const std::scoped_lock lock{disk_.mutex_};
    return target_->cached.size();
  }

  std::expected<void, error> read(std::uint64_t offset, std::span<char> buffer) override {
    return disk_.run_operation(action::read, name_, [&]() -> std::expected<void, error> {
      if (offset + buffer.size() > target_->cached.size())
        return make_error("cannot read past the end of {}", name_);
      target_->cached.copy(buffer.data(), buffer.size(), offset);
      return {};
    });
  }

  /// A write that fails has written a part.
  std::expected<void, error> write(std::uint64_t offset,
                                   std::span<const std::string_view> pieces) override {
    call_result call_outcome = disk_.get_call_result(action::write, name_);
    if (call_outcome == call_result::skip)
      return {};
    std::string bytes;
    for (const std::string_view piece : pieces)
      bytes += piece;
    const std::scoped_lock lock{disk_.mutex_};
    std::string& cached = target_->cached;
    const std::size_t max_size = round_up_to_page(cached.size()) + disk_.count_free_bytes();
    if (offset + bytes.size() > (disk_.full ? cached.size() : max_size))
      call_outcome = call_result::no_space;
    if (call_outcome != call_result::proceed)
      bytes.resize(disk_.random_.next_below(bytes.size()));
    if (offset >= max_size)
      return make_call_result(call_outcome, name_);
    bytes.resize(std::min(bytes.size(), max_size - offset));
    const std::size_t end = offset + bytes.size();
    cached.resize(std::max(cached.size(), end));
    cached.replace(offset, bytes.size(), bytes);
    for (std::size_t page = offset / page_bytes; !bytes.empty() && page * page_bytes < end; ++page)
      target_->dirty_pages.insert(page);
    return make_call_result(call_outcome, name_);
  }

  std::expected<void, error> truncate(std::uint64_t size) override {
    return disk_.run_operation(action::write, name_, [&] {
      target_->cached.resize(size);
      // A file system does not reuse freed blocks before their release is durable.
      target_->stored.resize(std::min<std::size_t>(size, target_->stored.size()));
      return std::expected<void, error>{};
    });
  }

  std::expected<void, error> sync() override {
    const call_result call_outcome = disk_.get_call_result(action::sync, name_);
    const std::scoped_lock lock{disk_.mutex_};
    if (call_outcome == call_result::proceed) {
      target_->store_all();
    } else if (call_outcome != call_result::skip) {
      target_->stored.resize(target_->cached.size());
      target_->store_random_pages(disk_.random_);
    }
    return make_call_result(call_outcome, name_);
  }

  void drop_page_cache() override {
    const std::scoped_lock lock{disk_.mutex_};
    if (target_->dirty_pages.empty())
      target_->cached = target_->stored;
  }

private:
  simulated_disk& disk_;
  std::string name_;
  std::shared_ptr<contents> target_;
};

simulated_disk::simulated_disk(std::uint64_t seed, const file_map& files) : random_(seed) {
  for (const auto& [name, bytes] : files)
    names_[name] = std::make_shared<contents>(bytes, bytes);
  durable_names_ = names_;
}

void simulated_disk::name_change::apply_to(name_map& names) const {
  names.erase(from);
  if (target)
    names[to] = target;
}

void simulated_disk::change_names(name_change change) {
  change.apply_to(names_);
  unsynced_names_.push_back(std::move(change));
}

void simulated_disk::cut_power() {
  for (const name_change& change : std::exchange(unsynced_names_, {}))
    if (random_.next_below(2) == 0)
      change.apply_to(durable_names_);
  for (auto& [name, target] : durable_names_) {
    if (random_.next_below(2) == 0)
      target->stored.resize(target->cached.size());
    target->store_random_pages(random_);
    target = std::make_shared<contents>(target->stored, target->stored);
  }
  names_ = durable_names_;
}

std::uint64_t simulated_disk::count_free_bytes() const {
  std::uint64_t bytes = full ? 0 : capacity_bytes_.load();
  for (const auto& [name, target] : names_)
    bytes -= std::min(bytes, round_up_to_page(target->cached.size()));
  return bytes / page_bytes * page_bytes;
}

std::uint64_t simulated_disk::get_free_bytes() {
  const std::scoped_lock lock{mutex_};
  return count_free_bytes();
}

simulated_disk::file_map simulated_disk::files() {
  const std::scoped_lock lock{mutex_};
  file_map result;
  for (const auto& [name, target] : names_)
    result[name] = target->cached;
  return result;
}

std::expected<std::shared_ptr<simulated_disk::contents>, error>
simulated_disk::find(const std::string& name) const {
  const auto result = names_.find(name);
  if (result == names_.end())
    return make_error("cannot find {}", name);
  return result->second;
}

std::expected<std::vector<std::string>, error> simulated_disk::list() {
  std::vector<std::string> result;
  TRY(run_operation(action::read, "", [&] {
    for (const auto& [name, target] : names_)
      result.push_back(name);
    return std::expected<void, error>{};
  }));
  return result;
}

std::expected<std::shared_ptr<file>, error> simulated_disk::open(const std::string& name) {
  TRY(make_call_result(get_call_result(action::read, name), name));
  const std::scoped_lock lock{mutex_};
  return std::shared_ptr<file>{std::make_shared<open_file>(*this, name, TRY(find(name)))};
}

std::expected<std::shared_ptr<file>, error> simulated_disk::create(const std::string& name) {
  const auto new_contents = std::make_shared<contents>();
  TRY(run_operation(action::create, name, [&] {
    if (!full)
      change_names({.to = name, .target = new_contents});
    return make_call_result(full ? call_result::no_space : call_result::proceed, name);
  }));
  return std::shared_ptr<file>{std::make_shared<open_file>(*this, name, new_contents)};
}

std::expected<void, error> simulated_disk::rename(const std::string& from, const std::string& to) {
  return run_operation(action::rename, from, [&]() -> std::expected<void, error> {
    const auto target = TRY(find(from));
    change_names({from, to, target});
    return {};
  });
}

std::expected<void, error> simulated_disk::remove(const std::string& name) {
  return run_operation(action::remove, name, [&]() -> std::expected<void, error> {
    TRY(find(name));
    change_names({.from = name});
    return {};
  });
}

std::expected<void, error> simulated_disk::sync_directory() {
  return run_operation(action::sync_directory, "", [&] {
    unsynced_names_.clear();
    durable_names_ = names_;
    return std::expected<void, error>{};
  });
}

} // namespace troupe
