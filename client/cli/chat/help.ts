const COMMANDS = {
  '/help': 'show this help',
  '/undo': 'undo the latest request that changed a file',
  '/clear': 'start a new conversation; your files stay as they are',
  '/checkpoint': 'save the files and the conversation, as in `/checkpoint NAME`',
  '/exit': 'end the chat; so do `exit` and Ctrl-D',
};
const KEYS = {
  Enter: 'send the request; a paste waits for it',
  'Alt-Enter': 'start a new line; so does \\ before Enter',
  'Up, Down': 'recall an earlier request',
  Tab: 'complete a command',
  'Ctrl-C': 'interrupt the agent, or discard what you have typed',
};

export const COMMAND_NAMES = Object.keys(COMMANDS);

const rows = (table: Record<string, string>): string[] =>
  Object.entries(table).map(([name, effect]) => `  ${name.padEnd(13)}${effect}`);

export const HELP = [
  'Commands',
  ...rows(COMMANDS),
  'Keys',
  ...rows(KEYS),
  'Anything else is a request. `ralph help agent` has more.',
].join('\n');
