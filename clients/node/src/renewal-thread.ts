// The entry point of the thread that renews leases for all workers of a process.

import { parentPort } from "node:worker_threads";
import { Renewer, type RenewerSettings } from "./renewer";

parentPort!.on("message", (settings: RenewerSettings) => new Renewer(settings));
