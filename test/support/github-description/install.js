// GitHub's description unpacks to 400 MB, so only the tests that use it install it.
import lockfile from 'proper-lockfile';
import { install } from '../../../scripts/install.js';

const INSTALL_TIMEOUT_MS = 10 * 60_000;
const RETRY_MS = 200;

/** Test files run in parallel, so the first one installs and the others wait. */
export async function installGitHubDescription() {
  const release = await lockfile.lock(import.meta.filename, {
    stale: INSTALL_TIMEOUT_MS,
    retries: { retries: INSTALL_TIMEOUT_MS / RETRY_MS, factor: 1, minTimeout: RETRY_MS },
  });
  try {
    install(import.meta.dirname);
  } finally {
    await release();
  }
}
