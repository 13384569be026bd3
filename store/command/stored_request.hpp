#pragma once

#include "store/base/bytes.hpp"
#include "store/command/command_table.hpp"

#include <memory>

namespace troupe {

/// A deferred request, which owns a copy of its arguments in one allocation.
class stored_request {
public:
  stored_request(const command_entry& spec, arguments args)
      : spec_(&spec), argument_count_(args.size()), storage_bytes_(args.size_bytes()) {
    for (const std::string_view arg : args)
      storage_bytes_ += arg.size();
    storage_ = std::make_unique_for_overwrite<char[]>(storage_bytes_);
    auto* view = reinterpret_cast<std::string_view*>(storage_.get());
    char* text = storage_.get() + args.size_bytes();
    for (const std::string_view arg : args) {
      std::construct_at(view++, text, arg.size());
      text = put(text, arg);
    }
  }

  const command_entry& spec() const { return *spec_; }
  arguments args() const {
    return {reinterpret_cast<const std::string_view*>(storage_.get()), argument_count_};
  }
  std::size_t memory_bytes() const { return sizeof(*this) + storage_bytes_; }

private:
  const command_entry* spec_;
  std::size_t argument_count_;
  std::size_t storage_bytes_;
  std::unique_ptr<char[]> storage_;
};

} // namespace troupe
