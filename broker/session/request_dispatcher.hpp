#pragma once

#include "broker/session/admission_pipeline.hpp"
#include "broker/session/client_eviction.hpp"
#include "broker/session/key_prefetcher.hpp"
#include "broker/session/monitor_feed.hpp"

namespace troupe {

/// Runs a client's requests in order: admits each, then executes it or queues it for EXEC.
class request_dispatcher {
public:
  request_dispatcher(const options& settings, keyspace_directory& keyspace,
                     admission_pipeline& admission, monitor_feed& monitors,
                     const client_eviction& eviction)
      : settings_(settings), keyspace_(keyspace), admission_(admission), monitors_(monitors),
        eviction_(eviction) {}

  /// Continues the client's batch until it ends or a request must wait.
  void run_requests(client& peer, key_prefetcher& prefetcher);
  const admission_pipeline& get_admission() const { return admission_; }

private:
  void run_resp_request(client& peer, const command_entry* spec, arguments args);
  void run_native_request(client& peer, const request_batch::request& request, arguments args);
  void queue_native_request(client& peer, const command_entry* spec, arguments args);
  /// Replies with the error, and returns false, if the request may not run.
  bool admit_or_reject(client& peer, const command_entry* spec, arguments args);
  void execute(client& peer, const command_entry& spec, arguments args);
  std::expected<void, error> enqueue(client& peer, const command_entry& spec, arguments args);
  void reject(client& peer, const command_entry* spec, const error& reason);

  const options& settings_;
  keyspace_directory& keyspace_;
  admission_pipeline& admission_;
  monitor_feed& monitors_;
  const client_eviction& eviction_;
};

} // namespace troupe
