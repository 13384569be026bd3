#include "actors/runtime/lightweight_actor.hpp"

#include <caf/detail/sync_request_bouncer.hpp>
#include <caf/ref_counted.hpp>
#include <caf/resumable.hpp>
#include <caf/sec.hpp>
#include <caf/system_messages.hpp>

namespace troupe {

/// One message in the loop's queue. A request that is never received gets an error.
class lightweight_actor::delivery final : public caf::resumable, public caf::ref_counted {
public:
  delivery(lightweight_actor& receiver, caf::mailbox_element_ptr message)
      : receiver_(receiver.ctrl()), message_(std::move(message)) {}

  ~delivery() override {
    if (message_)
      caf::detail::sync_request_bouncer{caf::sec::request_receiver_down}(*message_);
  }

  resume_result resume(caf::execution_unit* /*host*/, std::size_t /*limit*/) override {
    if (get_receiver().receives_io_tasks())
      deliver();
    else if (!get_receiver().has_quit())
      get_receiver().loop_.guard().run_or_defer(
          [self = caf::intrusive_ptr<delivery>{this}] { self->deliver(); });
    return done;
  }

  void intrusive_ptr_add_ref_impl() override { ref(); }
  void intrusive_ptr_release_impl() override { deref(); }

private:
  lightweight_actor& get_receiver() const {
    return static_cast<lightweight_actor&>(*receiver_->get());
  }

  void deliver() {
    lightweight_actor& receiver = get_receiver();
    if (receiver.has_quit())
      return;
    const auto message = std::move(message_);
    if (!message->content().match_elements<caf::exit_msg>())
      receiver.receive(*message);
    else if (const auto& exit = message->content().get_as<caf::exit_msg>(0); exit.reason)
      receiver.on_exit(exit.reason);
  }

  caf::strong_actor_ptr receiver_;
  caf::mailbox_element_ptr message_;
};

void lightweight_actor::enqueue(caf::mailbox_element_ptr message, caf::execution_unit* /*host*/) {
  caf::intrusive_ptr<delivery> job{new delivery{*this, std::move(message)}, false};
  // `quit` takes the same lock, so the loop still exists.
  exclusive_critical_section([&] {
    if (!has_quit())
      loop_.unit().exec_later(job.detach());
  });
}

// No execution unit is passed on, so that an application's actors never run on our thread.

void lightweight_actor::quit(caf::error reason) {
  cleanup(std::move(reason), nullptr);
}

void lightweight_actor::respond(const caf::strong_actor_ptr& sender, caf::message_id request,
                                caf::message answer) {
  if (sender)
    sender->enqueue(ctrl(), request.response_id(), std::move(answer), nullptr);
}

} // namespace troupe
