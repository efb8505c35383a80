// The entry point of ralph's background processes.
import { text } from 'node:stream/consumers';
import { Checkout } from '../../workspace/store/checkout.ts';
import { Home } from '../../workspace/store/home.ts';

const [role, root = '', beside, engine] = process.argv.slice(2);
const home = new Home();
// Their output is a log file, and a full disk is no reason to die.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

if (role === 'keeper') {
  const { superviseServer } = await import('./server-supervisor.ts');
  await superviseServer(home);
} else if (role === 'supervisor') {
  const { superviseWorker } = await import('./worker-supervisor.ts');
  await superviseWorker(new Checkout(home, root, beside || null), engine === 'embedded');
} else if (await text(process.stdin)) {
  const { runWorker } = await import('../local/worker.ts');
  await runWorker(new Checkout(home, root, beside || null));
}
process.exit(0);
