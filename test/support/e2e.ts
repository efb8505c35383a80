import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, onTestFinished } from 'vitest';
import { Sandbox } from './sandbox.js';

export { isRunning, plan, SANDBOX_OFF, until } from './sandbox.js';

/** One engine for all the tests of a file. */
export function sharedSandbox() {
  const sandbox = new Sandbox();
  afterAll(() => sandbox.dispose());
  return sandbox;
}

/** For a test that kills or reconfigures the engine. */
export function ownSandbox(env = {}) {
  const sandbox = new Sandbox(env);
  onTestFinished(() => sandbox.dispose());
  return sandbox;
}

export const APPROVE = `echo '{"verdict": "approve", "findings": []}'`;

/**
 * What a scripted agent starts with. It notes its prompt and its call; `work` does a task honestly, and
 * `hold` notes the agent's pid as "holding" and waits until the test calls `project.release()`. Asked
 * for a diagnosis or a review, it runs what `diagnosesWith` or `reviewsWith` gave it. By default a diagnosis
 * fails and a review approves.
 */
export const PRELUDE = `
id=$RALPH_TASK_ID; n=$RALPH_ATTEMPT
if [ $RALPH_ROLE = diagnose ]; then
  cat > "$NOTES/diagnose-$id-$n"; echo "$id" >> "$NOTES/diagnoses"; . "$NOTES/diagnostician"; exit
fi
if [ $RALPH_ROLE = review ]; then
  cat > "$NOTES/review-$id-$n"; echo "$id" >> "$NOTES/reviews"
  if [ -e "$NOTES/reviewer" ]; then . "$NOTES/reviewer"; else ${APPROVE}; fi; exit
fi
cat > "$NOTES/prompt-$id-$n"
echo "$id" >> "$NOTES/calls"
work() { echo "$id" > "$id.txt"; }
hold() { echo $$ > "$NOTES/holding"; until [ -e "$NOTES/\${1:-go}" ]; do sleep 0.05; done; }
`;

/** The project check of most tests. An agent breaks it by making the file `broken`. */
export const CHECK = 'if [ -e broken ]; then cat broken; exit 1; fi';

export function agent(script = 'work', check: string | null = CHECK) {
  return ['--agent-command', PRELUDE + script, ...(check === null ? [] : ['--verify', check])];
}

export const runAll = (script?, check?) => ['run', '--all', ...agent(script, check)];

export const calls = (project) => project.note('calls').split('\n').filter(Boolean);

/** A diagnosis to give, or a script to run for one. */
export function diagnosesWith(project, answer) {
  const script =
    typeof answer === 'string'
      ? answer
      : `cat <<'END'\nI see.\n${JSON.stringify({ summary: 'It is so.', ...answer })}\nEND`;
  writeFileSync(join(project.notes, 'diagnostician'), `${script}\n`);
}

export const REJECT = `echo '{"verdict": "reject", "findings": [{"severity": "P1", "title": "Not asked for", "detail": "Put it back."}]}'`;

export function reviewsWith(project, script) {
  writeFileSync(join(project.notes, 'reviewer'), `${script}\n`);
}

export const reviews = (project) => project.note('reviews').split('\n').filter(Boolean);

export const statuses = (status) => Object.fromEntries(status.tasks.map((task) => [task.id, task.status]));

export const planStatuses = (project) => statuses(JSON.parse(project.read('.ralph/tasks.json')));
