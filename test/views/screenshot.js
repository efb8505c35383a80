// Makes the README's picture: `node test/views/screenshot.js`.
import { join } from 'node:path';
import { launchBrowser, openDashboard } from '../support/browser.js';
import { ROOT, Sandbox } from '../support/sandbox.js';
import { showcase } from './showcase.js';

const [sandbox, browser] = [new Sandbox(), await launchBrowser()];
const dashboard = await openDashboard(await showcase(sandbox));
const page = await browser.newPage({ viewport: { width: 1180, height: 860 } });
await page.goto(dashboard.url);
await page.getByText('counts each account apart').waitFor();
await page.screenshot({ path: join(ROOT, 'docs/dashboard.png'), fullPage: true });
dashboard.close();
await Promise.all([browser.close(), sandbox.dispose()]);
