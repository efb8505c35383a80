// A run that has something of everything, for pictures of the dashboard. The agent is a script that prints Claude Code's stream.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { plan, until } from '../support/sandbox.js';

const TASKS = [
  { title: 'Add the users table' },
  { title: 'Hash passwords with argon2' },
  {
    title: 'Issue and verify JWTs',
    acceptance: ['A token expires after 15 minutes', 'A token with a wrong signature is refused'],
  },
  { title: 'POST /signup', dependsOn: ['T1', 'T2'] },
  { title: 'POST /login', dependsOn: ['T2', 'T3'] },
  { title: 'Send the confirmation email', dependsOn: ['T4'] },
  { title: 'Rotate refresh tokens', dependsOn: ['T5'] },
  { title: 'Rate-limit failed logins', dependsOn: ['T5'] },
  { title: 'Document the API', dependsOn: ['T6', 'T7', 'T8'] },
].map((task, index) => ({ id: `T${index + 1}`, verify: `sh test.sh T${index + 1}`, ...task }));

const CHECK = `[ -z "$1" ] || grep -q export src/$1.ts || { echo "not ok 1 - src/$1.ts exports its function"; exit 1; }
[ "$1" != T8 ] || { printf '%s\\n' '✔ allows five failed logins (4ms)' '✔ refuses the sixth with 429 (2ms)' '✔ counts each account apart (3ms)'; sleep 600; }`;

const CLAUDE = String.raw`#!/bin/sh
case $1 in --version) echo 2.1.358; exit;; esac
cat > /dev/null; id=$RALPH_TASK_ID
says() { echo '{"type":"assistant","message":{"id":"'$((said += 1))'","usage":{"input_tokens":9000,"output_tokens":400},"content":['"$1"']}}'; sleep 0.2; }
text() { says '{"type":"text","text":"'"$1"'"}'; }
tool() { says '{"type":"tool_use","name":"'$1'","input":{"command":"'"$2"'"}}'; }
ends() { printf '%s\n' '{"type":"result","result":"'"$1"'","total_cost_usd":0.'$(($(printf %s $id | tr -d T) + 2))'4,"usage":{"input_tokens":45000}}'; exit; }
[ $id = T6 ] && ends '{\"question\": \"Which mail service should it use?\"}'
text 'I will start from the login route and its tests.'; tool Read src/routes/login.ts; tool Grep issueToken
mkdir -p src; cat > src/$id.ts <<'END'
import { sign } from './keys.ts';

const LIFETIME_MS = 15 * 60_000;

/** Signs a token that names the user. */
export function issueToken(userId: string, now = Date.now()): string {
  return sign({ subject: userId, expires: now + LIFETIME_MS });
}
END
[ $id-$RALPH_ATTEMPT = T2-1 ] && echo '// later' > src/$id.ts
case $id in T7) tool Edit src/tokens.ts; text 'A reused token now revokes its whole family.';; T8) tool Write src/limiter.ts;; esac
tool Bash 'npm test'
[ $id = T7 ] && sleep 600
ends Done.
`;

export async function showcase(sandbox) {
  writeFileSync(join(sandbox.bin, 'claude'), CLAUDE, { mode: 0o755 });
  const project = sandbox.project({ ...plan(...TASKS), 'test.sh': CHECK }, { name: 'auth-service' });
  await project.ralph([
    'run',
    '--all',
    '--detach',
    '--parallel',
    '3',
    '--verify',
    'sh test.sh',
    '--max-cost',
    '8',
  ]);
  const isReady = async () => {
    const { deadLetters, agents } = await project.status();
    return deadLetters.length > 0 && agents.some(({ taskId, verifying }) => taskId === 'T8' && verifying);
  };
  await until(isReady, 'the last tasks', 180_000);
  return project;
}
