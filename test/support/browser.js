import { chromium } from 'playwright-core';
import { until, which } from './sandbox.js';

/** The machine's own Chromium, which asks nothing of the network by itself. */
export function launchBrowser() {
  const executablePath = process.env.CHROMIUM ?? which('chromium');
  if (!executablePath) throw new Error('Install chromium, or name it in CHROMIUM.');
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

/** Starts `ralph ui`. It ends with `close()`. */
export async function openDashboard(project, options) {
  const server = project.start(['ui', '--json', '--no-open'], options);
  await until(() => server.stdout.includes('\n'));
  return { url: JSON.parse(server.stdout).url, close: () => void server.child.kill() };
}
