// How each real CLI is pointed at the mock model, and what it calls its tools.
const REJECTED = (reset) => ({
  'anthropic-ratelimit-unified-status': 'rejected',
  'anthropic-ratelimit-unified-reset': reset,
  'anthropic-ratelimit-unified-representative-claim': 'seven_day',
});
const QUIET_OPENCODE = Object.fromEntries(
  ['MODELS_FETCH', 'LSP_DOWNLOAD', 'DEFAULT_PLUGINS'].map((name) => [`OPENCODE_DISABLE_${name}`, '1']),
);

const copilot = {
  settingsFile: '.copilot/mcp-config.json',
  env: { COPILOT_PROVIDER_API_KEY: 'made-up' },
  settings: (url) => `model = "mock-model"\nbase_url = "${url}/v1"`,
  shell: (command) => ['bash', { command, description: 'run', initial_wait: 60 }],
  write: (path, file_text) => ['create', { path, file_text }],
  absolutePaths: true,
  limit: {
    message: (seconds) => `Sorry, you've hit a rate limit. Please try again in ${seconds / 3600} hours.`,
  },
};

/** `limit`: how its vendor tells of a usage limit that lasts so many seconds. */
export const CLIS = {
  claude: {
    settingsFile: '.claude/settings.json',
    env: {
      ANTHROPIC_API_KEY: 'made-up',
      DISABLE_AUTOUPDATER: '1',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      CLAUDE_CODE_MAX_RETRIES: '0',
    },
    settings: (url) => `model = "sonnet"\nbase_url = "${url}"`,
    shell: (command) => ['Bash', { command }],
    write: (file_path, content) => ['Write', { file_path, content }],
    background: (command) => ['Bash', { command, run_in_background: true }],
    structured: (answer) => ['StructuredOutput', answer],
    schemaIn: (request) => request.tools?.find(({ name }) => name === 'StructuredOutput')?.input_schema,
    priced: true,
    limit: { env: { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'made-up' }, headers: REJECTED },
  },
  codex: {
    settingsFile: '.codex/config.toml',
    env: { OPENAI_API_KEY: 'made-up' },
    settings: (url) => `model = "mock-model"\nbase_url = "${url}/v1"`,
    shell: (cmd) => ['exec_command', { cmd, yield_time_ms: 30_000 }],
    write: (path, content) => [
      'exec_command',
      {
        cmd: `apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ${path}\n${content.replace(/^(?=.)/gm, '+')}*** End Patch\nEOF`,
      },
    ],
    background: (cmd) => ['exec_command', { cmd, yield_time_ms: 250 }],
    structured: (answer) => JSON.stringify(answer),
    schemaIn: (request) => request.text?.format?.schema,
    limit: { type: 'usage_limit_reached', code: null, headers: () => ({}) },
  },
  gemini: {
    settingsFile: '.gemini/settings.json',
    env: { GEMINI_API_KEY: 'made-up' },
    settings: (url) => `model = "gemini-2.5-pro"\nbase_url = "${url}"`,
    home: {
      '.gemini/policies/mine.toml':
        '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "touch forbidden"\ndecision = "deny"\npriority = 900\n',
    },
    shell: (command) => ['run_shell_command', { command }],
    write: (file_path, content) => ['write_file', { file_path, content }],
    priced: 'by ralph',
    limit: {
      message: (seconds) =>
        `You have exhausted your capacity on this model. Your quota will reset after ${seconds / 3600}h0m0s.`,
    },
  },
  opencode: {
    settingsFile: '.config/opencode/opencode.json',
    env: { OPENAI_API_KEY: 'made-up', ...QUIET_OPENCODE },
    settings: (url) => `model = "m"\nbase_url = "${url}/v1"`,
    shell: (command) => ['bash', { command, description: 'run' }],
    write: (filePath, content) => ['write', { filePath, content }],
    // Its user's own rules must neither disarm a builder nor arm a reviewer.
    home: {
      '.config/opencode/opencode.json': {
        permission: { '*': 'ask', edit: 'allow', bash: { '*': 'ask', 'touch forbidden': 'deny' } },
        agent: { build: { permission: { edit: 'allow', bash: 'allow' } } },
      },
    },
    // It sleeps through a limit in silence, so ralph ends it and waits by its own clock.
    limit: { env: { RALPH_IDLE_TIMEOUT: '15s' }, unstated: true },
  },
  copilot,
  acp: {
    settingsFile: '.gemini/settings.json',
    env: { GEMINI_API_KEY: 'made-up' },
    settings: () => 'command = "gemini --acp --skip-trust --model gemini-2.5-pro"',
    home: {
      '.gemini/settings.json': {
        security: { auth: { selectedType: 'gemini-api-key' } },
        general: { maxAttempts: 1 },
      },
    },
    urlIn: 'GOOGLE_GEMINI_BASE_URL',
    shell: (command) => ['run_shell_command', { command }],
    write: (file_path, content) => ['write_file', { file_path, content }],
    uncounted: true,
    limit: {},
  },
};
