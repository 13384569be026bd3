export { Client, type CallOptions, type ClientOptions } from "./client";
export type { Command } from "./command-validation";
export {
  CallCancelled,
  ConnectionFailed,
  FatalError,
  JobError,
  JobInterrupted,
  OutcomeUnknown,
  RetryLater,
  ServerError,
  SubscriptionOverflow,
  TroupeError,
  type Interruption,
} from "./errors";
export type { Job } from "./job";
export type { JobOptions } from "./job-options";
export { Queue, type JobInfo, type JobState, type QueueStats } from "./queue";
export type { Message, SubscribeOptions, Subscription } from "./subscription";
export type { Argument, Reply } from "./wire";
export { Worker, type Handler, type WorkerOptions } from "./worker";
