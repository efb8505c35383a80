// The entry point of ralph's background processes. A supervisor that was started before an upgrade runs this
// file too, so the roles and their arguments must stay the same from one version to the next.
import { text } from 'node:stream/consumers';
// Imported first, so that it sees ralph's files as they were before any other chunk was loaded.
import '../worker/supervisor/installation.ts';
import { Checkout } from '../workspace/store/checkout.ts';
import { Home } from '../workspace/store/home.ts';

const [role, root = '', server] = process.argv.slice(2);
const home = new Home();
// Output goes to a log file. A write that fails on a full disk must not end the process.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

void main();

async function main(): Promise<void> {
  // `keeper` is the role of the server supervisor.
  if (role === 'keeper') {
    const { superviseServer } = await import('../worker/supervisor/server-supervisor.ts');
    await superviseServer(home);
  } else if (role === 'supervisor') {
    const { superviseWorker } = await import('../worker/supervisor/worker-supervisor.ts');
    await superviseWorker(new Checkout(home, root), server === 'embedded');
  } else if (await text(process.stdin)) {
    const { serveCheckout } = await import('./api/run/serve.ts');
    await serveCheckout(new Checkout(home, root));
  }
  process.exit(0);
}
