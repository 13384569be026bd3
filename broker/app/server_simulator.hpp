#pragma once

#include "actors/runtime/event_loop.hpp"
#include "broker/failover/etcd_client.hpp"
#include "store/disk/scheduler.hpp"

namespace troupe {

/// Replaces a server's threads and its connection to etcd too, so that a whole replica group can
/// run deterministically on one thread. The simulator polls the loop instead of calling
/// `server::run`.
class server_simulator : public loop_simulator {
public:
  virtual std::unique_ptr<scheduler> make_scheduler(event_loop& loop) = 0;
  virtual std::unique_ptr<etcd_client> make_etcd_client() = 0;
};

} // namespace troupe
