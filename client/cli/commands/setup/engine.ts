import { openHome } from '../../../api/context.ts';
import { engineStatus, startEngine, stopEngine } from '../../../api/maintenance/engine.ts';
import type { GlobalOptions } from '../../options.ts';
import { labelled, print, printJson, say } from '../../output/terminal.ts';

export async function status({ json }: GlobalOptions): Promise<undefined> {
  const engine = await engineStatus(openHome());
  if (json) return void printJson(engine);
  print(
    ...labelled([
      ['Engine', engine.serverPid ? `running, pid ${engine.serverPid}` : engine.state],
      ['Address', engine.address],
      ['Web UI', engine.uiUrl],
      ['Workers', engine.workerPids.join(', ') || 'none'],
      ['Home', engine.home],
    ]),
  );
  return undefined;
}

export async function start(globals: GlobalOptions): Promise<undefined> {
  await startEngine(openHome(), say);
  return status(globals);
}

export async function stop(globals: GlobalOptions): Promise<undefined> {
  await stopEngine(openHome());
  return status(globals);
}
