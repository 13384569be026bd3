#include "support/property.hpp"

#include "support/test_settings.hpp"

#include <rapidcheck/detail/TestListenerAdapter.h>

#include <sstream>

namespace troupe {

std::optional<std::string> find_counterexample(const rc::detail::Property& property,
                                               property_limits limits) {
  rc::detail::TestParams params;
  params.seed = get_test_seed();
  params.maxSuccess = limits.runs;
  params.maxSize = limits.max_size;
  rc::detail::TestListenerAdapter silent;
  const auto result = rc::detail::checkProperty(property, {}, params, silent, {});
  if (result.is<rc::detail::SuccessResult>())
    return std::nullopt;
  std::ostringstream report;
  report << "TROUPE_TEST_SEED=" << params.seed << '\n';
  rc::detail::printResultMessage(result, report);
  return report.str();
}

} // namespace troupe
