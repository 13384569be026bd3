#pragma once

#include "actors/handles/messages.hpp"

#include <caf/actor.hpp>

#include <memory>

namespace troupe {

/// A keyspace inside a CAF application, on a thread of its own. docs/embedding.md is the guide.
class embedded_keyspace {
public:
  /// A server option's name and value.
  using setting = std::pair<std::string, std::string>;

  /// Returns once the data is loaded, or throws `std::runtime_error`. No socket is opened unless
  /// `settings` has `port` or `unixsocket`. `system` must outlive this.
  embedded_keyspace(caf::actor_system& system, const std::vector<setting>& settings);
  /// Closes it, and logs what `close` would throw.
  ~embedded_keyspace();

  /// actors/handles/messages.hpp lists what it accepts.
  const caf::actor& directory() const;

  /// Makes every write durable and ends all its actors. Throws if the disk has failed.
  void close();

private:
  struct state;
  std::unique_ptr<state> state_;
};

} // namespace troupe
