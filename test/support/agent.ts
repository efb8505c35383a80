import { CHECK } from './e2e.ts';
import { model } from './model.ts';

export const KEY = { DEEPSEEK_API_KEY: 'made-up-deepseek-key' };
export const write = (path, content = 'x\n') => ['write_file', { path, content }];
export const run = (command) => ['run_command', { command }];
export const DONE = ['declare_done', { summary: 'It is so.' }];

export const settingsFor = (url, more = '') =>
  `[defaults]\nverify = ${JSON.stringify(CHECK)}\n[providers.deepseek]\nbase_url = "${url}/v1"\n${more}\n`;

/** A project whose built-in agent gets these replies. */
export async function withModel(sandbox, replies, { files = {}, settings = '', trusts = true } = {}) {
  const mock = await model(replies);
  const project = sandbox.project({ '.ralph.toml': settingsFor(mock.url, settings), ...files }, { trusts });
  const start = (args, options = {}) => project.start(args, { ...options, env: { ...KEY, ...options.env } });
  return { ...mock, project, start, agent: (...args) => start(['agent', ...args]).done };
}
