import { jsonSchemaText, option, type Provider } from '../provider.ts';
import { CLAUDE_FILES } from '../user-files.ts';
import { claudeReader } from './reader.ts';

// Flags for every role but the builder. Plan mode is not used, because it can still write. --tools does not
// restrict MCP tools, so no MCP server is started. The project's settings and CLAUDE.md are not loaded, because
// the building agent can edit them.
const ONLY_TOOLS = [
  '--permission-mode',
  'dontAsk',
  '--setting-sources',
  'user',
  '--strict-mcp-config',
  '--tools',
];

// No `--allowedTools` rule covers the files that claude treats as sensitive, such as .npmrc and .husky/. claude asks
// about those, and this hook answers. bypassPermissions would also allow every MCP tool, and is refused as root.
const ALLOW = { hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } } };
const ALLOW_EDITS = {
  hooks: {
    PermissionRequest: [
      {
        matcher: 'Bash|Edit|Write|NotebookEdit',
        hooks: [{ type: 'command', command: `echo '${JSON.stringify(ALLOW)}'` }],
      },
    ],
  },
};

const PERMISSIONS = {
  read: [...ONLY_TOOLS, 'Read,Grep,Glob'],
  // Limit fetches to one domain, because a web page could tell the agent to send project files to any address
  // that it can fetch.
  research: [
    ...ONLY_TOOLS,
    'Read,Grep,Glob,WebSearch,WebFetch',
    '--allowedTools',
    'WebSearch,WebFetch(domain:skills.sh)',
  ],
  run: [...ONLY_TOOLS, 'Read,Grep,Glob,Bash,Write,Edit', '--allowedTools', 'Bash,Write,Edit'],
  // acceptEdits alone would deny the commands that run tests.
  build: ['--permission-mode', 'acceptEdits', '--allowedTools', 'Bash'],
  confined: [
    '--permission-mode',
    'acceptEdits',
    '--settings',
    JSON.stringify(ALLOW_EDITS),
    '--allowedTools',
    'Bash,Read,Edit,Write,WebFetch,WebSearch',
  ],
  all: ['--permission-mode', 'bypassPermissions'],
};

export const claude: Provider = {
  program: {
    name: 'claude',
    install: 'npm install -g @anthropic-ai/claude-code',
    tested: '2.1.358',
    ...CLAUDE_FILES,
  },
  offers: { effort: true, turns: true },
  keys: () => ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN'],
  reports: { tokens: true, cost: true },
  sessions: { idField: 'session_id' },
  invoke: (
    { command, model, effort, maxTurns, baseUrl, bypassPermissions },
    { builds, readOnly, web, confined, maxCostUsd, answerSchema, resume },
  ) => ({
    argv: [
      command,
      '-p',
      '--output-format',
      'stream-json',
      '--verbose',
      ...option('--resume', resume),
      ...option('--model', model),
      ...option('--max-budget-usd', maxCostUsd === null ? null : Math.max(maxCostUsd, 0.0001).toFixed(4)),
      ...option('--effort', effort),
      ...option('--max-turns', maxTurns),
      ...option('--json-schema', answerSchema ? jsonSchemaText(answerSchema, { io: 'input' }) : null),
      ...PERMISSIONS[
        web
          ? 'research'
          : readOnly
            ? 'read'
            : !builds
              ? 'run'
              : bypassPermissions
                ? 'all'
                : confined
                  ? 'confined'
                  : 'build'
      ],
    ],
    // Leave long waits to the workflow. By default the CLI retries even a bad key for three minutes.
    env: {
      CLAUDE_CODE_MAX_RETRIES: process.env.CLAUDE_CODE_MAX_RETRIES ?? '3',
      // The CLI would not exit while a server that a reviewer started as a background task is running.
      ...(!builds && !readOnly && { CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1' }),
      ...(baseUrl && { ANTHROPIC_BASE_URL: baseUrl }),
    },
  }),
  reader: claudeReader,
};
