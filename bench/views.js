// The dashboard in Chromium.
import { appendFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { launchBrowser, openDashboard } from '../test/support/browser.js';
import { plan } from '../test/support/sandbox.js';
import { compare, timed, timeRow } from './measure.js';

export async function dashboard(sandbox) {
  const tasks = Array.from({ length: 1000 }, (_, index) => ({
    id: `T${index + 1}`,
    dependsOn: [...new Set([index >> 1, index - 7])].filter((other) => other > 0).map((other) => `T${other}`),
  }));
  const project = sandbox.project(plan(...tasks));
  const said = join(project.notes, 'said');
  writeFileSync(said, '');
  const agent = `exec ${process.execPath} -e 'const fs = require("fs"); let at = 0; setInterval(() => { const all = fs.readFileSync("${said}"); process.stdout.write(all.subarray(at)); at = all.length; }, 5)'`;
  await project.ralph(['run', '--detach', '--verify', 'true', '--agent-command', agent]);
  const browser = await launchBrowser();

  /** Times opening the dashboard until `look` resolves, with a new server and page each time. */
  const visit = async (hash, look) => {
    const [server, page] = await Promise.all([openDashboard(project), browser.newPage()]);
    const elapsed = await timed(() => page.goto(server.url + hash).then(() => look(page)));
    await page.close();
    server.close();
    return elapsed;
  };
  const shows = (text) => (page) =>
    page.waitForFunction((wanted) => document.body.textContent.includes(wanted), text);

  let delay;
  await visit('', async (page) => {
    await shows('the agent')(page);
    let count = 0;
    [delay] = await compare(15, [
      () => {
        appendFileSync(said, `Line ${++count}.\n`);
        return timed(() => shows(`Line ${count}.`)(page));
      },
    ]);
  });
  const [run] = readdirSync(project.path('.ralph/history'));
  appendFileSync(
    project.path(`.ralph/history/${run}/001-T1-attempt-1/transcript.log`),
    `${`${'x'.repeat(99)}\n`.repeat(2 ** 19)}The end.\n`,
  );
  const transcript = async (page) => {
    await page.getByRole('button', { name: 'Transcript' }).click();
    await page.getByText(/of 51,2\d\d KB/).waitFor();
    await shows('The end.')(page);
  };
  const [overview, graph, large] = await compare(5, [
    () => visit('', shows('of 1,000 tasks')),
    () => visit('#page=graph', shows('T100 · to do')),
    () => visit('#task=T1', transcript),
  ]);
  await browser.close();
  return [
    timeRow("From an agent's line to the dashboard", delay, 500),
    timeRow('Opening the dashboard on 1,000 tasks', overview, 2000),
    timeRow('The same, at the graph', graph, 2000),
    timeRow('Opening a transcript of 50 MB', large, 2000),
  ];
}
