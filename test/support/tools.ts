import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { Conversation } from '../../activities/agents/builtin/conversation.ts';
import { useTool } from '../../activities/agents/builtin/use-tool.ts';
import { NO_USAGE } from '../../domain/run/spending/usage.ts';

/** A folder with these files, in which the built-in agent's tools are called as their activity calls them. */
export function workspace(files = {}, more = {}) {
  const outside = realpathSync(mkdtempSync(join(tmpdir(), 'ralph-tools-')));
  onTestFinished(() => rmSync(outside, { recursive: true }));
  const [root, home] = ['project', 'home'].map((name) => join(outside, name));
  for (const folder of [root, home]) mkdirSync(folder);
  vi.stubEnv('RALPH_HOME', home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const path = (file) => join(root, file);
  for (const [file, contents] of Object.entries(files)) {
    mkdirSync(dirname(path(file)), { recursive: true });
    writeFileSync(path(file), contents);
  }
  const spec = {
    id: 'abcd',
    root,
    cwd: root,
    project: root,
    env: { HOME: home },
    checks: null,
    build: null,
    blocked: ['git push'],
    unasked: null,
    attended: true,
    web: true,
    commandTimeoutMs: 20_000,
    allowance: { timeMs: null },
    changeLog: { dir: join(home, 'changes'), repository: null },
    bounds: {
      home,
      checkout: root,
      work: root,
      gitDir: null,
      scratch: join(home, 'scratch'),
      keyVariables: [],
      sandbox: { tool: null, passEnv: [] },
    },
    files: {
      transcript: join(home, 'messages.jsonl'),
      steps: join(home, 'steps'),
      memory: join(home, 'memory'),
      log: null,
    },
    search: { braveKey: 'NO_SUCH_KEY', serpKey: 'NO_SUCH_KEY' },
    ...more,
  };
  const conversation = new Conversation(spec);
  const call = async (name, input = {}, ...earlier) => {
    const at = conversation.transcript.entries.length;
    conversation.add({
      type: 'reply',
      parts: [
        { type: 'call', id: 'c', name, input: typeof input === 'string' ? input : JSON.stringify(input) },
      ],
      usage: NO_USAGE,
      ms: 0,
      cut: false,
    });
    for (const entry of earlier) conversation.add(entry);
    return use(at);
  };
  const use = async (at) => {
    await useTool({ conversation, signal: new AbortController().signal }, at, 0);
    const { result, question } = conversation.state.turn.calls[0];
    if (!result) return `ASKS ${question.text}`;
    return result.failed ? `ERROR ${result.output}` : result.output;
  };
  const answer = (text) => {
    conversation.add({ type: 'answer', call: 0, text });
    return use(conversation.state.turn.at);
  };
  const lastResult = () => conversation.state.turn.calls[0].result;
  return {
    call,
    answer,
    lastResult,
    conversation,
    spec,
    path,
    outside,
    home,
    read: (file) => readFileSync(path(file), 'utf8'),
  };
}

export const lines = (count) => Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join('');
