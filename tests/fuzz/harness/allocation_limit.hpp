#pragma once

namespace troupe::fuzz {

/// While an instance exists, `new` throws for large blocks on this thread. For inputs in which a
/// few valid bytes can request a 512 MB string, as a SETRANGE log record does.
class allocation_limit {
public:
  allocation_limit();
  allocation_limit(const allocation_limit&) = delete;
  allocation_limit& operator=(const allocation_limit&) = delete;
  ~allocation_limit();
};

} // namespace troupe::fuzz
