// Makes the README's picture: `node test/views/screenshot.js`. The agent is a script that prints Claude Code's stream.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { launchBrowser, openDashboard } from '../support/browser.js';
import { plan, ROOT, Sandbox, until } from '../support/sandbox.js';

const TASKS = [
  ['Add the users table'],
  ['Hash passwords with argon2'],
  ['Issue and verify JWTs'],
  ['POST /signup', 'T1', 'T2'],
  ['POST /login', 'T2', 'T3'],
  ['Send the confirmation email', 'T4'],
  ['Rotate refresh tokens', 'T5'],
  ['Rate-limit failed logins', 'T5'],
  ['Document the API', 'T6', 'T7', 'T8'],
].map(([title, ...dependsOn], index) => ({ id: `T${index + 1}`, title, dependsOn }));

const CLAUDE = String.raw`#!/bin/sh
cat > /dev/null; id=$RALPH_TASK_ID
says() { echo '{"type":"assistant","message":{"id":"'$((said += 1))'","usage":{"input_tokens":9000,"output_tokens":400},"content":['"$1"']}}'; sleep 0.2; }
text() { says '{"type":"text","text":"'"$1"'"}'; }
tool() { says '{"type":"tool_use","name":"'$1'","input":{"command":"'"$2"'"}}'; }
ends() { printf '%s\n' '{"type":"result","result":"'"$1"'","total_cost_usd":0.'$(($(printf %s $id | tr -d T) + 2))'4,"usage":{"input_tokens":45000}}'; exit; }
[ $id = T6 ] && ends '{\"question\": \"Which mail service is it to use?\"}'
text 'I will start from the login route and its tests.'; tool Read src/routes/login.ts; tool Grep issueToken
printf 'export function %s() {\n  return true;\n}\n' task$id > $id.ts
case $id in T7) tool Edit src/tokens.ts; text 'A reused token now revokes its whole family.';; T8) tool Write src/limiter.ts;; esac
tool Bash 'npm test'
case $id in T7|T8) sleep 600;; esac
ends Done.
`;

export async function showcase(sandbox) {
  writeFileSync(join(sandbox.bin, 'claude'), CLAUDE, { mode: 0o755 });
  const project = sandbox.project(plan(...TASKS), { name: 'auth-service' });
  await project.ralph(['run', '--all', '--detach', '--parallel', '3', '--verify', 'true', '--max-cost', '6']);
  await until(
    async () =>
      (await project.status()).deadLetters.length > 0 &&
      (await project.ralph(['logs', 'T7'])).stdout.includes('npm test'),
  );
  return project;
}

if (process.argv[1] === import.meta.filename) {
  const [sandbox, browser] = [new Sandbox(), await launchBrowser()];
  const dashboard = await openDashboard(await showcase(sandbox));
  const page = await browser.newPage({ viewport: { width: 1180, height: 860 } });
  await page.goto(dashboard.url);
  await page.getByText('Running agents').waitFor();
  await page.screenshot({ path: join(ROOT, 'docs/dashboard.png') });
  dashboard.close();
  await Promise.all([browser.close(), sandbox.dispose()]);
}
