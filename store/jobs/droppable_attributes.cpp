#include "store/jobs/droppable_attributes.hpp"

namespace troupe {

namespace {

/// Whether an attribute of a finished job is dropped with its payload. KEEP and JOB.RETRY need none
/// of these.
bool is_droppable(const job& ended, job_attribute attribute) {
  const bool is_done = ended.state() == job_state::done;
  return attribute == job_attribute::progress ||
         (is_done && attribute == job_attribute::errors && !ended.run().is_result_lost) ||
         (is_done &&
          (attribute == job_attribute::parents || attribute == job_attribute::awaited_parents));
}

} // namespace

std::int64_t count_droppable_attribute_bytes(const job& ended) {
  std::int64_t bytes = 0;
  for (record_reader in{ended.attributes()}; !in.done();) {
    const auto attribute = static_cast<job_attribute>(in.number());
    const std::int64_t size = std::ssize(in.text());
    bytes += is_droppable(ended, attribute) ? size : 0;
  }
  return bytes;
}

std::string get_retained_attributes(const job& ended) {
  record_writer attributes;
  for (record_reader in{ended.attributes()}; !in.done();) {
    const std::uint64_t attribute = in.number();
    if (const std::string_view bytes = in.text();
        !is_droppable(ended, static_cast<job_attribute>(attribute)))
      attributes.number(attribute).text(bytes);
  }
  return std::move(attributes.bytes);
}

} // namespace troupe
