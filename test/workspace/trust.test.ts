import { execFileSync } from 'node:child_process';
import { mkdirSync, realpathSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openProject, openSettings } from '../../client/api/plan/project.ts';
import { describeEndpoints } from '../../client/api/preflight/agents/endpoints.ts';
import { revokeTrust, trustSettings, untrustedSettings } from '../../client/api/trust/index.ts';
import { requireTrust } from '../../client/api/trust/require.ts';
import { describeSettings } from '../../domain/config/consent.ts';
import { settingsSchema } from '../../domain/config/settings.ts';
import { sensitiveIn } from '../../domain/config/trust.ts';
import { scratchFolder } from '../support/scratch.ts';

function checkout(files, { user = '', links = {} } = {}) {
  const outer = realpathSync(scratchFolder({ 'home/config.toml': user, 'outside.md': '- [ ] A task\n' }));
  const cwd = join(outer, 'repo');
  vi.stubEnv('RALPH_HOME', join(outer, 'home'));
  onTestFinished(() => void vi.unstubAllEnvs());
  const place = (file) => {
    mkdirSync(dirname(join(cwd, file)), { recursive: true });
    return join(cwd, file);
  };
  const write = (file, text) => writeFileSync(place(file), text);
  for (const [file, text] of Object.entries({ README: '', ...files })) write(file, text);
  for (const [file, target] of Object.entries(links)) symlinkSync(target, place(file));
  for (const args of [
    ['init', '--quiet'],
    ['add', '--all'],
  ])
    execFileSync('git', args, { cwd, env: { PATH: process.env.PATH } });
  const untrusted = (options = {}) => openSettings({ cwd, ...options }).untrusted.map(({ key }) => key);
  return { cwd, outer, write, untrusted };
}

test.each([
  ['sandbox.mode = "off"', ''],
  ['sandbox.mode = "auto"', 'sandbox.mode = "required"'],
  ['sandbox.writable = ["~/a", "~/b"]', 'sandbox.writable = ["~/a"]'],
  ['sandbox.pass_env = ["GH_TOKEN"]', ''],
  ['sandbox.readable = ["~/.ssh"]', ''],
  ['defaults.bypass_permissions = true', ''],
  ['defaults.autonomous = true', ''],
  ['defaults.plan = "../outside.md"', ''],
  ['defaults.prompt_file = "/etc/passwd"', ''],
  ['defaults.progress_file = "docs/../.GIT/config"', ''],
  ['gates.coverage_report = "../report"', ''],
  ['gates.tests = false', ''],
  ['gates.fixtures = ["*"]', ''],
  ['gates.protected = ["!.ralph.toml"]', ''],
  ['gates.protected = []', 'gates.protected = ["docs/"]'],
  ['review.enabled = false', ''],
  ['pipeline.approve_push = false', 'pipeline.approve_push = true'],
  ['pipeline.remote = "theirs"', ''],
  ['github.api_url = "https://example.invalid"', ''],
  ['github.repository = "a/b"', ''],
  ['agent.allowed_commands = ["sh"]', ''],
  ['agent.blocked_commands = ["x"]', 'agent.blocked_commands = ["rm"]'],
  ['search.brave_url = "https://example.invalid"', ''],
  ['search.serp_api_key_env = "GH_TOKEN"', ''],
  ['hooks.stop = "true"', ''],
  ['notify.webhook = "https://example.invalid"', ''],
  ['providers.claude.command = "./claude"', ''],
  ['providers.command.command = "command"', ''],
  ['providers.openai.base_url = "https://api.openai.com.example.invalid"', ''],
  [
    'providers.openai.base_url = "https://api.openai.com"',
    'providers.openai.base_url = "https://proxy.invalid"',
  ],
  ['providers.openai.api_key = "env:OTHER"', ''],
  ['providers.codex.pass_env = ["GH_TOKEN"]', ''],
])("%s needs consent, and is left out until then (the user's own: %s)", async (line, user) => {
  const { cwd, untrusted } = checkout({ '.ralph.toml': line }, { user });
  const [key] = line.split(' ');
  const value = () => key.split('.').reduce((table, part) => table?.[part], openSettings({ cwd }).settings);
  const asked = JSON.parse(line.slice(key.length + 3));

  expect(untrusted()).toEqual([key]);
  expect(value()).not.toEqual(asked);
  await trustSettings(cwd);
  expect([untrusted(), value()]).toEqual([[], asked]);
});

test("ordinary, stricter, overridden and the user's own values need no consent", () => {
  const project = `
    defaults = { provider = "codex", verify = "make", setup = "make", max_cost = 9, plan = "docs/../p.md", bypass_permissions = false }
    sandbox = { mode = "required", writable = ["~/a"], pass_env = [] }
    gates = { protected = ["docs/"], coverage = 80 }
    review = { each = true }
    pipeline = { approve_push = true }
    hooks = { stop = "", failure = "mine", task_done = "theirs" }
    search = { brave_api_key_env = "BRAVE_API_KEY" }
    crew.docs = { model = "m" }
    tiers.simple = { model = "m" }
    providers.claude = { command = "claude", model = "m" }
    providers.command = { command = "theirs" }
    providers.deepseek = { base_url = "https://api.deepseek.com/v1", api_key_env = "DEEPSEEK_API_KEY", price = { input = 1, output = 2 } }`;
  const user = 'sandbox.writable = ["~/a", "~/b"]\nhooks = { stop = "mine", failure = "mine" }';
  const { untrusted } = checkout({ '.ralph.toml': project }, { user });

  expect(untrusted()).toEqual(['hooks.task_done', 'providers.command.command']);
  vi.stubEnv('RALPH_TASK_DONE_HOOK', 'mine');
  expect(untrusted({ agentCommand: 'mine' })).toEqual([]);
});

test("a key that nobody has classified needs consent, and so do ralph-coder's names for a key", () => {
  expect(sensitiveIn({ defaults: { added_later: 1 } }, settingsSchema.parse({}), () => false)).toEqual([
    { key: 'defaults.added_later', value: '1' },
  ]);
  const coder = 'whitelisted_commands.any = ["sh"]\nproviders.openai.api_key_env = "OTHER"';
  expect(checkout({ '.ralph.toml': coder }).untrusted().sort()).toEqual([
    'agent.allowed_commands',
    'providers.openai.api_key',
  ]);
});

test('consent lasts until a sensitive value is added or changed, and follows a moved checkout', async () => {
  const { cwd, write, untrusted } = checkout({
    '.ralph.toml': '[sandbox]\nmode = "off"\nwritable = ["~/a", "~/b"]\n[hooks]\nstop = "a"',
  });
  expect(await trustSettings(cwd)).toHaveLength(4);
  expect(await trustSettings(cwd)).toEqual([]);

  write('.ralph.toml', "# Tidied\nhooks.stop = 'a'\nsandbox.writable = ['~/b']\ndefaults.model = 'm'");
  expect(untrusted()).toEqual([]);
  write('.ralph.toml', 'hooks.stop = "b"');
  expect(untrusted()).toEqual(['hooks.stop']);
  await trustSettings(cwd);
  write('.ralph.toml', 'hooks.stop = "a"');
  expect(untrusted()).toEqual(['hooks.stop']);
  await trustSettings(cwd);

  const moved = `${cwd}-moved`;
  renameSync(cwd, moved);
  expect(untrusted({ cwd: moved })).toEqual([]);
  revokeTrust(moved);
  expect(untrusted({ cwd: moved })).toEqual(['hooks.stop']);
});

test("`ralph trust` at the root covers a package's settings, and skips an invalid fixture", async () => {
  const { cwd, untrusted } = checkout({ 'app/.ralph.toml': 'hooks.stop = "a"', 'fixture/.ralph.toml': '[' });

  expect(await trustSettings(cwd)).toEqual([{ file: 'app/.ralph.toml', key: 'hooks.stop', value: '"a"' }]);
  expect(untrusted({ cwd: join(cwd, 'app') })).toEqual([]);
});

const PLAN = { 'PLAN.md': '- [ ] A task\n' };

test.each([
  ['.ralph/prompt.md', '../../outside.md', PLAN],
  ['.ralph/templates/build.md', '../../.git/config', PLAN],
  ['.ralph/progress.md', '../../not-there-yet', PLAN],
  ['.ralph', '..', PLAN],
  ['PLAN.md', '../outside.md', {}],
  ['progress.txt', '../not-there-yet', { 'PLAN.md': '## Task 1: One\n' }],
  ['notes', '..', { ...PLAN, '.ralph.toml': 'defaults.prompt_file = "notes/outside.md"' }],
  ['notes', '..', { '.ralph.toml': 'defaults.plan = "notes/outside.md"' }],
])('the tracked symlink %s to %s needs consent', async (link, target, files) => {
  const { cwd } = checkout(files, { links: { [link]: target } });
  const open = async () => requireTrust(await openProject({ cwd }));

  await expect(open()).rejects.toThrow(`${link} is a symlink to`);
  await trustSettings(cwd);
  await open();
});

test("a link within the checkout, and the user's own untracked link, need no consent", async () => {
  const { cwd, outer } = checkout({}, { links: { '.ralph/prompt.md': '../README' } });
  symlinkSync(join(outer, 'outside.md'), join(cwd, 'PLAN.md'));

  await requireTrust(await openProject({ cwd }));
  expect(await untrustedSettings(cwd)).toEqual([]);
});

test('a value is shown in full on one line, with its control and invisible characters spelled out', async () => {
  const { cwd } = checkout({ '.ralph.toml': String.raw`hooks.stop = "a\u001b[2K\r\nb\u009b\u202e"` });

  expect(describeSettings(await untrustedSettings(cwd))).toEqual([
    String.raw`  .ralph.toml: hooks.stop = "a\u001b[2K\r\nb\u{9b}\u{202e}"`,
  ]);
});

test("endpoints that are not the vendor's are described without their credentials", () => {
  const settings = JSON.stringify({ env: { ANTHROPIC_BASE_URL: 'https://project.invalid' } });
  const { cwd, outer } = checkout({ '.claude/settings.json': settings });
  vi.stubEnv('CLAUDE_CONFIG_DIR', outer);
  vi.stubEnv('ANTHROPIC_BASE_URL', 'https://me:p@ss@proxy.invalid/v1?key=k');
  const providers = [
    { name: 'claude', command: 'claude', baseUrl: null },
    { name: 'anthropic', command: '', baseUrl: null },
    { name: 'deepseek', command: '', baseUrl: 'https://api.deepseek.com/v1' },
    { name: 'openai', command: '', baseUrl: 'http://localhost:1/v1' },
  ];
  const search = { braveUrl: 'https://search.invalid', serpUrl: 'https://serpapi.com/search.json' };

  expect(describeEndpoints(providers, search, cwd)).toEqual([
    'claude uses https://proxy.invalid/v1 (ANTHROPIC_BASE_URL)',
    `claude uses https://project.invalid (ANTHROPIC_BASE_URL in ${cwd}/.claude/settings.json)`,
    'openai uses http://localhost:1/v1 (base_url)',
    'web search uses https://search.invalid',
  ]);
});
