#pragma once

// Includes the whole client library.

#include "troupe/client.hpp"
#include "troupe/queue.hpp"
#include "troupe/worker.hpp"
