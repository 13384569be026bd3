#include "store/jobs/job.hpp"

#include "store/base/numbers.hpp"

namespace troupe {

namespace {

constexpr char generated_id_prefix = '@';

} // namespace

std::optional<std::string_view> find_encoded_attribute(std::string_view attributes,
                                                       job_attribute kind) {
  for (record_reader in{attributes}; !in.done();) {
    const auto found = static_cast<job_attribute>(in.number());
    const std::string_view bytes = in.text();
    if (found == kind)
      return bytes;
  }
  return std::nullopt;
}

std::string replace_attribute(std::string_view attributes, job_attribute changed,
                              std::optional<std::string_view> bytes) {
  record_writer out;
  for (record_reader in{attributes}; !in.done();) {
    const std::uint64_t found = in.number();
    const std::string_view kept = in.text();
    if (static_cast<job_attribute>(found) != changed)
      out.number(found).text(kept);
  }
  if (bytes)
    out.number(static_cast<std::uint64_t>(changed)).text(*bytes);
  return std::move(out.bytes);
}

constinit const job_status::progress job::initial_progress{};

job* job::make(const job_record& record, std::uint32_t group) {
  auto* new_job = new (allocate(sizeof(job) + job_bytes::get_storage_size(record.payload.size())))
      job{record, group};
  job_bytes::construct(new_job + 1, record.payload, record.payload_owner);
  if (!record.attributes.empty())
    new_job->set_attributes(record.attributes);
  new_job->set_status(record.status);
  return new_job;
}

void job::destroy(job* target) noexcept {
  target->free_details();
  job_bytes::destroy(target + 1, target->size_);
  deallocate(target, sizeof(job) + job_bytes::get_storage_size(target->size_));
}

void job::free_details() noexcept {
  if (!has_details_)
    return;
  job_bytes::destroy(details_ + 1, details_->attribute_bytes);
  deallocate(details_, sizeof(details) + job_bytes::get_storage_size(details_->attribute_bytes));
}

void job::set_status(const job_status& status) {
  if (!has_details_ && status.run != initial_progress)
    set_attributes({});
  if (has_details_)
    details_->run = status.run;
  state_ = static_cast<unsigned>(status.state);
  time_ = status.time.time_since_epoch().count();
  follows_wall_clock_ = status.follows_wall_clock;
  priority_ = status.priority;
}

void job::set_attributes(std::string_view attributes) {
  auto* new_details =
      new (allocate(sizeof(details) + job_bytes::get_storage_size(attributes.size())))
          details{added(), run(), attributes.size()};
  job_bytes::construct(new_details + 1, attributes, job_bytes::no_owner);
  free_details();
  details_ = new_details;
  has_details_ = 1;
}

job_id::job_id(job_number number, std::string_view custom_id) : custom_id_(custom_id) {
  generated_[0] = generated_id_prefix;
  size_ = std::to_chars(generated_.begin() + 1, generated_.end(), number).ptr - generated_.begin();
}

std::optional<job_number> job_id::parse_number(std::string_view id) {
  if (!id.starts_with(generated_id_prefix))
    return std::nullopt;
  return to_integer(id.substr(1));
}

} // namespace troupe
