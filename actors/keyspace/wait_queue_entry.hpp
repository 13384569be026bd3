#pragma once

#include <boost/intrusive/list.hpp>

namespace troupe {

class key_state;
class waiter;
struct reader_queue;

using list_link =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// An intrusive list whose items unlink themselves on destruction.
template <class Item>
using linked_list = boost::intrusive::list<Item, boost::intrusive::constant_time_size<false>>;

/// A waiter's entry in the wait queue of one of its keys.
struct wait_queue_entry : list_link {
  waiter* owner = nullptr;
  key_state* actor = nullptr;
  /// Set for a reader of a stream.
  reader_queue* stream_queue = nullptr;
};

} // namespace troupe
