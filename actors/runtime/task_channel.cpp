#include "actors/runtime/task_channel.hpp"

#include "actors/runtime/lightweight_actor.hpp"

#include <caf/allowed_unsafe_message_type.hpp>

namespace troupe {

struct task_batch {
  std::shared_ptr<std::vector<task>> tasks;
};

} // namespace troupe

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::task_batch)

namespace troupe {

namespace {

class task_runner final : public lightweight_actor {
public:
  task_runner(caf::actor_config& config, event_loop& loop, bool carries_io_tasks)
      : lightweight_actor(config, loop), carries_io_tasks_(carries_io_tasks) {}

  /// A task may call this again.
  void run_arrived() {
    while (next_ < arrived_.size())
      std::exchange(arrived_[next_++], nullptr)();
    arrived_.clear();
    next_ = 0;
  }

private:
  bool receives_io_tasks() const override { return carries_io_tasks_; }
  void receive(caf::mailbox_element& message) override {
    for (task& work : *message.content().get_as<task_batch>(0).tasks)
      arrived_.push_back(std::exchange(work, nullptr));
    run_arrived();
  }

  bool carries_io_tasks_;
  std::vector<task> arrived_;
  std::size_t next_ = 0;
};

} // namespace

struct task_channel::recipient {
  ~recipient() { static_cast<lightweight_actor*>(actor->get())->quit({}); }

  caf::strong_actor_ptr actor;
};

task_channel::task_channel(event_loop& from, event_loop& to, bool carries_io_tasks) : from_(from) {
  if (&from != &to)
    recipient_ =
        std::make_unique<recipient>(spawn_lightweight_actor<task_runner>(to, carries_io_tasks));
}

task_channel::~task_channel() = default;

void task_channel::add(task work) {
  batch_.push_back(std::move(work));
  if (batch_.size() == 1)
    from_.post_io_task([this] { flush(); });
}

void task_channel::run_arrived() {
  if (recipient_ != nullptr)
    static_cast<task_runner*>(recipient_->actor->get())->run_arrived();
}

void task_channel::flush() {
  if (batch_.empty())
    return;
  task_batch batch{std::make_shared<std::vector<task>>(std::exchange(batch_, {}))};
  recipient_->actor->get()->eq_impl(caf::make_message_id(), nullptr, nullptr, std::move(batch));
}

} // namespace troupe
