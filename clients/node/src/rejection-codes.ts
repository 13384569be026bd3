import { toPlainValue } from "./wire";

/** Returns the `cause` of an error reply whose result says that the call was not executed. */
export function getRejectionCode(error: Error | null, result: unknown): string | undefined {
  if (!error || !result) return undefined;
  const { executed, cause } = toPlainValue(result) as { executed?: boolean; cause?: string };
  return executed === false ? (cause ?? "") : undefined;
}
