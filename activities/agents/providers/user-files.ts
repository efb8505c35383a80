// What each agent CLI keeps in the user's home, and which of the user's other logins it needs.
import { join } from 'node:path';
import { parse } from 'smol-toml';
import * as z from 'zod';
import type { LoginKind } from '../../../workspace/sandbox/logins.ts';
import { locate, textOf } from '../../../workspace/sandbox/user-paths.ts';
import type { AgentProgram } from './provider.ts';

type UserFiles = Pick<AgentProgram, 'state' | 'memory' | 'logins' | 'needs'>;

const names = (text: string): string[] => text.trim().split(/\s+/);
const kindsWhere = (needed: Partial<Record<LoginKind, unknown>>): LoginKind[] =>
  (Object.keys(needed) as LoginKind[]).filter((kind) => needed[kind]);

/** Whether a variable with one of these names is switched on, in the environment or in a CLI's settings. */
function isOn(pattern: string, settings: string): boolean {
  const variables = Object.entries(process.env).map(([name, value]) => `${name}=${value}`);
  return new RegExp(`\\b(?:${pattern})"?\\s*[=:]\\s*"?(?:1|true|yes|on)\\b`, 'i').test(
    [...variables, settings].join('\n'),
  );
}

const claudeHome = (env: NodeJS.ProcessEnv): string => env.CLAUDE_CONFIG_DIR || '.claude';

export const CLAUDE_FILES: UserFiles = {
  state: (env) => [
    {
      path: claudeHome(env),
      state:
        /^\.credentials\.json|^(?:projects|todos|tasks|plans|statsig|file-history|paste-cache|backups|rm-guard)$/,
      loaded:
        names(`settings.json settings.local.json CLAUDE.md agents/ commands/ hooks/ output-styles/ plugins/
        rules/ skills/ ${env.CLAUDE_CONFIG_DIR ? '.claude.json' : ''}`),
      perSession: ['shell-snapshots', 'session-env'],
    },
  ],
  memory: (env, checkout) => [
    join(claudeHome(env), 'projects', checkout.replace(/[^a-zA-Z0-9]/g, '-'), 'memory'),
  ],
  logins: (env) => [
    ...['.credentials.json', 'backups'].map((name) => join(claudeHome(env), name)),
    join(env.CLAUDE_CONFIG_DIR ?? '', '.claude.json'),
  ],
  needs(_, checkout) {
    const files = [
      join(claudeHome(process.env), 'settings.json'),
      ...['settings.json', 'settings.local.json'].map((name) => join(checkout, '.claude', name)),
      '/etc/claude-code/managed-settings.json',
      '/Library/Application Support/ClaudeCode/managed-settings.json',
    ];
    const settings = textOf(files, process.env);
    return kindsWhere({
      aws: isOn('CLAUDE_CODE_USE_(?:BEDROCK|MANTLE|ANTHROPIC_AWS)', settings),
      gcloud: isOn('CLAUDE_CODE_USE_(?:VERTEX|ANTHROPIC_GOOGLE_CLOUD)', settings),
      azure: isOn('CLAUDE_CODE_USE_FOUNDRY', settings),
      keyring: process.platform === 'darwin',
    });
  },
};

const codexHome = (env: NodeJS.ProcessEnv): string => env.CODEX_HOME || '.codex';

export const CODEX_FILES: UserFiles = {
  state: (env) => [
    {
      path: codexHome(env),
      state:
        /^auth\.json|^\.credentials\.json|^(?:archived_sessions|sqlite|version\.json|\.\w+_migration)$|-locks$/,
      loaded: names(
        'config.toml hooks.json .env AGENTS.md AGENTS.override.md agents/ plugins/ prompts/ rules/ skills/',
      ),
      perSession: ['shell_snapshots', 'tmp', '.tmp'],
    },
  ],
  logins: (env) => ['auth.json', '.credentials.json'].map((name) => join(codexHome(env), name)),
  needs() {
    const settings = textOf([join(codexHome(process.env), 'config.toml')], process.env);
    return kindsWhere({
      aws: /^\s*model_provider\s*=.*bedrock/m.test(settings),
      keyring: /^\s*cli_auth_credentials_store\s*=\s*["'](?:keyring|auto)/m.test(settings),
    });
  },
};

const codexModelSchema = z.object({
  model: z.string().optional(),
  profile: z.string().default(''),
  profiles: z.record(z.string(), z.object({ model: z.string().optional() })).default({}),
});

/** The model that the user's own Codex settings name. */
export function configuredCodexModel(): string | undefined {
  try {
    const settings = textOf([join(codexHome(process.env), 'config.toml')], process.env);
    const { model, profile, profiles } = codexModelSchema.parse(parse(settings));
    return profiles[profile]?.model ?? model;
  } catch {
    // Codex reports its own invalid settings.
    return undefined;
  }
}

const geminiHome = (env: NodeJS.ProcessEnv): string => join(env.GEMINI_CLI_HOME ?? '', '.gemini');
const GEMINI_LOGINS = names('oauth_creds.json gemini-credentials.json mcp-oauth-tokens.json');

export const GEMINI_FILES: UserFiles = {
  state: (env) => [
    {
      path: geminiHome(env),
      state: /^(?:oauth_creds|gemini-credentials|mcp-oauth-tokens|google_accounts|projects|state)\.json/,
      loaded: names('settings.json GEMINI.md agents/ commands/ extensions/ policies/ skills/'),
    },
  ],
  logins: (env) => [...GEMINI_LOGINS, '.env'].map((name) => join(geminiHome(env), name)),
  needs({ apiKey }) {
    const { env } = process;
    const settings = textOf(
      ['settings.json', '.env'].map((name) => join(geminiHome(env), name)),
      env,
    );
    return kindsWhere({
      gcloud:
        isOn('GOOGLE_GENAI_USE_VERTEXAI', settings) ||
        /"(?:vertex-ai|compute-default-credentials)"/.test(settings),
      keyring: !apiKey && !env.GEMINI_API_KEY,
    });
  },
};

const copilotHome = (env: NodeJS.ProcessEnv): string => env.COPILOT_HOME || '.copilot';

export const COPILOT_FILES: UserFiles = {
  state: (env) => [
    {
      path: copilotHome(env),
      state: /^config\.json|^(?:mcp-oauth-config|history-session-state)$/,
      loaded: names(`settings.json permissions-config.json
        copilot-instructions.md agents/ extensions/ hooks/ installed-plugins/ instructions/ skills/`),
      defaults: { 'mcp-config.json': '{"mcpServers": {}}\n', 'lsp-config.json': '{"lspServers": {}}\n' },
    },
  ],
  logins: (env) => ['config.json', 'mcp-oauth-config'].map((name) => join(copilotHome(env), name)),
  needs: ({ apiKey, baseUrl }) =>
    kindsWhere({ keyring: !apiKey && !baseUrl && !process.env.COPILOT_GITHUB_TOKEN }),
};

const opencodeData = (env: NodeJS.ProcessEnv): string =>
  join(env.XDG_DATA_HOME || '.local/share', 'opencode');
const opencodeSettings = (env: NodeJS.ProcessEnv): string =>
  join(env.XDG_CONFIG_HOME || '.config', 'opencode');

export const OPENCODE_FILES: UserFiles = {
  state: (env) => [
    { path: opencodeData(env), state: /^(?!bin$)/, loaded: ['bin/'] },
    { path: join(env.XDG_STATE_HOME || '.local/state', 'opencode'), state: /^/, loaded: [] },
    // opencode's own installer creates ~/.opencode, which opencode then treats as a folder of settings too.
    ...[opencodeSettings(env), ...locate(['~/.opencode'], env)].map((path) => ({
      path,
      state: null,
      loaded: [],
      defaults: {
        '.gitignore': names('node_modules package.json package-lock.json bun.lock .gitignore').join('\n'),
      },
    })),
  ],
  logins: (env) => ['auth.json', 'mcp-auth.json'].map((name) => join(opencodeData(env), name)),
  needs({ model }, checkout) {
    const files = [opencodeSettings(process.env), checkout].map((folder) => join(folder, 'opencode.json*'));
    const chosen = model ?? /"model"\s*:\s*"([^"]+)/.exec(textOf(files.toReversed(), process.env))?.[1] ?? '';
    return kindsWhere({
      aws: chosen.startsWith('amazon-bedrock/'),
      gcloud: chosen.startsWith('google-vertex'),
      azure: chosen.startsWith('azure/'),
    });
  },
};
