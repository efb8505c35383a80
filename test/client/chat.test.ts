// The parts of the built-in agent's chat that need no engine.
import { expect, onTestFinished, test, vi } from 'vitest';
import { Approvals } from '../../client/api/agent/approvals.ts';
import { PasteFilter, Pastes } from '../../client/cli/chat/paste.ts';
import { ChatView } from '../../client/cli/chat/view.ts';
import { withImpliedAgent } from '../../client/cli/definitions/agent.ts';
import { createProgram } from '../../client/cli/program.ts';
import { writesToGit } from '../../domain/agent/conversation/command-policy.ts';
import { lines, workspace } from '../support/tools.ts';

const SECRET = 'q8Zr41mXv0Lk27TbWc';

/** What the terminal shows of a conversation. */
function screenOf({ transcript, spec }) {
  let screen = '';
  const write = vi.spyOn(process.stdout, 'write').mockImplementation((text) => {
    screen += text;
    return true;
  });
  const view = new ChatView({ json: false, verbose: false, dryRun: false, cwd: spec.cwd });
  for (const entry of transcript.entries) view.show(entry);
  write.mockRestore();
  return screen;
}

test('the chat shows each change, the output of a failed command, and the changed files', async () => {
  const { call, conversation, path } = workspace({ a: lines(9), b: 'old\n', gone: lines(3) });
  conversation.add({ type: 'request', text: 'Go' });
  await call('edit_file', { file_path: path('a'), old_string: 'line 5', new_string: 'five\n5' });
  await call('run_command', { command: 'echo new > b; rm gone; echo It broke >&2; exit 3' });
  conversation.end({ kind: 'done' });

  expect(screenOf(conversation)).toContain(`▸ edit_file a
  modified a  +2 -1
      3  line 3
      4  line 4
      5 -line 5
      5 +five
      6 +5
      7  line 6
      8  line 7
▸ run_command echo new > b; rm gone; echo It broke >&2; exit 3
  ✗ \`echo new > b; rm gone; echo It broke >&2; exit 3\` exited with status 3.
    It broke
  modified b  +1 -1
      1 -old
      1 +new
  deleted gone  -3
Changed 3 files:
  modified a     +2 -1
  modified b     +1 -1
  deleted  gone  -3
Undo it with \`ralph checkpoint revert abcd-r1\`.
`);
});

test('diffs and output are bounded, masked, and safe for a terminal', async () => {
  const { call, conversation } = workspace({ '.env': `API_KEY=${SECRET}\nPORT=1\n`, image: '\0' });
  await call('edit_file', { path: '.env', old_string: 'PORT=1', new_string: 'PORT=2' });
  await call('write_file', { path: 'big', content: `\x1b[2J\u202e${'x'.repeat(9000)}\n${lines(5000)}` });
  await call('delete_file', { path: 'image' });
  await call('run_command', { command: 'cp .env copy; seq 5000; echo Error: here; seq 5000; false' });
  const screen = screenOf(conversation);

  expect(screen).toMatch(
    /API_KEY=⟦API_KEY#.*\+\\u\{1b\}\[2J\\u\{202e\}x+….*4,962 more lines.*deleted image\n.*Error: here/s,
  );
  expect(screen.length).toBeLessThan(3000);
  expect(screen + JSON.stringify(conversation.transcript.entries)).not.toContain(SECRET);
});

test('a cleared conversation has no earlier messages', async () => {
  const { call, conversation } = workspace({ a: 'a' });
  await call('read_file', { path: 'a' });
  conversation.add({ type: 'clear' });
  conversation.add({ type: 'request', text: 'Anew' });
  expect(conversation.state.items).toEqual([{ message: 'Anew' }]);
});

test.each([
  ['npm test', 'npm test -- a.test.js 2>&1', true],
  ['npm test', 'npm publish', false],
  ['npm run lint', 'npm run deploy', false],
  ['npm test | tail -5', 'tail a && npm test', true],
  ['npm test', 'npm test; rm a', false],
  ['npm test', 'npm test & rm a', false],
  ['ls', 'ls "$(rm a)"', false],
  ['ls', 'ls `rm a`', false],
  ['ls', 'ls > a', false],
  ['ls', 'ls\nrm a', false],
  ['ls', 'PATH=. ls', false],
  ['rm a', 'rm a', true],
  ['rm a', 'rm a b', false],
  ['node a.js', 'node -e 1', false],
  ['git diff', 'git diff --output=a', false],
  ['git status', 'git commit -m a', false],
  ['git add a && git commit -m a', 'git commit -am "fix(a): b; c"', true],
  ['git commit -m a', 'git -c core.editor=./a commit', false],
  ['npm test && git commit -m a', 'npm test && git commit -m a', false],
  ['git reset --hard', 'git reset --hard', false],
])('after "always" to %j, whether %j runs unasked is %s', (approved, next, covered) => {
  const question = (text) => ({ text, confirms: true, writesGit: writesToGit(text) });
  const approvals = new Approvals();
  approvals.add(question(approved));
  expect(approvals.covers(question(next))).toBe(covered);
});

test.each([
  ['a marked paste', ['Fix \x1b[200~a\r', 'b\r\x1b[20', '1~'], 'Fix [Paste 1: 2 lines]', 'Fix a\nb'],
  ['a paste of one line', ['\x1b[200~y\r\x1b[201~'], 'y', 'y'],
  ['an unmarked paste', ['a\r\n', 'b\r\n'], '[Paste 1: 2 lines]', 'a\nb'],
  ['a paste with keys in it', ['\x1b[200~a\x03\x1b[201~', '\r'], '[Paste 1: 2 characters]\r', 'a\x03\r'],
  ['a paste whose end is lost', ['\x1b[200~a\rb'], '[Paste 1: 2 lines]', 'a\nb'],
  ['typing right after Enter', ['a', '\r', 'b'], 'a\rb', 'a\rb'],
  ['fast typing', ['ab', 'c\r'], 'abc\r', 'abc\r'],
])('%s reaches the line editor with no Enter of its own', (_, chunks, keys, message) => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const pastes = new Pastes();
  let written = '';
  const filter = new PasteFilter(pastes, (text) => {
    written += text;
  });
  for (const chunk of chunks) filter.push(chunk);
  vi.runAllTimers();
  expect([written, pastes.expand(written)]).toEqual([keys, message]);
});

test.each([
  [['--deepseek', 'run', 'the', 'tests'], true],
  [['--workspace', 'run', '--deepseek', 'status'], true],
  [['--resume', 'abcd', 'review', 'it'], true],
  [['fix', 'it', '--deepseek'], true],
  [['run', '--all', '--deepseek'], false],
  [['--repo', 'url', 'run', '--deepseek'], false],
  [['agent', '--resume'], false],
])('whether %j is a request to the agent is %s', (args, isRequest) => {
  expect(withImpliedAgent(createProgram(), args)).toEqual(isRequest ? ['agent', ...args] : args);
});

test('a quoted request may begin with a dash', () => {
  expect(withImpliedAgent(createProgram(), ['--deepseek', '- fix a', '--json']).join('|')).toBe(
    'agent|--deepseek|--json|--|- fix a',
  );
});
