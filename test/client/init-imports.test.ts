import { readFileSync } from 'node:fs';
import { parse } from 'smol-toml';
import { afterEach, expect, test, vi } from 'vitest';
import { initProject } from '../../client/api/setup/init.ts';
import { inheritSettings } from '../../workspace/config/other-tools.ts';
import { scratchFolder } from '../support/scratch.ts';

afterEach(() => vi.unstubAllEnvs());

const editorSettings = (settings) => ({ '.vscode/settings.json': JSON.stringify(settings) });
const imported = (settings) => inheritSettings(scratchFolder(editorSettings(settings)));

async function init(files) {
  for (const name of ['HOME', 'RALPH_HOME']) vi.stubEnv(name, scratchFolder());
  const dir = scratchFolder(files);
  return { ...(await initProject(dir)), settings: parse(readFileSync(`${dir}/.ralph.toml`, 'utf8')) };
}

test("Ralphdex's Azure, tier and agent-count settings are carried over, and the endpoint needs consent", async () => {
  const { settings, untrusted, dropped } = await init(
    editorSettings({
      'ralphCodex.cliProvider': 'azure-foundry',
      'ralphCodex.azureFoundry': {
        endpointUrl: 'https://r.test/openai/deployments/big/chat/completions?api-version=1',
        apiVersion: '2024-10-21',
        auth: { mode: 'env-api-key', apiKeyEnvVar: 'MY_KEY' },
      },
      'ralphCodex.model': 'unused',
      'ralphCodex.agentCount': 3,
      'ralphCodex.modelTiering': {
        simple: { provider: 'azure-foundry', model: 'small' },
        mediumModel: 'middle',
        complex: { provider: 'claude', model: 'opus' },
      },
    }),
  );
  expect(settings).toEqual({
    defaults: { provider: 'azure-foundry', parallel: 3 },
    providers: {
      'azure-foundry': {
        base_url: 'https://r.test',
        model: 'big',
        api_version: '2024-10-21',
        api_key: 'env:MY_KEY',
      },
    },
    tiers: { simple: { model: 'small' }, medium: { model: 'middle' } },
  });
  expect(untrusted.map(({ key }) => key.split('.').at(-1))).toEqual(['base_url', 'api_key']);
  expect(dropped).toEqual([
    expect.stringContaining(': model ('),
    expect.stringContaining('only the main provider'),
  ]);
});

test.each([
  [
    { 'ralphCodex.azureFoundry.endpointUrl': 'https://openai.test/models/chat/completions' },
    { providers: { 'azure-foundry': { base_url: 'https://openai.test', api_key: 'azure' } } },
  ],
  [
    {
      ralphCodex: {
        cliProvider: 'copilot-byok',
        copilotFoundry: { azure: { resourceName: 'r', deployment: 'd' } },
      },
    },
    {
      defaults: { provider: 'copilot-foundry' },
      providers: { 'copilot-foundry': { base_url: 'https://r.openai.azure.com', model: 'd' } },
    },
  ],
  [{ ralphCodex: { enableModelTiering: false, modelTiering: { enabled: true, simple: 'haiku' } } }, {}],
  [{ 'ralphCodex.agentCount': 0, 'ralphCodex.cliProvider': 'other', 'ralphCodex.model': 'm' }, {}],
  [
    { 'ralphLoop.defaultModel': 'Claude Opus 4.5 (Thinking)', 'ralphLoop.defaultMode': 'Planning' },
    {
      defaults: { provider: 'claude', plan_first: true },
      providers: { claude: { model: 'claude-opus-4-5' } },
    },
  ],
  [
    { 'ralphLoop.defaultModel': 'Gemini 3 Pro (High)', 'ralphCodex.cliProvider': 'codex' },
    { defaults: { provider: 'codex' }, providers: { gemini: { model: 'pro' } } },
  ],
  [{ 'ralphLoop.defaultModel': 'GPT-OSS 120B (Medium)' }, {}],
])('%j is imported as %j', (settings, expected) => {
  expect(imported(settings).settings).toEqual(expected);
});

test('a key in the settings is neither imported nor printed', () => {
  const result = imported({
    'ralphCodex.azureFoundryApiKey': 'hush-1',
    'ralphCodex.copilotFoundry': {
      baseUrlOverride: 'https://r.test?api-key=hush-2',
      requiredApiKeyEnvVar: 'hush-3',
    },
  });
  expect(result.dropped).toHaveLength(3);
  expect(JSON.stringify(result)).not.toContain('hush');
});

test.each([
  ['vitest run --coverage', { '.claude/ralphie.md': '- Reach **90% minimum** code coverage' }, 90],
  ['jest', { '.ralphie/state.txt': '', 'jest.config.js': 'export default { collectCoverage: true }' }, 80],
  ['vitest run', { '.ralphie/state.txt': '' }, undefined],
])("with the test script %j, Ralphie's coverage rule in %j becomes %s", async (script, files, coverage) => {
  const { settings, dropped } = await init({
    ...files,
    'package.json': JSON.stringify({ scripts: { test: script } }),
  });
  expect(settings.gates?.coverage).toBe(coverage);
  expect(dropped).toEqual(coverage ? [] : [expect.stringContaining('set `coverage = 80` under [gates]')]);
});
