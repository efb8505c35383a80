// The entry point of ralph's background processes.
import { Checkout } from '../workspace/checkout.ts';
import { Home } from '../workspace/home.ts';

const [role, root = '', engine] = process.argv.slice(2);
const home = new Home();

if (role === 'keeper') {
  const { keepEngine } = await import('./engine/keeper.ts');
  await keepEngine(home);
} else if (role === 'supervisor') {
  const { superviseWorker } = await import('./supervisor.ts');
  await superviseWorker(new Checkout(home, root), engine === 'embedded');
} else {
  const { runWorker } = await import('./worker.ts');
  await runWorker(new Checkout(home, root), { forever: false });
}
process.exit(0);
