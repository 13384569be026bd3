#include "actors/runtime/disk_threads.hpp"

namespace troupe {

disk_threads::disk_threads(caf::actor_system& system, event_loop& keyspace_loop)
    : keyspace_loop_(keyspace_loop), workers_{worker{system, keyspace_loop, io_queue::log},
                                              worker{system, keyspace_loop, io_queue::background}} {
}

disk_threads::~disk_threads() {
  for (worker& each : workers_)
    each.loop.stop();
}

void disk_threads::offload(io_queue where, job work, completion callback) {
  worker& selected = workers_[static_cast<std::size_t>(where)];
  selected.to_worker.send_now([&selected, work = std::move(work),
                               callback = std::move(callback)]() mutable {
    std::expected<void, error> result = work();
    // The job is sent back too, so that its buffers are freed by the thread that allocated them.
    selected.back.send_now([done = std::move(work), callback = std::move(callback),
                            result = std::move(result)]() mutable { callback(std::move(result)); });
  });
}

} // namespace troupe
