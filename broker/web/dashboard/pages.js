// The page registry. A page has either an `icon`, for the navigation, or a `parentPath`.
//
// `open(page)` fills `page.view` and returns an async refresh function, which is called about once
// per second. `page` also has `params`, `update(changes)` to modify them without navigating,
// `refresh()`, `setTitle(text)`, and a `signal` that aborts on navigation.

import { openChannelPage, openChannelsPage } from "./pages/channels.js";
import { openJobPage } from "./pages/job.js";
import { openKeyPage } from "./pages/key.js";
import { openKeysPage } from "./pages/keys.js";
import { openNodesPage } from "./pages/nodes.js";
import { openOverviewPage } from "./pages/overview.js";
import { openQueuePage } from "./pages/queue.js";
import { openQueuesPage } from "./pages/queues.js";
import { openSchedulesPage } from "./pages/schedules.js";
import { openSlowLogPage } from "./pages/slow_log.js";

export const PAGES = [
  { path: "/", title: "Overview", icon: "pulse", open: openOverviewPage },
  { path: "/queues", title: "Queues", icon: "layers", open: openQueuesPage },
  { path: "/queue", parentPath: "/queues", open: openQueuePage },
  { path: "/job", parentPath: "/queues", open: openJobPage },
  { path: "/schedules", title: "Schedules", icon: "clock", open: openSchedulesPage },
  { path: "/channels", title: "Channels", icon: "broadcast", open: openChannelsPage },
  { path: "/channel", parentPath: "/channels", open: openChannelPage },
  { path: "/keys", title: "Keys", icon: "key", open: openKeysPage },
  { path: "/key", parentPath: "/keys", open: openKeyPage },
  { path: "/nodes", title: "Nodes", icon: "servers", open: openNodesPage },
  { path: "/slow", title: "Slow log", icon: "hourglass", open: openSlowLogPage },
];
