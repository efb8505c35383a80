import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';

/**
 * These ports are below the ephemeral range, so an outgoing connection cannot take the port while the server
 * restarts.
 */
const RANGE = [20_000, 32_000] as const;

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = createServer().on('error', () => resolve(false));
    probe.listen(port, '127.0.0.1', () => probe.close(() => resolve(true)));
  });
}

/**
 * Returns `preferred` if it is free, so that links and running workers stay valid. Otherwise returns a random
 * free port.
 */
export async function choosePort(
  preferred: number | undefined,
  taken: readonly number[] = [],
): Promise<number> {
  let port = preferred ?? randomInt(...RANGE);
  while (taken.includes(port) || !(await isFree(port))) port = randomInt(...RANGE);
  return port;
}
