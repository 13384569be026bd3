#pragma once

#include "broker/commands/dependency.hpp"
#include "broker/commands/parsing.hpp"

#include <concepts>
#include <type_traits>

namespace troupe {

namespace detail {

/// Converts the argument at `index` to `Parameter` and passes it to `callback`.
template <class Parameter, class Callback>
[[gnu::always_inline]] inline std::expected<void, error>
convert_argument(command_context& context, std::size_t index, Callback&& callback) {
  using type = std::remove_cvref_t<Parameter>;
  if constexpr (std::same_as<type, arguments>) {
    return callback(context.args.subspan(index));
  } else if constexpr (std::same_as<type, std::string_view>) {
    return callback(context.args[index]);
  } else if constexpr (std::same_as<type, std::int64_t>) {
    const auto value = to_integer(context.args[index]);
    return value ? callback(*value) : make_integer_error();
  } else if constexpr (std::same_as<type, double>) {
    return callback(TRY(parse_double(context.args[index])));
  } else if constexpr (std::same_as<type, key>) {
    key opened = context.open(context.args[index]);
    return callback(opened);
  } else {
    type opened{context.open(context.args[index])};
    if (opened.exists() && opened.type() != type::kind) [[unlikely]]
      return make_wrong_type_error();
    return callback(opened);
  }
}

template <auto Handler, class... Unbound>
struct binder {
  template <class... Bound>
  [[gnu::always_inline]] static std::expected<void, error>
  run(command_context& context, std::size_t /*index*/, Bound&... bound) {
    if constexpr (std::is_void_v<decltype(Handler(context, bound...))>) {
      Handler(context, bound...);
      return {};
    } else {
      return Handler(context, bound...);
    }
  }
};

template <auto Handler, class Next, class... Unbound>
struct binder<Handler, Next, Unbound...> {
  template <class... Bound>
  [[gnu::always_inline]] static std::expected<void, error> run(command_context& context,
                                                               std::size_t index, Bound&... bound) {
    if constexpr (using type = std::remove_cvref_t<Next>; injectable<type>)
      return binder<Handler, Unbound...>::run(context, index, bound...,
                                              dependency<type>::get(context));
    else
      return convert_argument<Next>(
          context, index, [&](auto&& value) __attribute__((always_inline)) {
            return binder<Handler, Unbound...>::run(context, index + 1, bound..., value);
          });
  }
};

template <auto Handler, class Result, class... Parameters>
binder<Handler, Parameters...> deduce_binder(Result (*)(command_context&, Parameters...));

} // namespace detail

/// Adapts a function with typed parameters to a command handler. After `command_context&`, each
/// parameter takes the next argument, from left to right:
///
///   std::string_view, std::int64_t, double   the argument, or Redis's error for an invalid number
///   key&                                     the key of that name, opened
///   list_key& and other typed keys           the opened key, or WRONGTYPE
///   arguments                                the remaining arguments, possibly empty
///
/// A parameter whose type has a `dependency`, such as `client&` or `channel_actors&`, takes no
/// argument: it receives that component.
///
/// The function returns `std::expected<void, error>`, or `void` if it cannot fail.
template <auto Handler>
std::expected<void, error> run(command_context& context) {
  return decltype(detail::deduce_binder<Handler>(Handler))::run(context, context.first_argument());
}

} // namespace troupe
