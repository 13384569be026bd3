#include "store/disk/replicated_log.hpp"

namespace troupe {

journal& replicated_log::get_or_create_journal() {
  store_context& store = context_.data.context();
  // A leader's changes so far had no records, so they count as one.
  if (store.log == nullptr)
    store.log =
        &context_.memory_journal.emplace(context_.recovered.position + (store.is_replica ? 0 : 1));
  return *store.log;
}

void replicated_log::begin_term(std::uint64_t epoch, std::uint64_t state_version) {
  journal* log = context_.data.context().log;
  const auto generate_id = [this] { return 1 + context_.random.next_below(INT64_MAX); };
  if (log != nullptr)
    log->end_record();
  const term previous = get_terms().last();
  const term next{.origin = previous.id != 0 ? previous.origin : generate_id(),
                  .epoch = epoch,
                  .id = generate_id(),
                  .first = (log != nullptr ? log->last() : context_.recovered.position) + 1,
                  .state_version = std::max(state_version, previous.state_version)};
  get_terms().add(next);
  if (log == nullptr)
    return;
  next.write_to(log->effects);
  log->end_record();
  schedule_flush_();
}

void replicated_log::limit_commits(log_position limit) {
  journal& log = get_or_create_journal();
  const log_position previous_commit = log.committed();
  log.limit_commits(limit);
  if (log.committed() != previous_commit)
    context_.listener.on_commit_limit_raised();
}

void replicated_log::append(log_batch batch) {
  get_or_create_journal().adopt(batch.records);
  on_batch(batch);
  if (context_.log)
    context_.log->enqueue(std::move(batch));
  schedule_flush_();
}

void replicated_log::flush_memory_journal() {
  if (!context_.memory_journal)
    return;
  journal& log = *context_.memory_journal;
  if (log.sealable_bytes() > 0)
    on_batch(log.seal());
  if (log.written() < log.sealed()) {
    log.mark_written(log.sealed());
    context_.listener.on_progress();
  }
}

} // namespace troupe
