#pragma once

#include "store/effects/effect.hpp"
#include "store/keys/heap_value.hpp"

#include <string>

namespace troupe {

/// Writes the effects that rebuild one key into a snapshot.
struct key_writer {
  template <class... Arguments>
  void operator()(effect what, const Arguments&... arguments) const {
    out.write(what, at, arguments...);
  }

  effect_writer& out;
  key_address at;
};

/// Saves a `heap_value` incrementally, as it was when the saver was created. Meanwhile the value
/// notifies its `saver` before a part changes, so that the part is saved first.
class value_saver {
public:
  explicit value_saver(const key_writer& key)
      : name_(key.at.name), write{key.out, {key.at.db, name_, key.at.hash}} {}
  value_saver(const value_saver&) = delete;
  value_saver& operator=(const value_saver&) = delete;
  virtual ~value_saver() = default;

  /// Saves until the output has grown to about `size`, and returns whether all is saved.
  virtual bool save_until(std::size_t size) = 0;

  /// Owns the value if its key was deleted before it was saved.
  std::unique_ptr<heap_value> orphan;
  /// The saver's large temporary data, which is freed incrementally afterwards.
  std::unique_ptr<heap_value> scratch;

private:
  std::string name_;

public:
  const key_writer write;
};

} // namespace troupe
