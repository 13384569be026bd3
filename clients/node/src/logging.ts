// Log messages are single lines, in which user-supplied text is quoted.

/** JSON.stringify does not escape these, but terminals and log viewers interpret them. */
const CONTROL_CHARACTERS = /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g;

const escapeCharacter = (character: string) =>
  `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

export const quoteText = (text: string) =>
  JSON.stringify(text).replace(CONTROL_CHARACTERS, escapeCharacter);

export const describeJob = (queue: string, id: string) =>
  `job ${quoteText(id)} of queue ${quoteText(queue)}`;

export const formatLogLine = (message: string) => `troupe: ${message}`;

/** The default of the option `onError`. */
export const printError = (error: Error) => console.error(formatLogLine(error.message));
