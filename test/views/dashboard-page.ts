import { afterAll, expect, onTestFinished } from 'vitest';
import { launchBrowser, openDashboard } from '../support/browser.js';

const browser = await launchBrowser();
afterAll(() => browser.close());

/** Opens the project's dashboard. The test fails if the page throws, asks another host for something or gets an image. */
export async function visit(project, { env, ...options } = {}) {
  const { url, close } = await openDashboard(project, { env });
  const page = await browser.newPage(options);
  page.setDefaultTimeout(90_000);
  const strays = [];
  page.on(
    'request',
    (request) => request.url().startsWith(new URL(url).origin) || strays.push(request.url()),
  );
  page.on('pageerror', (error) => strays.push(error.message));
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') console.log(await page.locator('body').innerText());
    const images = await page.locator('img').count();
    await page.close();
    close();
    expect([strays, images]).toEqual([[], 0]);
  });
  await page.goto(url);
  const within = (card) => (card ? page.getByRole('region', { name: card }) : page);
  return {
    page,
    close,
    sees: (text, card?) => within(card).getByText(text).first().waitFor(),
    press: (name) => page.getByRole('button', { name, exact: true }).first().click(),
    open: (name) => page.getByRole('link', { name, exact: true }).first().click(),
  };
}
