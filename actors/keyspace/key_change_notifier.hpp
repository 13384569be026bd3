#pragma once

#include "actors/keyspace/command_context.hpp"
#include "actors/keyspace/key_listener.hpp"

namespace troupe {

/// Passes every change of a key on to the key's actor, to client-side caching and to the modules.
class key_change_notifier final : public key_observer {
public:
  explicit key_change_notifier(keyspace_directory& keyspace) : keyspace_(keyspace) {}

  /// Null while no client tracks keys.
  void set_listener(key_listener* listener) { listener_ = listener; }
  void report_reads(const command_context& context) const;
  /// A database is about to be emptied, or to swap its contents with `other`.
  void before_replacement(database& db, database* other, bool keep_queues);

private:
  void on_access(const key& used, value_type type) override;
  void before_change(const key& changing) override;
  void before_unwatched_change(const key& changing) override;
  void before_removal(const key& changing, removal reason) override;
  void on_event(const key& subject, std::string_view event) override;

  void notify_change(const key& changing, bool is_watched);

  keyspace_directory& keyspace_;
  key_listener* listener_ = nullptr;
};

} // namespace troupe
